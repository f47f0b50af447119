// From rule text to a program. On a mistake in the rules each call returns PV_ERROR_RULES, with
// every mistake in `diagnostics` and the first in `err`. The caller frees `*out`.
#ifndef PV_COMPILER_COMPILE_H
#define PV_COMPILER_COMPILE_H

#include "compiler/diagnostics.h"
#include "runtime/data/source.h"

typedef struct pv_compile_options {
    const char *const *settings; // each NAME=VALUE
    size_t setting_count;
} pv_compile_options;

pv_status pv_compile_file(const char *path, const pv_compile_options *options,
                          pv_diagnostics *diagnostics, pv_program **out, pv_error *err);

// As if `text` were the file at `path`.
pv_status pv_compile_text(const char *path, pv_text text, const pv_compile_options *options,
                          pv_diagnostics *diagnostics, pv_program **out, pv_error *err);

// From what a model, shared object or pickle stored. It reads no file. Settings in `options`
// replace the stored ones of the same names. Where they change nothing, `*out` is the stored
// program itself, copied, whatever this release would make of its source.
pv_status pv_compile_stored(const pv_program *stored, const pv_compile_options *options,
                            pv_diagnostics *diagnostics, pv_program **out, pv_error *err);

// Compiles the stored source again, for `check`: see semantics/slips/queries.h.
struct pv_queries;
pv_status pv_compile_queries(const pv_program *stored, struct pv_queries *queries,
                             pv_diagnostics *diagnostics, pv_program **out, pv_error *err);

#endif
