// One row at a time. A tile's tools are bound once to a table of one row, whose cells
// each call overwrites.
#include "runtime/api/row.h"

#include <math.h>

#include "runtime/api/call.h"
#include "runtime/base/list.h"
#include "runtime/base/memory.h"
#include "runtime/base/missing.h"
#include "runtime/base/text.h"
#include "runtime/data/bytes/bytes.h"
#include "runtime/data/cells/values.h"
#include "runtime/data/limits.h"
#include "runtime/decide/lines.h"
#include "runtime/decide/tile.h"
#include "runtime/decide/whole.h"
#include "runtime/rules/near_miss.h"
#include "runtime/rules/order.h"

enum { GUESS_BITS = 9 };

// What stands behind one column.
typedef struct slot {
    const pv_field *field;
    size_t cell; // the caller's that fills it
    double *numbers;
    int32_t code;
    pv_names spellings; // a category's values as declared, found without folding
    int32_t *guesses;   // among those, by a quick hash: the last one found, or -1
    pv_values values;
    char *text;
    int64_t offsets[2], *item_offsets;
    pv_column dictionary, items;
} slot;

// A column that takes any number within its limits. Most are such, so they have a loop of their
// own.
typedef struct plain_slot {
    size_t cell;
    double low, high, number;
} plain_slot;

struct pv_row {
    pv_fields fields; // Its arena holds the arrays here.
    pv_input *inputs;
    slot *slots, **others; // all; and those that are read and not plain
    plain_slot *plain;
    size_t other_count, plain_count;
    pv_table table;
    size_t longest_text;
    bool rebinds; // for each row, as texts and derived features need
    bool unseen_is_missing;
    pv_buffer folded;
    size_t cell_count; // Any fields past these share the cells.
    pv_decider decider;
    pv_tile_plan plan;
    pv_tile_tools tools;
    pv_decisions decision;
    pv_lines *lines; // for pv_row_write_line, or NULL
};

static pv_status refuse(const slot *place, pv_shown value, const char *cause, pv_error *err) {
    return pv_fail(err, PV_ERROR_DATA, "`%s`: %s %s", place->field->input.name, value.text, cause);
}

static pv_status take_missing(const slot *place, pv_error *err) {
    const pv_input *input = &place->field->input;
    if (input->flags & PV_INPUT_OPTIONAL) return PV_OK;
    return pv_fail(err, PV_ERROR_DATA, "`%s` is missing, and is not optional", input->name);
}

static pv_status take_number(const slot *place, double number, double *out, pv_error *err) {
    const pv_input *input = &place->field->input;
    *out = pv_is_marked_number(input, number) ? NAN : number;
    if (isnan(*out)) return take_missing(place, err);
    double low, high;
    pv_input_limits(input, &low, &high);
    if (number < low || number > high)
        return refuse(place, pv_show_number(number), "is out of range", err);
    bool whole = pv_input_is_whole(input);
    if (whole && fabs(number) < 0x1p53 && number != (double)(int64_t)number)
        return refuse(place, pv_show_number(number), "is not a whole number", err);
    return PV_OK;
}

static pv_status take_bool(slot *place, double number, pv_error *err) {
    if (pv_is_marked_number(&place->field->input, number)) number = NAN;
    place->code = isnan(number) ? PV_CODE_MISSING : number != 0;
    if (isnan(number)) return take_missing(place, err);
    if (number == 0 || number == 1) return PV_OK;
    return refuse(place, pv_show_number(number), "is neither 0 nor 1", err);
}

static pv_status take_numbers(slot *place, const double *numbers, pv_error *err) {
    for (size_t i = 0; i < place->field->input.width; i++)
        PV_TRY(take_number(place, numbers ? numbers[i] : NAN, &place->numbers[i], err));
    return PV_OK;
}

static pv_status check_length(const pv_row *row, const slot *place, pv_text text, pv_error *err) {
    if (text.size <= row->longest_text) return PV_OK;
    return refuse(place, pv_show_counted(text.size, "byte"), "is more than `longest_text`", err);
}

static pv_status take_category(pv_row *row, slot *place, pv_text text, pv_error *err) {
    place->code = PV_CODE_MISSING;
    if (!text.data) return take_missing(place, err);
    PV_TRY(check_length(row, place, text, err));
    if ((place->code = pv_values_find(&place->values, text, &row->folded)) >= 0) return PV_OK;
    pv_text trimmed = pv_unicode_trim(text);
    if (pv_is_missing_text(&place->field->input, trimmed)) return take_missing(place, err);
    place->code = pv_values_find_respelt(&place->values, trimmed, PV_MARK_LIKELY_POINT);
    if (place->code >= 0) return PV_OK;
    if (place->field->flags & PV_FIELD_LEARNT) {
        if ((place->code = pv_values_find_disguised(&place->values, text, &row->folded)) >= 0)
            return PV_OK;
        place->code = row->unseen_is_missing ? PV_CODE_MISSING : PV_CODE_UNSEEN;
        if (row->unseen_is_missing || !(place->field->flags & PV_FIELD_CLOSED)) return PV_OK;
        return refuse(
            place, pv_show_text(text),
            "is none of the values that training saw; give it as missing if it is truly new", err);
    }
    return refuse(place, pv_show_text(text), "is not one of its values", err);
}

static pv_status take_text(const pv_row *row, slot *place, pv_text text, pv_error *err) {
    const pv_input *input = &place->field->input;
    bool marked = text.data && pv_input_mark_count(input) && pv_is_missing_text(input, text);
    if (marked && text.size) PV_TRY(take_missing(place, err));
    if (!text.data || marked) text = pv_text_of("");
    PV_TRY(check_length(row, place, text, err));
    memcpy(place->text, text.data, text.size);
    place->offsets[1] = (int64_t)text.size;
    place->code = text.size ? 0 : PV_CODE_MISSING;
    return PV_OK;
}

static pv_status take_list(pv_row *row, slot *place, pv_text text, pv_error *err) {
    const pv_input *input = &place->field->input;
    PV_TRY(check_length(row, place, text, err));
    pv_text trimmed = text.data ? pv_unicode_trim(text) : pv_text_of("");
    bool missing = !text.data      ? !pv_null_is_empty(input)
                   : !trimmed.size ? !pv_blank_is_empty(input)
                                   : pv_is_missing_text(input, trimmed) &&
                                         pv_values_find(&place->values, trimmed, &row->folded) < 0;
    place->code = missing ? PV_CODE_MISSING : 0;
    if (missing) return take_missing(place, err);
    if (pv_utf8_prefix(trimmed) < trimmed.size)
        return refuse(place, pv_show_text(text), "is not valid UTF-8", err);
    pv_text rest = pv_list_cut(trimmed, place->text, true), item;
    if (!rest.data) return refuse(place, pv_show_text(text), "is not a flat list of texts", err);
    int64_t *end = place->item_offsets;
    for (; pv_list_next_marked(&rest, &item); end++) {
        memmove(place->text + *end, item.data, item.size);
        end[1] = *end + (int64_t)item.size;
    }
    place->offsets[1] = end - place->item_offsets;
    place->items.length = (size_t)place->offsets[1];
    return PV_OK;
}

// Not inlined, so that the usual cells pay for no large frame.
__attribute__((noinline)) static pv_status take_unusual(pv_row *row, slot *place,
                                                        const pv_row_cell *cell, pv_error *err) {
    switch (place->field->input.type) {
    case PV_INPUT_BOOL: return take_bool(place, cell->number, err);
    case PV_INPUT_CATEGORY: return take_category(row, place, cell->text, err);
    case PV_INPUT_TEXT: return take_text(row, place, cell->text, err);
    case PV_INPUT_LIST: return take_list(row, place, cell->text, err);
    case PV_INPUT_VECTOR:
    case PV_INPUT_IMAGE: return take_numbers(place, cell->numbers, err);
    default: return take_number(place, cell->number, place->numbers, err);
    }
}

// Three bytes and the size tell most values apart, in a third of the time that a full hash takes.
static inline int32_t find_spelling(slot *place, pv_text text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    uint32_t sample = (uint32_t)text.size << 24 | (uint32_t)bytes[text.size - 1] << 16 |
                      (uint32_t)bytes[text.size / 2] << 8 | bytes[0];
    int32_t *guess = &place->guesses[sample * 0x9e3779b1U >> (32 - GUESS_BITS)];
    if (*guess < 0 || !pv_text_equal(place->spellings.items[*guess], text))
        *guess = pv_names_find(&place->spellings, text.data, text.size);
    return *guess;
}

static inline pv_status take_cell(pv_row *row, slot *place, const pv_row_cell *cells,
                                  pv_error *err) {
    const pv_row_cell *cell = &cells[place->cell];
    const pv_input *input = &place->field->input;
    if (input->type == PV_INPUT_CATEGORY && cell->text.data && cell->text.size) {
        if ((place->code = find_spelling(place, cell->text)) >= 0) return PV_OK;
    } else if (input->type == PV_INPUT_INTEGER && pv_is_plain_number(input, cell->number)) {
        *place->numbers = cell->number;
        return PV_OK;
    }
    return take_unusual(row, place, cell, err);
}

// False if one is missing or out of range.
static inline bool take_plain_numbers(pv_row *row, const pv_row_cell *cells) {
    for (plain_slot *place = row->plain, *end = place + row->plain_count; place < end; place++) {
        double number = place->number = cells[place->cell].number;
        if (!(number >= place->low && number <= place->high)) return false;
    }
    return true;
}

static inline pv_status take_cells(pv_row *row, const pv_row_cell *cells, size_t count,
                                   pv_error *err) {
    if (count != row->cell_count)
        return pv_fail(err, PV_ERROR_USAGE, "a row has %zu cells, not %zu", row->cell_count, count);
    if (take_plain_numbers(row, cells)) {
        for (size_t i = 0; i < row->other_count; i++)
            PV_TRY(take_cell(row, row->others[i], cells, err));
    } else { // In order, so that an error names the first bad cell.
        for (slot *place = row->slots; place < row->slots + row->fields.count; place++)
            if (!(place->field->flags & PV_FIELD_SKIP)) PV_TRY(take_cell(row, place, cells, err));
    }
    return row->rebinds ? pv_tile_tools_bind(&row->tools, &row->plan, &row->table, err) : PV_OK;
}

static inline pv_status make_mask(pv_row *row, const pv_row_cell *cells, size_t count,
                                  uint32_t *mask, pv_error *err) {
    uint8_t bad;
    PV_TRY(take_cells(row, cells, count, err));
    pv_masker_run(row->tools.masker, 0, 1, mask, &bad);
    return bad ? pv_masker_fail_row(row->tools.masker, 0, NULL, 0, err) : PV_OK;
}

pv_status pv_row_mask(pv_row *row, const pv_row_cell *cells, size_t count, uint32_t *mask,
                      size_t words, pv_error *err) {
    pv_status status =
        words == row->plan.words
            ? make_mask(row, cells, count, mask, err)
            : pv_fail(err, PV_ERROR_USAGE, "a mask has %zu words, not %zu", row->plan.words, words);
    if (status != PV_OK) memset(mask, 0, words * sizeof *mask);
    return status;
}

pv_status pv_row_predict(pv_row *row, const pv_row_cell *cells, size_t count, int32_t *outcome,
                         pv_error *err) {
    const pv_tile_plan *plan = &row->plan;
    pv_decisions *one = &row->decision;
    *outcome = PV_BAD_ROW;
    if (row->tools.scorer && !plan->wants && !plan->has_avoids && !plan->compares_former) {
        PV_TRY(make_mask(row, cells, count, one->masks, err));
        pv_scorer_choose(row->tools.scorer, 0, 1, one->masks, one->labels);
    } else {
        PV_TRY(take_cells(row, cells, count, err));
        PV_TRY(pv_tile_decide(&row->tools, one, err));
    }
    if (*one->labels >= 0 && !pv_mask_has(one->masks, (size_t)*one->labels))
        return pv_fail(err, PV_ERROR_INTERNAL, "a forbidden label was chosen, so it was withheld");
    *outcome = *one->labels;
    return PV_OK;
}

pv_status pv_row_write_line(pv_row *row, const pv_row_cell *cells, size_t count, int32_t *outcome,
                            pv_buffer *out, pv_error *err) {
    *outcome = PV_BAD_ROW;
    if (!row->lines)
        return pv_fail(err, PV_ERROR_USAGE, "this row was made without \"why\", or with \"keep\"");
    PV_TRY(pv_row_predict(row, cells, count, outcome, err));
    pv_sink sink = pv_lines_sink(row->lines);
    row->decision.text = out;
    return sink.work(sink.context, 0, &row->decision, err);
}

// Starts with the longest text, cut into the most items, so that no later bind needs more room.
static pv_column text_column(pv_row *row, slot *place) {
    place->text = PV_NEW(&row->fields.arena, char, 2 * row->longest_text + sizeof(uint64_t));
    for (size_t i = 0; place->text && i < row->longest_text; i++) place->text[i] = "a;"[i % 2];
    place->offsets[1] = (int64_t)row->longest_text;
    place->dictionary =
        (pv_column){PV_LARGE_UTF8, 1, 1, .values = place->text, .offsets = place->offsets};
    row->rebinds = true;
    return (pv_column){PV_INT32, 1, 1, .values = &place->code, .dictionary = &place->dictionary};
}

// Starts with the most items, the first as long as any can be, for the same reason.
static pv_column list_column(pv_row *row, slot *place) {
    pv_column codes = text_column(row, place);
    size_t most = row->longest_text / 2 + 1;
    place->item_offsets = PV_NEW(&row->fields.arena, int64_t, most + 1);
    for (size_t i = 1; place->item_offsets && i <= most; i++)
        place->item_offsets[i] = (int64_t)row->longest_text;
    place->offsets[1] = (int64_t)most;
    place->items =
        (pv_column){PV_LARGE_UTF8, 1, most, .values = place->text, .offsets = place->item_offsets};
    place->dictionary.storage = PV_LARGE_LIST;
    place->dictionary.values = &place->items;
    pv_values_build(&place->values, &place->field->input, &row->folded);
    return codes;
}

static pv_column make_column(pv_row *row, slot *place) {
    const pv_input *input = &place->field->input;
    if (place->field->flags & PV_FIELD_SKIP) return (pv_column){0};
    if (input->type == PV_INPUT_NUMBER && !pv_input_mark_count(input)) {
        plain_slot *plain = &row->plain[row->plain_count++];
        plain->cell = place->cell;
        pv_input_limits(input, &plain->low, &plain->high);
        return (pv_column){PV_FLOAT64, 1, 1, .values = place->numbers = &plain->number};
    }
    row->others[row->other_count++] = place;
    switch (input->type) {
    case PV_INPUT_TEXT: return text_column(row, place);
    case PV_INPUT_LIST: return list_column(row, place);
    case PV_INPUT_CATEGORY:
        pv_values_build(&place->values, input, &row->folded);
        place->guesses = PV_NEW(&row->fields.arena, int32_t, 1 << GUESS_BITS);
        for (size_t i = 0; place->guesses && i < 1 << GUESS_BITS; i++) place->guesses[i] = -1;
        for (const pv_text *value = input->values; value < input->values + input->value_count;
             value++)
            row->folded.failed |= pv_names_add(&place->spellings, value->data, value->size) < 0;
        // fall through
    case PV_INPUT_BOOL: return (pv_column){PV_INT32, 1, 1, .values = &place->code};
    default:
        place->numbers = PV_NEW(&row->fields.arena, double, input->width);
        return (pv_column){PV_FLOAT64, input->width, 1, .values = place->numbers};
    }
}

static bool takes_text(const pv_input *input) {
    return input->type == PV_INPUT_CATEGORY || input->type == PV_INPUT_TEXT ||
           input->type == PV_INPUT_LIST;
}

// Finds the caller's cell for a field that reads it a second time.
static pv_status share_cell(const pv_row *row, slot *place, pv_error *err) {
    const pv_input *wanted = &place->field->input;
    for (place->cell = 0; place->cell < row->cell_count; place->cell++) {
        const pv_field *given = &row->fields.items[place->cell];
        const pv_input *input = &given->input;
        if (!(given->flags & PV_FIELD_SKIP) && strcmp(input->header, wanted->header) == 0 &&
            takes_text(input) == takes_text(wanted) && input->width == wanted->width &&
            pv_input_is_vector(input) == pv_input_is_vector(wanted))
            return PV_OK;
    }
    place->cell = 0;
    return place->field->flags & PV_FIELD_SKIP ? PV_OK
                                               : pv_former_fail_absent(wanted, "a row", err);
}

static pv_status plan_fields(pv_row *row, const pv_call *call, pv_error *err) {
    const pv_decider *decider = &row->decider;
    const pv_binding *binding = NULL;
    if (decider->model) PV_TRY(pv_model_bind(decider->model, &row->fields, &binding, err));
    row->rebinds = decider->model && pv_model_encoding(decider->model)->rules;
    row->cell_count = row->fields.count;
    bool compares = !decider->allow_looser && pv_former_may_loosen(decider);
    if (compares) pv_former_add_fields(decider->former_rules, &row->fields);
    pv_prediction_columns columns = pv_call_columns(call);
    if (columns.why && !columns.keep_count)
        PV_TRY(pv_lines_new(decider, &columns, true, 1, &row->fields, &row->lines, err));
    row->plan = pv_tile_plan_for(decider, row->lines ? pv_lines_sink(row->lines).wants : 0);
    row->plan.binding = binding;
    row->plan.tile_rows = 1;
    row->plan.compares_former = compares;
    row->plan.former_fields = row->cell_count;
    // An evaluator keeps what it has worked out for a row until it is bound again.
    row->rebinds |= row->plan.has_costs || row->plan.wants & PV_WANT_VALUES;
    return PV_OK;
}

static pv_status set_up(pv_row *row, const pv_call *call, pv_error *err) {
    pv_arena *arena = &row->fields.arena;
    PV_TRY(plan_fields(row, call, err));
    size_t count = row->fields.count;
    row->inputs = PV_NEW(arena, pv_input, count);
    row->slots = PV_NEW(arena, slot, count);
    row->others = PV_NEW(arena, slot *, count);
    row->plain = PV_NEW(arena, plain_slot, count);
    row->decision = pv_decisions_new(&row->plan, 1, arena);
    row->decision.table = &row->table;
    row->decision.count = 1;
    row->table =
        (pv_table){PV_NEW(arena, pv_column, count), count, 1, .bad = PV_NEW(arena, uint8_t, 1)};
    for (size_t i = 0; i < count && !arena->failed; i++) {
        row->slots[i].field = &row->fields.items[i];
        row->slots[i].cell = i;
        if (i >= row->cell_count) PV_TRY(share_cell(row, &row->slots[i], err));
        row->inputs[i] = row->fields.items[i].input;
        row->table.columns[i] = make_column(row, &row->slots[i]);
    }
    pv_buffer_room(&row->folded, pv_unicode_room(row->longest_text));
    if (arena->failed || row->folded.failed) return pv_fail_memory(err);
    return pv_tile_tools_bind(&row->tools, &row->plan, &row->table, err);
}

static pv_status make_row(pv_call *call, const pv_predictor *predictor, size_t longest_text,
                          pv_row **out, pv_error *err) {
    const pv_program *program = pv_rules_program(predictor->rules);
    PV_TRY(pv_call_admit(call, predictor, PV_TO_DECIDE, err));
    if (call->options->ledger || call->options->id)
        return pv_fail(err, PV_ERROR_USAGE, "one row alone takes no --ledger; predict a table");
    PV_TRY(pv_refuse_batch_rules(program, "one row alone cannot obey", err));
    if (!predictor->model) PV_TRY(pv_order_refuse(program, "masks alone cannot keep", err));
    if (predictor->model && pv_model_needs_scores(predictor->model))
        return pv_fail(
            err, PV_ERROR_USAGE,
            "this model only corrects another model's scores, which a row does not have");
    if (longest_text > PV_MOST_CELL_BYTES)
        return pv_fail(err, PV_ERROR_LIMIT, "a cell's text is limited to %d bytes",
                       PV_MOST_CELL_BYTES);
    pv_row *row = pv_alloc(1, sizeof *row);
    if (!row) return pv_fail_memory(err);
    row->fields = pv_decide_fields(program);
    row->longest_text = longest_text;
    row->unseen_is_missing = call->options->read.unseen_is_missing;
    row->decider = pv_call_decider(call, predictor);
    row->decider.by_rules = !predictor->model;
    row->decider.fixed = NULL;
    return set_up(*out = row, call, err);
}

pv_status pv_row_new_with(const pv_predictor *predictor, const pv_options *options,
                          size_t longest_text, pv_row **out, pv_error *err) {
    pv_call call;
    *out = NULL;
    pv_status status = pv_call_begin(&call, NULL, options, err);
    if (status == PV_OK) status = make_row(&call, predictor, longest_text, out, err);
    call.report = json_object();
    if ((status = pv_call_end(&call, status, NULL, err)) == PV_OK) return PV_OK;
    pv_row_free(*out);
    *out = NULL;
    return status;
}

pv_status pv_row_new(const pv_predictor *predictor, size_t longest_text, pv_row **out,
                     pv_error *err) {
    return pv_row_new_with(predictor, NULL, longest_text, out, err);
}

pv_status pv_row_new_for_rules(const pv_rules *rules, size_t longest_text, pv_row **out,
                               pv_error *err) {
    return pv_row_new(&(pv_predictor){.rules = rules}, longest_text, out, err);
}

const pv_input *pv_row_inputs(const pv_row *row, size_t *count) {
    *count = row->cell_count;
    return row->inputs;
}

void pv_row_free(pv_row *row) {
    if (!row) return;
    for (size_t i = 0; row->slots && i < row->fields.count; i++) {
        pv_names_free(&row->slots[i].spellings);
        pv_values_free(&row->slots[i].values);
    }
    pv_lines_free(row->lines);
    pv_tile_tools_free(&row->tools);
    pv_buffer_free(&row->folded);
    pv_fields_free(&row->fields);
    free(row);
}
