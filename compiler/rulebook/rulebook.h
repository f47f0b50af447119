// The rulebook as one page, for those who sign it. It needs no script and no other file, and shows
// no row of data, nor a column of a table that no rule reads.
#ifndef PV_RULEBOOK_RULEBOOK_H
#define PV_RULEBOOK_RULEBOOK_H

#include "compiler/diagnostics.h"

// `report` is that of `check`, which made these findings.
pv_status pv_rulebook_page(const pv_program *program, const json_t *report,
                           const pv_diagnostics *findings, pv_buffer *out, pv_error *err);

#endif
