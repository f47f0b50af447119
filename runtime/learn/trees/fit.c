// The learner `trees`. Unless it is told them, it finds the size and the number of its trees on
// rows that it holds out, at a quick rate. Then it fits all the rows at a slower one.
//
// Trees grow too sure before they stop learning to tell the labels apart. So the held loss is taken
// with their sum shrunk by the factor that suits it best, which the model then keeps.
#include "runtime/base/random.h"
#include "runtime/learn/trees/booster.h"

// It measures the held loss every LAP rounds. Sizes of tree race for RACE rounds at most.
enum { MOST_FOLDS = 5, LAP = 4, RACE = 100, MOST_ROUNDS = 1000, MOST_LEAVES = 1024 };
// A sum of fewer drawn trees varies much with the seed.
enum { FEWEST_ROUNDS = 300 };
// Folds are added until they hold out this many scores in all, and this many rows.
enum { ENOUGH_SCORES = 10000, ENOUGH_ROWS = 2000 };

#define PLAIN_RATE 0.1
#define QUICK_RATE 0.2
#define LEAST_SHRINK 0.2
#define SHRINK_PRIOR 10 // the weight of a penalty on (1 - shrink)^2 / 2, beside the sum of losses

// One size of tree, boosted on each fold in step.
typedef struct trial {
    pv_fit_options options;
    struct fold {
        pv_arena arena;
        pv_forest *forest;
        pv_booster *booster;
        pv_shrunk_loss loss;
    } folds[MOST_FOLDS];
    size_t rounds, lap, best_rounds;
    double shrink, best_shrink, best_loss;
    pv_forest best; // the first fold's counts, as they were then
} trial;

typedef struct fitting {
    const pv_examples *examples;
    const pv_job *job;
    pv_arena arena;
    const pv_binned *bins;
    double mean_weight; // of the rows that say when to stop
    size_t fold_count;
    uint8_t *held[MOST_FOLDS];
    trial trials[2];
} fitting;

static void end_trial(trial *self) {
    for (size_t i = 0; i < MOST_FOLDS; i++) pv_arena_free(&self->folds[i].arena);
}

// Several folds take a thread each. One has them all.
static pv_status start_trial(const fitting *self, const pv_fit_options *options, trial *out,
                             pv_error *err) {
    end_trial(out);
    *out = (trial){*options, .shrink = 1, .best_shrink = 1, .best_loss = INFINITY};
    for (size_t i = 0; i < self->fold_count; i++) {
        struct fold *fold = &out->folds[i];
        fold->forest = pv_forest_new(&self->examples->shape, options->encoding, &fold->arena);
        pv_boosting boosting = {self->examples,
                                &out->options,
                                self->bins,
                                self->held[i],
                                self->fold_count > 1 ? NULL : self->job->pool,
                                fold->forest,
                                &fold->arena};
        if (!fold->forest || !(fold->booster = pv_booster_new(&boosting, &fold->arena)))
            return pv_fail_memory(err);
    }
    return PV_OK;
}

static void run_lap(void *context, size_t index, size_t worker) {
    (void)worker;
    trial *self = context;
    struct fold *fold = &self->folds[index];
    for (size_t i = 0; i < self->lap; i++)
        if (!pv_booster_round(fold->booster, NULL, NULL, self->options.rate)) return;
    fold->loss = pv_booster_loss(fold->booster, true, self->shrink);
}

static bool has_settled(const trial *self) {
    return (double)(self->rounds - self->best_rounds) >
           2 / self->options.rate + (double)self->best_rounds / 5;
}

// Takes one of Newton's steps on the shrink, and returns the loss that it promises.
static double step_shrink(trial *self, pv_shrunk_loss held, double mean_weight) {
    double off = self->shrink - 1;
    double slope = held.slope / mean_weight + SHRINK_PRIOR * off;
    double curvature = held.curvature / mean_weight + SHRINK_PRIOR;
    double step = fmax(fmin(-slope / curvature, -off), LEAST_SHRINK - self->shrink);
    self->shrink += step;
    return held.value / mean_weight + SHRINK_PRIOR * off * off / 2 +
           step * (slope + curvature * step / 2);
}

static pv_status run_trial(const fitting *self, trial *run, size_t most, pv_error *err) {
    while (run->rounds < most && !has_settled(run)) {
        run->lap = most - run->rounds < LAP ? most - run->rounds : LAP;
        pv_pool_run(self->job->pool, self->fold_count, run_lap, run);
        run->rounds += run->lap;
        pv_shrunk_loss held = {0};
        for (size_t i = 0; i < self->fold_count; i++) {
            if (run->folds[i].arena.failed) return pv_fail_memory(err);
            pv_shrunk_loss_add(&held, run->folds[i].loss);
        }
        double loss = step_shrink(run, held, self->mean_weight);
        if (loss < run->best_loss * (1 - 1e-4) - 1e-2) {
            run->best_loss = loss;
            run->best_rounds = run->rounds;
            run->best_shrink = run->shrink;
            run->best = *run->folds[0].forest;
        }
        PV_TRY(pv_job_progress(self->job, err, "trying", -1, "%zu leaves, round %zu",
                               run->options.leaves, run->rounds));
    }
    return PV_OK;
}

static size_t first_size(const pv_examples *examples) {
    size_t rows = examples->features.rows, leaves = rows < 2000 ? 2 : rows < 100000 ? 4 : 32;
    while (rows >= 2000 && 2 * leaves <= examples->shape.labels && leaves < 32) leaves *= 2;
    return leaves;
}

// Trees double in size for as long as that pays.
static pv_status search(fitting *self, pv_fit_options options, trial **out, pv_error *err) {
    size_t most = options.rounds ? options.rounds : (size_t)fmax(MOST_ROUNDS, 100 / options.rate);
    bool races = !options.leaves;
    if (races) options.leaves = first_size(self->examples);
    trial *best = &self->trials[0], *rival = &self->trials[1];
    PV_TRY(start_trial(self, &options, best, err));
    if (races) PV_TRY(run_trial(self, best, RACE, err));
    while (races && (options.leaves *= 2) <= MOST_LEAVES) {
        PV_TRY(start_trial(self, &options, rival, err));
        PV_TRY(run_trial(self, rival, RACE, err));
        if (rival->best_loss >= best->best_loss * 0.999) break;
        trial *beaten = best;
        best = rival, rival = beaten;
    }
    end_trial(rival);
    return run_trial(self, *out = best, most, err);
}

// Each fold holds out a fifth of each label's rows.
static pv_status deal_folds(fitting *self, uint64_t seed, pv_error *err) {
    size_t rows = self->examples->features.rows;
    double outputs = fmax((double)self->examples->shape.labels - 1, 1);
    double enough = fmax(ENOUGH_SCORES / outputs, ENOUGH_ROWS);
    self->fold_count = (size_t)fmin(MOST_FOLDS, ceil(enough * MOST_FOLDS / ((double)rows + 1)));
    uint32_t *order = PV_NEW(&self->arena, uint32_t, rows);
    size_t *dealt = PV_NEW(&self->arena, size_t, self->examples->shape.labels);
    for (size_t i = 0; i < self->fold_count; i++)
        self->held[i] = PV_NEW(&self->arena, uint8_t, rows);
    if (self->arena.failed) return pv_fail_memory(err);
    for (size_t row = 0; row < rows; row++) order[row] = (uint32_t)row;
    pv_random_shuffle(&(pv_random){seed}, order, rows);
    for (size_t i = 0; i < rows; i++) {
        size_t label = (size_t)self->examples->truth[order[i]];
        size_t fold = (label + dealt[label]++) % MOST_FOLDS;
        if (fold < self->fold_count) self->held[fold][order[i]] = 1;
    }
    return PV_OK;
}

// Fills in the options, from the best trial on held rows.
static pv_status settle(fitting *self, pv_fit_options *options, bool *settled, pv_error *err) {
    pv_fit_options quick = *options;
    if (quick.rate == 0) quick.rate = QUICK_RATE;
    trial *best;
    PV_TRY(deal_folds(self, options->seed, err));
    PV_TRY(search(self, quick, &best, err));
    *settled = has_settled(best);
    // With more rows, the best length is a little greater.
    double rounds = 1.15 * (double)best->best_rounds;
    double wanted = fmin(fmax(4 * rounds, FEWEST_ROUNDS), MOST_ROUNDS);
    double slower = options->rate > 0 ? 1 : fmax(1, wanted / rounds);
    options->shrink = best->best_shrink;
    options->leaves = best->options.leaves;
    options->rate = quick.rate / slower;
    options->rounds = (size_t)ceil(rounds * slower);
    end_trial(best);
    self->fold_count = 1;
    self->held[0] = NULL;
    return PV_OK;
}

static double mean_weight(const pv_examples *examples) {
    double mean = 0;
    for (size_t row = 0; examples->weights && row < examples->features.rows; row++)
        mean += examples->weights[row] / (double)examples->features.rows;
    return mean > 0 ? mean : 1;
}

static pv_status fit_forest(fitting *self, pv_fit_options options, pv_forest *out,
                            pv_fit_result *result, pv_error *err) {
    if (!(self->bins = pv_binned_new(self->examples, &options, self->job->pool, &self->arena)))
        return pv_fail_memory(err);
    *result = (pv_fit_result){.converged = true};
    self->mean_weight = mean_weight(options.validation ? options.validation : self->examples);
    if (!options.rounds && !options.validation)
        PV_TRY(settle(self, &options, &result->converged, err));
    if (options.rate == 0) options.rate = PLAIN_RATE;
    if (options.shrink == 0) options.shrink = 1;
    if (options.rounds && !options.leaves) options.leaves = PV_DEFAULT_LEAVES;
    trial *last = &self->trials[0];
    if (options.validation) {
        PV_TRY(search(self, options, &last, err));
        // The arrays may have moved since, but the old ones last as long as the arena.
        *out = last->best;
        options.shrink = last->best_shrink;
        pv_boosting best = {self->examples,  &options, self->bins,  NULL,
                            self->job->pool, out,      &self->arena};
        if (!(last->folds[0].booster = pv_booster_new(&best, &self->arena)))
            return pv_fail_memory(err);
        result->converged = has_settled(last);
    } else {
        PV_TRY(start_trial(self, &options, last, err));
        for (size_t round = 0; round < options.rounds; round++) {
            if (!pv_booster_round(last->folds[0].booster, NULL, NULL, options.rate))
                return pv_fail_memory(err);
            PV_TRY(pv_job_progress(self->job, err, "fitting",
                                   (double)round / (double)options.rounds, "round %zu of %zu",
                                   round + 1, options.rounds));
        }
        *out = *last->folds[0].forest;
    }
    result->objective = pv_booster_loss(last->folds[0].booster, false, options.shrink).value;
    result->iterations = out->tree_count;
    result->leaves = last->options.leaves;
    result->rate = options.rate;
    result->shrink = options.shrink;
    return PV_OK;
}

// The base stays as it is. NULL when memory runs out.
static pv_forest *shrink_trees(fitting *self, const pv_forest *grown, double shrink,
                               pv_arena *arena) {
    double *offsets = PV_NEW(&self->arena, double, grown->shape.labels);
    if (!offsets) return NULL;
    for (size_t k = 0; k < grown->shape.labels; k++) offsets[k] = (1 - shrink) * grown->base[k];
    return pv_forest_rescale(grown, shrink, offsets, self->bins->ordered, arena);
}

static pv_status fit(const pv_examples *examples, const pv_fit_options *options, const pv_job *job,
                     pv_arena *arena, void **weights, pv_fit_result *result, pv_error *err) {
    fitting self = {examples, job, .fold_count = 1};
    pv_forest grown;
    pv_status status = fit_forest(&self, *options, &grown, result, err);
    *weights = status == PV_OK ? shrink_trees(&self, &grown, result->shrink, arena) : NULL;
    if (status == PV_OK && !*weights) status = pv_fail_memory(err);
    for (size_t i = 0; i < PV_COUNT(self.trials); i++) end_trial(&self.trials[i]);
    pv_arena_free(&self.arena);
    return status;
}

const pv_learner pv_learner_trees = {
    .name = "trees",
    .options = "rounds leaves depth rate validation",
    .fit = fit,
    .encode = pv_forest_encode,
    .decode = pv_forest_decode,
    PV_FOREST_METHODS,
    .keeps_order = true,
    .follower = &pv_trees_follower,
};
