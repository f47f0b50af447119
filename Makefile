# `make` builds build/proviso. See also: demo, test, lint, bench, data, install, wheel, clean.
# A folder's own rules are in its build.mk. Settings for one checkout go in local.mk.
-include local.mk

VERSION := 0.1.0
BUILD ?= build
VENV ?= .venv
PYTHON := $(VENV)/bin/python
# Where the public data sets are, and where `make data` puts them.
PROVISO_DATA ?= $(firstword $(wildcard ../shared/data) data)
export PROVISO_DATA
CFLAGS ?= -O2 -g
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)))

# Rules must give the same bits on every engine, so the compiler may not fuse arithmetic.
LANGUAGE := -std=c11 -D_GNU_SOURCE -DPV_VERSION='"$(VERSION)"' -I. -Iruntime/include -I$(BUILD)/gen
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -Wformat=2 $(if $(CI),-Werror)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) -fPIC -fno-semantic-interposition -ffp-contract=off -pthread \
          $(CPPFLAGS) $(CFLAGS) $(SANITIZE) $(call vector_flags,$<)
LINK = $(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -pthread -Wl,--as-needed
LIBS := -lpcre2-8 -lutf8proc -ljansson -lmd -lz -ldl -lm

# A file for one instruction set says so in its name, and is empty on other architectures.
vector_flags = $(if $(filter x86_64,$(ARCH)),$(if $(filter %_avx2.c,$1),$(AVX2))$(if \
               $(filter %_avx512.c,$1),$(AVX2) -mavx512f -mavx512bw -mavx512dq -mavx512vl))
AVX2 := -mavx2 -mfma -mbmi -mbmi2 -mpopcnt -mpclmul

sources_in = $(sort $(shell find $1 -name '*.c'))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$1)
RUNTIME_OBJECTS := $(call objects_of,$(call sources_in,runtime))
COMPILER_OBJECTS := $(call objects_of,$(call sources_in,compiler))
CLI_OBJECTS := $(call objects_of,$(call sources_in,cli))
ARCHIVES := $(BUILD)/libproviso-compiler.a $(BUILD)/libproviso.a

# A build.mk may add to these.
GENERATED :=
PACKAGES := gcc libc6-dev flex bison libpcre2-dev libutf8proc-dev libjansson-dev libmd-dev \
            zlib1g-dev libopenblas-dev libz3-dev coinor-libcbc-dev libzip-dev libexpat1-dev \
            libsqlite3-dev libmicrohttpd-dev
TEST_PACKAGES := libcriterion-dev curl python3 python3-venv
LINT_PACKAGES := clang-format clang-tidy

.PHONY: all clean generated packages test-packages lint-packages
.DELETE_ON_ERROR:
.PRECIOUS: $(BUILD)/obj/%.o
all: $(BUILD)/proviso

include $(sort $(wildcard */build.mk */*/build.mk))

generated: $(GENERATED)

packages:
	@$(if $(NO_INSTALL),:,sh .ci/install-packages $(PACKAGES))
test-packages: packages
	@sh .ci/install-packages $(TEST_PACKAGES)
lint-packages: test-packages
	@sh .ci/install-packages $(LINT_PACKAGES)

$(BUILD)/obj/%.o: %.c | packages $(GENERATED)
	@mkdir -p $(@D)
	@echo "  cc $<"
	@$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/libproviso.a: $(RUNTIME_OBJECTS)
$(BUILD)/libproviso-compiler.a: $(COMPILER_OBJECTS)
$(ARCHIVES):
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/proviso: $(CLI_OBJECTS) $(ARCHIVES)
	@echo "link $@"
	@$(LINK) $^ $(LIBS) -o $@

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
