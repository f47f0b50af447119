// The kernels that gain from AVX-512.
#include "runtime/kernels/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

// Block sizes are constants once inlined, so that the loops over them unroll into registers.
#define BLOCK static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

enum { FLOATS = 16, DOUBLES = 8, BLOCK_ROWS = 6, BLOCK_LABELS = 4 };

BLOCK void scale_some(pv_scaling scaling, const void *numbers, pv_storage storage, size_t at,
                      __mmask8 some, float *features) {
    __m512d raw = storage == PV_UINT8
                      ? _mm512_cvtepi32_pd(_mm256_cvtepu8_epi32(
                            _mm_maskz_loadu_epi8(some, (const uint8_t *)numbers + at)))
                  : storage == PV_FLOAT32
                      ? _mm512_cvtps_pd(_mm256_maskz_loadu_ps(some, (const float *)numbers + at))
                      : _mm512_maskz_loadu_pd(some, (const double *)numbers + at);
    __m512d scaled = (raw - _mm512_maskz_loadu_pd(some, scaling.centres + at)) *
                     _mm512_maskz_loadu_pd(some, scaling.factors + at);
    __mmask8 missing = _mm512_cmp_pd_mask(scaled, scaled, _CMP_UNORD_Q);
    // 2 asks for the lesser size, with the first operand's sign.
    scaled = _mm512_range_pd(scaled, _mm512_set1_pd(PV_FEATURE_LIMIT), 2);
    if (missing) scaled = _mm512_mask_loadu_pd(scaled, missing, scaling.fills + at);
    _mm256_mask_storeu_ps(features + at, some, _mm512_cvtpd_ps(scaled));
}

BLOCK void scale_stored(pv_scaling scaling, const void *numbers, pv_storage storage, size_t count,
                        float *features) {
    size_t at = 0;
    for (; at + DOUBLES <= count; at += DOUBLES)
        scale_some(scaling, numbers, storage, at, 0xFF, features);
    if (at < count) scale_some(scaling, numbers, storage, at, (1U << (count - at)) - 1, features);
}

void pv_scale_avx512(const pv_scaling *scaling, const void *numbers, pv_storage storage,
                     size_t count, float *features) {
    switch (storage) {
    case PV_UINT8: scale_stored(*scaling, numbers, PV_UINT8, count, features); break;
    case PV_FLOAT32: scale_stored(*scaling, numbers, PV_FLOAT32, count, features); break;
    default: scale_stored(*scaling, numbers, PV_FLOAT64, count, features);
    }
}

// Each vector's lanes are added in the same order, whichever of the four it is.
static inline __m128 totals_of(const __m512 *four) {
    __m512 low = _mm512_unpacklo_ps(four[0], four[1]) + _mm512_unpackhi_ps(four[0], four[1]);
    __m512 high = _mm512_unpacklo_ps(four[2], four[3]) + _mm512_unpackhi_ps(four[2], four[3]);
    __m512 quarters = _mm512_shuffle_ps(low, high, 0x44) + _mm512_shuffle_ps(low, high, 0xEE);
    __m256 halves = _mm512_castps512_ps256(quarters) + _mm512_extractf32x8_ps(quarters, 1);
    return _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1);
}

// Four labels' weights, and those of the next four, which are fetched meanwhile.
typedef struct panel {
    const float *weights[BLOCK_LABELS], *coming[BLOCK_LABELS];
    size_t width, stride;
    __mmask8 wanted;
} panel;

BLOCK void add_products(const float *features, size_t rows, const panel *labels, size_t at,
                        __mmask16 some, __m512 sums[][BLOCK_LABELS]) {
    __m512 weights[BLOCK_LABELS];
    UNROLLED for (size_t i = 0; i < BLOCK_LABELS; i++) {
        weights[i] = _mm512_maskz_loadu_ps(some, labels->weights[i] + at);
        __builtin_prefetch(labels->coming[i] + at);
    }
    UNROLLED for (size_t row = 0; row < rows; row++) {
        __m512 own = _mm512_maskz_loadu_ps(some, features + row * labels->width + at);
        UNROLLED for (size_t i = 0; i < BLOCK_LABELS; i++) {
            sums[row][i] = _mm512_fmadd_ps(own, weights[i], sums[row][i]);
        }
    }
}

BLOCK void score_block(const float *features, size_t rows, const panel *labels, float *scores) {
    __m512 sums[BLOCK_ROWS][BLOCK_LABELS] = {0};
    size_t at = 0, width = labels->width;
    for (; at + FLOATS <= width; at += FLOATS)
        add_products(features, rows, labels, at, 0xFFFF, sums);
    if (at < width) add_products(features, rows, labels, at, (1U << (width - at)) - 1, sums);
    UNROLLED for (size_t row = 0; row < rows; row++) {
        _mm_mask_storeu_ps(scores + row * labels->stride, labels->wanted, totals_of(sums[row]));
    }
}

static void score_panel(const float *features, size_t rows, const panel *labels, float *scores) {
    for (; rows >= BLOCK_ROWS; rows -= BLOCK_ROWS) {
        score_block(features, BLOCK_ROWS, labels, scores);
        features += BLOCK_ROWS * labels->width;
        scores += BLOCK_ROWS * labels->stride;
    }
    UNROLLED for (size_t left = 1; left < BLOCK_ROWS; left++) {
        if (rows == left) score_block(features, left, labels, scores);
    }
}

void pv_score_listed_avx512(const float *features, size_t rows, const float *weights, size_t width,
                            const uint32_t *labels, size_t count, float *scores, size_t stride) {
    for (size_t first = 0; first < count; first += BLOCK_LABELS) {
        size_t left = count - first;
        panel four = {.width = width, .stride = stride, .wanted = left < 4 ? (1U << left) - 1 : 15};
        for (size_t i = 0; i < BLOCK_LABELS; i++) {
            size_t next = i + BLOCK_LABELS;
            four.weights[i] = weights + labels[first + (i < left ? i : 0)] * width;
            four.coming[i] = weights + labels[first + (next < left ? next : 0)] * width;
        }
        score_panel(features, rows, &four, scores + first);
    }
}
#endif
