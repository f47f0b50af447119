// Rules and statements that do nothing: they can never fire, or the others imply them.
#include "compiler/prove/check/checker.h"

typedef struct implication {
    pv_checker *checker;
    size_t rule;
} implication;

// A row on which the rule forbids a label that the `others` allow.
static pv_goal acts_alone(pv_checker *checker, size_t rule, const bool *others) {
    pv_arena *goals = &checker->prover.goals;
    pv_goal any = {.kind = PV_GOAL_ANY};
    for (int32_t label = 0; (size_t)label < pv_label_count(checker->program); label++) {
        pv_goal forbids = pv_goal_not(pv_goal_rule(rule, label));
        pv_goal_add(goals, &any, pv_goal_both(goals, forbids, pv_goal_allowed(label, others)));
    }
    return any;
}

static bool still_imply(void *context, const bool *others) {
    const implication *self = context;
    pv_prover *prover = &self->checker->prover;
    pv_prover_forget(prover);
    return pv_prover_find(prover, acts_alone(self->checker, self->rule, others), PV_QUICKLY) ==
           PV_UNSAT;
}

static bool same_place(pv_place a, pv_place b) {
    return a.file == b.file && a.offset == b.offset;
}

// `for x in S` repeats a statement, and it is idle only if every repeat is.
static void check_statement(pv_checker *checker, const pv_rule *rule, const pv_statement *first) {
    const pv_program *program = checker->program;
    const pv_statement *end = &program->statements[rule->first_statement + rule->statement_count];
    pv_sat verdict = PV_UNSAT;
    for (const pv_statement *each = first; each < end && verdict == PV_UNSAT; each++) {
        if (!same_place(each->place, first->place)) continue;
        if (each->kind != PV_STATEMENT_ROW && each->kind != PV_STATEMENT_AVOID) return;
        pv_goal fires = {.kind = PV_GOAL_ANY};
        for (int32_t label = 0; (size_t)label < pv_label_count(program); label++)
            pv_goal_add(&checker->prover.goals, &fires,
                        pv_goal_not(pv_goal_node(each->condition, label)));
        verdict = pv_checker_ask(checker, fires);
        pv_prover_forget(&checker->prover);
    }
    if (verdict != PV_UNSAT) return;
    pv_checker_say(checker, PV_LEVEL_WARNING, first->place, PV_NO_ROW,
                   "this statement of %s can never fire", pv_name_rule(&checker->prover, rule));
}

static void check_statements(pv_checker *checker, const pv_rule *rule) {
    const pv_statement *statements = &checker->program->statements[rule->first_statement];
    // A rule of one row statement has been judged as a whole.
    bool several = rule->statement_count && statements->kind == PV_STATEMENT_AVOID;
    for (size_t i = 1; i < rule->statement_count; i++)
        several |= !same_place(statements[i].place, statements[0].place);
    uint32_t furthest = 0;
    for (size_t i = 0; i < rule->statement_count && several; i++) {
        if (statements[i].place.offset <= furthest) continue;
        furthest = statements[i].place.offset;
        check_statement(checker, rule, &statements[i]);
    }
}

// The row in the space meets `alone`. Adds to `others` the rules, or only the first, that forbid
// the same label there. False if there are none, so that the rule does act alone.
static bool add_forbidders(pv_checker *checker, const pv_goal *alone, bool only_first,
                           bool *others) {
    pv_space *space = &checker->prover.space;
    const pv_goal *own = pv_goal_part_met(space, alone)->parts;
    bool found = false;
    for (size_t i = 0; i < checker->program->rule_count && !(found && only_first); i++) {
        pv_goal allows = pv_goal_rule(i, own->label);
        if (i != own->index && !pv_goal_holds(space, &allows, NULL)) found = others[i] = true;
    }
    return found;
}

// Most rules have nothing to do with one another. So `others` starts empty, and takes in only those
// that forbid the same label on a row where the rule seemed to act alone. Often one is enough.
// `firing` gets a row on which the rule forbids something, if there is one.
static bool is_implied(pv_checker *checker, size_t rule, bool *others, pv_cell_content *firing) {
    const pv_space *space = &checker->prover.space;
    memset(others, false, checker->program->rule_count);
    pv_goal alone = acts_alone(checker, rule, others);
    for (bool first = true;; first = false) {
        pv_sat verdict = pv_checker_ask(checker, alone);
        if (verdict != PV_SAT) return verdict == PV_UNSAT;
        if (first) memcpy(firing, space->row, space->cell_count * sizeof *firing);
        if (!add_forbidders(checker, &alone, first, others)) return false;
    }
}

// Returns whether it had anything to say. `firing` has room for a row.
static bool check_rule(pv_checker *checker, size_t index, pv_cell_content *firing) {
    pv_prover *prover = &checker->prover;
    const pv_program *program = checker->program;
    const pv_rule *rule = &program->rules[index];
    bool *others = checker->marked;
    for (size_t i = 0; i < rule->statement_count; i++)
        if (program->statements[rule->first_statement + i].kind != PV_STATEMENT_ROW) return false;
    if (!is_implied(checker, index, others, firing)) return false;
    size_t count = pv_count_marked(others, program->rule_count);
    if (count == 0) {
        pv_checker_say(checker, PV_LEVEL_WARNING, rule->place, PV_NO_ROW,
                       "the rule %s can never fire: it forbids nothing on any possible row",
                       pv_name_rule(prover, rule));
        return true;
    }
    if (count > 1)
        pv_prover_shrink(prover, others, program->rule_count, still_imply,
                         &(implication){checker, index});
    pv_goal fires = {.kind = PV_GOAL_ANY};
    for (int32_t label = 0; (size_t)label < pv_label_count(program); label++)
        pv_goal_add(&prover->goals, &fires, pv_goal_not(pv_goal_rule(index, label)));
    memcpy(prover->space.row, firing, prover->space.cell_count * sizeof *firing);
    pv_prover_tidy(prover, fires);
    pv_checker_say(checker, PV_LEVEL_WARNING, rule->place, PV_THE_ROW,
                   "the rule %s is already implied by %s", pv_name_rule(prover, rule),
                   pv_name_rules(prover, program, others));
    return true;
}

// A table's row may well allow everything, or repeat another.
static bool is_of_a_table(const pv_program *program, size_t rule) {
    for (size_t i = 0; i < program->decision_table_count; i++) {
        const pv_decision_table *table = &program->decision_tables[i];
        if (rule >= table->first_rule && rule - table->first_rule < table->rule_count) return true;
    }
    return false;
}

void pv_check_rules(pv_checker *checker) {
    pv_cell_content *firing =
        PV_NEW(&checker->prover.arena, pv_cell_content, checker->prover.space.cell_count);
    for (size_t rule = 0; rule < checker->program->rule_count; rule++) {
        if (is_of_a_table(checker->program, rule)) continue;
        if (pv_prover_stopped(&checker->prover)) {
            checker->report->undecided += checker->row_rules[rule];
        } else if (!check_rule(checker, rule, firing)) {
            check_statements(checker, &checker->program->rules[rule]);
        }
        pv_prover_forget(&checker->prover);
    }
}
