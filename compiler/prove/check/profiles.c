// Lists the kinds of row that limits tell apart, by asking the solver for one that is not yet
// listed.
#include <math.h>

#include "compiler/prove/check/tally.h"

enum { MOST_PROFILES = 2000, MOST_TRAITS = 1000000, MOST_VALUES = 32 };

typedef struct lister {
    pv_prover *prover;
    pv_profiles *profiles;
    pv_symbolic *values; // by column, for the label in hand
    pv_trait *traits;    // likewise, and one more for the label
    pv_names seen;
    double deadline;
} lister;

void pv_profiles_watch(pv_prover *prover, pv_profiles *profiles, pv_node_id node) {
    if (!profiles->columns)
        profiles->columns =
            PV_NEW(&prover->goals, uint32_t, prover->space.sides[0].program->node_count);
    if (node == PV_NONE || prover->goals.failed || profiles->columns[node]) return;
    pv_node_id *added = PV_PUSH(&prover->goals, profiles->nodes, profiles->node_count);
    if (added) *added = node, profiles->columns[node] = (uint32_t)profiles->node_count;
}

// Reads the traits off the model, and returns the formula that says that a row has them.
static pv_formula read_traits(lister *self) {
    pv_coder *coder = &self->prover->coder;
    pv_solver *solver = &coder->solver;
    pv_junction all = {0};
    for (size_t i = 0; i < self->profiles->node_count; i++) {
        pv_symbolic value = self->values[i];
        self->traits[i] = (pv_trait){value.low, value.high};
        bool known = value.known == solver->yes || pv_solver_says(solver, value.known);
        pv_junction_add(solver, &all, known ? value.known : pv_z3_not(solver, value.known));
        if (!known) self->traits[i] = (pv_trait){NAN, NAN};
        if (!known || !value.term || pv_case_count(value) > MOST_VALUES) continue;
        double number = pv_value_in_model(coder, value);
        self->traits[i] = (pv_trait){number, number};
        pv_junction_add(solver, &all, pv_is_number(coder, value, number));
    }
    return pv_junction_end(solver, &all);
}

static void add_profile(lister *self, int32_t label) {
    pv_profiles *profiles = self->profiles;
    pv_arena *arena = &self->prover->goals;
    self->traits[profiles->node_count].low = profiles->by_label ? label : 0;
    int32_t number =
        pv_names_add(&self->seen, self->traits, (profiles->node_count + 1) * sizeof(pv_trait));
    arena->failed |= number < 0;
    if (number < 0 || (size_t)number < profiles->count) return;
    const pv_trait *traits =
        pv_arena_copy(arena, self->traits, profiles->node_count * sizeof(pv_trait));
    pv_profile *added = PV_PUSH(arena, profiles->items, profiles->count);
    if (added) *added = (pv_profile){label, traits};
}

// Among many labels most are alike, and that needs no solver.
static bool is_listed(lister *self) {
    size_t count = self->profiles->node_count;
    const pv_solver *solver = &self->prover->coder.solver;
    for (size_t i = 0; i < count; i++) {
        pv_symbolic value = self->values[i];
        if (value.term || value.known != solver->yes) return false;
        self->traits[i] = (pv_trait){value.low, value.high};
    }
    return !self->profiles->by_label &&
           pv_names_find(&self->seen, self->traits, (count + 1) * sizeof(pv_trait)) >= 0;
}

static bool list_label(lister *self, int32_t label, pv_goal goal) {
    pv_coder *coder = &self->prover->coder;
    pv_solver *solver = &coder->solver;
    const pv_profiles *profiles = self->profiles;
    pv_formula unseen = pv_encode_goal(coder, &goal);
    pv_coder_move(coder, 0, false, label);
    for (size_t i = 0; i < profiles->node_count; i++)
        self->values[i] = pv_encode_value(coder, profiles->nodes[i]);
    if (is_listed(self)) return true;
    while (profiles->count < MOST_PROFILES &&
           profiles->count * profiles->node_count < MOST_TRAITS) {
        pv_sat verdict = pv_prover_solve(self->prover, unseen, self->deadline);
        if (verdict != PV_SAT) return verdict == PV_UNSAT;
        unseen = pv_z3_and(solver, unseen, pv_z3_not(solver, read_traits(self)));
        add_profile(self, label);
    }
    return false;
}

bool pv_profiles_list(pv_prover *prover, pv_profiles *profiles, const bool *rules,
                      double deadline) {
    pv_arena *arena = &prover->goals;
    lister self = {prover, profiles, PV_NEW(arena, pv_symbolic, profiles->node_count),
                   PV_NEW(arena, pv_trait, profiles->node_count + 1), .deadline = deadline};
    pv_goal none = {.kind = PV_GOAL_ALL};
    bool whole = !arena->failed;
    int32_t count = (int32_t)pv_label_count(prover->space.sides[0].program);
    for (int32_t label = 0; label < count && whole; label++) {
        whole = list_label(&self, label, pv_goal_allowed(label, rules));
        // Under all the rules, so that leaving a rule out only ever adds kinds of row.
        pv_goal_add(arena, &none, pv_goal_not(pv_goal_allowed(label, NULL)));
    }
    if (whole && profiles->fallbacks) whole = list_label(&self, PV_NO_LABEL, none);
    pv_names_free(&self.seen);
    return whole && !arena->failed;
}
