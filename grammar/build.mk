# The lexer and parser are generated. A conflict in the grammar is an error.
GENERATED += $(BUILD)/gen/grammar/parser.h
COMPILER_OBJECTS += $(BUILD)/obj/grammar/lexer.o $(BUILD)/obj/grammar/parser.o

$(BUILD)/gen/grammar/%.c $(BUILD)/gen/grammar/%.h: grammar/%.y | packages
	@mkdir -p $(@D)
	@bison -Wall -Werror --header=$(@D)/$*.h -o $(@D)/$*.c $<

$(BUILD)/gen/grammar/lexer.c: grammar/lexer.l | packages
	@mkdir -p $(@D)
	@flex -o $@ $<

$(BUILD)/obj/grammar/%.o: $(BUILD)/gen/grammar/%.c | $(BUILD)/gen/grammar/parser.h
	@mkdir -p $(@D)
	@echo "  cc $<"
	@$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/obj/compiler/semantics/files.o: $(wildcard stdlib/*.req)
