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

static float softmax(const float *scores, const uint32_t *mask, size_t truth, float weight,
                     size_t stride, float *slopes) {
    pv_float_bits lane, bit;
    PV_UNROLLED for (int i = 0; i < LANES; i++) lane[i] = i, bit[i] = 1 << i;
    pv_floats tops = pv_floats_all(-INFINITY), totals = {0}, squares = {0};
    for (size_t k = 0; k < stride; k += LANES) {
        pv_float_bits forbidden = (bit & (int32_t)(mask[k / 32] >> k % 32)) == 0;
        pv_floats score =
            pv_floats_load(scores + k) - pv_floats_where(forbidden, pv_floats_all(1e30F));
        pv_floats_store(slopes + k, score);
        tops = pv_floats_max(tops, score);
    }
    float top = tops[0];
    PV_UNROLLED for (int i = 1; i < LANES; i++) top = tops[i] > top ? tops[i] : top;
    for (size_t k = 0; k < stride; k += LANES) {
        pv_floats power = pv_floats_load(slopes + k) - top;
        pv_floats odds = pv_floats_where(power > -30, pv_floats_exp(power));
        pv_floats_store(slopes + k, odds);
        totals += odds;
    }
    float share = 1 / pv_floats_sum(totals);
    for (size_t k = 0; k < stride; k += LANES) {
        pv_floats chance = pv_floats_load(slopes + k) * share, hessian = chance * (1 - chance);
        pv_floats gradient =
            chance - pv_floats_where(lane == (int32_t)truth - (int32_t)k, pv_floats_all(1));
        pv_floats_store(slopes + k, pv_floats_abs(hessian) * weight);
        pv_floats_store(slopes + stride + k, gradient * weight);
        squares += gradient * gradient + hessian * hessian;
    }
    return weight * __builtin_sqrtf(pv_floats_sum(squares));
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
#define ADD_TO(slot)                                                                               \
    int32_t *sums = histogram + (size_t)(slot)*lanes;                                              \
    if (stride == 1)                                                                               \
        *(pair *)sums += both;                                                                     \
    else                                                                                           \
        _Pragma("GCC unroll 2") for (size_t k = 0; k < lanes; k += LANES) *                        \
            (wholes *)(sums + k) += *(const wholes *)(own + k)
        _Pragma("GCC unroll 4") for (size_t column = 0; column < width; column++) {
            ADD_TO(first_slots[column] + cells[column]);
        }
        if (!starts) continue;
        for (size_t at = starts[row], end = starts[row + 1]; at < end; at++) {
            ADD_TO(entries[at]);
        }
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

static void move(float *scores, size_t stride, const uint32_t *rows, size_t count,
                 const float *values) {
    const float value = values[0];
    for (size_t i = 0; i < count && stride == 1; i++) scores[rows[i]] += value;
    for (size_t i = 0; i < count && stride > 1; i++) {
        float *own = scores + rows[i] * stride;
        for (size_t k = 0; k < stride; k += LANES)
            pv_floats_store(own + k, pv_floats_load(own + k) + pv_floats_load(values + k));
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

#define GROWTH_KERNELS                                                                             \
    { logistic, softmax, quantise, tally, move, add, subtract, scan }
