// Stores a linear model and scores with it. With few labels, all of a row's scores fit in a vector
// or two. With many, rows that share a mask are scored together, on the allowed labels alone.
#include "runtime/learn/linear/weights.h"

#include <math.h>
#include <string.h>

#include "runtime/base/mask.h"
#include "runtime/learn/grouping.h"

enum {
    FEW_LABELS = 32,
    ORDERED = 1,        // follows the weights of a model that keeps an order
    MANY_FEATURES = 32, // enough to fill vectors along the features
};

struct pv_linear {
    pv_feature_shape shape;
    const pv_kernels *kernels;
    size_t stride, tile_rows;
    double *by_feature; // the matrix, with padded rows
    double *steps;     // if it keeps an order: likewise, each label's weights less the one before's
    float *intercepts; // with `by_label`
    float *by_label;   // its dense part transposed; NULL unless labels and features are many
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
    if (shape->labels > FEW_LABELS && shape->dense >= MANY_FEATURES) {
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

// One tile's scores. Column i is for label list[i] when `listed`, and else for label i.
typedef struct scored {
    double *numbers, *sums;
    float *scores;
    uint32_t *list;
    size_t rows, columns;
    bool listed;
} scored;

size_t pv_linear_scratch_size(const void *weights, size_t rows) {
    const pv_linear *linear = weights;
    (void)rows;
    size_t cells = linear->tile_rows * linear->stride;
    return (linear->tile_rows * linear->shape.dense + cells) * sizeof(double) +
           (cells + PV_SCORE_SLACK) * sizeof(float) + linear->shape.labels * sizeof(uint32_t);
}

static scored carve(const pv_linear *linear, void *scratch) {
    size_t cells = linear->tile_rows * linear->stride;
    scored tile = {.sums = scratch};
    tile.numbers = tile.sums + cells;
    tile.scores = (float *)(tile.numbers + linear->tile_rows * linear->shape.dense);
    tile.list = (uint32_t *)(tile.scores + cells + PV_SCORE_SLACK);
    return tile;
}

static void add_listed(const pv_linear *linear, size_t feature, double value, const scored *tile) {
    const double *own = linear->by_feature + feature * linear->stride;
    for (size_t i = 0; i < tile->columns; i++) tile->sums[i] += value * own[tile->list[i]];
}

// With no sparse entries there is one sum to make, which rounds the same in single precision.
static void add_intercepts(const pv_linear *linear, const scored *tile) {
    typedef float four __attribute__((vector_size(16), aligned(4), may_alias));
    size_t columns = tile->columns, i = 0;
    const uint32_t *list = tile->list;
    const float *all = linear->intercepts;
    float *end = tile->scores + tile->rows * columns;
    for (; i + 4 <= columns; i += 4) {
        four own = {all[list[i]], all[list[i + 1]], all[list[i + 2]], all[list[i + 3]]};
        for (float *row = tile->scores; row < end; row += columns) *(four *)(row + i) += own;
    }
    for (; i < columns; i++)
        for (float *row = tile->scores; row < end; row += columns) row[i] += all[list[i]];
}

static void score_listed(const pv_linear *linear, const pv_features *features, size_t first,
                         const scored *tile) {
    size_t dense = linear->shape.dense, columns = tile->columns;
    const double *intercepts = linear->by_feature + (dense + linear->shape.sparse) * linear->stride;
    if (linear->by_label) {
        linear->kernels->score_listed(features->dense + first * dense, tile->rows, linear->by_label,
                                      dense, tile->list, columns, tile->scores, columns);
        if (features->starts[first] == features->starts[first + tile->rows]) {
            add_intercepts(linear, tile);
            return;
        }
    }
    for (size_t row = first; row < first + tile->rows; row++) {
        float *scores = tile->scores + (row - first) * columns;
        for (size_t i = 0; i < columns; i++)
            tile->sums[i] = intercepts[tile->list[i]] + (linear->by_label ? scores[i] : 0);
        for (size_t at = features->starts[row]; at < features->starts[row + 1]; at++)
            add_listed(linear, dense + features->indexes[at], pv_features_value(features, at),
                       tile);
        for (size_t j = 0; j < dense && !linear->by_label; j++)
            add_listed(linear, j, features->dense[row * dense + j], tile);
        linear->kernels->narrow(tile->sums, columns, scores);
    }
}

double pv_linear_order_grid(const pv_linear *linear) {
    double scale = 0x1p24 / PV_LONGEST_RISE; // A float holds 24 bits.
    for (size_t steps = 1; steps + 1 < linear->shape.labels; steps *= 2) scale /= 2;
    return linear->steps ? scale : 0;
}

// Each step from a label's score to the next one's is a sum of terms that all move one way with an
// ordered column, and rounding keeps that. Steps are then put on a grid so coarse that single
// precision adds them up exactly.
static void score_ordered(const pv_linear *linear, const pv_features *features, size_t first,
                          scored *tile) {
    size_t labels = linear->shape.labels;
    double scale = pv_linear_order_grid(linear), longest = PV_LONGEST_RISE;
    pv_tile rows =
        pv_linear_tile(linear->kernels, &linear->shape, features, first, tile->rows, tile->numbers);
    tile->columns = linear->stride;
    linear->kernels->forward(&rows, linear->steps, linear->stride, tile->sums);
    for (size_t row = 0; row < tile->rows * linear->stride; row += linear->stride) {
        double total = 0;
        for (size_t at = row; at < row + labels; at++) {
            total += rint(fmin(fmax(tile->sums[at], -longest), longest) * scale);
            tile->scores[at] = (float)(total / scale);
        }
    }
}

// Scores as many rows from `first` as can go together.
static void score_tile(const pv_linear *linear, const pv_features *features, const uint32_t *masks,
                       size_t first, scored *tile) {
    size_t labels = linear->shape.labels, words = pv_mask_words(labels);
    size_t left = features->rows - first;
    tile->rows = left < linear->tile_rows ? left : linear->tile_rows;
    if (linear->steps) {
        score_ordered(linear, features, first, tile);
        return;
    }
    if (labels > FEW_LABELS) {
        const uint32_t *mask = masks ? masks + first * words : NULL;
        if (mask) tile->rows = pv_mask_run(mask, words, tile->rows);
        tile->columns = pv_mask_list(mask, labels, tile->list);
        tile->listed = linear->by_label || 4 * tile->columns <= labels;
    }
    if (tile->listed) {
        score_listed(linear, features, first, tile);
        return;
    }
    const pv_kernels *kernels = linear->kernels;
    pv_tile rows =
        pv_linear_tile(kernels, &linear->shape, features, first, tile->rows, tile->numbers);
    tile->columns = linear->stride;
    kernels->forward(&rows, linear->by_feature, linear->stride, tile->sums);
    kernels->narrow(tile->sums, tile->rows * linear->stride, tile->scores);
}

void pv_linear_score(const void *weights, const pv_features *features, const uint32_t *masks,
                     void *scratch, float *scores) {
    const pv_linear *linear = weights;
    size_t labels = linear->shape.labels;
    scored tile = carve(linear, scratch);
    for (size_t first = 0; first < features->rows; first += tile.rows) {
        score_tile(linear, features, masks, first, &tile);
        for (size_t row = 0; row < tile.rows; row++, scores += labels) {
            const float *own = tile.scores + row * tile.columns;
            if (!tile.listed) memcpy(scores, own, labels * sizeof *scores);
            for (size_t i = 0; tile.listed && i < tile.columns; i++) scores[tile.list[i]] = own[i];
        }
    }
}

// So many labels' weights are in no cache, and a row waits for them longer than it computes.
static void prefetch_listed(const pv_linear *linear, const pv_label_lists *lists, size_t row) {
    enum { LINE = 64 / sizeof(double) };
    const uint32_t *labels = pv_listed_labels(lists, row);
    const double *intercepts =
        linear->by_feature + (pv_linear_height(&linear->shape) - 1) * linear->stride;
    for (size_t i = 0; i < pv_listed_count(lists, row) && !linear->by_label; i++) {
        if (i && labels[i] / LINE == labels[i - 1] / LINE) continue;
        __builtin_prefetch(intercepts + labels[i]);
        for (size_t j = 0; j < linear->shape.dense; j++)
            __builtin_prefetch(linear->by_feature + j * linear->stride + labels[i]);
    }
}

void pv_linear_score_listed(const void *weights, const pv_features *features,
                            const pv_label_lists *lists, void *scratch, float *scores) {
    const pv_linear *linear = weights;
    scored tile = carve(linear, scratch);
    tile.rows = 1;
    for (size_t row = 0; row < features->rows; row++) {
        if (row + 1 < features->rows) prefetch_listed(linear, lists, row + 1);
        size_t count = tile.columns = pv_listed_count(lists, row);
        memcpy(tile.list, pv_listed_labels(lists, row), count * sizeof *tile.list);
        if (linear->steps)
            score_ordered(linear, features, row, &tile);
        else
            score_listed(linear, features, row, &tile);
        for (size_t i = 0; i < count; i++)
            *scores++ = tile.scores[linear->steps ? tile.list[i] : i];
    }
}

// A server's single row. Vector loads of what was just stored piecemeal would stall, so only the
// product uses a kernel, and gives the same bits as in a tile.
static int32_t choose_alone(const pv_linear *linear, const pv_features *row, uint32_t mask,
                            double *sums) {
    double *numbers = sums + linear->stride;
    size_t dense = linear->shape.dense;
    for (size_t j = 0; j < dense; j++) numbers[j] = row->dense[j];
    pv_tile tile = {1,           dense,        linear->shape.sparse, numbers,
                    row->starts, row->indexes, row->values};
    linear->kernels->forward(&tile, linear->by_feature, linear->stride, sums);
    int32_t best = __builtin_ctz(mask);
    float top = -INFINITY;
    for (; mask; mask &= mask - 1) {
        int32_t label = __builtin_ctz(mask);
        float score = (float)sums[label];
        best += (label - best) & -(int32_t)(score > top);
        top = score > top ? score : top;
    }
    return best;
}

void pv_linear_choose(const void *weights, const pv_features *features, const uint32_t *masks,
                      void *scratch, int32_t *labels) {
    const pv_linear *linear = weights;
    size_t words = pv_mask_words(linear->shape.labels);
    if (features->rows == 1 && words == 1 && !linear->steps) {
        *labels = choose_alone(linear, features, *masks, scratch);
        return;
    }
    scored tile = carve(linear, scratch);
    for (size_t first = 0; first < features->rows; first += tile.rows, labels += tile.rows) {
        score_tile(linear, features, masks, first, &tile);
        linear->kernels->choose(tile.scores, tile.rows,
                                tile.listed ? tile.columns : linear->shape.labels, tile.columns,
                                tile.listed ? NULL : masks + first * words, labels);
        for (size_t row = 0; tile.listed && row < tile.rows; row++)
            labels[row] = (int32_t)tile.list[labels[row]];
    }
}
