// A round of `trees` under statistical rules: a few more trees on top of the plain model, with a
// small step of the multipliers before each.
//   minimise  sum over rows of the cross-entropy from the plain model's probabilities
//             + rows * the limits' penalty
// The plain model has stopped before it overfits. Its probabilities stand in for the recorded
// labels, so that the new trees learn what the limits ask, and no more of the labels' noise.
#include "runtime/learn/follow.h"

#include <string.h>

#include "runtime/learn/trees/booster.h"

enum { ROUND_TREES = 4, PLANNED_ROUNDS = 10, LEAVES = 16 };
#define RATE 0.4
// Any quicker, and the trees overshoot a limit and end well inside it, at a cost in accuracy.
#define MULTIPLIER_RATE 0.15

typedef struct place {
    const pv_sample *sample;
    size_t at; // of the row's first score
} place;

typedef struct follower {
    const pv_study *study;
    pv_fit_options options;
    pv_examples examples; // the fitted rows of every sample
    place *places;        // by example
    const pv_binned *bins;
    double *plain_gradient; // of the loss, by the first sample's scores
    double *tile;
    pv_booster *booster;
    pv_forest *forest;
    const void *weights; // a finished copy of that
    pv_arena booster_arena, weights_arena;
} follower;

static void give_slopes(void *context, size_t worker, size_t first, size_t count,
                        const double *scores, double *gradients, double *hessians) {
    (void)worker, (void)scores;
    const follower *self = context;
    for (const place *own = self->places + first; own < self->places + first + count; own++) {
        for (size_t at = own->at; at < own->at + self->study->labels; at++) {
            *gradients++ =
                own->sample->gradient[at] - (own->sample->index ? 0 : self->plain_gradient[at]);
            *hessians++ = own->sample->hessian[at] / 2; // The bound is twice the diagonal.
        }
    }
}

static void take_scores(const follower *self) {
    size_t rows = self->examples.features.rows, width = self->study->labels;
    for (size_t first = 0; first < rows; first += PV_BOOSTER_TILE) {
        size_t count = rows - first < PV_BOOSTER_TILE ? rows - first : PV_BOOSTER_TILE;
        pv_booster_scores(self->booster, first, count, self->tile);
        for (size_t i = 0; i < count; i++) {
            const place *own = &self->places[first + i];
            for (size_t k = 0; k < width; k++)
                own->sample->scores[own->at + k] = self->tile[i * width + k];
        }
    }
}

// Lists the examples. It is put off until a limit binds, and the samples hold the plain scores.
static pv_status gather(pv_primal *primal, follower *self, pv_error *err) {
    const pv_experiment *experiment = primal->experiment;
    const pv_study *study = self->study;
    pv_arena *arena = &primal->arena;
    size_t rows = 0, entries = 0, dense = experiment->encoding->shape.dense;
    for (size_t i = 0; i < study->sample_count; i++) {
        pv_sample *sample = study->samples[i];
        rows += pv_sample_count(sample);
        entries += experiment->features[i].starts[sample->rows];
        if (!sample->hessian)
            sample->hessian =
                PV_NEW(&primal->experiment->study.arena, double, sample->rows * study->labels);
        if (!sample->hessian) return pv_fail_memory(err);
    }
    pv_features *out = &self->examples.features;
    int32_t *truth = PV_NEW(arena, int32_t, rows);
    self->examples = (pv_examples){experiment->encoding->shape, .truth = truth};
    *out = (pv_features){0, PV_NEW(arena, float, rows *dense), PV_NEW(arena, size_t, rows + 1),
                         PV_NEW(arena, uint32_t, entries),
                         experiment->features->values ? PV_NEW(arena, float, entries) : NULL};
    self->places = PV_NEW(arena, place, rows);
    self->plain_gradient = PV_NEW(arena, double, study->samples[0]->rows * study->labels);
    self->tile = PV_NEW(arena, double, PV_BOOSTER_TILE * study->labels);
    pv_status status = arena->failed ? pv_fail_memory(err) : PV_OK;
    for (size_t i = 0; i < study->sample_count && status == PV_OK; i++) {
        const pv_sample *sample = study->samples[i];
        pv_perturber *noise = NULL;
        if (pv_sample_moves(sample))
            status = pv_perturber_new(experiment, sample, (pv_target){0}, 1, arena, &noise, err);
        for (size_t next = 0; next < pv_sample_count(sample) && status == PV_OK; next++) {
            size_t row = pv_sample_row(sample, next), at = row * study->labels, example = out->rows;
            pv_features_append(out, &experiment->features[i], dense, row);
            if (noise)
                status = pv_perturber_run(noise, &(pv_minibatch){.count = 1, .first = row}, NULL,
                                          PV_FULL_EFFORT, out->dense + example * dense,
                                          sample->masks + row * study->words, err);
            truth[example] = PV_NO_LABEL;
            self->places[example] = (place){sample, at};
            if (i == 0)
                pv_lagrangian_loss(&primal->lagrangian, row, sample->scores + at,
                                   self->plain_gradient + at);
        }
        pv_perturber_release(noise);
    }
    PV_TRY(status);
    self->bins = pv_binned_new(&self->examples, &self->options, pv_study_pool(study), arena);
    return self->bins ? PV_OK : pv_fail_memory(err);
}

static pv_status advance(pv_primal *primal, size_t round, pv_error *err) {
    (void)round;
    follower *self = primal->state;
    pv_lagrangian *lagrangian = &primal->lagrangian;
    if (!self->bins) PV_TRY(gather(primal, self, err));
    if (primal->weights != self->weights) {
        pv_arena *arena = &self->booster_arena;
        pv_arena_free(arena);
        self->forest = pv_forest_copy(primal->weights, arena);
        pv_boosting boosting = {
            &self->examples, &self->options, self->bins, NULL, pv_study_pool(self->study),
            self->forest,    arena};
        if (!self->forest || !(self->booster = pv_booster_new(&boosting, arena)))
            return pv_fail_memory(err);
    }
    for (size_t tree = 0; tree < ROUND_TREES; tree++) {
        pv_lagrangian_evaluate(lagrangian);
        if (!tree) {
            pv_lagrangian_anchor(lagrangian, lagrangian->sums);
            pv_lagrangian_price(lagrangian, lagrangian->sums);
        }
        pv_lagrangian_differentiate(lagrangian, true);
        pv_lagrangian_commit(lagrangian, MULTIPLIER_RATE);
        if (!pv_booster_round(self->booster, give_slopes, self, RATE / lagrangian->sharpness))
            return pv_fail_memory(err);
        take_scores(self);
        PV_TRY(pv_job_progress(self->study->job, err, "meeting the rules", -1, "tree %zu",
                               self->forest->tree_count));
    }
    primal->iterations += ROUND_TREES;
    pv_arena_free(&self->weights_arena);
    primal->weights = self->weights =
        pv_forest_rescale(self->forest, 1, NULL, self->bins->ordered, &self->weights_arena);
    return self->weights ? PV_OK : pv_fail_memory(err);
}

static void settle(pv_fit_options *options, const pv_fit_result *result) {
    options->rounds = result->iterations ? result->iterations : 1;
    options->leaves = result->leaves;
    options->rate = result->rate;
    options->shrink = result->shrink;
    options->validation = NULL;
}

static pv_status start(pv_primal *primal, pv_error *err) {
    follower *self = primal->state = PV_NEW(&primal->arena, follower, 1);
    if (!self) return pv_fail_memory(err);
    self->study = &primal->experiment->study;
    self->options = *primal->options;
    self->options.validation = NULL;
    if (!self->options.leaves) self->options.leaves = LEAVES;
    return PV_OK;
}

static size_t plan(pv_primal *primal) {
    return primal->iterations ? 1 : PLANNED_ROUNDS;
}

static void release(void *state) {
    follower *self = state;
    pv_arena_free(&self->booster_arena);
    pv_arena_free(&self->weights_arena);
}

const pv_follower pv_trees_follower = {.tuning = {.rho = 2, .margin = 0.03},
                                       .leaves_scores = true,
                                       .patience = 5,
                                       .start = start,
                                       .plan = plan,
                                       .advance = advance,
                                       .settle = settle,

                                       .release = release};
