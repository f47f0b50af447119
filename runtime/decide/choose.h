// From one row's scores and mask to its label and probabilities. A NULL mask allows every label.
#ifndef PV_DECIDE_CHOOSE_H
#define PV_DECIDE_CHOOSE_H

#include "runtime/base/mask.h"

// The best allowed label, the first on a tie, or PV_NO_LABEL. NaN counts as minus infinity.
int32_t pv_choose_label(const double *scores, const uint32_t *mask, size_t labels);

// The softmax over the allowed labels, and exactly 0 for the others. Where the best score is
// infinite, the labels that have it share equally. `out` may be `scores`.
void pv_choose_probabilities(const double *scores, const uint32_t *mask, size_t labels,
                             double *out);

#endif
