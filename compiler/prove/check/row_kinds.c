// Lists the kinds of row that limits tell apart, by asking the solver for one that is not yet
// listed.
#include <math.h>

#include "compiler/prove/check/tally.h"

enum { MOST_KINDS = 2000, MOST_TRAITS = 1000000, MOST_VALUES = 32 };

typedef struct lister {
    pv_prover *prover;
    pv_row_kinds *kinds;
    pv_symbolic *values;    // by column, for the label in hand
    pv_value_range *traits; // likewise, and one more for the label
    pv_names seen;
    double deadline;
} lister;

void pv_row_kinds_watch(pv_prover *prover, pv_row_kinds *kinds, pv_node_id node) {
    if (!kinds->columns)
        kinds->columns =
            PV_NEW(&prover->goals, uint32_t, prover->space.sides[0].program->node_count);
    if (node == PV_NONE || prover->goals.failed || kinds->columns[node]) return;
    pv_node_id *added = PV_PUSH(&prover->goals, kinds->nodes, kinds->node_count);
    if (added) *added = node, kinds->columns[node] = (uint32_t)kinds->node_count;
}

// Reads the traits off the model, and returns the formula that says that a row has them.
static pv_formula read_traits(lister *self) {
    pv_coder *coder = &self->prover->coder;
    pv_solver *solver = &coder->solver;
    pv_junction all = {0};
    for (size_t i = 0; i < self->kinds->node_count; i++) {
        pv_symbolic value = self->values[i];
        self->traits[i] = (pv_value_range){value.low, value.high};
        bool known = value.known == solver->yes || pv_solver_says(solver, value.known);
        pv_junction_add(solver, &all, known ? value.known : pv_z3_not(solver, value.known));
        if (!known) self->traits[i] = (pv_value_range){NAN, NAN};
        if (!known || !value.term || pv_case_count(value) > MOST_VALUES) continue;
        double number = pv_value_in_model(coder, value);
        self->traits[i] = (pv_value_range){number, number};
        pv_junction_add(solver, &all, pv_is_number(coder, value, number));
    }
    return pv_junction_end(solver, &all);
}

static void add_kind(lister *self, int32_t label) {
    pv_row_kinds *kinds = self->kinds;
    pv_arena *arena = &self->prover->goals;
    self->traits[kinds->node_count].low = kinds->by_label ? label : 0;
    int32_t number =
        pv_names_add(&self->seen, self->traits, (kinds->node_count + 1) * sizeof(pv_value_range));
    arena->failed |= number < 0;
    if (number < 0 || (size_t)number < kinds->count) return;
    const pv_value_range *traits =
        pv_arena_copy(arena, self->traits, kinds->node_count * sizeof(pv_value_range));
    pv_row_kind *added = PV_PUSH(arena, kinds->items, kinds->count);
    if (added) *added = (pv_row_kind){label, traits};
}

// Among many labels most are alike, and that needs no solver.
static bool is_listed(lister *self) {
    size_t count = self->kinds->node_count;
    const pv_solver *solver = &self->prover->coder.solver;
    for (size_t i = 0; i < count; i++) {
        pv_symbolic value = self->values[i];
        if (value.term || value.known != solver->yes) return false;
        self->traits[i] = (pv_value_range){value.low, value.high};
    }
    return !self->kinds->by_label &&
           pv_names_find(&self->seen, self->traits, (count + 1) * sizeof(pv_value_range)) >= 0;
}

static bool list_label(lister *self, int32_t label, pv_goal goal) {
    pv_coder *coder = &self->prover->coder;
    pv_solver *solver = &coder->solver;
    const pv_row_kinds *kinds = self->kinds;
    pv_formula unseen = pv_encode_goal(coder, &goal);
    pv_coder_move(coder, 0, false, label);
    for (size_t i = 0; i < kinds->node_count; i++)
        self->values[i] = pv_encode_value(coder, kinds->nodes[i]);
    if (is_listed(self)) return true;
    while (kinds->count < MOST_KINDS && kinds->count * kinds->node_count < MOST_TRAITS) {
        pv_sat verdict = pv_prover_solve(self->prover, unseen, self->deadline);
        if (verdict != PV_SAT) return verdict == PV_UNSAT;
        unseen = pv_z3_and(solver, unseen, pv_z3_not(solver, read_traits(self)));
        add_kind(self, label);
    }
    return false;
}

bool pv_row_kinds_list(pv_prover *prover, pv_row_kinds *kinds, const bool *rules, double deadline) {
    pv_arena *arena = &prover->goals;
    lister self = {prover, kinds, PV_NEW(arena, pv_symbolic, kinds->node_count),
                   PV_NEW(arena, pv_value_range, kinds->node_count + 1), .deadline = deadline};
    pv_goal none = {.kind = PV_GOAL_ALL};
    bool whole = !arena->failed;
    int32_t count = (int32_t)pv_label_count(prover->space.sides[0].program);
    for (int32_t label = 0; label < count && whole; label++) {
        whole = list_label(&self, label, pv_goal_allowed(label, rules));
        // Under all the rules, so that leaving a rule out only ever adds kinds of row.
        pv_goal_add(arena, &none, pv_goal_not(pv_goal_allowed(label, NULL)));
    }
    if (whole && kinds->fallbacks) whole = list_label(&self, PV_NO_LABEL, none);
    pv_names_free(&self.seen);
    return whole && !arena->failed;
}
