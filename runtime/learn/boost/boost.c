// The boost learner: AdaBoost.MR (Schapire and Singer, 1999) under masks.
//   minimise  sum over i, and k in A(x[i]) but y[i], of w[i] exp(h(x[i], k) - h(x[i], y[i]))
// h is a sum of trees, each with a step and with a vote of 1 or -1 for each label in each leaf.
// Each term is the weight of the pair (k, y[i]). A tree's edge is linear in its votes, so the pairs
// factor into one signed weight for each row and label: minus the pair's for k, and the sum of the
// row's pairs for y[i]. With m rows, K labels and d features a round takes O(m K d depth).
#include <math.h>

#include "runtime/learn/boost/boost.h"

enum { ROUNDS = 300, DEPTH = 4, TILE_ROWS = 1024, MOST_IDLE_TREES = 8 };
// As shares of the objective: the least that a tree must take off it, which is above the rounding
// of the scores; and what keeps the step of a faultless tree finite.
#define LEAST_FALL 1e-6
#define SMOOTHING 1e-6
// Once the objective has fallen by this many factors of e, every row has a vast margin.
#define AMPLE_FALL 200

typedef struct tally {
    double right, wrong;
} tally;

typedef struct booster {
    const pv_examples *examples;
    const pv_boost_kernels *kernels;
    pv_pool *pool;
    size_t rows, width;
    const pv_binned *bins;
    pv_boost_tree tree;
    pv_boost_grower *grower;
    float *scores;      // h, rows by width; minus infinity where forbidden
    float *weights;     // the signed ones, over exp(log_scale)
    float *log_weights; // of w; NULL when all are 1
    float log_scale;
    double log_objective;
    double *tile_sums;
    // For the tree's leaves.
    uint32_t *leaves, *leaf_of_rows;
    size_t leaf_count;
    float *votes; // leaves by width; later times the step
    tally *tallies;
    pv_forest *forest;
    pv_arena *arena;        // that it grows in
    uint32_t *word_columns; // as pv_forest_word_column keeps them
} booster;

static size_t tile_count(const booster *self) {
    return (self->rows + TILE_ROWS - 1) / TILE_ROWS;
}

// Adds the last tree to the scores, and weighs the pairs anew.
static void reweigh_tile(void *context, size_t tile, size_t worker) {
    (void)worker;
    const booster *self = context;
    size_t first = tile * TILE_ROWS, width = self->width;
    size_t count = self->rows - first < TILE_ROWS ? self->rows - first : TILE_ROWS;
    double sum = 0;
    for (size_t row = first; row < first + count; row++) {
        float offset = (self->log_weights ? self->log_weights[row] : 0) - self->log_scale;
        const float *votes = self->votes + self->leaf_of_rows[row] * width;
        sum += self->kernels->weigh(self->scores + row * width, votes,
                                    (size_t)self->examples->truth[row], offset, width,
                                    self->weights + row * width);
    }
    self->tile_sums[tile] = sum;
}

// The objective only falls, so scaling by the last one keeps every weight in a float's range.
static void reweigh(booster *self) {
    self->log_scale = (float)self->log_objective;
    pv_pool_run(self->pool, tile_count(self), reweigh_tile, self);
    double sum = 0;
    for (size_t tile = 0; tile < tile_count(self); tile++) sum += self->tile_sums[tile];
    self->log_objective = self->log_scale + log(sum);
}

static void vote_in_leaf(void *context, size_t leaf, size_t worker) {
    (void)worker;
    const booster *self = context;
    const pv_boost_node *node = &self->tree.nodes[self->leaves[leaf]];
    pv_weighed_rows rows = {self->weights, self->width, self->tree.rows + node->first, node->count};
    float *votes = self->votes + leaf * self->width;
    self->kernels->sum(rows, votes);
    for (size_t label = 0; label < self->width; label++) votes[label] = votes[label] > 0 ? 1 : -1;
    self->kernels->tally(rows, self->examples->truth, votes, &self->tallies[leaf].right,
                         &self->tallies[leaf].wrong);
}

static tally vote(booster *self) {
    self->leaf_count = 0;
    for (size_t at = 0; at < self->tree.node_count; at++) {
        pv_boost_node node = self->tree.nodes[at];
        if (node.child) continue;
        for (size_t next = node.first; next < node.first + node.count; next++)
            self->leaf_of_rows[self->tree.rows[next]] = (uint32_t)self->leaf_count;
        self->leaves[self->leaf_count++] = (uint32_t)at;
    }
    pv_pool_run(self->pool, self->leaf_count, vote_in_leaf, self);
    tally total = {0};
    for (size_t leaf = 0; leaf < self->leaf_count; leaf++) {
        total.right += self->tallies[leaf].right;
        total.wrong += self->tallies[leaf].wrong;
    }
    return total;
}

// A step s turns right + wrong into right exp(-2s) + wrong exp(2s). Returns the best, or 0 if that
// gains too little.
static float choose_step(const booster *self, tally pairs) {
    double objective = exp(self->log_objective - self->log_scale);
    double gap = sqrt(pairs.right) - sqrt(pairs.wrong), floor = SMOOTHING * objective;
    if (!(gap > sqrt(LEAST_FALL * objective))) return 0;
    return (float)(log((pairs.right + floor) / (pairs.wrong + floor)) / 4);
}

// Adds the tree to the forest. Its scores are 2h: the objective is least where h is half the log of
// the odds, so their softmax estimates probabilities. Check the arena.
static void add_to_forest(booster *self, float step) {
    const pv_binned *bins = self->bins;
    pv_forest *forest = self->forest;
    size_t labels = forest->shape.labels;
    const float *votes = self->votes;
    float scale = fminf(expf(self->log_scale), 1e30F); // of the signed weights
    pv_forest_node *nodes =
        pv_forest_add_tree(forest, self->tree.node_count, PV_FOREST_NONE, self->arena);
    for (size_t i = 0; i < self->tree.node_count && !self->arena->failed; i++) {
        pv_boost_node grown = self->tree.nodes[i];
        nodes[i] = (pv_forest_node){grown.child, grown.column, .cover = (float)grown.count,
                                    .gain = step * grown.gain * scale};
        if (!grown.child) {
            nodes[i].at = pv_forest_add_values(forest, labels, self->arena);
            for (size_t k = 0; k < labels && !self->arena->failed; k++)
                forest->values[nodes[i].at + k] = 2 * votes[k];
            votes += self->width;
        } else if (grown.column < bins->width) {
            nodes[i].threshold = bins->columns[grown.column].edges[grown.cut];
        } else {
            size_t word = grown.column - bins->width;
            nodes[i].column = pv_forest_word_column(forest, bins->words[word],
                                                    &self->word_columns[word], self->arena);
        }
    }
}

static pv_status prepare(booster *self, const pv_fit_options *options, pv_arena *arena,
                         pv_error *err) {
    const pv_examples *examples = self->examples;
    self->kernels = pv_boost_kernels_for(pv_cpu_best(), examples->shape.labels);
    self->width = pv_boost_width(self->kernels, examples->shape.labels);
    self->scores = pv_arena_alloc(arena, self->rows, self->width * sizeof(float));
    self->weights = pv_arena_alloc(arena, self->rows, self->width * sizeof(float));
    self->bins = pv_binned_new(examples, &(pv_fit_options){0}, self->pool, arena);
    if (!self->bins) return pv_fail_memory(err);
    self->word_columns = PV_NEW(arena, uint32_t, self->bins->word_count);
    pv_boost_source source = {
        .kernels = self->kernels,
        .bins = self->bins,
        .weights = self->weights,
        .truth = examples->truth,
        .rows = self->rows,
        .width = self->width,
        .depth = options->depth ? options->depth : DEPTH,
        .seed = options->seed,
        .pool = self->pool,
    };
    self->grower = pv_boost_grower_new(&source, &self->tree, arena);
    size_t most_leaves = self->tree.most_nodes / 2;
    if (examples->weights) self->log_weights = PV_NEW(arena, float, self->rows);
    self->tile_sums = PV_NEW(arena, double, tile_count(self));
    self->leaves = PV_NEW(arena, uint32_t, most_leaves);
    self->leaf_of_rows = PV_NEW(arena, uint32_t, self->rows);
    self->votes = pv_arena_alloc(arena, most_leaves, self->width * sizeof(float));
    self->tallies = PV_NEW(arena, tally, most_leaves);
    if (arena->failed) return pv_fail_memory(err);
    for (size_t row = 0; row < self->rows; row++) {
        const uint32_t *mask = pv_examples_mask(examples, row);
        for (size_t label = 0; label < self->width; label++)
            if (label >= examples->shape.labels || (mask && !pv_mask_has(mask, label)))
                self->scores[row * self->width + label] = -INFINITY;
        if (self->log_weights) self->log_weights[row] = (float)log(examples->weights[row]);
    }
    return PV_OK;
}

static pv_status train(const pv_examples *examples, const pv_fit_options *options,
                       const pv_job *job, pv_arena *scratch, pv_forest *forest,
                       pv_fit_result *result, pv_error *err) {
    *result = (pv_fit_result){0};
    for (size_t row = 0; row < examples->features.rows; row++)
        result->objective +=
            (double)(pv_examples_allowed(examples, row) - 1) * pv_examples_weight(examples, row);
    if (!isfinite(result->objective))
        return pv_fail(err, PV_ERROR_DATA, "the rows' weights are too large to add up");
    result->converged = result->objective == 0;
    if (result->converged) return PV_OK;
    booster self = {.examples = examples,
                    .pool = job->pool,
                    .rows = examples->features.rows,
                    .log_objective = log(result->objective),
                    .forest = forest,
                    .arena = scratch};
    PV_TRY(prepare(&self, options, scratch, err));
    reweigh(&self);
    double ample = self.log_objective - AMPLE_FALL;
    size_t rounds = options->rounds ? options->rounds : ROUNDS, idle = 0;
    while (result->iterations < rounds && !result->converged) {
        PV_TRY(pv_job_progress(job, err, "training", (double)result->iterations / (double)rounds,
                               "round %zu, objective %.6g", result->iterations + 1,
                               result->objective));
        pv_boost_grower_grow(self.grower);
        float step = choose_step(&self, vote(&self));
        idle = step == 0 ? idle + 1 : 0;
        if (step != 0) {
            for (size_t at = 0; at < self.leaf_count * self.width; at++) self.votes[at] *= step;
            add_to_forest(&self, step);
            if (scratch->failed) return pv_fail_memory(err);
            reweigh(&self);
            result->iterations++;
        }
        result->objective = exp(self.log_objective);
        result->converged = idle == MOST_IDLE_TREES || self.log_objective < ample;
    }
    return PV_OK;
}

static pv_status fit(const pv_examples *examples, const pv_fit_options *options, const pv_job *job,
                     pv_arena *arena, void **weights, pv_fit_result *result, pv_error *err) {
    *weights = NULL;
    if (examples->features.rows > INT32_MAX)
        return pv_fail(err, PV_ERROR_LIMIT, "boost trains on at most %d rows", INT32_MAX);
    pv_arena scratch = {0};
    pv_forest *grown = pv_forest_new(&examples->shape, NULL, &scratch);
    pv_status status =
        grown ? train(examples, options, job, &scratch, grown, result, err) : pv_fail_memory(err);
    if (status == PV_OK && !(*weights = pv_forest_rescale(grown, 1, NULL, false, arena)))
        status = pv_fail_memory(err);
    pv_arena_free(&scratch);
    return status;
}

const pv_learner pv_learner_boost = {
    .name = "boost",
    .options = "rounds=300 depth=4",
    .fit = fit,
    .encode = pv_boost_encode,
    .decode = pv_boost_decode,
    PV_FOREST_METHODS,
    .gives_margins = true,
};
