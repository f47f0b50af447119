// The heavy steps of boosting, for each instruction set. All work on rows of `width` floats: one
// for each label, then padding.
#ifndef PV_BOOST_KERNELS_H
#define PV_BOOST_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#include "runtime/base/cpu.h"

// The signed weights of some of the rows.
typedef struct pv_weighed_rows {
    const float *weights; // of all rows
    size_t width;
    const uint32_t *rows;
    size_t count;
} pv_weighed_rows;

typedef struct pv_boost_kernels {
    size_t lanes; // `width` is a multiple of it
    // Adds the votes to a row's scores. Then it gives each label k but the truth the weight
    // -exp(offset + scores[k] - scores[truth]), and the truth minus their sum, which it returns.
    float (*weigh)(float *scores, const float *votes, size_t truth, float offset, size_t width,
                   float *weights);
    void (*sum)(pv_weighed_rows rows, float *total);
    // Adds each row to one bin of each of `features` features. Row i's bins are `step` * i into
    // `bins`, and feature f's start at firsts[f] in the histogram.
    void (*count_dense)(pv_weighed_rows rows, const uint8_t *bins, size_t step,
                        const uint32_t *firsts, size_t features, float *histogram);
    // Adds each row to those of its `slots` that are from `first` to `end` - 1.
    void (*count_sparse)(pv_weighed_rows rows, const size_t *starts, const uint32_t *slots,
                         uint32_t first, uint32_t end, float *histogram);
    void (*subtract)(float *from, const float *amounts, size_t count);
    // Finds the largest sum of |below| + |total - below| over the labels, where `below` is the sum
    // of the bins up to `*cut`. There are `cuts` places to cut, at least one.
    float (*best_cut)(const float *bins, size_t cuts, const float *total, size_t width,
                      float *scratch, size_t *cut);
    // With votes of 1 or -1, adds up the weight of the pairs that they put in the right order, and
    // of those that they put in the wrong one.
    void (*tally)(pv_weighed_rows rows, const int32_t *truth, const float *votes, double *right,
                  double *wrong);
} pv_boost_kernels;

extern const pv_boost_kernels pv_boost_kernels_avx2, pv_boost_kernels_avx512;

// The widest set, up to `cpu`, whose vectors these labels would not leave mostly empty.
const pv_boost_kernels *pv_boost_kernels_for(pv_cpu cpu, size_t labels);

static inline size_t pv_boost_width(const pv_boost_kernels *kernels, size_t labels) {
    return (labels + kernels->lanes - 1) / kernels->lanes * kernels->lanes;
}

#endif
