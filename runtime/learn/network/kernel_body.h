// The networks' kernels. Each kernels*.c compiles them for its own instruction set.
#ifndef PV_NETWORK_KERNEL_BODY_H
#define PV_NETWORK_KERNEL_BODY_H

#include "runtime/kernels/floats.h"
#include "runtime/learn/network/kernels.h"

// ---- Matrix products and Adam's step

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

// ---- Convolutions, forward and back

enum { CORNERS = 4, CORNER_BITS = CORNERS - 1, CELL_VECTORS = PV_FLOAT_REGISTERS / 8 };

// Floats from a filter's first tap to another.
static inline size_t tap_offset(int tap, size_t line_step, size_t depth) {
    return (size_t)(tap / 3) * line_step + (size_t)(tap % 3) * depth;
}

// The same from a cell's first pixel to one of its four.
static inline size_t corner_offset(int corner, size_t line_step, size_t depth) {
    return (size_t)(corner / 2) * line_step + (size_t)(corner % 2) * depth;
}

static inline pv_floats tag_corner(pv_floats sum, int corner) {
    return (pv_floats)(((pv_float_bits)sum & ~CORNER_BITS) | corner);
}

PV_SPECIALISED void convolve_cell(const pv_convolution *shape, const float *window,
                                  const float *bias, const float *weights, float *cell,
                                  int vectors) {
    pv_floats sums[CORNERS][CELL_VECTORS];
    PV_UNROLLED
    for (int corner = 0; corner < CORNERS; corner++) {
        PV_UNROLLED
        for (int vector = 0; vector < vectors; vector++)
            sums[corner][vector] = pv_floats_load(bias + vector * PV_FLOAT_LANES);
    }
    // The three taps of a line are one run of floats.
    for (int line = 0; line < 3; line++, window += shape->line_step) {
        for (const float *at = window; at < window + 3 * shape->depth; at++) {
            PV_UNROLLED
            for (int corner = 0; corner < CORNERS; corner++) {
                pv_floats value =
                    pv_floats_all(at[corner_offset(corner, shape->line_step, shape->depth)]);
                PV_UNROLLED
                for (int vector = 0; vector < vectors; vector++)
                    sums[corner][vector] =
                        pv_floats_fma(value, pv_floats_load(weights + vector * PV_FLOAT_LANES),
                                      sums[corner][vector]);
            }
            weights += shape->width;
        }
    }
    PV_UNROLLED
    for (int vector = 0; vector < vectors; vector++) {
        pv_floats best = tag_corner(sums[0][vector], 0);
        PV_UNROLLED
        for (int corner = 1; corner < CORNERS; corner++)
            best = pv_floats_max(best, tag_corner(sums[corner][vector], corner));
        pv_floats_store(cell + vector * PV_FLOAT_LANES,
                        pv_floats_where((pv_float_bits)best > CORNER_BITS, best));
    }
}

// Takes as many groups of `vectors` as fit from `channel` on, and returns where they end.
PV_SPECIALISED size_t convolve_channels(pv_convolution shape, const float *input, const float *bias,
                                        const float *weights, float *output, size_t channel,
                                        int vectors) {
    size_t group = (size_t)vectors * PV_FLOAT_LANES;
    for (; channel + group <= shape.width; channel += group)
        for (size_t y = 0; y < shape.down; y++)
            for (size_t x = 0; x < shape.across; x++)
                convolve_cell(&shape, input + 2 * (y * shape.line_step + x * shape.depth),
                              bias + channel, weights + channel,
                              output + y * shape.cell_line_step + x * shape.width + channel,
                              vectors);
    return channel;
}

static void convolve(const pv_convolution *shape, const float *input, const float *bias,
                     const float *weights, float *output) {
    size_t channel = convolve_channels(*shape, input, bias, weights, output, 0, CELL_VECTORS);
    if (CELL_VECTORS * PV_FLOAT_LANES <= PV_NETWORK_PAD) return;
    channel = convolve_channels(*shape, input, bias, weights, output, channel, 2);
    convolve_channels(*shape, input, bias, weights, output, channel, 1);
}

// The gradient on one vector of channels before pooling: a plane with a border of zeros.
static void unpool(pv_convolution shape, const float *output, const float *gradient, float *plane) {
    size_t line_step = (2 * shape.across + 2) * PV_FLOAT_LANES;
    size_t border = line_step + PV_FLOAT_LANES;
    memset(plane, 0, border * sizeof(float));
    for (size_t y = 0; y < shape.down; y++) {
        float *pixel = plane + border + 2 * y * line_step;
        for (size_t x = 0; x < shape.across; x++, pixel += 2 * PV_FLOAT_LANES) {
            size_t cell = y * shape.cell_line_step + x * shape.width;
            pv_float_bits bits = (pv_float_bits)pv_floats_load(output + cell);
            pv_floats slope = pv_floats_where(bits != 0, pv_floats_load(gradient + cell));
            PV_UNROLLED
            for (int corner = 0; corner < CORNERS; corner++)
                pv_floats_store(pixel + corner_offset(corner, line_step, PV_FLOAT_LANES),
                                pv_floats_where((bits & CORNER_BITS) == corner, slope));
        }
        memset(pixel, 0, 2 * sizeof(pv_floats));
        memset(pixel + line_step, 0, 2 * sizeof(pv_floats));
    }
    memset(plane + border + 2 * shape.down * line_step, 0,
           (line_step - PV_FLOAT_LANES) * sizeof(float));
}

// For float `part` of each input pixel, and the vector of channels from `channel`.
static void add_shallow_weight_gradient(pv_convolution shape, const pv_image_backward *image,
                                        size_t channel, size_t part) {
    pv_floats sums[PV_TAPS] = {0}, total = {0};
    size_t columns = 2 * shape.across;
    for (size_t y = 0; y < 2 * shape.down; y++) {
        const float *slopes = image->scratch + ((y + 1) * (columns + 2) + 1) * PV_FLOAT_LANES;
        const float *window = image->input + y * shape.line_step + part;
        for (size_t x = 0; x < columns; x++, window += shape.depth) {
            pv_floats slope = pv_floats_load(slopes + x * PV_FLOAT_LANES);
            total += slope;
            PV_UNROLLED
            for (int tap = 0; tap < PV_TAPS; tap++)
                sums[tap] = pv_floats_fma(
                    pv_floats_all(window[tap_offset(tap, shape.line_step, shape.depth)]), slope,
                    sums[tap]);
        }
    }
    float taps[PV_TAPS][PV_FLOAT_LANES];
    PV_UNROLLED
    for (int tap = 0; tap < PV_TAPS; tap++) pv_floats_store(taps[tap], sums[tap]);
    for (size_t lane = 0; lane < PV_FLOAT_LANES; lane++)
        for (size_t tap = 0; tap < PV_TAPS; tap++)
            image->weight_gradient[((channel + lane) * PV_TAPS + tap) * shape.depth + part] +=
                taps[tap][lane];
    float *bias = image->bias_gradient + channel;
    if (part == 0) pv_floats_store(bias, pv_floats_load(bias) + total);
}

static void add_shallow_input_gradient(pv_convolution shape, const pv_image_backward *image,
                                       size_t channel, size_t part) {
    pv_floats turned[PV_TAPS]; // the filter, turned half way round
    PV_UNROLLED
    for (int tap = 0; tap < PV_TAPS; tap++)
        turned[PV_TAPS - 1 - tap] =
            pv_floats_load(image->weights + (tap * shape.depth + part) * shape.width + channel);
    size_t columns = 2 * shape.across, line_step = (columns + 2) * PV_FLOAT_LANES;
    for (size_t y = 0; y < 2 * shape.down; y++) {
        const float *slopes = image->scratch + y * line_step;
        float *line = image->input_gradient + (y + 1) * shape.line_step + shape.depth + part;
        for (size_t x = 0; x < columns; x++, slopes += PV_FLOAT_LANES) {
            pv_floats sums[3] = {0};
            PV_UNROLLED
            for (int tap = 0; tap < PV_TAPS; tap++)
                sums[tap % 3] = pv_floats_fma(
                    pv_floats_load(slopes + tap_offset(tap, line_step, PV_FLOAT_LANES)),
                    turned[tap], sums[tap % 3]);
            line[x * shape.depth] += pv_floats_sum(sums[0] + sums[1] + sums[2]);
        }
    }
}

static void clear_input_gradient(const pv_convolution *shape, const pv_image_backward *image) {
    if (image->input_gradient)
        memset(image->input_gradient, 0, (2 * shape->down + 2) * shape->line_step * sizeof(float));
}

// Vectors run along the output's channels.
static void backward_shallow(const pv_convolution *shape, const pv_image_backward *image) {
    clear_input_gradient(shape, image);
    for (size_t channel = 0; channel < shape->width; channel += PV_FLOAT_LANES) {
        unpool(*shape, image->output + channel, image->output_gradient + channel, image->scratch);
        for (size_t part = 0; part < shape->depth; part++) {
            if (image->weight_gradient) add_shallow_weight_gradient(*shape, image, channel, part);
            if (image->input_gradient) add_shallow_input_gradient(*shape, image, channel, part);
        }
    }
}

// A pixel that won its cell and passed the ReLU.
typedef struct __attribute__((may_alias)) winner {
    uint32_t window; // where its filter starts in the input
    float slope;
} winner;

static size_t list_winners(pv_convolution shape, const float *output, const float *gradient,
                           winner *winners) {
    uint32_t corners[CORNERS];
    for (int corner = 0; corner < CORNERS; corner++)
        corners[corner] = (uint32_t)corner_offset(corner, shape.line_step, shape.depth);
    size_t count = 0;
    for (size_t y = 0; y < shape.down; y++) {
        size_t cell = y * shape.cell_line_step, window = 2 * y * shape.line_step;
        for (size_t x = 0; x < shape.across; x++, cell += shape.width, window += 2 * shape.depth) {
            uint32_t bits;
            memcpy(&bits, output + cell, sizeof bits);
            winners[count].window = (uint32_t)window + corners[bits & CORNER_BITS];
            winners[count].slope = gradient[cell];
            count += bits != 0;
        }
    }
    return count;
}

static void gather_windows(pv_convolution shape, const winner *winners, size_t count,
                           const float *input, float *filter) {
    pv_floats sums[PV_TAPS];
    PV_UNROLLED
    for (int tap = 0; tap < PV_TAPS; tap++) sums[tap] = pv_floats_load(filter + tap * shape.depth);
    for (size_t at = 0; at < count; at++) {
        const float *window = input + winners[at].window;
        pv_floats slope = pv_floats_all(winners[at].slope);
        PV_UNROLLED
        for (int tap = 0; tap < PV_TAPS; tap++)
            sums[tap] = pv_floats_fma(
                slope, pv_floats_load(window + tap_offset(tap, shape.line_step, shape.depth)),
                sums[tap]);
    }
    PV_UNROLLED
    for (int tap = 0; tap < PV_TAPS; tap++) pv_floats_store(filter + tap * shape.depth, sums[tap]);
}

static void scatter_windows(pv_convolution shape, const winner *winners, size_t count,
                            const float *filter, float *gradient) {
    pv_floats taps[PV_TAPS];
    PV_UNROLLED
    for (int tap = 0; tap < PV_TAPS; tap++) taps[tap] = pv_floats_load(filter + tap * shape.depth);
    for (size_t at = 0; at < count; at++) {
        float *window = gradient + winners[at].window;
        pv_floats slope = pv_floats_all(winners[at].slope);
        PV_UNROLLED
        for (int tap = 0; tap < PV_TAPS; tap++) {
            float *pixel = window + tap_offset(tap, shape.line_step, shape.depth);
            pv_floats_store(pixel, pv_floats_fma(slope, taps[tap], pv_floats_load(pixel)));
        }
    }
}

// Pooling and the ReLU leave about one pixel in eight with a gradient, so this visits only those.
// Vectors run along the input's channels.
static void backward_deep(const pv_convolution *shape, const pv_image_backward *image) {
    winner *winners = (winner *)image->scratch;
    clear_input_gradient(shape, image);
    for (size_t channel = 0; channel < shape->width; channel++) {
        size_t count = list_winners(*shape, image->output + channel,
                                    image->output_gradient + channel, winners);
        for (size_t part = 0; part < shape->depth; part += PV_FLOAT_LANES) {
            size_t filter = channel * PV_TAPS * shape->depth + part;
            if (image->weight_gradient)
                gather_windows(*shape, winners, count, image->input + part,
                               image->weight_gradient + filter);
            if (image->input_gradient)
                scatter_windows(*shape, winners, count, image->transposed + filter,
                                image->input_gradient + part);
        }
        if (!image->weight_gradient) continue;
        float total = 0;
        for (size_t at = 0; at < count; at++) total += winners[at].slope;
        image->bias_gradient[channel] += total;
    }
}

#define PV_NETWORK_KERNELS                                                                         \
    { multiply, add_scaled, transpose, convolve, backward_shallow, backward_deep, adam }

#endif
