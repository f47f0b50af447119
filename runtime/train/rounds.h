// What the files of a search share.
#ifndef PV_TRAIN_ROUNDS_H
#define PV_TRAIN_ROUNDS_H

#include "runtime/train/search.h"

enum { PV_MOST_SEARCH_ROUNDS = 60 };

// Scores and tallies the fitted rows under the weights as they stand. With `roughly`, attacks are
// tried on the first rows alone, and `*rough` says whether that left any out.
pv_status pv_search_measure(pv_limit_search *search, bool roughly, bool *rough, pv_error *err);

// These go by the last measurement.
double pv_search_miss(const pv_limit_search *search);
pv_status pv_search_standing(pv_limit_search *search, pv_standing *out, pv_error *err);
// Notes each check's value and multiplier, and shows them as progress.
pv_status pv_search_add_round(pv_limit_search *search, pv_error *err);
// Takes the last round's model for the best.
pv_status pv_search_keep(pv_limit_search *search, pv_standing standing, pv_error *err);

// Accuracy is not what is minimised, so it must be worse by more than chance.
bool pv_search_is_less_accurate(const pv_limit_search *search, pv_standing own, pv_standing other);

// Each of these keeps what it finds, if that meets the limits and is better.
// For each of the commonest labels: the constant model that always gives it, and the plain model
// with that label's score raised just until the limits are met.
pv_status pv_search_try_thresholds(pv_limit_search *search, pv_error *err);
// A gap in probabilities, or a shift, vanishes as the scores shrink towards the labels' shares.
// This shrinks the closest model just until the limits are met.
pv_status pv_search_try_shrinking(pv_limit_search *search, pv_error *err);

#endif
