#include "runtime/decide/explain.h"

#include "runtime/base/json.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/decide/causes.h"
#include "runtime/objective/loss.h"

typedef struct explainer {
    const pv_decider *decider;
    const pv_program *program;
    uint64_t row; // from 0
    json_t *story;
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
    if (!tile->bad[row]) PV_TRY(pv_causes_find(self->decider->rules, tile, row, &causes, err));
    json_t *allowed = json_array();
    PV_EACH_LABEL (label, mask, words) allowed = pv_json_append(allowed, outcome_json(self, label));
    json_t *story = pv_json_set(json_object(), "row", pv_json_count(self->row + 1));
    story = pv_json_set(story, "status", json_string(pv_outcome_status(self->program, outcome)));
    story = pv_json_set(story, "allowed", allowed);
    story = pv_json_set(story, "forbidden", causes ? causes : json_array());
    story = pv_json_set(story, "fallback", pv_json_text(self->program->fallback));
    self->story = tile->labels ? add_decision(self, tile, row, story) : story;
    if (!self->story) return pv_fail_memory(err);
    return pv_fail(err, PV_ERROR_CANCELLED, "the rest of the data is not needed");
}

pv_status pv_explain(const pv_decider *decider, pv_source *source, uint64_t row, const pv_job *job,
                     json_t **out, pv_error *err) {
    explainer self = {decider, pv_rules_program(decider->rules), row - 1, NULL};
    pv_fields fields = pv_decide_fields(self.program);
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
