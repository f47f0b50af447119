// Boosted trees, stored and scoring. They are written as bytes and read from those, so a forest
// that was just trained is the same as one that was loaded.
#ifndef PV_BOOST_FOREST_H
#define PV_BOOST_FOREST_H

#include "runtime/learn/learner.h"

enum { PV_MOST_TREE_DEPTH = 24 };

// A forest is its head, each tree's head and nodes, and its end. Nodes come before their children.
void pv_forest_write_head(pv_buffer *out);
// Each of the tree's votes moves h by `step`.
void pv_forest_write_tree(pv_buffer *out, size_t node_count, float step);
// Rows with more than `threshold` go to the node after `child`. Sparse features follow the dense
// ones, and count as 1 or 0.
void pv_forest_write_split(pv_buffer *out, uint32_t child, uint32_t feature, float threshold);
void pv_forest_write_leaf(pv_buffer *out, const float *votes, size_t labels);
void pv_forest_write_end(pv_buffer *out);

void pv_forest_encode(const void *weights, pv_buffer *out);
pv_status pv_forest_decode(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                           void **weights, pv_error *err);
size_t pv_forest_scratch_size(const void *weights, size_t rows);
// A score is 2h: the objective is least where h is half the log of the odds, so the softmax of
// these scores estimates probabilities.
void pv_forest_score(const void *weights, const pv_features *features, const uint32_t *masks,
                     void *scratch, float *scores);

#endif
