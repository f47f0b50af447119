// Scores rows with a linear model. With few labels, all of a row's scores fit in a vector or two.
// With many, rows that share a mask are scored together, on the allowed labels alone.
#include <math.h>
#include <string.h>

#include "runtime/learn/grouping.h"
#include "runtime/learn/linear/layout.h"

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
    if (labels > PV_FEW_LABELS) {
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
