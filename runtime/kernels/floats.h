// Vectors of floats, as wide as the including file's instruction set allows. Code that is written
// on them is compiled once for each set, and gets NEON on AArch64.
#ifndef PV_KERNELS_FLOATS_H
#define PV_KERNELS_FLOATS_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if defined(__AVX512F__)
enum { PV_FLOAT_LANES = 16, PV_FLOAT_REGISTERS = 32 };
#elif defined(__AVX2__)
enum { PV_FLOAT_LANES = 8, PV_FLOAT_REGISTERS = 16 };
#elif defined(__aarch64__)
enum { PV_FLOAT_LANES = 4, PV_FLOAT_REGISTERS = 32 };
#else
enum { PV_FLOAT_LANES = 4, PV_FLOAT_REGISTERS = 16 };
#endif

typedef float pv_floats __attribute__((vector_size(4 * PV_FLOAT_LANES)));
// A comparison gives these: all ones where it holds. A cast between the two keeps the bits.
typedef int32_t pv_float_bits __attribute__((vector_size(4 * PV_FLOAT_LANES)));

// For loops over arrays of vectors that must stay in registers. Sanitizers keep them in memory
// anyway, and would only take minutes to compile the copies.
#if defined(__SANITIZE_ADDRESS__)
#define PV_SPECIALISED static inline
#define PV_UNROLLED
#else
#define PV_SPECIALISED static inline __attribute__((always_inline))
#if defined(__clang__)
#define PV_UNROLLED _Pragma("clang loop unroll(full)")
#else
#define PV_UNROLLED _Pragma("GCC unroll 16")
#endif
#endif

static inline pv_floats pv_floats_load(const float *from) {
    pv_floats vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

static inline void pv_floats_store(float *to, pv_floats vector) {
    memcpy(to, &vector, sizeof vector);
}

static inline pv_floats pv_floats_all(float value) {
    return value - (pv_floats){0}; // Unlike adding zero, this compiles to nothing.
}

// left * right + addend, fused where the instruction set can.
static inline pv_floats pv_floats_fma(pv_floats left, pv_floats right, pv_floats addend) {
#if defined(__AVX512F__)
    return _mm512_fmadd_ps(left, right, addend);
#elif defined(__AVX2__) && defined(__FMA__)
    return _mm256_fmadd_ps(left, right, addend);
#elif defined(__aarch64__)
    return vfmaq_f32(addend, left, right);
#else
    return left * right + addend;
#endif
}

static inline pv_floats pv_floats_sqrt(pv_floats vector) {
#if defined(__AVX512F__)
    return _mm512_sqrt_ps(vector);
#elif defined(__AVX2__)
    return _mm256_sqrt_ps(vector);
#elif defined(__x86_64__)
    return _mm_sqrt_ps(vector);
#elif defined(__aarch64__)
    return vsqrtq_f32(vector);
#else
    for (int lane = 0; lane < PV_FLOAT_LANES; lane++) vector[lane] = sqrtf(vector[lane]);
    return vector;
#endif
}

// Zero in the lanes where the comparison failed.
static inline pv_floats pv_floats_where(pv_float_bits holds, pv_floats vector) {
    return (pv_floats)(holds & (pv_float_bits)vector);
}

static inline pv_floats pv_floats_max(pv_floats left, pv_floats right) {
#if defined(__AVX512F__)
    return _mm512_max_ps(left, right);
#elif defined(__AVX2__)
    return _mm256_max_ps(left, right);
#else
    pv_float_bits larger = left > right;
    return (pv_floats)((larger & (pv_float_bits)left) | (~larger & (pv_float_bits)right));
#endif
}

static inline pv_floats pv_floats_abs(pv_floats vector) {
    return (pv_floats)((pv_float_bits)vector & INT32_MAX);
}

// For powers up to 88, within 3e-7 of the result. Those under -60 give 0, which keeps subnormal
// numbers out of what follows.
static inline pv_floats pv_floats_exp(pv_floats power) {
    const float rounder = 0x1.8p23F; // Adding it leaves the nearest whole number in the low bits.
    pv_floats held = pv_floats_max(power, pv_floats_all(-60));
    pv_floats shifted = held * 1.44269504F + rounder, twos = shifted - rounder;
    pv_floats rest = (held - twos * 0.693359375F) + twos * 2.12194440e-4F; // ln 2, in two parts
    pv_floats series = pv_floats_all(1.0F / 720);
    series = pv_floats_fma(series, rest, pv_floats_all(1.0F / 120));
    series = pv_floats_fma(series, rest, pv_floats_all(1.0F / 24));
    series = pv_floats_fma(series, rest, pv_floats_all(1.0F / 6));
    series = pv_floats_fma(series, rest, pv_floats_all(0.5F));
    series = pv_floats_fma(series, rest, pv_floats_all(1));
    series = pv_floats_fma(series, rest, pv_floats_all(1));
    pv_float_bits exponent = ((pv_float_bits)shifted + 127) & 255;
    return pv_floats_where(power > -60, series * (pv_floats)(exponent << 23));
}

// Takes lanes from the two in turn.
static inline void pv_floats_zip(pv_floats even, pv_floats odd, pv_floats zipped[2]) {
#if defined(__AVX512F__)
    pv_float_bits low = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    zipped[0] = _mm512_permutex2var_ps(even, (__m512i)low, odd);
    zipped[1] = _mm512_permutex2var_ps(even, (__m512i)(low + 8), odd);
#elif defined(__AVX2__)
    pv_floats low = _mm256_unpacklo_ps(even, odd), high = _mm256_unpackhi_ps(even, odd);
    zipped[0] = _mm256_permute2f128_ps(low, high, 0x20);
    zipped[1] = _mm256_permute2f128_ps(low, high, 0x31);
#else
    zipped[0] = (pv_floats){even[0], odd[0], even[1], odd[1]};
    zipped[1] = (pv_floats){even[2], odd[2], even[3], odd[3]};
#endif
}

static inline float pv_floats_sum(pv_floats vector) {
#if defined(__AVX512F__)
    return _mm512_reduce_add_ps(vector);
#else
#if defined(__AVX2__)
    __m128 four = _mm256_castps256_ps128(vector) + _mm256_extractf128_ps(vector, 1);
#else
    pv_floats four = vector;
#endif
    return (four[0] + four[2]) + (four[1] + four[3]);
#endif
}

#endif
