// A linear model's weights: making and storing them, what they say of a score, and their slopes.
#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/learn/linear/layout.h"

enum {
    ORDERED = 1,        // follows the weights of a model that keeps an order
    MANY_FEATURES = 32, // enough to fill vectors along the features
};

size_t pv_linear_tile_rows(const pv_feature_shape *shape) {
    size_t width = shape->dense + pv_label_stride(shape->labels);
    return width <= 1024 ? 64 : width <= 8192 ? 16 : 4;
}

pv_tile pv_linear_tile(const pv_kernels *kernels, const pv_feature_shape *shape,
                       const pv_features *features, size_t first, size_t count, double *numbers) {
    kernels->widen(features->dense + first * shape->dense, count * shape->dense, numbers);
    return (pv_tile){count,
                     shape->dense,
                     shape->sparse,
                     numbers,
                     features->starts + first,
                     features->indexes,
                     features->values};
}

static pv_linear *allocate(const pv_feature_shape *shape, pv_arena *arena) {
    pv_linear *linear = PV_NEW(arena, pv_linear, 1);
    if (!linear) return NULL;
    *linear = (pv_linear){.shape = *shape,
                          .kernels = pv_kernels_best(),
                          .stride = pv_label_stride(shape->labels),
                          .tile_rows = pv_linear_tile_rows(shape)};
    linear->by_feature = PV_NEW(arena, double, pv_linear_height(shape) * linear->stride);
    if (shape->labels > PV_FEW_LABELS && shape->dense >= MANY_FEATURES) {
        linear->by_label = PV_NEW(arena, float, shape->dense * shape->labels);
        linear->intercepts = PV_NEW(arena, float, shape->labels);
    }
    return arena->failed ? NULL : linear;
}

static void set_weight(pv_linear *linear, size_t feature, size_t label, float weight) {
    linear->by_feature[feature * linear->stride + label] = weight;
    if (linear->by_label && feature < linear->shape.dense)
        linear->by_label[label * linear->shape.dense + feature] = weight;
    if (linear->by_label && feature + 1 == pv_linear_height(&linear->shape))
        linear->intercepts[label] = weight;
}

pv_status pv_linear_new(const pv_feature_shape *shape, const double *matrix, pv_arena *arena,
                        void **out, pv_error *err) {
    pv_linear *linear = *out = allocate(shape, arena);
    if (!linear) return pv_fail_memory(err);
    for (size_t feature = 0; feature < pv_linear_height(shape); feature++) {
        for (size_t label = 0; label < shape->labels; label++) {
            float weight = (float)*matrix++;
            if (!isfinite(weight)) {
                return pv_fail(err, PV_ERROR_LIMIT,
                               "the weights grew past what a number can hold; lower --c or the "
                               "rows' weights");
            }
            set_weight(linear, feature, label, weight);
        }
    }
    return PV_OK;
}

static pv_status keep_order(pv_linear *linear, pv_arena *arena, pv_error *err) {
    size_t size = pv_linear_height(&linear->shape) * linear->stride;
    if (!(linear->steps = PV_NEW(arena, double, size))) return pv_fail_memory(err);
    for (size_t row = 0; row < size; row += linear->stride)
        for (size_t at = row + 1; at < row + linear->shape.labels; at++)
            linear->steps[at] = linear->by_feature[at] - linear->by_feature[at - 1];
    return PV_OK;
}

pv_status pv_linear_new_ordered(const pv_feature_shape *shape, const double *matrix,
                                pv_arena *arena, void **out, pv_error *err) {
    PV_TRY(pv_linear_new(shape, matrix, arena, out, err));
    return keep_order(*out, arena, err);
}

void pv_linear_matrix(const pv_linear *linear, double *matrix) {
    size_t labels = linear->shape.labels;
    for (size_t feature = 0; feature < pv_linear_height(&linear->shape); feature++) {
        memcpy(matrix + feature * labels, linear->by_feature + feature * linear->stride,
               labels * sizeof *matrix);
    }
}

// The order among a category's values is that of their rises from label to label. Rounding each
// weight alone could break a tie the wrong way, so it is the rises that are rounded, to a grid that
// single precision holds.
static void scale_rises(double *matrix, size_t rows, size_t labels, double scale) {
    double largest = 0x1p-60;
    for (size_t i = 0; i < rows * labels; i++) largest = fmax(largest, fabs(scale * matrix[i]));
    double grain = ldexp(1, ilogb(largest) - 22);
    for (double *row = matrix; row < matrix + rows * labels; row += labels) {
        double before = 0, sum = 0;
        for (size_t k = 0; k < labels; k++) {
            sum += rint(scale * (row[k] - before) / grain) * grain;
            before = row[k];
            row[k] = sum;
        }
    }
}

void *pv_linear_rescale(const void *weights, double scale, const double *offsets, bool ordered,
                        pv_arena *arena) {
    const pv_feature_shape *shape = &((const pv_linear *)weights)->shape;
    size_t labels = shape->labels, size = pv_linear_size(shape);
    double *matrix = pv_alloc(size, sizeof *matrix);
    if (!matrix) return NULL;
    pv_linear_matrix(weights, matrix);
    size_t singly = ordered ? shape->dense * labels : size - labels;
    for (size_t i = 0; i < singly; i++) matrix[i] *= scale;
    if (ordered) scale_rises(matrix + singly, shape->sparse, labels, scale);
    double *intercepts = matrix + size - labels;
    for (size_t k = 0; k < labels; k++) intercepts[k] = scale * intercepts[k] + offsets[k];
    void *made;
    pv_status status = (ordered ? pv_linear_new_ordered : pv_linear_new)(shape, matrix, arena,
                                                                         &made, &(pv_error){0});
    free(matrix);
    return status == PV_OK ? made : NULL;
}

double pv_linear_norm(const void *weights) {
    const pv_linear *linear = weights;
    double largest = 0;
    for (size_t label = 0; label < linear->shape.labels; label++) {
        double sum = 0;
        for (size_t feature = 0; feature < pv_linear_height(&linear->shape); feature++) {
            double weight = linear->by_feature[feature * linear->stride + label];
            sum += weight * weight;
        }
        largest = fmax(largest, sum);
    }
    return sqrt(largest);
}

static double contrast_at(const pv_linear *linear, size_t feature, pv_contrast contrast) {
    const double *weights = linear->by_feature + feature * linear->stride;
    return weights[contrast.label] - weights[contrast.against];
}

// Each weight times its feature's distance from the mean.
double pv_linear_factors(const void *weights, const pv_usual *usual, const pv_features *row,
                         pv_contrast contrast, double *by_feature, pv_arena *arena) {
    (void)arena;
    const pv_linear *linear = weights;
    size_t dense = linear->shape.dense, count = dense + linear->shape.sparse;
    double base = contrast_at(linear, count, contrast);
    for (size_t i = 0; i < count; i++) {
        double weight = contrast_at(linear, i, contrast), mean = usual ? usual[i].mean : 0;
        by_feature[i] += weight * ((i < dense ? row->dense[i] : 0) - mean);
        base += weight * mean;
    }
    for (size_t entry = row->starts[0]; entry < row->starts[1]; entry++) {
        size_t i = dense + row->indexes[entry];
        by_feature[i] += contrast_at(linear, i, contrast) * pv_features_value(row, entry);
    }
    return base;
}

// How far a column moves the scores apart: the root of the variance of its part, summed over the
// labels. A category's values exclude one another, and other features are taken as independent.
void pv_linear_importances(const void *weights, const pv_encoding *encoding, const pv_usual *usual,
                           double *by_feature, pv_arena *arena) {
    const pv_linear *linear = weights;
    size_t labels = linear->shape.labels, dense = linear->shape.dense;
    double *means = PV_NEW(arena, double, labels);
    for (size_t c = 0; means && c < encoding->column_count; c++) {
        const pv_feature_column *column = &encoding->columns[c];
        size_t first = column->first + (column->kind == PV_FEATURE_NUMBERS ? 0 : dense), i = 0;
        double variance = 0;
        memset(means, 0, labels * sizeof *means);
        for (size_t j = 0; j < column->count + column->has_gaps; j++) {
            i = j < column->count ? first + j : dense + column->gap;
            const double *row = linear->by_feature + i * linear->stride;
            double centre = 0, deviation = usual[i].deviation;
            bool exclusive = column->kind == PV_FEATURE_ONE_HOT;
            for (size_t k = 0; k < labels; k++) centre += row[k] / (double)labels;
            for (size_t k = 0; k < labels; k++) {
                double weight = row[k] - centre;
                variance += weight * weight * (exclusive ? usual[i].mean : deviation * deviation);
                if (exclusive) means[k] += weight * usual[i].mean;
            }
        }
        for (size_t k = 0; k < labels; k++) variance -= means[k] * means[k];
        if (variance > 0) by_feature[i] += sqrt(variance);
    }
}

typedef struct target {
    const pv_feature_shape *shape;
    const double *matrix;
    size_t stride;
} target;

static void target_forward(void *context, const pv_minibatch *rows, double *scores) {
    const target *self = context;
    const pv_features *features = rows->features;
    size_t labels = self->shape->labels, dense = self->shape->dense;
    for (size_t place = 0; place < rows->count; place++, scores += labels) {
        size_t row = pv_minibatch_row(rows, place);
        memcpy(scores, self->matrix + (pv_linear_height(self->shape) - 1) * self->stride,
               labels * sizeof *scores);
        for (size_t i = 0; i < dense; i++)
            for (size_t k = 0; k < labels; k++)
                scores[k] += rows->dense[place * dense + i] * self->matrix[i * self->stride + k];
        for (size_t at = features->starts[row]; at < features->starts[row + 1]; at++) {
            const double *weights = self->matrix + (dense + features->indexes[at]) * self->stride;
            for (size_t k = 0; k < labels; k++)
                scores[k] += pv_features_value(features, at) * weights[k];
        }
    }
}

static void target_backward(void *context, size_t rows, const float *slopes, float *gradient) {
    const target *self = context;
    for (size_t place = 0; place < rows; place++, slopes += self->shape->labels) {
        for (size_t i = 0; i < self->shape->dense; i++) {
            double sum = 0;
            for (size_t k = 0; k < self->shape->labels; k++)
                sum += slopes[k] * self->matrix[i * self->stride + k];
            *gradient++ = (float)sum;
        }
    }
}

pv_target pv_linear_matrix_target(const pv_feature_shape *shape, const double *matrix,
                                  pv_arena *arena) {
    target own = {shape, matrix, shape->labels};
    return (pv_target){pv_arena_copy(arena, &own, sizeof own), target_forward, target_backward};
}

pv_target pv_linear_target(const void *weights, size_t rows, pv_pool *pool, pv_arena *arena) {
    (void)rows, (void)pool;
    const pv_linear *linear = weights;
    target own = {&linear->shape, linear->by_feature, linear->stride};
    return (pv_target){pv_arena_copy(arena, &own, sizeof own), target_forward, target_backward};
}

void pv_linear_encode(const void *weights, pv_buffer *out) {
    const pv_linear *linear = weights;
    for (size_t feature = 0; feature < pv_linear_height(&linear->shape); feature++) {
        for (size_t label = 0; label < linear->shape.labels; label++) {
            float weight = (float)linear->by_feature[feature * linear->stride + label];
            pv_buffer_add(out, &weight, sizeof weight);
        }
    }
    if (linear->steps) pv_buffer_u32(out, ORDERED);
}

pv_status pv_linear_decode(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                           void **weights, pv_error *err) {
    const char *at = pv_cursor_take(cursor, pv_linear_height(shape), shape->labels * sizeof(float));
    if (!at) return pv_fail(err, PV_ERROR_FORMAT, "it has fewer weights than features");
    pv_linear *linear = *weights = allocate(shape, arena);
    if (!linear) return pv_fail_memory(err);
    for (size_t feature = 0; feature < pv_linear_height(shape); feature++) {
        for (size_t label = 0; label < shape->labels; label++, at += sizeof(float)) {
            float weight;
            memcpy(&weight, at, sizeof weight);
            if (!isfinite(weight)) return pv_fail(err, PV_ERROR_FORMAT, "a weight is not a number");
            set_weight(linear, feature, label, weight);
        }
    }
    if (!cursor->left) return PV_OK;
    if (pv_cursor_u32(cursor) == ORDERED) return keep_order(linear, arena, err);
    return pv_fail(err, PV_ERROR_FORMAT, "it has more weights than features");
}
