// The inner loops of linear models, once for each instruction set. A set is chosen when a model
// loads. The portable one is the oracle that tests hold the others to.
#ifndef PV_KERNELS_KERNELS_H
#define PV_KERNELS_KERNELS_H

#include <proviso/column.h>
#include <stdbool.h>

#include "runtime/base/cpu.h"

// Rows of doubles by label are padded to a multiple of this, their stride.
enum { PV_LABEL_PAD = 4 };
// `choose` may read this many floats past the last score.
enum { PV_SCORE_SLACK = 8 };
// Features are held within this size, so that scores stay finite in single precision.
#define PV_FEATURE_LIMIT 1e18

static inline size_t pv_label_stride(size_t labels) {
    return (labels + PV_LABEL_PAD - 1) / PV_LABEL_PAD * PV_LABEL_PAD;
}

// A few rows of features. Their weights are a row for each dense feature, then one for each sparse
// feature, then the intercepts.
typedef struct pv_tile {
    size_t rows, dense, sparse;
    const double *numbers; // rows by dense features
    const size_t *starts;  // these three as in pv_features
    const uint32_t *indexes;
    const float *values;
} pv_tile;

// How each number of a column becomes a feature.
typedef struct pv_scaling {
    double *centres, *factors;
    double *fills; // the feature for a missing number
} pv_scaling;

static inline float pv_scale(const pv_scaling *scaling, size_t index, double number) {
    double feature = (number - scaling->centres[index]) * scaling->factors[index];
    if (__builtin_fabs(feature) <= PV_FEATURE_LIMIT) return (float)feature;
    if (feature != feature) return (float)scaling->fills[index];
    return (float)__builtin_copysign(PV_FEATURE_LIMIT, feature);
}

typedef struct pv_kernels {
    const char *name;
    pv_cpu needs;

    // pv_scale on `count` numbers, stored as PV_FLOAT64, PV_FLOAT32 or PV_UINT8.
    void (*scale)(const pv_scaling *scaling, const void *numbers, pv_storage storage, size_t count,
                  float *features);
    void (*widen)(const float *from, size_t count, double *to);
    void (*narrow)(const double *from, size_t count, float *to);

    // scores = tile * weights.
    void (*forward)(const pv_tile *tile, const double *weights, size_t stride, double *scores);
    // sums += transposed tile * slopes.
    void (*backward)(const pv_tile *tile, const double *slopes, size_t stride, double *sums);
    // Replaces scores with probabilities. A row's log(sum of exp) is its top + log(its total).
    void (*softmax)(double *scores, size_t rows, size_t stride, double *tops, double *totals);

    // scores[row * stride + i] = that row of `features` times row labels[i] of `weights`. Both
    // have `width` columns. A product does not depend on which others are asked for.
    void (*score_listed)(const float *features, size_t rows, const float *weights, size_t width,
                         const uint32_t *labels, size_t count, float *scores, size_t stride);
    // Each row's best allowed label, or PV_NO_LABEL. Ties go to the first, and NaN counts as minus
    // infinity. NULL masks allow all.
    void (*choose)(const float *scores, size_t rows, size_t labels, size_t stride,
                   const uint32_t *masks, int32_t *chosen);

    double (*dot)(const double *a, const double *b, size_t count);
    // to += factor * from.
    void (*add)(double factor, const double *from, size_t count, double *to);
} pv_kernels;

extern const pv_kernels pv_kernels_portable, pv_kernels_avx2, pv_kernels_avx512, pv_kernels_neon;

// This architecture's sets, fastest first, ending with the portable one and then NULL.
extern const pv_kernels *const pv_kernel_sets[];

// The first set that the CPU supports.
const pv_kernels *pv_kernels_best(void);

// The kernels that gain from AVX-512: those whose vectors run along many features. The rest run
// along a row's labels, which are often few, and stay with AVX2.
void pv_scale_avx512(const pv_scaling *scaling, const void *numbers, pv_storage storage,
                     size_t count, float *features);
void pv_score_listed_avx512(const float *features, size_t rows, const float *weights, size_t width,
                            const uint32_t *labels, size_t count, float *scores, size_t stride);

#endif
