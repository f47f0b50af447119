// Opens a ledger under a set of rules. If they are not those of its totals, it counts every
// decision again from the cells that it kept.
#include "runtime/ledger/books.h"

#include <math.h>

#include "runtime/base/json.h"
#include "runtime/base/list.h"
#include "runtime/data/source.h"

enum { RECOUNTED_AT_ONCE = 1 << 15 };

static const char start_anew[] =
    "go on with the rules that it was last used under, or start a new ledger";

static bool mark_read(const pv_program *program, const pv_statement *statement, bool *read) {
    bool fits = pv_node_mark_inputs(program, statement->condition, read);
    for (size_t i = 0; i < statement->per_count; i++)
        fits &= pv_node_mark_inputs(program, statement->per[i].node, read);
    for (size_t i = 0; statement->limit && i < statement->limit->term_count; i++) {
        const pv_term *term = &statement->limit->terms[i];
        fits &= pv_node_mark_inputs(program, term->low, read) &&
                pv_node_mark_inputs(program, term->high, read) &&
                (term->given == PV_NONE || pv_node_mark_inputs(program, term->given, read));
    }
    return fits;
}

// ---- Cells as JSON

static void add_string(pv_text text, pv_buffer *out) {
    out->failed |= !pv_json_write(pv_json_text(text), out);
}

static void add_number(double number, pv_buffer *out) {
    pv_buffer_puts(out, isnan(number) ? "null" : pv_show_number(number).text);
}

static void add_cell(const pv_input *input, const pv_column *column, size_t row, pv_buffer *out) {
    bool coded = column->storage == PV_INT32;
    int32_t code = coded ? pv_column_codes(column)[row] : 0;
    if (pv_input_is_vector(input)) {
        for (size_t i = 0; i < column->width; i++) {
            double number;
            pv_column_widen(column, row * column->width + i, 1, &number);
            pv_buffer_puts(out, i ? "," : "[");
            add_number(number, out);
        }
        pv_buffer_puts(out, "]");
    } else if (!coded) {
        double number = pv_column_numbers(column)[row];
        if (pv_input_is_timed(input) && !isnan(number))
            pv_buffer_printf(out, "\"%s\"", pv_show_typed(input->type, number).text);
        else
            add_number(number, out);
    } else if (code < 0) {
        pv_buffer_puts(out, "null");
    } else if (input->type == PV_INPUT_BOOL) {
        pv_buffer_puts(out, code ? "true" : "false");
    } else if (input->type == PV_INPUT_LIST) {
        pv_column items = pv_column_items(column->dictionary, (size_t)code);
        pv_buffer_puts(out, "[");
        for (size_t i = 0; i < items.length; i++) {
            if (i) pv_buffer_puts(out, ",");
            add_string(pv_item_unmarked(pv_column_text(&items, i)), out);
        }
        pv_buffer_puts(out, "]");
    } else {
        add_string(column->dictionary ? pv_column_entry(column, code) : input->values[code], out);
    }
}

void pv_books_add_cells(const pv_books *books, const pv_table *table, size_t row, pv_buffer *out) {
    pv_buffer_puts(out, "{");
    for (size_t i = 0, added = 0; i < books->program->input_count; i++) {
        if (!books->kept[i]) continue;
        if (added++) pv_buffer_puts(out, ",");
        add_string(pv_text_of(books->program->inputs[i].header), out);
        pv_buffer_puts(out, ":");
        add_cell(&books->program->inputs[i], &table->columns[i], row, out);
    }
    pv_buffer_puts(out, "}");
}

pv_status pv_books_outcome(pv_books *books, pv_text prediction, int32_t *outcome, pv_error *err) {
    pv_text fallback = books->program->fallback;
    *outcome = pv_values_find(&books->labels, prediction, &books->scratch);
    if (books->scratch.failed) return pv_fail_memory(err);
    if (*outcome >= 0) return PV_OK;
    *outcome = PV_NO_LABEL;
    if (fallback.data && pv_text_equal(fallback, prediction)) return PV_OK;
    return pv_fail(
        err, PV_ERROR_USAGE,
        "the ledger %s holds the answer `%s`, which these rules do not have; if the label "
        "was renamed, give it an `alias`, or else %s",
        books->path, pv_show_text(prediction).text, start_anew);
}

// ---- Counting again

static bool lists(const json_t *columns, const char *header) {
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *kept = json_string_value(json_array_get(columns, i));
        if (kept && strcmp(kept, header) == 0) return true;
    }
    return false;
}

static pv_status check_kept(pv_books *books, const json_t *columns, pv_error *err) {
    const pv_program *program = books->program;
    bool *read = PV_NEW(&books->arena, bool, program->input_count);
    for (size_t index = 0; index < program->statement_count; index++) {
        const pv_statement *statement = &program->statements[index];
        if (!pv_statement_is_batch(statement)) continue;
        if (!read || !mark_read(program, statement, read)) return pv_fail_memory(err);
        for (size_t i = 0; i < program->input_count; i++) {
            if (!read[i] || lists(columns, program->inputs[i].header)) continue;
            return pv_fail(
                err, PV_ERROR_USAGE,
                "the ledger %s cannot be recounted for rule `%s`: it reads `%s`, which "
                "was not kept for the rows decided under %s as of %s UTC; %s",
                books->path, program->rules[statement->rule].name, program->inputs[i].name,
                pv_show_text(pv_store_text(books->store, PV_LIST_RULES, 0)).text,
                pv_show_text(pv_store_text(books->store, PV_LIST_RULES, 1)).text, start_anew);
        }
    }
    return PV_OK;
}

// So that the earlier rules can be taken up again.
static pv_status keep_on(pv_books *books, const json_t *columns, pv_error *err) {
    (void)err;
    size_t found = 0;
    for (size_t i = 0; i < books->program->input_count; i++) {
        const pv_input *input = &books->program->inputs[i];
        if (input->flags & PV_INPUT_TRAINING_ONLY || !lists(columns, input->header)) continue;
        books->kept[i] = true;
        found++;
    }
    books->drops_columns |= found < json_array_size(columns);
    return PV_OK;
}

typedef pv_status columns_use(pv_books *books, const json_t *columns, pv_error *err);

static pv_status use_columns(pv_books *books, pv_query query, columns_use *use, pv_error *err) {
    json_t *columns = json_loads(pv_store_text(books->store, query, 2).data, 0, NULL);
    pv_status status = columns
                           ? use(books, columns, err)
                           : pv_fail(err, PV_ERROR_FORMAT,
                                     "the ledger %s is damaged, or memory ran out", books->path);
    json_decref(columns);
    return status;
}

static pv_status use_earlier_columns(pv_books *books, columns_use *use, pv_error *err) {
    bool more;
    PV_TRY(pv_store_ask(books->store, PV_LIST_RULES, &more, err, ""));
    while (more) {
        PV_TRY(use_columns(books, PV_LIST_RULES, use, err));
        PV_TRY(pv_store_next(books->store, PV_LIST_RULES, &more, err));
    }
    return PV_OK;
}

static pv_status count_lines(pv_books *books, pv_text lines, size_t rows, const int32_t *labels,
                             pv_error *err) {
    const pv_program *program = books->program;
    pv_fields fields = {0};
    for (size_t i = 0; i < program->input_count; i++)
        pv_fields_add(&fields, &program->inputs[i],
                      books->counted[i] ? PV_FIELD_DECLARED : PV_FIELD_SKIP);
    pv_source *source = NULL;
    pv_table *table = NULL;
    pv_layout layout = {0};
    pv_status status = fields.arena.failed
                           ? pv_fail_memory(err)
                           : pv_source_open_bytes("its earlier rows", lines,
                                                  &(pv_read_options){.bare = true}, &source, err);
    if (status == PV_OK) status = pv_source_load(source, &fields, &(pv_job){0}, &table, err);
    if (status == PV_OK && table->rows != rows)
        status = pv_fail(err, PV_ERROR_FORMAT, "the ledger %s is damaged", books->path);
    if (status == PV_OK)
        status = pv_layout_build(&(pv_batch){.rules = books->rules, .table = table}, &layout, err);
    if (status == PV_OK) status = pv_totals_add(books, &layout, labels, err);
    if (status == PV_ERROR_DATA) {
        pv_error cause = *err;
        status = pv_fail(err, PV_ERROR_USAGE, "the ledger %s cannot be recounted, so %s: %s",
                         books->path, start_anew, cause.message);
    }
    pv_layout_free(&layout);
    pv_table_free(table);
    pv_source_free(source);
    pv_fields_free(&fields);
    return status;
}

static pv_status recount(pv_books *books, pv_buffer *lines, pv_error *err) {
    int32_t *labels = PV_NEW(&books->arena, int32_t, RECOUNTED_AT_ONCE);
    if (!labels) return pv_fail_memory(err);
    bool more, counts = pv_program_has_batch_rules(books->program);
    PV_TRY(use_earlier_columns(books, check_kept, err));
    PV_TRY(pv_store_forget_totals(books->store, err));
    PV_TRY(pv_store_ask(books->store, PV_LIST_DECISIONS, &more, err, ""));
    for (size_t rows = 0; more;) {
        pv_text prediction = pv_store_text(books->store, PV_LIST_DECISIONS, 0);
        PV_TRY(pv_books_outcome(books, prediction, &labels[rows], err));
        if (counts && labels[rows] >= 0) {
            pv_buffer_printf(lines, "%s\n", pv_store_text(books->store, PV_LIST_DECISIONS, 1).data);
            rows++;
        }
        PV_TRY(pv_store_next(books->store, PV_LIST_DECISIONS, &more, err));
        if (!rows || (more && rows < RECOUNTED_AT_ONCE)) continue;
        if (lines->failed) return pv_fail_memory(err);
        PV_TRY(count_lines(books, pv_buffer_view(lines), rows, labels, err));
        PV_TRY(pv_job_progress(books->job, err, "recounting the ledger", -1, "%s", books->path));
        pv_buffer_clear(lines);
        rows = 0;
    }
    return pv_store_ask(books->store, PV_MARK_COUNTED, NULL, err, "ti", pv_text_of(PV_VERSION),
                        books->rules_number);
}

// ---- Opening

static pv_status record_rules(pv_books *books, pv_text fingerprint, pv_error *err) {
    const pv_program *program = books->program;
    pv_buffer *text = &books->scratch;
    pv_buffer_clear(text);
    for (size_t index = 0; index < program->rule_count; index++) {
        const pv_rule *rule = &program->rules[index];
        const pv_statement *statement = &program->statements[rule->first_statement];
        for (const pv_statement *end = statement + rule->statement_count; statement < end;
             statement++) {
            if (!pv_statement_is_batch(statement)) continue;
            pv_buffer_puts(text, rule->name);
            for (size_t i = 0; i < statement->per_count; i++)
                pv_buffer_printf(text, "%s%s", i ? ", " : " per ", statement->per[i].name);
            if (statement->binding) pv_buffer_printf(text, " for %s", statement->binding);
            pv_text source = pv_place_text(program, statement->place);
            pv_buffer_printf(text, ": %.*s\n", (int)source.size, source.data);
        }
    }
    size_t statements = text->size;
    json_t *columns = json_array();
    for (size_t i = 0; i < program->input_count; i++)
        if (books->kept[i])
            columns = pv_json_append(columns, pv_json_string(program->inputs[i].header));
    if (!pv_json_write(columns, text)) return pv_fail_memory(err);
    return pv_store_ask(books->store, PV_ADD_RULES, NULL, err, "tttt", fingerprint,
                        pv_text_of(program->sources.files->stored_name),
                        (pv_text){text->data, statements},
                        (pv_text){text->data + statements, text->size - statements});
}

pv_status pv_books_open(pv_books *books, const pv_ledger *ledger, const pv_rules *rules,
                        const pv_job *job, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    *books = (pv_books){ledger->path, rules, program, .job = job};
    books->counted = PV_NEW(&books->arena, bool, program->input_count);
    books->kept = PV_NEW(&books->arena, bool, program->input_count);
    pv_values_build(&books->labels, &program->label, &books->scratch);
    if (books->arena.failed || books->scratch.failed) return pv_fail_memory(err);
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        if (pv_statement_is_batch(statement) && !mark_read(program, statement, books->counted))
            return pv_fail_memory(err);
    }
    pv_text fingerprint = pv_text_of(ledger->rules.text);
    bool known;
    PV_TRY(pv_store_begin(ledger->path, !ledger->prepared, job, &books->store, err));
    PV_TRY(pv_store_ask(books->store, PV_FIND_RULES, &known, err, "t", fingerprint));
    if (known) {
        PV_TRY(use_columns(books, PV_FIND_RULES, keep_on, err));
    } else {
        memcpy(books->kept, books->counted, program->input_count);
        PV_TRY(use_earlier_columns(books, keep_on, err));
        if (books->drops_columns)
            pv_job_remark(
                job, PV_LEVEL_WARNING,
                "these rules do not declare a column that the ledger %s has kept, so once "
                "they decide a row it cannot go back to a limit that reads it",
                books->path);
        PV_TRY(record_rules(books, fingerprint, err));
        PV_TRY(pv_store_ask(books->store, PV_FIND_RULES, NULL, err, "t", fingerprint));
    }
    books->rules_number = (int64_t)pv_store_number(books->store, PV_FIND_RULES, 0);
    // The bytes of a group's key are no part of the format, so each release counts for itself.
    if (strcmp(pv_store_text(books->store, PV_FIND_RULES, 1).data, PV_VERSION) == 0) return PV_OK;
    pv_buffer lines = {0};
    pv_status status = recount(books, &lines, err);
    pv_buffer_free(&lines);
    return status;
}

void pv_books_free(pv_books *books) {
    pv_store_free(books->store);
    pv_values_free(&books->labels);
    pv_buffer_free(&books->scratch);
    pv_arena_free(&books->arena);
}
