// A round of `mlp` or `cnn` under statistical rules: an epoch of minibatch Adam on the mean loss
// plus the limits' penalty, with a small step of the multipliers after each minibatch.
//
// Slopes come from smoothed outputs, and the sums over all rows from real ones. Each minibatch
// estimates them as the last measurement plus the change on its own rows since then, whose noise
// vanishes as the rate sinks. Attacked and noisy rows are drawn afresh, so their sums come from the
// minibatches alone.
#include <string.h>

#include "runtime/base/random.h"
#include "runtime/learn/follow.h"
#include "runtime/learn/network/network.h"

enum {
    LEAST_ROUND_STEPS = 60,
    TUNING_ROUNDS = 4,
    ROBUST_STEPS = 2400,
    FEWEST_ROBUST_ROUNDS = 6,
    MOST_ROUNDS = 20
};
#define FORGETTING 0.1 // the newest minibatch's share in the estimate
#define MULTIPLIER_RATE 0.02
#define TUNING_RATE 0.25   // of the learners' rate
#define SETTLING_RATE 0.05 // likewise, in unplanned rounds
#define LATE_ATTACK_EPOCHS 4
#define QUICK_ATTACK ((pv_attack_effort){.steps = 3, .stride = 1})

// One sample's part in a minibatch.
typedef struct stream {
    pv_sample *sample;
    struct stream *base;
    pv_pass *pass;
    pv_perturber *perturber;
    pv_minibatch batch;
    uint32_t *rows, *places; // each row, and its original's place in the base's minibatch
    uint32_t *masks;         // of moved rows
    float *dense, *floats;
    double *scores, *slopes;
    uint32_t *order; // a base's rows, shuffled
    size_t next;     // in that order
} stream;

typedef struct follower {
    pv_primal *primal;
    const pv_study *study;
    pv_network *network;
    pv_adam *adam;
    stream *streams;
    size_t minibatch, round_steps, planned, steps;
    double decay, top_rate;
    pv_random random;
    pv_addend *anchors, *fresh, *sums; // by cell: as measured, by this minibatch, and on average
} follower;

static size_t fitted_rows(const follower *self, const pv_sample *sample) {
    return self->primal->lagrangian.fitted[sample->index];
}

static void take_rows(follower *self, stream *own) {
    const pv_sample *sample = own->sample;
    size_t count = 0, rows = fitted_rows(self, sample);
    for (; own->base == own && count < self->minibatch && count < rows; count++) {
        if (own->next == 0) pv_random_shuffle(&self->random, own->order, rows);
        own->rows[count] = own->order[own->next];
        own->places[count] = (uint32_t)count;
        own->next = (own->next + 1) % rows;
    }
    for (size_t place = 0; own->base != own && place < own->base->batch.count; place++) {
        uint32_t origin = own->base->rows[place];
        for (size_t row = pv_sample_copy(sample, origin); row < pv_sample_copy(sample, origin + 1);
             row++) {
            own->rows[count] = (uint32_t)row;
            own->places[count++] = (uint32_t)place;
        }
    }
    own->batch = (pv_minibatch){&self->primal->experiment->features[sample->index], count,
                                own->rows, 0, own->dense};
}

static pv_status forward(follower *self, stream *own, pv_error *err) {
    size_t labels = self->study->labels;
    take_rows(self, own);
    if (own->batch.count == 0) return PV_OK;
    if (own->perturber) {
        pv_attack_effort effort = QUICK_ATTACK;
        effort.seed = pv_random_bits(&self->random) | 1;
        PV_TRY(pv_perturber_run(own->perturber, &own->batch, own->base->scores, effort, own->dense,
                                own->masks, err));
    }
    pv_pass_forward(own->pass, &own->batch, own->floats);
    for (size_t i = 0; i < own->batch.count * labels; i++) {
        if (!isfinite(own->floats[i]))
            return pv_fail(
                err, PV_ERROR_DATA,
                "the network's numbers overflowed while it was learning the statistical rules");
        own->scores[i] = own->floats[i];
        own->slopes[i] = 0;
    }
    return PV_OK;
}

static pv_scored scored_at(const follower *self, const stream *own, size_t place) {
    pv_scored row = pv_scored_row(self->study, own->sample, own->rows[place]);
    row.scores = own->scores + place * self->study->labels;
    if (own->masks) row.mask = own->masks + place * self->study->words;
    return row;
}

// Adds the rows' parts to the fresh sums, and the penalty's slopes to their own and their
// originals'.
static void weigh(follower *self, const stream *own) {
    const pv_study *study = self->study;
    const pv_lagrangian *lagrangian = &self->primal->lagrangian;
    const pv_sample *sample = own->sample;
    pv_row_answer *answer = study->answers[0];
    double weight = (double)fitted_rows(self, sample->base) / (double)own->base->batch.count;
    for (size_t place = 0; place < own->batch.count; place++) {
        size_t row = own->rows[place];
        double *slopes = own->slopes + place * study->labels;
        if (own == self->streams) {
            pv_lagrangian_loss(lagrangian, row, own->scores + place * study->labels, slopes);
            for (size_t k = 0; k < study->labels; k++) slopes[k] *= weight;
        }
        if (!sample->aggregate_count) continue;
        if (!own->perturber) {
            pv_study_read(study, sample, row, PV_EXACT, answer);
            pv_lagrangian_add_row(lagrangian, sample, row, answer, -weight, self->fresh);
        }
        pv_scored now = scored_at(self, own, place),
                  clean = scored_at(self, own->base, own->places[place]);
        pv_answer_read(answer, sample->needs, PV_EXACT, now, clean, sample->truth[row]);
        pv_lagrangian_add_row(lagrangian, sample, row, answer, weight, self->fresh);
        pv_answer_read(answer, sample->needs, lagrangian->sharpness, now, clean,
                       sample->truth[row]);
        pv_lagrangian_backward_row(lagrangian, sample, row, answer, weight);
        pv_answer_add_slopes(
            answer, slopes,
            own->base == own ? NULL : own->base->slopes + own->places[place] * study->labels);
    }
}

static void update_sums(follower *self) {
    const pv_study *study = self->study;
    for (size_t cell = 0; cell < study->cell_count; cell++) {
        const pv_amount *amount = &study->cells[cell].aggregate->amount;
        pv_addend anchor = self->anchors[cell], fresh = self->fresh[cell],
                  *sums = &self->sums[cell];
        if (!pv_sample_moves(amount->sample))
            fresh = (pv_addend){fresh.sum + anchor.sum, fresh.rows + anchor.rows};
        sums->sum += FORGETTING * (fresh.sum - sums->sum);
        // A small group's estimate can stray far, and this goes under a division.
        sums->rows =
            fmax(sums->rows + FORGETTING * (fresh.rows - sums->rows), fmax(anchor.rows / 10, 0.5));
        self->fresh[cell] = (pv_addend){0, 0};
    }
}

static pv_status step(follower *self, double rate, pv_error *err) {
    pv_lagrangian *lagrangian = &self->primal->lagrangian;
    stream *end = self->streams + self->study->sample_count;
    pv_lagrangian_price(lagrangian, self->sums);
    pv_lagrangian_commit(lagrangian, MULTIPLIER_RATE);
    for (stream *own = self->streams; own < end; own++) {
        PV_TRY(forward(self, own, err));
        weigh(self, own);
    }
    for (stream *own = self->streams; own < end; own++) {
        for (size_t i = 0; i < own->batch.count * self->study->labels; i++)
            own->floats[i] = (float)fmin(fmax(own->slopes[i] / lagrangian->rows, -1e6), 1e6);
        if (own->batch.count) pv_adam_add(self->adam, own->pass, own->floats);
    }
    pv_adam_step(self->adam, rate, self->decay);
    update_sums(self);
    return PV_OK;
}

// The real value under attack is anchored to the quick attack's, so the difference is allowed for.
static pv_status anchor(follower *self, pv_error *err) {
    pv_primal *primal = self->primal;
    const pv_study *study = self->study;
    memset(self->anchors, 0, study->cell_count * sizeof *self->anchors);
    for (size_t i = 0; i < study->sample_count; i++) {
        pv_sample *sample = study->samples[i];
        if (sample->perturbation.kind == PV_PERTURB_ATTACK)
            PV_TRY(
                pv_experiment_score(primal->experiment, sample, self->network, QUICK_ATTACK, err));
        double weight = (double)fitted_rows(self, sample) / (double)pv_sample_count(sample);
        for (size_t place = 0; sample->aggregate_count && place < pv_sample_count(sample);
             place++) {
            size_t row = pv_sample_row(sample, place);
            pv_study_read(study, sample, row, PV_EXACT, study->answers[0]);
            pv_lagrangian_add_row(&primal->lagrangian, sample, row, study->answers[0], weight,
                                  self->anchors);
        }
    }
    for (size_t cell = 0; cell < study->cell_count; cell++)
        self->sums[cell] =
            (pv_addend){self->anchors[cell].sum, fmax(self->anchors[cell].rows, 0.5)};
    pv_lagrangian_anchor(&primal->lagrangian, self->sums);
    return PV_OK;
}

// Steady for the first half of the plan, and then sinking to nothing, as it does in each later
// round.
static double rate_at(const follower *self, size_t round, double done) {
    if (round >= self->planned) return self->top_rate * (1 - done);
    double left = 1 - ((double)round + done) / (double)self->planned;
    return self->top_rate * fmin(2 * left, 1);
}

// A round after the plan takes small steps, unless a limit is still far off.
static double settling_rate(const pv_lagrangian *lagrangian) {
    double far = fmax(pv_lagrangian_distance(lagrangian), 1);
    return PV_NETWORK_RATE * fmin(SETTLING_RATE * far, 1);
}

static pv_status advance(pv_primal *primal, size_t round, pv_error *err) {
    follower *self = primal->state;
    if (primal->weights != self->network) pv_network_copy(self->network, primal->weights);
    primal->weights = self->network;
    PV_TRY(anchor(self, err));
    if (round >= self->planned) self->top_rate = settling_rate(&primal->lagrangian);
    size_t steps = self->round_steps;
    // After the plan each round ends in a full attack on every row, which costs several epochs.
    if (round >= self->planned && pv_study_has_attack(self->study)) steps *= LATE_ATTACK_EPOCHS;
    for (size_t i = 0; i < steps; i++) {
        double done = (double)i / (double)steps;
        // Adam's first steps are all of full length, which would shake a trained network.
        double warm_up = fmin((double)++self->steps / LEAST_ROUND_STEPS, 1);
        PV_TRY(pv_job_progress(self->study->job, err, "meeting the rules", done, "round %zu",
                               primal->iterations + 1));
        PV_TRY(step(self, warm_up * rate_at(self, round, done), err));
    }
    primal->iterations++;
    return PV_OK;
}

// The plain model has stopped before it overfits, so it is only tuned. But withstanding an attack
// or noise takes other weights altogether, and is learnt in full.
static size_t plan(pv_primal *primal) {
    follower *self = primal->state;
    bool afresh = false;
    for (size_t i = 0; i < self->study->sample_count; i++)
        afresh |= self->steps == 0 && pv_sample_moves(self->study->samples[i]);
    // On few rows a round is many epochs, so its steps are smaller, or it would learn them by
    // heart.
    double epoch = (double)primal->lagrangian.fitted[0] / (double)self->minibatch;
    double share = fmin(epoch / (double)self->round_steps, 1);
    self->top_rate = PV_NETWORK_RATE * (afresh ? 1 : TUNING_RATE * share);
    if (!afresh) return self->planned = (size_t)TUNING_ROUNDS;
    size_t rounds = ROBUST_STEPS / self->round_steps, epochs = primal->options->epochs;
    rounds = rounds < FEWEST_ROBUST_ROUNDS ? FEWEST_ROBUST_ROUNDS
             : rounds > MOST_ROUNDS        ? MOST_ROUNDS
                                           : rounds;
    return self->planned = epochs ? epochs : rounds;
}

static pv_status start_stream(follower *self, size_t index, size_t rows, pv_arena *arena,
                              pv_error *err) {
    const pv_study *study = self->study;
    pv_sample *sample = study->samples[index];
    stream *own = &self->streams[index];
    *own = (stream){.sample = sample,
                    .base = &self->streams[sample->base->index],
                    .pass = pv_pass_new(self->network, rows, pv_study_pool(study), arena),
                    .rows = PV_NEW(arena, uint32_t, rows),
                    .places = PV_NEW(arena, uint32_t, rows),
                    .floats = PV_NEW(arena, float, rows * study->labels),
                    .scores = PV_NEW(arena, double, rows * study->labels),
                    .slopes = PV_NEW(arena, double, rows * study->labels)};
    if (own->base == own) own->order = PV_NEW(arena, uint32_t, sample->rows);
    for (size_t row = 0; own->order && row < fitted_rows(self, sample); row++)
        own->order[row] = (uint32_t)pv_sample_row(sample, row);
    if (!pv_sample_moves(sample)) return PV_OK;
    own->dense = PV_NEW(arena, float, rows * self->primal->experiment->encoding->shape.dense);
    own->masks = PV_NEW(arena, uint32_t, rows * study->words);
    pv_target target = {0};
    if (sample->perturbation.kind == PV_PERTURB_ATTACK)
        target = pv_network_target(self->network, rows, pv_study_pool(study), arena);
    return pv_perturber_new(self->primal->experiment, sample, target, rows, arena, &own->perturber,
                            err);
}

static pv_status start(pv_primal *primal, pv_error *err) {
    pv_arena *arena = &primal->arena;
    const pv_study *study = &primal->experiment->study;
    const pv_fit_options *options = primal->options;
    size_t rows = primal->lagrangian.fitted[0], most_copies = 1;
    size_t minibatch = options->minibatch ? options->minibatch : PV_NETWORK_MINIBATCH;
    if (minibatch > rows) minibatch = rows ? rows : 1;
    size_t steps = (rows + minibatch - 1) / minibatch;
    follower *self = PV_NEW(arena, follower, 1);
    if (!self) return pv_fail_memory(err);
    *self = (follower){.primal = primal,
                       .study = study,
                       .network = pv_network_clone(primal->weights, arena),
                       .streams = PV_NEW(arena, stream, study->sample_count),
                       .minibatch = minibatch,
                       .round_steps = steps > LEAST_ROUND_STEPS ? steps : LEAST_ROUND_STEPS,
                       .decay = options->c > 0 ? 1 / (primal->c * primal->lagrangian.rows) : 0,
                       .random = {options->seed + 1},
                       .anchors = PV_NEW(arena, pv_addend, study->cell_count),
                       .fresh = PV_NEW(arena, pv_addend, study->cell_count),
                       .sums = PV_NEW(arena, pv_addend, study->cell_count)};
    if (arena->failed) return pv_fail_memory(err);
    primal->state = self;
    for (size_t i = 0; i < study->sample_count; i++) {
        size_t copies = study->samples[i]->most_copies;
        most_copies = copies > most_copies ? copies : most_copies;
        PV_TRY(start_stream(self, i, minibatch * copies, arena, err));
    }
    self->adam = pv_adam_new(self->network, minibatch * most_copies, pv_study_pool(study), arena);
    return arena->failed ? pv_fail_memory(err) : PV_OK;
}

static double regulariser(const pv_primal *primal) {
    return primal->options->c > 0 ? pv_network_squared_norm(primal->weights) / 2 : 0;
}

static void release(void *state) {
    const follower *self = state;
    for (size_t i = 0; i < self->study->sample_count; i++)
        pv_perturber_release(self->streams[i].perturber);
}

const pv_follower pv_network_follower = {.tuning = PV_GRADUAL_TUNING,
                                         .patience = 5,
                                         .start = start,
                                         .plan = plan,
                                         .advance = advance,
                                         .regulariser = regulariser,

                                         .release = release};
