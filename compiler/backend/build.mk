# Compiled rules carry a copy of these files.
$(BUILD)/obj/compiler/backend/support.o: $(wildcard runtime/rules/machine/* compiler/backend/embedded/*) \
    $(addprefix runtime/include/proviso/,status.h outcome.h column.h rules.h) \
    $(addprefix runtime/base/,calendar.h column.h cpu.h list.h mask.h missing.h unicode.h) \
    runtime/rules/ir.h runtime/rules/ops.h
