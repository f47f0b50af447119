// The mlp and cnn learners.
//   minimise  sum over i of w[i] (log sum over k in A(x[i]) of exp h(x[i], k) - h(x[i], y[i]))
// or, given C, half the squared norm of the weights plus C times that. The method is minibatch
// Adam: at a steady rate until the loss stops falling, then at a rate that sinks to zero, which
// takes the minibatches' noise out of the weights. Where rows can be spared, the loss that counts
// is on some that sit out the steady part: the loss on the others falls for as long as there is
// noise to memorise.
#include "runtime/base/random.h"
#include "runtime/learn/network/network.h"

// The loss has stopped falling when PATIENCE epochs, which are PATIENT_STEPS steps and a third of
// the way so far, have not cut it by LEAST_SHARE of itself and by LEAST_FALL nats a row.
enum { PATIENCE = 3, PATIENT_STEPS = 150 };
#define LEAST_SHARE 0.01
#define LEAST_FALL 0.005
// One row in ten sits out, if that makes at least the one number of rows, and up to the other.
enum { LEAST_SPARED = 50, MOST_SPARED = 5000 };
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
    uint32_t *order; // the rows in use, then those that sit out
    size_t rows_in_use, minibatch_rows, steps_per_epoch;
    double weight_in_use, decay;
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
    const uint32_t *mask = pv_examples_mask(examples, row);
    double *slopes = self->scratch + worker * self->scratch_step;
    for (size_t label = 0; label < labels; label++) slopes[label] = scores[label];
    double loss = pv_loss_cross_entropy(slopes, mask, labels, (size_t)examples->truth[row]);
    double weight = pv_examples_weight(examples, row);
    self->losses[position] = weight * loss;
    // Every row counts the same, also in an epoch's short last minibatch.
    double scale = weight * (double)self->steps_per_epoch / self->weight_in_use;
    for (size_t label = 0; label < labels; label++) scores[label] = (float)(scale * slopes[label]);
}

// From place `first` of the order, and short of `end`.
static void take_minibatch(trainer *self, size_t first, size_t end) {
    self->minibatch = (pv_minibatch){
        .features = &self->examples->features,
        .count = end - first < self->minibatch_rows ? end - first : self->minibatch_rows,
        .rows = self->order + first,
    };
}

static double weight_between(const trainer *self, size_t first, size_t end) {
    double sum = 0;
    for (size_t at = first; at < end; at++)
        sum += pv_examples_weight(self->examples, self->order[at]);
    return sum;
}

static void use_rows(trainer *self, size_t count) {
    self->rows_in_use = count;
    self->steps_per_epoch = (count + self->minibatch_rows - 1) / self->minibatch_rows;
    self->weight_in_use = weight_between(self, 0, count);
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
    return pv_job_progress(self->job, err, "training", done, "loss %.4f in epoch %zu", self->loss,
                           self->epoch);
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
    pv_random_shuffle(&self->random, self->order, self->rows_in_use);
    double sum = 0;
    for (size_t step = 0; step < self->steps_per_epoch; step++) {
        double epochs_done = (double)self->epoch + (double)step / (double)self->steps_per_epoch;
        PV_TRY(report(self, epochs_done, err));
        take_minibatch(self, step * self->minibatch_rows, self->rows_in_use);
        pv_adam_learn(self->adam, self->pass, &self->minibatch, row_gradient, self,
                      rate_at(self, epochs_done), self->decay);
        sum += minibatch_loss(self);
        if (!isfinite(sum)) return fail_overflow(err);
    }
    self->loss = sum / self->weight_in_use;
    if (self->decay > 0) self->loss += self->decay / 2 * pv_network_squared_norm(self->network);
    self->epoch++;
    return PV_OK;
}

// The weighted sum over the rows from place `first` of the order on, with the weights at rest.
static pv_status measure_loss(trainer *self, size_t first, double *sum, pv_error *err) {
    size_t rows = self->examples->features.rows;
    for (*sum = 0; first < rows; first += self->minibatch_rows) {
        PV_TRY(report(self, (double)self->epoch, err));
        take_minibatch(self, first, rows);
        pv_sweep_run(&(pv_sweep){.pass = self->pass,
                                 .forward = &self->minibatch,
                                 .gradient = row_gradient,
                                 .context = self});
        *sum += minibatch_loss(self);
    }
    return isfinite(*sum) ? PV_OK : fail_overflow(err);
}

// Returns the weight of the rows that sit out. With C the penalty guards against noise instead.
static double spare_rows(trainer *self) {
    size_t rows = self->examples->features.rows;
    size_t kept = rows - (rows / 10 < MOST_SPARED ? rows / 10 : MOST_SPARED);
    if (rows - kept < LEAST_SPARED || self->decay > 0) return 0;
    pv_random_shuffle(&self->random, self->order, rows);
    double spared = weight_between(self, kept, rows);
    if (spared == 0 || weight_between(self, 0, kept) == 0) return 0;
    use_rows(self, kept);
    return spared;
}

static bool has_stalled(const trainer *self, size_t last_gain) {
    size_t idle = self->epoch - last_gain;
    return idle >= PATIENCE && idle * self->steps_per_epoch >= PATIENT_STEPS &&
           3 * idle >= last_gain;
}

static bool is_spent(const trainer *self) {
    return self->epoch >= MOST_EPOCHS && self->epoch * self->steps_per_epoch >= MOST_STEPS;
}

// Runs the steady part when no number of epochs is given, goes back to its best weights, and plans
// the rest.
static pv_status run_until_stalled(trainer *self, pv_arena *arena, bool *stalled, pv_error *err) {
    pv_network *best = pv_network_clone(self->network, arena);
    if (!best) return pv_fail_memory(err);
    double spared = spare_rows(self), least = INFINITY, to_beat = INFINITY;
    size_t best_epoch = 0, last_gain = 0;
    while (!*stalled && !is_spent(self)) {
        PV_TRY(run_epoch(self, err));
        double loss;
        PV_TRY(measure_loss(self, self->rows_in_use, &loss, err));
        loss = spared > 0 ? loss / spared : self->loss;
        if (loss < least) {
            least = loss;
            best_epoch = self->epoch;
            pv_network_copy(best, self->network);
        }
        if (loss < to_beat) {
            to_beat = loss - fmax(LEAST_SHARE * fabs(loss), LEAST_FALL);
            last_gain = self->epoch;
        }
        *stalled = has_stalled(self, last_gain);
    }
    pv_network_copy(self->network, best);
    use_rows(self, self->examples->features.rows);
    self->cooling_from = self->epoch;
    self->epochs =
        self->epoch + (size_t)ceil((double)best_epoch * COOLING_SHARE / (1 - COOLING_SHARE));
    return PV_OK;
}

// The epochs' losses come from weights that were still moving, so this takes one more look.
static pv_status measure_objective(trainer *self, pv_fit_result *result, pv_error *err) {
    double sum, norm = pv_network_squared_norm(self->network);
    PV_TRY(measure_loss(self, 0, &sum, err));
    result->objective = self->options->c > 0 ? norm / 2 + self->options->c * sum : sum;
    const pv_examples *examples = self->examples;
    double blind = 0;
    for (size_t row = 0; row < examples->features.rows; row++)
        blind +=
            pv_examples_weight(examples, row) * log((double)pv_examples_allowed(examples, row));
    // Random weights start a little above a blind guess, and a few epochs may leave them there.
    result->diverged = sum > blind * (self->options->epochs ? 2 : 1.1);
    result->converged &= !result->diverged;
    return isfinite(norm) ? PV_OK : fail_overflow(err);
}

static pv_status prepare(trainer *self, pv_arena *arena, pv_error *err) {
    const pv_fit_options *options = self->options;
    pv_pool *pool = self->job->pool;
    size_t rows = self->examples->features.rows;
    size_t wanted = options->minibatch ? options->minibatch : PV_NETWORK_MINIBATCH;
    self->minibatch_rows = wanted < rows ? wanted : rows;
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
    use_rows(self, rows);
    return PV_OK;
}

static pv_status train(trainer *self, pv_arena *scratch, pv_fit_result *result, pv_error *err) {
    const pv_examples *examples = self->examples;
    if (examples->features.rows > UINT32_MAX)
        return pv_fail(err, PV_ERROR_LIMIT, "a network trains on at most %u rows", UINT32_MAX);
    *result = (pv_fit_result){.converged = true};
    if (examples->features.rows == 0) return PV_OK;
    PV_TRY(prepare(self, scratch, err));
    if (self->weight_in_use == 0) return PV_OK;
    if (self->options->c > 0) self->decay = 1 / (self->options->c * self->weight_in_use);
    result->converged = false;
    if (!self->epochs) PV_TRY(run_until_stalled(self, scratch, &result->converged, err));
    while (self->epoch < self->epochs) PV_TRY(run_epoch(self, err));
    result->iterations = self->epoch;
    return measure_objective(self, result, err);
}

static pv_status fit(bool convolutional, const pv_examples *examples, const pv_fit_options *options,
                     const pv_job *job, pv_arena *arena, void **weights, pv_fit_result *result,
                     pv_error *err) {
    trainer self = {.examples = examples, .options = options, .job = job};
    PV_TRY(pv_network_new(convolutional, examples, options, arena, &self.network, err));
    pv_arena scratch = {0};
    pv_status status = train(&self, &scratch, result, err);
    pv_arena_free(&scratch);
    *weights = status == PV_OK ? self.network : NULL;
    return status;
}

static pv_status fit_mlp(const pv_examples *examples, const pv_fit_options *options,
                         const pv_job *job, pv_arena *arena, void **weights, pv_fit_result *result,
                         pv_error *err) {
    return fit(false, examples, options, job, arena, weights, result, err);
}

static pv_status fit_cnn(const pv_examples *examples, const pv_fit_options *options,
                         const pv_job *job, pv_arena *arena, void **weights, pv_fit_result *result,
                         pv_error *err) {
    return fit(true, examples, options, job, arena, weights, result, err);
}

#define NETWORK_METHODS                                                                            \
    .encode = pv_network_encode, .decode = pv_network_decode,                                      \
    .scratch_size = pv_network_scratch_size, .score = pv_network_score,                            \
    .rescale = pv_network_rescale, .follower = &pv_network_follower, .target = pv_network_target

const pv_learner pv_learner_mlp = {"mlp", "c epochs minibatch=200 hidden=256,128", .fit = fit_mlp,
                                   NETWORK_METHODS};
const pv_learner pv_learner_cnn = {"cnn", "c epochs minibatch=200 hidden=128 channels=16,32",
                                   .fit = fit_cnn, NETWORK_METHODS};
