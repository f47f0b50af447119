#include "runtime/decide/explain.h"

#include "runtime/base/json.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/objective/loss.h"
#include "runtime/rules/evaluate.h"

enum {
    // A rule repeated for each of very many labels is explained as a whole, not by statement.
    MOST_EVALUATIONS = 2000000,
    MOST_TRACED_LABELS = 64,
};

typedef struct tracer {
    const pv_program *program;
    const pv_decisions *tile;
    pv_evaluator *evaluator;
    pv_point at;
    uint32_t *allowed; // by the rule in hand
    uint32_t *visited; // for each node, the trace that last reached it
    uint32_t trace;
    bool *read;         // for each input, whether it helped to fire the statement in hand
    json_t *table_rows; // likewise, as the keys of an object
    pv_buffer text;
    pv_arena arena;
} tracer;

static void note_table_row(tracer *self, pv_node_id id) {
    const pv_lookup *table = &self->program->lookups[self->program->nodes[id].refs[1]];
    uint32_t row = table->name ? pv_evaluate_witness(self->evaluator, id, &self->at) : PV_NONE;
    if (row == PV_NONE) return;
    pv_buffer_clear(&self->text);
    pv_buffer_printf(&self->text, "%s row %u", table->name, row + 1);
    const char *separator = ": ";
    for (const pv_lookup_field *field = table->columns;
         field < table->columns + table->column_count; field++) {
        if (!field->name || field->type == PV_TYPE_NUMBER || field->strings[row] == PV_NONE)
            continue;
        pv_buffer_printf(&self->text, "%s%s = \"%s\"", separator, field->name,
                         pv_show_text(self->program->strings[field->strings[row]]).text);
        separator = ", ";
    }
    self->table_rows = pv_json_set(self->table_rows, pv_buffer_string(&self->text), json_true());
}

// Follows only the arguments that gave the condition its value, so an `or` that fired on one input
// does not list the others.
static void trace(tracer *self, pv_node_id id, bool value) {
    if (self->visited[id] == self->trace) return;
    self->visited[id] = self->trace;
    const pv_node *node = &self->program->nodes[id];
    if (node->op == PV_OP_NOT) {
        trace(self, node->args[0], !value);
    } else if (node->op == PV_OP_AND || node->op == PV_OP_OR) {
        for (size_t i = 0; i < 2; i++)
            if (pv_evaluate_condition(self->evaluator, node->args[i], &self->at) == value)
                trace(self, node->args[i], value);
    } else {
        if (node->op == PV_OP_ANY_ROW && value) note_table_row(self, id);
        self->arena.failed |= !pv_node_mark_inputs(self->program, id, self->read);
    }
}

static json_t *values_json(tracer *self) {
    json_t *values = json_object();
    for (size_t i = 0; i < self->program->input_count; i++) {
        if (!self->read[i]) continue;
        const pv_input *input = &self->program->inputs[i];
        pv_buffer_clear(&self->text);
        pv_cell_describe(input, &self->tile->table->columns[i], self->at.rows[0], &self->text);
        values = pv_json_set(values, input->name, pv_json_string(pv_buffer_string(&self->text)));
        self->read[i] = false;
    }
    return values;
}

static json_t *take_table_rows(tracer *self) {
    json_t *rows = self->table_rows ? json_array() : NULL, *unused;
    const char *key;
    json_object_foreach (self->table_rows, key, unused)
        rows = pv_json_append(rows, pv_json_string(key));
    json_object_clear(self->table_rows);
    return rows;
}

json_t *pv_rule_json(const pv_rule *rule) {
    json_t *object = pv_json_set(json_object(), "rule", pv_json_string(rule->name));
    return pv_json_set(object, "reason", pv_json_text(rule->reason));
}

static json_t *cause_json(tracer *self, const pv_statement *statement, json_t *labels) {
    const pv_program *program = self->program;
    pv_place place = statement->place;
    json_t *cause = pv_rule_json(&program->rules[statement->rule]);
    cause = pv_json_set(cause, "statement", pv_json_text(pv_place_text(program, place)));
    cause = pv_json_set(cause, "binding", pv_json_string(statement->binding));
    cause = pv_json_set(cause, "file", pv_json_string(program->sources.files[place.file].name));
    cause = pv_json_set(cause, "line", pv_json_count(place.line));
    cause = pv_json_set(cause, "labels", labels);
    cause = pv_json_set(cause, "values", values_json(self));
    return pv_json_set(cause, "table_rows", take_table_rows(self));
}

// The labels that the statement forbids; with `whole_rule`, all that its rule does.
static json_t *trace_statement(tracer *self, const pv_statement *statement, bool whole_rule) {
    json_t *labels = json_array();
    self->trace++;
    for (size_t label = 0; label < pv_label_count(self->program); label++) {
        if (pv_mask_has(self->allowed, label)) continue;
        self->at.labels[0] = (int32_t)label;
        bool fails = !pv_evaluate_condition(self->evaluator, statement->condition, &self->at);
        if (fails && json_array_size(labels) < MOST_TRACED_LABELS) {
            self->trace++;
            trace(self, statement->condition, false);
        }
        if (fails || whole_rule)
            labels = pv_json_append(labels, pv_json_text(self->program->label.values[label]));
    }
    return labels;
}

static json_t *add_causes(tracer *self, const pv_rule *rule, json_t *causes) {
    size_t labels = pv_label_count(self->program);
    size_t forbidden = labels - pv_mask_count(self->allowed, pv_mask_words(labels));
    bool whole_rule = forbidden * rule->statement_count > MOST_EVALUATIONS;
    for (size_t i = 0; forbidden && i < rule->statement_count; i++) {
        pv_statement statement = self->program->statements[rule->first_statement + i];
        if (statement.kind != PV_STATEMENT_ROW) continue;
        json_t *named = trace_statement(self, &statement, whole_rule);
        if (whole_rule) statement.binding = NULL;
        if (named && json_array_size(named) == 0)
            json_decref(named);
        else
            causes = pv_json_append(causes, cause_json(self, &statement, named));
        if (whole_rule) break;
    }
    return causes;
}

static pv_status find_causes(tracer *self, const pv_rules *rules, json_t **causes, pv_error *err) {
    const pv_program *program = self->program;
    self->allowed = PV_NEW(&self->arena, uint32_t, pv_mask_words(pv_label_count(program)));
    self->visited = PV_NEW(&self->arena, uint32_t, program->node_count);
    self->read = PV_NEW(&self->arena, bool, program->input_count);
    if (self->arena.failed) return pv_fail_memory(err);
    PV_TRY(pv_evaluator_new(rules, &self->evaluator, err));
    PV_TRY(pv_evaluator_bind(self->evaluator, self->tile->table->columns, err));
    for (size_t rule = 0; rule < program->rule_count; rule++) {
        if (!pv_rule_has(program, rule, PV_STATEMENT_ROW)) continue;
        PV_TRY(
            pv_masker_run_rule(self->tile->masker, rule, self->at.rows[0], 1, self->allowed, err));
        *causes = add_causes(self, &program->rules[rule], *causes);
    }
    return !*causes || self->arena.failed || self->text.failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status list_causes(const pv_rules *rules, const pv_decisions *tile, size_t row,
                             json_t **out, pv_error *err) {
    tracer self = {.program = pv_rules_program(rules),
                   .tile = tile,
                   .at.rows = {tile->first + row},
                   .table_rows = json_object()};
    *out = json_array();
    pv_status status = find_causes(&self, rules, out, err);
    if (status != PV_OK) {
        json_decref(*out);
        *out = NULL;
    }
    json_decref(self.table_rows);
    pv_evaluator_free(self.evaluator);
    pv_buffer_free(&self.text);
    pv_arena_free(&self.arena);
    return status;
}

typedef struct explainer {
    const pv_decider *decider;
    const pv_program *program;
    uint64_t row; // from 0
    json_t *story;
    size_t text_fields;
} explainer;

static json_t *outcome_json(const explainer *self, int32_t outcome) {
    return pv_json_text(pv_outcome_text(self->program, outcome));
}

static json_t *probability_json(const explainer *self, const pv_decisions *tile, size_t row) {
    size_t labels = pv_label_count(self->program);
    if (tile->labels[row] < 0) return json_null();
    double *probabilities = pv_alloc(labels, sizeof *probabilities);
    if (!probabilities) return NULL;
    pv_choose_probabilities(tile->scores + row * labels, tile->masks + row * pv_mask_words(labels),
                            labels, probabilities);
    json_t *probability = pv_json_number(probabilities[tile->labels[row]]);
    free(probabilities);
    return probability;
}

static json_t *add_decision(const explainer *self, const pv_decisions *tile, size_t row,
                            json_t *story) {
    const pv_model *model = self->decider->model;
    json_t *movers = json_array();
    for (const pv_move *move = tile->moves; move && move < tile->moves + tile->move_count; move++)
        if (move->row == tile->first + row)
            movers = pv_json_append(movers, pv_rule_json(&self->program->rules[move->rule]));
    story = pv_json_set(story, "preferred", outcome_json(self, tile->preferred[row]));
    story = pv_json_set(story, "best_allowed", outcome_json(self, tile->unrepaired[row]));
    story = pv_json_set(story, "prediction", outcome_json(self, tile->labels[row]));
    story = pv_json_set(story, "probability", probability_json(self, tile, row));
    story = pv_json_set(story, "moved_by", movers);
    return pv_json_set(story, "trained_through_rules",
                       json_boolean(model && pv_model_learnt_through_rules(model)));
}

static pv_status explain_tile(void *context, size_t worker, const pv_decisions *tile,
                              pv_error *err) {
    (void)worker;
    explainer *self = context;
    uint64_t row = self->row - (tile->table->first_row + tile->first);
    if (row >= tile->count) return PV_OK;
    size_t words = pv_mask_words(pv_label_count(self->program));
    const uint32_t *mask = tile->masks + row * words;
    int32_t outcome = tile->labels     ? tile->labels[row]
                      : tile->bad[row] ? PV_BAD_ROW
                                       : pv_mask_next(mask, words, 0);
    json_t *causes = NULL;
    if (!tile->bad[row]) PV_TRY(list_causes(self->decider->rules, tile, row, &causes, err));
    json_t *allowed = json_array();
    PV_EACH_LABEL (label, mask, words) allowed = pv_json_append(allowed, outcome_json(self, label));
    json_t *story = pv_json_set(json_object(), "row", pv_json_count(self->row + 1));
    story = pv_json_set(story, "status", json_string(pv_outcome_status(self->program, outcome)));
    story = pv_json_set(story, "allowed", allowed);
    story = pv_json_set(story, "forbidden", causes ? causes : json_array());
    story = pv_json_set(story, "fallback", pv_json_text(self->program->fallback));
    if (tile->labels) story = add_decision(self, tile, row, story);
    if (tile->labels && self->decider->model) {
        pv_status status =
            pv_factors_tell(self->decider, tile, row, self->text_fields, &story, err);
        if (status != PV_OK) json_decref(story);
        PV_TRY(status);
    }
    self->story = story;
    if (!self->story) return pv_fail_memory(err);
    return pv_fail(err, PV_ERROR_CANCELLED, "the rest of the data is not needed");
}

pv_status pv_explain(const pv_decider *decider, pv_source *source, uint64_t row, const pv_job *job,
                     json_t **out, pv_error *err) {
    explainer self = {decider, pv_rules_program(decider->rules), row - 1, .story = NULL};
    pv_fields fields = pv_decide_fields(self.program);
    if (decider->model) self.text_fields = pv_factors_add_fields(decider->model, &fields);
    if (decider->model && !pv_model_has_factors(decider->model))
        pv_job_remark(job, PV_LEVEL_NOTE,
                      "this learner cannot say which columns drove a score; `trees`, `logistic` "
                      "and `svm` can");
    pv_sink sink = {.wants = PV_WANT_PREFERRED | PV_WANT_MOVES | PV_WANT_IN_ORDER,
                    .work = explain_tile,
                    .context = &self};
    pv_decide_report report;
    pv_status status = pv_decide(decider, source, &fields, &sink, job, &report, err);
    pv_fields_free(&fields);
    *out = self.story;
    if (self.story) return PV_OK;
    PV_TRY(status);
    return pv_fail(err, PV_ERROR_USAGE, "there is no row %s: %s has %s", pv_show_count(row).text,
                   pv_source_name(source), pv_show_counted(report.rows, "row").text);
}
