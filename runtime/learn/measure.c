// Scores a study's samples with a model's own learner, a tile at a time on every thread.
#include <string.h>

#include "runtime/batch/sets.h"
#include "runtime/kernels/kernels.h"
#include "runtime/learn/encoding/encoder.h"
#include "runtime/learn/follow.h"

enum { TILE_ROWS = 64, ATTACKED_WAVE = 8, PLAIN_WAVE = 256 }; // tiles between words of progress

typedef struct worker {
    void *scratch;
    float *scores, *dense;
    pv_perturber *perturber;
    pv_error error;
} worker;

typedef struct scoring {
    pv_experiment *experiment;
    pv_sample *sample;
    const void *weights;
    pv_attack_effort effort;
    worker *workers;
    size_t first; // the wave's place among the rows under study
} scoring;

static void score_tile(void *context, size_t task, size_t number) {
    const scoring *self = context;
    const pv_experiment *experiment = self->experiment;
    pv_sample *sample = self->sample;
    worker *own = &self->workers[number];
    size_t place = self->first + task * TILE_ROWS, end = place + TILE_ROWS,
           width = experiment->study.truths;
    if (end > pv_sample_count(sample)) end = pv_sample_count(sample);
    for (size_t count; place < end; place += count) {
        size_t first = pv_sample_row(sample, place);
        count = pv_sample_run(sample, place, end, TILE_ROWS);
        pv_features tile = pv_features_slice(&experiment->features[sample->index],
                                             experiment->encoding->shape.dense, first, count);
        if (own->perturber) {
            pv_minibatch rows = {.count = count, .first = first};
            if (pv_perturber_run(own->perturber, &rows, sample->base->scores + first * width,
                                 self->effort, own->dense,
                                 sample->masks + first * experiment->study.words,
                                 &own->error) != PV_OK)
                return;
            tile.dense = own->dense;
        }
        experiment->learner->score(self->weights, &tile, NULL, own->scratch, own->scores);
        double *beliefs = sample->beliefs + first * width;
        for (size_t i = 0; i < count * width; i++) beliefs[i] = own->scores[i];
        for (size_t i = 0; experiment->recorded && i < count; i++)
            pv_scores_mask(beliefs + i * width, experiment->recorded, width);
    }
}

static pv_status score_waves(scoring *self, pv_arena *arena, pv_error *err) {
    const pv_experiment *experiment = self->experiment;
    const pv_study *study = &experiment->study;
    const pv_learner *learner = experiment->learner;
    size_t workers = pv_pool_size(pv_study_pool(study)), rows = pv_sample_count(self->sample);
    bool attacks = self->sample->perturbation.kind == PV_PERTURB_ATTACK;
    if (attacks && !learner->target) {
        return pv_fail(err, PV_ERROR_USAGE,
                       "an attack follows a model's slopes, and a `%s` model has none",
                       learner->name);
    }
    for (worker *own = self->workers; own < self->workers + workers; own++) {
        own->scratch =
            pv_arena_alloc(arena, 1, learner->scratch_size(self->weights, TILE_ROWS) + 256);
        own->scores = PV_NEW(arena, float, TILE_ROWS * study->truths + PV_SCORE_SLACK);
        if (!pv_sample_moves(self->sample)) continue;
        own->dense = PV_NEW(arena, float, TILE_ROWS * experiment->encoding->shape.dense);
        pv_target target =
            attacks ? learner->target(self->weights, TILE_ROWS, NULL, arena) : (pv_target){0};
        PV_TRY(pv_perturber_new(experiment, self->sample, target, TILE_ROWS, arena, &own->perturber,
                                err));
    }
    if (arena->failed) return pv_fail_memory(err);
    size_t wave = workers * (attacks ? ATTACKED_WAVE : PLAIN_WAVE);
    for (self->first = 0; self->first < rows; self->first += wave * TILE_ROWS) {
        size_t tiles = (rows - self->first + TILE_ROWS - 1) / TILE_ROWS;
        if (attacks || self->first)
            PV_TRY(pv_job_progress(study->job, err, attacks ? "attacking" : "measuring",
                                   (double)self->first / (double)rows, "%s",
                                   pv_show_counted(rows, "row").text));
        pv_pool_run(pv_study_pool(study), tiles < wave ? tiles : wave, score_tile, self);
        for (const worker *own = self->workers; own < self->workers + workers; own++)
            if (own->error.status != PV_OK)
                return pv_fail(err, own->error.status, "%s", own->error.message);
    }
    return PV_OK;
}

pv_status pv_experiment_score(pv_experiment *self, pv_sample *sample, const void *weights,
                              pv_attack_effort effort, pv_error *err) {
    pv_arena arena = {0};
    size_t workers = pv_pool_size(pv_study_pool(&self->study));
    scoring work = {self, sample, weights, effort, PV_NEW(&arena, worker, workers), 0};
    pv_status status = work.workers ? score_waves(&work, &arena, err) : pv_fail_memory(err);
    for (size_t i = 0; work.workers && i < workers; i++)
        pv_perturber_release(work.workers[i].perturber);
    pv_arena_free(&arena);
    return status;
}

// To widen a gap or lower a ratio, the groups above the middle go up and the others down.
static void aim_span(pv_study *study, const pv_constraint *check, const pv_term_span *span) {
    const pv_term *term = pv_span_term(span);
    pv_ends ends = pv_span_ends(study, span);
    double middle = ends.top == PV_NONE
                        ? 0
                        : (pv_cell_value(study, ends.top) + pv_cell_value(study, ends.bottom)) / 2;
    bool given_moves = pv_term_given_moves(study->program, term);
    for (size_t cell = span->first_cell; cell < span->first_cell + span->cell_count; cell++) {
        double value = pv_cell_value(study, cell), push = check->sign * span->factor;
        if (term->spread != PV_SPREAD_NONE)
            push = value > middle || cell == ends.top ? fabs(push) : -fabs(push);
        if (pv_term_averages(term)) push /= fmax(study->tallies[cell].rows, 1);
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
    for (const pv_constraint *check = study->checks; check < study->checks + study->check_count;
         check++)
        for (size_t i = 0; check->sample == sample && i < check->span_count; i++)
            aim_span(study, check, &check->spans[i]);
}

// `base` may be the sample's own scores.
static pv_status correct(const pv_experiment *self, pv_sample *sample,
                         const pv_correction *correction, const double *base, pv_error *err) {
    size_t width = self->study.labels, end = pv_sample_count(sample), count;
    pv_arena arena = {0};
    void *scratch = pv_arena_alloc(&arena, 1, pv_correction_scratch_size(correction, TILE_ROWS));
    if (!scratch) return pv_fail_memory(err);
    for (size_t place = 0; place < end; place += count) {
        size_t first = pv_sample_row(sample, place);
        count = pv_sample_run(sample, place, end, TILE_ROWS);
        pv_features tile = pv_features_slice(&self->features[sample->index],
                                             self->encoding->shape.dense, first, count);
        double *scores = sample->scores + first * width;
        memmove(scores, base + first * width, count * width * sizeof *scores);
        pv_correction_apply(correction, &tile, sample->beliefs + first * self->study.truths,
                            scratch, scores);
    }
    pv_arena_free(&arena);
    return PV_OK;
}

static pv_status score_outputs(pv_experiment *self, pv_sample *sample, const void *weights,
                               pv_error *err) {
    if (self->bases) return correct(self, sample, weights, self->bases[sample->index], err);
    if (sample->perturbation.kind == PV_PERTURB_ATTACK) aim(&self->study, sample);
    PV_TRY(pv_experiment_score(self, sample, weights, PV_FULL_EFFORT, err));
    PV_TRY(pv_sample_weigh(&self->study, sample, err));
    return self->correction ? correct(self, sample, self->correction, sample->scores, err) : PV_OK;
}

static pv_status measure_block(pv_experiment *self, pv_sample *sample, size_t block,
                               const uint32_t *rows, const void *weights, pv_error *err) {
    pv_features *features = &self->features[sample->index], held = *features;
    pv_encoder *encoder = self->encoders[sample->index];
    pv_arena arena = {0};
    pv_status status = pv_sample_load_block(&self->study, sample, block, err);
    if (status == PV_OK && block) status = pv_encoder_bind(encoder, &sample->table, err);
    if (status == PV_OK && block)
        status = pv_encoder_features(encoder, rows, sample->end, pv_study_pool(&self->study),
                                     &arena, features, err);
    if (status == PV_OK) status = score_outputs(self, sample, weights, err);
    if (status == PV_OK) pv_study_tally_sample(&self->study, sample);
    *features = held;
    pv_arena_free(&arena);
    return status;
}

// Tallies every block of a swapped sample's copies, and ends on the first.
static pv_status measure_blocks(pv_experiment *self, pv_sample *sample, const void *weights,
                                pv_error *err) {
    pv_study *study = &self->study;
    pv_arena arena = {0};
    pv_tally *totals = PV_NEW(&arena, pv_tally, study->cell_count);
    uint32_t *rows = pv_sets_new(&arena, sample->rows);
    pv_status status = arena.failed ? pv_fail_memory(err) : PV_OK;
    for (size_t block = sample->block_count; status == PV_OK && block-- > 0;) {
        status = measure_block(self, sample, block, rows, weights, err);
        for (size_t cell = 0; status == PV_OK && cell < study->cell_count; cell++) {
            if (study->cells[cell].aggregate->amount.sample != sample) continue;
            double lines = fmax(totals[cell].lines, study->tallies[cell].lines);
            pv_tally_add(&totals[cell], &study->tallies[cell]);
            totals[cell].lines = lines; // Each block has the same ones.
            study->tallies[cell] = totals[cell];
        }
        if (status == PV_OK)
            status = pv_job_progress(study->job, err, "swapping",
                                     1 - (double)block / (double)sample->block_count, "%s", "");
    }
    pv_arena_free(&arena);
    return status;
}

pv_status pv_experiment_measure(pv_experiment *self, const void *weights, pv_error *err) {
    pv_study *study = &self->study;
    for (size_t i = 0; i < study->sample_count; i++) {
        if (study->samples[i]->block_count > 1) {
            PV_TRY(measure_blocks(self, study->samples[i], weights, err));
            continue;
        }
        PV_TRY(score_outputs(self, study->samples[i], weights, err));
        if (i == 0 && self->deliver) PV_TRY(self->deliver(self->deliverer, err));
        pv_study_tally_sample(study, study->samples[i]);
    }
    return PV_OK;
}
