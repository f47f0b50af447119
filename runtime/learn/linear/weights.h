// The weights of a linear model, which `logistic` and `svm` share, and scoring with them.
#ifndef PV_LEARN_LINEAR_WEIGHTS_H
#define PV_LEARN_LINEAR_WEIGHTS_H

#include "runtime/kernels/kernels.h"
#include "runtime/learn/learner.h"

typedef struct pv_linear pv_linear;

// Solvers hold weights as a matrix of doubles with a column for each label. It has this many rows:
// one for each dense feature, one for each sparse feature, and last the intercepts.
static inline size_t pv_linear_height(const pv_feature_shape *shape) {
    return shape->dense + shape->sparse + 1;
}

static inline size_t pv_linear_size(const pv_feature_shape *shape) {
    return pv_linear_height(shape) * shape->labels;
}

// Rounds such a matrix to single precision, as it is stored. `*out` is a pv_linear.
pv_status pv_linear_new(const pv_feature_shape *shape, const double *matrix, pv_arena *arena,
                        void **out, pv_error *err);
// The same for weights that keep an order. Their scores are rounded so that they keep it too.
pv_status pv_linear_new_ordered(const pv_feature_shape *shape, const double *matrix,
                                pv_arena *arena, void **out, pv_error *err);
// Each label's rise over the one before is then at most this, and a multiple of 1 over the grid,
// which is 0 for other weights.
enum { PV_LONGEST_RISE = 256 };
double pv_linear_order_grid(const pv_linear *linear);
void pv_linear_matrix(const pv_linear *linear, double *matrix);
// It borrows the matrix, which may change between attacks. Check the arena.
pv_target pv_linear_matrix_target(const pv_feature_shape *shape, const double *matrix,
                                  pv_arena *arena);

// Rows ready for the kernels. `numbers` has room for their dense features.
pv_tile pv_linear_tile(const pv_kernels *kernels, const pv_feature_shape *shape,
                       const pv_features *features, size_t first, size_t count, double *numbers);
// How many rows a tile should have to stay in cache.
size_t pv_linear_tile_rows(const pv_feature_shape *shape);

// The members of a pv_learner that do not depend on how it is fitted.
void pv_linear_encode(const void *weights, pv_buffer *out);
pv_status pv_linear_decode(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                           void **weights, pv_error *err);
size_t pv_linear_scratch_size(const void *weights, size_t rows);
void pv_linear_score(const void *weights, const pv_features *features, const uint32_t *masks,
                     void *scratch, float *scores);
void pv_linear_score_listed(const void *weights, const pv_features *features,
                            const pv_label_lists *lists, void *scratch, float *scores);
void pv_linear_choose(const void *weights, const pv_features *features, const uint32_t *masks,
                      void *scratch, int32_t *labels);
pv_target pv_linear_target(const void *weights, size_t rows, pv_pool *pool, pv_arena *arena);
void *pv_linear_rescale(const void *weights, double scale, const double *offsets, bool ordered,
                        pv_arena *arena);
double pv_linear_norm(const void *weights);
double pv_linear_factors(const void *weights, const pv_usual *usual, const pv_features *row,
                         pv_contrast contrast, double *by_feature, pv_arena *arena);
void pv_linear_importances(const void *weights, const pv_encoding *encoding, const pv_usual *usual,
                           double *by_feature, pv_arena *arena);

#define PV_LINEAR_METHODS                                                                          \
    .encode = pv_linear_encode, .decode = pv_linear_decode,                                        \
    .scratch_size = pv_linear_scratch_size, .score = pv_linear_score, .choose = pv_linear_choose,  \
    .score_listed = pv_linear_score_listed, .target = pv_linear_target,                            \
    .rescale = pv_linear_rescale, .weight_norm = pv_linear_norm, .factors = pv_linear_factors,     \
    .importances = pv_linear_importances, .needs_usual = true

#endif
