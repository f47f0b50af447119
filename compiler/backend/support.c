// Copies into the emitted C the same machine that the interpreter runs.
#include "compiler/backend/emitter.h"
#include "runtime/base/embed.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"

typedef enum need { ALWAYS, STEPS, ROWS, PATTERNS, NO_MARKS, SHIPPED, LAST } need;

// In the order that they must appear. build.mk lists them too.
#define SUPPORT_FILES(X)                                                                           \
    X(status_h, ALWAYS, "runtime/include/proviso/status.h")                                        \
    X(outcome_h, ALWAYS, "runtime/include/proviso/outcome.h")                                      \
    X(column_h, ALWAYS, "runtime/include/proviso/column.h")                                        \
    X(rules_h, ALWAYS, "runtime/include/proviso/rules.h")                                          \
    X(no_marks_h, NO_MARKS, "compiler/backend/embedded/no_marks.h")                                \
    X(calendar_h, ALWAYS, "runtime/base/calendar.h")                                               \
    X(cpu_h, ALWAYS, "runtime/base/cpu.h")                                                         \
    X(mask_h, ALWAYS, "runtime/base/mask.h")                                                       \
    X(unicode_h, ALWAYS, "runtime/base/unicode.h")                                                 \
    X(list_h, ALWAYS, "runtime/base/list.h")                                                       \
    X(storage_h, ALWAYS, "runtime/base/column.h")                                                  \
    X(missing_h, ALWAYS, "runtime/base/missing.h")                                                 \
    X(ops_h, ALWAYS, "runtime/rules/ops.h")                                                        \
    X(ir_h, ALWAYS, "runtime/rules/ir.h")                                                          \
    X(arithmetic_h, ALWAYS, "runtime/rules/machine/arithmetic.h")                                  \
    X(plan_h, ALWAYS, "runtime/rules/machine/plan.h")                                              \
    X(machine_h, ALWAYS, "runtime/rules/machine/machine.h")                                        \
    X(scratch_c, ALWAYS, "runtime/rules/machine/scratch.c")                                        \
    X(cells_c, ALWAYS, "runtime/rules/machine/cells.c")                                            \
    X(tile_c, ALWAYS, "runtime/rules/machine/tile.c")                                              \
    X(steps_c, STEPS, "runtime/rules/machine/steps.c")                                             \
    X(values_c, ROWS, "runtime/rules/machine/values.c")                                            \
    X(texts_c, ROWS, "runtime/rules/machine/texts.c")                                              \
    X(probes_c, ROWS, "runtime/rules/machine/probes.c")                                            \
    X(strike_c, ROWS, "runtime/rules/machine/strike.c")                                            \
    X(near_miss_c, ROWS, "runtime/rules/machine/near_miss.c")                                      \
    X(rows_c, ROWS, "runtime/rules/machine/rows.c")                                                \
    X(patterns_c, PATTERNS, "runtime/rules/machine/patterns.c")                                    \
    X(continuations_c, PATTERNS, "runtime/rules/machine/continuations.c")                          \
    X(kernel_h, ALWAYS, "compiler/backend/embedded/kernel.h")                                      \
    X(detach_h, SHIPPED, "compiler/backend/embedded/detach.h")                                     \
    X(exports_h, LAST, "compiler/backend/embedded/exports.h")                                      \
    X(thresholds_h, LAST, "compiler/backend/embedded/thresholds.h")

#define EMBED(name, when, path) PV_EMBED(pv_support_##name, path);
SUPPORT_FILES(EMBED)

#define ENTRY(name, when, path) {pv_support_##name, when},
static const struct {
    const char *text;
    need when;
} files[] = {SUPPORT_FILES(ENTRY)};

// Everything of ours that a file includes is already above it.
static void emit_file(pv_emitter *self, const char *text) {
    static const char *const own[] = {"#include \"", "#include <proviso/"};
    pv_emitf(self, "\n");
    for (size_t size; *text; text += size) {
        size = strcspn(text, "\n");
        size += text[size] != '\0';
        if (strncmp(text, own[0], strlen(own[0])) != 0 &&
            strncmp(text, own[1], strlen(own[1])) != 0)
            pv_buffer_add(self->out, text, size);
    }
}

void pv_emit_support(pv_emitter *self) {
    pv_needs needs = self->needs;
    bool shipped = self->program->sources.file_count; // The cache's entries have no sources.
    pv_emitf(self,
             "#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif\n"
             "#pragma GCC diagnostic ignored \"-Wunused-function\"\n"
             "#define PV_SHARED static\n"
             "#define PV_WITH_STEPS %d\n#define PV_WITH_ROWS %d\n#define PV_WITH_PATTERNS %d\n"
             "#define PV_WITH_CODES %d\n#define PV_WITH_VECTORS %d\n"
             "#define PV_WITH_THRESHOLDS %d\n#define PV_KERNEL_ALONE %d\n%s"
             "#define PV_SHIPPED %d\n#define pv_alloc calloc\n",
             needs.steps, needs.rows, needs.patterns, needs.codes, needs.vectors,
             self->threshold_count != 0, needs.kernel_alone,
             needs.utf8proc ? "" : "#define PV_WITHOUT_UTF8PROC\n", shipped);
    bool wanted[] = {[ALWAYS] = true,
                     [STEPS] = needs.steps,
                     [ROWS] = needs.rows,
                     [PATTERNS] = needs.patterns,
                     [NO_MARKS] = !needs.marks,
                     [SHIPPED] = shipped,
                     [LAST] = false};
    for (size_t i = 0; i < PV_COUNT(files); i++)
        if (wanted[files[i].when]) emit_file(self, files[i].text);
}

void pv_emit_exports(pv_emitter *self) {
    emit_file(self, pv_support_exports_h);
    if (self->threshold_count) emit_file(self, pv_support_thresholds_h);
}

uint64_t pv_support_hash(void) {
    uint64_t hashes[PV_COUNT(files)];
    for (size_t i = 0; i < PV_COUNT(files); i++)
        hashes[i] = pv_hash(files[i].text, strlen(files[i].text));
    return pv_hash(hashes, sizeof hashes);
}
