# `make example-NAME` runs examples/NAME/run.sh, which leaves its files in build/examples/NAME.
EXAMPLES := $(patsubst examples/%/run.sh,%,$(wildcard examples/*/run.sh))
EXAMPLE_TARGETS := $(addprefix example-,$(EXAMPLES))
PYTHON_EXAMPLES := $(patsubst examples/%/run.sh,example-%, \
                   $(shell grep -l 'PYTHON' /dev/null $(wildcard examples/*/run.sh)))

.PHONY: demo $(EXAMPLE_TARGETS)

demo: example-therapy

$(PYTHON_EXAMPLES): venv

$(EXAMPLE_TARGETS): example-%: $(BUILD)/proviso
	@cd examples/$* && PROVISO='$(abspath $<)' PROVISO_DATA='$(abspath $(PROVISO_DATA))' \
	    PYTHON='$(abspath $(PYTHON))' OUT='$(abspath $(BUILD))/examples/$*' sh run.sh
