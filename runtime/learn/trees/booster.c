// Newton boosting (Friedman, 2001; Chen and Guestrin, 2016). A round takes each row's slopes, draws
// a sample that favours the long ones (minimal variance sampling: Ibragimov and Gusev, 2019) and
// grows one tree for all the labels.
#include "runtime/learn/trees/booster.h"

#include <string.h>

#include "runtime/base/random.h"
#include "runtime/kernels/floats.h"
#include "runtime/learn/trees/grower.h"

enum { TILE = PV_BOOSTER_TILE, FEWEST_SHARD_TILES = 8, DEEPEST = 32, LINE = 16 };
// The penalty on a leaf's step and the least leaf, both as the hessians of so many average rows.
// They loosen as the fit grows sure, and the penalty also loses its rows for doubt.
enum { L2_ROWS = 3, L2_ROWS_FOR_DOUBT = 12, LEAST_ROWS = 5 };

#define TEMPERATURE 1.2F         // at which splits are drawn, over the noise
enum { HALF_DRAWN_ROWS = 8000 }; // With so many rows, half the trees draw their splits.

// Over a tile, the sums of the lengths of the rows' slopes and of their squares.
typedef struct length_sums {
    double lengths, squares;
} length_sums;

struct pv_booster {
    pv_boosting given;
    pv_growth growth;
    pv_tree_rows rows;
    pv_tree_grower *grower;
    size_t labels, tiles, learning; // the last counts the rows that it learns from
    float *weights;                 // by row, with a mean of 1; 0 for those held
    float *truth;                   // by row, with two labels
    float *slopes, *lengths;
    uint32_t *any_label;
    length_sums *tile_lengths;
    pv_shrunk_loss *tile_losses;
    float jitter[PV_JITTERS];
    int32_t *shard_sums;
    double *room; // by worker: a tile's scores, gradients and hessians

    // The round in hand.
    pv_booster_slopes *custom;
    void *context;
    uint64_t seed;
    float full; // Rows whose slopes are this long are all in the sample.
    bool held;
    double shrink;
};

static size_t padded(size_t count, size_t multiple) {
    return (count + multiple - 1) / multiple * multiple;
}

static size_t rows_in_tile(size_t tile, size_t rows) {
    return rows <= tile * TILE ? 0 : rows - tile * TILE < TILE ? rows - tile * TILE : TILE;
}

static size_t first_tile(const pv_booster *self, size_t shard) {
    return shard * self->tiles / self->rows.shards;
}

static const uint32_t *mask_of(const pv_booster *self, const pv_examples *examples, size_t row) {
    return examples->masks ? pv_examples_mask(examples, row) : self->any_label;
}

void pv_booster_scores(const pv_booster *self, size_t first, size_t count, double *scores) {
    const float *own = self->rows.scores + first * self->rows.score_stride;
    for (size_t i = 0; i < count; i++, own += self->rows.score_stride, scores += self->labels) {
        if (self->labels == 2)
            scores[0] = 0, scores[1] = own[0];
        else
            for (size_t k = 0; k < self->labels; k++) scores[k] = own[k];
    }
}

// Sets a row's slopes from those by label, and returns their length. Unless each label is an
// output, output k moves all the labels past k. The lesser side's hessians bound its own.
static float set_slopes(const pv_booster *self, const double *gradients, const double *hessians,
                        float *slopes) {
    size_t stride = self->growth.stride;
    double all = 0, above = 0, rise = 0, square = 0;
    for (size_t k = 0; k < self->labels; k++) all += hessians[k];
    memset(slopes, 0, 2 * stride * sizeof *slopes);
    for (size_t k = self->growth.outputs; k--;) {
        double gradient = gradients[k], hessian = hessians[k];
        if (self->growth.outputs < self->labels) {
            gradient = rise += gradients[k + 1];
            above += hessians[k + 1];
            hessian = above < all - above ? above : all - above;
        }
        slopes[k] = (float)(hessian = hessian > 0 ? hessian : 0);
        slopes[stride + k] = (float)gradient;
        square += gradient * gradient + hessian * hessian;
    }
    return (float)sqrt(square);
}

static void slope_tile(const pv_booster *self, size_t first, size_t count, size_t worker) {
    const pv_examples *examples = self->given.examples;
    const pv_growth_kernels *kernels = self->growth.kernels;
    size_t labels = self->labels, lanes = 2 * self->growth.stride, stride = self->rows.score_stride;
    if (labels == 2 && !self->custom) {
        kernels->logistic(self->rows.scores + first, self->truth + first, self->weights + first,
                          count, self->slopes + 2 * first, self->lengths + first);
        return;
    }
    if (!self->custom && !self->growth.bins->ordered) {
        kernels->softmax(&(pv_softmax_rows){count, stride, self->rows.scores + first * stride,
                                            self->weights + first, examples->truth + first,
                                            mask_of(self, examples, first),
                                            examples->masks ? pv_mask_words(labels) : 0},
                         self->slopes + first * lanes, self->lengths + first);
        return;
    }
    double *scores = self->room + worker * 3 * TILE * labels;
    double *gradients = scores + TILE * labels, *hessians = gradients + TILE * labels;
    if (self->custom) {
        pv_booster_scores(self, first, count, scores);
        self->custom(self->context, worker, first, count, scores, gradients, hessians);
    }
    for (size_t i = 0, row = first; i < count; i++, row++) {
        if (self->weights[row] == 0) continue;
        double *gradient = gradients + i * labels, *hessian = hessians + i * labels;
        if (!self->custom) {
            pv_booster_scores(self, row, 1, gradient);
            pv_choose_probabilities(gradient, mask_of(self, examples, row), labels, gradient);
            for (size_t k = 0; k < labels; k++) {
                hessian[k] = self->weights[row] * gradient[k] * (1 - gradient[k]);
                gradient[k] =
                    self->weights[row] * (gradient[k] - ((int32_t)k == examples->truth[row]));
            }
        }
        self->lengths[row] = set_slopes(self, gradient, hessian, self->slopes + row * lanes);
    }
}

static void slope_shard(void *context, size_t shard, size_t worker) {
    const pv_booster *self = context;
    for (size_t tile = first_tile(self, shard); tile < first_tile(self, shard + 1); tile++) {
        size_t count = rows_in_tile(tile, self->given.examples->features.rows);
        if (count) slope_tile(self, tile * TILE, count, worker);
        pv_floats sums = {0}, squares = {0};
        for (size_t i = 0; i < TILE; i += PV_FLOAT_LANES) {
            pv_floats lengths = pv_floats_load(self->lengths + tile * TILE + i);
            sums += lengths, squares += lengths * lengths;
        }
        self->tile_lengths[tile] = (length_sums){pv_floats_sum(sums), pv_floats_sum(squares)};
    }
}

// A row is drawn with the chance length / full, and its slopes are divided by that chance.
static void sample_shard(void *context, size_t shard, size_t worker) {
    (void)worker;
    const pv_booster *self = context;
    size_t tile = first_tile(self, shard), end_tile = first_tile(self, shard + 1);
    size_t first = tile * TILE, rows = self->growth.bins->rows, lanes = 2 * self->growth.stride;
    size_t end = end_tile * TILE < rows ? end_tile * TILE : rows;
    uint32_t *order = self->rows.order, *spare = self->rows.spare;
    const float *lengths = self->lengths, *weights = self->weights, grain = self->full * 0x1p-24F;
    size_t sampled = first, skipped = first, held = end;
    for (; tile < end_tile; tile++) {
        uint64_t state = pv_random_bits(&(pv_random){self->seed + tile});
        for (size_t row = tile * TILE, stop = row + rows_in_tile(tile, rows); row < stop; row++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            size_t drawn = (float)(int32_t)(state >> 40) * grain + grain < lengths[row];
            size_t learns = weights[row] > 0;
            order[sampled] = spare[skipped] = order[held - 1] = (uint32_t)row;
            sampled += drawn, skipped += learns - drawn, held -= !learns;
        }
    }
    memcpy(order + sampled, spare + first, (skipped - first) * sizeof *order);
    pv_row_span *spans = self->rows.spans[shard];
    spans[PV_ROWS_SAMPLED] = (pv_row_span){(uint32_t)first, (uint32_t)(sampled - first)};
    spans[PV_ROWS_SKIPPED] = (pv_row_span){(uint32_t)sampled, (uint32_t)(skipped - first)};
    spans[PV_ROWS_HELD] = (pv_row_span){(uint32_t)held, (uint32_t)(end - held)};
    int32_t *sums = memset(self->shard_sums + shard * (lanes + LINE), 0, lanes * sizeof *sums);
    self->growth.kernels->quantise(self->slopes, self->growth.stride, order + first,
                                   sampled - first, lengths, self->full,
                                   self->full * self->growth.unit, sums);
}

// `squares` is the sum of the slopes' squared lengths.
static void set_regularisation(pv_booster *self, double rows, double squares) {
    pv_growth *growth = &self->growth;
    double hessian = 0; // of an average row
    for (size_t k = 0; k < growth->outputs; k++) hessian += self->rows.sums[k] / rows;
    double doubt = hessian / growth->unit * (growth->outputs > 1 ? 2 : 4); // 1 for a coin's toss
    double l2_rows = fmin(L2_ROWS + L2_ROWS_FOR_DOUBT * doubt, rows / 10);
    growth->l2 = (float)(l2_rows * hessian / (double)growth->outputs + 1);
    growth->least = (float)(fmin(LEAST_ROWS, rows / 50) * hessian);
    // The gradients' variance over the hessians: about 1 at first, and less as the rows are learnt.
    // A loss of the caller's has no labels' noise in it.
    growth->noise =
        self->custom ? 0 : (float)(squares * growth->unit / (hessian * rows + 1) * growth->unit);
}

bool pv_booster_round(pv_booster *self, pv_booster_slopes *slopes, void *context, double rate) {
    pv_growth *growth = &self->growth;
    pv_random random = {self->given.options->seed + (self->given.forest->tree_count << 32)};
    self->custom = slopes, self->context = context, self->seed = pv_random_bits(&random);
    pv_pool_run(self->given.pool, self->rows.shards, slope_shard, self);
    double rows = (double)self->learning + 1, length = 1e-9, squares = 0;
    for (size_t tile = 0; tile < self->tiles; tile++)
        length += self->tile_lengths[tile].lengths, squares += self->tile_lengths[tile].squares;
    // The more rows, the smaller the share that tells a tree's splits.
    double share = 0.7 * fmin(1, pow(5e4 / rows, 1 / 3.0));
    self->full = (float)(length / rows / share);
    // No drawn row is longer than its own length plus `full`, so no sum overflows.
    growth->unit = (float)(0x1p30 / (length + rows * self->full));
    pv_pool_run(self->given.pool, self->rows.shards, sample_shard, self);
    size_t lanes = 2 * growth->stride;
    memset(self->rows.sums, 0, lanes * sizeof(int32_t));
    for (size_t shard = 0; shard < self->rows.shards; shard++)
        growth->kernels->add(self->rows.sums, self->shard_sums + shard * (lanes + LINE), lanes);
    set_regularisation(self, rows, squares);
    // Many rows can show fine thresholds, which jitter would blur. So more of their trees have
    // none.
    bool drawn = pv_random_uniform(&random) * (rows + HALF_DRAWN_ROWS) >= rows;
    growth->temperature = drawn ? TEMPERATURE * growth->noise : 0;
    return pv_tree_grower_grow(self->grower, rate, pv_random_bits(&random));
}

static void tile_loss(void *context, size_t tile, size_t worker) {
    const pv_booster *self = context;
    size_t labels = self->labels, count = rows_in_tile(tile, self->growth.bins->rows);
    const float *base = self->given.forest->base;
    double *scores = self->room + worker * 3 * TILE * labels, *grown = scores + labels;
    pv_shrunk_loss sum = {0};
    for (size_t row = tile * TILE; row < tile * TILE + count; row++) {
        if ((self->weights[row] == 0) != self->held) continue;
        const pv_examples *examples = self->given.examples;
        size_t own = row;
        if (own >= examples->features.rows)
            own -= examples->features.rows, examples = self->given.options->validation;
        if (examples->truth[own] < 0) continue;
        size_t truth = (size_t)examples->truth[own];
        pv_booster_scores(self, row, 1, grown);
        for (size_t k = 0; k < labels; k++) {
            grown[k] -= base[k];
            scores[k] = base[k] + self->shrink * grown[k];
        }
        double loss = pv_loss_cross_entropy(scores, mask_of(self, examples, own), labels, truth);
        double weight = pv_examples_weight(examples, own), mean = 0, square = 0;
        for (size_t k = 0; k < labels; k++) {
            double lead = grown[k] - grown[truth]; // The scores have become the gradient.
            mean += scores[k] * lead, square += scores[k] * lead * lead;
        }
        sum.value += weight * loss;
        sum.slope += weight * mean;
        sum.curvature += weight * (square - mean * mean);
    }
    self->tile_losses[tile] = sum;
}

pv_shrunk_loss pv_booster_loss(pv_booster *self, bool held, double shrink) {
    self->held = held, self->shrink = shrink;
    pv_pool_run(self->given.pool, self->tiles, tile_loss, self);
    pv_shrunk_loss sum = {0};
    for (size_t tile = 0; tile < self->tiles; tile++)
        pv_shrunk_loss_add(&sum, self->tile_losses[tile]);
    return sum;
}

// Also gives a new forest its base: the logarithms of the labels' shares.
static void weigh_rows(pv_booster *self) {
    const pv_examples *examples = self->given.examples;
    double total = 0, *shares = self->room;
    for (size_t row = 0; row < examples->features.rows; row++) {
        if (self->given.held && self->given.held[row]) continue;
        total += pv_examples_weight(examples, row);
        self->learning++;
    }
    for (size_t row = 0; row < examples->features.rows; row++) {
        if (self->given.held && self->given.held[row]) continue;
        double share = total > 0 ? pv_examples_weight(examples, row) / total : 0;
        self->weights[row] = (float)(share * (double)self->learning + 1e-12); // 0 means held.
        if (examples->truth[row] >= 0) shares[examples->truth[row]] += self->weights[row];
        if (self->truth) self->truth[row] = examples->truth[row] == 1;
    }
    for (size_t k = 0; k < self->labels && !self->given.forest->tree_count; k++)
        self->given.forest->base[k] =
            (float)(rint(log((shares[k] + 0.5) / (shares[0] + 0.5)) / PV_ORDERED_GRAIN) *
                    PV_ORDERED_GRAIN);
}

static bool start_scores(pv_booster *self, pv_arena *arena) {
    pv_forest *forest = self->given.forest;
    const pv_features *features = &self->given.examples->features;
    if (forest->tree_count &&
        pv_forest_finish(forest, self->given.forest_arena, &(pv_error){0}) != PV_OK)
        return false;
    void *scratch =
        pv_arena_alloc(arena, forest->tree_count ? pv_forest_scratch_size(forest, TILE) : 0, 1);
    float *tile = PV_NEW(arena, float, TILE * self->labels + PV_SCORE_SLACK);
    if (arena->failed) return false;
    for (size_t row = 0; row < self->growth.bins->rows; row++) {
        const float *scores = forest->base;
        if (forest->tree_count && row < features->rows) {
            if (row % TILE == 0) {
                pv_features slice = pv_features_slice(features, forest->shape.dense, row,
                                                      rows_in_tile(row / TILE, features->rows));
                pv_forest_score(forest, &slice, NULL, scratch, tile);
            }
            scores = tile + row % TILE * self->labels;
        }
        float *own = self->rows.scores + row * self->rows.score_stride;
        if (self->labels == 2)
            *own = scores[1] - scores[0];
        else
            memcpy(own, scores, self->labels * sizeof *own);
    }
    return true;
}

pv_booster *pv_booster_new(const pv_boosting *given, pv_arena *arena) {
    pv_booster *self = PV_NEW(arena, pv_booster, 1);
    if (!self) return NULL;
    size_t labels = given->examples->shape.labels, rows = padded(given->bins->rows, TILE);
    size_t outputs = labels - (labels == 2 || (given->bins->ordered && labels > 1));
    size_t stride = labels == 2 ? 1 : padded(outputs, PV_GROWTH_PAD);
    size_t score_stride = labels == 2 ? 1 : padded(labels, PV_GROWTH_PAD);
    size_t workers = pv_pool_size(given->pool), shards = rows / TILE / FEWEST_SHARD_TILES + 1;
    if (shards > workers) shards = workers;
    *self = (pv_booster){
        *given,
        {given->bins, pv_growth_kernels_best(), outputs, stride, .jitter = self->jitter},
        .labels = labels,
        .tiles = rows / TILE,
        .weights = PV_NEW(arena, float, rows),
        .truth = labels == 2 ? PV_NEW(arena, float, rows) : NULL,
        .slopes = PV_NEW(arena, float, rows * 2 * stride),
        .lengths = PV_NEW(arena, float, rows),
        .any_label = PV_NEW(arena, uint32_t, pv_mask_words(labels)),
        .tile_lengths = PV_NEW(arena, length_sums, rows / TILE),
        .tile_losses = PV_NEW(arena, pv_shrunk_loss, rows / TILE),
        .shard_sums = PV_NEW(arena, int32_t, shards * (2 * stride + LINE)),
        .room = PV_NEW(arena, double, workers * 3 * TILE * labels)};
    self->rows = (pv_tree_rows){shards,
                                pv_arena_alloc(arena, shards, sizeof *self->rows.spans),
                                PV_NEW(arena, uint32_t, rows),
                                PV_NEW(arena, uint32_t, rows),
                                (int32_t *)self->slopes,
                                PV_NEW(arena, int32_t, 2 * stride),
                                PV_NEW(arena, float, rows *score_stride),
                                score_stride};
    if (arena->failed) return NULL;
    pv_mask_fill(self->any_label, labels);
    weigh_rows(self);
    pv_random random = {0};
    for (size_t i = 0; i < PV_JITTERS; i++)
        self->jitter[i] = (float)-log(-log(pv_random_uniform(&random)));
    const pv_fit_options *options = given->options;
    self->grower = pv_tree_grower_new(&self->growth, &self->rows,
                                      options->leaves ? options->leaves : PV_DEFAULT_LEAVES,
                                      options->depth ? options->depth : DEEPEST, given->pool,
                                      given->forest, given->forest_arena, arena);
    return self->grower && start_scores(self, arena) ? self : NULL;
}
