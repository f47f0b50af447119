// From one row's scores and mask to its label, probabilities and loss. A NULL mask allows every
// label. A loss knows nothing of masks: forbidden labels reach it with a score of minus infinity.
// Any loss that is convex in the scores stays convex that way.
#ifndef PV_OBJECTIVE_LOSS_H
#define PV_OBJECTIVE_LOSS_H

#include "runtime/base/mask.h"

// The best allowed label, the first on a tie, or PV_NO_LABEL. NaN counts as minus infinity.
int32_t pv_choose_label(const double *scores, const uint32_t *mask, size_t labels);

// The softmax over the allowed labels, and exactly 0 for the others. Where the best score is
// infinite, the labels that have it share equally. `out` may be `scores`.
void pv_choose_probabilities(const double *scores, const uint32_t *mask, size_t labels,
                             double *out);

// Returns the loss, and replaces each score with its gradient: exactly 0 for minus infinity.
typedef double pv_loss(double *scores, size_t labels, size_t truth);

// log(sum of exp(score)) - the truth's score.
double pv_loss_cross_entropy(double *scores, size_t labels, size_t truth);
// Crammer and Singer's: the largest of [k is not the truth] + k's score - the truth's score.
double pv_loss_hinge(double *scores, size_t labels, size_t truth);

// The one place where a mask meets scores. A NULL mask allows every label.
void pv_scores_mask(double *scores, const uint32_t *mask, size_t labels);
// Replaces masked scores with probabilities, and returns log(sum of exp(score)).
double pv_scores_softmax(double *scores, size_t labels);

// The loss over the allowed labels, which must include the truth. Replaces the scores, of which the
// forbidden ones are not read, with the gradient.
double pv_loss_masked(pv_loss *loss, double *scores, const uint32_t *mask, size_t labels,
                      size_t truth);
// The same for single-precision scores. `scratch` has room for `labels` numbers.
double pv_loss_masked_floats(pv_loss *loss, float *scores, const uint32_t *mask, size_t labels,
                             size_t truth, double *scratch);

#endif
