# Each file in commands/ is a command. The list is rewritten only when it changes.
COMMANDS := $(basename $(notdir $(sort $(wildcard cli/commands/*.c))))
GENERATED += $(BUILD)/gen/commands.inc

$(BUILD)/gen/commands.inc: $(wildcard cli/commands)
	@mkdir -p $(@D)
	@for name in $(COMMANDS); do echo "COMMAND($$name)"; done > $@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@
