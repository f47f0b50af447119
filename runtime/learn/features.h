// Rows as learners see them. Dense features come first, then the sparse one-hot and hashed ones.
#ifndef PV_LEARN_FEATURES_H
#define PV_LEARN_FEATURES_H

#include <stddef.h>
#include <stdint.h>

typedef struct pv_feature_shape {
    size_t labels;
    size_t dense, sparse; // features of each kind
    // Height, width and channels of an image that takes up the first dense features, or zeros.
    uint32_t image[3];
} pv_feature_shape;

typedef struct pv_features {
    size_t rows;
    float *dense; // rows by dense features
    // Row i's sparse entries are starts[i] to starts[i + 1] - 1.
    size_t *starts;
    uint32_t *indexes; // among the sparse features, from 0
    float *values;     // NULL when all are 1
} pv_features;

#endif
