// Fills a block's lanes and runs a forest's trees on them. It is built for each instruction set,
// and chosen by PV_LANES_USE. Each row's sums take the trees in order, so they have the bits of a
// walk's.
#include "runtime/learn/trees/lanes.h"

#ifdef __AVX2__
#include <immintrin.h>
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif
// Each split waits for the one before it, so several vectors of rows go side by side.
enum { VECTORS = 4, GROUP_ROWS = VECTORS * VECTOR_BYTES };

typedef int8_t bytes_vector __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));
typedef float floats_vector __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));

// How many of 16 rising thresholds the cell is above.
static inline size_t rank_in_group(const float *thresholds, float cell) {
#ifdef __AVX2__
    const floats_vector *both = (const floats_vector *)thresholds;
    __m256i above = _mm256_packs_epi32((__m256i)(cell > both[0]), (__m256i)(cell > both[1]));
    return (size_t)__builtin_popcount((unsigned)_mm256_movemask_epi8(above)) / 2;
#else
    const floats_vector *all = (const floats_vector *)thresholds;
    __typeof__(cell > *all) above =
        (cell > all[0]) + (cell > all[1]) + (cell > all[2]) + (cell > all[3]);
    return (size_t) - (above[0] + above[1] + above[2] + above[3]);
#endif
}

// Less 128, since vector instructions compare bytes as signed.
static void fill_numbers(const pv_lane *lane, const float *cells, size_t stride, size_t rows,
                         int8_t *restrict out) {
    const float *thresholds = lane->thresholds, *pivots = thresholds - PV_LANE_GROUP;
    bool grouped = lane->groups > 1;
    for (size_t row = 0; row < rows; row++) {
        float cell = cells[row * stride];
        size_t first = grouped ? rank_in_group(pivots, cell) * PV_LANE_GROUP : 0;
        out[row] = (int8_t)((int)(first + rank_in_group(thresholds + first, cell)) + INT8_MIN);
    }
}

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

static void add_trees(const pv_lanes *self, size_t tree_count, const int8_t *bytes, size_t rows,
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

void PV_LANES_USE(pv_lanes *lanes) {
    lanes->fill_numbers = fill_numbers;
    lanes->add_trees = add_trees;
}
