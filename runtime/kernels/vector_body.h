// The vector kernels, written once. The file that includes this supplies the types `floats` and
// `doubles`, their lane counts, and these operations:
//
//   _of, _load, _store, _fma     as their names say
//   floats_max(a, b)             b where a is NaN
//   _top, doubles_total          the largest lane or their sum, in every lane
//   floats_totals                the sums of four vectors
//   floats_keep, floats_equal    select lanes by, and compare them into, the low bits of a word
//   doubles_within               whether every lane is a number of at most that size
#include <math.h>
#include <string.h>

#include "runtime/base/mask.h"

// Block sizes are constants once inlined, so that the loops over them unroll into registers.
#define BLOCK static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 12")

typedef uint64_t lanes __attribute__((vector_size(sizeof(doubles))));

BLOCK void scale_stored(const pv_scaling *scaling, const void *numbers, pv_storage storage,
                        size_t count, float *features) {
    const uint8_t *bytes = numbers;
    const float *singles = numbers;
    const double *full = numbers, *centres = scaling->centres, *factors = scaling->factors;
    size_t i = 0;
    for (; i + DOUBLES <= count; i += DOUBLES) {
        doubles raw = storage == PV_UINT8     ? doubles_from_bytes(bytes + i)
                      : storage == PV_FLOAT32 ? doubles_from_floats(singles + i)
                                              : doubles_load(full + i);
        doubles scaled = (raw - doubles_load(centres + i)) * doubles_load(factors + i);
        if (!doubles_within(scaled, PV_FEATURE_LIMIT)) break;
        doubles_to_floats(features + i, scaled);
    }
    for (; i < count; i++) {
        double raw = storage == PV_UINT8 ? bytes[i] : storage == PV_FLOAT32 ? singles[i] : full[i];
        features[i] = pv_scale(scaling, i, raw);
    }
}

static void scale(const pv_scaling *scaling, const void *numbers, pv_storage storage, size_t count,
                  float *features) {
    switch (storage) {
    case PV_UINT8: scale_stored(scaling, numbers, PV_UINT8, count, features); break;
    case PV_FLOAT32: scale_stored(scaling, numbers, PV_FLOAT32, count, features); break;
    default: scale_stored(scaling, numbers, PV_FLOAT64, count, features);
    }
}

static void widen(const float *from, size_t count, double *to) {
    size_t i = 0;
    for (; i + DOUBLES <= count; i += DOUBLES) doubles_store(to + i, doubles_from_floats(from + i));
    for (; i < count; i++) to[i] = from[i];
}

static void narrow(const double *from, size_t count, float *to) {
    size_t i = 0;
    for (; i + DOUBLES <= count; i += DOUBLES) doubles_to_floats(to + i, doubles_load(from + i));
    for (; i < count; i++) to[i] = (float)from[i];
}

static double dot(const double *a, const double *b, size_t count) {
    doubles sums[4] = {0};
    size_t i = 0;
    for (; i + 4 * DOUBLES <= count; i += 4 * DOUBLES) {
        UNROLLED for (size_t v = 0; v < 4; v++) {
            size_t at = i + v * DOUBLES;
            sums[v] = doubles_fma(doubles_load(a + at), doubles_load(b + at), sums[v]);
        }
    }
    for (; i + DOUBLES <= count; i += DOUBLES)
        sums[0] = doubles_fma(doubles_load(a + i), doubles_load(b + i), sums[0]);
    double sum = doubles_total((sums[0] + sums[1]) + (sums[2] + sums[3]))[0];
    for (; i < count; i++) sum += a[i] * b[i];
    return sum;
}

BLOCK void add_vectors(double factor, const double *from, size_t count, double *to) {
    for (size_t i = 0; i < count; i += DOUBLES) {
        doubles sum = doubles_fma(doubles_of(factor), doubles_load(from + i), doubles_load(to + i));
        doubles_store(to + i, sum);
    }
}

static void add(double factor, const double *from, size_t count, double *to) {
    size_t whole = count / DOUBLES * DOUBLES;
    add_vectors(factor, from, whole, to);
    for (size_t i = whole; i < count; i++) to[i] += factor * from[i];
}

// out += left * right, where left[i][j] is at i * down + j * across, and j runs up to `depth`.
typedef struct product {
    const double *left, *right;
    size_t down, across, depth, stride;
} product;

BLOCK void multiply_block(product of, size_t rows, size_t vectors, double *out) {
    doubles sums[12] = {0};
    UNROLLED for (size_t i = 0; i < rows * vectors; i++) {
        sums[i] = doubles_load(out + i / vectors * of.stride + i % vectors * DOUBLES);
    }
    for (size_t j = 0; j < of.depth; j++, of.left += of.across, of.right += of.stride) {
        UNROLLED for (size_t i = 0; i < rows * vectors; i++) {
            sums[i] = doubles_fma(doubles_of(of.left[i / vectors * of.down]),
                                  doubles_load(of.right + i % vectors * DOUBLES), sums[i]);
        }
    }
    UNROLLED for (size_t i = 0; i < rows * vectors; i++) {
        doubles_store(out + i / vectors * of.stride + i % vectors * DOUBLES, sums[i]);
    }
}

BLOCK void multiply_strip(product of, size_t rows, size_t vectors, double *out) {
    UNROLLED for (size_t height = vectors == 1 ? 8 : 4; height > 0; height /= 2) {
        for (; rows >= height; rows -= height) {
            multiply_block(of, height, vectors, out);
            of.left += height * of.down;
            out += height * of.stride;
        }
    }
}

static void multiply(product of, size_t rows, double *out) {
    for (size_t left = of.stride / DOUBLES, vectors; left > 0; left -= vectors) {
        vectors = left == 4 ? 2 : left < 3 ? left : 3;
        switch (vectors) {
        case 1: multiply_strip(of, rows, 1, out); break;
        case 2: multiply_strip(of, rows, 2, out); break;
        default: multiply_strip(of, rows, 3, out);
        }
        of.right += vectors * DOUBLES;
        out += vectors * DOUBLES;
    }
}

// Starts some labels' scores from the intercepts and the sparse features, and for a row `alone`
// finishes them, which spares it the set-up of a product.
BLOCK void gather_strip(pv_tile tile, bool alone, const double *dense, size_t stride,
                        size_t vectors, double *scores) {
    const double *weights = dense + tile.dense * stride;
    const double *intercepts = weights + tile.sparse * stride;
    for (size_t row = 0; row < (alone ? 1 : tile.rows); row++, scores += stride) {
        doubles sums[4];
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[v] = doubles_load(intercepts + v * DOUBLES);
        }
        for (size_t at = tile.starts[row]; at < tile.starts[row + 1]; at++) {
            doubles value = doubles_of(tile.values ? tile.values[at] : 1);
            const double *own = weights + tile.indexes[at] * stride;
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[v] = doubles_fma(value, doubles_load(own + v * DOUBLES), sums[v]);
            }
        }
        for (size_t j = 0; alone && j < tile.dense; j++, dense += stride) {
            doubles value = doubles_of(tile.numbers[j]);
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[v] = doubles_fma(value, doubles_load(dense + v * DOUBLES), sums[v]);
            }
        }
        UNROLLED for (size_t v = 0; v < vectors; v++) doubles_store(scores + v * DOUBLES, sums[v]);
    }
}

BLOCK void gather(const pv_tile *tile, bool alone, const double *weights, size_t stride,
                  double *scores) {
    size_t k = 0;
    UNROLLED for (size_t vectors = 4; vectors > 0; vectors /= 2) {
        for (; k + vectors * DOUBLES <= stride; k += vectors * DOUBLES)
            gather_strip(*tile, alone, weights + k, stride, vectors, scores + k);
    }
}

static void forward(const pv_tile *tile, const double *weights, size_t stride, double *scores) {
    if (tile->rows == 1) {
        gather(tile, true, weights, stride, scores);
        return;
    }
    gather(tile, false, weights, stride, scores);
    if (tile->dense == 0) return;
    product dense = {tile->numbers, weights, tile->dense, 1, tile->dense, stride};
    multiply(dense, tile->rows, scores);
}

BLOCK void scatter(pv_tile tile, const double *slopes, size_t stride, double *sums) {
    for (size_t row = 0; row < tile.rows; row++, slopes += stride) {
        for (size_t at = tile.starts[row], end = tile.starts[row + 1]; at < end; at++) {
            double value = tile.values ? tile.values[at] : 1;
            add_vectors(value, slopes, stride, sums + tile.indexes[at] * stride);
        }
    }
}

static void backward(const pv_tile *tile, const double *slopes, size_t stride, double *sums) {
    static const double one = 1;
    double *sparse = sums + tile->dense * stride;
    multiply((product){tile->numbers, slopes, 1, tile->dense, tile->rows, stride}, tile->dense,
             sums);
    switch (stride) {
    case 4: scatter(*tile, slopes, 4, sparse); break;
    case 8: scatter(*tile, slopes, 8, sparse); break;
    default: scatter(*tile, slopes, stride, sparse);
    }
    multiply((product){&one, slopes, 0, 0, tile->rows, stride}, 1, sparse + tile->sparse * stride);
}

// exp(x) for x <= 0, as 2^n times a Taylor series in x - n log 2, good to 1e-14. It is 0 from well
// above underflow, so that products of probabilities are never subnormal, which is slow.
static inline doubles exp_of_negative(doubles x) {
    static const double series[] = {
        1.0 / 3628800, 1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120,
        1.0 / 24,      1.0 / 6,      1.0 / 2,     1,          1};
    doubles rounder = doubles_of(0x1.8p52);
    doubles shifted = doubles_fma(x, doubles_of(M_LOG2E), rounder);
    doubles rest = doubles_fma(shifted - rounder, doubles_of(-M_LN2), x);
    doubles sum = doubles_of(1.0 / 39916800);
    UNROLLED for (size_t i = 0; i < sizeof series / sizeof series[0]; i++) {
        sum = doubles_fma(sum, rest, doubles_of(series[i]));
    }
    lanes vanishes = (lanes)(x < doubles_of(-300));
    return (doubles)(((lanes)sum + ((lanes)shifted << 52)) & ~vanishes);
}

// Three sweeps and not one: each keeps many rows in flight.
BLOCK void softmax_rows(double *scores, size_t rows, size_t stride, double *tops, double *totals) {
    for (size_t row = 0; row < rows; row++) {
        double *own = scores + row * stride;
        doubles top = doubles_load(own);
        for (size_t k = DOUBLES; k < stride; k += DOUBLES)
            top = doubles_max(top, doubles_load(own + k));
        top = doubles_top(top);
        for (size_t k = 0; k < stride; k += DOUBLES)
            doubles_store(own + k, doubles_load(own + k) - top);
        tops[row] = top[0];
    }
    for (size_t i = 0; i < rows * stride; i += DOUBLES)
        doubles_store(scores + i, exp_of_negative(doubles_load(scores + i)));
    for (size_t row = 0; row < rows; row++) {
        double *own = scores + row * stride;
        doubles total = doubles_load(own);
        for (size_t k = DOUBLES; k < stride; k += DOUBLES) total += doubles_load(own + k);
        total = doubles_total(total);
        doubles share = doubles_of(1) / total;
        for (size_t k = 0; k < stride; k += DOUBLES)
            doubles_store(own + k, doubles_load(own + k) * share);
        totals[row] = total[0];
    }
}

static void softmax(double *scores, size_t rows, size_t stride, double *tops, double *totals) {
    switch (stride) {
    case 4: softmax_rows(scores, rows, 4, tops, totals); break;
    case 8: softmax_rows(scores, rows, 8, tops, totals); break;
    default: softmax_rows(scores, rows, stride, tops, totals);
    }
}

// Up to three rows against four labels, with lanes along the features.
BLOCK void score_block(const float *features, size_t rows, const float *const *weights,
                       size_t width, size_t count, float *scores, size_t stride) {
    floats sums[3][4] = {0};
    size_t whole = width / FLOATS * FLOATS;
    for (size_t j = 0; j < whole; j += FLOATS) {
        floats own[3];
        UNROLLED for (size_t row = 0; row < rows; row++) {
            own[row] = floats_load(features + row * width + j);
        }
        UNROLLED for (size_t i = 0; i < 4; i++) {
            floats weight = floats_load(weights[i] + j);
            UNROLLED for (size_t row = 0; row < rows; row++) {
                sums[row][i] = floats_fma(own[row], weight, sums[row][i]);
            }
        }
    }
    UNROLLED for (size_t row = 0; row < rows; row++) {
        float totals[4];
        floats_totals(sums[row], totals);
        for (size_t j = whole; j < width; j++) {
            for (size_t i = 0; i < 4; i++) totals[i] += features[row * width + j] * weights[i][j];
        }
        if (count >= 4) memcpy(scores + row * stride, totals, sizeof totals);
        for (size_t i = 0; count < 4 && i < count; i++) scores[row * stride + i] = totals[i];
    }
}

static void score_listed(const float *features, size_t rows, const float *weights, size_t width,
                         const uint32_t *labels, size_t count, float *scores, size_t stride) {
    for (size_t first = 0; first < count; first += 4) {
        const float *four[4];
        for (size_t i = 0; i < 4; i++)
            four[i] = weights + labels[first + i < count ? first + i : first] * width;
        size_t row = 0;
        UNROLLED for (size_t height = 3; height > 0; height--) {
            for (; row + height <= rows; row += height) {
                score_block(features + row * width, height, four, width, count - first,
                            scores + row * stride + first, stride);
            }
        }
    }
}

// The best of the labels in one word of a mask, which is not 0. Sets `*top` to its score.
BLOCK int32_t choose_in_word(const float *scores, size_t labels, uint32_t allowed, float *top) {
    floats lowest = floats_of(-INFINITY), best = lowest;
    for (size_t k = 0; k < labels; k += FLOATS)
        best = floats_max(floats_keep(floats_load(scores + k), allowed >> k, lowest), best);
    best = floats_top(best);
    uint32_t winners = 0;
    for (size_t k = 0; k < labels; k += FLOATS)
        winners |= floats_equal(floats_load(scores + k), best) << k;
    *top = best[0];
    return __builtin_ctz(best[0] > -INFINITY ? winners & allowed : allowed);
}

static int32_t choose_in_row(const float *scores, size_t labels, const uint32_t *mask) {
    int32_t chosen = PV_NO_LABEL;
    float best = -INFINITY, top;
    for (size_t first = 0; first < labels; first += 32) {
        size_t count = labels - first < 32 ? labels - first : 32;
        uint32_t allowed = mask ? mask[first / 32] : UINT32_MAX >> (32 - count);
        if (!allowed) continue;
        int32_t label = (int32_t)first + choose_in_word(scores + first, count, allowed, &top);
        chosen = chosen < 0 || top > best ? label : chosen;
        best = top > best ? top : best;
    }
    return chosen;
}

static void choose(const float *scores, size_t rows, size_t labels, size_t stride,
                   const uint32_t *masks, int32_t *chosen) {
    size_t words = pv_mask_words(labels);
    float top;
    if (masks && labels <= 8) {
        for (size_t row = 0; row < rows; row++, scores += stride)
            chosen[row] = masks[row] ? choose_in_word(scores, 8, masks[row], &top) : PV_NO_LABEL;
        return;
    }
    for (size_t row = 0; row < rows; row++, scores += stride)
        chosen[row] = choose_in_row(scores, labels, masks ? masks + row * words : NULL);
}

#define VECTOR_KERNELS(name, needs, scale, score_listed)                                           \
    {                                                                                              \
        name, needs, scale, widen, narrow, forward, backward, softmax, score_listed, choose, dot,  \
            add                                                                                    \
    }
