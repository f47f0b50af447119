// Labels that the costs leave no room for. A label is output only if, on some row and under some
// probabilities of the truth, no other that is open to the row has a lower expected cost. The
// question is put loosely and never replayed, so only a "no" counts.
#include "compiler/prove/check/checker.h"

enum { MOST_PAIRS = 4096 }; // of a label and a truth

static pv_formula expected_cost(pv_coder *coder, int32_t label, const pv_formula *chances,
                                pv_junction *known) {
    pv_solver *solver = &coder->solver;
    pv_coder_move(coder, 0, false, label);
    const pv_program *program = pv_coder_program(coder);
    pv_formula total = pv_z3_numeral(solver, 0);
    for (int32_t truth = 0; (size_t)truth < pv_truth_count(program); truth++) {
        pv_coder_suppose(coder, truth);
        for (size_t i = 0; i < program->statement_count; i++) {
            if (program->statements[i].kind != PV_STATEMENT_COST) continue;
            pv_symbolic amount = pv_encode_value(coder, program->statements[i].amount);
            pv_junction_add(solver, known, amount.known);
            if (!amount.term && amount.low == 0) continue;
            total = pv_z3_plus(solver, total,
                               pv_z3_times(solver, pv_term_of(coder, amount), chances[truth]));
        }
    }
    pv_coder_suppose(coder, -1);
    return total;
}

static pv_formula make_chances(pv_solver *solver, pv_formula *chances, size_t count) {
    pv_formula zero = pv_z3_numeral(solver, 0), total = zero, sound = solver->yes;
    for (size_t i = 0; i < count; i++) {
        chances[i] = pv_z3_fresh(solver, solver->real);
        sound = pv_z3_and(solver, sound, pv_z3_at_most(solver, zero, chances[i]));
        total = pv_z3_plus(solver, total, chances[i]);
    }
    return pv_z3_and(solver, sound, pv_z3_equal(solver, total, pv_z3_numeral(solver, 1)));
}

static void warn(pv_checker *checker, size_t label) {
    const pv_program *program = checker->program;
    for (size_t rule = 0; rule < program->rule_count; rule++)
        checker->marked[rule] = pv_rule_has(program, rule, PV_STATEMENT_COST);
    pv_diagnostic *entry = pv_checker_say(
        checker, PV_LEVEL_WARNING, pv_checker_place(checker, checker->marked), PV_NO_ROW,
        "the label `%s` is never the cheapest, so it is never given: on every row, however likely "
        "each truth is, another costs less",
        pv_show_text(program->label.values[label]).text);
    if (entry) entry->hint = "lower its cost, or add the rule that calls for it";
}

void pv_check_costs_matter(pv_checker *checker) {
    const pv_program *program = checker->program;
    pv_prover *prover = &checker->prover;
    pv_coder *coder = &prover->coder;
    pv_solver *solver = &coder->solver;
    size_t labels = pv_label_count(program), truths = pv_truth_count(program);
    // A quota or a statistical limit can call for any label.
    if (!pv_program_has_costs(program) || pv_program_has_batch_rules(program) ||
        pv_program_has_expectations(program))
        return;
    if (labels * truths > MOST_PAIRS || pv_prover_stopped(prover)) {
        checker->report->undecided++;
        return;
    }
    pv_formula *chances = PV_NEW(&prover->arena, pv_formula, truths + 2 * labels);
    if (!chances) return;
    pv_formula *costs = chances + truths, *open = costs + labels;
    pv_junction possible = {0};
    pv_junction_add(solver, &possible, make_chances(solver, chances, truths));
    for (int32_t label = 0; (size_t)label < labels; label++) {
        open[label] = pv_encode_goal(coder, &(pv_goal){.kind = PV_GOAL_OPEN, .label = label});
        pv_junction known = {0};
        costs[label] = expected_cost(coder, label, chances, &known);
        pv_junction_add(solver, &possible,
                        pv_z3_implies(solver, open[label], pv_junction_end(solver, &known)));
    }
    pv_formula base = pv_junction_end(solver, &possible);
    for (size_t label = 0; label < labels; label++) {
        if (checker->never_allowed[label]) continue;
        pv_junction cheapest = {0};
        pv_junction_add(solver, &cheapest, pv_z3_and(solver, base, open[label]));
        for (size_t other = 0; other < labels; other++) {
            pv_formula no_dearer = pv_z3_at_most(solver, costs[label], costs[other]);
            if (other != label)
                pv_junction_add(solver, &cheapest, pv_z3_implies(solver, open[other], no_dearer));
        }
        pv_sat verdict = pv_prover_solve(prover, pv_junction_end(solver, &cheapest),
                                         pv_prover_deadline(prover, PV_QUICKLY));
        pv_checker_count_if_open(checker, verdict);
        if (verdict == PV_UNSAT) warn(checker, label);
    }
}
