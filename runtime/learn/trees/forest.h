// A sum of decision trees: the weights of `boost`, and of `trees`, whether trained or imported.
// A row's scores are `base` plus the values of the leaves that it reaches.
#ifndef PV_TREES_FOREST_H
#define PV_TREES_FOREST_H

#include <math.h>

#include "runtime/learn/encoding/encoding.h"
#include "runtime/learn/learner.h"

// An ordered forest's values are multiples of this or more, so that their float sums are exact.
#define PV_ORDERED_GRAIN 0x1p-14F

enum { PV_FOREST_NONE = -1, PV_FOREST_DEEPEST = 1024 };

typedef enum pv_forest_kind {
    PV_FOREST_NUMBER,   // dense feature `first`; NaN where the row has the sparse feature `gap`
    PV_FOREST_CATEGORY, // which of the `count` sparse features from `first` it has; NaN for none
    PV_FOREST_SPARSE,   // the value of sparse feature `first`; 0 where the row lacks it
} pv_forest_kind;

// What a split reads: one float for each row, its cell. No two columns share a sparse feature.
typedef struct pv_forest_column {
    uint32_t kind, first, count;
    int32_t gap; // or PV_FOREST_NONE
} pv_forest_column;

typedef struct pv_forest_node {
    // Its place in its tree, after its parent. The right child is next to it. 0 in a leaf.
    uint32_t left;
    uint32_t column;
    float threshold; // but for a category: cells above it go right
    // In a leaf: its place in `values`. For a category: that in `words` of a bit for each value,
    // set for those that go right.
    uint32_t at;
    uint32_t gap_goes_right;
    float cover; // the training rows that reached it, or their weight
    float gain;  // what the split took off the loss
} pv_forest_node;

typedef struct pv_forest_tree {
    uint32_t first, count; // its nodes, the root first
    int32_t label;         // that its leaves add to; with PV_FOREST_NONE each has a value for all
} pv_forest_tree;

// Starts as {shape}. Its arrays are in one arena, and grow by PV_PUSH or the calls below.
typedef struct pv_forest {
    pv_feature_shape shape;
    float *base; // by label
    pv_forest_column *columns;
    pv_forest_tree *trees;
    pv_forest_node *nodes;
    uint32_t *words;
    float *values;
    size_t column_count, tree_count, node_count, word_count, value_count;
    // pv_forest_finish sets the rest.
    int32_t *column_of_sparse;    // by sparse feature, or PV_FOREST_NONE
    const struct pv_lanes *lanes; // NULL if its trees are only walked
} pv_forest;

// An empty forest with a base of zeros. It has a column for each dense feature, in their order, and
// then one for each category or bool of the encoding, which may be NULL. NULL when memory runs out.
pv_forest *pv_forest_new(const pv_feature_shape *shape, const pv_encoding *encoding,
                         pv_arena *arena);
// Append `count` zeros to `values` or `words`, and return where they start. Check the arena.
uint32_t pv_forest_add_values(pv_forest *forest, size_t count, pv_arena *arena);
uint32_t pv_forest_add_words(pv_forest *forest, size_t count, pv_arena *arena);
// Appends a tree, and returns its nodes, which are zeros. NULL when memory runs out.
pv_forest_node *pv_forest_add_tree(pv_forest *forest, size_t count, int32_t label, pv_arena *arena);
// The column of a sparse feature, added on first use. `*known` starts as 0, and remembers it, plus
// 1. Check the arena.
uint32_t pv_forest_word_column(pv_forest *forest, uint32_t feature, uint32_t *known,
                               pv_arena *arena);
// A copy that can grow apart, and needs finishing. NULL when memory runs out.
pv_forest *pv_forest_copy(const pv_forest *forest, pv_arena *arena);
// Readies it for scoring, anew after any change. It trusts nothing: PV_ERROR_FORMAT if it is no
// forest over its shape.
pv_status pv_forest_finish(pv_forest *forest, pv_arena *arena, pv_error *err);

// How many values each of a tree's leaves has.
static inline size_t pv_forest_width(const pv_forest *forest, const pv_forest_tree *tree) {
    return tree->label == PV_FOREST_NONE ? forest->shape.labels : 1;
}

// Fills one row's cell of each column.
void pv_forest_cells(const pv_forest *forest, const pv_features *features, size_t row,
                     float *cells);

static inline bool pv_forest_goes_right(const pv_forest *forest, const pv_forest_node *node,
                                        const float *cells) {
    float cell = cells[node->column];
    if (isnan(cell)) return node->gap_goes_right;
    if (forest->columns[node->column].kind != PV_FOREST_CATEGORY) return cell > node->threshold;
    return forest->words[node->at + (uint32_t)cell / 32] >> (uint32_t)cell % 32 & 1;
}

// Members of a pv_learner whose `weights` are a finished pv_forest.
void pv_forest_encode(const void *weights, pv_buffer *out);
pv_status pv_forest_decode(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                           void **weights, pv_error *err);
size_t pv_forest_scratch_size(const void *weights, size_t rows);
void pv_forest_score(const void *weights, const pv_features *features, const uint32_t *masks,
                     void *scratch, float *scores);
// This takes any forest that was grown here, and `offsets` may be NULL. The values of an ordered
// one are put on a grid on which every sum is exact.
void *pv_forest_rescale(const void *weights, double scale, const double *offsets, bool ordered,
                        pv_arena *arena);
double pv_forest_factors(const void *weights, const pv_usual *usual, const pv_features *row,
                         pv_contrast contrast, double *by_feature, pv_arena *arena);
void pv_forest_importances(const void *weights, const pv_encoding *encoding, const pv_usual *usual,
                           double *by_feature, pv_arena *arena);

#define PV_FOREST_METHODS                                                                          \
    .scratch_size = pv_forest_scratch_size, .score = pv_forest_score,                              \
    .rescale = pv_forest_rescale, .factors = pv_forest_factors,                                    \
    .importances = pv_forest_importances

#endif
