// The mlp and cnn learners.
//   minimise  sum over i of w[i] (log sum over k in A(x[i]) of exp h(x[i], k) - h(x[i], y[i]))
// or, given C, half the squared norm of the weights plus C times that. The method is minibatch
// Adam: at a steady rate until the loss stops falling, then at a rate that sinks to zero, which
// takes the minibatches' noise out of the weights.
#include "runtime/base/mask.h"
#include "runtime/base/random.h"
#include "runtime/learn/network/layers.h"

// The loss has stopped falling when PATIENCE epochs, of PATIENT_STEPS steps in all, have not cut it
// by LEAST_SHARE of itself and by LEAST_FALL nats a row.
enum { PATIENCE = 3, PATIENT_STEPS = 150 };
#define LEAST_SHARE 0.01
#define LEAST_FALL 0.005
// The steady rate lasts no longer than the more of these.
enum { MOST_EPOCHS = 200, MOST_STEPS = 5000 };
// The share of the epochs in which the rate sinks.
#define COOLING_SHARE 0.25

typedef struct trainer {
    const pv_examples *examples;
    const pv_fit_options *options;
    const pv_job *job;
    pv_network *network;
    pv_pass *pass;
    pv_adam *adam;
    pv_random random;
    uint32_t *order;
    size_t minibatch_rows, steps_per_epoch;
    double total_weight, decay;
    pv_minibatch minibatch;
    double *losses;  // of the minibatch's rows, weighted
    double *scratch; // scores, for each worker
    size_t scratch_step;
    size_t epoch, epochs; // `epochs` is 0 until the end is known
    size_t cooling_from;  // an epoch
    double loss;          // the last epoch's mean
} trainer;

static void row_gradient(void *context, size_t worker, size_t position, float *scores) {
    const trainer *self = context;
    const pv_examples *examples = self->examples;
    size_t labels = examples->shape.labels, row = pv_minibatch_row(&self->minibatch, position);
    const uint32_t *mask = examples->masks ? examples->masks + row * pv_mask_words(labels) : NULL;
    double *slopes = self->scratch + worker * self->scratch_step;
    for (size_t label = 0; label < labels; label++) slopes[label] = scores[label];
    const pv_row_loss *own = self->options->loss;
    if (own) pv_scores_mask(slopes, mask, labels);
    double loss = own ? own->evaluate(own->context, worker, row, slopes)
                      : pv_loss_masked(pv_loss_cross_entropy, slopes, mask, labels,
                                       (size_t)examples->truth[row]);
    double weight = examples->weights ? examples->weights[row] : 1;
    self->losses[position] = weight * loss;
    // Every row counts the same, also in an epoch's short last minibatch.
    double scale = weight * (double)self->steps_per_epoch / self->total_weight;
    for (size_t label = 0; label < labels; label++) scores[label] = (float)(scale * slopes[label]);
}

static void take_minibatch(trainer *self, size_t step, const uint32_t *order) {
    const pv_features *features = &self->examples->features;
    size_t first = step * self->minibatch_rows, left = features->rows - first;
    self->minibatch = (pv_minibatch){
        .features = features,
        .count = left < self->minibatch_rows ? left : self->minibatch_rows,
        .rows = order ? order + first : NULL,
        .first = first,
    };
}

static double minibatch_loss(const trainer *self) {
    double sum = 0;
    for (size_t position = 0; position < self->minibatch.count; position++)
        sum += self->losses[position];
    return sum;
}

static pv_status report(const trainer *self, double epochs_done, pv_error *err) {
    double done = self->epochs ? epochs_done / (double)self->epochs : -1;
    if (self->epoch == 0) return pv_job_progress(self->job, err, "training", done, "epoch 1");
    return pv_job_progress(self->job, err, "training", done, "epoch %zu, loss %.4f",
                           self->epoch + 1, self->loss);
}

static double rate_at(const trainer *self, double epochs_done) {
    if (!self->epochs || self->epoch < self->cooling_from) return PV_NETWORK_RATE;
    return PV_NETWORK_RATE * ((double)self->epochs - epochs_done) /
           (double)(self->epochs - self->cooling_from);
}

static pv_status fail_overflow(pv_error *err) {
    return pv_fail(err, PV_ERROR_DATA,
                   "the network's numbers overflowed in training. Some features may be too large: "
                   "train without --no-scale, or with a larger --c");
}

static pv_status run_epoch(trainer *self, pv_error *err) {
    pv_random_shuffle(&self->random, self->order, self->examples->features.rows);
    double sum = 0;
    for (size_t step = 0; step < self->steps_per_epoch; step++) {
        double epochs_done = (double)self->epoch + (double)step / (double)self->steps_per_epoch;
        PV_TRY(report(self, epochs_done, err));
        take_minibatch(self, step, self->order);
        pv_adam_learn(self->adam, self->pass, &self->minibatch, row_gradient, self,
                      rate_at(self, epochs_done), self->decay);
        sum += minibatch_loss(self);
        if (!isfinite(sum)) return fail_overflow(err);
    }
    self->loss = sum / self->total_weight;
    if (self->decay > 0) self->loss += self->decay / 2 * pv_network_squared_norm(self->network);
    self->epoch++;
    return PV_OK;
}

static pv_status run_epochs(trainer *self, bool *converged, pv_error *err) {
    double best = 0;
    size_t best_epoch = 0;
    while (!self->epochs || self->epoch < self->epochs) {
        PV_TRY(run_epoch(self, err));
        if (self->epoch == 1 || self->loss < best - fmax(LEAST_SHARE * fabs(best), LEAST_FALL)) {
            best = self->loss;
            best_epoch = self->epoch;
        }
        size_t stalled = self->epoch - best_epoch;
        if (stalled >= PATIENCE && stalled * self->steps_per_epoch >= PATIENT_STEPS)
            *converged = true;
        bool spent =
            self->epoch >= MOST_EPOCHS && self->epoch * self->steps_per_epoch >= MOST_STEPS;
        if (!self->epochs && (*converged || spent)) {
            self->cooling_from = self->epoch;
            self->epochs = (size_t)ceil((double)self->epoch / (1 - COOLING_SHARE));
        }
    }
    return PV_OK;
}

// The epochs' losses come from weights that were still moving, so this takes one more look.
static pv_status measure_objective(trainer *self, double *objective, pv_error *err) {
    double sum = 0, norm = pv_network_squared_norm(self->network);
    for (size_t step = 0; step < self->steps_per_epoch; step++) {
        PV_TRY(pv_job_progress(self->job, err, "training", 1, "measuring the loss"));
        take_minibatch(self, step, NULL);
        pv_sweep_run(&(pv_sweep){.pass = self->pass,
                                 .forward = &self->minibatch,
                                 .gradient = row_gradient,
                                 .context = self});
        sum += minibatch_loss(self);
    }
    *objective = self->options->c > 0 ? norm / 2 + self->options->c * sum : sum;
    return isfinite(sum + norm) ? PV_OK : fail_overflow(err);
}

static pv_status prepare(trainer *self, pv_arena *arena, pv_error *err) {
    const pv_fit_options *options = self->options;
    pv_pool *pool = self->job ? self->job->pool : NULL;
    size_t rows = self->examples->features.rows;
    size_t wanted = options->minibatch ? options->minibatch : PV_NETWORK_MINIBATCH;
    self->minibatch_rows = wanted < rows ? wanted : rows;
    self->steps_per_epoch = (rows + self->minibatch_rows - 1) / self->minibatch_rows;
    self->decay = options->c > 0 ? 1 / (options->c * self->total_weight) : 0;
    self->epochs = options->epochs;
    self->cooling_from = (size_t)((double)options->epochs * (1 - COOLING_SHARE));
    self->random = (pv_random){~options->seed};
    self->pass = pv_pass_new(self->network, self->minibatch_rows, pool, arena);
    self->adam = pv_adam_new(self->network, self->minibatch_rows, pool, arena);
    self->order = PV_NEW(arena, uint32_t, rows);
    self->losses = PV_NEW(arena, double, self->minibatch_rows);
    self->scratch_step = self->examples->shape.labels + PV_NETWORK_PAD; // a cache line apart
    self->scratch = PV_NEW(arena, double, pv_pool_size(pool) * self->scratch_step);
    if (arena->failed) return pv_fail_memory(err);
    for (size_t row = 0; row < rows; row++) self->order[row] = (uint32_t)row;
    return PV_OK;
}

static pv_status train(trainer *self, pv_arena *scratch, pv_fit_result *result, pv_error *err) {
    const pv_examples *examples = self->examples;
    if (examples->features.rows > UINT32_MAX)
        return pv_fail(err, PV_ERROR_LIMIT, "a network trains on at most %u rows", UINT32_MAX);
    for (size_t row = 0; row < examples->features.rows; row++)
        self->total_weight += examples->weights ? examples->weights[row] : 1;
    *result = (pv_fit_result){.converged = self->total_weight == 0};
    if (result->converged) return PV_OK;
    PV_TRY(prepare(self, scratch, err));
    PV_TRY(run_epochs(self, &result->converged, err));
    result->iterations = self->epoch;
    return measure_objective(self, &result->objective, err);
}

static pv_status fit(const pv_learner *learner, const pv_examples *examples,
                     const pv_fit_options *options, const pv_job *job, pv_arena *arena,
                     void **weights, pv_fit_result *result, pv_error *err) {
    trainer self = {.examples = examples, .options = options, .job = job};
    PV_TRY(pv_network_new(learner, examples, options, arena, &self.network, err));
    pv_arena scratch = {0};
    pv_status status = train(&self, &scratch, result, err);
    pv_arena_free(&scratch);
    *weights = status == PV_OK ? self.network : NULL;
    return status;
}

static pv_status fit_mlp(const pv_examples *examples, const pv_fit_options *options,
                         const pv_job *job, pv_arena *arena, void **weights, pv_fit_result *result,
                         pv_error *err) {
    return fit(&pv_learner_mlp, examples, options, job, arena, weights, result, err);
}

static pv_status fit_cnn(const pv_examples *examples, const pv_fit_options *options,
                         const pv_job *job, pv_arena *arena, void **weights, pv_fit_result *result,
                         pv_error *err) {
    return fit(&pv_learner_cnn, examples, options, job, arena, weights, result, err);
}

const pv_learner pv_learner_mlp = {
    .name = "mlp",
    .fit = fit_mlp,
    .encode = pv_network_encode,
    .decode = pv_network_decode,
    .scratch_size = pv_network_scratch_size,
    .score = pv_network_score,
};

const pv_learner pv_learner_cnn = {
    .name = "cnn",
    .fit = fit_cnn,
    .encode = pv_network_encode,
    .decode = pv_network_decode,
    .scratch_size = pv_network_scratch_size,
    .score = pv_network_score,
};
