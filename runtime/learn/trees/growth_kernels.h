// The inner loops of growing trees, once for each instruction set.
//
// A row's slopes, and a slot's sums of them, are `stride` hessians and then `stride` gradients. The
// stride is 1 for one output, and else a multiple of 8. Sums are whole numbers, so they are the
// same however the rows are shared among threads.
#ifndef PV_TREES_GROWTH_KERNELS_H
#define PV_TREES_GROWTH_KERNELS_H

#include "runtime/learn/trees/bins.h"

enum { PV_GROWTH_PAD = 8 };

// A search along some slots of a leaf's histogram.
typedef struct pv_bin_scan {
    size_t stride;
    const int32_t *total; // the leaf's sums
    int32_t *left;        // room for the running sums
    float l2, least;      // added to each hessian; the least sum of them on either side
} pv_bin_scan;

typedef struct pv_softmax_rows {
    size_t count, stride;
    const float *scores, *weights;
    const int32_t *truth;
    const uint32_t *masks;
    size_t mask_step; // words from one row's mask to the next
} pv_softmax_rows;

typedef struct pv_growth_kernels {
    // The slopes of the logistic loss. It rounds `count` up to a multiple of PV_GROWTH_PAD.
    void (*logistic)(const float *scores, const float *truth, const float *weights, size_t count,
                     float *slopes, float *lengths);
    // Those of the softmax loss over the allowed labels. It pads `lengths` likewise, with zeros.
    void (*softmax)(const pv_softmax_rows *rows, float *slopes, float *lengths);
    // Scales the rows' slopes by `scale` over the lesser of length and `full`, rounds them in place
    // and adds them to `total`.
    void (*quantise)(void *slopes, size_t stride, const uint32_t *rows, size_t count,
                     const float *lengths, float full, float scale, int32_t *total);
    void (*tally)(const pv_binned *bins, const int32_t *slopes, size_t stride, const uint32_t *rows,
                  size_t count, int32_t *histogram);
    // The same for one column's cells and slots. It sets the bit in `met` of each row's bin.
    void (*tally_column)(const uint8_t *cells, const int32_t *slopes, size_t stride,
                         const uint32_t *rows, size_t count, int32_t *slots, uint32_t *met);
    void (*clear)(int32_t *slots, size_t stride, const uint8_t *bins, size_t count);
    // Adds to the `stride` scores of each row the values of its leaf.
    void (*move)(float *scores, size_t stride, const uint32_t *leaves, size_t count,
                 const float *values);
    void (*add)(int32_t *to, const int32_t *from, size_t count);
    void (*subtract)(int32_t *to, const int32_t *from, size_t count);
    // worths[i] is the sum of gradient^2 / (hessian + l2) over both sides, with the slots up to
    // order[i] on one side. It is 0 where a side is too light.
    void (*scan)(const pv_bin_scan *scan, const int32_t *slots, const uint8_t *order, size_t count,
                 float *worths);
    // merits[i] is worths[i] - unsplit + temperature * draws[i], or minus infinity where nothing is
    // gained. Returns the greatest. It rounds `count` up to a multiple of PV_GROWTH_PAD.
    float (*jitter)(const float *worths, size_t count, float unsplit, const float *draws,
                    float temperature, float *merits);
} pv_growth_kernels;

extern const pv_growth_kernels pv_growth_portable, pv_growth_avx2;

const pv_growth_kernels *pv_growth_kernels_best(void);

#endif
