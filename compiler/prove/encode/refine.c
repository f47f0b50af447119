// Compares the solver's model with what the operations really give, and asserts facts that rule
// out the mistakes. Each fact holds on every row, so it stays for later questions.
#include <ctype.h>
#include <float.h>
#include <math.h>

#include "compiler/prove/encode/encoder.h"
#include "runtime/base/calendar.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"

// No value lies between two neighbouring doubles, or beyond the last.
static bool close_gap(pv_coder *coder, pv_symbolic value) {
    pv_solver *solver = &coder->solver;
    double nearest = value.term && !coder->floating ? pv_value_in_model(coder, value) : NAN;
    if (isnan(nearest)) return false;
    pv_formula at = pv_z3_numeral(solver, nearest);
    bool above = !pv_solver_says(solver, pv_z3_at_most(solver, value.term, at));
    if (!above && pv_solver_says(solver, pv_z3_at_most(solver, at, value.term))) return false;
    double low = above ? nearest : nextafter(nearest, -INFINITY), high = nextafter(low, INFINITY);
    pv_formula outside = solver->no;
    if (isfinite(low)) outside = pv_z3_at_most(solver, value.term, pv_z3_numeral(solver, low));
    if (isfinite(high))
        outside = pv_z3_or(solver, outside,
                           pv_z3_at_most(solver, pv_z3_numeral(solver, high), value.term));
    pv_coder_assert(coder, value.known, outside);
    return true;
}

static pv_formula beyond(pv_coder *coder, pv_symbolic value, double from, bool upwards) {
    return pv_is_within(coder, value, upwards ? from : -DBL_MAX, upwards ? DBL_MAX : from);
}

// Moving both arguments the way that raises the result cannot lower it, and the reverse.
static void assert_monotonic(pv_coder *coder, const pv_application *application, const double at[3],
                             double result) {
    pv_solver *solver = &coder->solver;
    pv_op op = application->operation.op;
    bool rises[2] = {op != PV_OP_YEARS_BETWEEN, op != PV_OP_SUBTRACT};
    pv_formula region = application->result.known;
    if (op == PV_OP_MULTIPLY || op == PV_OP_DIVIDE) {
        rises[0] = at[1] >= 0;
        rises[1] = (at[0] >= 0) == (op == PV_OP_MULTIPLY);
        for (size_t i = 0; i < 2; i++)
            region = pv_z3_and(solver, region, beyond(coder, application->args[i], 0, at[i] >= 0));
    }
    for (int upwards = 0; upwards < 2; upwards++) {
        pv_formula moved = region;
        for (size_t i = 0; i < 2; i++)
            moved = pv_z3_and(solver, moved,
                              beyond(coder, application->args[i], at[i], rises[i] == upwards));
        pv_coder_assert(coder, moved, beyond(coder, application->result, result, upwards));
    }
}

static void assert_month(pv_coder *coder, const pv_application *application, double day) {
    pv_date date = pv_date_from_days((int)floor(day));
    double first = pv_date_to_days((pv_date){date.year, date.month, 1});
    double next = pv_date_to_days((pv_date){date.year + date.month / 12, date.month % 12 + 1, 1});
    pv_formula during = pv_is_within(coder, application->args[0], first, nextafter(next, first));
    pv_coder_assert(coder, pv_z3_and(&coder->solver, application->result.known, during),
                    pv_is_number(coder, application->result, date.month));
}

static void assert_around(pv_coder *coder, const pv_application *application, const double at[3]) {
    const pv_symbolic *args = application->args;
    double result = pv_coder_compute(coder, &application->operation, at);
    if (isnan(result)) return;
    if (application->operation.op == PV_OP_MONTH) {
        assert_month(coder, application, at[0]);
    } else if (args[0].term && args[1].term && args[0].term != args[1].term) {
        assert_monotonic(coder, application, at, result);
    } else {
        pv_is_within(coder, application->result, result, result); // Comparing ties it.
    }
}

static double next_threshold(const pv_coder *coder, pv_symbolic value, double from, bool upwards) {
    double nearest = upwards ? value.high : value.low;
    for (size_t i = 0; i < coder->threshold_count && value.term; i++) {
        double number = coder->thresholds[i].number;
        if (coder->thresholds[i].term == value.term && (upwards ? number >= from : number <= from))
            nearest = upwards ? fmin(nearest, number) : fmax(nearest, number);
    }
    return fabs(nearest) < DBL_MAX ? nearest : from;
}

// Facts at the model's own point let the next model creep just past it. Those at the thresholds
// on either side are what a proof needs.
static void assert_nearby(pv_coder *coder, const pv_application *application, const double at[3],
                          double claimed) {
    const pv_symbolic *args = application->args;
    for (int corner = 0; corner < 4; corner++) {
        bool upwards = args[0].term == args[1].term ? corner % 2 : corner / 2;
        double near[3] = {next_threshold(coder, args[0], at[0], corner % 2),
                          next_threshold(coder, args[1], at[1], upwards)};
        coder->probing = args[0].term && args[1].term && args[0].term != args[1].term;
        assert_around(coder, application, near);
    }
    coder->probing = true;
    assert_around(coder, application, at);
    if (!isnan(claimed)) pv_is_within(coder, application->result, claimed, claimed);
    coder->probing = false;
}

// Asserts the consequence, and says whether the model is the worse for it.
static bool learn(pv_coder *coder, pv_formula condition, pv_formula consequence) {
    pv_formula fact = pv_z3_implies(&coder->solver, condition, consequence);
    if (pv_solver_says(&coder->solver, fact)) return false;
    pv_solver_assert(&coder->solver, fact);
    return true;
}

static pv_formula is_at(pv_coder *coder, pv_symbolic value, double number) {
    pv_solver *solver = &coder->solver;
    if (isnan(number)) return pv_z3_not(solver, value.known);
    value.origin = 0;
    return pv_z3_and(solver, value.known, pv_is_number(coder, value, number));
}

// The row that a search of a long table claims to have found must hold what was sought.
static bool refine_found_row(pv_coder *coder, const pv_application *application) {
    double row = pv_value_in_model(coder, application->result);
    if (!(row >= 0)) return false;
    pv_operation read = application->operation;
    read.op = PV_OP_FIELD;
    return learn(
        coder, is_at(coder, application->result, row),
        is_at(coder, application->args[0], pv_coder_compute(coder, &read, (double[3]){row})));
}

static bool refine_application(pv_coder *coder, const pv_application *application,
                               bool *by_rounding) {
    const pv_operation *operation = &application->operation;
    bool on_text = pv_op_reads_text(operation),
         numeric = pv_op_is(operation->op, PV_CLASS_FUNCTION);
    bool learnt = operation->op == PV_OP_FIND && refine_found_row(coder, application);
    double at[3] = {0};
    pv_formula here = coder->solver.yes;
    for (size_t i = 0; i < pv_ops[operation->op].arity; i++) {
        at[i] = pv_value_in_model(coder, application->args[i]);
        if (isnan(at[i]) || (on_text && !pv_string_of(coder, at[i]).data)) return learnt;
        here = pv_z3_and(&coder->solver, here, is_at(coder, application->args[i], at[i]));
        if (numeric) learnt |= close_gap(coder, application->args[i]);
    }
    double result = pv_coder_compute(coder, operation, at);
    if (isinf(result)) return learnt;
    pv_formula right = is_at(coder, application->result, result);
    if (!pv_solver_says(&coder->solver, right)) {
        double claimed = pv_value_in_model(coder, application->result);
        pv_coder_assert(coder, here, right);
        if (numeric) assert_nearby(coder, application, at, claimed);
        learnt = true;
    }
    *by_rounding |= learnt && numeric;
    return learnt;
}

// A text that starts with "ab" starts with "a", and not with "b". Likewise for ends.
static bool refine_affixes(pv_coder *coder, const pv_application *held,
                           const pv_application *other) {
    pv_solver *solver = &coder->solver;
    if (other->operation.op != held->operation.op || held->args[1].term || other->args[1].term ||
        other->args[0].term != held->args[0].term)
        return false;
    double own = held->args[1].low, others = other->args[1].low;
    if (!isnan(pv_coder_compute(coder, &held->operation, (double[3]){own, others}))) {
        pv_formula known = pv_z3_and(solver, other->args[0].known, other->args[1].known);
        return learn(coder, pv_z3_and(solver, held->result.known, known), other->result.known);
    }
    return isnan(pv_coder_compute(coder, &held->operation, (double[3]){others, own})) &&
           learn(coder, held->result.known, pv_z3_not(solver, other->result.known));
}

// Whether all texts that fold to this one differ from it only in the case of single letters.
static bool folds_simply(pv_text text) {
    static const char *const ligatures[] = {"ss", "st", "ff", "fi", "fl"};
    for (size_t i = 0; i < PV_COUNT(ligatures); i++) {
        if (memmem(text.data, text.size, ligatures[i], 2)) return false;
    }
    return pv_unicode_is_ascii(text);
}

static bool is_blind_to_case(pv_pattern pattern) {
    const char *source = pattern.source.data;
    for (size_t i = 0; i < pattern.source.size; i++) {
        unsigned char next = i + 1 < pattern.source.size ? (unsigned char)source[i + 1] : 0;
        if (source[i] == '[' || (source[i] == '(' && (next == '?' || next == '*'))) return false;
        if (source[i] == '\\' && isalnum(next) && !strchr("bdswBDSW", next)) return false;
        i += source[i] == '\\';
    }
    return pattern.options & PV_PATTERN_ANY_CASE;
}

// Whether no spelling of the folded text holds what the application replaces.
static bool replaces_nothing(pv_coder *coder, const pv_application *application, pv_text folded) {
    if (application->args[1].term) return false;
    pv_operation fold = {.op = PV_OP_FOLD};
    pv_text old =
        pv_string_of(coder, pv_coder_compute(coder, &fold, (double[3]){application->args[1].low}));
    return old.size && !memmem(folded.data, folded.size, old.data, old.size);
}

// What a text's folded form says about a pattern on it, its length or a replacement in it.
static bool refine_by_fold(pv_coder *coder, const pv_application *application) {
    const pv_operation *operation = &application->operation;
    if (!application->args[0].filled) return false;
    if (operation->op == PV_OP_MATCHES && !is_blind_to_case(operation->pattern)) return false;
    pv_symbolic folded = pv_coder_apply_to(coder, PV_OP_FOLD, application->args[0]);
    double code = pv_value_in_model(coder, folded);
    pv_text text = pv_string_of(coder, code);
    if (!text.data || !folds_simply(text)) return false;
    // A space may have been a tab, a line break or a run, which only plain words are blind to.
    pv_text source = operation->pattern.source;
    bool sees_spaces = operation->op != PV_OP_MATCHES;
    for (size_t i = 0; i < source.size; i++)
        sees_spaces |= !isalnum((unsigned char)source.data[i]) && source.data[i] != '|';
    if (sees_spaces && memchr(text.data, ' ', text.size)) return false;
    if (operation->op == PV_OP_REPLACE) {
        return replaces_nothing(coder, application, text) &&
               learn(
                   coder,
                   pv_z3_and(&coder->solver, application->result.known, is_at(coder, folded, code)),
                   pv_is_equal(coder, application->result, application->args[0]));
    }
    double result = pv_coder_compute(coder, operation, (double[3]){code});
    return !isinf(result) &&
           learn(coder, is_at(coder, folded, code), is_at(coder, application->result, result));
}

// Equal texts give equal results.
static bool refine_equals(pv_coder *coder, const pv_application *a, const pv_application *b) {
    pv_solver *solver = &coder->solver;
    if (a->operation.op != b->operation.op || a->operation.shape != b->operation.shape ||
        !b->args[0].term || !pv_coder_mentions(coder, b->args[0]))
        return false;
    for (size_t i = 1; i < 3; i++) {
        if (a->args[i].term != b->args[i].term || a->args[i].low != b->args[i].low ||
            a->args[i].known != b->args[i].known)
            return false;
    }
    pv_formula same =
        pv_z3_and(solver, b->args[0].known, pv_is_equal(coder, a->args[0], b->args[0]));
    same = pv_z3_and(solver, same, a->result.known);
    return pv_solver_says(solver, same) &&
           learn(coder, same,
                 pv_z3_and(solver, b->result.known, pv_is_equal(coder, a->result, b->result)));
}

static bool refine_text(pv_coder *coder, const pv_application *application, size_t count) {
    pv_op op = application->operation.op;
    if (!pv_op_reads_text(&application->operation)) return false;
    bool learnt = (op == PV_OP_MATCHES || op == PV_OP_LENGTH || op == PV_OP_REPLACE) &&
                  refine_by_fold(coder, application);
    bool compared = application->args[0].term && pv_coder_mentions(coder, application->args[0]);
    bool affixed = (op == PV_OP_STARTS_WITH || op == PV_OP_ENDS_WITH) &&
                   pv_solver_says(&coder->solver, application->result.known);
    for (size_t i = 0; i < count && (compared || affixed); i++) {
        if (compared) learnt |= refine_equals(coder, application, &coder->applications[i]);
        if (affixed) learnt |= refine_affixes(coder, application, &coder->applications[i]);
    }
    return learnt;
}

// Trimmed text is never a marker of a missing value, and is its own trimmed form.
static bool refine_written(pv_coder *coder, pv_symbolic value) {
    double code = pv_value_in_model(coder, value);
    pv_text text = pv_string_of(coder, code);
    if (!text.data || !value.filled) return false;
    bool clean =
        pv_coder_compute(coder, &(pv_operation){.op = PV_OP_CLEAN}, (double[3]){code}) == code;
    return (!clean || pv_is_missing_marker(text)) &&
           learn(coder, is_at(coder, value, code), coder->solver.no);
}

bool pv_coder_refine(pv_coder *coder, bool *by_rounding) {
    bool learnt = pv_refine_bundles(coder);
    size_t count = coder->application_count;
    for (size_t i = 0; i < count && !pv_coder_failed(coder) && pv_now() < coder->deadline; i++) {
        pv_application application = coder->applications[i]; // Refining may move the array.
        if (!application.loose) continue;
        learnt |= refine_application(coder, &application, by_rounding);
        learnt |= refine_text(coder, &application, count);
    }
    for (size_t i = 0; i < coder->space->cell_count && !pv_coder_failed(coder); i++) {
        pv_encoded_cell *cell = &coder->cells[i];
        pv_input_type type = coder->space->cells[i].type;
        if (type == PV_INPUT_LIST) {
            learnt |= pv_refine_list(coder, cell);
        } else if (type == PV_INPUT_TEXT) {
            learnt |= refine_written(coder, cell->value);
        } else if (close_gap(coder, cell->value) || close_gap(coder, cell->most)) {
            learnt = *by_rounding = true;
        }
    }
    return learnt;
}
