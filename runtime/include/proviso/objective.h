// The training objective of some rules on labelled rows, for a model of your own: scores go in, and
// a loss, its gradient and the verdicts come out. To train under `expect`, take turns:
//
//     pv_objective_step(objective, scores, rows, width, 0.2, &verdicts, &err);
//     pv_objective_evaluate(objective, scores, rows, width, &value, gradient, hessian, &err);
//     ... move the model against the gradient, and score the rows again ...
//
// Scores are logits, with no mask applied: a row of `width` for each row of the data, in its order.
// Errors and results are as in <proviso/proviso.h>. One thread at a time may use an objective.
#ifndef PROVISO_OBJECTIVE_H
#define PROVISO_OBJECTIVE_H

#include <proviso/proviso.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pv_objective pv_objective;

// It borrows the rules and the data, and reads the options "weight", "verifier", "expect-on",
// "validation", "threads" and those for data. It refuses `attack`, `noise`, `swap`, `on` and an
// order, which need the model itself, and `cost` and `feature` expressions. The report's masks are
// the rows', and its labels the recorded ones, with PV_BAD_ROW where there is none.
pv_status pv_objective_new(const pv_rules *rules, const pv_data *data, const pv_options *options,
                           pv_objective **out, pv_result **report, pv_error *err);
void pv_objective_free(pv_objective *objective);

size_t pv_objective_rows(const pv_objective *objective);
// The scores for each row.
size_t pv_objective_width(const pv_objective *objective);

// Sums over the rows, whose weights are scaled to a mean of 1.
typedef struct pv_objective_value {
    double loss; // cross-entropy among the allowed labels; 0 for a determined or contradicted row
    double penalty; // for the statistical rules; 0 before the first step
} pv_objective_value;

// `gradient` is that of the loss plus the penalty. `hessian` is a diagonal that is at least its
// Hessian, while each limit's price stands still and for amounts that are linear in what they read
// of the model. Both are laid out as the scores, are 0 for a forbidden label, and may be NULL.
pv_status pv_objective_evaluate(pv_objective *objective, const double *scores, size_t rows,
                                size_t width, pv_objective_value *value, double *gradient,
                                double *hessian, pv_error *err);

// The same for a minibatch: `rows` are positions in the data, from 0, and the scores and the
// gradient have a row for each. The penalty is these rows' part. Between steps it follows the
// scores that it is given, unless `gradient` is NULL.
pv_status pv_objective_evaluate_rows(pv_objective *objective, const int64_t *rows, size_t count,
                                     const double *scores, size_t width, pv_objective_value *value,
                                     double *gradient, pv_error *err);

// Gives the model's scores for the rows of "validation", on which later steps rest. `*loss` is
// their mean loss.
pv_status pv_objective_validate(pv_objective *objective, const double *scores, size_t rows,
                                size_t width, double *loss, pv_error *err);

// Measures the real outputs of the scores, and moves the multipliers `rate` of a full step: 1 after
// minimising, less after a small move, and 0 to measure and change nothing. Unless "expect-on" is
// "training", it aims inside each limit by 1.645 standard errors, on the validation rows too.
//
// The result has `expectations`, as `eval` gives them, each with `multiplier`, `tightened_to` and
// `held_out`. For new rows, `met` is true only if the validation rows show it. With none it is null
// where the training rows leave that margin, and pv_result_met then speaks of those rows alone.
pv_status pv_objective_step(pv_objective *objective, const double *scores, size_t rows,
                            size_t width, double rate, pv_result **out, pv_error *err);

#ifdef __cplusplus
}
#endif

#endif
