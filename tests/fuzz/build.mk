# `make fuzz` runs each tests/fuzz/NAME.c under libFuzzer, ASan and UBSan; `make fuzz-NAME` runs one.
# A target may have first inputs in seeds/NAME/ and words in NAME.dict. What it learns is kept in
# build/fuzz/corpus/NAME, and an input that fails is saved as build/fuzz/NAME-*.
FUZZ_SECONDS ?= 60
FUZZ_NAMES := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_BUILD := $(BUILD)/fuzz
FUZZING := BUILD=$(FUZZ_BUILD) CC=clang CI= CFLAGS='-O1 -g' \
           SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

.PHONY: fuzz fuzz-programs fuzz-packages $(FUZZ_NAMES:%=fuzz-%)
fuzz: $(FUZZ_NAMES:%=fuzz-%)

fuzz-compiler: MORE_SEEDS := tests/language
fuzz-model: MORE_SEEDS := tests/fixtures/format1/first tests/fixtures/format2/corrected

fuzz-packages: packages
	@$(if $(NO_INSTALL),:,sh .ci/install-packages clang libclang-rt-dev)

fuzz-programs: fuzz-packages
	@$(MAKE) --no-print-directory $(FUZZING) $(FUZZ_NAMES:%=$(FUZZ_BUILD)/targets/%)

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: fuzz-programs
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	@echo "fuzz $* for $(FUZZ_SECONDS) s; the log is $(FUZZ_BUILD)/$*.log"
	@$(FUZZ_BUILD)/targets/$* -max_total_time=$(FUZZ_SECONDS) -timeout=20 -malloc_limit_mb=1024 \
	    -artifact_prefix=$(FUZZ_BUILD)/$*- $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) \
	    $(FUZZ_BUILD)/corpus/$* $(wildcard tests/fuzz/seeds/$*) $(MORE_SEEDS) 2> $(FUZZ_BUILD)/$*.log \
	    || { tail -n 80 $(FUZZ_BUILD)/$*.log; exit 1; }
	@tail -n 1 $(FUZZ_BUILD)/$*.log

$(BUILD)/targets/%: $(BUILD)/obj/tests/fuzz/%.o $(ARCHIVES)
	@mkdir -p $(@D)
	@$(LINK) -fsanitize=fuzzer $^ $(LIBS) -o $@
