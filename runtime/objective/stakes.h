// What the `cost` statements make of a row: each label's expected cost, and from that its score.
#ifndef PV_OBJECTIVE_STAKES_H
#define PV_OBJECTIVE_STAKES_H

#include "runtime/base/job.h"
#include "runtime/rules/rules.h"

// The share of a cost that breaks a tie: far above the rounding error of a sum, and far below any
// difference that matters.
#define PV_TIE_SHARE 1e-10

// For one thread. It borrows the rules. Once it is bound, its calls allocate nothing.
typedef struct pv_stakes pv_stakes;

pv_status pv_stakes_new(const pv_rules *rules, pv_stakes **out, pv_error *err);
// As pv_masker_bind, but no cell may change until the next bind.
pv_status pv_stakes_bind(pv_stakes *stakes, const pv_column *columns, pv_error *err);

// From a probability for each of pv_truth's values, fills a cost and a score for each label. A
// score is minus the cost, less at most 1e-10 of it, so that a tie goes to the more probable label.
// PV_ERROR_DATA, which makes the row bad, if any label's cost is unknown for any truth.
pv_status pv_stakes_weigh(pv_stakes *stakes, size_t row, const double *probabilities, double *costs,
                          double *scores, pv_error *err);
// What the label, or PV_NO_LABEL, costs if that is the truth, or NaN.
double pv_stakes_cost(pv_stakes *stakes, size_t row, int32_t label, int32_t truth);
void pv_stakes_free(pv_stakes *stakes);

// A row with no label meets few statements' conditions, so turning rows away can look cheap.
static inline bool pv_stakes_is_unpriced(int32_t outcome, double cost) {
    return outcome < 0 && cost == 0;
}

// Says so, if any of the rows behind a mean cost are such.
void pv_stakes_warn_of_unpriced(const pv_job *job, uint64_t unpriced, uint64_t rows, double mean);

#endif
