// The choice of a split for a leaf, from its histogram.
#ifndef PV_TREES_SPLIT_H
#define PV_TREES_SPLIT_H

#include "runtime/learn/trees/growth_kernels.h"

enum { PV_JITTER_STARTS = 1024, PV_JITTERS = PV_JITTER_STARTS + PV_COLUMN_BINS };

// What holds for a whole tree. Hessians and gains are in the units of its quantised slopes.
typedef struct pv_growth {
    const pv_binned *bins;
    const pv_growth_kernels *kernels;
    size_t outputs, stride;
    float unit; // a slope of 1
    float l2, least;
    float noise;         // what a split gains by chance, for each output
    float temperature;   // 0 takes the best split
    const float *jitter; // PV_JITTERS draws from Gumbel's distribution
} pv_growth;

typedef struct pv_leaf {
    int32_t *sums, *histogram;
    float *low, *high; // by output: the bounds on its step, which keep the order
    uint64_t seed;     // picks the columns that it tries, and their jitter
} pv_leaf;

typedef struct pv_leaf_rows {
    const int32_t *slopes; // of all rows
    uint32_t *rows;
    size_t count;
} pv_leaf_rows;

typedef struct pv_split {
    float gain;      // 0 for none
    float merit;     // the gain with its jitter, by which a leaf's splits compete
    uint32_t column; // past the columns come the words, which go right
    uint32_t right[PV_COLUMN_BINS / 32]; // a bit for each bin
} pv_split;

static inline bool pv_split_beats(const pv_split *own, const pv_split *other) {
    return own->gain > 0 && (other->gain == 0 || own->merit > other->merit);
}

// Newton's step for one output, within the leaf's bounds.
static inline float pv_leaf_step(const pv_leaf *leaf, size_t output, float hessian,
                                 float gradient) {
    float step = -gradient / hessian;
    return step < leaf->low[output]    ? leaf->low[output]
           : step > leaf->high[output] ? leaf->high[output]
                                       : step;
}

// Replaces `best` if a column from `first` up to `end` beats it. `room` is for one slot's sums.
void pv_split_find(const pv_growth *growth, const pv_leaf *leaf, size_t first, size_t end,
                   int32_t *room, pv_split *best);
// The same over all columns, for a leaf with so few rows that most of a histogram would be empty.
// Its `histogram` is zeros, before and after. This also fills the sums of the right side.
void pv_split_find_by_rows(const pv_growth *growth, const pv_leaf *leaf, const pv_leaf_rows *rows,
                           int32_t *room, pv_split *best, int32_t *right_sums);
// The sums of the right side.
void pv_split_sums(const pv_growth *growth, const pv_leaf *leaf, const pv_split *split,
                   int32_t *sums);
// Gives the two sides, whose sums are set, their bounds.
void pv_split_bound(const pv_growth *growth, const pv_leaf *leaf, const pv_split *split,
                    pv_leaf *left, pv_leaf *right);

#endif
