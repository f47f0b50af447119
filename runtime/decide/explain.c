#include "runtime/decide/explain.h"

#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/decide/factors.h"
#include "runtime/decide/precedent.h"
#include "runtime/decide/tile.h"
#include "runtime/objective/loss.h"
#include "runtime/rules/describe.h"
#include "runtime/rules/reason.h"
#include "runtime/rules/trace.h"

enum {
    // A rule repeated for each of very many labels is explained as a whole, not by statement.
    MOST_EVALUATIONS = 2000000,
    MOST_TRACED_LABELS = 64,
};

typedef struct explainer {
    const pv_program *program;
    uint64_t wanted; // row of the data, from 0
    size_t text_fields;
    json_t *story;

    const pv_decisions *tile; // this and all below once that row has come
    size_t row;               // of the tile
    pv_tracer tracer;
    json_t *table_rows; // that helped to fire the statement in hand, as the keys of an object
    json_t *forbidden, *avoided, *went_against;
    uint32_t last_against; // the rule that was last added there
    pv_buffer text;
    pv_arena arena;
} explainer;

static void note_table_row(void *context, pv_node_id id) {
    explainer *self = context;
    const pv_lookup *table = &self->program->lookups[self->program->nodes[id].refs[1]];
    uint32_t row =
        table->name ? pv_evaluate_witness(self->tracer.evaluator, id, &self->tracer.at) : PV_NONE;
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

static json_t *take_values(explainer *self) {
    json_t *values = json_object();
    for (size_t i = 0; i < self->program->input_count; i++) {
        if (!self->tracer.inputs[i]) continue;
        const pv_input *input = &self->program->inputs[i];
        pv_buffer_clear(&self->text);
        pv_cell_describe(input, &self->tile->table->columns[i], self->tracer.at.rows[0],
                         &self->text);
        values = pv_json_set(values, input->name, pv_json_string(pv_buffer_string(&self->text)));
    }
    pv_tracer_clear(&self->tracer);
    return values;
}

static json_t *take_table_rows(explainer *self) {
    json_t *rows = self->table_rows ? json_array() : NULL, *unused;
    const char *key;
    json_object_foreach (self->table_rows, key, unused)
        rows = pv_json_append(rows, pv_json_string(key));
    json_object_clear(self->table_rows);
    return rows;
}

// With the reason's values for this row and that label.
static json_t *rule_json(explainer *self, uint32_t which, int32_t label) {
    const pv_rule *rule = &self->program->rules[which];
    self->tracer.at.labels[0] = label;
    pv_buffer_clear(&self->text);
    pv_reason_write(self->program, rule, self->tracer.evaluator, &self->tracer.at, &self->text);
    json_t *object = pv_json_set(json_object(), "rule", pv_json_string(rule->name));
    return pv_json_set(object, "reason", pv_json_text(pv_buffer_view(&self->text)));
}

static json_t *outcome_json(const explainer *self, int32_t outcome) {
    return pv_json_text(pv_outcome_text(self->program, outcome));
}

static const uint32_t *own_mask(const explainer *self) {
    return self->tile->masks + self->row * self->tile->tools->plan->words;
}

// Adds the statement if it rules out any of the labels that `left` lacks. With `whole_rule`, it
// stands for its rule, and so for them all.
static json_t *add_cause(explainer *self, json_t *causes, const pv_statement *statement,
                         const uint32_t *left, bool whole_rule) {
    const pv_program *program = self->program;
    json_t *labels = json_array();
    int32_t first = PV_NO_LABEL;
    for (int32_t label = 0; label < (int32_t)pv_label_count(program); label++) {
        if (pv_mask_has(left, (size_t)label) ||
            (statement->kind == PV_STATEMENT_AVOID && !pv_mask_has(own_mask(self), (size_t)label)))
            continue;
        self->tracer.at.labels[0] = label;
        bool fails =
            !pv_evaluate_condition(self->tracer.evaluator, statement->condition, &self->tracer.at);
        if (fails && json_array_size(labels) < MOST_TRACED_LABELS)
            pv_trace(&self->tracer, statement->condition);
        if (!fails && !whole_rule) continue;
        labels = pv_json_append(labels, outcome_json(self, label));
        if (first < 0) first = label;
    }
    if (labels && first < 0) {
        json_decref(labels);
        return causes;
    }
    pv_place place = statement->place;
    json_t *cause = rule_json(self, statement->rule, first);
    cause = pv_json_set(cause, "statement", pv_statement_json(program, statement));
    cause = pv_json_set(cause, "binding", pv_json_string(whole_rule ? NULL : statement->binding));
    cause = pv_json_set(cause, "file", pv_json_string(program->sources.files[place.file].name));
    cause = pv_json_set(cause, "line", pv_json_count(place.line));
    cause = pv_json_set(cause, "labels", labels);
    cause = pv_json_set(cause, "values", take_values(self));
    return pv_json_append(causes, pv_json_set(cause, "table_rows", take_table_rows(self)));
}

static void add_forbidding_rule(void *context, const pv_part_masks *found) {
    explainer *self = context;
    const pv_rule *rule = &self->program->rules[found->part];
    size_t labels = pv_label_count(self->program);
    size_t forbidden = labels - pv_mask_count(found->masks, pv_mask_words(labels));
    bool whole_rule = forbidden * rule->statement_count > MOST_EVALUATIONS;
    for (size_t i = 0; forbidden && i < rule->statement_count; i++) {
        const pv_statement *statement = &self->program->statements[rule->first_statement + i];
        if (statement->kind != PV_STATEMENT_ROW) continue;
        self->forbidden = add_cause(self, self->forbidden, statement, found->masks, whole_rule);
        if (whole_rule) break;
    }
}

static void add_avoid(void *context, const pv_part_masks *found) {
    explainer *self = context;
    const pv_statement *statement = &self->program->statements[found->part];
    int32_t output = self->tile->labels ? self->tile->labels[self->row] : PV_NO_LABEL;
    self->avoided = add_cause(self, self->avoided, statement, found->masks, false);
    if (output < 0 || pv_mask_has(found->masks, (size_t)output) ||
        self->last_against == statement->rule)
        return;
    self->last_against = statement->rule;
    self->went_against =
        pv_json_append(self->went_against, rule_json(self, statement->rule, output));
}

static pv_status find_causes(explainer *self, pv_error *err) {
    const pv_tile_tools *tools = self->tile->tools;
    size_t row = self->tracer.at.rows[0];
    PV_TRY(pv_masker_run_apart(tools->masker, row, 1, add_forbidding_rule, self, err));
    if (!tools->avoider) return PV_OK;
    return pv_masker_run_apart(pv_avoider_masker(tools->avoider), row, 1, add_avoid, self, err);
}

// Only a fixed row can do without.
static bool lacks_scores(const explainer *self) {
    return self->tile->preferred[self->row] == PV_OPEN;
}

// A fixed row's own choice is not kept, so it is made again.
static json_t *best_allowed_json(explainer *self) {
    const pv_decisions *tile = self->tile;
    const pv_tile_plan *plan = tile->tools->plan;
    size_t start = self->row * plan->labels;
    if (pv_tile_fixed(tile, self->row) == PV_NOT_RECORDED || tile->bad[self->row])
        return outcome_json(self, tile->unrepaired[self->row]);
    if (lacks_scores(self)) return json_null();
    uint32_t *choices = pv_arena_copy(&self->arena, own_mask(self), plan->words * sizeof *choices);
    if (!choices) return NULL;
    if (tile->avoided) pv_mask_keep_least(choices, plan->words, tile->avoided + start);
    return outcome_json(self, pv_choose_label(tile->scores + start, choices, plan->labels));
}

// The output's, among the allowed labels. Under costs the probabilities are not the labels'.
static json_t *probability_json(explainer *self) {
    int32_t output = self->tile->labels[self->row];
    if (output < 0 || self->tile->costs || lacks_scores(self)) return json_null();
    double *probabilities = PV_NEW(&self->arena, double, pv_label_count(self->program));
    if (!probabilities) return NULL;
    pv_decide_probabilities(self->program, self->tile, self->row, probabilities);
    return pv_json_number(probabilities[output]);
}

static json_t *numbers_json(const pv_input *names, const double *rows, size_t row) {
    json_t *object = json_object();
    for (size_t i = 0; i < names->value_count; i++)
        object = pv_json_set(object, names->values[i].data,
                             pv_json_number(rows[row * names->value_count + i]));
    return object;
}

static json_t *add_decision(explainer *self, json_t *story) {
    const pv_decisions *tile = self->tile;
    const pv_model *model = tile->tools->plan->decider->model;
    size_t row = self->row;
    json_t *movers = json_array();
    for (const pv_move *move = tile->moves; move && move < tile->moves + tile->move_count; move++)
        if (move->row == tile->first + row)
            movers = pv_json_append(movers, rule_json(self, move->rule, tile->unrepaired[row]));
    story = pv_json_set(story, "preferred", outcome_json(self, tile->preferred[row]));
    story = pv_json_set(story, "best_allowed", best_allowed_json(self));
    story = pv_json_set(story, "prediction", outcome_json(self, tile->labels[row]));
    story = pv_json_set(story, "probability", probability_json(self));
    story = pv_json_set(story, "moved_by", movers);
    story = pv_json_set(story, "went_against", json_incref(self->went_against));
    if (tile->costs && !tile->bad[row] && !lacks_scores(self)) {
        story = pv_json_set(story, "probabilities",
                            numbers_json(pv_truth(self->program), tile->probabilities, row));
        story = pv_json_set(story, "expected_costs",
                            numbers_json(&self->program->label, tile->costs, row));
    }
    return pv_json_set(story, "trained_through_rules",
                       json_boolean(model && pv_model_learnt_through_rules(model)));
}

static pv_status tell_story(explainer *self, json_t **story, pv_error *err) {
    const pv_decisions *tile = self->tile;
    size_t row = self->row, words = tile->tools->plan->words;
    int32_t outcome = pv_tile_outcome(tile, row);
    if (!tile->bad[row]) PV_TRY(find_causes(self, err));
    json_t *allowed = json_array();
    PV_EACH_LABEL (label, own_mask(self), words)
        allowed = pv_json_append(allowed, outcome_json(self, label));
    json_t *out = pv_json_set(json_object(), "row", pv_json_count(self->wanted + 1));
    out = pv_json_set(out, "status", json_string(pv_outcome_status(self->program, outcome)));
    out = pv_json_set(out, "allowed", allowed);
    out = pv_json_set(out, "forbidden", json_incref(self->forbidden));
    out = pv_json_set(out, "avoided", json_incref(self->avoided));
    out = pv_json_set(out, "fallback", pv_json_text(self->program->fallback));
    out = pv_json_set(out, "earlier", pv_precedent_json(tile, row));
    *story = tile->labels ? add_decision(self, out) : out;
    if (tile->tools->scorer) PV_TRY(pv_factors_tell(tile, row, self->text_fields, story, err));
    return !*story || self->text.failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status explain_tile(void *context, size_t worker, const pv_decisions *tile,
                              pv_error *err) {
    (void)worker;
    explainer *self = context;
    uint64_t row = self->wanted - (tile->table->first_row + tile->first);
    if (row >= tile->count) return PV_OK;
    self->tile = tile;
    self->row = row;
    self->tracer.evaluator = tile->tools->evaluator;
    self->tracer.at.rows[0] = tile->first + row;
    json_t *story = NULL;
    pv_status status = tell_story(self, &story, err);
    if (status != PV_OK) json_decref(story);
    PV_TRY(status);
    self->story = story;
    return pv_fail(err, PV_ERROR_CANCELLED, "the rest of the data is not needed");
}

pv_status pv_explain(const pv_decider *decider, pv_source *source, uint64_t row, const pv_job *job,
                     json_t **out, pv_error *err) {
    explainer self = {pv_rules_program(decider->rules), row - 1,
                      .table_rows = json_object(),      .forbidden = json_array(),
                      .avoided = json_array(),          .went_against = json_array(),
                      .last_against = PV_NONE};
    self.tracer = pv_tracer_new(self.program, &self.arena);
    self.tracer.visit_match = note_table_row;
    self.tracer.context = &self;
    pv_fields fields = pv_decide_fields(self.program);
    if (decider->model) self.text_fields = pv_factors_add_fields(decider->model, &fields);
    if (decider->model && !pv_model_has_factors(decider->model))
        pv_job_remark(job, PV_LEVEL_NOTE,
                      "this learner cannot say which columns drove a score; `trees`, `logistic` "
                      "and `svm` can");
    pv_sink sink = {.wants = PV_WANT_PREFERRED | PV_WANT_MOVES | PV_WANT_VALUES | PV_WANT_FACTORS |
                             PV_WANT_IN_ORDER,
                    .work = explain_tile,
                    .context = &self};
    pv_decide_report report;
    pv_status status = self.arena.failed
                           ? pv_fail_memory(err)
                           : pv_decide(decider, source, &fields, &sink, job, &report, err);
    json_decref(self.table_rows);
    json_decref(self.forbidden);
    json_decref(self.avoided);
    json_decref(self.went_against);
    pv_buffer_free(&self.text);
    pv_arena_free(&self.arena);
    pv_fields_free(&fields);
    *out = self.story;
    if (self.story) return PV_OK;
    PV_TRY(status);
    return pv_fail(err, PV_ERROR_USAGE, "there is no row %s: %s has %s", pv_show_count(row).text,
                   pv_source_name(source), pv_show_counted(report.rows, "row").text);
}
