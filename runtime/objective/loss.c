// The best allowed label, the softmax and the losses of one row.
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

double pv_scores_softmax(double *scores, size_t labels) {
    double top = -INFINITY, total = 0;
    for (size_t label = 0; label < labels; label++) top = scores[label] > top ? scores[label] : top;
    for (size_t label = 0; label < labels; label++) {
        scores[label] = scores[label] == -INFINITY ? 0 : exp(scores[label] - top);
        total += scores[label];
    }
    double share = total == 0 ? 0 : 1 / total;
    for (size_t label = 0; label < labels; label++) scores[label] *= share;
    return top + log(total);
}

double pv_loss_cross_entropy(double *scores, size_t labels, size_t truth) {
    double own = scores[truth];
    double loss = pv_scores_softmax(scores, labels) - own;
    scores[truth] -= 1;
    return loss;
}

double pv_loss_hinge(double *scores, size_t labels, size_t truth) {
    double own = scores[truth], loss = 0;
    size_t rival = truth;
    for (size_t label = 0; label < labels; label++) {
        double shortfall = 1 + scores[label] - own;
        scores[label] = 0;
        if (label == truth || shortfall <= loss) continue;
        loss = shortfall;
        rival = label;
    }
    scores[rival] += 1;
    scores[truth] -= 1;
    return loss;
}

double pv_loss_masked(pv_loss *loss, double *scores, const uint32_t *mask, size_t labels,
                      size_t truth) {
    pv_scores_mask(scores, mask, labels);
    return loss(scores, labels, truth);
}

double pv_loss_masked_floats(pv_loss *loss, float *scores, const uint32_t *mask, size_t labels,
                             size_t truth, double *scratch) {
    for (size_t label = 0; label < labels; label++) scratch[label] = scores[label];
    double value = pv_loss_masked(loss, scratch, mask, labels, truth);
    for (size_t label = 0; label < labels; label++) scores[label] = (float)scratch[label];
    return value;
}
