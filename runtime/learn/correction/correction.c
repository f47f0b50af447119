// Applying a correction, and its bytes.
#include "runtime/learn/correction/correction.h"

#include <math.h>

#include "runtime/kernels/kernels.h"

static size_t aligned(size_t bytes) {
    return (bytes + 63) / 64 * 64;
}

static size_t chances_size(const pv_price_table *table, size_t rows) {
    return aligned((rows * table->kinds + PV_SCORE_SLACK) * sizeof(float));
}

// Scratch is the rows' probabilities, then one table's chances, then what its trees need.
size_t pv_correction_scratch_size(const pv_correction *correction, size_t rows) {
    size_t most = 0;
    for (size_t i = 0; i < correction->table_count; i++) {
        const pv_price_table *table = &correction->tables[i];
        size_t own = chances_size(table, rows) +
                     (table->trees ? pv_learner_trees.scratch_size(table->trees, rows) : 0);
        if (own > most) most = own;
    }
    return aligned(rows * correction->truths * sizeof(double)) + most + 256;
}

void pv_price_table_chances(const pv_price_table *table, const pv_features *features, void *scratch,
                            float *chances) {
    size_t kinds = table->kinds;
    if (table->trees) pv_learner_trees.score(table->trees, features, NULL, scratch, chances);
    for (float *row = chances; row < chances + features->rows * kinds; row += kinds) {
        double own[PV_MOST_KINDS];
        for (size_t kind = 0; kind < kinds; kind++) own[kind] = table->trees ? row[kind] : 0;
        pv_choose_probabilities(own, NULL, kinds, own);
        for (size_t kind = 0; kind < kinds; kind++) row[kind] = (float)own[kind];
    }
}

void pv_price_table_charge(const pv_price_table *table, size_t labels, const float *chances,
                           const double *probabilities, double *scores) {
    const double *prices = table->prices;
    for (size_t kind = 0; kind < table->kinds; kind++) {
        for (size_t truth = 0; truth < table->truths; truth++, prices += labels) {
            double chance = chances[kind] * (table->truths > 1 ? probabilities[truth] : 1);
            for (size_t k = 0; k < labels; k++) scores[k] -= chance * prices[k];
        }
    }
}

void pv_correction_apply(const pv_correction *correction, const pv_features *features,
                         const double *beliefs, void *scratch, double *scores) {
    size_t rows = features->rows, truths = correction->truths, labels = correction->labels;
    double *probabilities = scratch;
    char *rest = (char *)scratch + aligned(rows * truths * sizeof(double));
    for (size_t row = 0; correction->table_count && row < rows; row++)
        pv_calibration_apply(&correction->calibration, beliefs + row * truths, truths,
                             probabilities + row * truths);
    for (size_t i = 0; i < correction->table_count; i++) {
        const pv_price_table *table = &correction->tables[i];
        float *chances = (void *)rest;
        pv_price_table_chances(table, features, rest + chances_size(table, rows), chances);
        for (size_t row = 0; row < rows; row++)
            pv_price_table_charge(table, labels, chances + row * table->kinds,
                                  probabilities + row * truths, scores + row * labels);
    }
}

void pv_correction_encode(const pv_correction *correction, pv_buffer *out) {
    pv_buffer_u32(out, (uint32_t)correction->labels);
    pv_buffer_u64(out, correction->table_count);
    if (!correction->table_count) return;
    pv_buffer_f64(out, correction->calibration.scale);
    pv_buffer_add(out, correction->calibration.offsets, correction->truths * sizeof(double));
    for (size_t i = 0; i < correction->table_count; i++) {
        const pv_price_table *table = &correction->tables[i];
        pv_buffer_u32(out, (uint32_t)table->kinds);
        pv_buffer_u32(out, (uint32_t)table->truths);
        pv_buffer_add(out, table->prices,
                      table->kinds * table->truths * correction->labels * sizeof(double));
        if (table->trees) pv_learner_trees.encode(table->trees, out);
    }
}

static pv_status fail_damaged(pv_error *err) {
    return pv_fail(err, PV_ERROR_FORMAT, "its correction is damaged");
}

static pv_status read_numbers(pv_cursor *cursor, size_t count, pv_arena *arena, double **out,
                              pv_error *err) {
    *out = pv_cursor_array(cursor, arena, count, sizeof(double));
    if (arena->failed) return pv_fail_memory(err);
    if (cursor->failed) return fail_damaged(err);
    for (size_t i = 0; i < count; i++)
        if (!isfinite((*out)[i])) return fail_damaged(err);
    return PV_OK;
}

static pv_status read_table(pv_cursor *cursor, const pv_correction *correction,
                            pv_feature_shape shape, pv_arena *arena, pv_price_table *table,
                            pv_error *err) {
    table->kinds = shape.labels = pv_cursor_u32(cursor);
    table->truths = pv_cursor_u32(cursor);
    if (!table->kinds || table->kinds > PV_MOST_KINDS ||
        (table->truths != 1 && table->truths != correction->truths))
        return fail_damaged(err);
    PV_TRY(read_numbers(cursor, table->kinds * table->truths * correction->labels, arena,
                        &table->prices, err));
    void *trees = NULL;
    if (table->kinds > 1) PV_TRY(pv_learner_trees.decode(cursor, &shape, arena, &trees, err));
    table->trees = trees;
    return PV_OK;
}

pv_status pv_correction_decode(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                               pv_correction **out, pv_error *err) {
    pv_correction *self = *out = PV_NEW(arena, pv_correction, 1);
    if (!self) return pv_fail_memory(err);
    self->truths = shape->labels;
    self->labels = pv_cursor_u32(cursor);
    self->table_count = pv_cursor_count(cursor, 2 * sizeof(uint32_t));
    if (cursor->failed || self->labels > PV_MAX_LABELS) return fail_damaged(err);
    if (!self->table_count) return PV_OK;
    self->calibration.scale = pv_cursor_f64(cursor);
    if (!isfinite(self->calibration.scale)) return fail_damaged(err);
    self->tables = PV_NEW(arena, pv_price_table, self->table_count);
    PV_TRY(read_numbers(cursor, self->truths, arena, &self->calibration.offsets, err));
    for (size_t i = 0; i < self->table_count; i++)
        PV_TRY(read_table(cursor, self, *shape, arena, &self->tables[i], err));
    return PV_OK;
}
