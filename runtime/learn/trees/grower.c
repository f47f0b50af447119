// Leaf-wise growth on histograms (Ke and others, 2017). Only the lighter side of a split is
// tallied: the other's histogram is what is left of the parent's. A leaf of few rows has none.
#include "runtime/learn/trees/grower.h"

#include <string.h>

#include "runtime/base/mask.h"
#include "runtime/base/random.h"

// Work below the first two, in cells and in sums, is not worth waking threads for.
enum { SHARED_TALLY = 1 << 14, SHARED_SEARCH = 1 << 12, HISTOGRAM_BYTES = 1 << 26, LINE = 16 };

// Newton's step is unbounded where the hessians are small.
#define LONGEST_STEP 2.0F

typedef struct node {
    pv_leaf leaf;
    pv_split split; // its best, until it is made
    int32_t *right_sums;
    pv_row_span (*spans)[PV_ROW_ROLES];
    size_t depth;
} node;

struct pv_tree_grower {
    const pv_growth *growth;
    const pv_tree_rows *rows;
    size_t leaves, depth, lanes;
    pv_pool *pool;
    pv_forest *forest;
    pv_arena *arena;
    uint32_t *word_columns; // the forest's column for each word, plus 1; 0 until it is used
    node *nodes;
    size_t node_count;
    pv_forest_node *made; // the tree's nodes in the forest
    float *values;        // by node, a row's scores
    int32_t **idle;       // histograms
    size_t idle_count;
    int32_t **partial; // by shard, but for the first
    size_t few_rows;   // in the sample: the most that are searched without a histogram
    uint32_t *listed;  // room for them
    int32_t *zeros;    // a histogram

    // The step in hand: `parent` is divided, `tallied` tallied and taken from `rest`, and both
    // searched. Any may be NULL.
    node *parent, *tallied, *rest;
    bool shared;
    size_t parts;
    size_t *part_starts; // columns and words
    pv_split (*found)[2];
    int32_t *room; // by part
};

static void divide(const pv_tree_grower *self, size_t shard) {
    const pv_binned *bins = self->growth->bins;
    const node *parent = self->parent;
    node *sides = &self->nodes[self->node_count - 2];
    size_t column = parent->split.column;
    uint8_t goes_right[PV_COLUMN_BINS];
    for (size_t bin = 0; column < bins->width && bin < bins->columns[column].count; bin++)
        goes_right[bin] = pv_mask_has(parent->split.right, bin);
    for (int role = 0; role < PV_ROW_ROLES; role++) {
        pv_row_span span = parent->spans[shard][role];
        size_t right = pv_binned_partition(bins, column, goes_right, self->rows->order + span.first,
                                           span.count, self->rows->spare + span.first);
        uint32_t left = span.count - (uint32_t)right;
        sides[0].spans[shard][role] = (pv_row_span){span.first, left};
        sides[1].spans[shard][role] = (pv_row_span){span.first + left, (uint32_t)right};
    }
}

static void divide_and_tally(void *context, size_t shard, size_t worker) {
    (void)worker;
    const pv_tree_grower *self = context;
    const pv_growth *growth = self->growth;
    if (self->parent) divide(self, shard);
    if (!self->tallied) return;
    int32_t *histogram =
        self->shared && shard ? self->partial[shard] : self->tallied->leaf.histogram;
    if (self->shared || !shard)
        memset(histogram, 0, growth->bins->slots * self->lanes * sizeof *histogram);
    pv_row_span span = self->tallied->spans[shard][PV_ROWS_SAMPLED];
    growth->kernels->tally(growth->bins, self->rows->slopes, growth->stride,
                           self->rows->order + span.first, span.count, histogram);
}

static void search_part(void *context, size_t part, size_t worker) {
    (void)worker;
    const pv_tree_grower *self = context;
    const pv_growth *growth = self->growth;
    size_t first = self->part_starts[part], end = self->part_starts[part + 1];
    size_t at = pv_binned_slot(growth->bins, first) * self->lanes;
    size_t count = pv_binned_slot(growth->bins, end) * self->lanes - at;
    int32_t *tallied = self->tallied->leaf.histogram + at;
    for (size_t shard = 1; self->shared && shard < self->rows->shards; shard++)
        growth->kernels->add(tallied, self->partial[shard] + at, count);
    if (self->rest) growth->kernels->subtract(self->rest->leaf.histogram + at, tallied, count);
    for (int side = 0; side < 2; side++) {
        const node *searched = side ? self->rest : self->tallied;
        pv_split best = {0};
        if (searched)
            pv_split_find(growth, &searched->leaf, first, end,
                          self->room + part * (self->lanes + LINE), &best);
        self->found[part][side] = best;
    }
}

static void release(pv_tree_grower *self, node *holder) {
    if (holder->leaf.histogram) self->idle[self->idle_count++] = holder->leaf.histogram;
    holder->leaf.histogram = NULL;
}

// When none is idle, the leaf that is least likely to split gives its own up.
static int32_t *take_histogram(pv_tree_grower *self) {
    node *weakest = NULL;
    for (node *at = self->nodes; !self->idle_count && at < self->nodes + self->node_count - 2; at++)
        if (at->leaf.histogram && (!weakest || at->split.gain < weakest->split.gain)) weakest = at;
    if (weakest) release(self, weakest);
    return self->idle[--self->idle_count];
}

static size_t rows_of(const pv_tree_grower *self, const node *at, pv_row_role role) {
    size_t count = 0;
    for (size_t shard = 0; shard < self->rows->shards; shard++)
        count += at->spans[shard][role].count;
    return count;
}

static bool is_small(const pv_tree_grower *self, const node *at) {
    return rows_of(self, at, PV_ROWS_SAMPLED) <= self->few_rows;
}

static void step(pv_tree_grower *self, node *parent, node *tallied, node *rest) {
    self->parent = parent, self->tallied = tallied, self->rest = rest;
    if (tallied) tallied->leaf.histogram = take_histogram(self);
    const pv_binned *bins = self->growth->bins;
    const node *largest = parent ? parent : tallied;
    size_t rows = rows_of(self, largest, PV_ROWS_SAMPLED) + rows_of(self, largest, PV_ROWS_SKIPPED);
    self->shared = rows * (bins->width + 4) > SHARED_TALLY + 4 * bins->slots;
    pv_pool_run(self->shared ? self->pool : NULL, self->rows->shards, divide_and_tally, self);
    if (!tallied) return;
    pv_pool_run(self->pool, self->parts, search_part, self);
    for (int side = 0; side < (rest ? 2 : 1); side++) {
        node *searched = side ? rest : tallied;
        for (size_t part = 0; part < self->parts; part++)
            if (pv_split_beats(&self->found[part][side], &searched->split))
                searched->split = self->found[part][side];
        if (searched->split.gain > 0)
            pv_split_sums(self->growth, &searched->leaf, &searched->split, searched->right_sums);
        if (searched->split.gain == 0 || is_small(self, searched)) release(self, searched);
    }
}

static void search_by_rows(pv_tree_grower *self, node *searched) {
    pv_leaf_rows rows = {self->rows->slopes, self->listed, 0};
    for (size_t shard = 0; shard < self->rows->shards; shard++) {
        pv_row_span span = searched->spans[shard][PV_ROWS_SAMPLED];
        memcpy(rows.rows + rows.count, self->rows->order + span.first,
               span.count * sizeof *rows.rows);
        rows.count += span.count;
    }
    pv_leaf leaf = searched->leaf;
    leaf.histogram = self->zeros;
    pv_split_find_by_rows(self->growth, &leaf, &rows, self->room, &searched->split,
                          searched->right_sums);
}

static node *add_node(pv_tree_grower *self, size_t depth, pv_random *random) {
    self->made[self->node_count] = (pv_forest_node){0};
    node *added = &self->nodes[self->node_count++];
    added->split.gain = 0;
    added->depth = depth;
    added->leaf.seed = pv_random_bits(random);
    return added;
}

// Puts a split in the forest's terms.
static void describe(pv_tree_grower *self, const pv_split *split, pv_forest_node *out) {
    const pv_binned *bins = self->growth->bins;
    pv_forest *forest = self->forest;
    out->gain = split->gain / self->growth->unit / 2;
    if (split->column >= bins->width) {
        size_t word = split->column - bins->width;
        out->column = pv_forest_word_column(forest, bins->words[word], &self->word_columns[word],
                                            self->arena);
        return;
    }
    const pv_binned_column *column = &bins->columns[out->column = split->column];
    out->gap_goes_right = pv_mask_has(split->right, column->count - 1);
    if (column->edges) {
        size_t last = 0;
        while (last + 2 < column->count && !pv_mask_has(split->right, last + 1)) last++;
        out->threshold = pv_mask_has(split->right, 0) ? -INFINITY : column->edges[last];
        return;
    }
    size_t codes = forest->columns[split->column].count;
    out->at = pv_forest_add_words(forest, pv_mask_words(codes), self->arena);
    for (size_t code = 0; code < codes && !self->arena->failed; code++)
        if (pv_mask_has(split->right, column->bin_of_code[code]))
            pv_mask_set(forest->words + out->at, code);
}

static void split(pv_tree_grower *self, node *parent, pv_random *random) {
    const pv_growth *growth = self->growth;
    pv_forest_node *made = &self->made[parent - self->nodes];
    made->left = (uint32_t)self->node_count;
    describe(self, &parent->split, made);
    node *left = add_node(self, parent->depth + 1, random);
    node *right = add_node(self, parent->depth + 1, random);
    int64_t lead = 0;
    for (size_t k = 0; k < self->lanes; k++) {
        right->leaf.sums[k] = parent->right_sums[k];
        left->leaf.sums[k] = parent->leaf.sums[k] - parent->right_sums[k];
        if (k < growth->stride) lead += left->leaf.sums[k] - right->leaf.sums[k];
    }
    pv_split_bound(growth, &parent->leaf, &parent->split, &left->leaf, &right->leaf);
    node *light = lead < 0 ? left : right, *heavy = lead < 0 ? right : left;
    if (self->node_count == 2 * self->leaves - 1 || left->depth == self->depth) {
        release(self, parent);
        step(self, parent, NULL, NULL);
    } else if (is_small(self, parent)) {
        step(self, parent, NULL, NULL);
        search_by_rows(self, left);
        search_by_rows(self, right);
    } else if (parent->leaf.histogram) {
        heavy->leaf.histogram = parent->leaf.histogram;
        parent->leaf.histogram = NULL;
        step(self, parent, light, heavy);
    } else {
        step(self, parent, light, NULL);
        step(self, NULL, heavy, NULL);
    }
    parent->split.gain = 0;
}

// In an ordered model, an output is the rise in score from one label to the next. Its values are
// multiples of 2^-14, whose sums are exact, so that no rounding can break the order.
static void set_values(pv_tree_grower *self, size_t index, double rate) {
    const pv_growth *growth = self->growth;
    const pv_leaf *leaf = &self->nodes[index].leaf;
    size_t labels = self->forest->shape.labels, count = labels == 2 ? 1 : labels;
    float *values = self->values + index * self->rows->score_stride;
    float *outputs = values + count - growth->outputs;
    for (size_t k = 0; k < growth->outputs; k++) {
        outputs[k] = (float)rate * pv_leaf_step(leaf, k, (float)leaf->sums[k] + growth->l2,
                                                (float)leaf->sums[growth->stride + k]);
        if (growth->bins->ordered)
            outputs[k] =
                rintf(outputs[k] / PV_ORDERED_GRAIN) * PV_ORDERED_GRAIN + (k ? outputs[k - 1] : 0);
    }
    self->made[index].at = pv_forest_add_values(self->forest, count, self->arena);
    if (!self->arena->failed)
        memcpy(self->forest->values + self->made[index].at, values, count * sizeof *values);
}

// Rows are marked with their leaves first, so that the scores, which are far larger, go by in
// order.
static void move_scores(void *context, size_t shard, size_t worker) {
    (void)worker;
    const pv_tree_grower *self = context;
    const pv_tree_rows *rows = self->rows;
    uint32_t *leaves = rows->spare;
    size_t first = rows->spans[shard][PV_ROWS_SAMPLED].first, count = 0;
    for (uint32_t i = 0; i < self->node_count; i++) {
        for (int role = 0; role < PV_ROW_ROLES && !self->made[i].left; role++) {
            pv_row_span span = self->nodes[i].spans[shard][role];
            const uint32_t *listed = rows->order + span.first;
            for (size_t at = 0; at < span.count; at++) leaves[listed[at]] = i;
            count += span.count;
        }
    }
    self->growth->kernels->move(rows->scores + first * rows->score_stride, rows->score_stride,
                                leaves + first, count, self->values);
}

bool pv_tree_grower_grow(pv_tree_grower *self, double rate, uint64_t seed) {
    pv_random random = {seed};
    pv_forest *forest = self->forest;
    forest->lanes = NULL;
    self->node_count = 0;
    node *root = add_node(self, 0, &random);
    memcpy(root->spans, self->rows->spans, self->rows->shards * sizeof *root->spans);
    memcpy(root->leaf.sums, self->rows->sums, self->lanes * sizeof(int32_t));
    for (size_t k = 0; k < self->growth->outputs; k++)
        root->leaf.low[k] = -(root->leaf.high[k] = LONGEST_STEP);
    step(self, NULL, root, NULL);
    while (self->node_count < 2 * self->leaves - 1) {
        node *best = root;
        for (node *at = root; at < root + self->node_count; at++)
            if (at->split.gain > best->split.gain) best = at;
        if (best->split.gain == 0) break;
        split(self, best, &random);
    }
    for (size_t i = 0; i < self->node_count; i++) {
        node *at = &self->nodes[i];
        release(self, at);
        self->made[i].cover =
            (float)(rows_of(self, at, PV_ROWS_SAMPLED) + rows_of(self, at, PV_ROWS_SKIPPED));
        if (!self->made[i].left) set_values(self, i, rate);
    }
    int32_t label = forest->shape.labels == 2 ? 1 : PV_FOREST_NONE;
    pv_forest_node *nodes = pv_forest_add_tree(forest, self->node_count, label, self->arena);
    if (nodes) memcpy(nodes, self->made, self->node_count * sizeof *nodes);
    pv_pool_run(self->pool, self->rows->shards, move_scores, self);
    return !self->arena->failed;
}

// The parts follow from the data alone, so that ties fall the same way at any thread count.
static void share_columns(pv_tree_grower *self) {
    const pv_binned *bins = self->growth->bins;
    size_t columns = bins->width + bins->word_count, first = 0;
    for (size_t i = 1; i <= columns; i++) {
        size_t slots = pv_binned_slot(bins, i) - pv_binned_slot(bins, first);
        if (i == columns || (slots * self->lanes >= SHARED_SEARCH && slots >= bins->slots / 64))
            self->part_starts[++self->parts] = first = i;
    }
}

pv_tree_grower *pv_tree_grower_new(const pv_growth *growth, const pv_tree_rows *rows, size_t leaves,
                                   size_t depth, pv_pool *pool, pv_forest *forest,
                                   pv_arena *forest_arena, pv_arena *arena) {
    const pv_binned *bins = growth->bins;
    size_t lanes = 2 * growth->stride, sums = bins->slots * lanes, nodes = 2 * leaves - 1;
    size_t kept = HISTOGRAM_BYTES / sizeof(int32_t) / (sums + 1) + 2;
    pv_tree_grower *self = PV_NEW(arena, pv_tree_grower, 1);
    if (!self) return NULL;
    *self =
        (pv_tree_grower){growth,
                         rows,
                         leaves,
                         depth,
                         lanes,
                         pool,
                         forest,
                         forest_arena,
                         .word_columns = PV_NEW(arena, uint32_t, bins->word_count),
                         .nodes = PV_NEW(arena, node, nodes),
                         .made = PV_NEW(arena, pv_forest_node, nodes),
                         .values = PV_NEW(arena, float, nodes * rows->score_stride),
                         .idle = PV_NEW(arena, int32_t *, leaves),
                         .partial = PV_NEW(arena, int32_t *, rows->shards),
                         .part_starts = PV_NEW(arena, size_t, bins->width + bins->word_count + 1)};
    if (arena->failed) return NULL;
    share_columns(self);
    // Measured: with one output, a histogram's slots cost far less beside a row's cells.
    double cells = (double)bins->width + 1;
    if (bins->starts) cells += (double)bins->starts[bins->rows] / (double)bins->rows;
    self->few_rows = (size_t)((growth->stride == 1 ? 0.5 : 3) * (double)bins->slots / cells);
    self->listed = PV_NEW(arena, uint32_t, self->few_rows);
    self->zeros = PV_NEW(arena, int32_t, sums);
    self->found = pv_arena_alloc(arena, self->parts, sizeof *self->found);
    self->room = PV_NEW(arena, int32_t, self->parts * (lanes + LINE));
    while (self->idle_count < leaves && self->idle_count < kept)
        self->idle[self->idle_count++] = PV_NEW(arena, int32_t, sums);
    for (size_t i = 1; i < rows->shards; i++) self->partial[i] = PV_NEW(arena, int32_t, sums);
    for (node *at = self->nodes; at < self->nodes + nodes; at++) {
        at->leaf.sums = PV_NEW(arena, int32_t, lanes);
        at->leaf.low = PV_NEW(arena, float, growth->outputs);
        at->leaf.high = PV_NEW(arena, float, growth->outputs);
        at->right_sums = PV_NEW(arena, int32_t, lanes);
        at->spans = pv_arena_alloc(arena, rows->shards, sizeof *at->spans);
    }
    for (size_t i = bins->width; i < forest->column_count; i++)
        for (size_t word = 0; word < bins->word_count; word++)
            if (bins->words[word] == forest->columns[i].first)
                self->word_columns[word] = (uint32_t)i + 1;
    return arena->failed ? NULL : self;
}
