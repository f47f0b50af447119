// Fills a block's lanes and runs a forest's trees on them. It is built for each instruction set.
// Each row's sums take the trees in order, so they have the bits of a walk's.
#include "runtime/learn/trees/lanes.h"

#ifdef __AVX2__
#include <immintrin.h>
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif
// Each split waits for the one before it, so several vectors of rows go side by side.
enum { VECTORS = 4, GROUP_ROWS = VECTORS * VECTOR_BYTES, RUN = 4 };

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

static void fill_codes(const int8_t *by_code, size_t count, const uint32_t *codes,
                       int8_t *restrict out) {
    size_t row = 0;
#ifdef __AVX2__
    // A shuffle looks 32 rows up among 16 codes, and gives 0 where an index has its top bit.
    enum { MOST_SHUFFLED = 128 };
    for (; count <= MOST_SHUFFLED && row < PV_LANE_ROWS; row += VECTOR_BYTES) {
        const __m256i_u *wide = (const __m256i_u *)(codes + row);
        __m256i narrow = _mm256_packus_epi16(_mm256_packus_epi32(wide[0], wide[1]),
                                             _mm256_packus_epi32(wide[2], wide[3]));
        narrow = _mm256_permutevar8x32_epi32(narrow, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
        __m256i found = _mm256_setzero_si256();
        for (size_t first = 0; first < count; first += PV_LANE_GROUP) {
            __m256i group = _mm256_broadcastsi128_si256(*(const __m128i_u *)(by_code + first));
            found |= _mm256_shuffle_epi8(group, _mm256_adds_epu8(narrow, _mm256_set1_epi8(0x70)));
            narrow = _mm256_sub_epi8(narrow, _mm256_set1_epi8(PV_LANE_GROUP));
        }
        *(__m256i_u *)(out + row) = found;
    }
#else
    (void)count;
#endif
#pragma GCC unroll 4
    for (; row < PV_LANE_ROWS; row++) out[row] = by_code[codes[row]];
}

static inline bytes_vector choose(bytes_vector where, bytes_vector yes, bytes_vector no) {
#ifdef __AVX2__
    return (bytes_vector)_mm256_blendv_epi8((__m256i)no, (__m256i)yes, (__m256i)where);
#else
    return (where & yes) | (~where & no);
#endif
}

static inline __attribute__((always_inline)) void
find_leaves(const pv_lane_tree *tree, const int8_t *bytes, bool masked, uint8_t *out) {
    bytes_vector leaves[VECTORS] = {0}, none = {0};
    for (const pv_lane_split *split = tree->splits; split < tree->splits + tree->split_count;
         split++) {
        const bytes_vector *lane = (const bytes_vector *)(bytes + split->bytes);
        int8_t leftmost = (int8_t)split->leftmost, right = (int8_t)split->right;
        int8_t mask = (int8_t)(masked ? split->mask : -1);
#pragma GCC unroll 4
        for (size_t i = 0; i < VECTORS; i++) {
            bytes_vector above = (lane[i] & mask) > split->threshold;
            leaves[i] = choose(above & (leaves[i] == leftmost), none + right, leaves[i]);
        }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < VECTORS; i++) ((bytes_vector *)out)[i] = leaves[i];
}

// Several trees add to a sum while it is in a register.
static inline __attribute__((always_inline)) void add_run(const pv_lane_tree *trees, size_t count,
                                                          uint8_t leaves[][GROUP_ROWS], size_t rows,
                                                          size_t width, float *sums) {
    const float *values[RUN];
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) values[i] = trees[i].values;
    if (trees->label != PV_FOREST_NONE) {
        sums += trees->label;
#pragma GCC unroll 2
        for (size_t row = 0; row < rows; row++, sums += width) {
            float sum = *sums;
#pragma GCC unroll 4
            for (size_t i = 0; i < count; i++) sum += values[i][leaves[i][row]];
            *sums = sum;
        }
        return;
    }
    for (size_t row = 0; row < rows; row++, sums += width) {
        for (size_t at = 0; at < width; at += VECTOR_BYTES / sizeof(float)) {
            floats_vector sum = *(floats_vector *)(sums + at);
#pragma GCC unroll 4
            for (size_t i = 0; i < count; i++)
                sum += *(const floats_vector *)(values[i] + leaves[i][row] * width + at);
            *(floats_vector *)(sums + at) = sum;
        }
    }
}

static void add_trees(const pv_lanes *self, size_t tree_count, const int8_t *bytes, size_t rows,
                      float *sums) {
    size_t width = self->width;
    uint8_t leaves[RUN][GROUP_ROWS];
    for (size_t first = 0; first < rows; first += GROUP_ROWS, sums += GROUP_ROWS * width) {
        size_t count = rows - first < GROUP_ROWS ? rows - first : GROUP_ROWS;
        for (size_t at = 0, run; at < tree_count; at += run) {
            const pv_lane_tree *trees = self->trees + at;
            for (run = 0; run < RUN && at + run < tree_count && trees[run].label == trees->label;
                 run++) {
                if (trees[run].has_categories)
                    find_leaves(&trees[run], bytes + first, true, leaves[run]);
                else
                    find_leaves(&trees[run], bytes + first, false, leaves[run]);
            }
            if (run == RUN) add_run(trees, RUN, leaves, count, width, sums);
            for (size_t i = 0; run < RUN && i < run; i++)
                add_run(trees + i, 1, leaves + i, count, width, sums);
        }
    }
}
