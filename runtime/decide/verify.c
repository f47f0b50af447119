#include "runtime/decide/verify.h"

#include <inttypes.h>
#include <math.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/decide/blame.h"
#include "runtime/decide/tile.h"
#include "runtime/rules/reason.h"

typedef struct worker {
    pv_blame blame, went_against;
    int32_t *outcomes; // a tile's
    uint64_t *by_rule, *fired, *avoided;
    uint64_t unlabelled;
    pv_buffer reason;
} worker;

typedef struct verifier {
    const pv_rules *rules;
    const pv_program *program;
    const pv_verify_options *options;
    pv_source *source;
    size_t label_field, worker_count;
    worker *workers;
    const int32_t *all_outcomes; // while batch rules are checked
    const pv_decisions *all;     // likewise
    pv_verify_report *report;
} verifier;

pv_status pv_predictions_read(pv_source *source, const pv_program *program, const pv_job *job,
                              pv_arena *arena, pv_verify_options *options, pv_error *err) {
    pv_table *table = NULL;
    pv_fields fields = {0};
    pv_input numbers = pv_input_plain("row", PV_INPUT_NUMBER);
    pv_outcome_add_field(&fields, program, "prediction", 0);
    pv_fields_add(&fields, &numbers, PV_FIELD_INFER | PV_FIELD_IF_PRESENT);
    pv_status status = fields.arena.failed ? pv_fail_memory(err)
                                           : pv_source_load(source, &fields, job, &table, err);
    if (status != PV_OK) goto done;
    const pv_column *rows = &table->columns[1];
    int32_t *outcomes = PV_NEW(arena, int32_t, table->rows + 1);
    options->predictions = outcomes;
    options->prediction_count = 0;
    options->predictions_name = pv_arena_string(arena, pv_source_name(source));
    status = arena->failed ? pv_fail_memory(err)
                           : pv_check_row_order(rows, options->predictions_name, err);
    for (size_t row = 0; status == PV_OK && row < table->rows; row++) {
        int32_t outcome = pv_outcome_at(program, &table->columns[0], row);
        // Among numbered rows, one with no number and no prediction is only a spacer.
        bool unnumbered =
            rows->length && rows->storage == PV_FLOAT64 && isnan(pv_column_numbers(rows)[row]);
        if (outcome != PV_NOT_RECORDED || !unnumbered)
            outcomes[options->prediction_count++] = outcome;
    }
done:
    pv_table_free(table);
    pv_fields_free(&fields);
    return status;
}

static pv_status fail_count(const verifier *self, const char *data_rows, pv_error *err) {
    return pv_fail(err, PV_ERROR_DATA, "%s has %s, but %s has %s", self->options->predictions_name,
                   pv_show_counted(self->options->prediction_count, "prediction").text,
                   pv_source_name(self->source), data_rows);
}

static pv_status find_outcomes(const verifier *self, const pv_decisions *tile, int32_t *outcomes,
                               pv_error *err) {
    const int32_t *given = self->options->predictions;
    size_t start = tile->table->first_row + tile->first;
    if (given && start + tile->count > self->options->prediction_count)
        return fail_count(self, "more rows", err);
    for (size_t row = 0; row < tile->count; row++) {
        outcomes[row] = tile->bad[row] ? PV_BAD_ROW
                        : given
                            ? given[start + row]
                            : pv_outcome_at(self->program, &tile->table->columns[self->label_field],
                                            tile->first + row);
    }
    return PV_OK;
}

static void add_line(const verifier *self, worker *mine, const pv_decisions *tile, size_t row,
                     int32_t outcome, size_t which, const char *detail) {
    const pv_rule *rule = &self->program->rules[which];
    pv_buffer *out = tile->text;
    if (!self->options->listing.output) return;
    pv_buffer_printf(out, "%" PRIu64 ",", tile->table->first_row + tile->first + row + 1);
    pv_csv_cell(out, pv_outcome_text(self->program, outcome));
    pv_buffer_puts(out, ",");
    pv_csv_inert_cell(out, pv_text_of(rule->name));
    pv_buffer_puts(out, ",");
    pv_buffer_clear(&mine->reason);
    pv_reason_write(self->program, rule, tile->tools->evaluator,
                    &(pv_point){.rows = {tile->first + row}, .labels = {outcome}}, &mine->reason);
    pv_csv_inert_cell(out, pv_buffer_view(&mine->reason));
    out->failed |= mine->reason.failed;
    pv_buffer_puts(out, ",");
    pv_csv_inert_cell(out, pv_text_of(detail));
    pv_buffer_puts(out, "\n");
}

static pv_status verify_tile(void *context, size_t number, const pv_decisions *tile,
                             pv_error *err) {
    const verifier *self = context;
    worker *mine = &self->workers[number];
    pv_blame *blame = &mine->blame, *against = &mine->went_against;
    if (self->options->observe) PV_TRY(self->options->observe(self->options->observer, tile, err));
    PV_TRY(find_outcomes(self, tile, mine->outcomes, err));
    PV_TRY(pv_blame_for_outcomes(blame, self->program, tile, mine->outcomes, err));
    if (tile->tools->avoider)
        PV_TRY(pv_blame_for_avoids(against, self->program, tile, mine->outcomes, err));
    for (size_t row = 0; row < tile->count; row++) {
        int32_t outcome = mine->outcomes[row];
        mine->unlabelled += !tile->bad[row] && !pv_outcome_text(self->program, outcome).data;
        PV_EACH_LABEL (rule, pv_blame_row(blame, row), blame->words) {
            mine->by_rule[rule]++;
            add_line(self, mine, tile, row, outcome, (size_t)rule, "");
        }
        if (!tile->tools->avoider) continue;
        PV_EACH_LABEL (rule, pv_blame_row(against, row), against->words) {
            mine->avoided[rule]++;
            add_line(self, mine, tile, row, outcome, (size_t)rule,
                     "goes against an `avoid`, which is no breach");
        }
    }
    if (!self->options->count_firings) return PV_OK;
    PV_TRY(pv_blame_for_any_label(blame, self->program, tile, err));
    for (size_t row = 0; row < tile->count; row++)
        PV_EACH_LABEL (rule, pv_blame_row(blame, row), blame->words) mine->fired[rule]++;
    return PV_OK;
}

static pv_status add_batch_breach(void *context, uint32_t rule, size_t row, const char *detail,
                                  pv_error *err) {
    (void)err;
    verifier *self = context;
    self->workers[0].by_rule[rule]++;
    add_line(self, self->workers, self->all, row, self->all_outcomes[row], rule, detail);
    return PV_OK;
}

static pv_status verify_whole(void *context, const pv_decisions *all, pv_error *err) {
    verifier *self = context;
    pv_batch batch = {self->rules, all->table, self->options->batch_size};
    int32_t *outcomes = PV_NEW(&self->report->arena, int32_t, all->count);
    if (!outcomes) return pv_fail_memory(err);
    self->all_outcomes = outcomes;
    self->all = all;
    PV_TRY(find_outcomes(self, all, outcomes, err));
    if (self->options->measurement) self->options->measurement->outcomes = outcomes;
    if (!pv_program_has_batch_rules(self->program)) return PV_OK;
    bool skip = pv_source_options(self->source)->skip_bad_rows;
    pv_status status = pv_batch_screen(&batch, all->masks, skip, outcomes, err);
    if (status == PV_ERROR_DATA) pv_error_prefix(err, "%s: ", pv_source_name(self->source));
    PV_TRY(status);
    for (size_t row = 0; row < all->count; row++)
        self->report->decisions.bad += outcomes[row] == PV_BAD_ROW && !all->bad[row];
    return pv_batch_check(&batch, outcomes, add_batch_breach, self, err);
}

static void add_up(const verifier *self) {
    pv_verify_report *report = self->report;
    for (size_t i = 0; i < self->worker_count; i++) {
        report->unlabelled += self->workers[i].unlabelled;
        for (size_t rule = 0; rule < self->program->rule_count; rule++) {
            report->by_rule[rule] += self->workers[i].by_rule[rule];
            report->breaches += self->workers[i].by_rule[rule];
            report->fired[rule] += self->workers[i].fired[rule];
            report->avoided[rule] += self->workers[i].avoided[rule];
        }
    }
}

// Under a `truth` line, data records what was true, and only perhaps what was done.
static pv_status find_label_column(const verifier *self, const pv_fields *fields, pv_error *err) {
    const pv_input *label = &self->program->label, *truth = pv_truth(self->program);
    if (truth == label) return PV_OK;
    PV_TRY(pv_source_expect(self->source, fields, err));
    ptrdiff_t column = pv_source_find(self->source, label->header);
    if (column >= 0 && column != pv_source_find(self->source, truth->header)) return PV_OK;
    return pv_fail(err, PV_ERROR_USAGE,
                   "%s has no column of labels to check, as `%s` is the truth; give the decisions "
                   "with --predictions FILE",
                   pv_source_name(self->source), pv_show_text(pv_text_of(truth->header)).text);
}

static pv_status verify(verifier *self, pv_fields *fields, const pv_job *job, pv_error *err) {
    const pv_program *program = self->program;
    const pv_verify_options *options = self->options;
    pv_verify_report *report = self->report;
    pv_arena *arena = &report->arena;
    report->by_rule = PV_NEW(arena, uint64_t, program->rule_count);
    report->fired = PV_NEW(arena, uint64_t, program->rule_count);
    report->avoided = PV_NEW(arena, uint64_t, program->rule_count);
    self->workers = PV_NEW(arena, worker, self->worker_count);
    for (size_t i = 0; self->workers && i < self->worker_count; i++) {
        self->workers[i].outcomes = PV_NEW(arena, int32_t, pv_decide_tile_rows(program));
        self->workers[i].by_rule = PV_NEW(arena, uint64_t, program->rule_count);
        self->workers[i].fired = PV_NEW(arena, uint64_t, program->rule_count);
        self->workers[i].avoided = PV_NEW(arena, uint64_t, program->rule_count);
    }
    if (arena->failed) return pv_fail_memory(err);
    if (!options->predictions) {
        self->label_field =
            pv_outcome_add_field(fields, program, program->label.header,
                                 options->labels_optional ? PV_FIELD_IF_PRESENT : 0);
        if (!options->labels_optional) PV_TRY(find_label_column(self, fields, err));
    }
    pv_sink sink = {pv_program_has_batch_rules(program) ? PV_WANT_WHOLE : 0,
                    verify_tile,
                    NULL,
                    verify_whole,
                    self,
                    options->listing,
                    pv_text_of("row,label,rule,reason,detail\n")};
    for (size_t rule = 0; options->listing.output && rule < program->rule_count; rule++)
        if (program->rules[rule].value_count) sink.wants |= PV_WANT_VALUES;
    if (options->observe) sink.wants |= PV_WANT_UNJUDGED;
    for (size_t i = 0; options->observe && i < fields->count; i++)
        fields->items[i].input.flags &= ~(uint32_t)PV_INPUT_NO_PERCENT;
    PV_TRY(pv_decide(&(pv_decider){self->rules, .measurement = options->measurement}, self->source,
                     fields, &sink, job, &report->decisions, err));
    if (options->predictions && options->prediction_count != report->decisions.rows)
        return fail_count(self, pv_show_counted(report->decisions.rows, "row").text, err);
    add_up(self);
    return PV_OK;
}

pv_status pv_verify(const pv_rules *rules, pv_source *source, const pv_verify_options *options,
                    const pv_job *job, pv_verify_report *report, pv_error *err) {
    verifier self = {.rules = rules,
                     .program = pv_rules_program(rules),
                     .options = options,
                     .source = source,
                     .worker_count = pv_pool_size(job->pool),
                     .report = report};
    pv_fields fields = pv_decide_fields(self.program);
    *report = (pv_verify_report){0};
    pv_status status = verify(&self, &fields, job, err);
    for (size_t i = 0; self.workers && i < self.worker_count; i++) {
        pv_blame_free(&self.workers[i].blame);
        pv_blame_free(&self.workers[i].went_against);
        pv_buffer_free(&self.workers[i].reason);
    }
    pv_fields_free(&fields);
    return status;
}

static bool judges_labels(const pv_program *program, const pv_rule *rule) {
    for (size_t i = 0; i < rule->statement_count; i++) {
        const pv_statement *statement = &program->statements[rule->first_statement + i];
        if (!pv_statement_is_learnt(statement) && statement->kind != PV_STATEMENT_COST) return true;
    }
    return rule->statement_count == 0;
}

json_t *pv_rule_counts_json(const pv_program *program, const uint64_t *counts) {
    json_t *object = json_object();
    for (size_t rule = 0; rule < program->rule_count; rule++)
        if (judges_labels(program, &program->rules[rule]))
            object = pv_json_set(object, program->rules[rule].name, pv_json_count(counts[rule]));
    return object;
}

// The rules whose count is not 0, each with its reason, and the count under `key`.
static json_t *counted_rules_json(const pv_program *program, const uint64_t *counts,
                                  const char *key) {
    json_t *list = json_array();
    for (size_t i = 0; i < program->rule_count; i++) {
        if (!counts[i]) continue;
        json_t *rule = pv_json_set(json_object(), "rule", pv_json_string(program->rules[i].name));
        rule = pv_json_set(rule, "reason", pv_json_text(program->rules[i].reason));
        list = pv_json_append(list, pv_json_set(rule, key, pv_json_count(counts[i])));
    }
    return list;
}

json_t *pv_verify_report_json(const pv_program *program, const pv_verify_report *report) {
    json_t *object = pv_json_set(json_object(), "rows", pv_json_count(report->decisions.rows));
    object = pv_json_set(object, "rows_bad", pv_json_count(report->decisions.bad));
    object = pv_json_set(object, "rows_unlabelled", pv_json_count(report->unlabelled));
    object = pv_json_set(object, "breaches", pv_json_count(report->breaches));
    object =
        pv_json_set(object, "breached", counted_rules_json(program, report->by_rule, "breaches"));
    object =
        pv_json_set(object, "went_against", counted_rules_json(program, report->avoided, "rows"));
    return pv_json_set(object, "by_rule", pv_rule_counts_json(program, report->by_rule));
}
