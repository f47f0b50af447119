// The kernels in plain C: slow, obvious, and the oracle for the others.
#include <math.h>

#include "runtime/base/mask.h"
#include "runtime/kernels/kernels.h"

static void scale(const pv_scaling *scaling, const void *numbers, pv_storage storage, size_t count,
                  float *features) {
    for (size_t i = 0; i < count; i++) {
        double number = storage == PV_UINT8     ? ((const uint8_t *)numbers)[i]
                        : storage == PV_FLOAT32 ? ((const float *)numbers)[i]
                                                : ((const double *)numbers)[i];
        features[i] = pv_scale(scaling, i, number);
    }
}

static void widen(const float *from, size_t count, double *to) {
    for (size_t i = 0; i < count; i++) to[i] = from[i];
}

static void narrow(const double *from, size_t count, float *to) {
    for (size_t i = 0; i < count; i++) to[i] = (float)from[i];
}

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

static void add(double factor, const double *from, size_t count, double *to) {
    for (size_t i = 0; i < count; i++) to[i] += factor * from[i];
}

static void forward(const pv_tile *tile, const double *weights, size_t stride, double *scores) {
    const double *sparse = weights + tile->dense * stride;
    for (size_t row = 0; row < tile->rows; row++, scores += stride) {
        for (size_t k = 0; k < stride; k++) scores[k] = sparse[tile->sparse * stride + k];
        for (size_t at = tile->starts[row]; at < tile->starts[row + 1]; at++) {
            double value = tile->values ? tile->values[at] : 1;
            add(value, sparse + tile->indexes[at] * stride, stride, scores);
        }
        for (size_t j = 0; j < tile->dense; j++)
            add(tile->numbers[row * tile->dense + j], weights + j * stride, stride, scores);
    }
}

static void backward(const pv_tile *tile, const double *slopes, size_t stride, double *sums) {
    double *sparse = sums + tile->dense * stride;
    for (size_t row = 0; row < tile->rows; row++, slopes += stride) {
        for (size_t j = 0; j < tile->dense; j++)
            add(tile->numbers[row * tile->dense + j], slopes, stride, sums + j * stride);
        for (size_t at = tile->starts[row]; at < tile->starts[row + 1]; at++) {
            double value = tile->values ? tile->values[at] : 1;
            add(value, slopes, stride, sparse + tile->indexes[at] * stride);
        }
        add(1, slopes, stride, sparse + tile->sparse * stride);
    }
}

static void softmax(double *scores, size_t rows, size_t stride, double *tops, double *totals) {
    for (size_t row = 0; row < rows; row++, scores += stride) {
        double top = -INFINITY, total = 0;
        for (size_t k = 0; k < stride; k++) top = fmax(top, scores[k]);
        for (size_t k = 0; k < stride; k++) total += scores[k] = exp(scores[k] - top);
        for (size_t k = 0; k < stride; k++) scores[k] /= total;
        tops[row] = top;
        totals[row] = total;
    }
}

static void score_listed(const float *features, size_t rows, const float *weights, size_t width,
                         const uint32_t *labels, size_t count, float *scores, size_t stride) {
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < count; i++) {
            double sum = 0;
            for (size_t j = 0; j < width; j++)
                sum += (double)features[row * width + j] * weights[labels[i] * width + j];
            scores[row * stride + i] = (float)sum;
        }
    }
}

static void choose(const float *scores, size_t rows, size_t labels, size_t stride,
                   const uint32_t *masks, int32_t *chosen) {
    for (size_t row = 0; row < rows; row++, scores += stride) {
        float top = -INFINITY;
        chosen[row] = PV_NO_LABEL;
        for (size_t k = 0; k < labels; k++) {
            if (masks && !pv_mask_has(masks + row * pv_mask_words(labels), k)) continue;
            if (chosen[row] < 0 || scores[k] > top) chosen[row] = (int32_t)k;
            if (scores[k] > top) top = scores[k];
        }
    }
}

const pv_kernels pv_kernels_portable = {
    "portable", PV_CPU_PORTABLE, scale,        widen,  narrow, forward,
    backward,   softmax,         score_listed, choose, dot,    add,
};
