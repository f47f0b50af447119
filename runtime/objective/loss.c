// The best allowed label, the softmax and the loss of one row.
#include "runtime/objective/loss.h"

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

void pv_scores_mask(double *scores, const uint32_t *mask, size_t labels) {
    for (size_t first = 0; mask && first < labels; first += 32) {
        uint32_t forbidden = ~mask[first / 32];
        if (labels - first < 32) forbidden &= (1U << (labels - first)) - 1;
        for (; forbidden; forbidden &= forbidden - 1)
            scores[first + (size_t)__builtin_ctz(forbidden)] = -INFINITY;
    }
}

double pv_loss_cross_entropy(double *scores, const uint32_t *mask, size_t labels, size_t truth) {
    pv_scores_mask(scores, mask, labels);
    double own = scores[truth], top = -INFINITY, total = 0;
    for (size_t label = 0; label < labels; label++) top = scores[label] > top ? scores[label] : top;
    for (size_t label = 0; label < labels; label++) {
        scores[label] = scores[label] == -INFINITY ? 0 : exp(scores[label] - top);
        total += scores[label];
    }
    double share = total == 0 ? 0 : 1 / total;
    for (size_t label = 0; label < labels; label++) scores[label] *= share;
    scores[truth] -= 1;
    return top + log(total) - own;
}
