// Scores a study's samples with a model's own learner, a tile at a time on every thread.
#include <string.h>

#include "runtime/learn/linear/weights.h"
#include "runtime/objective/value.h"
#include "runtime/train/perturb.h"

enum { TILE_ROWS = 64, ATTACKED_WAVE = 8, PLAIN_WAVE = 256 }; // tiles between words of progress

typedef struct worker {
    void *scratch;
    float *scores, *dense;
    pv_perturber *perturber;
    pv_error error;
} worker;

typedef struct scoring {
    pv_study *study;
    pv_sample *sample;
    const pv_learner *learner;
    const void *weights;
    pv_effort effort;
    worker *workers;
    size_t first; // of the wave
} scoring;

static void score_tile(void *context, size_t task, size_t number) {
    const scoring *self = context;
    const pv_study *study = self->study;
    pv_sample *sample = self->sample;
    worker *own = &self->workers[number];
    size_t first = self->first + task * TILE_ROWS;
    size_t count = sample->end - first < TILE_ROWS ? sample->end - first : TILE_ROWS;
    pv_features tile =
        pv_features_slice(&sample->features, study->encoding->shape.dense, first, count);
    if (own->perturber) {
        pv_minibatch rows = {.count = count, .first = first};
        if (pv_perturber_run(own->perturber, &rows, sample->base->scores + first * study->labels,
                             self->effort, own->dense, sample->masks + first * study->words,
                             &own->error) != PV_OK)
            return;
        tile.dense = own->dense;
    }
    self->learner->score(self->weights, &tile, NULL, own->scratch, own->scores);
    double *scores = sample->scores + first * study->labels;
    for (size_t i = 0; i < count * study->labels; i++) scores[i] = own->scores[i];
}

static pv_status find_target(const scoring *self, pv_arena *arena, pv_target *out, pv_error *err) {
    *out = (pv_target){0};
    if (self->sample->perturbation.kind != PV_PERTURB_ATTACK) return PV_OK;
    if (self->learner == &pv_learner_mlp || self->learner == &pv_learner_cnn) {
        out->network = self->weights;
        return PV_OK;
    }
    if (self->learner->score != pv_linear_score) {
        return pv_fail(err, PV_ERROR_USAGE,
                       "an attack follows a model's slopes, and a `%s` model has none",
                       self->learner->name);
    }
    const pv_feature_shape *shape = &self->study->encoding->shape;
    double *matrix = PV_NEW(arena, double, pv_linear_height(shape) * shape->labels);
    if (!matrix) return pv_fail_memory(err);
    pv_linear_matrix(self->weights, matrix);
    out->matrix = matrix;
    return PV_OK;
}

static pv_status score_waves(scoring *self, pv_arena *arena, pv_error *err) {
    const pv_study *study = self->study;
    const pv_sample *sample = self->sample;
    size_t workers = pv_pool_size(pv_study_pool(study));
    pv_target target;
    PV_TRY(find_target(self, arena, &target, err));
    for (worker *own = self->workers; own < self->workers + workers; own++) {
        own->scratch =
            pv_arena_alloc(arena, 1, self->learner->scratch_size(self->weights, TILE_ROWS) + 256);
        own->scores = PV_NEW(arena, float, TILE_ROWS * study->labels + PV_SCORE_SLACK);
        if (!pv_sample_moves(sample)) continue;
        own->dense = PV_NEW(arena, float, TILE_ROWS * study->encoding->shape.dense);
        PV_TRY(
            pv_perturber_new(study, sample, target, TILE_ROWS, NULL, arena, &own->perturber, err));
    }
    if (arena->failed) return pv_fail_memory(err);
    bool attacks = sample->perturbation.kind == PV_PERTURB_ATTACK;
    size_t wave = workers * (attacks ? ATTACKED_WAVE : PLAIN_WAVE);
    for (self->first = sample->first; self->first < sample->end; self->first += wave * TILE_ROWS) {
        size_t tiles = (sample->end - self->first + TILE_ROWS - 1) / TILE_ROWS;
        double done = (double)(self->first - sample->first) / (double)(sample->end - sample->first);
        if (attacks || self->first > sample->first)
            PV_TRY(pv_job_progress(study->job, err, attacks ? "attacking" : "measuring", done, "%s",
                                   pv_show_counted(sample->end - sample->first, "row").text));
        pv_pool_run(pv_study_pool(study), tiles < wave ? tiles : wave, score_tile, self);
        for (const worker *own = self->workers; own < self->workers + workers; own++)
            if (own->error.status != PV_OK)
                return pv_fail(err, own->error.status, "%s", own->error.message);
    }
    return PV_OK;
}

pv_status pv_sample_score(pv_study *study, pv_sample *sample, const pv_learner *learner,
                          const void *weights, pv_effort effort, pv_error *err) {
    pv_arena arena = {0};
    size_t workers = pv_pool_size(pv_study_pool(study));
    scoring self = {study, sample, learner, weights, effort, PV_NEW(&arena, worker, workers), 0};
    pv_status status = self.workers ? score_waves(&self, &arena, err) : pv_fail_memory(err);
    for (size_t i = 0; self.workers && i < workers; i++)
        pv_perturber_release(self.workers[i].perturber);
    pv_arena_free(&arena);
    return status;
}

// To widen a gap or lower a ratio, the groups above the middle go up and the others down.
static void aim_span(pv_study *study, const pv_check *check, const pv_span *span) {
    const pv_term *term = span->aggregate->amount.term;
    pv_ends ends = pv_span_ends(study, span);
    double middle = ends.top == PV_NONE
                        ? 0
                        : (pv_cell_value(study, ends.top) + pv_cell_value(study, ends.bottom)) / 2;
    bool given_moves = pv_term_given_moves(study->program, term);
    for (size_t cell = span->first_cell; cell < span->first_cell + span->cell_count; cell++) {
        double value = pv_cell_value(study, cell), push = check->sign * span->factor;
        if (term->spread != PV_SPREAD_NONE)
            push = value > middle || cell == ends.top ? fabs(push) : -fabs(push);
        if (term->measure == PV_MEASURE_SHARE || term->measure == PV_MEASURE_MEAN)
            push /= fmax(study->tallies[cell].rows, 1);
        if (check->span_count == 1 && term->spread == PV_SPREAD_NONE)
            value = check->bound / span->factor;
        study->cells[cell].push =
            (pv_addend){push, given_moves && isfinite(value) ? -push * value : 0};
    }
}

// Sets the way that an attack pushes each cell, from the rows as recorded.
static void aim(pv_study *study, pv_sample *sample) {
    size_t rows = sample->end - sample->first;
    pv_scored clean = pv_scored_row(study, sample->base, sample->first);
    memcpy(sample->scores + sample->first * study->labels, clean.scores,
           rows * study->labels * sizeof *clean.scores);
    memcpy(sample->masks + sample->first * study->words, clean.mask,
           rows * study->words * sizeof *clean.mask);
    pv_study_tally_sample(study, sample);
    for (const pv_check *check = study->checks; check < study->checks + study->check_count; check++)
        for (size_t i = 0; check->sample == sample && i < check->span_count; i++)
            aim_span(study, check, &check->spans[i]);
}

pv_status pv_study_measure(pv_study *study, const pv_learner *learner, const void *weights,
                           pv_error *err) {
    for (size_t i = 0; i < study->sample_count; i++) {
        pv_sample *sample = study->samples[i];
        if (sample->perturbation.kind == PV_PERTURB_ATTACK) aim(study, sample);
        PV_TRY(pv_sample_score(study, sample, learner, weights, PV_FULL_EFFORT, err));
        pv_study_tally_sample(study, sample);
    }
    return PV_OK;
}
