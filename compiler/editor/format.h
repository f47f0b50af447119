// Lays a rule file out in the standard way.
#ifndef PV_EDITOR_FORMAT_H
#define PV_EDITOR_FORMAT_H

#include "compiler/diagnostics.h"

// Appends the formatted text to `out`. Only white space changes. It reads no other file, so names
// are not checked; a mistake in the syntax is PV_ERROR_RULES, with the details in `diagnostics`.
pv_status pv_format_rules(const char *path, pv_text text, pv_diagnostics *diagnostics,
                          pv_buffer *out, pv_error *err);

#endif
