// A confusion matrix: counts of truths by outputs, each with a last place for "no label".
#ifndef PV_CERTIFY_CONFUSION_H
#define PV_CERTIFY_CONFUSION_H

#include "runtime/base/json.h"
#include "runtime/rules/program.h"

// The cells of a confusion matrix, or 0 if it would be too large; and one row's cell.
size_t pv_confusion_size(const pv_program *program);
size_t pv_confusion_cell(const pv_program *program, int32_t truth, int32_t outcome);
// Sets `labels`, `truths` if they differ, `fallback`, `confusion` and `commonest_mistakes`, as
// pv_json_set does. The matrix may be NULL.
json_t *pv_confusion_add(json_t *out, const pv_program *program, const uint64_t *confusion);

#endif
