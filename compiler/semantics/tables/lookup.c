// Reads lookup tables and files of labels into the program.
#include <math.h>
#include <stdio.h>

#include "compiler/semantics/tables/tables.h"
#include "runtime/base/list.h"
#include "runtime/base/memory.h"
#include "runtime/data/cells/spelling.h"
#include "runtime/data/format.h"
#include "runtime/rules/stored/format1.h"

// What one field is read from.
typedef struct plan {
    const pv_column_syntax *declared; // NULL if it is inferred
    pv_input_type type;
    const pv_text *marks; // its own for a missing value
    size_t mark_count;
    bool optional;
    bool names_labels;
} plan;

typedef struct reading {
    pv_compiler *c;
    const pv_expr *path;
    pv_shown file;
    pv_domain *labels; // that the first column names, or NULL
    pv_source *source;
    pv_fields fields;
    pv_table *loaded;
    pv_declared_table *table;
    plan *plans;
} reading;

static bool check(reading *r, pv_status status, const pv_error *err) {
    if (status == PV_ERROR_MEMORY)
        r->c->reporter.failed = true;
    else if (status != PV_OK)
        pv_mistake(&r->c->reporter, r->path->place, "%s", err->message);
    return status == PV_OK;
}

pv_attribute pv_attribute_of(pv_compiler *c, const pv_input *input, pv_domain *domain) {
    return (pv_attribute){
        .name = pv_arena_string(&c->arena, input->name),
        .key = pv_arena_text(&c->arena, pv_text_header_key(pv_text_of(input->name), &c->scratch)),
        .kind = pv_input_kind(input->type),
        .domain = domain,
        .exact = input->flags & PV_INPUT_EXACT,
        .low = input->low,
        .high = input->high};
}

static void plan_field(reading *r, plan how, pv_input input, pv_domain *domain) {
    pv_compiler *c = r->c;
    pv_declared_table *table = r->table;
    how.type = input.type;
    how.mark_count = pv_input_mark_count(&input);
    if (how.mark_count) how.marks = pv_input_marks(&input);
    r->plans[table->field_count] = how;
    pv_attribute *attribute = &table->fields[table->field_count++];
    *attribute = pv_attribute_of(c, &input, domain);
    uint32_t flags = how.declared || how.names_labels ? 0 : PV_FIELD_INFER;
    if (r->source->sheet && (!flags || pv_may_read_column(c, attribute->key)))
        flags |= PV_FIELD_LOOKED_UP;
    // Text and labels are read as they were written, and judged here.
    bool former_list = input.type == PV_INPUT_LIST && c->program->sources.former & PV_FORMER_LISTS;
    if (input.type == PV_INPUT_TEXT || former_list ||
        (input.type == PV_INPUT_CATEGORY && domain == c->labels)) {
        input = pv_input_plain(input.header, PV_INPUT_TEXT);
        if (how.declared || how.names_labels) input.flags |= PV_INPUT_EXACT;
    }
    pv_fields_add(&r->fields, &input, flags);
}

static void report_no_column(reading *r, const pv_column_syntax *column, const char *header) {
    pv_suggestion suggestion = {.word = pv_text_of(header)};
    for (size_t i = 0; i < pv_source_column_count(r->source); i++)
        pv_suggestion_offer(&suggestion, pv_text_of(pv_source_column_name(r->source, i)));
    pv_mistake(&r->c->reporter, column->name->place, "%s has no column `%s`", r->file.text,
               pv_show_text(suggestion.word).text);
    pv_suggest(&r->c->reporter, suggestion);
}

static bool plan_declared(reading *r, pv_columns_syntax columns, bool *taken) {
    pv_compiler *c = r->c;
    bool sound = true;
    for (size_t i = 0; i < columns.count && pv_ir_spend(&c->ir, i); i++) {
        const pv_column_syntax *column = &columns.items[i];
        for (size_t j = 0; j < i; j++) {
            if (pv_text_equal(column->name->text, columns.items[j].name->text))
                pv_report_twice(c, "the field ", column->name, columns.items[j].name->place);
        }
        pv_input input;
        pv_domain *domain;
        bool typed = pv_read_column(c, column, true, &input, &domain);
        ptrdiff_t found = typed ? pv_source_find(r->source, input.header) : -1;
        if (typed && found < 0) report_no_column(r, column, input.header);
        sound &= found >= 0;
        if (found < 0) continue;
        taken[found] = true;
        plan_field(r, (plan){.declared = column, .optional = column->optional}, input, domain);
    }
    return sound;
}

static bool plan_fields(reading *r, pv_columns_syntax columns) {
    pv_compiler *c = r->c;
    size_t width = pv_source_column_count(r->source), most = 1 + columns.count + width;
    bool *taken = PV_NEW(&c->arena, bool, width);
    r->plans = PV_NEW(&c->arena, plan, most);
    r->table->fields = PV_NEW(&c->arena, pv_attribute, most);
    if (c->arena.failed) return false;
    if (r->labels && width) {
        pv_input names = pv_input_plain(pv_source_column_name(r->source, 0), PV_INPUT_TEXT);
        names.flags |= r->labels->exact ? PV_INPUT_EXACT : 0;
        plan_field(r, (plan){.names_labels = true}, names, NULL);
    }
    if (!plan_declared(r, columns, taken)) return false;
    for (size_t i = r->labels != NULL; i < width; i++) {
        const char *header = pv_source_column_name(r->source, i);
        if (!taken[i] && header[0])
            plan_field(r, (plan){.optional = true}, pv_input_plain(header, PV_INPUT_TEXT), NULL);
    }
    c->reporter.failed |= r->fields.arena.failed;
    return !pv_halted(c, r->path->place);
}

// A declared field has a place of its own, so a mistake in each is reported.
static pv_place cell_place(const reading *r, size_t field) {
    return r->plans[field].declared ? r->plans[field].declared->name->place : r->path->place;
}

static bool refuse_cell(reading *r, size_t field, size_t row, const char *why) {
    pv_text cell = pv_loaded_text(&r->loaded->columns[field], row);
    char place[3 * sizeof(pv_shown)] = "";
    ptrdiff_t column = pv_source_find(r->source, r->fields.items[field].input.header);
    if (r->source->sheet && column >= 0)
        snprintf(place, sizeof place, " (sheet `%s`, cell %s)",
                 pv_show_text(pv_text_of(r->source->sheet)).text,
                 pv_xlsx_cell_name(r->source, row, (size_t)column).text);
    pv_mistake(&r->c->reporter, cell_place(r, field), "%s, row %s%s, column `%s`: \"%s\" %s",
               r->file.text, pv_show_count(row + 1).text, place,
               pv_show_text(pv_text_of(r->table->fields[field].name)).text, pv_show_text(cell).text,
               why);
    return false;
}

static bool store_label_names(reading *r) {
    pv_compiler *c = r->c;
    size_t rows = r->loaded->rows;
    if (rows == 0 || rows > PV_MAX_LABELS) {
        pv_mistake(&c->reporter, r->path->place,
                   rows ? "%s has more than 1,048,576 labels, which is the limit"
                        : "%s has no labels under its header",
                   r->file.text);
        return false;
    }
    pv_lookup_field *names = pv_ir_add_field(&c->ir, r->table->lookup, "name", PV_TYPE_TEXT);
    if (!names) return false;
    r->table->fields->read = true;
    c->program->lookups[r->table->lookup].label_header =
        pv_arena_string(&c->program->arena, r->table->fields->name);
    for (size_t row = 0; row < rows; row++) {
        pv_text name = pv_loaded_text(&r->loaded->columns[0], row);
        if ((r->labels->exact ? name : pv_unicode_trim(name)).size == 0)
            return refuse_cell(r, 0, row, "is empty, so it cannot name a label");
        int32_t twin = pv_domain_add(c, r->labels, name, r->path->place);
        if (pv_out_of_memory(c)) return false;
        if (twin >= 0) {
            refuse_cell(r, 0, row, "is listed twice");
            pv_advise(&c->reporter, "row %s has the same label%s",
                      pv_show_count((size_t)twin + 1).text,
                      pv_text_equal(name, r->labels->values[twin])
                          ? ""
                          : "; `labels COLUMN exact from` tells them apart");
            return false;
        }
        names->strings[row] = pv_ir_string(&c->ir, r->labels->values[row]);
    }
    return true;
}

// 1 or 0 for the words that spreadsheets use for true and false, else unknown.
static double truth_of(pv_text cell) {
    static const char *const words[] = {"false", "true", "no", "yes"};
    cell = pv_unicode_trim(cell);
    for (size_t i = 0; i < PV_COUNT(words); i++)
        if (pv_text_is_word(cell, words[i])) return (double)(i % 2);
    return NAN;
}

static bool holds_truths(const pv_column *column, size_t rows) {
    bool any = false;
    for (size_t row = 0; row < rows; row++) {
        pv_text cell = pv_unicode_trim(pv_loaded_text(column, row));
        if (!isnan(truth_of(cell)))
            any = true;
        else if (!pv_is_missing_marker(cell))
            return false;
    }
    return any;
}

static bool infer_kind(reading *r, size_t field) {
    const pv_inferred *found = &r->loaded->inferred[field];
    pv_attribute *attribute = &r->table->fields[field];
    bool truths =
        found->type == PV_INPUT_TEXT && holds_truths(&r->loaded->columns[field], r->loaded->rows);
    r->plans[field].type = truths ? PV_INPUT_BOOL : found->type;
    attribute->kind = pv_input_kind(r->plans[field].type);
    attribute->binary = attribute->kind == PV_KIND_NUMBER;
    if (found->type != PV_INPUT_TEXT || !found->numbers || !found->first_text) return true;
    if (2 * found->numbers >= r->loaded->rows)
        refuse_cell(r, field, found->first_text - 1, "is text, but the column also holds numbers");
    else
        refuse_cell(r, field, found->first_number - 1,
                    "is a number, but the column also holds text");
    pv_advise(&r->c->reporter,
              "mend the cell, or declare the column after the file's name: (%s: text)",
              pv_show_text(attribute->key).text);
    return false;
}

static bool refuse_blank(reading *r, size_t field, size_t row) {
    refuse_cell(r, field, row, "is a missing value");
    pv_advise(&r->c->reporter, "fill the cell, or declare the field `optional`");
    return false;
}

static bool refuse_label(reading *r, size_t field, size_t row) {
    const pv_domain *labels = r->c->labels;
    if (labels->broken && labels != r->labels) return false;
    pv_suggestion suggestion = {
        .word = pv_unicode_trim(pv_loaded_text(&r->loaded->columns[field], row))};
    for (size_t i = 0; i < labels->count; i++) pv_suggestion_offer(&suggestion, labels->values[i]);
    refuse_cell(r, field, row, "is not a label");
    pv_suggest(&r->c->reporter, suggestion);
    return false;
}

// What a cell of text is stored as: a string, a label's position or a truth. NaN if it is missing,
// and -1 if it should be a label and is not.
static double read_entry(reading *r, size_t field, pv_text cell) {
    pv_compiler *c = r->c;
    const pv_attribute *attribute = &r->table->fields[field];
    pv_text trimmed = pv_unicode_trim(cell);
    for (size_t i = 0; i < r->plans[field].mark_count; i++)
        if (pv_text_equal(trimmed, r->plans[field].marks[i])) return NAN;
    if (attribute->kind == PV_KIND_CONDITION) return truth_of(cell);
    if (attribute->kind == PV_KIND_MEMBER) {
        int32_t position = pv_domain_find(c, c->labels, cell);
        return position < 0 && pv_is_missing_marker(trimmed) ? NAN : (double)position;
    }
    bool missing = r->plans[field].declared ? pv_is_missing_marker(trimmed) : trimmed.size == 0;
    if (attribute->exact) missing = cell.size == 0 && r->plans[field].optional;
    if (attribute->kind == PV_KIND_LIST) {
        missing &= trimmed.size > 0;
        cell = pv_format1_unwrap_list(cell, &c->scratch);
    }
    return missing ? NAN : (double)pv_ir_string(&c->ir, cell);
}

// A list is stored packed only if one of its items holds a separator.
static double read_list(reading *r, const pv_column *column, int32_t code) {
    pv_buffer *list = &r->c->scratch;
    if (code < 0) return NAN;
    pv_buffer_clear(list);
    pv_column_pack(column, code, list);
    bool plain = true;
    for (size_t at = 0; at < list->size; at++) plain &= !pv_is_among_bytes(list->data[at], ";|,");
    if (!plain || !list->size)
        return pv_ir_string(&r->c->ir, (pv_text){pv_buffer_string(list), list->size});
    for (size_t at = 0; at < list->size; at++)
        if (list->data[at] == *PV_ITEM_START) list->data[at] = ';';
    return pv_ir_string(&r->c->ir, (pv_text){list->data + 1, list->size - 1});
}

static bool store_texts(reading *r, size_t field, pv_lookup_field *cells) {
    const pv_column *column = &r->loaded->columns[field];
    size_t count = column->dictionary ? column->dictionary->length : 0;
    double *entries = pv_alloc(count + 1, sizeof *entries); // the first is for an empty cell
    r->c->reporter.failed |= !entries;
    bool sound = entries != NULL;
    for (size_t i = 0; sound && i <= count; i++)
        entries[i] = column->dictionary && pv_stores_lists(column->dictionary)
                         ? read_list(r, column, (int32_t)i - 1)
                         : read_entry(r, field,
                                      i ? pv_column_entry(column, (int32_t)i - 1) : pv_text_of(""));
    for (size_t row = 0; sound && row < r->loaded->rows; row++) {
        int32_t code = pv_column_codes(column)[row];
        double entry = entries[code < 0 ? 0 : code + 1];
        if (isnan(entry) && !r->plans[field].optional)
            sound = refuse_blank(r, field, row);
        else if (entry < 0)
            sound = refuse_label(r, field, row);
        else if (cells->numbers)
            cells->numbers[row] = entry;
        else
            cells->strings[row] = isnan(entry) ? PV_NONE : (uint32_t)entry;
    }
    free(entries);
    return sound;
}

static bool store_field(reading *r, size_t field) {
    pv_attribute *attribute = &r->table->fields[field];
    const pv_column *column = &r->loaded->columns[field];
    if (r->plans[field].names_labels) return store_label_names(r);
    if (!r->plans[field].declared && !infer_kind(r, field)) return false;
    pv_type type = pv_stored_type(attribute->kind);
    pv_lookup_field *cells = pv_ir_add_field(&r->c->ir, r->table->lookup, attribute->name, type);
    if (!cells) return false;
    cells->read_as = r->plans[field].type;
    if (column->dictionary || type != PV_TYPE_NUMBER) return store_texts(r, field, cells);
    for (size_t row = 0; row < r->loaded->rows; row++) {
        double number = column->storage == PV_FLOAT64 ? pv_column_numbers(column)[row]
                                                      : pv_column_codes(column)[row];
        if (column->storage != PV_FLOAT64 && number < 0) number = NAN;
        attribute->binary &= isnan(number) || number == 0 || number == 1;
        cells->numbers[row] = number;
    }
    return true;
}

static bool read_rows(reading *r, const pv_declaration *declaration, pv_text content) {
    pv_compiler *c = r->c;
    unsigned former = c->program->sources.former;
    pv_read_options options;
    if (!pv_table_options(c, declaration, &options)) return false;
    pv_error err;
    if (!check(r, pv_source_open_bytes(r->file.text, content, &options, &r->source, &err), &err) ||
        !check(r, pv_find_header(c, r->table->name, declaration->columns, r->source, &err), &err) ||
        !plan_fields(r, declaration->columns) ||
        !check(r, pv_source_load(r->source, &r->fields, &(pv_job){0}, &r->loaded, &err), &err))
        return false;
    if (!r->loaded->rows && !r->labels && !(former & PV_FORMER_CHECKS)) {
        pv_mistake(&c->reporter, r->path->place,
                   "%s has no rows under its header, so no rule could find anything in it",
                   r->file.text);
        pv_advise(&c->reporter, "export it again, or remove the table and the rules that read it");
        return false;
    }
    if (!(former & PV_FORMER_CHECKS) &&
        !pv_check_gaps(c, r->path, r->source, &r->fields, r->loaded, r->labels != NULL))
        return false;
    r->table->rows = r->loaded->rows;
    r->table->lookup = pv_ir_add_lookup(&c->ir, r->table->name, r->table->rows);
    if (r->labels && !store_field(r, 0)) return false;
    bool sound = true;
    for (size_t i = r->labels != NULL; i < r->table->field_count; i++) sound &= store_field(r, i);
    return sound && !pv_out_of_memory(c);
}

static bool read_file(pv_compiler *c, const pv_declaration *declaration, pv_domain *labels,
                      pv_declared_table *table) {
    pv_buffer bytes = {0};
    reading r = {.c = c, .path = declaration->value, .labels = labels, .table = table};
    r.file = pv_show_text(r.path->text);
    bool sound =
        pv_read_table_file(c, r.path, &bytes) && read_rows(&r, declaration, pv_buffer_view(&bytes));
    pv_table_free(r.loaded);
    pv_source_free(r.source);
    pv_fields_free(&r.fields);
    pv_buffer_free(&bytes);
    return sound;
}

pv_declared_table *pv_read_table(pv_compiler *c, const pv_declaration *declaration,
                                 pv_domain *labels) {
    pv_declared_table *table = PV_NEW(&c->arena, pv_declared_table, 1);
    if (!table) return NULL;
    table->name = !labels ? declaration->name->text.data : labels == c->labels ? "labels" : "truth";
    bool parsed = c->stored && !c->stored->sources.verbatim;
    if (!(parsed ? pv_restore_table : read_file)(c, declaration, labels, table)) return NULL;
    table->next = c->tables;
    return c->tables = table;
}
