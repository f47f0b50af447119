// Arithmetic on doubles, told to a solver that knows only exact numbers.
//
// Rounding never reverses an order. So for a function of one value, `f(x) <= c` is a threshold on
// x, which bisection finds to the last bit. A sum or multiple lies within one rounding of its exact
// value, and on the same side of every double. Of the rest little more than the sign is said.
#include <float.h>
#include <math.h>

#include "compiler/prove/encode/encoder.h"
#include "runtime/base/calendar.h"
#include "runtime/base/text.h"

typedef struct span {
    double low, high;
} span;

// The result, or the infinity on the side where it became unknown.
static double extended(pv_coder *coder, const pv_operation *operation, double a, double b) {
    double result = pv_coder_compute(coder, operation, (double[3]){a, b});
    if (!isnan(result)) return result;
    switch (operation->op) {
    case PV_OP_ADD: return a + b;
    case PV_OP_SUBTRACT: return a - b;
    case PV_OP_MULTIPLY: return a * b;
    case PV_OP_DIVIDE: return (a < 0) == (b < 0) ? INFINITY : -INFINITY;
    case PV_OP_YEARS_BETWEEN: return a < b ? INFINITY : -INFINITY;
    case PV_OP_ADD_MONTHS:
        return (a < PV_FIRST_DAY || a >= PV_LAST_DAY + 1 ? a : b) > 0 ? INFINITY : -INFINITY;
    default: return a + b > 0 ? INFINITY : -INFINITY;
    }
}

static bool is_monotone(pv_op op) {
    return pv_ops[op].traits & (PV_RISES | PV_TURNS);
}

// The one value that the application depends on, if it is monotonic on either side of zero.
static const pv_symbolic *sole_argument(const pv_application *application) {
    const pv_symbolic *args = application->args;
    pv_op op = application->operation.op;
    if (!is_monotone(op)) return NULL;
    if (args[0].term == args[1].term && op != PV_OP_YEARS_BETWEEN) return args;
    return !args[1].term ? &args[0] : !args[0].term ? &args[1] : NULL;
}

static double value_at(pv_coder *coder, const pv_application *application, double x) {
    const pv_symbolic *args = application->args;
    return extended(coder, &application->operation, args[0].term ? x : args[0].low,
                    args[1].term ? x : args[1].low);
}

// Stretches of the argument on which the function is monotonic. Some may be empty.
static size_t split(const pv_application *application, pv_symbolic x, span pieces[3]) {
    pv_op op = application->operation.op;
    bool turns = op == PV_OP_ABS ||
                 (application->args[1].term && (op == PV_OP_DIVIDE || op == PV_OP_MULTIPLY));
    double step = x.whole ? 1 : DBL_TRUE_MIN;
    pieces[0] = (span){x.low, turns ? fmin(x.high, -step) : x.high};
    pieces[1] = (span){fmax(x.low, 0), fmin(x.high, 0)};
    pieces[2] = (span){fmax(x.low, step), x.high};
    return turns ? 3 : 1;
}

// Doubles in order, as integers; and back.
static int64_t rank_of(double number) {
    int64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits < 0 ? INT64_MIN - bits : bits;
}

static double number_at(int64_t rank) {
    int64_t bits = rank < 0 ? INT64_MIN - rank : rank;
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static pv_formula piece_at_most(pv_coder *coder, const pv_application *application, pv_symbolic x,
                                span piece, double bound) {
    if (piece.low > piece.high) return coder->solver.no;
    bool starts_in = value_at(coder, application, piece.low) <= bound;
    if (starts_in == (value_at(coder, application, piece.high) <= bound))
        return starts_in ? pv_is_within(coder, x, piece.low, piece.high) : coder->solver.no;
    int64_t left = rank_of(piece.low), right = rank_of(piece.high);
    while (left + 1 < right) {
        int64_t middle = left + (int64_t)(((uint64_t)right - (uint64_t)left) / 2);
        bool in = value_at(coder, application, number_at(middle)) <= bound;
        if (in == starts_in)
            left = middle;
        else
            right = middle;
    }
    // Both directions use one threshold, so that no real number falls between them.
    pv_formula before = pv_is_at_most(coder, x, pv_symbolic_constant(coder, number_at(left)));
    return pv_z3_and(&coder->solver, pv_is_within(coder, x, piece.low, piece.high),
                     starts_in ? before : pv_z3_not(&coder->solver, before));
}

static pv_formula function_at_most(pv_coder *coder, const pv_application *application,
                                   double bound) {
    pv_symbolic x = *sole_argument(application);
    span pieces[3];
    pv_junction any = {.any = true};
    for (size_t i = 0, count = split(application, x, pieces); i < count; i++)
        pv_junction_add(&coder->solver, &any,
                        piece_at_most(coder, application, x, pieces[i], bound));
    return pv_junction_end(&coder->solver, &any);
}

static pv_formula in_order(pv_solver *solver, pv_formula a, pv_formula b, bool at_most) {
    return at_most ? pv_z3_at_most(solver, a, b) : pv_z3_at_most(solver, b, a);
}

// A quotient is not linear, but which side of a constant it lies on is.
static void tie_quotient(pv_coder *coder, const pv_application *application, double bound) {
    pv_solver *solver = &coder->solver;
    pv_formula top = application->args[0].term, bottom = application->args[1].term;
    pv_formula limit = pv_z3_numeral(solver, bound), level = pv_z3_times(solver, limit, bottom);
    for (int i = 0; i < 4; i++) {
        bool negative = i / 2, at_most = i % 2;
        pv_formula sign = in_order(solver, bottom, pv_z3_numeral(solver, 0), negative);
        pv_formula side = in_order(solver, top, level, at_most != negative);
        pv_coder_assert(coder,
                        pv_z3_and(solver, application->result.known, pv_z3_and(solver, sign, side)),
                        in_order(solver, application->result.term, limit, at_most));
    }
}

void pv_coder_tie(pv_coder *coder, pv_symbolic result, pv_symbolic bound, bool at_most) {
    pv_solver *solver = &coder->solver;
    uint64_t key[5] = {result.origin, at_most};
    pv_symbolic_key(bound, key + 2);
    pv_symbolic *done = pv_coder_stored(coder, key, PV_COUNT(key));
    if (done->known) return;
    done->known = solver->yes;
    const pv_application *application = &coder->applications[result.origin - 1];
    pv_formula known = pv_z3_and(solver, application->result.known, bound.known);
    pv_formula limit = pv_term_of(coder, bound);
    if (!bound.term && sole_argument(application)) {
        pv_formula below = function_at_most(coder, application,
                                            at_most ? bound.low : nextafter(bound.low, -INFINITY));
        pv_coder_assert(coder, known,
                        pv_z3_iff(solver, in_order(solver, result.term, limit, at_most),
                                  at_most ? below : pv_z3_not(solver, below)));
        return;
    }
    if (!bound.term && application->operation.op == PV_OP_DIVIDE) {
        double next = nextafter(bound.low, at_most ? INFINITY : -INFINITY);
        tie_quotient(coder, application, bound.low);
        if (isnormal(next)) tie_quotient(coder, application, next);
    }
    if (!application->unrounded) return;
    pv_op op = application->operation.op;
    if (!bound.term && bound.low == 0 && (op == PV_OP_ADD || op == PV_OP_SUBTRACT)) {
        // No sum rounds to zero.
        pv_coder_assert(coder,
                        pv_z3_and(solver, known, in_order(solver, result.term, limit, at_most)),
                        in_order(solver, application->unrounded, limit, at_most));
    }
    pv_formula other = bound.origin ? coder->applications[bound.origin - 1].unrounded : NULL;
    pv_formula limits[] = {limit, other ? other : limit};
    if (other) known = pv_z3_and(solver, known, coder->applications[bound.origin - 1].result.known);
    for (size_t i = 0; i < 4; i++) {
        pv_formula exactly = in_order(solver, application->unrounded, limits[i / 2], i % 2);
        pv_coder_assert(coder, pv_z3_and(solver, known, exactly),
                        in_order(solver, result.term, limit, i % 2));
    }
}

// Infinite on a side where the result may be unknown.
static span reach(pv_coder *coder, const pv_application *application) {
    const pv_operation *operation = &application->operation;
    pv_symbolic a = application->args[0], b = application->args[1];
    const pv_symbolic *x = sole_argument(application);
    if (operation->op == PV_OP_MONTH) return (span){1, 12};
    if (operation->op == PV_OP_WEEKDAY) return (span){1, 7};
    if (!is_monotone(operation->op) ||
        (!x && operation->op == PV_OP_DIVIDE && b.low <= 0 && b.high >= 0))
        return (span){-INFINITY, INFINITY};
    span pieces[3], whole = {INFINITY, -INFINITY};
    for (size_t i = 0, count = x ? 2 * split(application, *x, pieces) : 4; i < count; i++) {
        if (x && pieces[i / 2].low > pieces[i / 2].high) continue;
        double end =
            x ? value_at(coder, application, i % 2 ? pieces[i / 2].high : pieces[i / 2].low)
              : extended(coder, operation, i % 2 ? a.high : a.low, i / 2 ? b.high : b.low);
        whole = (span){fmin(whole.low, end), fmax(whole.high, end)};
    }
    return whole;
}

static pv_formula floating_term(pv_solver *solver, pv_op op, pv_formula a, pv_formula b) {
    pv_formula nearest = PV_Z3(solver, mk_fpa_rne);
    switch (op) {
    case PV_OP_ADD: return PV_Z3(solver, mk_fpa_add, nearest, a, b);
    case PV_OP_SUBTRACT: return PV_Z3(solver, mk_fpa_sub, nearest, a, b);
    case PV_OP_MULTIPLY: return PV_Z3(solver, mk_fpa_mul, nearest, a, b);
    case PV_OP_DIVIDE: return PV_Z3(solver, mk_fpa_div, nearest, a, b);
    case PV_OP_SQRT: return PV_Z3(solver, mk_fpa_sqrt, nearest, a);
    case PV_OP_MIN: return pv_z3_if(solver, pv_z3_at_most(solver, a, b), a, b);
    case PV_OP_MAX: return pv_z3_if(solver, pv_z3_at_most(solver, a, b), b, a);
    case PV_OP_NEGATE: return PV_Z3(solver, mk_fpa_neg, a);
    case PV_OP_ABS: return PV_Z3(solver, mk_fpa_abs, a);
    case PV_OP_FLOOR: return PV_Z3(solver, mk_fpa_round_to_integral, PV_Z3(solver, mk_fpa_rtn), a);
    case PV_OP_CEIL: return PV_Z3(solver, mk_fpa_round_to_integral, PV_Z3(solver, mk_fpa_rtp), a);
    case PV_OP_ROUND: return PV_Z3(solver, mk_fpa_round_to_integral, PV_Z3(solver, mk_fpa_rna), a);
    default: return NULL;
    }
}

// The result with no rounding, where that is linear; else NULL.
static pv_formula linear_term(pv_coder *coder, const pv_application *application) {
    pv_solver *solver = &coder->solver;
    const pv_symbolic *args = application->args;
    pv_formula a = pv_term_of(coder, args[0]), b = pv_term_of(coder, args[1]);
    switch (application->operation.op) {
    case PV_OP_ADD: return pv_z3_plus(solver, a, b);
    case PV_OP_SUBTRACT: return pv_z3_minus(solver, a, b);
    case PV_OP_NEGATE: return pv_z3_minus(solver, b, a); // An unused argument is 0.
    case PV_OP_MULTIPLY: return args[0].term && args[1].term ? NULL : pv_z3_times(solver, a, b);
    case PV_OP_DIVIDE: return args[1].term || args[1].low == 0 ? NULL : pv_z3_over(solver, a, b);
    case PV_OP_MIN: return pv_z3_if(solver, pv_z3_at_most(solver, a, b), a, b);
    case PV_OP_MAX: return pv_z3_if(solver, pv_z3_at_most(solver, a, b), b, a);
    case PV_OP_ABS:
        return pv_z3_if(solver, pv_z3_at_most(solver, b, a), a, pv_z3_minus(solver, b, a));
    default: return NULL;
    }
}

static pv_formula is_near(pv_solver *solver, pv_formula a, pv_formula b, pv_formula slack) {
    return pv_z3_and(solver, pv_z3_at_most(solver, a, pv_z3_plus(solver, b, slack)),
                     pv_z3_at_most(solver, b, pv_z3_plus(solver, a, slack)));
}

static pv_formula size_of(pv_solver *solver, pv_formula a) {
    pv_formula zero = pv_z3_numeral(solver, 0);
    return pv_z3_if(solver, pv_z3_at_most(solver, zero, a), a, pv_z3_minus(solver, zero, a));
}

static pv_formula within_rounding(pv_solver *solver, const pv_application *application) {
    pv_symbolic result = application->result;
    double most = fmax(1, fmax(-result.low, result.high));
    if (most < 0x1p40) {
        return is_near(solver, result.term, application->unrounded,
                       pv_z3_numeral(solver, ldexp(1, ilogb(most) - 52)));
    }
    pv_formula size = size_of(solver, application->unrounded);
    pv_formula slack = pv_z3_times(solver, pv_z3_plus(solver, size, pv_z3_numeral(solver, 1)),
                                   pv_z3_numeral(solver, 0x1p-52));
    return is_near(solver, result.term, application->unrounded, slack);
}

static pv_formula has_sign_of_product(pv_coder *coder, const pv_application *application) {
    pv_solver *solver = &coder->solver;
    pv_symbolic zero = pv_symbolic_constant(coder, 0), result = application->result;
    pv_junction all = {0};
    for (size_t i = 0; i < 4; i++) {
        pv_formula both = solver->yes;
        for (size_t side = 0; side < 2; side++) {
            pv_formula term = pv_term_of(coder, application->args[side]);
            both = pv_z3_and(solver, both,
                             in_order(solver, term, pv_term_of(coder, zero), (i >> side) & 1));
        }
        pv_formula sign = in_order(solver, result.term, pv_term_of(coder, zero), i == 1 || i == 2);
        pv_junction_add(solver, &all, pv_z3_implies(solver, both, sign));
    }
    return pv_junction_end(solver, &all);
}

// What holds between the result and the arguments where all are known.
static pv_formula relation(pv_coder *coder, const pv_application *application) {
    pv_solver *solver = &coder->solver;
    pv_formula a = pv_term_of(coder, application->args[0]), result = application->result.term;
    if (application->unrounded) return within_rounding(solver, application);
    pv_formula half = pv_z3_numeral(solver, 0.5);
    switch (application->operation.op) {
    case PV_OP_FLOOR: return is_near(solver, pv_z3_plus(solver, result, half), a, half);
    case PV_OP_CEIL: return is_near(solver, pv_z3_minus(solver, result, half), a, half);
    case PV_OP_ROUND: return is_near(solver, result, a, half);
    case PV_OP_MULTIPLY:
    case PV_OP_DIVIDE: return has_sign_of_product(coder, application);
    case PV_OP_WEEKDAY: {
        if (!application->args[0].whole) return solver->yes;
        pv_formula since_monday =
            PV_Z3(solver, mk_mod, pv_z3_plus(solver, a, pv_z3_numeral(solver, 3)),
                  pv_z3_numeral(solver, 7));
        return pv_z3_equal(solver, result,
                           pv_z3_plus(solver, since_monday, pv_z3_numeral(solver, 1)));
    }
    case PV_OP_YEARS_BETWEEN: {
        pv_formula days = pv_z3_minus(solver, pv_term_of(coder, application->args[1]), a);
        return is_near(solver, pv_z3_times(solver, result, pv_z3_numeral(solver, 365.25)), days,
                       pv_z3_numeral(solver, 450)); // a year, and all the leap days left out
    }
    default: return solver->yes;
    }
}

static pv_formula on_calendar(pv_coder *coder, pv_symbolic a) {
    return pv_is_within(coder, a, PV_FIRST_DAY, nextafter(PV_LAST_DAY + 1, 0));
}

static pv_formula product_is_finite(pv_coder *coder, const pv_application *application) {
    pv_solver *solver = &coder->solver;
    pv_symbolic a = application->args[0], b = application->args[1];
    bool divides = application->operation.op == PV_OP_DIVIDE;
    pv_formula modest = divides ? pv_z3_not(solver, pv_is_within(coder, b, -0x1p-500, 0x1p-500))
                                : pv_is_within(coder, b, -0x1p500, 0x1p500);
    modest = pv_z3_and(solver, modest, pv_is_within(coder, a, -0x1p500, 0x1p500));
    pv_formula finite = pv_z3_or(solver, modest, pv_fresh_condition(coder));
    return divides ? pv_z3_and(solver, finite, pv_z3_not(solver, pv_is_number(coder, b, 0)))
                   : finite;
}

static pv_formula is_finite(pv_coder *coder, const pv_application *application, span range) {
    pv_solver *solver = &coder->solver;
    pv_op op = application->operation.op;
    if (pv_ops[op].traits & PV_TOTAL) return solver->yes;
    if (op == PV_OP_YEAR || op == PV_OP_MONTH || op == PV_OP_WEEKDAY || op == PV_OP_YEARS_BETWEEN)
        return pv_z3_and(solver, on_calendar(coder, application->args[0]),
                         on_calendar(coder, application->args[1]));
    if (isfinite(range.low) && isfinite(range.high)) return solver->yes;
    if (sole_argument(application)) {
        return pv_z3_and(solver, function_at_most(coder, application, DBL_MAX),
                         pv_z3_not(solver, function_at_most(coder, application, -INFINITY)));
    }
    if (!application->unrounded && (op == PV_OP_MULTIPLY || op == PV_OP_DIVIDE))
        return product_is_finite(coder, application);
    if (!application->unrounded) return pv_fresh_condition(coder);
    pv_formula overflow =
        pv_z3_plus(solver, pv_z3_numeral(solver, DBL_MAX), pv_z3_numeral(solver, 0x1p970));
    return pv_z3_not(solver,
                     pv_z3_at_most(solver, overflow, size_of(solver, application->unrounded)));
}

void pv_describe_arithmetic(pv_coder *coder, pv_application *application) {
    pv_solver *solver = &coder->solver;
    pv_op op = application->operation.op;
    pv_symbolic a = application->args[0], b = application->args[1], *result = &application->result;
    span range = reach(coder, application);
    if (op == PV_OP_YEARS_BETWEEN && !(isfinite(range.low) && isfinite(range.high)))
        range = (span){-10000, 10000};
    double low = fmax(range.low, op == PV_OP_SQRT ? 0 : -DBL_MAX), high = fmin(range.high, DBL_MAX);
    unsigned traits = pv_ops[op].traits;
    bool whole = traits & PV_WHOLE || (traits & PV_KEEPS_WHOLE && a.whole && b.whole);
    pv_formula term = coder->floating
                          ? floating_term(solver, op, pv_term_of(coder, a), pv_term_of(coder, b))
                          : linear_term(coder, application);
    // 2^53 itself is exact, but an end that was computed as 2^53 may have been rounded to it.
    bool small_sum = (op == PV_OP_ADD || op == PV_OP_SUBTRACT) &&
                     fmax(-a.low, a.high) <= 0x1p53 - fmax(-b.low, b.high);
    bool rounds =
        !(traits & PV_TOTAL) && !(whole && (small_sum || (low > -0x1p53 && high < 0x1p53)));
    application->loose = !term || (rounds && !coder->floating);
    if (application->loose) application->unrounded = term;
    if (low > high) {
        *result = pv_symbolic_constant(coder, NAN);
        return;
    }
    *result = application->loose || low == high
                  ? pv_fresh_number(coder, low, high, whole)
                  : (pv_symbolic){solver->yes, term, low, high, .whole = whole};
    result->known = coder->floating && term
                        ? pv_z3_at_most(solver, PV_Z3(solver, mk_fpa_abs, term),
                                        pv_term_of(coder, pv_symbolic_constant(coder, DBL_MAX)))
                        : is_finite(coder, application, range);
    result->origin =
        result->term && (application->loose || a.origin || b.origin) && !(coder->floating && term);
    if (!application->loose || !result->term || coder->floating) return;
    pv_coder_assert(coder, pv_z3_and(solver, result->known, pv_z3_and(solver, a.known, b.known)),
                    relation(coder, application));
}
