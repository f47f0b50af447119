// The heavy steps of a network, for each instruction set. They read their operands in place: at
// these sizes a general matrix library spends much of its time on packing them.
#ifndef PV_NETWORK_KERNELS_H
#define PV_NETWORK_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/base/cpu.h"

// Every `width` is a multiple of PV_NETWORK_PAD floats. A filter has 3 by 3 taps.
enum { PV_NETWORK_PAD = 16, PV_TAPS = 9 };

// out = start + left * right. `right`, `out` and `gate` have rows of `width` floats.
typedef struct pv_product {
    size_t rows, depth, width;
    const float *left;
    size_t row_step, depth_step; // of `left`, which may thus be a transpose
    const float *right;
    const float *start; // NULL for zeros
    size_t start_step;  // 0 gives every row the same start
    float *out;
    bool rectify;      // negative results become 0
    const float *gate; // if given, so do results where this is not positive
} pv_product;

// A convolution, ReLU and 2 by 2 max pooling. Its input is a plane of pixels with `depth` floats
// each: 2 * down + 2 lines of 2 * across + 2, the image inside and zeros around it. Its output is
// `down` lines of `across` cells with `width` floats each. The two lowest bits of a positive output
// say which of the cell's four pixels won, so that the way back needs no other record.
typedef struct pv_convolution {
    size_t down, across, depth, width;
    size_t line_step, cell_line_step; // floats from one line to the next, in and out
} pv_convolution;

// The way back through a convolution, for one image. Results that are NULL are not computed.
typedef struct pv_image_backward {
    const float *input, *output, *output_gradient;
    const float *weights, *transposed;
    float *input_gradient;  // overwritten, but for its border, which is left meaningless
    float *weight_gradient; // added to: for each channel, PV_TAPS * depth floats
    float *bias_gradient;   // added to, with the weights'
    float *scratch;         // as large as an input plane would be with a depth of `width`
} pv_image_backward;

typedef struct pv_adam_rates {
    float step, epsilon; // both corrected for the bias of the moments
    float decay;         // times a weight, this is added to its gradient
} pv_adam_rates;

#define PV_ADAM_MEAN_MEMORY 0.9F
#define PV_ADAM_SQUARE_MEMORY 0.999F

typedef struct pv_network_kernels {
    void (*multiply)(const pv_product *product);
    void (*add_scaled)(float *to, const float *from, float factor, size_t width);
    // From `rows` of `width` floats to `width` rows that are `step` floats apart.
    void (*transpose)(const float *from, size_t rows, size_t width, float *to, size_t step);
    // `weights` has a row of `width` floats for each tap and each float of a pixel.
    void (*convolve)(const pv_convolution *shape, const float *input, const float *bias,
                     const float *weights, float *output);
    // For a `depth` of a few floats, and for one that is padded like a width.
    void (*backward_shallow)(const pv_convolution *shape, const pv_image_backward *image);
    void (*backward_deep)(const pv_convolution *shape, const pv_image_backward *image);
    // Also clears the gradient.
    void (*adam)(const pv_adam_rates *rates, size_t width, float *weights, float *gradient,
                 float *mean, float *square);
} pv_network_kernels;

extern const pv_network_kernels pv_network_kernels_avx2, pv_network_kernels_avx512;

const pv_network_kernels *pv_network_kernels_for(pv_cpu cpu);

#endif
