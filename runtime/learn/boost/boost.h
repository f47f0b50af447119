// What the parts of boosting share.
#ifndef PV_BOOST_BOOST_H
#define PV_BOOST_BOOST_H

#include "runtime/learn/boost/kernels.h"
#include "runtime/learn/trees/bins.h"

enum { PV_MOST_TREE_DEPTH = 24 };

// ---- tree.c: the shape of one round's tree

typedef struct pv_boost_node {
    uint32_t first, count; // its rows, in the tree's list
    uint32_t child;        // the first of two; 0 in a leaf
    uint32_t column, cut;  // rows whose bin is past `cut` go to the second child
    float gain;            // what the cut adds to the sum that the tree maximises
} pv_boost_node;

typedef struct pv_boost_tree {
    pv_boost_node *nodes; // each before its children
    size_t node_count, most_nodes;
    uint32_t *rows;
} pv_boost_tree;

typedef struct pv_boost_source {
    const pv_boost_kernels *kernels;
    const pv_binned *bins;
    const float *weights; // rows by `width`; the caller changes them between trees
    const int32_t *truth;
    size_t rows, width, depth;
    uint64_t seed;
    pv_pool *pool;
} pv_boost_source;

typedef struct pv_boost_grower pv_boost_grower;

// Grows trees in `tree`. It borrows all that it is given. NULL when memory runs out.
pv_boost_grower *pv_boost_grower_new(const pv_boost_source *source, pv_boost_tree *tree,
                                     pv_arena *arena);
// Replaces the tree with one for the present weights.
void pv_boost_grower_grow(pv_boost_grower *grower);

// ---- stored.c: the weights, which are a pv_forest

void pv_boost_encode(const void *weights, pv_buffer *out);
pv_status pv_boost_decode(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                          void **weights, pv_error *err);

#endif
