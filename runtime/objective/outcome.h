// An outcome is a label's position, or one of the negative codes of mask.h.
#ifndef PV_OBJECTIVE_OUTCOME_H
#define PV_OBJECTIVE_OUTCOME_H

#include "runtime/base/mask.h"
#include "runtime/data/source.h"
#include "runtime/rules/program.h"

// In a column of recorded labels or predictions: the cell is empty.
enum { PV_NOT_RECORDED = -5 };

// Adds a field for a column that holds labels, the fallback or empty cells. Returns its position.
size_t pv_outcome_add_field(pv_fields *fields, const pv_program *program, const char *header,
                            uint32_t flags);

// A cell of such a field: a label, PV_NO_LABEL for the fallback, or PV_NOT_RECORDED.
static inline int32_t pv_outcome_at(const pv_program *program, const pv_column *column,
                                    size_t row) {
    int32_t code = row < column->length ? pv_column_codes(column)[row] : PV_CODE_MISSING;
    return code < 0 ? PV_NOT_RECORDED : (size_t)code < pv_label_count(program) ? code : PV_NO_LABEL;
}

// What is output for it: the label, the fallback, or text whose `data` is NULL.
pv_text pv_outcome_text(const pv_program *program, int32_t outcome);
// "ok", "fallback", "none", "open", "bad" or "infeasible".
const char *pv_outcome_status(const pv_program *program, int32_t outcome);

#endif
