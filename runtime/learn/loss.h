// Losses on one row's scores. A loss knows nothing of masks: forbidden labels reach it with a score
// of minus infinity. Any loss that is convex in the scores stays convex that way.
#ifndef PV_LEARN_LOSS_H
#define PV_LEARN_LOSS_H

#include <stddef.h>
#include <stdint.h>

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
