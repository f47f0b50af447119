// A row's choice, probabilities, loss, hinge and shift, exact or smoothed, with their derivatives.
#include "runtime/objective/amount.h"

#include "runtime/objective/loss.h"

#define LEAST_LOG (-27.631021115928547) // of a probability: log(1e-12)
#define HINGE_SHARPNESS 100.0           // rounds the hinge's corner off over 0.01 of a score

pv_row_answer *pv_answer_new(const pv_program *program, size_t scratch, pv_arena *arena) {
    size_t labels = pv_label_count(program), truths = pv_truth_count(program);
    size_t room = (labels > truths ? labels : truths) + 1;
    // Asking for this much aligns it, and keeps threads off each other's cache lines.
    pv_row_answer *answer = pv_arena_alloc(arena, 1, sizeof *answer + 256);
    double *numbers = PV_NEW(arena, double, 8 * room + scratch + 32);
    if (arena->failed) return NULL;
    double **arrays[] = {&answer->choice,     &answer->own.logs,       &answer->own.probabilities,
                         &answer->clean.logs, &answer->rivals,         &answer->clean.probabilities,
                         &answer->by_choice,  &answer->by_probability, &answer->scratch};
    for (size_t i = 0; i < PV_COUNT(arrays); i++) *arrays[i] = numbers + i * room;
    answer->labels = labels;
    answer->truths = truths;
    return answer;
}

// The softmax of `sharpness` times the allowed scores. Returns the sum that it divided by.
static double spread(pv_scored row, size_t labels, int32_t best, double sharpness, double *out) {
    double total = 0;
    for (size_t k = 0; k < labels; k++) {
        if ((int32_t)k == best)
            out[k] = 1;
        else if (sharpness == PV_EXACT || (row.mask && !pv_mask_has(row.mask, k)))
            out[k] = 0;
        else
            out[k] = exp(sharpness * (row.scores[k] - row.scores[best]));
        total += out[k];
    }
    double share = total > 1 ? 1 / total : 1;
    for (size_t k = 0; k < labels; k++) out[k] *= share;
    return total;
}

static void read_softmax(pv_scored row, size_t labels, int32_t best, const pv_softmax *out) {
    double log_total = log(spread(row, labels, best, 1, out->probabilities));
    for (size_t k = 0; k < labels; k++) {
        out->logs[k] =
            pv_mask_has(row.mask, k) ? row.scores[k] - row.scores[best] - log_total : -INFINITY;
    }
}

// Smoothing floors only what is forbidden, which keeps the loss convex.
static double floored(const pv_row_answer *answer, double logarithm) {
    bool floors = answer->sharpness == PV_EXACT || logarithm == -INFINITY;
    return floors && logarithm < LEAST_LOG ? LEAST_LOG : logarithm;
}

static bool allows_truth(const pv_row_answer *answer, pv_scored row) {
    return answer->truth >= 0 && pv_mask_has(row.mask, (size_t)answer->truth);
}

static void read_hinge(pv_row_answer *answer, pv_scored row) {
    double *rivals = answer->rivals;
    if (!allows_truth(answer, row)) {
        answer->hinge = 1 - LEAST_LOG;
        answer->truth = PV_NO_LABEL;
        return;
    }
    for (size_t k = 0; k < answer->truths; k++)
        rivals[k] = ((int32_t)k != answer->truth) + (row.scores[k] - row.scores[answer->truth]);
    int32_t worst = pv_choose_label(rivals, row.mask, answer->truths);
    answer->hinge = rivals[worst];
    if (answer->sharpness == PV_EXACT) return;
    double *copy = answer->by_probability; // not yet in use
    double total =
        spread((pv_scored){rivals, .mask = row.mask}, answer->truths, worst, HINGE_SHARPNESS, copy);
    answer->hinge += log(total) / HINGE_SHARPNESS;
    for (size_t k = 0; k < answer->truths; k++) rivals[k] = copy[k];
}

static double log_ratio(const pv_row_answer *answer, size_t label) {
    return floored(answer, answer->clean.logs[label]) - floored(answer, answer->own.logs[label]);
}

static void read_shift(pv_row_answer *answer, pv_scored clean) {
    int32_t best = pv_choose_label(clean.scores, clean.mask, answer->truths);
    read_softmax(clean, answer->truths, best, &answer->clean);
    double shift = 0;
    for (size_t k = 0; k < answer->truths; k++)
        shift += answer->clean.probabilities[k] * log_ratio(answer, k);
    answer->shift = shift < 0 ? 0 : shift;
}

void pv_answer_read(pv_row_answer *answer, unsigned needs, double sharpness, pv_scored row,
                    pv_scored clean, int32_t truth) {
    size_t labels = answer->labels, truths = answer->truths;
    answer->needs = needs;
    answer->sharpness = sharpness;
    answer->truth = truth;
    pv_scored choice = {row.choice_scores ? row.choice_scores : row.scores,
                        .mask = row.choice_mask ? row.choice_mask : row.mask};
    answer->label = pv_choose_label(choice.scores, choice.mask, labels);
    if (needs & PV_NEEDS_CHOICE) {
        spread(choice, labels, answer->label, sharpness, answer->choice);
        answer->choice[labels] = answer->label < 0;
    }
    if (needs & PV_NEEDS_PROBABILITIES) {
        bool apart = row.choice_scores || row.choice_mask;
        int32_t best = apart ? pv_choose_label(row.scores, row.mask, truths) : answer->label;
        read_softmax(row, truths, best, &answer->own);
        if (!allows_truth(answer, row)) answer->truth = PV_NO_LABEL;
        answer->loss =
            0 - (answer->truth < 0 ? LEAST_LOG : floored(answer, answer->own.logs[truth]));
    }
    if (needs & PV_NEEDS_HINGE) read_hinge(answer, row);
    if (needs & PV_NEEDS_SHIFT) read_shift(answer, clean);
    for (size_t k = 0; k <= labels || k < truths; k++)
        answer->by_choice[k] = answer->by_probability[k] = 0;
    answer->by_loss = answer->by_hinge = answer->by_shift = 0;
}

static void through_softmax(const double *shares, const double *by_share, size_t labels,
                            double factor, double *slopes) {
    double mean = 0;
    for (size_t k = 0; k < labels; k++) mean += shares[k] * by_share[k];
    for (size_t k = 0; k < labels; k++) slopes[k] += factor * shares[k] * (by_share[k] - mean);
}

static void against_truth(const pv_row_answer *answer, const double *shares, double factor,
                          double *slopes) {
    if (factor == 0 || answer->truth < 0) return;
    for (size_t k = 0; k < answer->labels; k++) slopes[k] += factor * shares[k];
    slopes[answer->truth] -= factor;
}

static void through_shift(const pv_row_answer *answer, double *slopes, double *clean_slopes) {
    const double *before = answer->clean.probabilities, *after = answer->own.probabilities;
    double shared = 0; // what the clean row gives to labels that are still allowed
    for (size_t k = 0; k < answer->labels; k++)
        shared += answer->own.logs[k] > -INFINITY ? before[k] : 0;
    for (size_t k = 0; k < answer->labels; k++) {
        if (answer->own.logs[k] > -INFINITY)
            slopes[k] += answer->by_shift * (shared * after[k] - before[k]);
        if (clean_slopes)
            clean_slopes[k] +=
                answer->by_shift * before[k] * (log_ratio(answer, k) - answer->shift);
    }
}

void pv_answer_add_slopes(const pv_row_answer *answer, double *slopes, double *clean_slopes) {
    size_t labels = answer->labels;
    if (answer->needs & PV_NEEDS_CHOICE)
        through_softmax(answer->choice, answer->by_choice, labels, answer->sharpness, slopes);
    if (answer->needs & PV_NEEDS_PROBABILITIES)
        through_softmax(answer->own.probabilities, answer->by_probability, labels, 1, slopes);
    against_truth(answer, answer->own.probabilities, answer->by_loss, slopes);
    against_truth(answer, answer->rivals, answer->by_hinge, slopes);
    if (answer->by_shift != 0) through_shift(answer, slopes, clean_slopes);
}

// Gershgorin's bound on the Hessian of a weighted sum of a softmax's shares.
static void bound_softmax(const double *shares, const double *by_share, size_t labels,
                          double sharpness, double *diagonal) {
    double mean = 0, total = 0;
    for (size_t k = 0; k < labels; k++) mean += shares[k] * by_share[k];
    for (size_t k = 0; k < labels; k++) total += shares[k] * fabs(by_share[k] - mean);
    for (size_t k = 0; k < labels; k++) {
        double own = shares[k] * fabs(by_share[k] - mean);
        diagonal[k] +=
            sharpness * sharpness *
            (own * (fabs(1 - 2 * shares[k]) + 1 - shares[k]) + shares[k] * (total - own));
    }
}

void pv_answer_add_curvature(const pv_row_answer *answer, double *diagonal,
                             double *clean_diagonal) {
    size_t labels = answer->labels;
    const double *p = answer->own.probabilities, *r = answer->rivals;
    if (answer->needs & PV_NEEDS_CHOICE)
        bound_softmax(answer->choice, answer->by_choice, labels, answer->sharpness, diagonal);
    if (answer->needs & PV_NEEDS_PROBABILITIES)
        bound_softmax(p, answer->by_probability, labels, 1, diagonal);
    for (size_t k = 0; answer->by_shift > 0 && k < labels; k++) {
        double before = answer->clean.probabilities[k];
        diagonal[k] += answer->by_shift * 4 * p[k] * (1 - p[k]); // Each of the two rows moves.
        clean_diagonal[k] += answer->by_shift * 4 * before * (1 - before);
    }
    for (size_t k = 0; answer->truth >= 0 && k < labels; k++) {
        if (answer->by_loss > 0) diagonal[k] += answer->by_loss * 2 * p[k] * (1 - p[k]);
        if (answer->by_hinge > 0)
            diagonal[k] += answer->by_hinge * HINGE_SHARPNESS * 2 * r[k] * (1 - r[k]);
    }
}
