// Parts of a condition that can never matter, though the rule as a whole does.
#include "compiler/prove/check/checker.h"

enum { FEW_LABELS = 256 };

static void report(pv_checker *checker, const pv_claim *part, pv_query_kind kind) {
    const char *fault = "can never be true here, so the `or` does without it";
    const char *mend = "check its figures against one another and the inputs' ranges, and whether "
                       "an `and` should be an `or`";
    if (kind == PV_QUERY_EXEMPTION) fault = "can never be true here, so it exempts no row";
    if (kind == PV_QUERY_DENIAL) {
        fault = "is true of every row";
        mend = "should the `or` be an `and`? For neither of two values, write `x not in {a, b}`";
    }
    pv_diagnostic *entry = pv_checker_say(checker, PV_LEVEL_WARNING, part->place, PV_NO_ROW,
                                          "`%s` %s", part->title.data, fault);
    if (entry) entry->hint = mend;
}

// The compiler may have said more exactly what is wrong there.
static bool is_told(const pv_diagnostics *told, pv_place part) {
    for (size_t i = 0; i < told->count; i++) {
        pv_place place = told->items[i].place;
        if (told->items[i].level == PV_LEVEL_WARNING && place.file == part.file &&
            place.line == part.line && place.size < part.size &&
            place.column - part.column < part.size)
            return true;
    }
    return false;
}

static uint64_t numeric_cells(const pv_space *space) {
    uint64_t cells = 0;
    for (size_t i = 0; i < space->cell_count; i++)
        if (!pv_input_is_text(space->cells[i].input)) cells |= UINT64_C(1) << i % 64;
    return cells;
}

// Whether some row and label meet the query.
static pv_sat find(pv_prover *prover, const pv_program *program, size_t query) {
    pv_node_id condition = program->claims[query].condition;
    size_t labels = program->nodes[condition].reads & PV_READS_LABEL ? pv_label_count(program) : 1;
    pv_goal any = {.kind = PV_GOAL_ANY};
    for (size_t label = 0; label < labels; label++)
        pv_goal_add(&prover->goals, &any, pv_goal_node(condition, (int32_t)label));
    // The last row, or one near it, often does, and then the solver need not meet hard arithmetic.
    if (pv_prover_replay(prover, any) ||
        (labels <= FEW_LABELS && pv_prover_wander(prover, &any, numeric_cells(&prover->space))))
        return PV_SAT;
    return pv_prover_find(prover, any, PV_QUICKLY);
}

static void ask(pv_checker *checker, pv_prover *prover, const pv_program *program) {
    const pv_queries *queries = &checker->queries;
    bool *met = PV_NEW(&prover->arena, bool, queries->count);
    for (size_t i = 0; met && i < queries->count; i++) {
        const pv_rule_query *query = &queries->items[i];
        if (query->kind == PV_QUERY_MEASURE || (query->parent != PV_NONE && !met[query->parent]))
            continue;
        if (query->kind == PV_QUERY_ALTERNATIVE &&
            is_told(checker->diagnostics, program->claims[i].place))
            continue;
        pv_sat verdict = pv_prover_stopped(prover) ? PV_UNDECIDED : find(prover, program, i);
        met[i] = verdict == PV_SAT;
        checker->report->undecided += verdict == PV_UNDECIDED;
        if (verdict == PV_UNSAT && query->kind != PV_QUERY_WHOLE)
            report(checker, &program->claims[i], query->kind);
        pv_prover_forget(prover);
    }
}

void pv_check_parts(pv_checker *checker) {
    const pv_queries *queries = &checker->queries;
    pv_prover *whole = &checker->prover, prover;
    if (!queries->count || queries->items[queries->count - 1].kind == PV_QUERY_MEASURE) return;
    if (pv_prover_stopped(whole)) {
        checker->report->undecided++;
        return;
    }
    pv_status status = pv_prover_open_within(&prover, checker->queried, whole);
    if (status == PV_OK) ask(checker, &prover, pv_rules_program(checker->queried));
    pv_prover_close(&prover, status, &whole->failure);
}
