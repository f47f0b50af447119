// What drove a row's scores, and what a model leans on overall. The learner answers for each
// feature, and a column's features are added up.
#include <math.h>

#include "runtime/base/json.h"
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

double pv_encoding_column_total(const pv_encoding *encoding, size_t which,
                                const double *by_feature) {
    const pv_feature_column *column = &encoding->columns[which];
    const double *sparse = by_feature + encoding->shape.dense;
    const double *own = (column->kind == PV_FEATURE_NUMBERS ? by_feature : sparse) + column->first;
    double total = column->has_gaps ? sparse[column->gap] : 0;
    for (size_t i = 0; i < column->count; i++) total += own[i];
    return total;
}

bool pv_model_has_factors(const pv_model *model) {
    return pv_model_needs_scores(model) || pv_model_original(model)->learner->factors;
}

// Something with a score for each of some outcomes: a model's truths, or a correction's kinds.
typedef struct chooser {
    const pv_learner *learner;
    const void *weights;
    const pv_usual *usual;
    const uint32_t *possible; // a mask of the outcomes, or NULL for all
    size_t outcomes, features;
} chooser;

// Splits the expected value of the outcomes' `worths`. Each outcome's score is split as usual, and
// counts by the mean slope on the line from a usual row's scores to this row's: integrated
// gradients (Sundararajan, Taly and Yan, 2017).
static double split_expectation(chooser by, const pv_features *row, const double *worths,
                                double *by_feature, pv_arena *arena) {
    enum { STEPS = 64 };
    size_t count = by.outcomes;
    double *parts = PV_NEW(arena, double, count *by.features);
    double *start = PV_NEW(arena, double, 4 * count);
    if (arena->failed) return 0;
    double *move = start + count, *slopes = move + count, *chances = slopes + count;
    for (size_t i = 1; i < count; i++) {
        double *own = parts + i * by.features;
        start[i] = by.learner->factors(by.weights, by.usual, row, (pv_contrast){i, 0}, own, arena);
        for (size_t j = 0; j < by.features; j++) move[i] += own[j];
    }
    double mean = 0, explained = 0;
    for (size_t step = 0; step <= STEPS; step++) {
        for (size_t i = 0; i < count; i++) chances[i] = start[i] + move[i] * (double)step / STEPS;
        pv_choose_probabilities(chances, by.possible, count, chances);
        double weight = (step == 0 || step == STEPS ? 0.5 : 1) / STEPS;
        mean = 0;
        for (size_t i = 0; i < count; i++) mean += chances[i] * worths[i];
        for (size_t i = 0; i < count; i++) slopes[i] += weight * chances[i] * (worths[i] - mean);
    }
    for (size_t i = 1; i < count; i++) {
        explained += slopes[i] * move[i];
        for (size_t j = 0; j < by.features; j++)
            by_feature[j] += slopes[i] * parts[i * by.features + j];
    }
    return mean - explained; // The trapezoid rule's small error goes to the base.
}

// Splits the correction's part by the chance of each kind, and returns the rest of it. It adds to
// `by_truth` what that part would be were each truth certain.
static double split_correction(const pv_correction *correction, size_t features,
                               const pv_features *row, pv_factor_query query, double *by_feature,
                               double *by_truth, pv_arena *arena) {
    size_t truths = correction->truths;
    double *beliefs = PV_NEW(arena, double, 2 * truths), base = 0;
    void *scratch = pv_arena_alloc(arena, 1, pv_correction_scratch_size(correction, 1));
    if (arena->failed || !correction->table_count) return 0;
    for (size_t t = 0; t < truths; t++) beliefs[t] = log(query.probabilities[t]);
    pv_calibration_apply(&correction->calibration, beliefs, truths, beliefs + truths);
    for (size_t i = 0; i < correction->table_count; i++) {
        const pv_price_table *table = &correction->tables[i];
        const double *prices = table->prices;
        double worths[PV_MOST_KINDS] = {0};
        float chances[PV_MOST_KINDS + PV_SCORE_SLACK];
        pv_price_table_chances(table, row, scratch, chances);
        for (size_t kind = 0; kind < table->kinds; kind++) {
            for (size_t t = 0; t < table->truths; t++, prices += correction->labels) {
                double saved = prices[query.contrast.against] - prices[query.contrast.label];
                worths[kind] += (table->truths > 1 ? beliefs[truths + t] : 1) * saved;
                if (table->truths > 1) by_truth[t] += chances[kind] * saved;
            }
        }
        chooser kinds = {&pv_learner_trees, table->trees, NULL, NULL, table->kinds, features};
        base += split_expectation(kinds, row, worths, by_feature, arena);
    }
    return base;
}

double pv_model_split_margin(const pv_model *model, const pv_features *row, pv_factor_query query,
                             double *by_feature, pv_arena *arena) {
    const pv_model *original = pv_model_original(model);
    const uint32_t *order = model->label_order;
    const pv_feature_shape *shape = &model->encoding.shape;
    chooser own = {original->learner,  original->weights, original->usual,
                   original->recorded, shape->labels,     shape->dense + shape->sparse};
    if (!query.stakes && !pv_model_needs_scores(model)) {
        pv_contrast contrast = query.contrast;
        if (order) contrast = (pv_contrast){order[contrast.label], order[contrast.against]};
        return own.learner->factors(own.weights, own.usual, row, contrast, by_feature, arena);
    }
    double *worths = PV_NEW(arena, double, own.outcomes), base = 0;
    if (!worths) return 0;
    if (model->correction)
        base = split_correction(model->correction, own.features, row, query, by_feature, worths,
                                arena);
    if (pv_model_needs_scores(model)) return base;
    // The correction's part is split a second time, by the truths' chances, and must count once.
    for (size_t t = 0; model->correction && t < own.outcomes; t++)
        base -= query.probabilities[t] * worths[t];
    for (size_t t = 0; t < own.outcomes; t++) worths[order ? order[t] : t] += query.stakes[t];
    return base + split_expectation(own, row, worths, by_feature, arena);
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
                       (total > 0 ? pv_encoding_column_total(encoding, i, by_feature) / total : 0);
        shares = pv_json_set(shares, name, pv_json_number(share));
    }
    pv_arena_free(&arena);
    return shares;
}
