// Grows a tree greedily.
//   maximise  sum over leaves and labels of |the signed weights of the leaf's rows|
// which is twice the edge that the best votes have. Cuts are found on histograms. Only the smaller
// child's is counted: the other's is what remains of its parent's. Threads share out the columns,
// and every sum runs over the rows in order.
#include "runtime/learn/boost/boost.h"

#include <assert.h>
#include <string.h>

#include "runtime/base/random.h"

enum { MOST_PIECE_FEATURES = 16, LINE_FLOATS = 16 };
// All weights add up to about 1, so a smaller gain is rounding.
#define LEAST_GAIN 1e-7F

typedef struct choice {
    float size; // the sum to maximise, over the two sides
    uint32_t column, cut;
} choice;

// Columns of one kind, from `first` to `end` - 1.
typedef struct piece {
    size_t first, end;
    choice best[2]; // for the counted node, and for the rest
} piece;

// A node with its sums.
typedef struct branch {
    pv_boost_node *node;
    float *total, *histogram;
    choice best;
} branch;

struct pv_boost_grower {
    pv_boost_source source;
    pv_boost_tree *tree;
    pv_random random;
    piece *pieces;
    size_t piece_count;
    uint32_t *spare_rows, every_bin[PV_COLUMN_BINS];
    float *stack; // a total and a histogram for each branch that is open
    size_t stack_step;
    float *scratch;         // for each worker
    branch *counted, *rest; // what the pieces work on; `rest` may be NULL
};

static void cut_pieces(pv_boost_grower *self, size_t first, size_t count, size_t pieces,
                       pv_arena *arena) {
    if (pieces > count) pieces = count;
    for (size_t at = 0; at < pieces; at++) {
        piece *next = PV_PUSH(arena, self->pieces, self->piece_count);
        if (!next) return;
        next->first = first + at * count / pieces;
        next->end = first + (at + 1) * count / pieces;
    }
}

pv_boost_grower *pv_boost_grower_new(const pv_boost_source *source, pv_boost_tree *tree,
                                     pv_arena *arena) {
    pv_boost_grower *self = PV_NEW(arena, pv_boost_grower, 1);
    if (!self) return NULL;
    assert(source->depth <= PV_MOST_TREE_DEPTH); // The table of options sees to it.
    const pv_binned *bins = source->bins;
    size_t threads = pv_pool_size(source->pool), levels = 1;
    // Each open branch has at most half the rows of the one before.
    while (levels < source->depth && source->rows >> levels) levels++;
    size_t leaves = (size_t)1 << source->depth;
    *tree = (pv_boost_tree){.most_nodes = 2 * (leaves < source->rows ? leaves : source->rows)};
    tree->nodes = PV_NEW(arena, pv_boost_node, tree->most_nodes);
    tree->rows = PV_NEW(arena, uint32_t, source->rows);
    *self = (pv_boost_grower){
        .source = *source,
        .tree = tree,
        .random = {source->seed},
        .spare_rows = PV_NEW(arena, uint32_t, source->rows),
        .stack_step = (1 + bins->slots) * source->width,
        .scratch = PV_NEW(arena, float, (source->width + LINE_FLOATS) * threads),
    };
    self->stack = pv_arena_alloc(arena, levels, self->stack_step * sizeof(float));
    for (uint32_t bin = 0; bin < PV_COLUMN_BINS; bin++) self->every_bin[bin] = bin;
    size_t narrow = (bins->width + MOST_PIECE_FEATURES - 1) / MOST_PIECE_FEATURES;
    cut_pieces(self, bins->width, bins->word_count, threads, arena);
    cut_pieces(self, 0, bins->width, narrow > threads ? narrow : threads, arena);
    return arena->failed ? NULL : self;
}

static pv_weighed_rows rows_of(const pv_boost_grower *self, const pv_boost_node *node) {
    return (pv_weighed_rows){self->source.weights, self->source.width,
                             self->tree->rows + node->first, node->count};
}

static void count_piece(void *context, size_t task, size_t worker) {
    (void)worker;
    const pv_boost_grower *self = context;
    const piece *part = &self->pieces[task];
    const pv_binned *bins = self->source.bins;
    const pv_boost_kernels *kernels = self->source.kernels;
    pv_weighed_rows rows = rows_of(self, self->counted->node);
    size_t first = pv_binned_slot(bins, part->first), end = pv_binned_slot(bins, part->end);
    float *histogram = self->counted->histogram;
    memset(histogram + first * rows.width, 0, (end - first) * rows.width * sizeof(float));
    if (part->first < bins->width)
        kernels->count_dense(rows, bins->by_row + part->first, bins->width,
                             bins->first_slots + part->first, part->end - part->first, histogram);
    else
        kernels->count_sparse(rows, bins->starts, bins->entries, (uint32_t)first, (uint32_t)end,
                              histogram);
    if (self->rest)
        kernels->subtract(self->rest->histogram + first * rows.width,
                          histogram + first * rows.width, (end - first) * rows.width);
}

// Ties go to the first column, however the columns are shared out.
static choice better(choice held, choice other) {
    bool wins = other.size > held.size || (other.size == held.size && other.column < held.column);
    return wins ? other : held;
}

static choice best_in_piece(const pv_boost_grower *self, const piece *part, const branch *current,
                            size_t worker) {
    const pv_binned *bins = self->source.bins;
    size_t width = self->source.width;
    float *scratch = self->scratch + worker * (width + LINE_FLOATS);
    choice best = {0};
    for (size_t column = part->first; column < part->end; column++) {
        size_t first = pv_binned_slot(bins, column), cut = 0;
        size_t cuts = column < bins->width ? bins->columns[column].count - 2 : 1;
        if (cuts == 0) continue;
        float size = self->source.kernels->best_cut(current->histogram + first * width, cuts,
                                                    current->total, width, scratch, &cut);
        best = better(best, (choice){size, (uint32_t)column, (uint32_t)cut});
    }
    return best;
}

static void search_piece(void *context, size_t task, size_t worker) {
    const pv_boost_grower *self = context;
    piece *part = &self->pieces[task];
    part->best[0] = best_in_piece(self, part, self->counted, worker);
    if (self->rest) part->best[1] = best_in_piece(self, part, self->rest, worker);
}

// Fills in the sums of `counted`, takes them from those of `rest`, and finds the best cut of each.
static void search(pv_boost_grower *self, branch *counted, branch *rest) {
    const pv_boost_source *source = &self->source;
    self->counted = counted;
    self->rest = rest;
    pv_pool_run(source->pool, self->piece_count, count_piece, self);
    // Each row is in one bin of the first column, so those few add up to the total.
    pv_weighed_rows terms = rows_of(self, counted->node);
    if (source->bins->width)
        terms = (pv_weighed_rows){counted->histogram, source->width, self->every_bin,
                                  source->bins->columns[0].count};
    source->kernels->sum(terms, counted->total);
    if (rest) source->kernels->subtract(rest->total, counted->total, source->width);
    pv_pool_run(source->pool, self->piece_count, search_piece, self);
    for (size_t at = 0; at < self->piece_count; at++) {
        counted->best = better(counted->best, self->pieces[at].best[0]);
        if (rest) rest->best = better(rest->best, self->pieces[at].best[1]);
    }
}

// Gives the node two children, unless one would be empty. Rows keep their order.
static bool split(pv_boost_grower *self, pv_boost_node *node, choice how, float gain) {
    pv_boost_tree *tree = self->tree;
    uint8_t goes_right[PV_COLUMN_BINS];
    memset(goes_right, 1, sizeof goes_right);
    memset(goes_right, 0, how.cut + 1);
    uint32_t count = node->count;
    uint32_t high =
        (uint32_t)pv_binned_partition(self->source.bins, how.column, goes_right,
                                      tree->rows + node->first, count, self->spare_rows);
    uint32_t low = count - high;
    if (!low || !high) return false;
    *node =
        (pv_boost_node){node->first, count, (uint32_t)tree->node_count, how.column, how.cut, gain};
    tree->nodes[tree->node_count++] = (pv_boost_node){.first = node->first, .count = low};
    tree->nodes[tree->node_count++] = (pv_boost_node){.first = node->first + low, .count = high};
    return true;
}

static bool tell_apart(pv_boost_grower *self, size_t one, size_t other, choice *how) {
    const pv_binned *bins = self->source.bins;
    uint32_t found = 0;
    size_t own = bins->starts ? bins->starts[one + 1] - bins->starts[one] : 0;
    size_t others = bins->starts ? bins->starts[other + 1] - bins->starts[other] : 0;
    for (size_t at = 0; at < bins->width + own + others; at++) {
        size_t column = at;
        if (at >= bins->width) {
            size_t word = at - bins->width;
            size_t entry = word < own ? bins->starts[one] + word : bins->starts[other] + word - own;
            column = bins->width + bins->entries[entry] - bins->first_slots[bins->width];
        }
        unsigned a = pv_binned_at(bins, one, column), b = pv_binned_at(bins, other, column);
        if (a != b && pv_random_below(&self->random, ++found) == 0)
            *how = (choice){0, (uint32_t)column, (a + b - 1) / 2};
    }
    return found > 0;
}

// Where no one cut gains, as under an exclusive or, two may. This parts two rows whose labels
// differ, on a column drawn at random.
static bool guess_cut(pv_boost_grower *self, const pv_boost_node *node, choice *how) {
    const uint32_t *rows = self->tree->rows + node->first;
    uint32_t one = rows[pv_random_below(&self->random, node->count)];
    size_t start = pv_random_below(&self->random, node->count);
    for (size_t step = 0; step < node->count; step++) {
        uint32_t other = rows[start + step - (start + step < node->count ? 0 : node->count)];
        if (self->source.truth[other] != self->source.truth[one])
            return tell_apart(self, one, other, how);
    }
    return false;
}

static bool split_branch(pv_boost_grower *self, const branch *current, size_t depth_left) {
    float whole = 0;
    for (size_t at = 0; at < self->source.width; at++) whole += fabsf(current->total[at]);
    if (current->best.size > whole + LEAST_GAIN &&
        split(self, current->node, current->best, current->best.size - whole))
        return true;
    choice guess = {0};
    return depth_left > 1 && guess_cut(self, current->node, &guess) &&
           split(self, current->node, guess, 0);
}

static void grow(pv_boost_grower *self, branch current, size_t depth_left) {
    while (split_branch(self, &current, depth_left) && --depth_left > 0) {
        pv_boost_node *children = &self->tree->nodes[current.node->child];
        bool first_is_larger = children[0].count > children[1].count;
        branch smaller = {.node = &children[first_is_larger],
                          .total = current.total + self->stack_step,
                          .histogram = current.histogram + self->stack_step};
        current.node = &children[!first_is_larger];
        current.best = (choice){0};
        search(self, &smaller, &current);
        grow(self, smaller, depth_left);
    }
}

void pv_boost_grower_grow(pv_boost_grower *grower) {
    pv_boost_tree *tree = grower->tree;
    for (size_t row = 0; row < grower->source.rows; row++) tree->rows[row] = (uint32_t)row;
    tree->nodes[0] = (pv_boost_node){.count = (uint32_t)grower->source.rows};
    tree->node_count = 1;
    branch root = {.node = tree->nodes,
                   .total = grower->stack,
                   .histogram = grower->stack + grower->source.width};
    search(grower, &root, NULL);
    grow(grower, root, grower->source.depth);
}
