// The best split of a leaf, from its histogram.
#ifndef PV_TREES_SPLIT_H
#define PV_TREES_SPLIT_H

#include "runtime/learn/trees/growth_kernels.h"

// What holds for a whole tree. Hessians and gains are in the units of its quantised slopes.
typedef struct pv_growth {
    const pv_binned *bins;
    const pv_growth_kernels *kernels;
    size_t outputs, stride;
    float unit; // a slope of 1
    float l2, least;
} pv_growth;

typedef struct pv_leaf {
    int32_t *sums, *histogram;
    float *low, *high; // by output: the bounds on its step, which keep the order
    uint64_t seed;     // picks the columns that it tries
} pv_leaf;

typedef struct pv_split {
    float gain;                          // 0 for none
    uint32_t column;                     // past the columns come the words, which go right
    uint32_t right[PV_COLUMN_BINS / 32]; // a bit for each bin
} pv_split;

// Newton's step for one output, within the leaf's bounds.
static inline float pv_leaf_step(const pv_leaf *leaf, size_t output, float hessian,
                                 float gradient) {
    float step = -gradient / hessian;
    return step < leaf->low[output]    ? leaf->low[output]
           : step > leaf->high[output] ? leaf->high[output]
                                       : step;
}

// Replaces `best` if a column from `first` up to `end` gains more. `room` is for one slot's sums.
void pv_split_find(const pv_growth *growth, const pv_leaf *leaf, size_t first, size_t end,
                   int32_t *room, pv_split *best);
// The sums of the right side.
void pv_split_sums(const pv_growth *growth, const pv_leaf *leaf, const pv_split *split,
                   int32_t *sums);
// Gives the two sides, whose sums are set, their bounds.
void pv_split_bound(const pv_growth *growth, const pv_leaf *leaf, const pv_split *split,
                    pv_leaf *left, pv_leaf *right);

#endif
