// Rows as learners see them. Dense features come first, then the sparse one-hot and hashed ones.
#ifndef PV_LEARN_FEATURES_H
#define PV_LEARN_FEATURES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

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

// A feature's mean and standard deviation over the training rows.
typedef struct pv_usual {
    float mean, deviation;
} pv_usual;

// One label's score minus another's.
typedef struct pv_contrast {
    size_t label, against;
} pv_contrast;

// Some rows of a set of features.
typedef struct pv_minibatch {
    const pv_features *features;
    size_t count;
    const uint32_t *rows; // which ones; NULL for `count` rows in order from `first`
    size_t first;
    const float *dense; // if given, `count` rows of dense features to use in place of their own
} pv_minibatch;

static inline size_t pv_minibatch_row(const pv_minibatch *minibatch, size_t position) {
    return minibatch->rows ? minibatch->rows[position] : minibatch->first + position;
}

// A view of `count` rows from `first`.
static inline pv_features pv_features_slice(const pv_features *features, size_t dense, size_t first,
                                            size_t count) {
    return (pv_features){count, features->dense + first * dense, features->starts + first,
                         features->indexes, features->values};
}

static inline double pv_features_value(const pv_features *features, size_t entry) {
    return features->values ? features->values[entry] : 1;
}

// Copies a row to the end of `out`, whose arrays have the room.
static inline void pv_features_append(pv_features *out, const pv_features *from, size_t dense,
                                      size_t row) {
    size_t entry = out->starts[out->rows];
    memcpy(out->dense + out->rows * dense, from->dense + row * dense, dense * sizeof(float));
    for (size_t own = from->starts[row]; own < from->starts[row + 1]; own++, entry++) {
        out->indexes[entry] = from->indexes[own];
        if (out->values) out->values[entry] = (float)pv_features_value(from, own);
    }
    out->starts[++out->rows] = entry;
}

// Counts the constant feature 1 that carries the intercept.
static inline double pv_features_square_norm(const pv_features *features, size_t dense,
                                             size_t row) {
    double sum = 1;
    for (size_t at = row * dense; at < (row + 1) * dense; at++)
        sum += (double)features->dense[at] * features->dense[at];
    for (size_t at = features->starts[row]; at < features->starts[row + 1]; at++)
        sum += pv_features_value(features, at) * pv_features_value(features, at);
    return sum;
}

#endif
