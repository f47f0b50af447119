// The reader's kernels for AVX2.
#include "runtime/data/cells/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

static inline uint64_t match_bytes(__m256i first, __m256i second, char byte) {
    __m256i wanted = _mm256_set1_epi8(byte);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(first, wanted)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(second, wanted)) << 32;
}

// For each byte, the positions of its set bits, one to a byte.
#define PLACE(byte, bit)                                                                           \
    ((uint64_t)((byte) >> (bit)&1) * (bit) << 8 * __builtin_popcount((byte) % (1 << (bit))))
#define PLACES(n)                                                                                  \
    (PLACE(n, 1) | PLACE(n, 2) | PLACE(n, 3) | PLACE(n, 4) | PLACE(n, 5) | PLACE(n, 6) |           \
     PLACE(n, 7))
#define PLACES_4(n) PLACES(n), PLACES((n) + 1), PLACES((n) + 2), PLACES((n) + 3)
#define PLACES_16(n) PLACES_4(n), PLACES_4((n) + 4), PLACES_4((n) + 8), PLACES_4((n) + 12)
#define PLACES_64(n) PLACES_16(n), PLACES_16((n) + 16), PLACES_16((n) + 32), PLACES_16((n) + 48)
static const uint64_t bit_places[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128),
                                         PLACES_64(192)};

// Writes eight places for each byte of the bits, and keeps those that are set: there is no branch
// to mispredict.
static inline void add_places(pv_structure *out, uint32_t start, uint64_t bits) {
    __m256i starts = _mm256_set1_epi32((int)start);
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++, bits >>= 8) {
        __m256i places = _mm256_cvtepu8_epi32(_mm_loadu_si64(&bit_places[bits & 0xFF]));
        _mm256_storeu_si256((__m256i *)(out->places + out->count),
                            _mm256_add_epi32(starts, places));
        out->count += (size_t)__builtin_popcountll(bits & 0xFF);
        starts = _mm256_add_epi32(starts, _mm256_set1_epi32(8));
    }
}

static void find_structure(const char *text, size_t start, size_t end, char delimiter,
                           pv_structure *out) {
    pv_structure found = *out; // A local copy stays in registers.
    for (size_t at = start; at < end; at += 64) {
        __m256i first = _mm256_loadu_si256((const __m256i *)(text + at));
        __m256i second = _mm256_loadu_si256((const __m256i *)(text + at + 32));
        uint64_t breaks = match_bytes(first, second, '\n') | match_bytes(first, second, '\r');
        add_places(&found, (uint32_t)at,
                   pv_structure_count(&found, match_bytes(first, second, delimiter), breaks,
                                      match_bytes(first, second, '"')));
    }
    *out = found;
}

// A small integer in the low bits of 2^52 is that much more than 2^52.
static inline __m256d to_doubles(__m256i wholes) {
    __m256d base = _mm256_set1_pd(0x1p52);
    return _mm256_sub_pd(_mm256_or_pd(_mm256_castsi256_pd(wholes), base), base);
}

// Takes the first mark out of each cell and closes the gap. Returns the powers of ten to divide by.
static inline __m256d drop_marks(__m256i marks, __m256i *digits, __m256i *cell) {
    __m256i zero = _mm256_setzero_si256(), one = _mm256_set1_epi64x(1);
    __m256i lowest = _mm256_and_si256(marks, _mm256_sub_epi64(zero, marks));
    __m256i before = _mm256_sub_epi64(lowest, one);
    __m256i through = _mm256_sub_epi64(_mm256_slli_epi64(lowest, 8), one);
    __m256i closed = _mm256_or_si256(_mm256_slli_epi64(_mm256_and_si256(*digits, before), 8),
                                     _mm256_andnot_si256(through, *digits));
    *digits = _mm256_blendv_epi8(closed, *digits, _mm256_cmpeq_epi64(marks, zero));
    *cell = _mm256_andnot_si256(marks, *cell);
    __m256i decimals = _mm256_sad_epu8(_mm256_andnot_si256(through, _mm256_set1_epi8(1)), zero);
    __m256i tens = _mm256_setr_epi32(1, 10, 100, 1000, 10000, 100000, 1000000, 10000000);
    return to_doubles(_mm256_blend_epi32(_mm256_permutevar8x32_epi32(tens, decimals), zero, 0xAA));
}

// Each lane holds the eight bytes that end a cell, and the cell's size. Sets the lanes of `*valid`
// where the cell is a number of that many bytes.
static inline __m256d read_four(__m256i words, __m256i sizes, char mark, __m256i *valid) {
    __m256i zero = _mm256_setzero_si256();
    // A shift by 64 or more, as for an empty or a long cell, leaves no bits.
    __m256i unused_bits = _mm256_sub_epi64(_mm256_set1_epi64x(64), _mm256_slli_epi64(sizes, 3));
    __m256i cell = _mm256_sllv_epi64(_mm256_set1_epi64x(-1), unused_bits);
    __m256i minus = _mm256_and_si256(_mm256_sllv_epi64(_mm256_set1_epi64x(0xFF), unused_bits),
                                     _mm256_cmpeq_epi8(words, _mm256_set1_epi8('-')));
    cell = _mm256_xor_si256(cell, minus);
    __m256i digits = _mm256_and_si256(_mm256_xor_si256(words, _mm256_set1_epi8('0')), cell);
    __m256i marks = _mm256_and_si256(_mm256_cmpeq_epi8(words, _mm256_set1_epi8(mark)), cell);
    bool fractions = mark && !_mm256_testz_si256(marks, marks);
    __m256d divisors = fractions ? drop_marks(marks, &digits, &cell) : _mm256_setzero_pd();
    *valid = _mm256_andnot_si256(
        _mm256_cmpeq_epi64(cell, zero),
        _mm256_cmpeq_epi64(_mm256_subs_epu8(digits, _mm256_set1_epi8(9)), zero));

    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
    __m256i whole = _mm256_add_epi64(_mm256_mul_epu32(fours, _mm256_set1_epi64x(10000)),
                                     _mm256_srli_epi64(fours, 32));
    __m256d value = fractions ? _mm256_div_pd(to_doubles(whole), divisors) : to_doubles(whole);
    __m256d positive = _mm256_castsi256_pd(_mm256_cmpeq_epi64(minus, zero));
    return _mm256_or_pd(value, _mm256_andnot_pd(positive, _mm256_set1_pd(-0.0)));
}

static bool read_short_numbers(const pv_cells *cells, char mark, double low, double high,
                               double *out) {
    const uint32_t *before = cells->before, *after = cells->after;
    const char *text = cells->text - 8;
    size_t stride = cells->stride, rows = cells->rows, row = 0;
    __m256d ones = _mm256_castsi256_pd(_mm256_set1_epi8(-1)), misfits = _mm256_setzero_pd();
    for (; row + 4 <= rows; row += 4, before += 4 * stride, after += 4 * stride) {
        uint32_t a = after[0], b = after[stride], c = after[2 * stride], d = after[3 * stride];
        __m256i words = _mm256_setr_epi64x(
            (long long)pv_load_word(text + a), (long long)pv_load_word(text + b),
            (long long)pv_load_word(text + c), (long long)pv_load_word(text + d));
        __m128i spans =
            _mm_setr_epi32((int)(a - before[0]), (int)(b - before[stride]),
                           (int)(c - before[2 * stride]), (int)(d - before[3 * stride]));
        __m256i sizes = _mm256_cvtepu32_epi64(_mm_sub_epi32(spans, _mm_set1_epi32(1))), valid;
        __m256d value = read_four(words, sizes, mark, &valid);
        __m256d outside = _mm256_or_pd(_mm256_cmp_pd(value, _mm256_set1_pd(low), _CMP_NGE_UQ),
                                       _mm256_cmp_pd(value, _mm256_set1_pd(high), _CMP_NLE_UQ));
        __m256d misfit = _mm256_or_pd(outside, _mm256_xor_pd(_mm256_castsi256_pd(valid), ones));
        misfits = _mm256_or_pd(misfits, misfit);
        _mm256_storeu_pd(out + row, _mm256_or_pd(value, misfit)); // All ones is a NaN.
    }
    pv_cells rest = {cells->text, before, after, stride, rows - row, NULL};
    return pv_reader_portable.read_short_numbers(&rest, mark, low, high, out + row) &&
           !_mm256_movemask_pd(misfits);
}

const pv_reader_kernels pv_reader_avx2 = {find_structure, read_short_numbers};
#endif
