// Begins a transaction under a set of rules. If they are not those of the ledger's totals, it
// counts every decision again from the cells that were kept.
#include "runtime/ledger/transaction.h"

#include "runtime/base/json.h"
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

pv_status pv_transaction_outcome(pv_transaction *txn, pv_text prediction, int32_t *outcome,
                                 pv_error *err) {
    pv_text fallback = txn->program->fallback;
    *outcome = pv_values_find(&txn->labels, prediction, &txn->scratch);
    if (txn->scratch.failed) return pv_fail_memory(err);
    if (*outcome >= 0) return PV_OK;
    *outcome = PV_NO_LABEL;
    if (fallback.data && pv_text_equal(fallback, prediction)) return PV_OK;
    return pv_fail(
        err, PV_ERROR_USAGE,
        "the ledger %s holds the answer `%s`, which these rules do not have; if the label "
        "was renamed, give it an `alias`, or else %s",
        txn->path, pv_show_text(prediction).text, start_anew);
}

// ---- Counting again

static bool lists(const json_t *columns, const char *header) {
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *kept = json_string_value(json_array_get(columns, i));
        if (kept && strcmp(kept, header) == 0) return true;
    }
    return false;
}

// The caller releases `*out`: the columns that were kept under the query's current rules.
static pv_status read_columns(pv_transaction *txn, pv_query query, json_t **out, pv_error *err) {
    if ((*out = json_loads(pv_store_text(txn->store, query, 2).data, 0, NULL))) return PV_OK;
    return pv_fail(err, PV_ERROR_FORMAT, "the ledger %s is damaged, or memory ran out", txn->path);
}

// Fails if a batch rule reads a column that was not kept under the current rules of PV_LIST_RULES.
static pv_status check_kept(pv_transaction *txn, const json_t *columns, pv_error *err) {
    const pv_program *program = txn->program;
    bool *read = PV_NEW(&txn->arena, bool, program->input_count);
    for (size_t index = 0; index < program->statement_count; index++) {
        const pv_statement *statement = &program->statements[index];
        if (!pv_statement_is_batch(statement)) continue;
        if (!read || !mark_read(program, statement, read)) return pv_fail_memory(err);
        for (size_t i = 0; i < program->input_count; i++) {
            if (!read[i] || lists(columns, program->inputs[i].header)) continue;
            return pv_fail(err, PV_ERROR_USAGE,
                           "the ledger %s cannot be recounted for rule `%s`: it reads `%s`, which "
                           "was not kept for the rows decided under %s as of %s UTC; %s",
                           txn->path, program->rules[statement->rule].name, program->inputs[i].name,
                           pv_show_text(pv_store_text(txn->store, PV_LIST_RULES, 0)).text,
                           pv_show_text(pv_store_text(txn->store, PV_LIST_RULES, 1)).text,
                           start_anew);
        }
    }
    return PV_OK;
}

static pv_status check_recountable(pv_transaction *txn, pv_error *err) {
    bool more;
    PV_TRY(pv_store_ask(txn->store, PV_LIST_RULES, &more, err, ""));
    while (more) {
        json_t *columns;
        PV_TRY(read_columns(txn, PV_LIST_RULES, &columns, err));
        pv_status status = check_kept(txn, columns, err);
        json_decref(columns);
        PV_TRY(status);
        PV_TRY(pv_store_next(txn->store, PV_LIST_RULES, &more, err));
    }
    return PV_OK;
}

static pv_status count_lines(pv_transaction *txn, pv_text lines, size_t rows, const int32_t *labels,
                             pv_error *err) {
    const pv_program *program = txn->program;
    pv_fields fields = {0};
    for (size_t i = 0; i < program->input_count; i++)
        pv_fields_add(&fields, &program->inputs[i],
                      txn->counted[i] ? PV_FIELD_DECLARED : PV_FIELD_SKIP);
    pv_source *source = NULL;
    pv_table *table = NULL;
    pv_layout layout = {0};
    pv_status status = fields.arena.failed
                           ? pv_fail_memory(err)
                           : pv_source_open_bytes("its earlier rows", lines,
                                                  &(pv_read_options){.bare = true}, &source, err);
    if (status == PV_OK) status = pv_source_load(source, &fields, &(pv_job){0}, &table, err);
    if (status == PV_OK && table->rows != rows)
        status = pv_fail(err, PV_ERROR_FORMAT, "the ledger %s is damaged", txn->path);
    if (status == PV_OK)
        status = pv_layout_build(&(pv_batch){.rules = txn->rules, .table = table}, &layout, err);
    if (status == PV_OK) status = pv_totals_add(txn, &layout, labels, err);
    if (status == PV_ERROR_DATA) {
        pv_error cause = *err;
        status = pv_fail(err, PV_ERROR_USAGE, "the ledger %s cannot be recounted, so %s: %s",
                         txn->path, start_anew, cause.message);
    }
    pv_layout_free(&layout);
    pv_table_free(table);
    pv_source_free(source);
    pv_fields_free(&fields);
    return status;
}

static pv_status recount(pv_transaction *txn, pv_buffer *lines, pv_error *err) {
    int32_t *labels = PV_NEW(&txn->arena, int32_t, RECOUNTED_AT_ONCE);
    if (!labels) return pv_fail_memory(err);
    bool more, counts = pv_program_has_batch_rules(txn->program);
    PV_TRY(check_recountable(txn, err));
    PV_TRY(pv_store_forget_totals(txn->store, err));
    PV_TRY(pv_store_ask(txn->store, PV_LIST_DECISIONS, &more, err, ""));
    for (size_t rows = 0; more;) {
        pv_text prediction = pv_store_text(txn->store, PV_LIST_DECISIONS, 0);
        PV_TRY(pv_transaction_outcome(txn, prediction, &labels[rows], err));
        if (counts && labels[rows] >= 0) {
            pv_buffer_printf(lines, "%s\n", pv_store_text(txn->store, PV_LIST_DECISIONS, 1).data);
            rows++;
        }
        PV_TRY(pv_store_next(txn->store, PV_LIST_DECISIONS, &more, err));
        if (!rows || (more && rows < RECOUNTED_AT_ONCE)) continue;
        if (lines->failed) return pv_fail_memory(err);
        PV_TRY(count_lines(txn, pv_buffer_view(lines), rows, labels, err));
        PV_TRY(pv_job_progress(txn->job, err, "recounting the ledger", -1, "%s", txn->path));
        pv_buffer_clear(lines);
        rows = 0;
    }
    return pv_store_ask(txn->store, PV_MARK_COUNTED, NULL, err, "ti", pv_text_of(PV_VERSION),
                        txn->rules_number);
}

// ---- Beginning

// Goes on keeping the columns of the query's current rules, so that those can be taken up again.
// Sets `*dropped` if these rules lack one.
static pv_status keep_columns(pv_transaction *txn, pv_query query, bool *dropped, pv_error *err) {
    json_t *columns;
    size_t found = 0;
    PV_TRY(read_columns(txn, query, &columns, err));
    for (size_t i = 0; i < txn->program->input_count; i++) {
        const pv_input *input = &txn->program->inputs[i];
        if (input->flags & PV_INPUT_TRAINING_ONLY || !lists(columns, input->header)) continue;
        txn->kept[i] = true;
        found++;
    }
    *dropped |= found < json_array_size(columns);
    json_decref(columns);
    return PV_OK;
}

// For rules that are new to the ledger.
static pv_status choose_columns(pv_transaction *txn, pv_error *err) {
    bool more, dropped = false;
    memcpy(txn->kept, txn->counted, txn->program->input_count);
    PV_TRY(pv_store_ask(txn->store, PV_LIST_RULES, &more, err, ""));
    while (more) {
        PV_TRY(keep_columns(txn, PV_LIST_RULES, &dropped, err));
        PV_TRY(pv_store_next(txn->store, PV_LIST_RULES, &more, err));
    }
    if (dropped)
        pv_job_remark(txn->job, PV_LEVEL_WARNING,
                      "these rules do not declare a column that the ledger %s has kept, so once "
                      "they decide a row it cannot go back to a limit that reads it",
                      txn->path);
    return PV_OK;
}

static pv_status record_rules(pv_transaction *txn, pv_text fingerprint, pv_error *err) {
    const pv_program *program = txn->program;
    pv_buffer *text = &txn->scratch;
    pv_buffer_clear(text);
    for (size_t index = 0; index < program->statement_count; index++) {
        const pv_statement *statement = &program->statements[index];
        if (!pv_statement_is_batch(statement)) continue;
        pv_buffer_puts(text, program->rules[statement->rule].name);
        for (size_t i = 0; i < statement->per_count; i++)
            pv_buffer_printf(text, "%s%s", i ? ", " : " per ", statement->per[i].name);
        if (statement->binding) pv_buffer_printf(text, " for %s", statement->binding);
        pv_text source = pv_place_text(program, statement->place);
        pv_buffer_printf(text, ": %.*s\n", (int)source.size, source.data);
    }
    size_t statements = text->size;
    json_t *columns = json_array();
    for (size_t i = 0; i < program->input_count; i++)
        if (txn->kept[i])
            columns = pv_json_append(columns, pv_json_string(program->inputs[i].header));
    if (!pv_json_write(columns, text)) return pv_fail_memory(err);
    return pv_store_ask(txn->store, PV_ADD_RULES, NULL, err, "tttt", fingerprint,
                        pv_text_of(program->sources.files->stored_name),
                        (pv_text){text->data, statements},
                        (pv_text){text->data + statements, text->size - statements});
}

pv_status pv_transaction_begin(pv_transaction *txn, const pv_ledger *ledger, const pv_rules *rules,
                               const pv_job *job, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    *txn = (pv_transaction){ledger->path, rules, program, .job = job};
    txn->counted = PV_NEW(&txn->arena, bool, program->input_count);
    txn->kept = PV_NEW(&txn->arena, bool, program->input_count);
    pv_values_build(&txn->labels, &program->label, &txn->scratch);
    if (txn->arena.failed || txn->scratch.failed) return pv_fail_memory(err);
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        if (pv_statement_is_batch(statement) && !mark_read(program, statement, txn->counted))
            return pv_fail_memory(err);
    }
    pv_text fingerprint = pv_text_of(ledger->rules.text);
    bool known;
    pv_access access = ledger->read_only  ? PV_ACCESS_TRY
                       : ledger->prepared ? PV_ACCESS_EXISTING
                                          : PV_ACCESS_MAKE;
    PV_TRY(pv_store_begin(ledger->path, access, job, &txn->store, err));
    PV_TRY(pv_store_ask(txn->store, PV_FIND_RULES, &known, err, "t", fingerprint));
    if (known) {
        PV_TRY(keep_columns(txn, PV_FIND_RULES, &(bool){false}, err));
    } else {
        PV_TRY(choose_columns(txn, err));
        PV_TRY(record_rules(txn, fingerprint, err));
        PV_TRY(pv_store_ask(txn->store, PV_FIND_RULES, NULL, err, "t", fingerprint));
    }
    txn->rules_number = (int64_t)pv_store_number(txn->store, PV_FIND_RULES, 0);
    // The bytes of a group's key are no part of the format, so each release counts for itself.
    if (strcmp(pv_store_text(txn->store, PV_FIND_RULES, 1).data, PV_VERSION) == 0) return PV_OK;
    pv_buffer lines = {0};
    pv_status status = recount(txn, &lines, err);
    pv_buffer_free(&lines);
    return status;
}

void pv_transaction_free(pv_transaction *txn) {
    pv_store_free(txn->store);
    pv_values_free(&txn->labels);
    pv_buffer_free(&txn->scratch);
    pv_arena_free(&txn->arena);
}
