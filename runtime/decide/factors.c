// The columns that drove a model's choice on one row, for `explain`.
#include <math.h>
#include <stdlib.h>

#include "runtime/base/json.h"
#include "runtime/decide/explain.h"
#include "runtime/learn/encoding/deriver.h"
#include "runtime/objective/loss.h"

typedef struct factor {
    size_t column;
    double contribution;
} factor;

static int largest_first(const void *left, const void *right) {
    const factor *a = left, *b = right;
    if (fabs(a->contribution) != fabs(b->contribution))
        return fabs(a->contribution) > fabs(b->contribution) ? -1 : 1;
    return a->column < b->column ? -1 : 1;
}

// A model holds such a column's values folded, the rare ones only as hashes, and new ones not at
// all.
static bool is_inferred_category(const pv_feature_column *column) {
    return !column->declared && column->input.type == PV_INPUT_CATEGORY;
}

size_t pv_factors_add_fields(const pv_model *model, pv_fields *fields) {
    const pv_encoding *encoding = pv_model_encoding(model);
    size_t first = fields->count;
    for (size_t i = 0; i < encoding->column_count; i++) {
        pv_input text = pv_input_plain(encoding->columns[i].input.header, PV_INPUT_TEXT);
        pv_fields_add(fields, &text,
                      is_inferred_category(&encoding->columns[i]) ? 0 : PV_FIELD_SKIP);
    }
    return first;
}

static json_t *value_json(const pv_input *input, const pv_column *cells, size_t row) {
    if (input->type == PV_INPUT_NUMBER || input->type == PV_INPUT_INTEGER)
        return pv_json_number(pv_column_numbers(cells)[row]);
    bool coded = cells->storage == PV_INT32;
    int32_t code = coded ? pv_column_codes(cells)[row] : 0;
    if (code < 0 || (!coded && isnan(pv_column_element(cells, row, 0)))) return json_null();
    if (input->type == PV_INPUT_BOOL) return json_boolean(code);
    if (input->type == PV_INPUT_CATEGORY && !cells->dictionary)
        return pv_json_text(input->values[code]);
    if (coded && input->type != PV_INPUT_LIST) return pv_json_text(pv_column_entry(cells, code));
    pv_buffer text = {0};
    pv_cell_describe(input, cells, row, &text);
    json_t *value = text.failed ? NULL : pv_json_string(pv_buffer_string(&text));
    pv_buffer_free(&text);
    return value;
}

// The best of the other allowed labels, or if there is none, of all the others.
static size_t runner_up(const double *scores, const uint32_t *mask, size_t labels, size_t chosen) {
    size_t best = !chosen;
    for (size_t label = 0; label < labels; label++) {
        int ahead = pv_mask_has(mask, label) - pv_mask_has(mask, best);
        if (label != chosen && (ahead ? ahead > 0 : scores[label] > scores[best])) best = label;
    }
    return best;
}

pv_status pv_factors_tell(const pv_decider *decider, const pv_decisions *tile, size_t row,
                          size_t text_fields, json_t **story, pv_error *err) {
    const pv_input *names = &pv_rules_program(decider->rules)->label;
    const pv_encoding *encoding = pv_model_encoding(decider->model);
    size_t labels = names->value_count, count = encoding->column_count, at = tile->first + row;
    if (!pv_model_has_factors(decider->model) || tile->labels[row] < 0 || labels < 2) {
        *story = pv_json_set(*story, "factors", json_null());
        return PV_OK;
    }
    const double *scores = tile->scores + row * labels;
    pv_contrast contrast = {.label = (size_t)tile->labels[row]};
    contrast.against =
        runner_up(scores, tile->masks + row * pv_mask_words(labels), labels, contrast.label);
    pv_arena arena = {0};
    double *by_column = PV_NEW(&arena, double, count), base;
    factor *factors = PV_NEW(&arena, factor, count);
    pv_status status = arena.failed
                           ? pv_fail_memory(err)
                           : pv_model_factors(decider->model, tile->binding, tile->table,
                                              (uint32_t)at, contrast, by_column, &base, err);
    pv_deriver *deriver = NULL;
    if (status == PV_OK && encoding->rules) status = pv_deriver_new(encoding->rules, &deriver, err);
    if (deriver) status = pv_deriver_run(deriver, tile->table, tile->binding->sources, err);
    if (status == PV_OK) {
        for (size_t i = 0; i < count; i++) factors[i] = (factor){i, by_column[i]};
        qsort(factors, count, sizeof *factors, largest_first);
        json_t *list = json_array();
        for (const factor *next = factors; next < factors + count; next++) {
            const pv_feature_column *column = &encoding->columns[next->column];
            size_t field = is_inferred_category(column) ? text_fields + next->column
                                                        : tile->binding->fields[next->column];
            pv_column cells = column->derived ? pv_deriver_cells(deriver, column->derived - 1)
                                              : tile->table->columns[field];
            list = pv_json_append(
                list, json_pack("{so so so}", "column", pv_json_string(column->input.header),
                                "value", value_json(&column->input, &cells, at), "contribution",
                                pv_json_number(next->contribution)));
        }
        *story = pv_json_set(*story, "against", pv_json_text(names->values[contrast.against]));
        *story = pv_json_set(*story, "margin",
                             pv_json_number(scores[contrast.label] - scores[contrast.against]));
        *story = pv_json_set(*story, "base", pv_json_number(base));
        *story = pv_json_set(*story, "factors", list);
    }
    pv_deriver_free(deriver);
    pv_arena_free(&arena);
    return status;
}
