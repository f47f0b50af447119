// What drove a row's scores, and what a model leans on overall. The learner answers for each
// feature, and a column's features are added up.
#include <math.h>

#include "runtime/base/json.h"
#include "runtime/learn/encoding/encoder.h"
#include "runtime/learn/model/parts.h"

size_t pv_model_moment_count(const pv_model *model) {
    const pv_feature_shape *shape = &model->encoding.shape;
    return model->learner->needs_usual ? 2 * (shape->dense + shape->sparse) : 0;
}

pv_status pv_model_set_usual(pv_model *model, const double *moments, size_t rows, pv_error *err) {
    size_t count = pv_model_moment_count(model) / 2;
    if (!count) return PV_OK;
    if (!(model->usual = PV_NEW(&model->arena, pv_usual, count))) return pv_fail_memory(err);
    for (size_t i = 0; i < count && rows; i++) {
        double mean = moments[i] / (double)rows, square = moments[count + i] / (double)rows;
        model->usual[i] = (pv_usual){(float)mean, (float)sqrt(fmax(square - mean * mean, 0))};
    }
    return PV_OK;
}

static double column_total(const pv_encoding *encoding, size_t which, const double *by_feature) {
    const pv_feature_column *column = &encoding->columns[which];
    const double *sparse = by_feature + encoding->shape.dense;
    const double *own = (column->kind == PV_FEATURE_NUMBERS ? by_feature : sparse) + column->first;
    double total = column->has_gaps ? sparse[column->gap] : 0;
    for (size_t i = 0; i < column->count; i++) total += own[i];
    return total;
}

bool pv_model_has_factors(const pv_model *model) {
    return pv_model_original(model)->learner->factors;
}

pv_status pv_model_factors(const pv_model *model, const pv_binding *binding, const pv_table *table,
                           uint32_t row, pv_contrast contrast, double *by_column, double *base,
                           pv_error *err) {
    const pv_model *original = pv_model_original(model);
    const pv_encoding *encoding = &model->encoding;
    const uint32_t *order = model->label_order;
    if (order) contrast = (pv_contrast){order[contrast.label], order[contrast.against]};
    pv_arena arena = {0};
    pv_encoder *encoder;
    pv_features features;
    PV_TRY(pv_encoder_new(encoding, binding, &encoder, err));
    double *by_feature = PV_NEW(&arena, double, encoding->shape.dense + encoding->shape.sparse);
    pv_status status = pv_encoder_bind(encoder, table, err);
    if (status == PV_OK)
        status = pv_encoder_features(encoder, &row, 1, NULL, &arena, &features, err);
    if (status == PV_OK) {
        *base = original->learner->factors(original->weights, model->usual, &features, contrast,
                                           by_feature, &arena);
        for (size_t i = 0; i < encoding->column_count; i++)
            by_column[i] = column_total(encoding, i, by_feature);
    }
    if (status == PV_OK && arena.failed) status = pv_fail_memory(err);
    pv_encoder_free(encoder);
    pv_arena_free(&arena);
    return status;
}

json_t *pv_model_importances(const pv_model *model) {
    const pv_encoding *encoding = &model->encoding;
    const pv_learner *learner = model->learner;
    if (!learner->importances || (learner->needs_usual && !model->usual)) return json_null();
    size_t count = encoding->shape.dense + encoding->shape.sparse;
    pv_arena arena = {0};
    double *by_feature = PV_NEW(&arena, double, count), total = 0;
    if (by_feature)
        learner->importances(model->weights, encoding, model->usual, by_feature, &arena);
    json_t *shares = arena.failed ? NULL : json_object();
    for (size_t i = 0; shares && i < count; i++) total += by_feature[i];
    for (size_t i = 0; shares && i < encoding->column_count; i++) {
        const char *name = encoding->columns[i].input.header;
        // Two inputs may read one column.
        double share = json_number_value(json_object_get(shares, name)) +
                       (total > 0 ? column_total(encoding, i, by_feature) / total : 0);
        shares = pv_json_set(shares, name, pv_json_number(share));
    }
    pv_arena_free(&arena);
    return shares;
}
