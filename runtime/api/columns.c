// The public calls that find columns, or read a value for each row, as the rules understand the
// data.
#include "runtime/api/call.h"
#include "runtime/base/json.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"
#include "runtime/batch/groups.h"
#include "runtime/data/format.h"
#include "runtime/data/source.h"

typedef pv_status table_reader(pv_call *call, const pv_rules *rules, const pv_table *table,
                               pv_error *err);

// Takes the fields.
static pv_status read_table(const pv_rules *rules, const pv_data *data, const pv_options *options,
                            pv_fields *fields, table_reader *read, pv_result **out, pv_error *err) {
    pv_call call;
    pv_table *table = NULL;
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK && fields->arena.failed) status = pv_fail_memory(err);
    if (status == PV_OK) status = pv_source_load(call.source, fields, &call.job, &table, err);
    if (status == PV_OK) {
        call.result->rows = table->rows;
        call.report = pv_json_set(json_object(), "rows", pv_json_count(table->rows));
        status = read(&call, rules, table, err);
    }
    pv_table_free(table);
    pv_fields_free(fields);
    return pv_call_end(&call, status, out, err);
}

static pv_status add_labels(pv_call *call, const pv_rules *rules, const pv_table *table,
                            pv_error *err) {
    for (size_t row = 0; row < table->rows; row++) {
        int32_t outcome = pv_truth_at(pv_rules_program(rules), table->columns, row);
        if (outcome == PV_NOT_RECORDED) outcome = PV_BAD_ROW;
        pv_buffer_add(&call->result->labels, &outcome, sizeof outcome);
    }
    return call->result->labels.failed ? pv_fail_memory(err) : PV_OK;
}

pv_status pv_rules_read_labels(const pv_rules *rules, const pv_data *data,
                               const pv_options *options, pv_result **out, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    pv_fields fields = {0};
    pv_truth_add_field(&fields, program, 0);
    return read_table(rules, data, options, &fields, add_labels, out, err);
}

static bool is_split_by(const pv_statement *statement, pv_node_id node) {
    for (size_t i = 0; i < statement->per_count; i++)
        if (statement->per[i].node == node) return true;
    return false;
}

// Narrows `keys` to those in every batch statement's `per`. There are at most `*count`.
static pv_status find_common_keys(const pv_program *program, pv_node_id *keys, size_t *count,
                                  pv_error *err) {
    bool first = true;
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        if (!pv_statement_is_batch(statement)) continue;
        if (first && statement->per_count < *count) *count = statement->per_count;
        size_t kept = 0;
        for (size_t key = 0; key < *count; key++) {
            pv_node_id node = first ? statement->per[key].node : keys[key];
            if (is_split_by(statement, node)) keys[kept++] = node;
        }
        first = false;
        if ((*count = kept)) continue;
        return pv_fail(
            err, PV_ERROR_USAGE,
            "the batch cannot be split: rule `%s` %s, so all rows must be solved together",
            program->rules[statement->rule].name,
            statement->per_count ? "shares no `per` with the batch rules before it"
                                 : "has no `per`");
    }
    if (first) *count = 0;
    return PV_OK;
}

static pv_status add_partitions(pv_call *call, const pv_rules *rules, const pv_table *table,
                                pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    pv_node_id keys[32];
    size_t count = PV_COUNT(keys);
    pv_evaluator *evaluator;
    PV_TRY(find_common_keys(program, keys, &count, err));
    PV_TRY(pv_evaluator_new(rules, &evaluator, err));
    pv_status status = pv_evaluator_bind(evaluator, table->columns, err);
    pv_buffer signature = {0};
    for (size_t row = 0; status == PV_OK && row < table->rows; row++) {
        pv_buffer_clear(&signature);
        for (size_t key = 0; key < count; key++)
            pv_value_signature(program, evaluator, keys[key], &(pv_point){.rows = {row, row}},
                               &signature);
        if (signature.failed) status = pv_fail_memory(err);
        pv_buffer_u64(&call->result->bytes, pv_hash(pv_buffer_string(&signature), signature.size));
    }
    pv_buffer_free(&signature);
    pv_evaluator_free(evaluator);
    return status;
}

pv_status pv_rules_partition(const pv_rules *rules, const pv_data *data, const pv_options *options,
                             pv_result **out, pv_error *err) {
    pv_fields fields = pv_decide_fields(pv_rules_program(rules));
    return read_table(rules, data, options, &fields, add_partitions, out, err);
}

// Marks the columns of the input with this name, or else the column of that name.
static bool mark_named(const pv_program *program, const pv_source *source, const char *name,
                       bool *marks) {
    const pv_input *input = strcmp(program->label.name, name) == 0 ? &program->label : NULL;
    for (size_t i = 0; i < program->input_count; i++)
        if (strcmp(program->inputs[i].name, name) == 0) input = &program->inputs[i];
    pv_input column = pv_input_plain(name, PV_INPUT_TEXT);
    pv_source_mark_columns(source, input ? input : &column, marks);
    return input || pv_source_find(source, name) >= 0;
}

static pv_status mark_hidden(const pv_program *program, const pv_source *source, bool *marks,
                             pv_error *err) {
    pv_source_mark_columns(source, &program->label, marks);
    for (size_t i = 0; i < program->input_count; i++)
        if (program->inputs[i].flags & PV_INPUT_HIDDEN)
            pv_source_mark_columns(source, &program->inputs[i], marks);
    for (size_t i = 0; i < program->hidden_count; i++) {
        if (mark_named(program, source, program->hidden[i], marks)) continue;
        pv_suggestion near = {.word = pv_text_of(program->hidden[i])};
        for (size_t column = 0; column < pv_source_column_count(source); column++)
            pv_suggestion_offer(&near, pv_text_of(pv_source_column_name(source, column)));
        return pv_fail(err, PV_ERROR_DATA, "%s has no column `%s`, which `hide` names%s%s%s",
                       pv_source_name(source), pv_show_text(near.word).text,
                       near.best.data ? "; did you mean `" : "", pv_show_text(near.best).text,
                       near.best.data ? "`?" : "");
    }
    return PV_OK;
}

pv_status pv_rules_match_columns(const pv_rules *rules, const char *name,
                                 const char *const *headers, size_t count, bool *matched,
                                 pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    pv_arena arena = {0};
    pv_source *source = NULL;
    pv_column *no_rows = PV_NEW(&arena, pv_column, count);
    bool *marks = PV_NEW(&arena, bool, count);
    pv_status status = arena.failed ? pv_fail_memory(err)
                                    : pv_source_open_columns("the data", headers, no_rows, count,
                                                             NULL, &source, err);
    if (status == PV_OK && name) mark_named(program, source, name, marks);
    if (status == PV_OK && !name) status = mark_hidden(program, source, marks, err);
    if (status == PV_OK && source->header.scratch.failed) status = pv_fail_memory(err);
    memset(matched, 0, count * sizeof *matched);
    for (size_t i = 0; status == PV_OK && i < pv_source_column_count(source); i++)
        matched[source->header.columns[i].position] = marks[i];
    pv_source_free(source);
    pv_arena_free(&arena);
    return status;
}
