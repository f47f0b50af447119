// The mean cost of the outputs, and a bound on it. The bound needs the least and the most that any
// row can cost, which interval arithmetic finds from the inputs' declared ranges.
#include "runtime/certify/evidence.h"

#include "runtime/certify/evaluation.h"
#include "runtime/objective/bounds.h"
#include "runtime/objective/range.h"
#include "runtime/objective/stakes.h"

enum { MOST_STEPS = 20000000 };

static pv_status find_range(const pv_rules *rules, pv_arena *arena, pv_range *out, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    size_t count = 0, labels = pv_label_count(program), truths = pv_truth_count(program);
    pv_node_id *amounts = PV_NEW(arena, pv_node_id, program->statement_count);
    for (size_t i = 0; amounts && i < program->statement_count; i++)
        if (program->statements[i].kind == PV_STATEMENT_COST)
            amounts[count++] = program->statements[i].amount;
    pv_ranger ranger = pv_ranger_new(program, amounts, count, PV_READS_ROW, arena);
    if (arena->failed) return pv_fail_memory(err);
    *out = (pv_range){-INFINITY, INFINITY};
    if (labels * truths > MOST_STEPS / (ranger.node_count + count)) return PV_OK;
    pv_evaluator *evaluator;
    PV_TRY(pv_evaluator_new(rules, &evaluator, err));
    bool may_lack =
        pv_program_has(program, PV_STATEMENT_ROW) || pv_program_has_batch_rules(program);
    bool records_fallback = program->fallback.data && pv_truth(program) == &program->label;
    *out = (pv_range){NAN, NAN};
    for (int32_t label = -may_lack; label < (int32_t)labels; label++) {
        for (int32_t truth = -records_fallback; truth < (int32_t)truths; truth++) {
            pv_ranger_run(&ranger, evaluator, &(pv_point){.labels = {label}, .truth = truth});
            pv_range sum = {0, 0};
            for (size_t i = 0; i < count; i++) {
                pv_range own = ranger.ranges[amounts[i]];
                if (label < 0 || truth < 0)
                    own = pv_range_hull(own, (pv_range){0, 0}); // in case it is unknown
                sum = (pv_range){sum.least + own.least, sum.most + own.most};
            }
            *out = pv_range_hull(*out, sum);
        }
    }
    pv_evaluator_free(evaluator);
    return PV_OK;
}

// Each unit's mean cost is one draw. With NULL `units`, each judged row is.
static json_t *bound_json(json_t *out, const pv_evidence *evidence, const int32_t *outcomes,
                          const pv_units *units, pv_range known, pv_arena *arena) {
    const pv_decisions *all = evidence->all;
    double *draws = PV_NEW(arena, double, all->count), total = 0;
    size_t rows = 0, unpriced = 0;
    pv_range seen = {NAN, NAN};
    for (size_t row = 0; draws && row < all->count; row++) {
        if (!evidence->judged[row]) continue;
        double cost = pv_outcome_cost(all, row, outcomes[row], evidence->truth[row]);
        seen = pv_range_hull(seen, (pv_range){cost, cost});
        total += cost;
        unpriced += pv_stakes_is_unpriced(outcomes[row], cost);
        if (units)
            draws[units->of[row]] += cost / units->sizes[units->of[row]];
        else
            draws[rows] = cost;
        rows++;
    }
    size_t count = units ? units->count : rows;
    double mean = 0, squares = 0;
    for (size_t i = 0; draws && i < count; i++) mean += draws[i] / (double)count;
    for (size_t i = 0; draws && i < count; i++) squares += (draws[i] - mean) * (draws[i] - mean);
    pv_range all_costs = pv_range_is_bounded(known) ? pv_range_hull(known, seen) : seen;
    double reach = pv_mean_reach(squares / fmax((double)count - 1, 1),
                                 all_costs.most - all_costs.least, (double)count, evidence->delta);
    if (units) pv_stakes_warn_of_unpriced(evidence->job, unpriced, rows, total / (double)rows);
    out = pv_json_set(out, "cost", pv_json_number(total / (double)rows));
    out = pv_json_set(out, "rows_unpriced", pv_json_count(unpriced));
    return pv_json_set(out, "cost_upper",
                       evidence->held_out ? pv_json_number(fmin(mean + reach, all_costs.most))
                                          : json_null());
}

pv_status pv_certificate_add_cost(pv_evidence *evidence, json_t **certificate, pv_error *err) {
    pv_range known;
    PV_TRY(find_range(evidence->decider->rules, &evidence->arena, &known, err));
    bool assumed = !pv_range_is_bounded(known);
    if (assumed)
        pv_job_remark(
            evidence->job, PV_LEVEL_WARNING,
            "the bound on the cost assumes that no row costs more than the dearest seen; "
            "declare a range for the inputs that the costs read, as in `number in 0..1e6`");
    json_t *out = bound_json(*certificate, evidence, evidence->all->labels, &evidence->units, known,
                             &evidence->arena);
    json_t *before = json_object_get(out, "before_batch_rules");
    if (json_is_object(before))
        out = pv_json_set(out, "before_batch_rules",
                          bound_json(json_incref(before), evidence, evidence->all->unrepaired, NULL,
                                     known, &evidence->arena));
    *certificate = pv_json_set(out, "cost_range_assumed", json_boolean(assumed));
    return PV_OK;
}
