# Tests and lint. Each tests/unit/NAME_test.c is a program; the other C files there are shared.
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)
UNIT_TESTS := $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/unit/%)
UNIT_SUPPORT := $(call objects_of,$(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c)))
SANITIZED := BUILD=$(BUILD)/asan CFLAGS='-O1 -g1' \
             SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'
PYTEST = PROVISO=$(abspath $(BUILD)/proviso) $(PYTHON) -m pytest -q -n auto --dist worksteal
PYTEST_FLAGS := -m 'not exhaustive'

.PHONY: test test-programs test-unit test-commands test-sanitized test-all venv

test: venv test-programs test-unit
	@$(MAKE) --no-print-directory test-commands
	@$(MAKE) --no-print-directory test-sanitized

# Also the exhaustive tests, and the suites that need PyTorch, Transformers, XGBoost, LightGBM and Spark.
test-all: test test-threads $(VENV)/.heavy-tools
	@sh .ci/install-packages default-jre-headless
	$(PYTEST) -m exhaustive
	$(PYTEST) -n 0 --dist no tests/heavy

$(VENV)/.heavy-tools: tests/heavy/requirements.txt $(VENV)/.test-tools
	$(PYTHON) -m pip install -q -r $<
	@touch $@

test-programs: $(BUILD)/proviso $(UNIT_TESTS)

test-unit: export ASAN_OPTIONS ?= intercept_tls_get_addr=0
test-unit: $(UNIT_TESTS:%=run/%)
run/%: %
	$<

test-commands: $(BUILD)/proviso venv
	$(PYTEST) $(PYTEST_FLAGS)

test-sanitized: venv
	@$(MAKE) --no-print-directory $(SANITIZED) test-unit
	@$(MAKE) --no-print-directory $(SANITIZED) test-commands \
	    PYTEST_FLAGS='-m "not slow and not exhaustive" --ignore tests/python -p interpreted'

$(call objects_of,$(wildcard tests/unit/*.c)): | test-packages

$(BUILD)/unit/support.a: $(UNIT_SUPPORT)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/unit/%_test: $(BUILD)/obj/tests/unit/%_test.o $(BUILD)/unit/support.a $(ARCHIVES)
	@$(LINK) $^ -lcriterion $(LIBS) -o $@

venv: $(VENV)/.test-tools
$(VENV)/.test-tools: tests/requirements.txt | test-packages
	test -x $(PYTHON) || python3 -m venv $(VENV)
	$(PYTHON) -m pip install -q -r $<
	@touch $@

C_FILES := $(shell find $(wildcard runtime compiler cli tests examples python) -name '*.[ch]')
PYTHON_SOURCES := $(shell find $(wildcard examples python tests/bench tests/layers.py setup.py) -name '*.py')
# The ACAS Xu host includes a header that its example exports.
TIDY_TARGETS := $(addprefix tidy/,$(filter-out examples/acas_xu/%,$(filter %.c,$(C_FILES))))

.PHONY: lint lint-layers lint-headers lint-format lint-python format $(TIDY_TARGETS)

lint: lint-layers lint-headers lint-format lint-python $(TIDY_TARGETS)

lint-layers: | test-packages
	@python3 tests/layers.py

# Every header in one unit, so that no name has two meanings. Kernel bodies are made to be included
# once for each instruction set, and the embedded files are parts of emitted C.
lint-headers: generated | packages
	@printf '#include "%s"\n' $(filter-out tests/% compiler/backend/embedded/% %_body.h, \
	    $(filter %.h,$(C_FILES))) | $(CC) $(LANGUAGE) -Werror -fsyntax-only -x c -

lint-format: lint-packages
	@clang-format --dry-run -Werror $(C_FILES)

lint-python: venv
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(if $(PYTHON_SOURCES),@$(PYTHON) -m mypy $(PYTHON_SOURCES))

$(TIDY_TARGETS): tidy/%: % | lint-packages generated
	@clang-tidy --quiet $< -- $(LANGUAGE) $(call vector_flags,$<) -fno-caret-diagnostics

format: lint-packages venv
	clang-format -i $(C_FILES)
	$(PYTHON) -m ruff format .
