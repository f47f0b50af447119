// The kernels of growth_kernels.h, on vectors as wide as the including file's.
#include "runtime/kernels/floats.h"
#include "runtime/learn/trees/growth_kernels.h"

enum { LANES = PV_FLOAT_LANES, AHEAD = 16 };

typedef int32_t wholes __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
// A hessian under a gradient. Hessians are never negative, so one addition serves both.
typedef uint64_t pair __attribute__((aligned(4), may_alias));

static void logistic(const float *scores, const float *truth, const float *weights, size_t count,
                     float *slopes, float *lengths) {
    for (size_t i = 0; i < count; i += LANES) {
        pv_floats power = -pv_floats_max(pv_floats_load(scores + i), pv_floats_all(-30));
        pv_floats odds = pv_floats_exp(pv_floats_max(power, pv_floats_all(-30)));
        pv_floats chance = 1 / (1 + odds), weight = pv_floats_load(weights + i), zipped[2];
        pv_floats hessian = odds * chance * chance, gradient = chance - pv_floats_load(truth + i);
        pv_floats_zip(hessian * weight, gradient * weight, zipped);
        memcpy(slopes + 2 * i, zipped, sizeof zipped);
        pv_floats_store(lengths + i,
                        weight * pv_floats_sqrt(gradient * gradient + hessian * hessian));
    }
}

static inline float greatest(pv_floats vector) {
#if defined(__AVX2__)
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(vector), _mm256_extractf128_ps(vector, 1));
    four = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_max_ss(four, _mm_movehdup_ps(four))[0];
#else
    float low = vector[0] > vector[1] ? vector[0] : vector[1];
    float high = vector[2] > vector[3] ? vector[2] : vector[3];
    return low > high ? low : high;
#endif
}

// Each step of a row waits for the one before, so a few rows take each step together.
PV_SPECIALISED void softmax_at(const pv_softmax_rows rows, size_t stride, float *all_slopes,
                               float *lengths) {
    pv_float_bits lane, bit;
    PV_UNROLLED for (int i = 0; i < LANES; i++) lane[i] = i, bit[i] = 1 << i;
    for (size_t first = 0; first < rows.count; first += PV_GROWTH_PAD) {
        size_t end = first + PV_GROWTH_PAD < rows.count ? first + PV_GROWTH_PAD : rows.count;
        // Until the end these hold each row's top score, then its sum of odds, then its square.
        memset(lengths + first, 0, PV_GROWTH_PAD * sizeof *lengths);
        for (size_t i = first; i < end; i++) {
            const uint32_t *mask = rows.masks + i * rows.mask_step;
            pv_floats tops = pv_floats_all(-INFINITY);
            for (size_t k = 0; k < stride; k += LANES) {
                pv_float_bits forbidden = (bit & (int32_t)(mask[k / 32] >> k % 32)) == 0;
                pv_floats score = pv_floats_load(rows.scores + i * stride + k) -
                                  pv_floats_where(forbidden, pv_floats_all(1e30F));
                pv_floats_store(all_slopes + 2 * i * stride + k, score);
                tops = pv_floats_max(tops, score);
            }
            lengths[i] = greatest(tops);
        }
        for (size_t i = first; i < end; i++) {
            float *slopes = all_slopes + 2 * i * stride;
            pv_floats totals = {0};
            for (size_t k = 0; k < stride; k += LANES) {
                pv_floats power = pv_floats_load(slopes + k) - lengths[i];
                pv_floats odds = pv_floats_where(power > -30, pv_floats_exp(power));
                pv_floats_store(slopes + k, odds);
                totals += odds;
            }
            lengths[i] = pv_floats_sum(totals);
        }
        for (size_t i = first; i < end; i++) {
            float *slopes = all_slopes + 2 * i * stride, share = 1 / lengths[i];
            float weight = rows.weights[i];
            pv_float_bits truth = lane - rows.truth[i];
            pv_floats squares = {0};
            for (size_t k = 0; k < stride; k += LANES, truth += LANES) {
                pv_floats chance = pv_floats_load(slopes + k) * share;
                pv_floats hessian = pv_floats_abs(chance * (1 - chance));
                pv_floats gradient = chance - pv_floats_where(truth == 0, pv_floats_all(1));
                pv_floats_store(slopes + k, hessian * weight);
                pv_floats_store(slopes + stride + k, gradient * weight);
                squares += gradient * gradient + hessian * hessian;
            }
            lengths[i] = pv_floats_sum(squares);
        }
    }
    for (size_t i = 0; i < rows.count; i += LANES)
        pv_floats_store(lengths + i, pv_floats_load(rows.weights + i) *
                                         pv_floats_sqrt(pv_floats_load(lengths + i)));
}

static void softmax(const pv_softmax_rows *rows, float *slopes, float *lengths) {
    if (rows->stride == PV_GROWTH_PAD)
        softmax_at(*rows, PV_GROWTH_PAD, slopes, lengths);
    else
        softmax_at(*rows, rows->stride, slopes, lengths);
}

// Unlike lroundf, it is no call.
static inline int32_t nearest(float number) {
    return (int32_t)(number + __builtin_copysignf(0.5F, number));
}

static void quantise(void *slopes, size_t stride, const uint32_t *rows, size_t count,
                     const float *lengths, float full, float scale, int32_t *total) {
    pair both = 0;
    for (size_t i = 0; i < count; i++) {
        float factor = scale / (lengths[rows[i]] < full ? lengths[rows[i]] : full);
        float *row = (float *)slopes + rows[i] * 2 * stride;
        if (stride == 1) {
            both += *(pair *)row = (pair)nearest(row[0] * factor) | (pair)nearest(row[1] * factor)
                                                                        << 32;
            continue;
        }
        for (size_t k = 0; k < 2 * stride; k += LANES) {
            pv_floats scaled = pv_floats_load(row + k) * factor;
            scaled += 0.5F - pv_floats_where(scaled < 0, pv_floats_all(1));
            *(wholes *)(total + k) += *(wholes *)(row + k) =
                __builtin_convertvector(scaled, wholes);
        }
    }
    *(pair *)total += both;
}

// `both` is the first two of the slopes, which the caller keeps in a register.
PV_SPECIALISED void add_row(int32_t *sums, const int32_t *slopes, pair both, size_t stride) {
    if (stride == 1) {
        *(pair *)sums += both;
        return;
    }
    _Pragma("GCC unroll 2") for (size_t k = 0; k < 2 * stride; k += LANES) {
        *(wholes *)(sums + k) += *(const wholes *)(slopes + k);
    }
}

PV_SPECIALISED void tally_at(const pv_binned *bins, const int32_t *slopes, size_t stride,
                             const uint32_t *rows, size_t count, int32_t *histogram) {
    const size_t width = bins->width, lanes = 2 * stride, *starts = bins->starts;
    const uint32_t *first_slots = bins->first_slots, *entries = bins->entries;
    const uint8_t *by_row = bins->by_row;
    for (size_t i = 0; i < count; i++) {
        size_t row = rows[i], ahead = rows[i + AHEAD < count ? i + AHEAD : i];
        __builtin_prefetch(by_row + ahead * width);
        __builtin_prefetch(by_row + (ahead + 1) * width);
        __builtin_prefetch(slopes + ahead * lanes);
        const uint8_t *cells = by_row + row * width;
        const int32_t *own = slopes + row * lanes;
        const pair both = *(const pair *)own;
        _Pragma("GCC unroll 4") for (size_t column = 0; column < width; column++) add_row(
            histogram + (size_t)(first_slots[column] + cells[column]) * lanes, own, both, stride);
        if (!starts) continue;
        for (size_t at = starts[row], end = starts[row + 1]; at < end; at++)
            add_row(histogram + entries[at] * lanes, own, both, stride);
    }
}

static void tally(const pv_binned *bins, const int32_t *slopes, size_t stride, const uint32_t *rows,
                  size_t count, int32_t *histogram) {
    switch (stride) {
    case 1: tally_at(bins, slopes, 1, rows, count, histogram); break;
    case PV_GROWTH_PAD: tally_at(bins, slopes, PV_GROWTH_PAD, rows, count, histogram); break;
    default: tally_at(bins, slopes, stride, rows, count, histogram);
    }
}

static void tally_column(const uint8_t *cells, const int32_t *slopes, size_t stride,
                         const uint32_t *rows, size_t count, int32_t *slots, uint32_t *met) {
    for (size_t i = 0; i < count; i++) {
        size_t bin = cells[rows[i]];
        const int32_t *own = slopes + rows[i] * 2 * stride;
        add_row(slots + bin * 2 * stride, own, *(const pair *)own, stride);
        met[bin / 32] |= 1U << bin % 32;
    }
}

static void clear(int32_t *slots, size_t stride, const uint8_t *bins, size_t count) {
    for (size_t i = 0; i < count; i++) {
        int32_t *sums = slots + bins[i] * 2 * stride;
        if (stride == 1) *(pair *)sums = 0;
        for (size_t k = 0; k < stride && stride > 1; k += LANES)
            *(wholes *)(sums + k) = *(wholes *)(sums + stride + k) = (wholes){0};
    }
}

static void move(float *scores, size_t stride, const uint32_t *leaves, size_t count,
                 const float *values) {
    for (size_t i = 0; i < count && stride == 1; i++) scores[i] += values[leaves[i]];
    for (size_t i = 0; i < count && stride > 1; i++, scores += stride) {
        const float *own = values + leaves[i] * stride;
        for (size_t k = 0; k < stride; k += LANES)
            pv_floats_store(scores + k, pv_floats_load(scores + k) + pv_floats_load(own + k));
    }
}

static void add(int32_t *to, const int32_t *from, size_t count) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) *(wholes *)(to + i) += *(const wholes *)(from + i);
    for (; i < count; i++) to[i] += from[i];
}

static void subtract(int32_t *to, const int32_t *from, size_t count) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) *(wholes *)(to + i) -= *(const wholes *)(from + i);
    for (; i < count; i++) to[i] -= from[i];
}

static inline pv_floats worth(wholes hessian, wholes gradient, wholes all_hessian,
                              wholes all_gradient, float l2) {
    pv_floats left = __builtin_convertvector(gradient, pv_floats);
    pv_floats right = __builtin_convertvector(all_gradient - gradient, pv_floats);
    pv_floats left_curve = __builtin_convertvector(hessian, pv_floats) + l2;
    pv_floats right_curve = __builtin_convertvector(all_hessian - hessian, pv_floats) + l2;
    return (left * left * right_curve + right * right * left_curve) / (left_curve * right_curve);
}

// Here the lanes run along the bins.
static void scan_one(const pv_bin_scan *self, const int32_t *slots, const uint8_t *order,
                     size_t count, float *worths) {
    int32_t hessians[PV_COLUMN_BINS + LANES], gradients[PV_COLUMN_BINS + LANES];
    int32_t hessian = 0, gradient = 0, least = (int32_t)self->least;
    for (size_t i = 0; i < count; i++) {
        hessians[i] = hessian += slots[2 * (size_t)order[i]];
        gradients[i] = gradient += slots[2 * (size_t)order[i] + 1];
    }
    wholes none = *(wholes *)(hessians + count) = *(wholes *)(gradients + count) = (wholes){0};
    wholes all_hessian = none + self->total[0], all_gradient = none + self->total[1];
    for (size_t i = 0; i < count; i += LANES) {
        wholes left = *(wholes *)(hessians + i);
        pv_floats both =
            worth(left, *(wholes *)(gradients + i), all_hessian, all_gradient, self->l2);
        pv_floats_store(worths + i,
                        pv_floats_where((left > least) & (all_hessian - left > least), both));
    }
}

// Most bins of a small leaf are.
static inline bool is_empty(const int32_t *slot, size_t stride) {
    wholes bits = {0};
    for (size_t k = 0; k < 2 * stride; k += LANES) bits |= *(const wholes *)(slot + k);
#if defined(__AVX2__)
    return _mm256_testz_si256((__m256i)bits, (__m256i)bits);
#else
    return !(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

PV_SPECIALISED void scan_many(const pv_bin_scan *self, size_t stride, const int32_t *slots,
                              const uint8_t *order, size_t count, float *worths) {
    const int32_t *total = self->total;
    int32_t few[2 * PV_GROWTH_PAD], *left = stride == PV_GROWTH_PAD ? few : self->left;
    float l2 = self->l2, least = self->least;
    pv_floats all = {0};
    for (size_t k = 0; k < stride; k += LANES) {
        all += __builtin_convertvector(*(const wholes *)(total + k), pv_floats);
        *(wholes *)(left + k) = *(wholes *)(left + stride + k) = (wholes){0};
    }
    float most = pv_floats_sum(all) - least;
    for (size_t i = 0; i < count; i++) {
        const int32_t *slot = slots + 2 * stride * order[i];
        pv_floats sum = {0}, weights = {0};
        if (i && is_empty(slot, stride)) {
            worths[i] = worths[i - 1];
            continue;
        }
        for (size_t k = 0; k < stride; k += LANES) {
            wholes hessian = *(wholes *)(left + k) += *(const wholes *)(slot + k);
            wholes gradient = *(wholes *)(left + stride + k) +=
                *(const wholes *)(slot + stride + k);
            weights += __builtin_convertvector(hessian, pv_floats);
            sum += worth(hessian, gradient, *(const wholes *)(total + k),
                         *(const wholes *)(total + stride + k), l2);
        }
        float weight = pv_floats_sum(weights);
        worths[i] = weight > least && weight < most ? pv_floats_sum(sum) : 0;
    }
}

static void scan(const pv_bin_scan *self, const int32_t *slots, const uint8_t *order, size_t count,
                 float *worths) {
    switch (self->stride) {
    case 1: scan_one(self, slots, order, count, worths); break;
    case PV_GROWTH_PAD: scan_many(self, PV_GROWTH_PAD, slots, order, count, worths); break;
    default: scan_many(self, self->stride, slots, order, count, worths);
    }
}

static float jitter(const float *worths, size_t count, float unsplit, const float *draws,
                    float temperature, float *merits) {
    pv_floats none = pv_floats_all(-INFINITY), tops = none;
    for (size_t i = 0; i < count; i += LANES) {
        pv_floats gain = pv_floats_load(worths + i) - unsplit;
        pv_floats merit = gain + temperature * pv_floats_load(draws + i);
        merit = pv_floats_where(gain > 0, merit) + pv_floats_where(~(gain > 0), none);
        pv_floats_store(merits + i, merit);
        tops = pv_floats_max(tops, merit);
    }
    return greatest(tops);
}

#define GROWTH_KERNELS                                                                             \
    { logistic, softmax, quantise, tally, tally_column, clear, move, add, subtract, scan, jitter }
