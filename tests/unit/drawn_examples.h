// Synthetic examples under random masks, and shorthand for fitting and scoring them.
#ifndef PV_TESTS_DRAWN_EXAMPLES_H
#define PV_TESTS_DRAWN_EXAMPLES_H

#include "runtime/learn/learner.h"

// Normal dense features, up to three sparse entries a row, uneven weights, and labels that mostly
// follow the features.
pv_examples draw_examples(pv_feature_shape shape, size_t rows, uint64_t seed, pv_arena *arena);

// Each of these fails the test if the learner fails. `result` may be NULL.
void *fit_examples(const pv_learner *learner, const pv_examples *examples, pv_fit_options options,
                   size_t threads, pv_arena *arena, pv_fit_result *result);
// Rows by labels.
float *score_examples(const pv_learner *learner, const void *weights, const pv_examples *examples,
                      pv_arena *arena);
// The share of rows whose best allowed label is the recorded one.
double share_right(const pv_examples *examples, const float *scores);

#endif
