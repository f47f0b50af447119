// The bound on a constrained mean loss: Theorem 2 of the poster on constrained learning.
#include <math.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/certify/evidence.h"

static bool is_ceiling_on_a_loss(const pv_program *program, const pv_statement *statement) {
    if (statement->kind != PV_STATEMENT_EXPECT) return false;
    const pv_limit *limit = statement->limit;
    if (limit->term_count != 1 || (limit->relation != PV_AT_MOST && limit->relation != PV_BELOW))
        return false;
    const pv_term *term = limit->terms;
    const pv_node *amount = &program->nodes[term->high], *factor = &program->nodes[term->factor];
    bool given_output = term->given != PV_NONE &&
                        (program->nodes[term->given].reads & (PV_READS_LABEL | PV_READS_MODEL));
    return term->measure == PV_MEASURE_MEAN && term->spread == PV_SPREAD_NONE && !given_output &&
           (amount->op == PV_OP_LOSS || amount->op == PV_OP_HINGE) && factor->op == PV_OP_NUMBER &&
           factor->number == 1;
}

// Whether an entry of `expectations` is this statement's.
static bool is_entry_of(const pv_program *program, const pv_statement *statement,
                        const json_t *entry) {
    const json_t *text = json_object_get(entry, "text");
    const char *rule = json_string_value(json_object_get(entry, "rule"));
    const char *op = json_string_value(json_object_get(entry, "op"));
    return rule && op && op[0] == '<' && strcmp(rule, program->rules[statement->rule].name) == 0 &&
           pv_text_equal((pv_text){json_string_value(text), json_string_length(text)},
                         pv_place_text(program, statement->place));
}

// The B at which the entry's loss is cut, or NaN if the theorem does not cover it.
static double loss_range(const pv_evidence *evidence, const json_t *trained) {
    const pv_program *program = evidence->program;
    double range = NAN;
    for (const pv_statement *each = program->statements;
         each < program->statements + program->statement_count; each++) {
        if (each->kind != PV_STATEMENT_EXPECT || !is_entry_of(program, each, trained)) continue;
        if (!is_ceiling_on_a_loss(program, each))
            return NAN; // One sentence may hold several limits.
        for (size_t i = 0; i < json_array_size(evidence->expectations) && isnan(range); i++)
            if (is_entry_of(program, each, json_array_get(evidence->expectations, i)))
                range = pv_json_real(json_array_get(evidence->expectations, i), "clipped_at");
    }
    return range;
}

static void add_bound(pv_evidence *evidence, const json_t *trained, const json_t *entry,
                      double range) {
    const pv_feature_shape *shape = &pv_model_encoding(evidence->decider->model)->shape;
    double d = (double)(shape->labels * (shape->dense + shape->sparse + 1)),
           q = (double)json_array_size(trained);
    double m = pv_json_real(entry, "rows"), limit = pv_json_real(entry, "limit"), multipliers = 0;
    for (size_t i = 0; i < json_array_size(trained); i++)
        multipliers += fabs(pv_json_real(json_array_get(trained, i), "multiplier"));
    double epsilon = range * sqrt((1 + log(4 * (q + 2) / evidence->delta) + d * log(2 * m)) / m);
    const pv_figure figures[] = {{"c", limit},
                                 {"epsilon", epsilon},
                                 {"B", range},
                                 {"m", m},
                                 {"q", q},
                                 {"d", d},
                                 {"multipliers_norm", multipliers},
                                 {"nu", 0},
                                 {0}};
    json_t *added = pv_bound_add(
        evidence,
        &(pv_bound){
            .name = "pacc",
            .source = "constrained learning, Theorem 2",
            .formula =
                "c + epsilon, where epsilon = B sqrt((1 + ln(4 (q + 2) (2 m)^d / delta)) / m)",
            .covers = "the rule's mean loss, cut at B; the objective's loss is within epsilon of "
                      "the best that obeys",
            .value = limit + epsilon,
            .trivial = range,
            .figures = figures,
            .assumptions = (const char *[]){
                "Training rows and future rows are independent draws from one distribution.",
                "Training reached the dual optimum, and losses stay below B.",
                "The number of weights stands for the VC dimension d.", NULL}});
    if (added && (json_object_set(added, "rule", json_object_get(entry, "rule")) != 0 ||
                  json_object_set_new(
                      added, "group",
                      pv_json_string(json_string_value(json_object_get(entry, "group")))) != 0))
        evidence->arena.failed = true;
}

void pv_bounds_of_expectations(pv_evidence *evidence) {
    const pv_model *model = evidence->decider->model;
    const json_t *trained = model ? json_object_get(pv_model_record(model), "expectations") : NULL;
    const char *why = "it covers limits such as `expect mean(loss) <= c` that training met, and "
                      "not shares or `worst`";
    bool linear = !isnan(pv_capacity_of(evidence).weight_norm);
    for (size_t i = 0; i < json_array_size(trained) && !evidence->decider->former_rules; i++) {
        const json_t *entry = json_array_get(trained, i);
        double range = loss_range(evidence, entry);
        if (isnan(range) || !json_is_true(json_object_get(entry, "met"))) continue;
        why = linear ? NULL : "neither the VC dimension nor nu is known for this learner";
        if (linear) add_bound(evidence, trained, entry, range);
    }
    if (why) pv_bound_withhold(evidence, "pacc", why);
}
