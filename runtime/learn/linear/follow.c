// A round of `logistic` under statistical rules: the method of multipliers.
//   minimise  |W|^2 / 2 + C * (sum of the losses + rows * the limits' penalty)
// An attack is made afresh in each evaluation; noise is drawn once.
#include "runtime/learn/follow.h"

#include <string.h>

#include "runtime/learn/linear/logistic.h"

enum { MOST_ITERATIONS = 60 };
#define SMOOTH_TOLERANCE 1e-11
#define ROUGH_TOLERANCE 1e-7 // Real outputs move in whole rows, so they need less.
// With two labels, the first step reaches the worst corner.
#define QUICK_ATTACK ((pv_attack_effort){.steps = 2, .stride = 4})

typedef struct worker {
    double *numbers, *tile;
    pv_perturber **perturbers; // by sample
    pv_error error;
} worker;

typedef struct follower {
    pv_primal *primal;
    const pv_study *study;
    const pv_feature_shape *shape;
    const pv_kernels *kernels;
    pv_lbfgs *lbfgs;
    pv_ordering *order; // may be NULL
    size_t height, stride, tile_rows, worker_count;
    double *matrix, *trial, *padded, *gradients[PV_OBJECTIVE_PARTS];
    pv_features *features; // by sample, as moved
    worker *workers;
    bool noise_is_drawn;
    const void *weights; // `matrix`, rounded
    pv_arena weights_arena;
} follower;

static void forward_part(void *context, size_t part, size_t number) {
    follower *self = context;
    const pv_study *study = self->study;
    worker *own = &self->workers[number];
    for (size_t i = 0; i < study->sample_count; i++) {
        pv_sample *sample = study->samples[i];
        bool drawn = sample->perturbation.kind == PV_PERTURB_NOISE && self->noise_is_drawn;
        size_t end = pv_lagrangian_part(sample, part + 1), count;
        for (size_t place = pv_lagrangian_part(sample, part); place < end; place += count) {
            size_t first = pv_sample_row(sample, place);
            count = pv_sample_run(sample, place, end, self->tile_rows);
            if (pv_sample_moves(sample) && !drawn) {
                pv_perturber_run(own->perturbers[i],
                                 &(pv_minibatch){.count = count, .first = first},
                                 sample->base->scores + first * study->labels, QUICK_ATTACK,
                                 self->features[i].dense + first * self->shape->dense,
                                 sample->masks + first * study->words, &own->error);
            }
            pv_tile tile = pv_linear_tile(self->kernels, self->shape, &self->features[i], first,
                                          count, own->numbers);
            self->kernels->forward(&tile, self->padded, self->stride, own->tile);
            double *scores = sample->scores + first * study->labels;
            for (size_t row = 0; row < count; row++)
                for (size_t k = 0; k < study->labels; k++)
                    *scores++ = own->tile[row * self->stride + k];
        }
    }
}

static void backward_part(void *context, size_t part, size_t number) {
    follower *self = context;
    const pv_study *study = self->study;
    worker *own = &self->workers[number];
    memset(self->gradients[part], 0, self->height * self->stride * sizeof(double));
    memset(own->tile, 0, self->tile_rows * self->stride * sizeof *own->tile);
    for (size_t i = study->sample_count; i-- > 0;) {
        const pv_sample *sample = study->samples[i];
        size_t end = pv_lagrangian_part(sample, part + 1), count;
        for (size_t place = pv_lagrangian_part(sample, part); place < end; place += count) {
            size_t first = pv_sample_row(sample, place);
            count = pv_sample_run(sample, place, end, self->tile_rows);
            const double *slopes = sample->gradient + first * study->labels;
            for (size_t row = 0; row < count; row++)
                for (size_t k = 0; k < study->labels; k++)
                    own->tile[row * self->stride + k] = *slopes++;
            pv_tile tile = pv_linear_tile(self->kernels, self->shape, &self->features[i], first,
                                          count, own->numbers);
            self->kernels->backward(&tile, own->tile, self->stride, self->gradients[part]);
        }
    }
}

// Scores the rows, and returns the Lagrangian's value.
static double forward(follower *self, const double *matrix) {
    memcpy(self->trial, matrix, pv_linear_size(self->shape) * sizeof *matrix);
    pv_pad_weights(self->shape, matrix, self->padded);
    pv_pool_run(pv_study_pool(self->study), PV_OBJECTIVE_PARTS, forward_part, self);
    self->noise_is_drawn = true;
    return pv_lagrangian_evaluate(&self->primal->lagrangian);
}

static double half_square(const follower *self, const double *matrix) {
    return self->kernels->dot(matrix, matrix, (self->height - 1) * self->shape->labels) / 2;
}

static double evaluate(void *context, const double *matrix, double *gradient) {
    follower *self = context;
    size_t labels = self->shape->labels;
    double value = forward(self, matrix), c = self->primal->c;
    pv_lagrangian_differentiate(&self->primal->lagrangian, false);
    pv_pool_run(pv_study_pool(self->study), PV_OBJECTIVE_PARTS, backward_part, self);
    for (size_t feature = 0; feature < self->height; feature++) {
        for (size_t k = 0; k < labels; k++) {
            double sum = 0, own = feature + 1 < self->height ? matrix[feature * labels + k] : 0;
            for (size_t part = 0; part < PV_OBJECTIVE_PARTS; part++)
                sum += self->gradients[part][feature * self->stride + k];
            gradient[feature * labels + k] = own + c * sum;
        }
    }
    return half_square(self, matrix) + c * value;
}

static pv_status advance(pv_primal *primal, size_t round, pv_error *err) {
    (void)round;
    follower *self = primal->state;
    // It goes on from the unrounded matrix, unless the search has gone back to another model.
    if (primal->weights != self->weights) pv_linear_matrix(primal->weights, self->matrix);
    pv_lagrangian *lagrangian = &primal->lagrangian;
    double tolerance = SMOOTH_TOLERANCE;
    for (size_t i = 0; i < self->study->check_count; i++)
        if (!lagrangian->demands[i].smooth) tolerance = ROUGH_TOLERANCE;
    forward(self, self->matrix);
    pv_lagrangian_anchor(lagrangian, lagrangian->sums);
    pv_fit_result result;
    PV_TRY(pv_ordering_minimise(self->order, self->lbfgs, evaluate, self, self->matrix, tolerance,
                                MOST_ITERATIONS, self->study->job, &result, err));
    primal->iterations += result.iterations;
    forward(self, self->matrix);
    for (const worker *each = self->workers; each < self->workers + self->worker_count; each++)
        if (each->error.status != PV_OK)
            return pv_fail(err, each->error.status, "%s", each->error.message);
    pv_lagrangian_commit(lagrangian, 1);
    pv_lagrangian_commit_rows(lagrangian);

    void *weights;
    pv_arena_free(&self->weights_arena);
    PV_TRY((self->order ? pv_linear_new_ordered : pv_linear_new)(
        self->shape, self->matrix, &self->weights_arena, &weights, err));
    primal->weights = self->weights = weights;
    return PV_OK;
}

static pv_status start(pv_primal *primal, pv_error *err) {
    pv_arena *arena = &primal->arena;
    const pv_experiment *experiment = primal->experiment;
    const pv_study *study = &experiment->study;
    const pv_feature_shape *shape = &experiment->encoding->shape;
    size_t height = pv_linear_height(shape), stride = pv_label_stride(shape->labels);
    pv_pool *pool = pv_study_pool(study);
    follower *self = PV_NEW(arena, follower, 1);
    if (!self) return pv_fail_memory(err);
    *self = (follower){.primal = primal,
                       .study = study,
                       .shape = shape,
                       .kernels = pv_kernels_best(),
                       .lbfgs = pv_lbfgs_new(primal->examples, pv_fit_c(primal->options),
                                             PV_LBFGS_SIMILAR, pool, arena),
                       .order = pv_ordering_new(primal->options, arena),
                       .height = height,
                       .stride = stride,
                       .tile_rows = pv_linear_tile_rows(shape),
                       .worker_count = pv_pool_size(pool),
                       .matrix = PV_NEW(arena, double, pv_linear_size(shape)),
                       .trial = PV_NEW(arena, double, pv_linear_size(shape)),
                       .padded = PV_NEW(arena, double, height *stride),
                       .features = PV_NEW(arena, pv_features, study->sample_count),
                       .workers = PV_NEW(arena, worker, pv_pool_size(pool))};
    for (size_t part = 0; part < PV_OBJECTIVE_PARTS; part++)
        self->gradients[part] = PV_NEW(arena, double, height *stride);
    for (size_t i = 0; i < study->sample_count && !arena->failed; i++) {
        self->features[i] = experiment->features[i];
        if (pv_sample_moves(study->samples[i]))
            self->features[i].dense = PV_NEW(arena, float, study->samples[i]->rows * shape->dense);
    }
    pv_target target = pv_linear_matrix_target(shape, self->trial, arena);
    if (arena->failed) return pv_fail_memory(err);
    primal->state = self;
    for (worker *own = self->workers; own < self->workers + self->worker_count; own++) {
        own->numbers = PV_NEW(arena, double, self->tile_rows * shape->dense);
        own->tile = PV_NEW(arena, double, self->tile_rows *stride);
        own->perturbers = PV_NEW(arena, pv_perturber *, study->sample_count);
        if (arena->failed) return pv_fail_memory(err);
        for (size_t i = 0; i < study->sample_count; i++) {
            if (!pv_sample_moves(study->samples[i])) continue;
            PV_TRY(pv_perturber_new(experiment, study->samples[i], target, self->tile_rows, arena,
                                    &own->perturbers[i], err));
        }
    }
    return PV_OK;
}

static double regulariser(const pv_primal *primal) {
    const follower *self = primal->state;
    if (primal->weights == self->weights) return half_square(self, self->matrix);
    pv_linear_matrix(primal->weights, self->trial);
    return half_square(self, self->trial);
}

static void release(void *state) {
    follower *self = state;
    for (const worker *each = self->workers; each < self->workers + self->worker_count; each++)
        for (size_t i = 0; each->perturbers && i < self->study->sample_count; i++)
            pv_perturber_release(each->perturbers[i]);
    pv_arena_free(&self->weights_arena);
}

const pv_follower pv_logistic_follower = {.tuning = {.exact = true, .rho = 20, .margin = 0.03},
                                          .patience = 3,
                                          .start = start,
                                          .advance = advance,
                                          .regulariser = regulariser,

                                          .release = release};
