// A forest's scores, a row at a time.
#include "runtime/learn/trees/forest.h"

size_t pv_forest_scratch_size(const void *weights, size_t rows) {
    (void)rows;
    return ((const pv_forest *)weights)->column_count * sizeof(float);
}

void pv_forest_score(const void *weights, const pv_features *features, const uint32_t *masks,
                     void *scratch, float *scores) {
    (void)masks; // The walk is most of the work, and is the same for all labels.
    const pv_forest *forest = weights;
    size_t labels = forest->shape.labels;
    for (size_t row = 0; row < features->rows; row++, scores += labels) {
        pv_forest_cells(forest, features, row, scratch);
        memcpy(scores, forest->base, labels * sizeof *scores);
        for (size_t i = 0; i < forest->tree_count; i++) {
            const pv_forest_tree *tree = &forest->trees[i];
            const pv_forest_node *root = &forest->nodes[tree->first], *node = root;
            while (node->left)
                node = root + node->left + pv_forest_goes_right(forest, node, scratch);
            if (tree->label != PV_FOREST_NONE) {
                scores[tree->label] += forest->values[node->at];
                continue;
            }
            for (size_t label = 0; label < labels; label++)
                scores[label] += forest->values[node->at + label];
        }
    }
}
