// Z3's terms and checks, with constants folded and a watchdog on the clock.
#include "compiler/prove/solver.h"

#include <math.h>
#include <stdio.h>

#include "runtime/base/job.h"
#include "runtime/base/library.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"

enum { WATCH_NANOSECONDS = 20000000 };

#define SYMBOL(name) {"Z3_" #name, offsetof(pv_z3, name)},
static const pv_imported symbols[] = {PV_Z3_FUNCTIONS(SYMBOL)};
static const char *const files[] = {"libz3.so.4", "libz3.so", NULL};
static const pv_library library = {"proving", "libz3-4", files, symbols, PV_COUNT(symbols)};

static Z3_solver new_solver(pv_solver *solver, pv_logic logic) {
    const pv_z3 *z3 = &solver->z3;
    if (logic == PV_LOGIC_LINEAR) {
        Z3_solver made = z3->mk_simple_solver(solver->context);
        if (made) z3->solver_inc_ref(solver->context, made);
        return made;
    }
    Z3_tactic tactic = z3->mk_tactic(solver->context, "qffp");
    if (!tactic) return NULL;
    z3->tactic_inc_ref(solver->context, tactic);
    Z3_solver made = z3->mk_solver_from_tactic(solver->context, tactic);
    if (made) z3->solver_inc_ref(solver->context, made);
    z3->tactic_dec_ref(solver->context, tactic);
    return made;
}

// An interrupt between two checks does nothing.
static void *watch(void *context) {
    pv_solver *solver = context;
    pv_watchdog *watchdog = &solver->watchdog;
    pthread_mutex_lock(&watchdog->lock);
    while (watchdog->running) {
        if (pv_now() > watchdog->deadline)
            solver->z3.solver_interrupt(solver->context, solver->solver);
        if (watchdog->digesting && pv_now() > watchdog->end) {
            watchdog->abandoned = true;
            solver->z3.interrupt(solver->context);
        }
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        long nanoseconds = now.tv_nsec + WATCH_NANOSECONDS;
        struct timespec soon = {now.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
        pthread_cond_timedwait(&watchdog->closing, &watchdog->lock, &soon);
    }
    pthread_mutex_unlock(&watchdog->lock);
    return NULL;
}

pv_status pv_solver_open(pv_solver *solver, pv_logic logic, double end, pv_error *err) {
    *solver = (pv_solver){0};
    PV_TRY(pv_library_load(&library, &solver->z3, err));
    const pv_z3 *z3 = &solver->z3;
    Z3_config config = z3->mk_config();
    if (!config) return pv_fail_memory(err);
    solver->context = z3->mk_context(config);
    z3->del_config(config);
    if (!solver->context) return pv_fail_memory(err);
    z3->set_error_handler(solver->context, NULL); // The default one exits.
    solver->truth = z3->mk_bool_sort(solver->context);
    solver->integer = z3->mk_int_sort(solver->context);
    solver->real = z3->mk_real_sort(solver->context);
    solver->floating = z3->mk_fpa_sort_double(solver->context);
    solver->yes = z3->mk_true(solver->context);
    solver->no = z3->mk_false(solver->context);
    solver->solver = new_solver(solver, logic);
    bool ready = solver->truth && solver->integer && solver->real && solver->floating &&
                 solver->yes && solver->no && solver->solver;
    Z3_params params = ready ? z3->mk_params(solver->context) : NULL;
    if (!params) return pv_fail_memory(err);
    // Left to itself, Z3 takes over the host's handling of Ctrl-C.
    z3->params_inc_ref(solver->context, params);
    z3->params_set_bool(solver->context, params, z3->mk_string_symbol(solver->context, "ctrl_c"),
                        false);
    z3->solver_set_params(solver->context, solver->solver, params);
    z3->params_dec_ref(solver->context, params);

    solver->watchdog = (pv_watchdog){.lock = PTHREAD_MUTEX_INITIALIZER,
                                     .closing = PTHREAD_COND_INITIALIZER,
                                     .deadline = INFINITY,
                                     .end = end,
                                     .running = true};
    if (pthread_create(&solver->watchdog.thread, NULL, watch, solver) == 0) return PV_OK;
    solver->watchdog.running = false;
    return pv_fail(err, PV_ERROR_LIMIT,
                   "cannot start the thread that keeps proofs to their time limit");
}

void pv_solver_close(pv_solver *solver) {
    pv_watchdog *watchdog = &solver->watchdog;
    if (watchdog->running) {
        pthread_mutex_lock(&watchdog->lock);
        watchdog->running = false;
        pthread_cond_signal(&watchdog->closing);
        pthread_mutex_unlock(&watchdog->lock);
        pthread_join(watchdog->thread, NULL);
    }
    if (solver->model) solver->z3.model_dec_ref(solver->context, solver->model);
    if (solver->solver) solver->z3.solver_dec_ref(solver->context, solver->solver);
    if (solver->context) solver->z3.del_context(solver->context);
    *solver = (pv_solver){0};
}

pv_formula pv_solver_made(pv_solver *solver, Z3_ast made) {
    solver->failed |= !made && !solver->watchdog.abandoned;
    return made ? made : solver->no;
}

pv_formula pv_z3_fresh(pv_solver *solver, Z3_sort sort) {
    return PV_Z3(solver, mk_fresh_const, "v", sort);
}

pv_formula pv_z3_truth(const pv_solver *solver, bool truth) {
    return truth ? solver->yes : solver->no;
}

pv_formula pv_z3_not(pv_solver *solver, pv_formula a) {
    if (a == solver->yes || a == solver->no) return pv_z3_truth(solver, a == solver->no);
    return PV_Z3(solver, mk_not, a);
}

pv_formula pv_z3_and(pv_solver *solver, pv_formula a, pv_formula b) {
    if (a == solver->no || b == solver->yes || a == b) return a;
    if (b == solver->no || a == solver->yes) return b;
    return PV_Z3(solver, mk_and, 2, (Z3_ast[]){a, b});
}

pv_formula pv_z3_or(pv_solver *solver, pv_formula a, pv_formula b) {
    if (a == solver->yes || b == solver->no || a == b) return a;
    if (b == solver->yes || a == solver->no) return b;
    return PV_Z3(solver, mk_or, 2, (Z3_ast[]){a, b});
}

pv_formula pv_z3_implies(pv_solver *solver, pv_formula a, pv_formula b) {
    return a == b ? solver->yes : pv_z3_or(solver, pv_z3_not(solver, a), b);
}

pv_formula pv_z3_iff(pv_solver *solver, pv_formula a, pv_formula b) {
    return pv_z3_and(solver, pv_z3_implies(solver, a, b), pv_z3_implies(solver, b, a));
}

static Z3_sort sort_of(const pv_solver *solver, pv_formula a) {
    return solver->z3.get_sort(solver->context, a);
}

static pv_formula as_real(pv_solver *solver, pv_formula a) {
    return sort_of(solver, a) == solver->integer ? PV_Z3(solver, mk_int2real, a) : a;
}

// Left to itself, Z3 may round the real one down to match the integer.
static const Z3_ast *same_sort(pv_solver *solver, Z3_ast pair[2]) {
    if (sort_of(solver, pair[0]) != sort_of(solver, pair[1])) {
        pair[0] = as_real(solver, pair[0]);
        pair[1] = as_real(solver, pair[1]);
    }
    return pair;
}

pv_formula pv_z3_if(pv_solver *solver, pv_formula condition, pv_formula then,
                    pv_formula otherwise) {
    if (condition == solver->yes || then == otherwise) return then;
    if (condition == solver->no) return otherwise;
    Z3_ast pair[] = {then, otherwise};
    same_sort(solver, pair);
    return PV_Z3(solver, mk_ite, condition, pair[0], pair[1]);
}

void pv_junction_add(pv_solver *solver, pv_junction *chain, pv_formula part) {
    if (part == pv_z3_truth(solver, !chain->any)) return;
    if (part == pv_z3_truth(solver, chain->any)) {
        chain->settled = true;
    } else if (PV_RESERVE(chain->parts, chain->capacity, chain->count + 1)) {
        chain->parts[chain->count++] = part;
    } else {
        solver->failed = true;
    }
}

pv_formula pv_junction_end(pv_solver *solver, pv_junction *chain) {
    pv_formula whole;
    if (chain->settled || chain->count == 0) {
        whole = pv_z3_truth(solver, chain->settled == chain->any);
    } else if (chain->count == 1) {
        whole = chain->parts[0];
    } else if (chain->any) {
        whole = PV_Z3(solver, mk_or, (unsigned)chain->count, chain->parts);
    } else {
        whole = PV_Z3(solver, mk_and, (unsigned)chain->count, chain->parts);
    }
    free(chain->parts);
    return whole;
}

pv_formula pv_junction_at_most(pv_solver *solver, pv_junction *chain, size_t most) {
    pv_formula whole = solver->yes;
    if (chain->count > most)
        whole = PV_Z3(solver, mk_atmost, (unsigned)chain->count, chain->parts, (unsigned)most);
    free(chain->parts);
    return whole;
}

pv_formula pv_z3_numeral(pv_solver *solver, double number) {
    char digits[400];
    if (number == floor(number)) {
        snprintf(digits, sizeof digits, "%.0f", number + 0.0);
        return PV_Z3(solver, mk_numeral, digits, solver->integer);
    }
    int shift = 0;
    while (number != floor(number) && shift < 1000) number *= 2, shift++;
    if (number != floor(number)) { // The whole denominator would overflow a double.
        pv_formula scale = pv_z3_numeral(solver, ldexp(1, shift));
        return PV_Z3(solver, simplify, pv_z3_over(solver, pv_z3_numeral(solver, number), scale));
    }
    snprintf(digits, sizeof digits, "%.0f/%.0f", number, ldexp(1, shift));
    return PV_Z3(solver, mk_numeral, digits, solver->real);
}

pv_formula pv_z3_plus(pv_solver *solver, pv_formula a, pv_formula b) {
    return PV_Z3(solver, mk_add, 2, same_sort(solver, (Z3_ast[]){a, b}));
}

pv_formula pv_z3_minus(pv_solver *solver, pv_formula a, pv_formula b) {
    return PV_Z3(solver, mk_sub, 2, same_sort(solver, (Z3_ast[]){a, b}));
}

pv_formula pv_z3_times(pv_solver *solver, pv_formula a, pv_formula b) {
    return PV_Z3(solver, mk_mul, 2, same_sort(solver, (Z3_ast[]){a, b}));
}

pv_formula pv_z3_over(pv_solver *solver, pv_formula a, pv_formula b) {
    return PV_Z3(solver, mk_div, as_real(solver, a), as_real(solver, b));
}

pv_formula pv_z3_at_most(pv_solver *solver, pv_formula a, pv_formula b) {
    if (sort_of(solver, a) == solver->floating) return PV_Z3(solver, mk_fpa_leq, a, b);
    Z3_ast pair[] = {a, b};
    same_sort(solver, pair);
    return PV_Z3(solver, mk_le, pair[0], pair[1]);
}

pv_formula pv_z3_equal(pv_solver *solver, pv_formula a, pv_formula b) {
    if (sort_of(solver, a) == solver->floating) return PV_Z3(solver, mk_fpa_eq, a, b);
    Z3_ast pair[] = {a, b};
    same_sort(solver, pair);
    return a == b ? solver->yes : PV_Z3(solver, mk_eq, pair[0], pair[1]);
}

void pv_solver_assert(pv_solver *solver, pv_formula formula) {
    if (solver->failed || solver->watchdog.abandoned || formula == solver->yes) return;
    solver->z3.solver_assert(solver->context, solver->solver, formula);
    solver->failed = solver->z3.get_error_code(solver->context) != Z3_OK;
}

pv_sat pv_solver_check(pv_solver *solver, pv_formula goal, double deadline) {
    const pv_z3 *z3 = &solver->z3;
    if (goal == solver->no && !solver->failed) return PV_UNSAT;
    if (pv_now() >= deadline || solver->failed) return PV_UNDECIDED;
    pthread_mutex_lock(&solver->watchdog.lock);
    solver->watchdog.deadline = deadline;
    solver->watchdog.digesting = true;
    pthread_mutex_unlock(&solver->watchdog.lock);
    z3->solver_push(solver->context, solver->solver);
    pthread_mutex_lock(&solver->watchdog.lock);
    solver->watchdog.digesting = false;
    pthread_mutex_unlock(&solver->watchdog.lock);
    if (solver->watchdog.abandoned) return PV_UNDECIDED;
    solver->failed = z3->get_error_code(solver->context) != Z3_OK;
    pv_solver_assert(solver, goal);
    if (solver->failed) return PV_UNDECIDED;
    Z3_lbool answer = z3->solver_check(solver->context, solver->solver);
    if (answer == Z3_L_TRUE) {
        if (solver->model) z3->model_dec_ref(solver->context, solver->model);
        solver->model = z3->solver_get_model(solver->context, solver->solver);
        if (solver->model) z3->model_inc_ref(solver->context, solver->model);
    }
    z3->solver_pop(solver->context, solver->solver, 1);
    if (answer == Z3_L_FALSE) return PV_UNSAT;
    return answer == Z3_L_TRUE && solver->model ? PV_SAT : PV_UNDECIDED;
}

static pv_formula evaluate(pv_solver *solver, pv_formula formula) {
    Z3_ast value = NULL;
    solver->z3.model_eval(solver->context, solver->model, formula, true, &value);
    return pv_solver_made(solver, value);
}

bool pv_solver_says(pv_solver *solver, pv_formula condition) {
    return evaluate(solver, condition) == solver->yes;
}

double pv_solver_number(pv_solver *solver, pv_formula number) {
    enum { DIGITS = 345 }; // enough to tell the smallest doubles apart
    pv_formula value = evaluate(solver, number);
    if (sort_of(solver, value) == solver->floating) {
        uint64_t bits = 0;
        double result;
        value = PV_Z3(solver, simplify, PV_Z3(solver, mk_fpa_to_ieee_bv, value));
        solver->z3.get_numeral_uint64(solver->context, value, &bits);
        memcpy(&result, &bits, sizeof result);
        return result + 0.0;
    }
    if (solver->failed || !solver->z3.is_numeral_ast(solver->context, value)) return 0;
    const char *digits = solver->z3.get_numeral_decimal_string(solver->context, value, DIGITS);
    return digits ? pv_parse_double(digits, NULL) + 0.0 : 0;
}
