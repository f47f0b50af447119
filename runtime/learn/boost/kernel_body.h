// Boosting's kernels. Each kernels*.c compiles them for its own instruction set.
#ifndef PV_BOOST_KERNEL_BODY_H
#define PV_BOOST_KERNEL_BODY_H

#include "runtime/kernels/floats.h"
#include "runtime/learn/boost/kernels.h"

static inline void add_to(float *to, pv_floats amount) {
    pv_floats_store(to, pv_floats_load(to) + amount);
}

// A row's weights stay in registers, so many vectors at a time, while they are added up.
enum { HELD = 4, HELD_FLOATS = HELD * PV_FLOAT_LANES };

static float weigh(float *scores, const float *votes, size_t truth, float offset, size_t width,
                   float *weights) {
    pv_float_bits labels;
    PV_UNROLLED
    for (int lane = 0; lane < PV_FLOAT_LANES; lane++) labels[lane] = lane;
    float own = scores[truth] + votes[truth];
    pv_floats sum = {0};
    for (size_t at = 0; at < width; at += PV_FLOAT_LANES, labels += PV_FLOAT_LANES) {
        pv_floats score = pv_floats_load(scores + at) + pv_floats_load(votes + at);
        pv_floats weight =
            pv_floats_where(labels != (int32_t)truth, pv_floats_exp((score - own) + offset));
        pv_floats_store(scores + at, score);
        pv_floats_store(weights + at, -weight);
        sum += weight;
    }
    return weights[truth] = pv_floats_sum(sum);
}

PV_SPECIALISED void sum_vectors(pv_weighed_rows rows, size_t at, int vectors, float *total) {
    pv_floats sums[HELD] = {0};
    for (size_t next = 0; next < rows.count; next++) {
        const float *weights = rows.weights + rows.rows[next] * rows.width + at;
        PV_UNROLLED
        for (int vector = 0; vector < vectors; vector++)
            sums[vector] += pv_floats_load(weights + vector * PV_FLOAT_LANES);
    }
    PV_UNROLLED
    for (int vector = 0; vector < vectors; vector++)
        add_to(total + at + vector * PV_FLOAT_LANES, sums[vector]);
}

static void sum(pv_weighed_rows rows, float *total) {
    enum { RUN = 256 }; // Short runs keep rounding small, and the rows in cache.
    memset(total, 0, rows.width * sizeof(float));
    for (size_t first = 0; first < rows.count; first += RUN) {
        pv_weighed_rows run = {rows.weights, rows.width, rows.rows + first,
                               rows.count - first < RUN ? rows.count - first : RUN};
        size_t at = 0;
        for (; at + HELD_FLOATS <= rows.width; at += HELD_FLOATS) sum_vectors(run, at, HELD, total);
        for (; at < rows.width; at += PV_FLOAT_LANES) sum_vectors(run, at, 1, total);
    }
}

PV_SPECIALISED void count_vectors(pv_weighed_rows rows, const uint8_t *bins, size_t step,
                                  const uint32_t *firsts, size_t features, float *histogram,
                                  int vectors) {
    enum { AHEAD = 8 };
    for (size_t next = 0; next < rows.count; next++) {
        if (next + AHEAD < rows.count) {
            const float *later = rows.weights + rows.rows[next + AHEAD] * rows.width;
            __builtin_prefetch(later);
            __builtin_prefetch(later + vectors * PV_FLOAT_LANES - 1);
            __builtin_prefetch(bins + rows.rows[next + AHEAD] * step);
        }
        const float *weights = rows.weights + rows.rows[next] * rows.width;
        const uint8_t *own = bins + rows.rows[next] * step;
        pv_floats held[HELD];
        PV_UNROLLED
        for (int vector = 0; vector < vectors; vector++)
            held[vector] = pv_floats_load(weights + vector * PV_FLOAT_LANES);
#pragma GCC unroll 2
        for (size_t feature = 0; feature < features; feature++) {
            float *bin = histogram + (firsts[feature] + own[feature]) * rows.width;
            PV_UNROLLED
            for (int vector = 0; vector < vectors; vector++)
                add_to(bin + vector * PV_FLOAT_LANES, held[vector]);
        }
    }
}

static void count_dense(pv_weighed_rows rows, const uint8_t *bins, size_t step,
                        const uint32_t *firsts, size_t features, float *histogram) {
    for (size_t left = rows.width / PV_FLOAT_LANES, taken; left; left -= taken) {
        taken = left >= HELD ? HELD : left >= 2 ? 2 : 1;
        if (taken == HELD)
            count_vectors(rows, bins, step, firsts, features, histogram, HELD);
        else if (taken == 2)
            count_vectors(rows, bins, step, firsts, features, histogram, 2);
        else
            count_vectors(rows, bins, step, firsts, features, histogram, 1);
        rows.weights += taken * PV_FLOAT_LANES;
        histogram += taken * PV_FLOAT_LANES;
    }
}

static void count_sparse(pv_weighed_rows rows, const size_t *starts, const uint32_t *slots,
                         uint32_t first, uint32_t end, float *histogram) {
    for (size_t next = 0; next < rows.count; next++) {
        size_t row = rows.rows[next];
        const float *weights = rows.weights + row * rows.width;
        for (const uint32_t *slot = slots + starts[row]; slot < slots + starts[row + 1]; slot++) {
            if (*slot < first || *slot >= end) continue;
            float *bin = histogram + *slot * rows.width;
            for (size_t at = 0; at < rows.width; at += PV_FLOAT_LANES)
                add_to(bin + at, pv_floats_load(weights + at));
        }
    }
}

static void subtract(float *from, const float *amounts, size_t count) {
    for (size_t at = 0; at < count; at += PV_FLOAT_LANES)
        add_to(from + at, -pv_floats_load(amounts + at));
}

static float best_cut(const float *bins, size_t cuts, const float *total, size_t width,
                      float *scratch, size_t *cut) {
    float best = -1;
    for (size_t bin = 0; bin < cuts; bin++, bins += width) {
        pv_floats sizes = {0};
        for (size_t at = 0; at < width; at += PV_FLOAT_LANES) {
            pv_floats below = pv_floats_load(bins + at);
            if (bin > 0) below += pv_floats_load(scratch + at);
            pv_floats_store(scratch + at, below);
            sizes += pv_floats_abs(below) + pv_floats_abs(pv_floats_load(total + at) - below);
        }
        float size = pv_floats_sum(sizes);
        if (size <= best) continue;
        best = size;
        *cut = bin;
    }
    return best;
}

static void tally(pv_weighed_rows rows, const int32_t *truth, const float *votes, double *right,
                  double *wrong) {
    double totals[2] = {0, 0};
    for (size_t next = 0; next < rows.count; next++) {
        const float *weights = rows.weights + rows.rows[next] * rows.width;
        float own = votes[truth[rows.rows[next]]];
        pv_floats parted = {0};
        for (size_t at = 0; at < rows.width; at += PV_FLOAT_LANES)
            parted -=
                pv_floats_where(pv_floats_load(votes + at) != own, pv_floats_load(weights + at));
        float weight = pv_floats_sum(parted), is_right = (1 + own) / 2;
        totals[0] += weight * is_right;
        totals[1] += weight * (1 - is_right);
    }
    *right = totals[0];
    *wrong = totals[1];
}

#define PV_BOOST_KERNELS                                                                           \
    { PV_FLOAT_LANES, weigh, sum, count_dense, count_sparse, subtract, best_cut, tally }

#endif
