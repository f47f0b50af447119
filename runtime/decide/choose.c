#include "runtime/decide/choose.h"

#include <math.h>

static double ordered(double score) {
    return isnan(score) ? -INFINITY : score;
}

int32_t pv_choose_label(const double *scores, const uint32_t *mask, size_t labels) {
    int32_t best = PV_NO_LABEL;
    double highest = -INFINITY;
    for (size_t label = 0; label < labels; label++) {
        if (mask && !pv_mask_has(mask, label)) continue;
        if (best >= 0 && !(scores[label] > highest)) continue;
        best = (int32_t)label;
        highest = ordered(scores[label]);
    }
    return best;
}

void pv_choose_probabilities(const double *scores, const uint32_t *mask, size_t labels,
                             double *out) {
    int32_t best = pv_choose_label(scores, mask, labels);
    double highest = best >= 0 ? ordered(scores[best]) : 0, total = 0;
    for (size_t label = 0; label < labels; label++) {
        if (mask && !pv_mask_has(mask, label))
            out[label] = 0;
        else if (isinf(highest))
            out[label] = ordered(scores[label]) == highest;
        else
            out[label] = exp(ordered(scores[label]) - highest);
        total += out[label];
    }
    for (size_t label = 0; label < labels && best >= 0; label++) out[label] /= total;
}
