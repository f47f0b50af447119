// What all the theory's bounds share.
#include "runtime/certify/evidence.h"

#include <math.h>

#include "runtime/base/json.h"

// The bound on the weights is the next of 2^(j/4), for j from -32 to 95.
enum { STEPS_IN_DOUBLING = 4, LOWEST_STEP = -32, STEPS = 128 };

json_t *pv_bound_add(pv_evidence *evidence, const pv_bound *bound) {
    if (bound->needs_new_rows && !evidence->held_out) {
        pv_bound_withhold(evidence, bound->name, "it needs rows that training did not see");
        return NULL;
    }
    json_t *out = json_pack("{s:s, s:o, s:b, s:s, s:s, s:s, s:f}", "name", bound->name, "value",
                            pv_json_number(bound->value), "vacuous",
                            !(bound->value < bound->trivial), "source", bound->source, "covers",
                            bound->covers, "formula", bound->formula, "delta", evidence->delta);
    for (const pv_figure *figure = bound->figures; figure->name; figure++) {
        bool whole =
            figure->value == floor(figure->value) && figure->value >= 0 && figure->value < 0x1p53;
        out = pv_json_set(out, figure->name,
                          whole ? pv_json_count((uint64_t)figure->value)
                                : pv_json_number(figure->value));
    }
    json_t *assumptions = json_array();
    for (const char *const *each = bound->assumptions; *each; each++)
        assumptions = pv_json_append(assumptions, json_string(*each));
    out = pv_json_set(out, "assumptions", assumptions);
    evidence->bounds = pv_json_append(evidence->bounds, out);
    return evidence->bounds ? out : NULL;
}

void pv_bound_withhold(pv_evidence *evidence, const char *name, const char *why) {
    evidence->not_given =
        pv_json_append(evidence->not_given, json_pack("{s:s, s:s}", "name", name, "why", why));
}

const char *pv_theory_lacks(const pv_evidence *evidence) {
    const pv_program *program = evidence->program;
    if (pv_truth(program) != &program->label) return "it is for data that records the right label";
    return pv_program_has(program, PV_STATEMENT_AVOID)
               ? "it does not count the errors that `avoid` adds"
               : NULL;
}

pv_capacity pv_capacity_of(const pv_evidence *evidence) {
    if (evidence->decider->scores.values)
        return (pv_capacity){NAN, .unknown = "nothing is known of the model behind the scores"};
    if (pv_program_has_costs(evidence->program))
        return (pv_capacity){NAN, .unknown = "it is for the likeliest label, and not the cheapest"};
    const json_t *record = pv_model_record(evidence->decider->model);
    pv_capacity capacity = {.weight_norm = pv_json_real(record, "weight_norm"),
                            .feature_norm = pv_json_real(record, "feature_norm"),
                            .cells = PV_MARGIN_COUNT * STEPS};
    double step = fmax(LOWEST_STEP, ceil(STEPS_IN_DOUBLING * log2(capacity.weight_norm)));
    capacity.weight_bound = exp2(step / STEPS_IN_DOUBLING);
    capacity.d = capacity.weight_bound * capacity.feature_norm;
    capacity.feature_assumption =
        json_is_false(json_object_get(record, "feature_norm_assumed"))
            ? "Inputs stay within their declared ranges, and their scaling is taken as fixed."
            : "Assumed: no row's features are longer than the longest in training, and their "
              "scaling is taken as fixed. Declaring a range for every feature proves the length.";
    if (!(capacity.weight_norm >= 0 && capacity.feature_norm > 0))
        capacity.unknown =
            "no limit D on the complexity of this learner is known; `logistic` and `svm` have one";
    else if (step >= LOWEST_STEP + STEPS)
        capacity.unknown = "the weights are larger than any bound in the grid";
    return capacity;
}
