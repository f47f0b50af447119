// Platt's scaling for any number of truths.
//   minimise  sum over rows of the cross-entropy of softmax(scale * score + offsets)
//             + a slight penalty on their size,   scale > 0
// Newton's method on the scale and on each offset apart, with the step halved until it helps. The
// scores are centred first, which makes those nearly independent. A pass takes O(rows * truths).
#include <math.h>
#include <string.h>

#include "runtime/learn/correction/correction.h"

enum { MOST_PASSES = 60 };
#define PENALTY 0.01
#define LEAST_SCALE 1e-6
#define TOLERANCE 1e-6

static void read_row(const double *scores, size_t truths, double *out) {
    double best = scores[pv_choose_label(scores, NULL, truths)];
    for (size_t t = 0; t < truths; t++)
        out[t] = scores[t] == best ? 0 : fmax(scores[t] - best, -PV_FURTHEST_SCORE);
}

void pv_calibration_apply(const pv_calibration *calibration, const double *scores, size_t truths,
                          double *probabilities) {
    read_row(scores, truths, probabilities);
    for (size_t t = 0; t < truths; t++)
        probabilities[t] = calibration->scale * probabilities[t] + calibration->offsets[t];
    pv_choose_probabilities(probabilities, NULL, truths, probabilities);
}

// Parameters are the offsets of the centred scores, and last the scale.
typedef struct problem {
    const double *scores;
    const int32_t *truth;
    size_t rows, truths;
    double *means, *row, *slopes, *gradient, *curvature;
} problem;

static double evaluate(const problem *self, const double *at) {
    size_t truths = self->truths;
    double value = 0, *row = self->row, *slopes = self->slopes;
    for (size_t j = 0; j <= truths; j++) {
        value += PENALTY * at[j] * at[j] / 2;
        self->gradient[j] = PENALTY * at[j];
        self->curvature[j] = PENALTY;
    }
    for (size_t i = 0; i < self->rows; i++) {
        if (self->truth[i] < 0) continue;
        size_t truth = (size_t)self->truth[i];
        read_row(self->scores + i * truths, truths, row);
        for (size_t t = 0; t < truths; t++) {
            row[t] -= self->means[t];
            slopes[t] = at[truths] * row[t] + at[t];
        }
        value += pv_loss_cross_entropy(slopes, NULL, truths, truth);
        double mean = 0, square = 0;
        for (size_t t = 0; t < truths; t++) {
            double chance = slopes[t] + (t == truth);
            self->gradient[t] += slopes[t];
            self->curvature[t] += 2 * chance * (1 - chance); // Twice the diagonal bounds the rest.
            mean += chance * row[t];
            square += chance * row[t] * row[t];
        }
        self->gradient[truths] += mean - row[truth];
        self->curvature[truths] += square - mean * mean;
    }
    return value;
}

bool pv_calibration_fit(const double *scores, const int32_t *truth, size_t rows, size_t truths,
                        double worthwhile, pv_arena *arena, pv_calibration *out) {
    size_t size = truths + 1;
    double *numbers = PV_NEW(arena, double, 8 * size);
    if (!numbers) return false;
    double *at = numbers, *trial = at + size, *step = trial + size;
    problem self = {scores,
                    truth,
                    rows,
                    truths,
                    .means = numbers + 3 * size,
                    .row = numbers + 4 * size,
                    .slopes = numbers + 5 * size,
                    .gradient = numbers + 6 * size,
                    .curvature = numbers + 7 * size};
    for (size_t i = 0; i < rows; i++) {
        read_row(scores + i * truths, truths, self.row);
        for (size_t t = 0; t < truths; t++) self.means[t] += self.row[t] / (double)rows;
    }
    double value = evaluate(&self, at);
    bool overshot = false;
    for (size_t pass = 0; pass < MOST_PASSES; pass++) {
        for (size_t j = 0; j < size; j++) {
            step[j] = overshot ? step[j] / 2 : -self.gradient[j] / self.curvature[j];
            trial[j] = at[j] + step[j];
        }
        trial[truths] = fmax(trial[truths], LEAST_SCALE);
        double gain = value - evaluate(&self, trial);
        overshot = !(gain >= 0);
        if (overshot) continue;
        memcpy(at, trial, size * sizeof *at);
        value -= gain;
        if (gain < TOLERANCE * value) break;
    }
    self.means[truths] = 1; // With that scale, the means are the parameters that change nothing.
    if (evaluate(&self, self.means) - value < worthwhile * value + (double)size)
        memcpy(at, self.means, size * sizeof *at);
    *out = (pv_calibration){fmax(at[truths], LEAST_SCALE), at};
    for (size_t t = 0; t < truths; t++) at[t] -= out->scale * self.means[t];
    return true;
}
