// What training under statistical rules leaves in a model's record.
#ifndef PV_TRAIN_ACCOUNT_H
#define PV_TRAIN_ACCOUNT_H

#include "runtime/train/confidence.h"

// The study holds the best model's tallies over all rows. `verdicts` is NULL without --confidence.
// Each entry of `expectations` is as pv_expectation_json makes it, and also has:
//   multiplier                          on the scale of the mean loss
//   plain_value                         its value with no statistical rules
//   accuracy_cost                       its part of the accuracy lost, shared out by multiplier
//   value_history, multiplier_history   one for each round, the plain model first
//   hardest_rows                        under `worst`: the `row` and `multiplier` of the largest
//   tightened_to, held_out              with --confidence; the latter has rows, value, bound, shown
// `statistical` has `rounds`, `chosen_round`, `rows_fitted`, `confidence`, `one_label`, and the
// `accuracy` and `loss` on the fitted rows with `plain_accuracy` and `plain_loss` beside them.
// Tells the job of each limit that is not met, and of a model that gives one label.
pv_status pv_search_record(const pv_search *search, const pv_verdict *verdicts, json_t *record,
                           bool *unmet, pv_error *err);

#endif
