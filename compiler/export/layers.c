// Linear models and networks as C. Sums take their terms in the order that the kernels do: the
// bias, the sparse features, and then the dense ones.
#include <float.h>

#include "compiler/export/exporter.h"
#include "runtime/learn/linear/weights.h"
#include "runtime/learn/network/network.h"

// Where the rows of each kind start, in a layer's array of weights.
typedef struct weight_rows {
    const char *array, *add; // the second is the helper that adds a row to `sums`
    size_t width, bias, dense, sparse;
} weight_rows;

static void add_row(pv_exporter *self, const weight_rows *rows, const char *when, const char *row,
                    const char *value) {
    pv_export_line(self, "%s%s(sums, %s + %zu * (size_t)(%s), %zu, %s);", when, rows->add,
                   rows->array, rows->width, row, rows->width, value);
}

static void add_numbers(pv_exporter *self, const weight_rows *rows) {
    enum { HOW = 5 }; // as pv_feature_of reads them
    const pv_encoding *encoding = self->encoding;
    const pv_scaling *scaling = &encoding->scaling;
    size_t dense = encoding->shape.dense;
    double *how = PV_NEW(&self->arena, double, HOW *dense);
    uint32_t *cells = PV_NEW(&self->arena, uint32_t, dense);
    if (!how || !cells || !dense) return;
    for (size_t i = 0; i < encoding->column_count; i++) {
        const pv_feature_column *column = &encoding->columns[i];
        for (size_t j = 0, at = column->first;
             column->kind == PV_FEATURE_NUMBERS && j < column->count; j++, at++) {
            double own[HOW] = {scaling->centres[at], scaling->factors[at], scaling->fills[at],
                               pv_encoding_number(encoding, column, j, -DBL_MAX),
                               pv_encoding_number(encoding, column, j, DBL_MAX)};
            memcpy(how + HOW * at, own, sizeof own);
            cells[at] = (uint32_t)(self->column_cells[i] + j);
        }
    }
    const char *scalings = pv_export_array(self, "scaling", PV_C_DOUBLE, how, HOW * dense);
    pv_export_line(self, "for (size_t i = 0; i < %zu; i++) {", dense);
    pv_export_line(self, "const float feature = pv_feature_of(%s + %d * i, x[%s[i]]);", scalings,
                   HOW, pv_export_array(self, "cells", PV_C_INDEX, cells, dense));
    add_row(self, rows, "", pv_export_text(self, "%zu + i", rows->dense), "feature");
    pv_export_line(self, "}");
}

static void add_features(pv_exporter *self, const weight_rows *rows) {
    pv_export_use(self, rows->add);
    add_row(self, rows, "", pv_export_text(self, "%zu", rows->bias), "1");
    for (size_t i = 0; i < self->encoding->column_count; i++) {
        const pv_feature_column *column = &self->encoding->columns[i];
        size_t cell = self->column_cells[i];
        if (column->kind == PV_FEATURE_ONE_HOT)
            add_row(
                self, rows, pv_export_text(self, "if (x[%zu] < %u) ", cell, column->count),
                pv_export_text(self, "%zu + (size_t)x[%zu]", rows->sparse + column->first, cell),
                "1");
        if (column->has_gaps)
            add_row(self, rows, pv_export_text(self, "if (isnan(x[%zu])) ", self->gap_cells[i]),
                    pv_export_text(self, "%zu", rows->sparse + column->gap), "1");
    }
    add_numbers(self, rows);
}

void pv_export_linear(pv_exporter *self, const void *weights, const char *scores) {
    const pv_feature_shape *shape = &self->encoding->shape;
    size_t size = pv_linear_size(shape), labels = shape->labels;
    double *matrix = PV_NEW(&self->arena, double, size);
    float *narrow = PV_NEW(&self->arena, float, size);
    if (!matrix || !narrow) return;
    pv_linear_matrix(weights, matrix);
    for (size_t i = 0; i < size; i++) narrow[i] = (float)matrix[i]; // They were stored so.
    double grid = pv_linear_order_grid(weights);
    pv_export_line(self, "{");
    pv_export_line(self, "double sums[%zu] = {0};", labels);
    add_features(self, &(weight_rows){pv_export_array(self, "weights", PV_C_FLOAT, narrow, size),
                                      grid > 0 ? "pv_add_rises" : "pv_add_weights", labels,
                                      shape->dense + shape->sparse, 0, shape->dense});
    if (grid > 0) {
        const char *scale = pv_export_number(self, grid);
        pv_export_line(self,
                       "for (size_t k = 1; k < %zu; k++) sums[k] = sums[k - 1] + "
                       "rint(fmin(fmax(sums[k], -%d), %d) * %s) / %s;",
                       labels, PV_LONGEST_RISE, PV_LONGEST_RISE, scale, scale);
    }
    pv_export_line(self, "for (size_t k = 0; k < %zu; k++) %s[k] = pv_narrowed(sums[k]);", labels,
                   scores);
    pv_export_line(self, "}");
}

// Without its padding.
static const char *layer_weights(pv_exporter *self, const pv_network *network,
                                 const pv_layer *layer) {
    size_t rows = pv_layer_rows(layer);
    float *kept = PV_NEW(&self->arena, float, rows * layer->outputs);
    for (size_t row = 0; kept && row < rows; row++)
        memcpy(kept + row * layer->outputs,
               network->weights + layer->weights_at + row * layer->width,
               layer->outputs * sizeof *kept);
    return pv_export_array(self, "weights", PV_C_FLOAT, kept, rows * layer->outputs);
}

void pv_export_network(pv_exporter *self, const void *weights, const char *scores) {
    const pv_network *network = weights;
    size_t widest = 0;
    for (size_t i = 0; i < network->layer_count; i++)
        if (network->layers[i].outputs > widest) widest = network->layers[i].outputs;
    pv_export_line(self, "{");
    pv_export_line(self, "float units[%zu];", widest);
    for (size_t i = 0; i < network->layer_count; i++) {
        const pv_layer *layer = &network->layers[i];
        weight_rows rows = {layer_weights(self, network, layer),
                            "pv_add_to_units",
                            layer->outputs,
                            0,
                            1,
                            1 + layer->inputs};
        pv_export_line(self, "{");
        pv_export_line(self, "float sums[%zu] = {0};", layer->outputs);
        if (i == 0) {
            add_features(self, &rows);
        } else {
            add_row(self, &rows, "", "0", "1");
            add_row(self, &rows,
                    pv_export_text(self, "for (size_t i = 0; i < %zu; i++) ", layer->inputs),
                    "1 + i", "units[i] > 0 ? units[i] : 0");
        }
        pv_export_line(self, "for (size_t k = 0; k < %zu; k++) units[k] = sums[k];",
                       layer->outputs);
        pv_export_line(self, "}");
    }
    pv_export_line(self, "for (size_t k = 0; k < %zu; k++) %s[k] = units[k];",
                   network->shape.labels, scores);
    pv_export_line(self, "}");
}
