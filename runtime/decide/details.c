#include "runtime/decide/details.h"

#include <math.h>

#include "runtime/base/list.h"
#include "runtime/base/memory.h"
#include "runtime/decide/reasons.h"

static const char attribute_prefix[] = "label.";

typedef enum subject { STATUS, PREFERRED, RULES, WENT_AGAINST, REASON, KEPT, ATTRIBUTE } subject;

// Where a column's cells come from.
typedef struct origin {
    subject subject;
    size_t which; // reason or field
    const pv_lookup_field *attribute;
} origin;

typedef struct workspace {
    _Alignas(64) pv_blame acted;
    pv_blame went_against;
    pv_reasons reasons;
    pv_detail_cell *cells;
    pv_buffer *texts; // by column, for cells that have no text to point to
} workspace;

struct pv_details {
    const pv_program *program;
    pv_prediction_columns asked;
    pv_reasons_request reasons;
    pv_detail *columns;
    origin *origins;
    size_t count;
    bool has_avoids;
    workspace *workers;
    size_t worker_count;
    pv_arena arena;
};

static void add_column(pv_details *self, const char *name, pv_detail_type type, origin from) {
    self->columns[self->count] = (pv_detail){name, type};
    self->origins[self->count++] = from;
}

static const pv_lookup_field *find_attribute(const pv_lookup *labels, const char *name,
                                             pv_suggestion *suggestion, pv_buffer keys[2]) {
    const pv_lookup_field *fields = labels->columns ? labels->columns : labels->fields;
    size_t count = labels->columns ? labels->column_count : labels->field_count;
    pv_text wanted = pv_text_header_key(pv_text_of(name), &keys[0]);
    for (const pv_lookup_field *field = fields; field < fields + count; field++) {
        if (!field->name) continue;
        if (pv_text_equal(wanted, pv_text_header_key(pv_text_of(field->name), &keys[1])))
            return field;
        pv_suggestion_offer(suggestion, pv_text_of(field->name));
    }
    return NULL;
}

static pv_status add_attribute(pv_details *self, const char *column, pv_error *err) {
    const char *name = column + strlen(attribute_prefix);
    const pv_lookup *labels = &self->program->lookups[self->program->attributes];
    pv_suggestion suggestion = {.word = pv_text_of(name)};
    pv_buffer keys[2] = {{0}};
    const pv_lookup_field *field = find_attribute(labels, name, &suggestion, keys);
    bool failed = keys[0].failed || keys[1].failed;
    pv_buffer_free(&keys[0]);
    pv_buffer_free(&keys[1]);
    if (failed) return pv_fail_memory(err);
    pv_shown shown = pv_show_text(suggestion.word);
    if (!field && suggestion.best.data)
        return pv_fail(err, PV_ERROR_USAGE, "the labels have no attribute `%s`; did you mean `%s`?",
                       shown.text, pv_show_text(suggestion.best).text);
    if (!field)
        return pv_fail(
            err, PV_ERROR_USAGE,
            "the labels have no attribute `%s`; a model keeps only those that a rule reads "
            "or that are declared, as in `(%s: text)`, and --rules gives it the others",
            shown.text, shown.text);
    bool is_number = field->type == PV_TYPE_NUMBER &&
                     (field->read_as == PV_INPUT_NUMBER || field->read_as == PV_INPUT_INTEGER);
    add_column(self, column, is_number ? PV_DETAIL_NUMBER : PV_DETAIL_TEXT,
               (origin){ATTRIBUTE, .attribute = field});
    return PV_OK;
}

static pv_status add_kept(pv_details *self, const char *column, pv_fields *fields, pv_error *err) {
    if (self->program->attributes != PV_NONE &&
        strncmp(column, attribute_prefix, strlen(attribute_prefix)) == 0)
        return add_attribute(self, column, err);
    pv_input kept = pv_input_plain(column, PV_INPUT_TEXT);
    kept.flags |= PV_INPUT_EXACT;
    add_column(self, column, PV_DETAIL_TEXT,
               (origin){KEPT, .which = pv_fields_add(fields, &kept, 0)});
    return PV_OK;
}

static pv_status set_up(pv_details *self, const pv_decider *decider, pv_fields *fields,
                        pv_error *err) {
    const pv_prediction_columns *asked = &self->asked;
    size_t most = 4 + asked->reasons + asked->keep_count;
    self->columns = PV_NEW(&self->arena, pv_detail, most);
    self->origins = PV_NEW(&self->arena, origin, most);
    self->workers = PV_NEW(&self->arena, workspace, self->worker_count);
    for (size_t i = 0; self->workers && i < self->worker_count; i++) {
        self->workers[i].cells = PV_NEW(&self->arena, pv_detail_cell, most);
        self->workers[i].texts = PV_NEW(&self->arena, pv_buffer, most);
    }
    if (self->arena.failed) return pv_fail_memory(err);
    if (asked->probabilities && !pv_decider_has_scores(decider))
        return pv_fail(err, PV_ERROR_USAGE, "--proba needs a model or scores");
    if (asked->against && !asked->reasons)
        return pv_fail(err, PV_ERROR_USAGE,
                       "--against says what the reasons are about, so it needs --reasons N");
    if (asked->why) {
        add_column(self, "status", PV_DETAIL_WORD, (origin){.subject = STATUS});
        add_column(self, "preferred", PV_DETAIL_WORD, (origin){.subject = PREFERRED});
        add_column(self, "rules", PV_DETAIL_TEXT, (origin){.subject = RULES});
    }
    if (asked->why && self->has_avoids)
        add_column(self, "went_against", PV_DETAIL_TEXT, (origin){.subject = WENT_AGAINST});
    if (asked->reasons)
        PV_TRY(
            pv_reasons_ask(decider, asked->reasons, asked->against, fields, &self->reasons, err));
    for (size_t i = 0; i < asked->reasons; i++)
        add_column(self, pv_arena_printf(&self->arena, "reason_%zu", i + 1), PV_DETAIL_TEXT,
                   (origin){REASON, .which = i});
    for (size_t i = 0; i < asked->keep_count; i++)
        PV_TRY(add_kept(self, asked->keep[i], fields, err));
    return self->arena.failed || fields->arena.failed ? pv_fail_memory(err) : PV_OK;
}

pv_status pv_details_new(const pv_decider *decider, const pv_prediction_columns *columns,
                         size_t workers, pv_fields *fields, pv_details **out, pv_error *err) {
    const pv_program *program = pv_rules_program(decider->rules);
    if (!(*out = pv_alloc(1, sizeof **out))) return pv_fail_memory(err);
    **out =
        (pv_details){program, *columns, .has_avoids = pv_program_has(program, PV_STATEMENT_AVOID),
                     .worker_count = workers};
    pv_status status = set_up(*out, decider, fields, err);
    if (status == PV_OK) return PV_OK;
    pv_details_free(*out);
    *out = NULL;
    return status;
}

const pv_detail *pv_details_columns(const pv_details *details, size_t *count) {
    *count = details->count;
    return details->columns;
}

unsigned pv_details_wants(const pv_details *details) {
    const pv_prediction_columns *asked = &details->asked;
    return (asked->probabilities || asked->total_score ? PV_WANT_SCORES : 0) |
           (asked->why ? PV_WANT_PREFERRED | PV_WANT_MOVES : 0) |
           (asked->reasons ? PV_REASONS_WANT : 0);
}

pv_status pv_details_load(pv_details *details, size_t worker, const pv_decisions *tile,
                          pv_error *err) {
    workspace *mine = &details->workers[worker];
    if (details->asked.why)
        PV_TRY(pv_blame_for_any_label(&mine->acted, details->program, tile, err));
    if (details->asked.why && details->has_avoids)
        PV_TRY(pv_blame_for_avoids(&mine->went_against, details->program, tile, tile->labels, err));
    if (!details->asked.reasons) return PV_OK;
    return pv_reasons_load(&mine->reasons, &details->reasons, tile, err);
}

static pv_text list_rules(const pv_program *program, const pv_blame *blame, size_t row,
                          pv_buffer *room) {
    PV_EACH_LABEL (rule, pv_blame_row(blame, row), blame->words) {
        if (room->size) pv_buffer_add(room, "|", 1);
        pv_buffer_puts(room, program->rules[rule].name);
    }
    return room->size ? pv_buffer_view(room) : (pv_text){0};
}

static pv_detail_cell attribute_of(const pv_program *program, const pv_lookup_field *field,
                                   int32_t label, pv_buffer *room) {
    pv_detail_cell cell = {.number = NAN};
    if (label < 0) return cell;
    if (field->type == PV_TYPE_NUMBER) {
        if (isnan(cell.number = field->numbers[label])) return cell;
        if (field->read_as == PV_INPUT_CATEGORY) {
            // One whose type is `label` has no values of its own.
            size_t count = field->value_count ? field->value_count : pv_label_count(program);
            const pv_text *values = field->value_count ? field->values : program->label.values;
            if (cell.number >= 0 && cell.number < (double)count)
                cell.text = values[(size_t)cell.number];
            return cell;
        }
        pv_buffer_puts(room, field->read_as == PV_INPUT_BOOL
                                 ? (cell.number != 0 ? "true" : "false")
                                 : pv_show_typed(field->read_as, cell.number).text);
        cell.text = pv_buffer_view(room);
    } else if (field->strings[label] != PV_NONE) {
        cell.text = program->strings[field->strings[label]];
        if (field->type == PV_TYPE_LIST) pv_list_spell(cell.text, room);
        if (field->type == PV_TYPE_LIST) cell.text = pv_buffer_view(room);
    }
    return cell;
}

static pv_detail_cell cell_of(const pv_details *self, workspace *mine, const pv_decisions *tile,
                              size_t row, size_t column) {
    const pv_program *program = self->program;
    const origin *from = &self->origins[column];
    pv_buffer *room = &mine->texts[column];
    pv_text text = {0};
    pv_buffer_clear(room);
    switch (from->subject) {
    case STATUS: text = pv_text_of(pv_outcome_status(program, tile->labels[row])); break;
    case PREFERRED:
        if (tile->preferred) text = pv_outcome_text(program, tile->preferred[row]);
        break;
    case RULES: text = list_rules(program, &mine->acted, row, room); break;
    case WENT_AGAINST: text = list_rules(program, &mine->went_against, row, room); break;
    case REASON: text = pv_reasons_at(&mine->reasons, from->which); break;
    case KEPT: {
        const pv_column *cells = &tile->table->columns[from->which];
        int32_t code = pv_column_codes(cells)[tile->first + row];
        if (code >= 0) text = pv_column_entry(cells, code);
        break;
    }
    case ATTRIBUTE: return attribute_of(program, from->attribute, tile->labels[row], room);
    }
    return (pv_detail_cell){text, NAN};
}

pv_status pv_details_of_row(pv_details *details, size_t worker, const pv_decisions *tile,
                            size_t row, const pv_detail_cell **out, pv_error *err) {
    workspace *mine = &details->workers[worker];
    if (details->asked.reasons) PV_TRY(pv_reasons_find(&mine->reasons, tile, row, err));
    for (size_t i = 0; i < details->count; i++) {
        mine->cells[i] = cell_of(details, mine, tile, row, i);
        if (mine->texts[i].failed) return pv_fail_memory(err);
    }
    *out = mine->cells;
    return PV_OK;
}

void pv_details_free(pv_details *details) {
    if (!details) return;
    for (size_t i = 0; details->workers && i < details->worker_count; i++) {
        workspace *each = &details->workers[i];
        pv_blame_free(&each->acted);
        pv_blame_free(&each->went_against);
        pv_reasons_free(&each->reasons);
        for (size_t j = 0; j < details->count; j++) pv_buffer_free(&each->texts[j]);
    }
    pv_arena_free(&details->arena);
    free(details);
}
