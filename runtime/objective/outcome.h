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

// The same two for the column that the data records, whose codes are positions in pv_truth. With a
// `truth` line it holds no fallback.
size_t pv_truth_add_field(pv_fields *fields, const pv_program *program, uint32_t flags);
static inline int32_t pv_truth_at(const pv_program *program, const pv_column *column, size_t row) {
    int32_t code = row < column->length ? pv_column_codes(column)[row] : PV_CODE_MISSING;
    return code < 0 ? PV_NOT_RECORDED : (size_t)code < pv_truth_count(program) ? code : PV_NO_LABEL;
}
// That for each of a table's rows, or PV_BAD_ROW where `bad` is set. NULL when memory runs out.
int32_t *pv_truth_read(const pv_program *program, const pv_column *column, const uint8_t *bad,
                       size_t rows, pv_arena *arena);
// For each truth, the label of that name. NULL if one has none, so that no output is simply right
// or wrong. Check the arena.
const int32_t *pv_truth_namesakes(const pv_program *program, pv_arena *arena);
// The outcome that is right for a recorded truth.
static inline int32_t pv_right_outcome(const int32_t *namesakes, int32_t truth) {
    return truth >= 0 ? namesakes[truth] : truth;
}

// What is output for an outcome: the label, the fallback, or text whose `data` is NULL.
pv_text pv_outcome_text(const pv_program *program, int32_t outcome);
// "ok", "fallback", "none", "open", "bad" or "infeasible".
const char *pv_outcome_status(const pv_program *program, int32_t outcome);

#endif
