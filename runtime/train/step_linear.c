// A round for `logistic`: the method of multipliers.
//   minimise  |W|^2 / 2 + C * (sum of the losses + rows * the limits' penalty)
// The penalty is a function of sums over all rows, so an evaluation makes two passes: one for the
// scores and sums, and one for the gradient. Rows are cut into parts by their number alone, so
// threads change nothing. An attack is made afresh in each evaluation; noise is drawn once.
#include <string.h>

#include "runtime/learn/linear/descent.h"
#include "runtime/learn/linear/objective.h"
#include "runtime/train/perturb.h"
#include "runtime/train/search.h"

enum { PARTS = 8, MOST_ITERATIONS = 60 };
#define SMOOTH_TOLERANCE 1e-11
#define ROUGH_TOLERANCE 1e-7 // Real outputs move in whole rows, so they need less.
// With two labels, the first step reaches the worst corner.
#define QUICK_ATTACK ((pv_effort){.steps = 2, .stride = 4})

typedef struct part {
    _Alignas(64) double loss;
    pv_addend *sums;
    double *gradient;
} part;

typedef struct worker {
    double *numbers, *tile;
    pv_perturber **perturbers; // by sample
    pv_error error;
} worker;

// What a sample needs beyond its own arrays.
typedef struct side {
    pv_features features; // as moved
    double *slopes;       // rows by labels; only for a base, whose copies add to it
} side;

typedef struct stepper {
    pv_search *search;
    const pv_study *study;
    const pv_feature_shape *shape;
    const pv_kernels *kernels;
    pv_descent *descent;
    size_t height, stride, tile_rows, worker_count;
    double *matrix, *trial, *padded;
    pv_addend *sums;
    side *sides;
    part parts[PARTS];
    worker *workers;
    bool noise_is_drawn;
    pv_arena weights_arena;
} stepper;

// A part of a swapped sample has the copies of that part of its base, so parts share no row.
static size_t part_start(const pv_sample *sample, size_t number) {
    size_t row = sample->base->marks[PV_MARK_FITTED] * number / PARTS;
    return sample->copies ? sample->copies[row] : row;
}

static double *base_slopes(const stepper *self, const pv_sample *sample, size_t row) {
    size_t base = 0;
    while (self->study->samples[base] != sample->base) base++;
    return self->sides[base].slopes + pv_sample_origin(sample, row) * self->shape->labels;
}

static void forward_tile(stepper *self, size_t index, size_t first, size_t count, part *out,
                         size_t number) {
    const pv_study *study = self->study;
    const pv_lagrangian *lagrangian = &self->search->lagrangian;
    pv_sample *sample = study->samples[index];
    const side *own = &self->sides[index];
    worker *hands = &self->workers[number];
    size_t labels = study->labels;
    bool drawn = sample->perturbation.kind == PV_PERTURB_NOISE && self->noise_is_drawn;
    if (pv_sample_moves(sample) && !drawn) {
        pv_perturber_run(hands->perturbers[index], &(pv_minibatch){.count = count, .first = first},
                         sample->base->scores + first * labels, QUICK_ATTACK,
                         own->features.dense + first * self->shape->dense,
                         sample->masks + first * study->words, &hands->error);
    }
    pv_tile tile =
        pv_linear_tile(self->kernels, self->shape, &own->features, first, count, hands->numbers);
    self->kernels->forward(&tile, self->padded, self->stride, hands->tile);
    for (size_t row = first; row < first + count; row++) {
        double *scores = sample->scores + row * labels;
        for (size_t k = 0; k < labels; k++)
            scores[k] = hands->tile[(row - first) * self->stride + k];
        if (index == 0)
            out->loss += pv_search_loss(self->search, row, scores, own->slopes + row * labels);
        else if (own->slopes)
            memset(own->slopes + row * labels, 0, labels * sizeof *scores);
        if (!sample->aggregate_count) continue;
        pv_study_read(study, sample, row, lagrangian->sharpness, study->answers[number]);
        out->loss +=
            pv_lagrangian_add_row(lagrangian, sample, row, study->answers[number], 1, out->sums);
    }
}

static void backward_tile(stepper *self, size_t index, size_t first, size_t count, part *out,
                          size_t number) {
    const pv_study *study = self->study;
    const pv_lagrangian *lagrangian = &self->search->lagrangian;
    const pv_sample *sample = study->samples[index];
    const side *own = &self->sides[index];
    worker *hands = &self->workers[number];
    pv_answer *answer = study->answers[number];
    memset(hands->tile, 0, count * self->stride * sizeof *hands->tile);
    for (size_t row = first; row < first + count; row++) {
        double *slopes = hands->tile + (row - first) * self->stride;
        for (size_t k = 0; own->slopes && k < study->labels; k++)
            slopes[k] = own->slopes[row * study->labels + k];
        if (!sample->aggregate_count) continue;
        pv_study_read(study, sample, row, lagrangian->sharpness, answer);
        pv_lagrangian_pull_row(lagrangian, sample, row, answer, 1);
        pv_answer_add_slopes(answer, slopes, own->slopes ? NULL : base_slopes(self, sample, row));
    }
    pv_tile tile =
        pv_linear_tile(self->kernels, self->shape, &own->features, first, count, hands->numbers);
    self->kernels->backward(&tile, hands->tile, self->stride, out->gradient);
}

typedef void tile_work(stepper *self, size_t index, size_t first, size_t count, part *out,
                       size_t number);

static void each_tile(stepper *self, size_t index, size_t task, size_t number, tile_work *work) {
    const pv_sample *sample = self->study->samples[index];
    size_t end = part_start(sample, task + 1);
    for (size_t first = part_start(sample, task); first < end; first += self->tile_rows)
        work(self, index, first, end - first < self->tile_rows ? end - first : self->tile_rows,
             &self->parts[task], number);
}

static void forward_part(void *context, size_t task, size_t number) {
    stepper *self = context;
    self->parts[task].loss = 0;
    memset(self->parts[task].sums, 0, self->study->cell_count * sizeof(pv_addend));
    for (size_t index = 0; index < self->study->sample_count; index++)
        each_tile(self, index, task, number, forward_tile);
}

static void backward_part(void *context, size_t task, size_t number) {
    stepper *self = context;
    memset(self->parts[task].gradient, 0, self->height * self->stride * sizeof(double));
    for (size_t index = self->study->sample_count; index-- > 0;)
        each_tile(self, index, task, number, backward_tile);
}

// Fills the scores and sums, and returns the rows' losses and penalties.
static double forward(stepper *self, const double *matrix) {
    memcpy(self->trial, matrix, self->height * self->shape->labels * sizeof *matrix);
    pv_pad_weights(self->shape, matrix, self->padded);
    pv_pool_run(pv_study_pool(self->study), PARTS, forward_part, self);
    self->noise_is_drawn = true;
    memset(self->sums, 0, self->study->cell_count * sizeof *self->sums);
    double loss = 0;
    for (const part *own = self->parts; own < self->parts + PARTS; own++) {
        loss += own->loss;
        for (size_t cell = 0; cell < self->study->cell_count; cell++) {
            self->sums[cell].sum += own->sums[cell].sum;
            self->sums[cell].rows += own->sums[cell].rows;
        }
    }
    return loss;
}

static double half_square(const stepper *self, const double *matrix) {
    return self->kernels->dot(matrix, matrix, (self->height - 1) * self->shape->labels) / 2;
}

static double evaluate(void *context, const double *matrix, double *gradient) {
    stepper *self = context;
    pv_lagrangian *lagrangian = &self->search->lagrangian;
    size_t labels = self->shape->labels;
    double loss = forward(self, matrix);
    loss += lagrangian->rows * pv_lagrangian_price(lagrangian, self->sums);
    pv_pool_run(pv_study_pool(self->study), PARTS, backward_part, self);
    for (size_t feature = 0; feature < self->height; feature++) {
        for (size_t k = 0; k < labels; k++) {
            double sum = 0, own = feature + 1 < self->height ? matrix[feature * labels + k] : 0;
            for (size_t i = 0; i < PARTS; i++)
                sum += self->parts[i].gradient[feature * self->stride + k];
            gradient[feature * labels + k] = own + self->search->c * sum;
        }
    }
    return half_square(self, matrix) + self->search->c * loss;
}

static pv_status advance(pv_search *search, size_t round, pv_error *err) {
    (void)round;
    stepper *self = search->state;
    pv_lagrangian *lagrangian = &search->lagrangian;
    double tolerance = SMOOTH_TOLERANCE;
    for (size_t i = 0; i < self->study->check_count; i++)
        if (!lagrangian->demands[i].smooth) tolerance = ROUGH_TOLERANCE;
    forward(self, self->matrix);
    pv_lagrangian_anchor(lagrangian, self->sums);
    pv_fit_result result = {0};
    PV_TRY(pv_descent_run(self->descent, evaluate, self, self->matrix, tolerance, MOST_ITERATIONS,
                          self->study->job, &result, err));
    search->iterations += result.iterations;
    forward(self, self->matrix);
    for (const worker *each = self->workers; each < self->workers + self->worker_count; each++)
        if (each->error.status != PV_OK)
            return pv_fail(err, each->error.status, "%s", each->error.message);
    pv_lagrangian_price(lagrangian, self->sums);
    pv_lagrangian_commit(lagrangian, 1);
    pv_lagrangian_commit_rows(lagrangian);

    void *weights;
    pv_arena_free(&self->weights_arena);
    PV_TRY(pv_linear_new(self->shape, self->matrix, &self->weights_arena, &weights, err));
    search->weights = weights;
    return PV_OK;
}

static void return_to(pv_search *search, const void *weights) {
    const stepper *self = search->state;
    pv_linear_matrix(weights, self->matrix);
    search->weights = weights;
}

static pv_status start_worker(stepper *self, worker *out, pv_arena *arena, pv_error *err) {
    const pv_study *study = self->study;
    out->numbers = PV_NEW(arena, double, self->tile_rows * self->shape->dense);
    out->tile = PV_NEW(arena, double, self->tile_rows * self->stride);
    out->perturbers = PV_NEW(arena, pv_perturber *, study->sample_count);
    if (arena->failed) return pv_fail_memory(err);
    for (size_t i = 0; i < study->sample_count; i++) {
        if (!pv_sample_moves(study->samples[i])) continue;
        PV_TRY(pv_perturber_new(study, study->samples[i], (pv_target){.matrix = self->trial},
                                self->tile_rows, NULL, arena, &out->perturbers[i], err));
    }
    return PV_OK;
}

static pv_status start(pv_search *search, pv_error *err) {
    pv_arena *arena = &search->arena;
    const pv_study *study = search->study;
    const pv_feature_shape *shape = &study->encoding->shape;
    size_t height = pv_linear_height(shape), stride = pv_label_stride(shape->labels);
    size_t workers = pv_pool_size(pv_study_pool(study));
    stepper *self = PV_NEW(arena, stepper, 1);
    if (!self) return pv_fail_memory(err);
    *self = (stepper){.search = search,
                      .study = study,
                      .shape = shape,
                      .kernels = pv_kernels_best(),
                      .descent =
                          pv_descent_new(search->examples, search->c, pv_study_pool(study), arena),
                      .height = height,
                      .stride = stride,
                      .tile_rows = pv_linear_tile_rows(shape),
                      .worker_count = workers,
                      .matrix = PV_NEW(arena, double, height * shape->labels),
                      .trial = PV_NEW(arena, double, height * shape->labels),
                      .padded = PV_NEW(arena, double, height *stride),
                      .sums = PV_NEW(arena, pv_addend, study->cell_count),
                      .sides = PV_NEW(arena, side, study->sample_count),
                      .workers = PV_NEW(arena, worker, workers)};
    for (part *own = self->parts; own < self->parts + PARTS; own++) {
        own->sums = PV_NEW(arena, pv_addend, study->cell_count + 16); // a cache line of its own
        own->gradient = PV_NEW(arena, double, height *stride);
    }
    for (size_t i = 0; i < study->sample_count && !arena->failed; i++) {
        const pv_sample *sample = study->samples[i];
        side *own = &self->sides[i];
        own->features = sample->features;
        if (pv_sample_moves(sample))
            own->features.dense = PV_NEW(arena, float, sample->rows * shape->dense);
        if (sample->base == sample)
            own->slopes = PV_NEW(arena, double, sample->rows * shape->labels);
    }
    if (arena->failed) return pv_fail_memory(err);
    search->state = self;
    pv_linear_matrix(search->weights, self->matrix);
    for (size_t i = 0; i < workers; i++) PV_TRY(start_worker(self, &self->workers[i], arena, err));
    return PV_OK;
}

static double size_penalty(const pv_search *search) {
    const stepper *self = search->state;
    return half_square(self, self->matrix);
}

static void release(void *state) {
    stepper *self = state;
    for (const worker *each = self->workers; each < self->workers + self->worker_count; each++)
        for (size_t i = 0; each->perturbers && i < self->study->sample_count; i++)
            pv_perturber_release(each->perturbers[i]);
    pv_arena_free(&self->weights_arena);
}

const pv_stepper pv_stepper_linear = {.temper = {.exact = true, .stiffness = 20, .margin = 0.03},
                                      .haste = 3,
                                      .start = start,
                                      .advance = advance,
                                      .return_to = return_to,
                                      .size_penalty = size_penalty,
                                      .release = release};
