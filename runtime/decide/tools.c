// What tiles are decided with: the plan, a worker's tools, and the arrays.
#include "runtime/base/memory.h"
#include "runtime/decide/tile.h"

enum { LEAST_LISTED_ROWS = 128 }; // Fewer would not repay making the index.

// So that a tile's scores stay in cache.
size_t pv_decide_tile_rows(const pv_program *program) {
    size_t labels = pv_label_count(program), truths = pv_truth_count(program);
    size_t rows = 65536 / ((labels > truths ? labels : truths) + 1);
    return rows > 2048 ? 2048 : rows < 8 ? 8 : rows;
}

pv_tile_plan pv_tile_plan_for(const pv_decider *decider, unsigned wants) {
    const pv_program *program = pv_rules_program(decider->rules);
    bool scored = pv_decider_has_scores(decider);
    pv_tile_plan plan = {.decider = decider,
                         .program = program,
                         .scores = decider->scores,
                         .labels = pv_label_count(program),
                         .truths = pv_truth_count(program),
                         .words = pv_mask_words(pv_label_count(program)),
                         .tile_rows = pv_decide_tile_rows(program),
                         .wants = wants,
                         .repairs =
                             scored && (decider->ledger || pv_program_has_batch_rules(program)),
                         .has_costs = scored && pv_program_has_costs(program),
                         .has_avoids = pv_program_has(program, PV_STATEMENT_AVOID)};
    if (plan.repairs) plan.wants |= PV_WANT_WHOLE;
    if (plan.repairs || plan.has_costs || decider->scores.values || wants & PV_WANT_PREFERRED ||
        (decider->model && pv_model_has_correction(decider->model)))
        plan.wants |= PV_WANT_SCORES;
    if (!scored) plan.wants &= ~(unsigned)(PV_WANT_SCORES | PV_WANT_PREFERRED);
    return plan;
}

static pv_status make_tools(pv_tile_tools *tools, const pv_tile_plan *plan, pv_error *err) {
    const pv_rules *rules = plan->decider->rules;
    const pv_model *model = plan->decider->model;
    PV_TRY(pv_masker_new(rules, &tools->masker, err));
    pv_masker_trust_vectors(tools->masker);
    if (model) PV_TRY(pv_scorer_new(model, plan->binding, &tools->scorer, err));
    if (plan->has_costs) PV_TRY(pv_stakes_new(rules, &tools->stakes, err));
    if (plan->wants & PV_WANT_VALUES) PV_TRY(pv_evaluator_new(rules, &tools->evaluator, err));
    if (plan->wants & PV_WANT_FACTORS && model && pv_model_encoding(model)->rules)
        PV_TRY(pv_deriver_new(pv_model_encoding(model)->rules, &tools->deriver, err));
    if (plan->has_avoids) {
        PV_TRY(pv_avoider_new(rules, &tools->avoider, err));
        tools->choices = pv_alloc(plan->tile_rows * plan->words, sizeof *tools->choices);
        if (!tools->choices) return pv_fail_memory(err);
    }
    tools->plan = plan;
    return PV_OK;
}

pv_status pv_tile_tools_bind(pv_tile_tools *tools, const pv_tile_plan *plan, const pv_table *table,
                             pv_error *err) {
    if (!tools->plan) {
        pv_tile_tools_free(tools); // those of a try that failed
        PV_TRY(make_tools(tools, plan, err));
    }
    PV_TRY(pv_masker_bind(tools->masker, table->columns, err));
    if (!tools->lister && !(plan->wants & PV_WANT_WHOLE) && table->rows >= LEAST_LISTED_ROWS)
        PV_TRY(pv_lister_new(plan->decider->rules, &tools->lister, err));
    if (tools->lister) PV_TRY(pv_lister_bind(tools->lister, table->columns, err));
    if (plan->compares_former) {
        PV_TRY(pv_former_bind(&tools->former, plan->decider->former_rules,
                              table->columns + plan->former_fields, err));
    }
    if (tools->stakes) PV_TRY(pv_stakes_bind(tools->stakes, table->columns, err));
    if (tools->avoider) PV_TRY(pv_avoider_bind(tools->avoider, table->columns, err));
    if (tools->evaluator) PV_TRY(pv_evaluator_bind(tools->evaluator, table->columns, err));
    if (tools->deriver) PV_TRY(pv_deriver_run(tools->deriver, table, plan->binding->sources, err));
    return tools->scorer ? pv_scorer_bind(tools->scorer, table, err) : PV_OK;
}

void pv_tile_tools_free(pv_tile_tools *tools) {
    pv_masker_free(tools->masker);
    pv_lister_free(tools->lister);
    pv_scorer_free(tools->scorer);
    pv_stakes_free(tools->stakes);
    pv_avoider_free(tools->avoider);
    pv_evaluator_free(tools->evaluator);
    pv_deriver_free(tools->deriver);
    pv_former_free(&tools->former);
    free(tools->choices);
    free(tools->listed_scores);
    *tools = (pv_tile_tools){0};
}

pv_decisions pv_decisions_new(const pv_tile_plan *plan, size_t rows, pv_arena *arena) {
    pv_decisions made = {.binding = plan->binding};
    made.masks = PV_NEW(arena, uint32_t, rows * plan->words);
    made.bad = PV_NEW(arena, uint8_t, rows);
    if (!pv_decider_gives_labels(plan->decider)) return made;
    made.labels = PV_NEW(arena, int32_t, rows);
    made.unrepaired = plan->repairs ? PV_NEW(arena, int32_t, rows) : made.labels;
    if (plan->wants & PV_WANT_PREFERRED) made.preferred = PV_NEW(arena, int32_t, rows);
    if (plan->wants & PV_WANT_SCORES) made.scores = PV_NEW(arena, double, rows * plan->labels);
    if (plan->has_costs) made.probabilities = PV_NEW(arena, double, rows * plan->truths);
    if (plan->has_costs) made.costs = PV_NEW(arena, double, rows * plan->labels);
    if (plan->has_avoids) made.avoided = PV_NEW(arena, uint16_t, rows * plan->labels);
    return made;
}

pv_decisions pv_decisions_slice(const pv_tile_plan *plan, const pv_decisions *all, size_t first,
                                size_t count) {
    pv_decisions slice = *all;
    slice.first = first;
    slice.count = count;
    slice.masks += first * plan->words;
    slice.bad += first;
    if (slice.labels) slice.labels += first;
    if (slice.unrepaired) slice.unrepaired += first;
    if (slice.preferred) slice.preferred += first;
    if (slice.repeats) slice.repeats += first;
    if (slice.scores) slice.scores += first * plan->labels;
    if (slice.probabilities) slice.probabilities += first * plan->truths;
    if (slice.costs) slice.costs += first * plan->labels;
    if (slice.avoided) slice.avoided += first * plan->labels;
    return slice;
}
