// Applies an operation to values: case by case where they have few, which is exact for every
// operation, and otherwise as a new value about which a little is known.
#include <float.h>
#include <math.h>

#include "compiler/prove/encode/encoder.h"
#include "runtime/rules/machine/arithmetic.h"

static pv_formula all_known(pv_coder *coder, const pv_symbolic args[3]) {
    pv_solver *solver = &coder->solver;
    return pv_z3_and(solver, args[0].known, pv_z3_and(solver, args[1].known, args[2].known));
}

static size_t count_cases(const pv_symbolic args[3]) {
    size_t count = 1;
    for (size_t i = 0; i < 3; i++) {
        size_t own = pv_case_count(args[i]);
        if (own > PV_MOST_CASES / count) return SIZE_MAX;
        count *= own;
    }
    return count;
}

static void fill_case(const pv_symbolic args[3], size_t index, double values[3]) {
    for (size_t i = 0; i < 3; i++) {
        size_t count = pv_case_count(args[i]);
        values[i] = pv_case_at(args[i], index % count);
        index /= count;
    }
}

static pv_formula case_holds(pv_coder *coder, const pv_symbolic args[3], size_t index) {
    double values[3];
    fill_case(args, index, values);
    pv_junction all = {0};
    for (size_t i = 0; i < 3; i++)
        pv_junction_add(&coder->solver, &all, pv_is_number(coder, args[i], values[i]));
    return pv_junction_end(&coder->solver, &all);
}

// A new value that is one of the numbers, which it sorts and keeps.
static pv_symbolic fresh_among(pv_coder *coder, double *numbers, size_t count) {
    pv_set *set = PV_NEW(&coder->arena, pv_set, 1);
    if (set) *set = pv_set_sort(numbers, count);
    if (!set || set->count == 0) return pv_symbolic_constant(coder, NAN);
    bool whole = true;
    for (size_t i = 0; i < set->count; i++) whole &= numbers[i] == floor(numbers[i]);
    pv_symbolic value = pv_fresh_number(coder, numbers[0], numbers[set->count - 1], whole);
    value.members = set;
    return value;
}

static pv_symbolic apply_by_cases(pv_coder *coder, const pv_operation *operation,
                                  const pv_symbolic args[3], size_t count) {
    pv_solver *solver = &coder->solver;
    double *results = PV_NEW(&coder->arena, double, 2 * count);
    if (!results) return pv_symbolic_constant(coder, NAN);
    for (size_t i = 0; i < count; i++) {
        double values[3];
        fill_case(args, i, values);
        // Where a pattern gives up the row is bad, so any answer will do.
        results[i] = results[count + i] = pv_finite(pv_coder_compute(coder, operation, values));
    }
    pv_symbolic result = fresh_among(coder, results + count, count);
    pv_junction known = {0};
    pv_junction_add(solver, &known, result.known);
    for (size_t i = 0; i < count && !known.settled; i++) {
        if (isnan(results[i])) {
            pv_junction_add(solver, &known, pv_z3_not(solver, case_holds(coder, args, i)));
        } else if (result.term) {
            pv_coder_assert(coder, case_holds(coder, args, i),
                            pv_is_number(coder, result, results[i]));
        }
    }
    result.known = pv_junction_end(solver, &known);
    return result;
}

static double cell_at(pv_coder *coder, const pv_operation *operation, size_t row) {
    pv_operation read = *operation;
    read.op = PV_OP_FIELD;
    return pv_coder_compute(coder, &read, (double[3]){(double)row});
}

// Left to itself, the solver would try the keys of a long table one by one.
static void suspect_changed_keys(pv_coder *coder, const pv_application *application) {
    enum { MOST_SUSPECTS = 256 };
    const pv_operation *operation = &application->operation;
    const pv_row_order *order = pv_coder_row_order(
        coder, coder->at.side, (uint32_t)(operation->lookup - operation->program->lookups));
    pv_junction any = {.any = true};
    for (size_t i = 0; order && i < order->changed && i < MOST_SUSPECTS; i++) {
        double key = cell_at(coder, operation, order->rows[i]);
        if (!isnan(key))
            pv_junction_add(&coder->solver, &any, pv_is_number(coder, application->args[0], key));
    }
    pv_formula sought = pv_z3_and(&coder->solver, application->args[0].known,
                                  pv_junction_end(&coder->solver, &any));
    coder->suspects = pv_z3_or(&coder->solver, coder->suspects, sought);
}

static void describe_find(pv_coder *coder, pv_application *application) {
    pv_solver *solver = &coder->solver;
    const pv_operation *operation = &application->operation;
    size_t rows = operation->lookup->rows;
    pv_symbolic row = application->result = pv_fresh_number(coder, -1, (double)rows - 1, true);
    application->loose = rows >= PV_MOST_CASES;
    coder->abridged |= application->loose;
    if (application->loose) suspect_changed_keys(coder, application);
    for (size_t i = 0; i < rows && !application->loose; i++) {
        double cell = cell_at(coder, operation, i);
        bool first =
            !isnan(cell) && pv_coder_compute(coder, operation, (double[3]){cell}) == (double)i;
        pv_formula found = first ? pv_is_number(coder, application->args[0], cell) : solver->no;
        pv_coder_assert(coder, application->args[0].known,
                        pv_z3_iff(solver, found, pv_is_number(coder, row, (double)i)));
    }
}

static void describe_field(pv_coder *coder, pv_application *application) {
    const pv_operation *operation = &application->operation;
    pv_symbolic row = application->args[0];
    size_t rows = operation->lookup->rows;
    bool text = operation->field->type != PV_TYPE_NUMBER, gaps = !row.whole;
    double low = DBL_MAX, high = -DBL_MAX;
    for (size_t i = 0; i < rows; i++) {
        double number = text ? 0 : operation->field->numbers[i];
        gaps |= text ? operation->field->strings[i] == PV_NONE : isnan(number);
        low = fmin(low, number), high = fmax(high, number);
    }
    application->result = text ? pv_fresh_text(coder) : pv_fresh_number(coder, low, high, false);
    application->result.known =
        pv_z3_and(&coder->solver, pv_is_within(coder, row, 0, (double)rows - 1),
                  gaps ? pv_fresh_condition(coder) : coder->solver.yes);
}

static void describe(pv_coder *coder, pv_application *application) {
    pv_symbolic *result = &application->result, a = application->args[0];
    switch (application->operation.op) {
    case PV_OP_FIND: describe_find(coder, application); break;
    case PV_OP_FIELD: describe_field(coder, application); break;
    case PV_OP_LENGTH: *result = pv_fresh_number(coder, a.filled, 0x1p48, true); break;
    case PV_OP_CLEAN:
    case PV_OP_FOLD:
    case PV_OP_JOIN:
    case PV_OP_PREFIX:
    case PV_OP_SUFFIX:
    case PV_OP_REPLACE:
        *result = pv_fresh_text(coder);
        // Only an input's own text is marked, and that is trimmed already.
        result->filled = a.filled && application->operation.op == PV_OP_FOLD;
        break;
    case PV_OP_STARTS_WITH:
    case PV_OP_ENDS_WITH:
    case PV_OP_HAS_WORD:
    case PV_OP_MATCHES:
        *result = pv_symbolic_constant(coder, 1);
        result->known = pv_fresh_condition(coder);
        break;
    default: pv_describe_arithmetic(coder, application);
    }
}

// Sums of integers that no double rounds are cheaper as they stand than case by case.
static bool is_plain(pv_op op, const pv_symbolic args[3]) {
    bool small = true;
    for (size_t i = 0; i < 2; i++)
        small &= args[i].whole && args[i].low > -0x1p26 && args[i].high < 0x1p26;
    bool multiple = op == PV_OP_MULTIPLY && !(args[0].term && args[1].term);
    bool sparse = args[0].members || args[1].members;
    return small && !sparse && (op == PV_OP_ADD || op == PV_OP_SUBTRACT || multiple);
}

static pv_symbolic apply_anew(pv_coder *coder, const pv_operation *operation,
                              const pv_symbolic args[3]) {
    pv_solver *solver = &coder->solver;
    size_t cases = count_cases(args);
    pv_application application = {*operation, {args[0], args[1], args[2]}, .loose = true};
    bool by_cases = cases != SIZE_MAX && (coder->floating || !is_plain(operation->op, args));
    if (by_cases) {
        application.result = apply_by_cases(coder, operation, args, cases);
    } else {
        describe(coder, &application);
    }
    pv_symbolic *result = &application.result;
    result->known = pv_z3_and(solver, result->known, all_known(coder, args));
    result->cells = args[0].cells | args[1].cells;
    if (by_cases) return *result;
    if (result->origin) result->origin = (uint32_t)coder->application_count + 1;
    if (application.loose) coder->loose_cells |= result->cells;
    pv_application *kept = PV_PUSH(&coder->arena, coder->applications, coder->application_count);
    if (kept) *kept = application;
    return kept ? *result : pv_symbolic_constant(coder, NAN);
}

pv_symbolic pv_coder_apply(pv_coder *coder, const pv_operation *operation,
                           const pv_symbolic args[3]) {
    pv_op op = operation->op;
    pv_formula known = all_known(coder, args);
    if (known == coder->solver.no) return pv_symbolic_constant(coder, NAN);
    if (!args[0].term && !args[1].term && !args[2].term) {
        double values[] = {args[0].low, args[1].low, args[2].low};
        pv_symbolic result =
            pv_symbolic_constant(coder, pv_coder_compute(coder, operation, values));
        result.known = pv_z3_and(&coder->solver, result.known, known);
        return result;
    }
    if (args[0].whole && (op == PV_OP_FLOOR || op == PV_OP_CEIL || op == PV_OP_ROUND))
        return args[0];
    bool commutes = op == PV_OP_ADD || op == PV_OP_MULTIPLY || op == PV_OP_MIN || op == PV_OP_MAX;
    bool swap = commutes && args[0].term < args[1].term;
    pv_symbolic ordered[] = {args[swap], args[!swap], args[2]};
    uint64_t key[11] = {op, operation->shape};
    for (size_t i = 0; i < 3; i++) pv_symbolic_key(ordered[i], key + 2 + 3 * i);
    pv_symbolic result = *pv_coder_stored(coder, key, PV_COUNT(key));
    if (result.known) return result;
    result = apply_anew(coder, operation, ordered);
    return *pv_coder_stored(coder, key, PV_COUNT(key)) = result;
}

pv_symbolic pv_coder_apply_to(pv_coder *coder, pv_op op, pv_symbolic a) {
    pv_symbolic unused = pv_symbolic_constant(coder, 0);
    return pv_coder_apply(coder, &(pv_operation){.op = op}, (pv_symbolic[]){a, unused, unused});
}

pv_symbolic pv_count_one_more(pv_coder *coder, pv_symbolic count, pv_formula where) {
    if (where == coder->solver.no) return count;
    pv_symbolic zero = pv_symbolic_constant(coder, 0), one = pv_symbolic_constant(coder, 1);
    pv_symbolic step = pv_symbolic_either(coder, where, one, zero);
    step.members = NULL; // A plain sum is cheaper than its cases.
    return pv_coder_apply(coder, &(pv_operation){.op = PV_OP_ADD},
                          (pv_symbolic[]){count, step, zero});
}
