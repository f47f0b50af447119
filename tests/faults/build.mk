# A copy of the command whose allocations can be made to fail, and the run under ThreadSanitizer.
.PHONY: test-threads

WRAPPED := calloc realloc reallocarray free pv_arena_alloc
test-programs: $(BUILD)/proviso-failing

$(BUILD)/proviso-failing: $(BUILD)/obj/tests/faults/failing_memory.o $(CLI_OBJECTS) $(ARCHIVES)
	@$(LINK) $(WRAPPED:%=-Wl,--wrap=%) $^ $(LIBS) -o $@

test-threads:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/tsan CFLAGS='-O1 -g' SANITIZE=-fsanitize=thread \
	    $(BUILD)/tsan/threads
	setarch -R $(BUILD)/tsan/threads

$(BUILD)/threads: $(BUILD)/obj/tests/faults/threads.o $(ARCHIVES)
	@$(LINK) $^ $(LIBS) -o $@
