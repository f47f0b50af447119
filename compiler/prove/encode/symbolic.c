// Numbers and texts that the solver chooses, and comparisons between them.
#include <float.h>
#include <math.h>

#include "compiler/prove/encode/encoder.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"

pv_symbolic pv_symbolic_constant(const pv_coder *coder, double number) {
    if (!isfinite(number)) return (pv_symbolic){.known = coder->solver.no, .whole = true};
    return (pv_symbolic){.known = coder->solver.yes,
                         .low = number + 0.0,
                         .high = number + 0.0,
                         .whole = number == floor(number)};
}

pv_formula pv_term_of(pv_coder *coder, pv_symbolic value) {
    pv_solver *solver = &coder->solver;
    if (value.term) return value.term;
    if (!coder->floating) return pv_z3_numeral(solver, value.low);
    return PV_Z3(solver, mk_fpa_numeral_double, value.low, solver->floating);
}

pv_formula pv_fresh_condition(pv_coder *coder) {
    return pv_z3_fresh(&coder->solver, coder->solver.truth);
}

pv_symbolic pv_fresh_number(pv_coder *coder, double low, double high, bool whole) {
    pv_solver *solver = &coder->solver;
    if (whole) low = ceil(low), high = floor(high);
    if (low >= high) return pv_symbolic_constant(coder, low);
    Z3_sort sort = coder->floating ? solver->floating : whole ? solver->integer : solver->real;
    pv_formula term = pv_z3_fresh(solver, sort);
    // The ends of the doubles slow the solver down, so they wait until a model oversteps them.
    if (coder->floating || low > -DBL_MAX)
        pv_solver_assert(
            solver,
            pv_z3_at_most(solver, pv_term_of(coder, pv_symbolic_constant(coder, low)), term));
    if (coder->floating || high < DBL_MAX)
        pv_solver_assert(
            solver,
            pv_z3_at_most(solver, term, pv_term_of(coder, pv_symbolic_constant(coder, high))));
    if (coder->floating && whole) {
        pv_formula down = PV_Z3(solver, mk_fpa_round_to_integral, PV_Z3(solver, mk_fpa_rtn), term);
        pv_solver_assert(solver, pv_z3_equal(solver, term, down));
    }
    return (pv_symbolic){solver->yes, term, low, high, .whole = whole};
}

pv_symbolic pv_fresh_text(pv_coder *coder) {
    return pv_fresh_number(coder, -DBL_MAX, DBL_MAX, false);
}

static void note_threshold(pv_coder *coder, pv_symbolic value, pv_symbolic bound) {
    if (bound.term || coder->probing) return;
    uint64_t key[2] = {(uintptr_t)value.term};
    memcpy(&key[1], &bound.low, sizeof bound.low);
    pv_symbolic *seen = pv_coder_stored(coder, key, PV_COUNT(key));
    pv_threshold *added =
        seen->known ? NULL : PV_PUSH(&coder->arena, coder->thresholds, coder->threshold_count);
    if (added) *added = (pv_threshold){value.term, bound.low};
    seen->known = coder->solver.yes;
}

pv_formula pv_is_at_most(pv_coder *coder, pv_symbolic a, pv_symbolic b) {
    pv_solver *solver = &coder->solver;
    if (a.high <= b.low || (a.term && a.term == b.term)) return solver->yes;
    if (a.low > b.high) return solver->no;
    if (a.whole && !b.term) b = pv_symbolic_constant(coder, floor(b.low));
    if (b.whole && !a.term) a = pv_symbolic_constant(coder, ceil(a.low));
    note_threshold(coder, a, b);
    note_threshold(coder, b, a);
    if (a.origin) pv_coder_tie(coder, a, b, true);
    if (b.origin) pv_coder_tie(coder, b, a, false);
    return pv_z3_at_most(solver, pv_term_of(coder, a), pv_term_of(coder, b));
}

pv_formula pv_is_within(pv_coder *coder, pv_symbolic a, double low, double high) {
    return pv_z3_and(&coder->solver, pv_is_at_most(coder, pv_symbolic_constant(coder, low), a),
                     pv_is_at_most(coder, a, pv_symbolic_constant(coder, high)));
}

static bool may_be(const pv_coder *coder, pv_symbolic a, double number) {
    pv_text text = a.filled ? pv_string_of(coder, number) : (pv_text){0};
    if (text.data && text.size == 0) return false;
    if (a.whole && number != floor(number)) return false;
    return !a.members || pv_set_has(a.members, number);
}

pv_formula pv_is_equal(pv_coder *coder, pv_symbolic a, pv_symbolic b) {
    pv_solver *solver = &coder->solver;
    if (a.high < b.low || b.high < a.low) return solver->no;
    if (a.term == b.term) return solver->yes;
    if (!a.term || (b.term && b.term < a.term)) return pv_is_equal(coder, b, a);
    if (!b.term && !may_be(coder, a, b.low)) return solver->no;
    if (b.term) pv_coder_mention(coder, a);
    if (b.term || pv_string_of(coder, b.low).data) pv_coder_mention(coder, b);
    if (a.origin || b.origin)
        return pv_z3_and(solver, pv_is_at_most(coder, a, b), pv_is_at_most(coder, b, a));
    return pv_z3_equal(solver, a.term, pv_term_of(coder, b));
}

void pv_coder_mention(pv_coder *coder, pv_symbolic value) {
    uint64_t key[3];
    pv_symbolic_key(value, key);
    coder->arena.failed |= pv_names_add(&coder->mentioned, key + 1, 2 * sizeof *key) < 0;
}

bool pv_coder_mentions(const pv_coder *coder, pv_symbolic value) {
    uint64_t key[3];
    pv_symbolic_key(value, key);
    return pv_names_find(&coder->mentioned, key + 1, 2 * sizeof *key) >= 0;
}

pv_formula pv_is_number(pv_coder *coder, pv_symbolic a, double number) {
    return pv_is_equal(coder, a, pv_symbolic_constant(coder, number));
}

pv_formula pv_is_member(pv_coder *coder, pv_symbolic a, const pv_set *set) {
    if (!a.term) return pv_z3_truth(&coder->solver, pv_set_has(set, a.low));
    pv_junction any = {.any = true};
    for (size_t first = 0, last = 0; first < set->count; first = ++last) {
        const double *members = set->members;
        while (a.whole && last + 1 < set->count && members[last + 1] - members[last] == 1) last++;
        pv_junction_add(&coder->solver, &any,
                        first == last ? pv_is_number(coder, a, members[first])
                                      : pv_is_within(coder, a, members[first], members[last]));
    }
    return pv_coder_end_junction(coder, &any);
}

size_t pv_case_count(pv_symbolic value) {
    if (!value.term) return 1;
    if (value.members) return value.members->count;
    bool few = value.whole && value.high - value.low < PV_MOST_CASES && fabs(value.low) < 0x1p52;
    return few ? (size_t)(value.high - value.low) + 1 : SIZE_MAX;
}

double pv_case_at(pv_symbolic value, size_t index) {
    return value.term && value.members ? value.members->members[index] : value.low + (double)index;
}

pv_set pv_set_sort(double *numbers, size_t count) {
    size_t known = 0, kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(numbers[i])) numbers[known++] = numbers[i];
    }
    if (known) qsort(numbers, known, sizeof *numbers, pv_compare_doubles);
    for (size_t i = 0; i < known; i++) {
        if (kept == 0 || numbers[kept - 1] != numbers[i]) numbers[kept++] = numbers[i];
    }
    return (pv_set){numbers, kept};
}

static const pv_set *cases_of_both(pv_coder *coder, pv_symbolic a, pv_symbolic b) {
    size_t first = pv_case_count(a), second = pv_case_count(b);
    if (first > PV_MOST_CASES || second > PV_MOST_CASES - first) return NULL;
    double *numbers = PV_NEW(&coder->arena, double, first + second);
    pv_set *set = PV_NEW(&coder->arena, pv_set, 1);
    if (coder->arena.failed) return NULL;
    for (size_t i = 0; i < first; i++) numbers[i] = pv_case_at(a, i);
    for (size_t i = 0; i < second; i++) numbers[first + i] = pv_case_at(b, i);
    *set = pv_set_sort(numbers, first + second);
    return set;
}

pv_symbolic pv_symbolic_either(pv_coder *coder, pv_formula condition, pv_symbolic a,
                               pv_symbolic b) {
    pv_solver *solver = &coder->solver;
    if (condition == solver->yes) return a;
    if (condition == solver->no) return b;
    pv_formula known = pv_z3_if(solver, condition, a.known, b.known);
    if (a.known == solver->no || b.known == solver->no || (a.term == b.term && a.low == b.low)) {
        pv_symbolic only = a.known == solver->no ? b : a;
        only.known = known;
        return only;
    }
    pv_formula term = pv_z3_if(solver, condition, pv_term_of(coder, a), pv_term_of(coder, b));
    return (pv_symbolic){known,
                         term,
                         fmin(a.low, b.low),
                         fmax(a.high, b.high),
                         cases_of_both(coder, a, b),
                         a.cells | b.cells,
                         .whole = a.whole && b.whole};
}

void pv_symbolic_key(pv_symbolic value, uint64_t *key) {
    key[0] = (uintptr_t)value.known;
    key[1] = (uintptr_t)value.term;
    memcpy(&key[2], &value.low, sizeof value.low);
}

pv_symbolic *pv_coder_stored(pv_coder *coder, const uint64_t *key, size_t count) {
    int32_t number = pv_names_add(&coder->keys, key, count * sizeof *key);
    if (number >= 0 && (size_t)number == coder->stored_count && !coder->arena.failed)
        PV_PUSH(&coder->arena, coder->stored, coder->stored_count);
    coder->arena.failed |= number < 0;
    if (!coder->arena.failed) return &coder->stored[number];
    coder->spare = pv_symbolic_constant(coder, NAN);
    return &coder->spare;
}

void pv_coder_assert(pv_coder *coder, pv_formula condition, pv_formula consequence) {
    pv_solver_assert(&coder->solver, pv_z3_implies(&coder->solver, condition, consequence));
}

double pv_value_in_model(pv_coder *coder, pv_symbolic value) {
    if (!pv_solver_says(&coder->solver, value.known)) return NAN;
    if (!value.term) return value.low;
    return fmax(value.low, fmin(value.high, pv_solver_number(&coder->solver, value.term)));
}
