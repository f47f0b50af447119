// From one row's scores and mask to its label, probabilities and loss. A NULL mask allows every
// label.
#ifndef PV_OBJECTIVE_LOSS_H
#define PV_OBJECTIVE_LOSS_H

#include "runtime/base/mask.h"

// The best allowed label, the first on a tie, or PV_NO_LABEL. NaN counts as minus infinity.
int32_t pv_choose_label(const double *scores, const uint32_t *mask, size_t labels);

// The softmax over the allowed labels, and exactly 0 for the others. Where the best score is
// infinite, the labels that have it share equally. `out` may be `scores`.
void pv_choose_probabilities(const double *scores, const uint32_t *mask, size_t labels,
                             double *out);

// Whether a row leaves a choice between its recorded label and another.
static inline bool pv_loss_has_gradient(const uint32_t *mask, size_t labels, int32_t truth) {
    if (truth < 0 || !mask) return truth >= 0 && labels > 1;
    return pv_mask_has(mask, (size_t)truth) && pv_mask_count(mask, pv_mask_words(labels)) > 1;
}

// The one place where a mask meets scores. A NULL mask allows every label.
void pv_scores_mask(double *scores, const uint32_t *mask, size_t labels);

// log(sum of exp(score)) - the truth's score, over the allowed labels, which must include the
// truth. Replaces the scores, of which the forbidden ones are not read, with the gradient.
double pv_loss_cross_entropy(double *scores, const uint32_t *mask, size_t labels, size_t truth);

#endif
