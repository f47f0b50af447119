// Batch or statistical limits that no data can meet.
#include "compiler/prove/check/checker.h"
#include "compiler/prove/check/tally.h"

// Limits on the same rows.
typedef struct world {
    pv_checker *checker;
    const pv_statement **statements;
    size_t count;
    bool needs_rows;
    bool *limiting; // by rule: those with a statement here that no finding has named yet
} world;

static bool is_tallied(const pv_statement *statement) {
    return statement->limit || statement->kind == PV_STATEMENT_SAME ||
           statement->kind == PV_STATEMENT_DISTINCT;
}

static bool on_same_rows(const pv_program *program, const pv_statement *a, const pv_statement *b) {
    if (a->kind != PV_STATEMENT_EXPECT || b->kind != PV_STATEMENT_EXPECT)
        return a->kind != PV_STATEMENT_EXPECT && b->kind != PV_STATEMENT_EXPECT;
    const pv_limit *x = a->limit, *y = b->limit;
    if (strcmp(x->data ? x->data : "", y->data ? y->data : "") != 0) return false;
    if (x->perturbation.kind != y->perturbation.kind) return false;
    if (x->perturbation.kind == PV_PERTURB_NONE) return true;
    const pv_set *own = &program->sets[x->perturbation.inputs];
    const pv_set *other = &program->sets[y->perturbation.inputs];
    bool same = x->perturbation.size == y->perturbation.size && own->count == other->count;
    for (size_t i = 0; i < own->count && same; i++) same = own->members[i] == other->members[i];
    return same;
}

static pv_sat solve(world *self, const bool *rules) {
    pv_prover *prover = &self->checker->prover;
    pv_tally_question question = {self->statements, self->count, rules, self->needs_rows};
    pv_sat verdict = pv_tally_solve(prover, &question, pv_prover_deadline(prover, PV_QUICKLY));
    pv_prover_forget(prover);
    return verdict;
}

static bool still_contradict(void *context, const bool *rules) {
    return solve(context, rules) == PV_UNSAT;
}

// Where all the limits together are too much for the solver, two at a time may not be.
static bool find_pair(world *self, bool *rules) {
    pv_prover *prover = &self->checker->prover;
    size_t count = self->checker->program->rule_count;
    double deadline = pv_prover_deadline(prover, PV_QUICKLY);
    for (size_t a = 0; a < count; a++) {
        for (size_t b = 0; self->limiting[a] && b <= a && pv_now() < deadline; b++) {
            if (!self->limiting[b]) continue;
            memset(rules, false, count);
            rules[a] = rules[b] = true;
            if (still_contradict(self, rules)) return true;
        }
    }
    return false;
}

static void report(world *self, const bool *rules) {
    pv_checker *checker = self->checker;
    const pv_program *program = checker->program;
    const char *names = pv_name_rules(&checker->prover, program, rules);
    pv_place place = pv_checker_place(checker, rules);
    if (self->needs_rows) {
        pv_checker_say(
            checker, PV_LEVEL_WARNING, place, PV_NO_ROW,
            "the limits of %s can be met only by a batch in which no row meets a `given`", names);
    } else if (pv_count_marked(rules, program->rule_count) == 1) {
        pv_checker_say(checker, PV_LEVEL_ERROR, place, PV_NO_ROW,
                       "the rule %s contradicts itself: it cannot be met, whatever the data",
                       names);
    } else {
        pv_checker_say(checker, PV_LEVEL_ERROR, place, PV_NO_ROW,
                       "%s contradict each other: they cannot all be met, whatever the data",
                       names);
    }
}

// Reports one contradiction, if there is any, and sets its limits aside.
static pv_sat find_contradiction(world *self, bool *named) {
    pv_checker *checker = self->checker;
    size_t count = checker->program->rule_count;
    bool *rules = checker->marked;
    // A perturbed row may lie outside what the row rules say of the recorded one.
    const pv_limit *limit = self->statements[0]->limit;
    bool perturbed = limit && limit->perturbation.kind != PV_PERTURB_NONE;
    for (size_t i = 0; i < count; i++)
        rules[i] = self->limiting[i] || (checker->row_rules[i] && !named[i] && !perturbed);
    pv_sat verdict = solve(self, rules);
    if (verdict == PV_UNDECIDED && find_pair(self, rules)) verdict = PV_UNSAT;
    if (verdict != PV_UNSAT) return verdict;
    pv_prover_shrink(&checker->prover, rules, count, still_contradict, self);
    report(self, rules);
    for (size_t i = 0; i < count; i++) {
        named[i] |= rules[i] && self->limiting[i];
        self->limiting[i] &= !rules[i];
    }
    return verdict;
}

static void check_world(world *self) {
    pv_checker *checker = self->checker;
    self->limiting = PV_NEW(&checker->prover.arena, bool, checker->program->rule_count);
    bool *named = PV_NEW(&checker->prover.arena, bool, checker->program->rule_count);
    if (checker->prover.arena.failed) return;
    bool has_limit = false, has_given = false;
    for (size_t i = 0; i < self->count; i++) {
        const pv_statement *statement = self->statements[i];
        self->limiting[statement->rule] = true;
        has_limit |= statement->limit != NULL;
        for (size_t term = 0;
             statement->kind == PV_STATEMENT_LIMIT && term < statement->limit->term_count; term++)
            has_given |= statement->limit->terms[term].given != PV_NONE;
    }
    if (!has_limit) return;
    pv_sat verdict = PV_UNSAT;
    while (verdict == PV_UNSAT) verdict = find_contradiction(self, named);
    self->needs_rows = has_given && verdict == PV_SAT;
    if (self->needs_rows) verdict = PV_UNSAT;
    while (verdict == PV_UNSAT) verdict = find_contradiction(self, named);
    if (pv_count_marked(self->limiting, checker->program->rule_count))
        pv_checker_count_if_open(checker, verdict);
}

void pv_check_limits(pv_checker *checker) {
    const pv_program *program = checker->program;
    pv_arena *arena = &checker->prover.arena;
    world *worlds = NULL;
    size_t count = 0;
    for (size_t i = 0; i < program->statement_count && !arena->failed; i++) {
        const pv_statement *statement = &program->statements[i];
        if (!is_tallied(statement)) continue;
        size_t at = 0;
        while (at < count && !on_same_rows(program, worlds[at].statements[0], statement)) at++;
        if (at == count && !PV_PUSH(arena, worlds, count)) return;
        worlds[at].checker = checker;
        const pv_statement **added = PV_PUSH(arena, worlds[at].statements, worlds[at].count);
        if (added) *added = statement;
    }
    for (size_t i = 0; i < count && !arena->failed; i++) check_world(&worlds[i]);
}
