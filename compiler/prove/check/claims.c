// That every row has a label, and the file's own tests.
#include <math.h>

#include "compiler/prove/check/checker.h"

static const pv_goal chosen_collide = {.kind = PV_GOAL_COLLIDE};

static bool still_collide(void *context, const bool *chosen) {
    pv_prover *prover = context;
    return pv_goal_holds(&prover->space, &chosen_collide, chosen);
}

// The row in the space has no label. Leaves there one on which the fewest rules collide.
static void find_fewest(pv_checker *checker) {
    pv_prover *prover = &checker->prover;
    size_t rules = checker->program->rule_count;
    size_t size = prover->space.cell_count * sizeof(pv_cell_content);
    pv_cell_content *best = pv_arena_copy(&prover->arena, prover->space.row, size);
    memcpy(prover->chosen, checker->row_rules, rules);
    pv_goal fewer = chosen_collide;
    do {
        pv_prover_shrink(prover, prover->chosen, rules, still_collide, prover);
        memcpy(checker->report->colliding, prover->chosen, rules);
        if (!best) return;
        memcpy(best, prover->space.row, size);
        fewer.index = (uint32_t)pv_count_marked(prover->chosen, rules) - 1;
    } while (fewer.index && pv_prover_find(prover, fewer, PV_QUICKLY) == PV_SAT);
    memcpy(prover->space.row, best, size);
    memcpy(prover->chosen, checker->report->colliding, rules);
    pv_prover_tidy(prover, chosen_collide);
}

// A rule fires on what it cannot know. Says which number of the marked rules is unknown on the row.
static const char *name_unknown(pv_checker *checker, const bool *marked) {
    const pv_program *program = checker->program;
    pv_evaluator *evaluator = checker->prover.space.sides[0].evaluator;
    const bool *used = pv_checker_nodes_used(checker, marked);
    const char *name = NULL, *said = NULL;
    for (pv_node_id id = 0; used && id < program->node_count && !name; id++) {
        const pv_node *node = &program->nodes[id];
        if (!used[id] || node->type != PV_TYPE_NUMBER || node->reads != PV_READS_ROW ||
            node->variables || !isnan(pv_evaluate_number(evaluator, id, &(pv_point){0})))
            continue;
        if (node->op == PV_OP_INPUT) return ""; // The example shows that it is missing.
        if (!said && pv_op_is(node->op, PV_CLASS_FUNCTION))
            said = node->op == PV_OP_DIVIDE &&
                           pv_evaluate_number(evaluator, node->args[1], &(pv_point){0}) == 0
                       ? "a division by zero"
                       : "a result that is no finite number";
        for (size_t i = 0; said && i < program->let_count; i++)
            if (program->lets[i].node == id) name = program->lets[i].name;
    }
    if (!said) return "";
    pv_arena *arena = &checker->prover.arena;
    said = name ? pv_arena_printf(arena, ", since `%s` is unknown there (%s)",
                                  pv_show_text(pv_text_of(name)).text, said)
                : pv_arena_printf(arena, ", since a value is unknown there (%s)", said);
    return said ? said : "";
}

static void report_collision(pv_checker *checker) {
    const pv_program *program = checker->program;
    find_fewest(checker);
    const bool *colliding = checker->report->colliding;
    if (pv_is_a_table_gap(program, colliding)) return; // It has been reported, with its cells.
    const char *names = pv_name_rules(&checker->prover, program, colliding);
    const char *verb = pv_count_marked(colliding, program->rule_count) == 1
                           ? "forbids every label"
                           : "together forbid every label";
    const char *unknown = name_unknown(checker, colliding);
    pv_place place = pv_checker_place(checker, colliding);
    if (pv_table_rows_collide_on_unknown(checker, colliding)) {
        pv_diagnostic *entry = pv_checker_say(
            checker, program->fallback.data ? PV_LEVEL_WARNING : PV_LEVEL_ERROR, place, PV_THE_ROW,
            "a possible row has no allowed label: %s %s, since a row of a table also applies where "
            "its test is unknown",
            names, verb);
        if (entry)
            entry->hint =
                "under `first`, move the row for `missing` above the others; or head a second "
                "column with that input, and write `not(missing)` there in the others";
        return;
    }
    if (program->fallback.data) {
        pv_checker_say(checker, PV_LEVEL_NOTE, place, PV_THE_ROW,
                       "some rows get the fallback `%s`: %s %s%s",
                       pv_show_text(program->fallback).text, names, verb, unknown);
        return;
    }
    pv_diagnostic *entry =
        pv_checker_say(checker, PV_LEVEL_ERROR, place, PV_THE_ROW,
                       "a possible row has no allowed label: %s %s%s", names, verb, unknown);
    if (!entry) return;
    entry->hint =
        *unknown
            ? "narrow an input's range, give that case a value with `if`, or declare a `fallback`"
            : "loosen a rule, or declare a `fallback` for such rows";
}

static const char *why_open(double deadline) {
    return pv_now() >= deadline ? "the solver ran out of time"
                                : "the solver cannot settle the patterns or arithmetic involved";
}

void pv_check_totality(pv_checker *checker) {
    pv_prover *prover = &checker->prover;
    pv_goal none = {.kind = PV_GOAL_ALL};
    for (size_t label = 0; label < pv_label_count(checker->program); label++)
        pv_goal_add(&prover->goals, &none, pv_goal_not(pv_goal_allowed((int32_t)label, NULL)));
    double deadline = pv_prover_deadline(prover, PV_THOROUGHLY);
    checker->report->total = pv_proof_of(pv_prover_find(prover, none, PV_THOROUGHLY));
    if (checker->report->total == PV_REFUTED) report_collision(checker);
    if (checker->report->total == PV_NOT_PROVED) {
        pv_checker_say(checker, PV_LEVEL_NOTE, checker->program->label_place, PV_NO_ROW,
                       "not proved that every row has an allowed label: %s", why_open(deadline));
    }
    pv_prover_forget(prover);
}

// `breach` is the claim's condition, and what the rules say of one label.
static void report_breach(pv_checker *checker, const pv_claim *claim, pv_goal breach) {
    pv_prover *prover = &checker->prover;
    pv_goal allowed = breach.parts[1];
    pv_prover_tidy(prover, breach);
    pv_mark_forbidders(prover, allowed, checker->marked);
    pv_checker_say(checker, PV_LEVEL_ERROR, claim->place, PV_THE_ROW,
                   "the test \"%s\" is refuted: `%s` is %s%s%s", pv_show_text(claim->title).text,
                   pv_show_text(checker->program->label.values[allowed.label]).text,
                   claim->always ? "forbidden by " : "allowed",
                   pv_name_rules(prover, checker->program, checker->marked),
                   name_unknown(checker, checker->marked));
}

static void report_near_miss(pv_checker *checker, const pv_claim *claim) {
    const pv_near_miss *miss = &checker->prover.space.near_miss;
    const char *fault = pv_near_miss_fault(miss, &checker->prover.arena);
    pv_diagnostic *entry = pv_checker_say(
        checker, PV_LEVEL_WARNING, claim->place, PV_NO_ROW,
        "the test \"%s\" is not proved, and a row that would refute it is refused as "
        "bad: %s",
        pv_show_text(claim->title).text, fault ? fault : "");
    if (entry) entry->hint = pv_near_miss_mend(miss, &checker->diagnostics->arena);
}

static pv_proof check_claim(pv_checker *checker, const pv_claim *claim) {
    pv_prover *prover = &checker->prover;
    const pv_set *labels = &checker->program->sets[claim->labels];
    pv_goal breaches = {.kind = PV_GOAL_ANY}, applies = {.kind = PV_GOAL_ANY};
    for (size_t i = 0; i < labels->count; i++) {
        int32_t label = (int32_t)labels->members[i];
        pv_goal condition = pv_goal_node(claim->condition, label);
        pv_goal allowed = pv_goal_allowed(label, NULL);
        allowed.negated = claim->always;
        pv_goal_add(&prover->goals, &breaches, pv_goal_both(&prover->goals, condition, allowed));
        pv_goal_add(&prover->goals, &applies, condition);
    }
    double deadline = pv_prover_deadline(prover, PV_THOROUGHLY);
    prover->space.near_miss.input = NULL;
    pv_proof proof = pv_proof_of(pv_prover_find(prover, breaches, PV_THOROUGHLY));
    if (proof == PV_REFUTED) {
        report_breach(checker, claim, *pv_goal_part_met(&prover->space, &breaches));
    } else if (proof == PV_NOT_PROVED && prover->space.near_miss.input) {
        report_near_miss(checker, claim);
    } else if (proof == PV_NOT_PROVED) {
        pv_checker_say(checker, PV_LEVEL_NOTE, claim->place, PV_NO_ROW,
                       "the test \"%s\" is not proved: %s", pv_show_text(claim->title).text,
                       why_open(deadline));
    } else if (pv_checker_ask(checker, applies) == PV_UNSAT) {
        pv_checker_say(checker, PV_LEVEL_WARNING, claim->place, PV_NO_ROW,
                       "the test \"%s\" claims nothing: no possible row meets its condition",
                       pv_show_text(claim->title).text);
    }
    return proof;
}

void pv_check_claims(pv_checker *checker) {
    for (size_t i = 0; i < checker->program->claim_count; i++) {
        checker->report->tests[i] = check_claim(checker, &checker->program->claims[i]);
        pv_prover_forget(&checker->prover);
    }
}
