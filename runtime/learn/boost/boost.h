// What the parts of boosting share.
#ifndef PV_BOOST_BOOST_H
#define PV_BOOST_BOOST_H

#include "runtime/learn/boost/kernels.h"
#include "runtime/learn/learner.h"

// ---- bins.c: training rows as histograms see them. A dense feature's values fall into up to 256
// bins. Each of the commonest sparse features has one bin, its slot, for the rows that have it.

enum { PV_MOST_BINS = 256 };

typedef struct pv_bins {
    size_t dense, slot_count;
    // The dense features' bins come first, feature f's from firsts[f]; then, from firsts[dense],
    // the slots.
    uint32_t *firsts;
    float *edges;     // PV_MOST_BINS for each feature: the largest value of each bin but the last
    uint8_t *of_rows; // rows by dense features
    uint32_t *sparse_indexes; // of each slot, rising
    // Row i's slots, rising, are slots[starts[i]] to slots[starts[i + 1] - 1].
    size_t *starts;
    uint32_t *slots;
} pv_bins;

// A bin will hold `width` floats; with very many, there are fewer bins. All lives in the arena.
pv_status pv_bins_make(const pv_examples *examples, size_t width, pv_pool *pool, pv_arena *arena,
                       pv_bins *bins, pv_error *err);

// Columns are the dense features, then the slots. A slot's column is 1 or 0.
static inline unsigned pv_bins_at(const pv_bins *bins, size_t row, size_t column) {
    if (column < bins->dense) return bins->of_rows[row * bins->dense + column];
    unsigned found = 0;
    for (size_t entry = bins->starts[row]; entry < bins->starts[row + 1]; entry++)
        found |= bins->slots[entry] == column - bins->dense;
    return found;
}

// Where a column's bins start. One past the last column gives the number of bins.
static inline size_t pv_bins_first(const pv_bins *bins, size_t column) {
    return column < bins->dense ? bins->firsts[column]
                                : bins->firsts[bins->dense] + column - bins->dense;
}

// ---- tree.c: the shape of one round's tree

typedef struct pv_tree_node {
    uint32_t first, count; // its rows, in the tree's list
    uint32_t child;        // the first of two; 0 in a leaf
    uint32_t column, cut;  // rows whose bin is past `cut` go to the second child
} pv_tree_node;

typedef struct pv_tree {
    pv_tree_node *nodes; // each before its children
    size_t node_count, most_nodes;
    uint32_t *rows;
} pv_tree;

typedef struct pv_tree_source {
    const pv_boost_kernels *kernels;
    const pv_bins *bins;
    const float *weights; // rows by `width`; the caller changes them between trees
    const int32_t *truth;
    size_t rows, width, depth;
    uint64_t seed;
    pv_pool *pool;
} pv_tree_source;

typedef struct pv_grower pv_grower;

// Grows trees in `tree`. It borrows all that it is given. NULL when memory runs out.
pv_grower *pv_grower_new(const pv_tree_source *source, pv_tree *tree, pv_arena *arena);
// Replaces the tree with one for the present weights.
void pv_grower_grow(pv_grower *grower);

// ---- forest.c: trees, stored and scoring. They are written as bytes and read from those, so a
// forest that was just trained is the same as one that was loaded.

enum { PV_MOST_TREE_DEPTH = 24 };

// A forest is this, as a u32; then its trees; then a u64 of 0.
enum { PV_VOTERS_VERSION = 1 };
// `votes` has `width` floats for each leaf. Each of them moves h by `step`.
void pv_voters_write_tree(pv_buffer *out, const pv_tree *grown, const pv_bins *bins,
                          const float *votes, size_t width, size_t labels, float step);

void pv_voters_encode(const void *weights, pv_buffer *out);
pv_status pv_voters_decode(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                           void **weights, pv_error *err);
size_t pv_voters_scratch_size(const void *weights, size_t rows);
// A score is 2h: the objective is least where h is half the log of the odds, so the softmax of
// these scores estimates probabilities.
void pv_voters_score(const void *weights, const pv_features *features, const uint32_t *masks,
                     void *scratch, float *scores);

#endif
