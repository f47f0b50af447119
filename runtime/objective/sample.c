// Copies a data set's rows in the order in which they are studied, and encodes and masks them.
#include "runtime/objective/sample.h"

#include <string.h>

#include "runtime/base/random.h"

enum { PROBED_ROWS = 2000, MASK_TILE = 1024 };

static size_t row_size(const pv_column *column) {
    size_t number = column->storage == PV_FLOAT64 ? 8 : column->storage == PV_UINT8 ? 1 : 4;
    return number * (column->width ? column->width : 1);
}

bool pv_table_gather(const pv_table *table, const uint32_t *rows, size_t count, pv_arena *arena,
                     pv_table *out) {
    *out = (pv_table){.columns = PV_NEW(arena, pv_column, table->column_count),
                      .column_count = table->column_count,
                      .rows = count,
                      .bad = PV_NEW(arena, uint8_t, count)};
    for (size_t i = 0; i < table->column_count && !arena->failed; i++) {
        const pv_column *from = &table->columns[i];
        out->columns[i] = *from;
        if (from->length == 0) continue;
        size_t size = row_size(from);
        char *values = pv_arena_alloc(arena, count, size);
        for (size_t row = 0; values && row < count; row++)
            memcpy(values + row * size, (const char *)from->values + rows[row] * size, size);
        out->columns[i].values = values;
        out->columns[i].length = count;
    }
    return !arena->failed;
}

const pv_feature_column *pv_encoding_column_of(const pv_encoding *encoding, const pv_input *input) {
    for (size_t i = 0; i < encoding->column_count; i++) {
        const pv_input *own = &encoding->columns[i].input;
        if (strcmp(own->header, input->header) == 0 && own->type == input->type &&
            own->width == input->width)
            return &encoding->columns[i];
    }
    return NULL;
}

static pv_status mask_rows(const pv_sampler *sampler, pv_sample *sample, pv_error *err) {
    size_t words = pv_mask_words(sampler->encoding->shape.labels);
    uint8_t bad[MASK_TILE];
    pv_masker *masker;
    PV_TRY(pv_masker_new(sampler->rules, &masker, err));
    pv_status status = pv_masker_bind(masker, sample->table.columns, err);
    for (size_t first = 0; status == PV_OK && first < sample->rows; first += MASK_TILE) {
        size_t count = sample->rows - first < MASK_TILE ? sample->rows - first : MASK_TILE;
        pv_masker_run(masker, first, count, sample->masks + first * words, bad);
    }
    pv_masker_free(masker);
    return status;
}

static pv_status encode_rows(const pv_sampler *sampler, pv_sample *sample, pv_error *err) {
    uint32_t *rows = PV_NEW(sampler->arena, uint32_t, sample->rows);
    if (!rows) return pv_fail_memory(err);
    for (size_t row = 0; row < sample->rows; row++) rows[row] = (uint32_t)row;
    pv_encoder *encoder;
    PV_TRY(pv_encoder_new(sampler->encoding, sample->binding, &encoder, err));
    pv_status status = pv_encoder_bind(encoder, &sample->table, err);
    if (status == PV_OK)
        status = pv_encoder_features(encoder, rows, sample->rows, sampler->pool, sampler->arena,
                                     &sample->features, err);
    pv_encoder_free(encoder);
    return status;
}

static pv_status make_room(const pv_sampler *sampler, pv_sample *sample, pv_error *err) {
    size_t labels = sampler->encoding->shape.labels;
    sample->masks = PV_NEW(sampler->arena, uint32_t, sample->rows * pv_mask_words(labels));
    sample->scores = PV_NEW(sampler->arena, double, sample->rows *labels);
    sample->end = sample->rows;
    return sampler->arena->failed ? pv_fail_memory(err) : PV_OK;
}

// All that follows from the sample's table.
static pv_status complete(const pv_sampler *sampler, pv_sample *sample, pv_error *err) {
    PV_TRY(make_room(sampler, sample, err));
    PV_TRY(mask_rows(sampler, sample, err));
    PV_TRY(encode_rows(sampler, sample, err));
    PV_TRY(pv_evaluator_new(sampler->rules, &sample->evaluator, err));
    return pv_evaluator_bind(sample->evaluator, sample->table.columns, err);
}

static pv_status fail_size(const char *name, pv_error *err) {
    return pv_fail(err, PV_ERROR_LIMIT, "%s: statistical rules take at most %d rows", name,
                   INT32_MAX);
}

pv_status pv_sample_take(const pv_sampler *sampler, const pv_labelled *data, const pv_split *split,
                         pv_sample *out, pv_error *err) {
    if (data->table->rows > INT32_MAX) return fail_size(data->name, err);
    *out = (pv_sample){.name = data->name,
                       .base = out,
                       .binding = data->binding,
                       .most_copies = 1,
                       .lines = PV_NEW(sampler->arena, uint32_t, data->table->rows),
                       .truth = PV_NEW(sampler->arena, int32_t, data->table->rows)};
    if (sampler->arena->failed) return pv_fail_memory(err);
    for (size_t line = 0; line < data->table->rows; line++)
        if (data->truth[line] != PV_BAD_ROW) out->lines[out->rows++] = (uint32_t)line;
    if (split->shuffled) pv_random_shuffle(&(pv_random){split->seed}, out->lines, out->rows);
    for (size_t row = 0; row < out->rows; row++) out->truth[row] = data->truth[out->lines[row]];

    size_t *marks = out->marks;
    marks[PV_MARK_END] = out->rows;
    marks[PV_MARK_STEERING] = out->rows - (size_t)(split->verdict * (double)out->rows);
    marks[PV_MARK_FITTED] = marks[PV_MARK_STEERING] - (size_t)(split->steering * (double)out->rows);
    marks[PV_MARK_PROBED] =
        marks[PV_MARK_FITTED] < PROBED_ROWS ? marks[PV_MARK_FITTED] : PROBED_ROWS;
    if (!pv_table_gather(data->table, out->lines, out->rows, sampler->arena, &out->table))
        return pv_fail_memory(err);
    return complete(sampler, out, err);
}

// Lists a copy of each base row for each value that it does not have, and gives the new values.
static int32_t *list_swaps(const int32_t *codes, size_t values, pv_sample *out, pv_arena *arena) {
    const pv_sample *base = out->base;
    size_t rows = 0;
    for (size_t row = 0; row < base->rows; row++) rows += values - (codes[row] >= 0);
    int32_t *swapped = PV_NEW(arena, int32_t, rows);
    out->origins = PV_NEW(arena, uint32_t, rows);
    out->lines = PV_NEW(arena, uint32_t, rows);
    out->truth = PV_NEW(arena, int32_t, rows);
    out->copies = PV_NEW(arena, uint32_t, base->rows + 1);
    if (arena->failed) return NULL;
    for (size_t row = 0; row < base->rows; row++) {
        for (int32_t value = 0; (size_t)value < values; value++) {
            if (value == codes[row]) continue;
            swapped[out->rows] = value;
            out->origins[out->rows] = (uint32_t)row;
            out->lines[out->rows] = base->lines[row];
            out->truth[out->rows++] = base->truth[row];
        }
        out->copies[row + 1] = (uint32_t)out->rows;
        if (out->rows - out->copies[row] > out->most_copies)
            out->most_copies = out->rows - out->copies[row];
    }
    for (size_t mark = 0; mark <= PV_MARK_END; mark++)
        out->marks[mark] = out->copies[base->marks[mark]];
    return swapped;
}

static pv_status swap(const pv_sampler *sampler, pv_sample *out, pv_error *err) {
    const pv_program *program = pv_rules_program(sampler->rules);
    const pv_sample *base = out->base;
    size_t field = (size_t)program->sets[out->perturbation.inputs].members[0];
    const pv_input *input = &program->inputs[field];
    size_t values = input->type == PV_INPUT_BOOL ? 2 : input->value_count;
    if (base->rows * values > INT32_MAX) return fail_size(base->name, err);
    const int32_t *swapped =
        list_swaps(pv_column_codes(&base->table.columns[field]), values, out, sampler->arena);
    if (!swapped ||
        !pv_table_gather(&base->table, out->origins, out->rows, sampler->arena, &out->table))
        return pv_fail_memory(err);
    out->table.columns[field].values = swapped;

    const pv_feature_column *seen = pv_encoding_column_of(sampler->encoding, input);
    size_t feeds = seen ? out->binding->fields[seen - sampler->encoding->columns] : field;
    if (feeds != field) {
        return pv_fail(err, PV_ERROR_USAGE,
                       "`%s` cannot be swapped: the model was trained with it declared otherwise",
                       input->name);
    }
    return complete(sampler, out, err);
}

pv_status pv_sample_perturb(const pv_sampler *sampler, pv_sample *base,
                            pv_perturbation perturbation, pv_sample *out, pv_error *err) {
    *out = (pv_sample){.name = base->name,
                       .path = base->path,
                       .base = base,
                       .perturbation = perturbation,
                       .binding = base->binding,
                       .most_copies = 1};
    if (!pv_sample_moves(out)) return swap(sampler, out, err);
    out->rows = base->rows;
    memcpy(out->marks, base->marks, sizeof out->marks);
    out->table = base->table;
    out->evaluator = base->evaluator;
    out->features = base->features;
    out->lines = base->lines;
    out->truth = base->truth;
    return make_room(sampler, out, err);
}

void pv_sample_release(pv_sample *sample) {
    if (!pv_sample_moves(sample)) pv_evaluator_free(sample->evaluator);
}
