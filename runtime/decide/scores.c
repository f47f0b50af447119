// Finds a column for each label, and gathers the scores row by row.
#include "runtime/decide/scores.h"

#include "runtime/base/memory.h"
#include "runtime/base/text.h"

typedef struct gatherer {
    size_t labels, rows, capacity;
    double *scores;
} gatherer;

static pv_status gather(void *context, size_t worker, pv_table *chunk, pv_error *err) {
    (void)worker;
    gatherer *self = context;
    if (!PV_RESERVE(self->scores, self->capacity, (self->rows + chunk->rows) * self->labels))
        return pv_fail_memory(err);
    double *out = self->scores + self->rows * self->labels;
    for (size_t row = 0; row < chunk->rows; row++) {
        for (size_t i = 0; i < chunk->column_count; i++) {
            const pv_column *column = &chunk->columns[i];
            for (size_t j = 0; j < column->width; j++) *out++ = pv_column_element(column, row, j);
        }
    }
    self->rows += chunk->rows;
    return PV_OK;
}

static const char *column_name(pv_fields *fields, const char *prefix, pv_text label) {
    const char *name =
        pv_arena_printf(&fields->arena, "%s%.*s", prefix, (int)label.size, label.data);
    return name ? name : "";
}

// One naming serves for all the labels: the one under which the file has more of them.
static const char *choose_prefix(const pv_source *source, const pv_input *label, bool probabilities,
                                 pv_fields *fields) {
    size_t plain = 0, prefixed = 0;
    for (size_t i = 0; i < label->value_count; i++) {
        plain += pv_source_find(source, column_name(fields, "", label->values[i])) >= 0;
        prefixed += pv_source_find(source, column_name(fields, "p_", label->values[i])) >= 0;
    }
    return prefixed > plain || (prefixed && prefixed == plain && probabilities) ? "p_" : "";
}

static pv_status add_fields(const pv_source *source, const pv_input *label, bool probabilities,
                            pv_fields *fields, pv_error *err) {
    if (pv_source_column_count(source) == 1 &&
        (pv_source_column_width(source, 0) > 1 || pv_source_find(source, "scores") == 0)) {
        size_t width = pv_source_column_width(source, 0);
        if (width != label->value_count)
            return pv_fail(err, PV_ERROR_DATA, "%s: the array has %s a row, but the rules have %s",
                           pv_source_name(source), pv_show_counted(width, "score").text,
                           pv_show_counted(label->value_count, "label").text);
        pv_input input = pv_input_plain(pv_source_column_name(source, 0), PV_INPUT_VECTOR);
        input.width = (uint32_t)width;
        pv_fields_add(fields, &input, PV_FIELD_INFINITE);
        return PV_OK;
    }
    const char *prefix = choose_prefix(source, label, probabilities, fields);
    for (size_t i = 0; i < label->value_count; i++) {
        pv_input input =
            pv_input_plain(column_name(fields, prefix, label->values[i]), PV_INPUT_NUMBER);
        pv_fields_add(fields, &input, PV_FIELD_INFINITE);
    }
    return PV_OK;
}

pv_status pv_scores_read(pv_source *source, const pv_input *label, bool probabilities,
                         const pv_job *job, double **scores, size_t *rows, pv_error *err) {
    pv_fields fields = {0};
    gatherer self = {.labels = label->value_count};
    pv_scan scan = {.commit = gather, .context = &self};
    pv_status status = add_fields(source, label, probabilities, &fields, err);
    if (status == PV_OK && !PV_RESERVE(self.scores, self.capacity, 1)) status = pv_fail_memory(err);
    if (status == PV_OK) status = pv_source_scan(source, &fields, &scan, job, err);
    pv_fields_free(&fields);
    if (status != PV_OK) free(self.scores);
    *scores = status == PV_OK ? self.scores : NULL;
    *rows = status == PV_OK ? self.rows : 0;
    return status;
}
