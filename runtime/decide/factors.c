#include "runtime/decide/factors.h"

#include <math.h>
#include <stdlib.h>

#include "runtime/base/json.h"
#include "runtime/decide/tile.h"
#include "runtime/objective/loss.h"

static int largest_first(const void *left, const void *right) {
    const pv_factor *a = left, *b = right;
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

pv_column pv_factors_cells(const pv_decisions *tile, size_t text_fields, size_t column) {
    const pv_feature_column *own =
        &pv_model_encoding(tile->tools->plan->decider->model)->columns[column];
    if (own->derived) return pv_deriver_cells(tile->tools->deriver, own->derived - 1);
    return tile->table
        ->columns[is_inferred_category(own) ? text_fields + column : tile->binding->fields[column]];
}

// What the model's score rests on besides the row's features. `room` has a place for each truth.
static pv_factor_query query_for(const pv_decisions *tile, size_t row, pv_contrast contrast,
                                 double *room) {
    const pv_tile_tools *tools = tile->tools;
    size_t truths = tools->plan->truths, at = tile->first + row;
    pv_factor_query query = {.contrast = contrast};
    if (tile->probabilities) query.probabilities = tile->probabilities + row * truths;
    if (!tile->costs && tools->plan->scores.values) {
        pv_scores_row(&tools->plan->scores, tools->plan->program, tile->table->first_row + at, room,
                      &(pv_error){0}); // A row that has a label has sound scores, or is fixed.
        pv_choose_probabilities(room, NULL, truths, room);
        query.probabilities = room;
    }
    if (!tile->costs) return query;
    for (int32_t truth = 0; truth < (int32_t)truths; truth++)
        room[truth] = pv_stakes_cost(tools->stakes, at, (int32_t)contrast.against, truth) -
                      pv_stakes_cost(tools->stakes, at, (int32_t)contrast.label, truth);
    query.stakes = room;
    return query;
}

pv_status pv_factors_find(pv_factors *factors, const pv_decisions *tile, size_t row,
                          pv_contrast contrast, pv_error *err) {
    const pv_tile_plan *plan = tile->tools->plan;
    if (!factors->items) {
        factors->count = pv_model_encoding(plan->decider->model)->column_count;
        factors->items = PV_NEW(&factors->arena, pv_factor, factors->count + 1);
        factors->by_column = PV_NEW(&factors->arena, double, factors->count + 1);
        factors->by_truth = PV_NEW(&factors->arena, double, plan->truths);
    }
    if (factors->arena.failed) return pv_fail_memory(err);
    PV_TRY(pv_scorer_factors(tile->tools->scorer, tile->first + row,
                             query_for(tile, row, contrast, factors->by_truth), factors->by_column,
                             &factors->base, err));
    const double *scores = tile->scores + row * plan->labels;
    double rest = factors->margin = scores[contrast.label] - scores[contrast.against];
    for (size_t i = 0; i < factors->count; i++) {
        factors->items[i] = (pv_factor){i, factors->by_column[i]};
        rest -= factors->by_column[i];
    }
    if (plan->scores.values) factors->base = rest; // Another model's part cannot be split.
    qsort(factors->items, factors->count, sizeof *factors->items, largest_first);
    return PV_OK;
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

static json_t *factors_json(const pv_factors *factors, const pv_decisions *tile, size_t row,
                            size_t text_fields) {
    const pv_encoding *encoding = pv_model_encoding(tile->tools->plan->decider->model);
    json_t *list = json_array();
    for (const pv_factor *next = factors->items; next < factors->items + factors->count; next++) {
        if (tile->tools->plan->scores.values && next->contribution == 0) continue;
        const pv_input *input = &encoding->columns[next->column].input;
        pv_column cells = pv_factors_cells(tile, text_fields, next->column);
        list = pv_json_append(list, json_pack("{so so so}", "column", pv_json_string(input->header),
                                              "value", value_json(input, &cells, tile->first + row),
                                              "contribution", pv_json_number(next->contribution)));
    }
    return list;
}

pv_status pv_factors_tell(const pv_decisions *tile, size_t row, size_t text_fields, json_t **story,
                          pv_error *err) {
    const pv_tile_plan *plan = tile->tools->plan;
    if (!pv_model_has_factors(plan->decider->model) || tile->labels[row] < 0 || plan->labels < 2) {
        *story = pv_json_set(*story, "factors", json_null());
        return PV_OK;
    }
    pv_contrast contrast = {.label = (size_t)tile->labels[row]};
    contrast.against = runner_up(tile->scores + row * plan->labels, tile->masks + row * plan->words,
                                 plan->labels, contrast.label);
    pv_factors factors = {0};
    pv_status status = pv_factors_find(&factors, tile, row, contrast, err);
    if (status == PV_OK) {
        *story = pv_json_set(*story, "against",
                             pv_json_text(plan->program->label.values[contrast.against]));
        *story = pv_json_set(*story, "margin", pv_json_number(factors.margin));
        *story = pv_json_set(*story, "base", pv_json_number(factors.base));
        if (plan->scores.values) *story = pv_json_set(*story, "base_from_scores", json_true());
        *story = pv_json_set(*story, "factors", factors_json(&factors, tile, row, text_fields));
    }
    pv_arena_free(&factors.arena);
    return status;
}
