// Z3, loaded on first use. Failures stick: a term that could not be made is `no`, and every later
// check answers "undecided". The connectives fold constants, so most terms never reach Z3.
#ifndef PV_PROVE_SOLVER_H
#define PV_PROVE_SOLVER_H

#include <pthread.h>
#include <z3.h>

#include "runtime/base/arena.h"

// clang-format off
#define PV_Z3_FUNCTIONS(X)                                                                         \
    X(mk_config) X(del_config) X(mk_context) X(del_context) X(set_error_handler)                   \
    X(get_error_code) X(mk_string_symbol) X(mk_params) X(params_inc_ref) X(params_dec_ref)         \
    X(params_set_bool) X(mk_simple_solver) X(mk_tactic) X(tactic_inc_ref) X(tactic_dec_ref)        \
    X(mk_solver_from_tactic) X(solver_inc_ref) X(solver_dec_ref) X(solver_set_params)              \
    X(solver_assert) X(solver_push) X(solver_pop) X(solver_check) X(solver_get_model)              \
    X(solver_interrupt) X(interrupt) X(model_inc_ref)                                              \
    X(model_dec_ref) X(model_eval) X(mk_bool_sort) X(mk_int_sort) X(mk_real_sort) X(get_sort)      \
    X(mk_fresh_const) X(mk_true) X(mk_false) X(mk_not) X(mk_and) X(mk_or) X(mk_ite) X(mk_eq)       \
    X(mk_atmost) X(mk_numeral) X(mk_le) X(mk_add) X(mk_sub) X(mk_mul) X(mk_div) X(mk_mod)          \
    X(mk_int2real) X(simplify) X(get_ast_id) X(is_numeral_ast)  X(get_numeral_decimal_string)      \
    X(get_numeral_uint64) X(mk_fpa_sort_double) X(mk_fpa_numeral_double) X(mk_fpa_rne)             \
    X(mk_fpa_rna) X(mk_fpa_rtn) X(mk_fpa_rtp) X(mk_fpa_add) X(mk_fpa_sub) X(mk_fpa_mul)            \
    X(mk_fpa_div) X(mk_fpa_sqrt) X(mk_fpa_neg) X(mk_fpa_abs) X(mk_fpa_round_to_integral)           \
    X(mk_fpa_leq) X(mk_fpa_eq) X(mk_fpa_to_ieee_bv)
// clang-format on

typedef struct pv_z3 {
#define PV_Z3_MEMBER(name) __typeof__(Z3_##name) *(name);
    PV_Z3_FUNCTIONS(PV_Z3_MEMBER)
#undef PV_Z3_MEMBER
} pv_z3;

typedef Z3_ast pv_formula; // a condition or a number

typedef enum pv_logic {
    PV_LOGIC_LINEAR,   // integers and reals; it keeps what it learns from one check to the next
    PV_LOGIC_FLOATING, // IEEE doubles
} pv_logic;

typedef enum pv_sat { PV_SAT, PV_UNSAT, PV_UNDECIDED } pv_sat;

// Interrupts a check that overruns. Z3's own timer costs more than most checks take.
typedef struct pv_watchdog {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t closing;
    double deadline; // of the latest check
    double end;      // of all checks
    bool running;
    // Z3 digests what was asserted when a check opens its scope. That can be stopped only by
    // interrupting the whole context, which is of no use afterwards.
    bool digesting, abandoned;
} pv_watchdog;

// It must not move while it is open.
typedef struct pv_solver {
    pv_z3 z3;
    Z3_context context;
    Z3_solver solver;
    Z3_model model; // from the last check that found one
    Z3_sort truth, integer, real, floating;
    pv_formula yes, no;
    pv_watchdog watchdog;
    bool failed;
} pv_solver;

// PV_ERROR_MISSING when Z3 is not installed. Close it whatever comes back.
pv_status pv_solver_open(pv_solver *solver, pv_logic logic, double end, pv_error *err);
void pv_solver_close(pv_solver *solver);

// Calls a function of Z3 that returns a term.
#define PV_Z3(solver, name, ...)                                                                   \
    pv_solver_made(solver, (solver)->z3.name((solver)->context __VA_OPT__(, ) __VA_ARGS__))
pv_formula pv_solver_made(pv_solver *solver, Z3_ast made);

pv_formula pv_z3_fresh(pv_solver *solver, Z3_sort sort);
pv_formula pv_z3_truth(const pv_solver *solver, bool truth);
pv_formula pv_z3_not(pv_solver *solver, pv_formula a);
pv_formula pv_z3_and(pv_solver *solver, pv_formula a, pv_formula b);
pv_formula pv_z3_or(pv_solver *solver, pv_formula a, pv_formula b);
pv_formula pv_z3_implies(pv_solver *solver, pv_formula a, pv_formula b);
pv_formula pv_z3_iff(pv_solver *solver, pv_formula a, pv_formula b);
// A condition or a number.
pv_formula pv_z3_if(pv_solver *solver, pv_formula condition, pv_formula then, pv_formula otherwise);

// A long `and`, or a long `or` if `any`. Starts as `{.any = ...}`.
typedef struct pv_junction {
    bool any;
    bool settled; // by a part that is constant, so that the rest need not be made
    pv_formula *parts;
    size_t count, capacity;
} pv_junction;

void pv_junction_add(pv_solver *solver, pv_junction *chain, pv_formula part);
// Both free the chain. The second needs `any`, and a chain with no part that is always true.
pv_formula pv_junction_end(pv_solver *solver, pv_junction *chain);
pv_formula pv_junction_at_most(pv_solver *solver, pv_junction *chain, size_t most);

// Arithmetic with no rounding. A numeral is exactly its double, and an integer if that is whole.
pv_formula pv_z3_numeral(pv_solver *solver, double number);
pv_formula pv_z3_plus(pv_solver *solver, pv_formula a, pv_formula b);
pv_formula pv_z3_minus(pv_solver *solver, pv_formula a, pv_formula b);
pv_formula pv_z3_times(pv_solver *solver, pv_formula a, pv_formula b);
pv_formula pv_z3_over(pv_solver *solver, pv_formula a, pv_formula b);
// These two also compare floating-point terms.
pv_formula pv_z3_at_most(pv_solver *solver, pv_formula a, pv_formula b);
pv_formula pv_z3_equal(pv_solver *solver, pv_formula a, pv_formula b);

void pv_solver_assert(pv_solver *solver, pv_formula formula);
// Whether the goal can hold with all that was asserted. `deadline` is on pv_now's clock.
pv_sat pv_solver_check(pv_solver *solver, pv_formula goal, double deadline);

// What the model says.
bool pv_solver_says(pv_solver *solver, pv_formula condition);
// The nearest double.
double pv_solver_number(pv_solver *solver, pv_formula number);

#endif
