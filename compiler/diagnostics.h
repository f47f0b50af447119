// What the compiler and the checker have to say about a rule file.
#ifndef PV_COMPILER_DIAGNOSTICS_H
#define PV_COMPILER_DIAGNOSTICS_H

#include <jansson.h>

#include "runtime/base/job.h"
#include "runtime/rules/program.h"

typedef struct pv_diagnostic {
    pv_level level;
    const char *message;
    const char *hint; // shown beside the caret, such as "did you mean `egfr`?"; may be NULL
    const char *file;
    uint32_t line, column; // line 0 means the whole file
    pv_place place;
    const char *source_line; // made safe to show; may be NULL
    uint32_t indent, width;  // of the caret under it, in terminal columns
    json_t *example;         // a row that shows it, as input names to values; may be NULL
} pv_diagnostic;

// Starts as {0}. It copies what it needs, so it may outlive the sources.
typedef struct pv_diagnostics {
    pv_arena arena; // `failed` says whether any was lost for want of memory
    pv_diagnostic *items;
    size_t count;
    size_t error_count;
} pv_diagnostics;

// Returns the new entry, for the caller to add a hint or hand over an example, or NULL when
// memory runs out. The pointer lasts until the next add.
pv_diagnostic *pv_diagnostics_add(pv_diagnostics *diagnostics, pv_level level,
                                  const pv_sources *sources, pv_place place, const char *format,
                                  ...) PV_PRINTF(5, 6);

// Each with its line and a caret, as a terminal shows them.
void pv_diagnostics_render(const pv_diagnostics *diagnostics, bool colour, pv_buffer *out);
// One line that shows a row.
void pv_diagnostics_render_example(json_t *example, pv_buffer *out);
// A new array, or NULL when memory runs out.
json_t *pv_diagnostics_json(const pv_diagnostics *diagnostics);
void pv_diagnostics_free(pv_diagnostics *diagnostics);

#endif
