// Matrix products and Adam's step. Each kernels*.c compiles them for its own instruction set.
#ifndef PV_NETWORK_DENSE_KERNELS_H
#define PV_NETWORK_DENSE_KERNELS_H

#include "runtime/kernels/floats.h"
#include "runtime/learn/network/kernels.h"

// A tile of the result stays in registers while its sums run.
enum { TILE_ROWS = 6, TILE_VECTORS = PV_FLOAT_REGISTERS / 8 };

PV_SPECIALISED void finish_tile(const pv_product *product, size_t at, int rows, int vectors,
                                pv_floats sums[TILE_ROWS][TILE_VECTORS]) {
    const pv_product held = *product;
    PV_UNROLLED
    for (int row = 0; row < rows; row++) {
        PV_UNROLLED
        for (int vector = 0; vector < vectors; vector++) {
            size_t place = at + row * held.width + vector * PV_FLOAT_LANES;
            pv_floats sum = sums[row][vector];
            if (held.rectify) sum = pv_floats_max(pv_floats_all(0), sum);
            if (held.gate) sum = pv_floats_where(pv_floats_load(held.gate + place) > 0, sum);
            pv_floats_store(held.out + place, sum);
        }
    }
}

PV_SPECIALISED void multiply_tile(const pv_product *product, size_t top, size_t column, int rows,
                                  int vectors) {
    pv_floats sums[TILE_ROWS][TILE_VECTORS];
    PV_UNROLLED
    for (int row = 0; row < rows; row++) {
        PV_UNROLLED
        for (int vector = 0; vector < vectors; vector++) {
            size_t place = (top + row) * product->start_step + column + vector * PV_FLOAT_LANES;
            sums[row][vector] =
                product->start ? pv_floats_load(product->start + place) : pv_floats_all(0);
        }
    }
    const float *left = product->left + top * product->row_step;
    const float *right = product->right + column;
    for (size_t step = 0; step < product->depth; step++) {
        PV_UNROLLED
        for (int row = 0; row < rows; row++) {
            pv_floats factor = pv_floats_all(left[row * product->row_step]);
            PV_UNROLLED
            for (int vector = 0; vector < vectors; vector++)
                sums[row][vector] = pv_floats_fma(
                    factor, pv_floats_load(right + vector * PV_FLOAT_LANES), sums[row][vector]);
        }
        left += product->depth_step;
        right += product->width;
    }
    finish_tile(product, top * product->width + column, rows, vectors, sums);
}

// Takes as many panels of `vectors` as fit from `column` on, and returns where they end.
PV_SPECIALISED size_t multiply_panels(const pv_product *product, size_t column, int vectors) {
    size_t panel = (size_t)vectors * PV_FLOAT_LANES;
    for (; column + panel <= product->width; column += panel) {
        size_t top = 0;
        for (; top + TILE_ROWS <= product->rows; top += TILE_ROWS)
            multiply_tile(product, top, column, TILE_ROWS, vectors);
        for (; top + 2 <= product->rows; top += 2) multiply_tile(product, top, column, 2, vectors);
        if (top < product->rows) multiply_tile(product, top, column, 1, vectors);
    }
    return column;
}

static void multiply(const pv_product *product) {
    size_t column = multiply_panels(product, 0, TILE_VECTORS);
    if (TILE_VECTORS * PV_FLOAT_LANES > PV_NETWORK_PAD)
        multiply_panels(product, multiply_panels(product, column, 2), 1);
}

static void add_scaled(float *to, const float *from, float factor, size_t width) {
    for (size_t at = 0; at < width; at += PV_FLOAT_LANES)
        pv_floats_store(to + at, pv_floats_fma(pv_floats_all(factor), pv_floats_load(from + at),
                                               pv_floats_load(to + at)));
}

// Zipping the two halves of a square as often as its side can be halved transposes it.
static inline void transpose_square(const float *from, size_t width, float *to, size_t step) {
    pv_floats rows[PV_FLOAT_LANES], zipped[PV_FLOAT_LANES];
    PV_UNROLLED
    for (int row = 0; row < PV_FLOAT_LANES; row++) rows[row] = pv_floats_load(from + row * width);
    PV_UNROLLED
    for (int halving = 0; halving < __builtin_ctz(PV_FLOAT_LANES); halving++) {
        PV_UNROLLED
        for (int row = 0; row < PV_FLOAT_LANES / 2; row++)
            pv_floats_zip(rows[row], rows[row + PV_FLOAT_LANES / 2], &zipped[2 * row]);
        PV_UNROLLED
        for (int row = 0; row < PV_FLOAT_LANES; row++) rows[row] = zipped[row];
    }
    PV_UNROLLED
    for (int row = 0; row < PV_FLOAT_LANES; row++) pv_floats_store(to + row * step, rows[row]);
}

static void transpose(const float *from, size_t rows, size_t width, float *to, size_t step) {
    size_t row = 0;
    for (; row + PV_FLOAT_LANES <= rows; row += PV_FLOAT_LANES)
        for (size_t column = 0; column < width; column += PV_FLOAT_LANES)
            transpose_square(from + row * width + column, width, to + column * step + row, step);
    for (; row < rows; row++)
        for (size_t column = 0; column < width; column++)
            to[column * step + row] = from[row * width + column];
}

// A dead unit's numbers shrink for ever, and subnormal ones are slow.
static inline pv_floats drop_tiny(pv_floats vector) {
    return (vector + 1e-18F) - 1e-18F;
}

static void adam(const pv_adam_rates *rates, size_t width, float *weights, float *gradient,
                 float *mean, float *square) {
    const pv_adam_rates held = *rates;
    for (size_t at = 0; at < width; at += PV_FLOAT_LANES) {
        pv_floats weight = pv_floats_load(weights + at);
        pv_floats slope = pv_floats_load(gradient + at) + held.decay * weight;
        pv_floats first = drop_tiny(PV_ADAM_MEAN_MEMORY * pv_floats_load(mean + at) +
                                    (1 - PV_ADAM_MEAN_MEMORY) * slope);
        pv_floats second = PV_ADAM_SQUARE_MEMORY * pv_floats_load(square + at) +
                           (1 - PV_ADAM_SQUARE_MEMORY) * (slope * slope + 1e-30F);
        weight -= held.step * first / (pv_floats_sqrt(second) + held.epsilon);
        pv_floats_store(weights + at, drop_tiny(weight));
        pv_floats_store(mean + at, first);
        pv_floats_store(square + at, second);
        pv_floats_store(gradient + at, pv_floats_all(0));
    }
}

#endif
