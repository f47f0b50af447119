// Runs a forest's trees on a block of lanes. It is built for each instruction set, under the name
// PV_LANES_KERNEL. Each row's sums take the trees in order, as a walk does, so they have its bits.
#include "runtime/learn/trees/lanes.h"

#ifdef __AVX2__
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif
// Each split waits for the one before it, so several vectors of rows go side by side.
enum { VECTORS = 4, GROUP_ROWS = VECTORS * VECTOR_BYTES };

typedef int8_t bytes_vector __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));
typedef float floats_vector __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));

static inline void find_leaves(const pv_lane_tree *tree, const int8_t *bytes, uint8_t *out) {
    bytes_vector leaves[VECTORS] = {0};
    for (const pv_lane_split *split = tree->splits; split < tree->splits + tree->split_count;
         split++) {
        const bytes_vector *lane = (const bytes_vector *)(bytes + split->bytes);
        int8_t leftmost = (int8_t)split->leftmost, right = (int8_t)split->right;
#pragma GCC unroll 4
        for (size_t i = 0; i < VECTORS; i++) {
            bytes_vector moves =
                ((lane[i] & split->mask) > split->threshold) & (leaves[i] == leftmost);
            leaves[i] = (moves & right) | (~moves & leaves[i]);
        }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < VECTORS; i++) ((bytes_vector *)out)[i] = leaves[i];
}

void PV_LANES_KERNEL(const pv_lanes *self, size_t tree_count, const int8_t *bytes, size_t rows,
                     float *sums) {
    size_t width = self->width;
    uint8_t leaves[GROUP_ROWS];
    for (size_t first = 0; first < rows; first += GROUP_ROWS, sums += GROUP_ROWS * width) {
        size_t count = rows - first < GROUP_ROWS ? rows - first : GROUP_ROWS;
        for (const pv_lane_tree *tree = self->trees; tree != self->trees + tree_count; tree++) {
            const float *values = tree->values;
            find_leaves(tree, bytes + first, leaves);
            if (tree->label != PV_FOREST_NONE) {
                float *sum = sums + tree->label;
#pragma GCC unroll 8
                for (size_t row = 0; row < count; row++, sum += width) *sum += values[leaves[row]];
                continue;
            }
            for (size_t at = 0; at < width; at += VECTOR_BYTES / sizeof(float))
#pragma GCC unroll 4
                for (size_t row = 0; row < count; row++)
                    *(floats_vector *)(sums + row * width + at) +=
                        *(const floats_vector *)(values + leaves[row] * width + at);
        }
    }
}
