// How a linear model's weights lie in memory, for the code that makes them and that scores.
#ifndef PV_LEARN_LINEAR_LAYOUT_H
#define PV_LEARN_LINEAR_LAYOUT_H

#include "runtime/learn/linear/weights.h"

// With no more labels than this, all are scored whatever the mask.
enum { PV_FEW_LABELS = 32 };

struct pv_linear {
    pv_feature_shape shape;
    const pv_kernels *kernels;
    size_t stride, tile_rows;
    double *by_feature; // the matrix, with padded rows
    double *steps;     // if it keeps an order: likewise, each label's weights less the one before's
    float *intercepts; // with `by_label`
    float *by_label;   // its dense part transposed; NULL unless labels and features are many
};

#endif
