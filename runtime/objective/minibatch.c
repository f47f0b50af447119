#include "runtime/objective/minibatch.h"

#include <string.h>

#include "runtime/objective/loss.h"

#define FORGETTING 0.1 // the least share of the newest minibatch in the estimate

pv_status pv_minibatches_start(pv_minibatches *self, pv_lagrangian *lagrangian, pv_error *err) {
    pv_study *study = lagrangian->study;
    pv_arena *arena = &study->arena;
    *self = (pv_minibatches){
        lagrangian, .measured = PV_NEW(arena, double, study->samples[0]->rows * study->labels),
        .anchors = PV_NEW(arena, pv_addend, study->cell_count),
        .fresh = PV_NEW(arena, pv_addend, study->cell_count),
        .sums = PV_NEW(arena, pv_addend, study->cell_count)};
    return arena->failed ? pv_fail_memory(err) : PV_OK;
}

void pv_minibatches_anchor(pv_minibatches *self) {
    const pv_study *study = self->lagrangian->study;
    const pv_sample *sample = study->samples[0];
    memcpy(self->measured, sample->scores, sample->rows * study->labels * sizeof *self->measured);
    memcpy(self->anchors, self->lagrangian->sums, study->cell_count * sizeof *self->anchors);
    memcpy(self->sums, self->anchors, study->cell_count * sizeof *self->sums);
    self->anchored = true;
}

static pv_row_answer *read_row(const pv_study *study, size_t row, const double *scores,
                               double sharpness) {
    const pv_sample *sample = study->samples[0];
    pv_scored own = pv_scored_row(study, sample, row);
    own.scores = scores;
    pv_answer_read(study->answers[0], sample->needs, sharpness, own, own, sample->truth[row]);
    return study->answers[0];
}

// Adds the change in a row's real amounts to the fresh sums. Returns its penalty under `worst`.
static double add_change(pv_minibatches *self, size_t row, const double *scores, double weight) {
    const pv_study *study = self->lagrangian->study;
    const pv_sample *sample = study->samples[0];
    const double *before = self->measured + row * study->labels;
    const uint32_t *mask =
        (sample->candidates ? sample->candidates : sample->masks) + row * study->words;
    if (sample->needs == PV_NEEDS_CHOICE && pv_choose_label(before, mask, study->labels) ==
                                                pv_choose_label(scores, mask, study->labels))
        return 0;
    pv_lagrangian_add_row(self->lagrangian, sample, row, read_row(study, row, before, PV_EXACT),
                          -weight, self->fresh);
    return pv_lagrangian_add_row(self->lagrangian, sample, row,
                                 read_row(study, row, scores, PV_EXACT), weight, self->fresh);
}

static void update_sums(pv_minibatches *self, double share) {
    for (size_t cell = 0; cell < self->lagrangian->study->cell_count; cell++) {
        pv_addend anchor = self->anchors[cell], fresh = self->fresh[cell],
                  *sums = &self->sums[cell];
        sums->sum += share * (anchor.sum + fresh.sum - sums->sum);
        sums->rows += share * (anchor.rows + fresh.rows - sums->rows);
        // A small group's estimate can stray far, and this goes under a division.
        sums->rows = fmax(sums->rows, fmax(anchor.rows / 10, 0.5));
    }
}

double pv_minibatches_evaluate(pv_minibatches *self, const uint32_t *rows, size_t count,
                               const double *scores, bool learns, double *penalty,
                               double *gradient) {
    pv_lagrangian *lagrangian = self->lagrangian;
    const pv_study *study = lagrangian->study;
    const pv_sample *sample = study->samples[0];
    size_t labels = study->labels, counted = 0;
    double loss = 0;
    *penalty = 0;
    memset(gradient, 0, count * labels * sizeof *gradient);
    for (size_t i = 0; i < count; i++) {
        if (rows[i] == PV_NONE) continue;
        loss += pv_lagrangian_loss(lagrangian, rows[i], scores + i * labels, gradient + i * labels);
        counted++;
    }
    if (!self->anchored || !sample->aggregate_count || !counted) return loss;

    double part = (double)counted / (double)sample->rows;
    memset(self->fresh, 0, study->cell_count * sizeof *self->fresh);
    for (size_t i = 0; i < count; i++)
        if (rows[i] != PV_NONE)
            *penalty += add_change(self, rows[i], scores + i * labels, 1 / part);
    if (learns) update_sums(self, fmin(fmax(part, FORGETTING), 1));
    *penalty += part * lagrangian->rows * pv_lagrangian_price(lagrangian, self->sums);
    for (size_t i = 0; i < count; i++) {
        if (rows[i] == PV_NONE) continue;
        pv_row_answer *answer =
            read_row(study, rows[i], scores + i * labels, lagrangian->sharpness);
        pv_lagrangian_backward_row(lagrangian, sample, rows[i], answer, 1);
        pv_answer_add_slopes(answer, gradient + i * labels, NULL);
    }
    return loss;
}
