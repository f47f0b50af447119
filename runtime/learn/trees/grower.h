// Grows one tree at a time, always splitting the leaf that gains most.
#ifndef PV_TREES_GROWER_H
#define PV_TREES_GROWER_H

#include "runtime/learn/trees/split.h"

// The sample shapes the tree. The other rows only follow it, to have their scores moved.
typedef enum pv_row_role {
    PV_ROWS_SAMPLED,
    PV_ROWS_SKIPPED,
    PV_ROWS_HELD,
    PV_ROW_ROLES
} pv_row_role;

typedef struct pv_row_span {
    uint32_t first, count;
} pv_row_span;

// The rows of a tree. A shard is a run of them that one thread takes, and lists in the same run of
// `order`.
typedef struct pv_tree_rows {
    size_t shards;
    pv_row_span (*spans)[PV_ROW_ROLES]; // by shard: where `order` lists them
    uint32_t *order, *spare;
    const int32_t *slopes;
    int32_t *sums; // of the sample
    float *scores; // by row: one for two labels, and else `score_stride`
    size_t score_stride;
} pv_tree_rows;

typedef struct pv_tree_grower pv_tree_grower;

// It borrows all that it is given. The forest grows in `forest_arena`. NULL when memory runs out.
pv_tree_grower *pv_tree_grower_new(const pv_growth *growth, const pv_tree_rows *rows, size_t leaves,
                                   size_t depth, pv_pool *pool, pv_forest *forest,
                                   pv_arena *forest_arena, pv_arena *arena);
// Adds a tree to the forest, and its values to the scores. False when memory runs out.
bool pv_tree_grower_grow(pv_tree_grower *self, double rate, uint64_t seed);

#endif
