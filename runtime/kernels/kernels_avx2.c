// The kernels for x86-64 with AVX2 and FMA.
#include "runtime/kernels/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

typedef __m256 floats;
typedef __m256d doubles;
enum { FLOATS = 8, DOUBLES = 4 };

#define floats_of _mm256_set1_ps
#define floats_load _mm256_loadu_ps
#define floats_fma _mm256_fmadd_ps
#define floats_max _mm256_max_ps
#define doubles_of _mm256_set1_pd
#define doubles_load _mm256_loadu_pd
#define doubles_store _mm256_storeu_pd
#define doubles_fma _mm256_fmadd_pd
#define doubles_max _mm256_max_pd

static inline doubles doubles_from_floats(const float *from) {
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
}

static inline doubles doubles_from_bytes(const uint8_t *from) {
    return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_loadu_si32(from)));
}

static inline void doubles_to_floats(float *to, doubles numbers) {
    _mm_storeu_ps(to, _mm256_cvtpd_ps(numbers));
}

static inline bool doubles_within(doubles numbers, double limit) {
    doubles sizes = _mm256_andnot_pd(doubles_of(-0.0), numbers);
    return _mm256_movemask_pd(_mm256_cmp_pd(sizes, doubles_of(limit), _CMP_LE_OQ)) == 15;
}

static inline doubles doubles_top(doubles numbers) {
    numbers = _mm256_max_pd(numbers, _mm256_permute2f128_pd(numbers, numbers, 1));
    return _mm256_max_pd(numbers, _mm256_permute_pd(numbers, 5));
}

static inline doubles doubles_total(doubles numbers) {
    numbers += _mm256_permute2f128_pd(numbers, numbers, 1);
    return numbers + _mm256_permute_pd(numbers, 5);
}

static inline floats floats_top(floats numbers) {
    numbers = _mm256_max_ps(numbers, _mm256_permute2f128_ps(numbers, numbers, 1));
    numbers = _mm256_max_ps(numbers, _mm256_permute_ps(numbers, 0x4E));
    return _mm256_max_ps(numbers, _mm256_permute_ps(numbers, 0xB1));
}

static inline void floats_totals(const floats *four, float *totals) {
    floats low = _mm256_unpacklo_ps(four[0], four[1]) + _mm256_unpackhi_ps(four[0], four[1]);
    floats high = _mm256_unpacklo_ps(four[2], four[3]) + _mm256_unpackhi_ps(four[2], four[3]);
    floats halves = _mm256_shuffle_ps(low, high, 0x44) + _mm256_shuffle_ps(low, high, 0xEE);
    _mm_storeu_ps(totals, _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1));
}

static inline floats floats_keep(floats numbers, uint32_t bits, floats others) {
    __m256i shifts = _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24);
    __m256i signs = _mm256_sllv_epi32(_mm256_set1_epi32((int)bits), shifts);
    return _mm256_blendv_ps(others, numbers, _mm256_castsi256_ps(signs));
}

static inline uint32_t floats_equal(floats a, floats b) {
    return (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_EQ_OQ));
}

#include "runtime/kernels/vector_body.h"

const pv_kernels pv_kernels_avx2 = VECTOR_KERNELS("avx2", PV_CPU_AVX2, scale, score_listed);
const pv_kernels pv_kernels_avx512 =
    VECTOR_KERNELS("avx512", PV_CPU_AVX512, pv_scale_avx512, pv_score_listed_avx512);
#endif
