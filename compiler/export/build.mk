# Exported files carry parts of these.
$(BUILD)/obj/compiler/export/support.o: compiler/export/embedded/helpers.h runtime/base/calendar.h \
    runtime/rules/machine/arithmetic.h
