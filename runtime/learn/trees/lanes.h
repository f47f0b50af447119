// A forest arranged so that one vector instruction tests a split on many rows.
//
// A *lane* holds a byte for each row of a block. That of a number says how many of up to 255
// thresholds the cell is above; that of a category has a bit for each of up to 7 splits. Every
// split is then `(byte & mask) > threshold`.
#ifndef PV_TREES_LANES_H
#define PV_TREES_LANES_H

#include "runtime/learn/trees/forest.h"

enum {
    PV_LANE_ROWS = 128,
    PV_LANE_THRESHOLDS = 255,
    PV_LANE_LEAVES = 256,
    PV_LANE_FLOATS = 8,
    PV_LANE_GROUP = 16
};

typedef struct pv_lane {
    uint32_t column;
    // For a number: rising, in `groups` of 16, and padded with at least one infinity. Before them
    // stand 16 pivots: the last of each group, and then infinities.
    const float *thresholds;
    size_t groups;
    int8_t gap, absent; // for a missing cell, and for a row with none of its sparse features
    // For a category: the byte of each value and then of a missing cell, padded to a multiple of
    // 16; and where a block's codes for its column start.
    int8_t *by_code;
    size_t codes;
} pv_lane;

// Leaves are numbered from the left, and splits stand in preorder. So while a tree is run, a row is
// at a split exactly if the leftmost leaf still open to it is that split's.
typedef struct pv_lane_split {
    uint32_t bytes; // where its lane starts
    int8_t mask, threshold;
    uint8_t leftmost, right; // the first leaf under it, and under its right child
} pv_lane_split;

typedef struct pv_lane_tree {
    const pv_lane_split *splits;
    size_t split_count;
    int32_t label;
    bool has_categories; // If not, no split needs its mask.
    const float *values; // by leaf: one for `label`, or else a whole row of sums
} pv_lane_tree;

typedef struct pv_lanes {
    pv_lane *lanes; // in the order of their columns
    size_t count;
    uint32_t *starts;  // for each column its first lane, and one more
    size_t code_count; // in a block: PV_LANE_ROWS for each category that has lanes
    pv_lane_tree *trees;
    size_t width; // of a row of sums
    const struct pv_lane_kernels *kernels;
} pv_lanes;

typedef struct pv_lane_kernels {
    void (*fill_numbers)(const pv_lane *lane, const float *cells, size_t stride, size_t rows,
                         int8_t *out);
    // Looks up a whole block's codes, which are below `count`.
    void (*fill_codes)(const int8_t *by_code, size_t count, const uint32_t *codes, int8_t *out);
    // Adds every tree to the sums of a block of rows.
    void (*add_trees)(const pv_lanes *self, size_t tree_count, const int8_t *bytes, size_t rows,
                      float *sums);
} pv_lane_kernels;

extern const pv_lane_kernels pv_lanes_portable, pv_lanes_avx2;

// Sets `forest->lanes`, to NULL if a tree has too many leaves. False when memory runs out.
bool pv_forest_make_lanes(pv_forest *forest, pv_arena *arena);

#endif
