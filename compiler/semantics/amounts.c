// Amounts compare as decimals do. A double holds 100.10 only nearly, so 100.10 + 200.20 comes out
// just below 300.30. A computed side of a comparison is therefore moved towards the other by the
// most that rounding can have moved it: a running error bound, the count of its roundings times
// the size that it would have if nothing in it cancelled. Cells, literals and whole numbers are
// never moved.
#include <math.h>

#include "compiler/semantics/compiler.h"

// The most that a side is moved. It covers amounts of 12 digits, and is well below a cent.
static const double most_slack = 0x1p-10;

enum { MOST_ROUNDINGS = 255, MOST_TERMS = 4, MOST_CHOICE_DEPTH = 8 };

static bool is_bitwise(const pv_compiler *c) {
    return c->program->sources.former & PV_FORMER_SUMS;
}

bool pv_is_whole(pv_compiler *c, pv_node_id id) {
    pv_builder *ir = &c->ir;
    pv_node node = pv_ir_node(ir, id);
    if (pv_ir_failed(ir) || node.op == PV_OP_NUMBER) return !(node.number > floor(node.number));
    if (node.op == PV_OP_INPUT) return c->program->inputs[node.refs[0]].type != PV_INPUT_NUMBER;
    pv_question question = {PV_ASK_WHOLE, {id}};
    uint32_t whole = pv_ir_recall(ir, question);
    if (whole != PV_NONE) return whole;
    unsigned traits = pv_ops[node.op].traits;
    whole =
        node.op == PV_OP_FIELD || node.op == PV_OP_SELECT || traits & (PV_WHOLE | PV_KEEPS_WHOLE);
    if (node.op == PV_OP_FIELD) {
        const pv_lookup *table = &c->program->lookups[node.refs[0]];
        const double *cells = table->fields[node.refs[1]].numbers;
        for (size_t row = 0; whole && row < table->rows; row++)
            whole = !(cells[row] > floor(cells[row]));
    } else if (!(traits & PV_WHOLE)) {
        for (size_t i = node.op == PV_OP_SELECT; whole && i < pv_ops[node.op].arity; i++)
            whole = pv_is_whole(c, node.args[i]);
    }
    return pv_ir_remember(ir, question, whole);
}

static bool is_sum(pv_node node) {
    return node.op == PV_OP_ADD || node.op == PV_OP_SUBTRACT;
}

static bool is_power_of_two(const pv_builder *ir, pv_node_id id) {
    double number;
    int exponent;
    return pv_ir_is_number(ir, id, &number) && fabs(frexp(number, &exponent)) == 0.5;
}

// Whether the operation may take its result off the double that is nearest to the decimal one.
static bool rounds(pv_compiler *c, pv_node node) {
    pv_node_id a = node.args[0], b = node.args[1];
    if (node.op == PV_OP_MULTIPLY)
        return !is_power_of_two(&c->ir, a) && !is_power_of_two(&c->ir, b);
    if (node.op == PV_OP_DIVIDE)
        return !is_power_of_two(&c->ir, b) && !(pv_is_whole(c, a) && pv_is_whole(c, b));
    return is_sum(node);
}

typedef struct history {
    uint16_t roundings;
    bool cancels; // It holds a sum, so its error may be large beside its value.
} history;

static history history_of(pv_compiler *c, pv_node_id id) {
    pv_builder *ir = &c->ir;
    pv_node node = pv_ir_node(ir, id);
    bool computed = node.op == PV_OP_SELECT || pv_op_is(node.op, PV_CLASS_FUNCTION);
    if (!computed || node.reads & PV_READS_MODEL || is_bitwise(c) || pv_ir_failed(ir) ||
        pv_is_whole(c, id))
        return (history){0};
    pv_question question = {PV_ASK_HISTORY, {id}};
    uint32_t answer = pv_ir_recall(ir, question);
    if (answer == PV_NONE) {
        unsigned roundings = rounds(c, node), cancels = is_sum(node);
        for (size_t i = node.op == PV_OP_SELECT; i < pv_ops[node.op].arity; i++) {
            history part = history_of(c, node.args[i]);
            roundings += part.roundings;
            cancels |= part.cancels;
        }
        if (roundings > MOST_ROUNDINGS) roundings = MOST_ROUNDINGS;
        answer = pv_ir_remember(ir, question, roundings << 1 | cancels);
    }
    return (history){(uint16_t)(answer >> 1), answer & 1};
}

bool pv_is_rounded(pv_compiler *c, pv_node_id number) {
    return history_of(c, number).roundings > 0;
}

// How large the number would be if nothing in it cancelled.
static pv_node_id size_of(pv_compiler *c, pv_node_id id) {
    pv_builder *ir = &c->ir;
    if (!history_of(c, id).cancels) return pv_ir_unary(ir, PV_OP_ABS, id);
    pv_question question = {PV_ASK_SIZE, {id}};
    pv_node_id size = pv_ir_recall(ir, question);
    if (size != PV_NONE) return size;
    pv_node node = pv_ir_node(ir, id);
    const pv_node_id *args = node.args + (node.op == PV_OP_SELECT);
    pv_node_id a = size_of(c, args[0]), b = pv_ops[node.op].arity > 1 ? size_of(c, args[1]) : a;
    if (node.op == PV_OP_SELECT) {
        size = pv_ir_select(ir, node.args[0], a, b);
    } else if (is_sum(node) || node.op == PV_OP_MULTIPLY) {
        size = pv_ir_binary(ir, is_sum(node) ? PV_OP_ADD : PV_OP_MULTIPLY, a, b);
    } else if (node.op == PV_OP_DIVIDE) {
        pv_node_id divisor = pv_ir_unary(ir, PV_OP_ABS, args[1]);
        size = pv_ir_binary(ir, PV_OP_DIVIDE, a, divisor);
        if (b != divisor)
            size =
                pv_ir_binary(ir, PV_OP_MULTIPLY, size, pv_ir_binary(ir, PV_OP_DIVIDE, b, divisor));
    } else if (node.op == PV_OP_ABS || node.op == PV_OP_NEGATE) {
        size = a;
    } else {
        // `min(a + b, 1e15)` is no rougher than its sum.
        size = pv_ir_unary(ir, PV_OP_ABS, id);
        for (size_t i = 0; i < pv_ops[node.op].arity; i++) {
            if (history_of(c, args[i]).cancels) size = pv_ir_binary(ir, PV_OP_MAX, size, i ? b : a);
        }
    }
    return pv_ir_remember(ir, question, size);
}

// Each operation may add a rounding of its own and one of an argument. Two more are the other
// side's and the slack's.
static double relative_error(unsigned roundings) {
    return (roundings + 2) * 0x1p-52;
}

// `number` with its slack added or subtracted.
static pv_node_id widen(pv_compiler *c, pv_op way, pv_node_id number) {
    pv_builder *ir = &c->ir;
    unsigned roundings = history_of(c, number).roundings;
    if (!roundings) return number;
    pv_node_id size = size_of(c, number), most = pv_ir_number(ir, most_slack);
    pv_node_id slack =
        pv_ir_binary(ir, PV_OP_MULTIPLY, size, pv_ir_number(ir, relative_error(roundings)));
    // Not `min`, which is unknown where the size overflows.
    slack = pv_ir_select(ir, pv_ir_binary(ir, PV_OP_LESS, slack, most), slack, most);
    return pv_ir_binary(ir, way, number, slack);
}

// Works out `a op b`. True if that is a decimal of up to 14 digits but for rounding, and then
// `*result` is that decimal.
static bool work_out(pv_op op, double a, double b, double *result) {
    *result = op == PV_OP_ADD        ? a + b
              : op == PV_OP_SUBTRACT ? a - b
              : op == PV_OP_MULTIPLY ? a * b
                                     : a / b;
    double size = op == PV_OP_ADD || op == PV_OP_SUBTRACT ? fabs(a) + fabs(b) : fabs(*result);
    double places = size ? 13 - floor(log10(size)) : 0;
    if (!(places >= 0 && places <= 22)) return false; // Only these powers of ten are exact.
    double scale = pow(10, places), decimal = round(*result * scale) / scale;
    if (fabs(decimal - *result) > fmin(size * relative_error(1), most_slack)) return false;
    *result = decimal;
    return true;
}

pv_node_id pv_arithmetic(pv_compiler *c, pv_op op, pv_node_id a, pv_node_id b) {
    double x, y, result;
    bool decimal = !is_bitwise(c) && pv_ir_is_number(&c->ir, a, &x) &&
                   pv_ir_is_number(&c->ir, b, &y) &&
                   rounds(c, (pv_node){.op = op, .args = {a, b}}) && work_out(op, x, y, &result);
    return decimal ? pv_ir_number(&c->ir, result) : pv_ir_binary(&c->ir, op, a, b);
}

pv_node_id pv_round_amount(pv_compiler *c, pv_op op, pv_node_id number) {
    pv_builder *ir = &c->ir;
    pv_node node = pv_ir_node(ir, number);
    // x / 10 or x + 1 is whole, or a half, only where x is; and then it is exact.
    bool exact = (is_sum(node) || node.op == PV_OP_DIVIDE) &&
                 history_of(c, number).roundings == 1 && pv_is_whole(c, node.args[1]) &&
                 !pv_is_rounded(c, node.args[0]);
    if (exact || !pv_is_rounded(c, number)) return pv_ir_unary(ir, op, number);
    pv_node_id up = widen(c, PV_OP_ADD, number), down = widen(c, PV_OP_SUBTRACT, number);
    if (op != PV_OP_ROUND) return pv_ir_unary(ir, op, op == PV_OP_FLOOR ? up : down);
    pv_node_id negative = pv_ir_binary(ir, PV_OP_LESS, number, pv_ir_number(ir, 0));
    return pv_ir_unary(ir, op, pv_ir_select(ir, negative, down, up));
}

static pv_value exactly_less(pv_builder *ir, pv_node_id a, pv_node_id b) {
    pv_node_id yes = pv_ir_binary(ir, PV_OP_LESS, a, b);
    return pv_condition(yes, pv_ir_binary(ir, PV_OP_AT_MOST, b, a));
}

// Moves constants from `*side` to `*bound`, so that `x * 1.1` against 110 is `x` against 100.
// `*flipped` changes when that reverses the order.
static void isolate(pv_compiler *c, pv_node_id *side, double *bound, bool *flipped) {
    while (pv_is_rounded(c, *side)) {
        pv_node node = pv_ir_node(&c->ir, *side);
        double constant, moved;
        if (!is_sum(node) && node.op != PV_OP_MULTIPLY && node.op != PV_OP_DIVIDE) return;
        bool first = node.op != PV_OP_DIVIDE && pv_ir_is_number(&c->ir, node.args[0], &constant);
        if (!first && !pv_ir_is_number(&c->ir, node.args[1], &constant)) return;
        bool taken_from = first && node.op == PV_OP_SUBTRACT;
        pv_op inverse = node.op == PV_OP_ADD        ? PV_OP_SUBTRACT
                        : node.op == PV_OP_SUBTRACT ? PV_OP_ADD
                        : node.op == PV_OP_MULTIPLY ? PV_OP_DIVIDE
                                                    : PV_OP_MULTIPLY;
        bool decimal = taken_from ? work_out(PV_OP_SUBTRACT, constant, *bound, &moved)
                                  : work_out(inverse, *bound, constant, &moved);
        if (constant == 0 || !decimal) return;
        *flipped ^= taken_from || (!is_sum(node) && constant < 0);
        *side = node.args[first];
        *bound = moved;
    }
}

// The terms of `b - a`, for `a < b`.
typedef struct terms {
    pv_node_id nodes[MOST_TERMS];
    bool negative[MOST_TERMS];
    size_t count;
} terms;

static bool add_terms(pv_compiler *c, terms *sum, pv_node_id id, bool negative) {
    pv_node node = pv_ir_node(&c->ir, id);
    if (is_sum(node) && pv_is_rounded(c, id))
        return add_terms(c, sum, node.args[0], negative) &&
               add_terms(c, sum, node.args[1], negative != (node.op == PV_OP_SUBTRACT));
    if (sum->count == MOST_TERMS || history_of(c, id).cancels) return false;
    sum->nodes[sum->count] = id;
    sum->negative[sum->count++] = negative;
    return true;
}

// Where `a < b` needs no adding up: one term outweighs another, and the rest only help. This is
// what keeps `spent + amount > cap` true wherever `spent > cap` and `amount >= 0`, to the last bit.
static pv_node_id plainly_less(pv_compiler *c, pv_node_id a, pv_node_id b) {
    pv_builder *ir = &c->ir;
    terms sum = {0};
    pv_node_id any = PV_NODE_FALSE, zero = pv_ir_number(ir, 0);
    if (!add_terms(c, &sum, a, true) || !add_terms(c, &sum, b, false) || sum.count == 2) return any;
    for (size_t i = 0; i < sum.count; i++) {
        for (size_t j = 0; sum.negative[i] && j < sum.count; j++) {
            if (sum.negative[j]) continue;
            pv_node_id all = pv_less(c, sum.nodes[i], sum.nodes[j]).node;
            for (size_t k = 0; k < sum.count; k++) {
                if (k == i || k == j) continue;
                pv_node_id term = sum.nodes[k];
                all = pv_ir_and(ir, all,
                                sum.negative[k] ? pv_ir_binary(ir, PV_OP_AT_MOST, term, zero)
                                                : pv_ir_binary(ir, PV_OP_AT_MOST, zero, term));
            }
            any = pv_ir_or(ir, any, all);
        }
    }
    return any;
}

// Engines index a single comparison that reads a label, a table or another row. Any other may be
// written as several, for the prover's sake.
static bool reads_one_row(const pv_builder *ir, pv_node_id a, pv_node_id b) {
    pv_node left = pv_ir_node(ir, a), right = pv_ir_node(ir, b);
    return (left.reads | right.reads) == PV_READS_ROW && !left.variables && !right.variables;
}

static pv_value where_known(pv_builder *ir, pv_node_id number, pv_value condition) {
    pv_node_id known = pv_ir_known(ir, number), yes = pv_ir_and(ir, known, condition.node);
    return pv_condition(yes, pv_ir_and(ir, known, condition.no));
}

static bool is_choice(pv_compiler *c, pv_node_id id) {
    pv_node node = pv_ir_node(&c->ir, id);
    return (node.op == PV_OP_SELECT || node.op == PV_OP_MIN || node.op == PV_OP_MAX ||
            node.op == PV_OP_ABS) &&
           node.depth <= MOST_CHOICE_DEPTH && pv_is_rounded(c, id);
}

// Compares each number that `if`, `min`, `max` or `abs` chooses between, so that each has only
// its own slack. With `above`, this is `other < choice`.
static pv_value less_by_cases(pv_compiler *c, pv_node_id choice, pv_node_id other, bool above) {
    pv_builder *ir = &c->ir;
    pv_node node = pv_ir_node(ir, choice);
    const pv_node_id *args = node.args + (node.op == PV_OP_SELECT);
    pv_value cases[2];
    for (size_t i = 0; i < 2; i++) {
        bool mirrored = i && node.op == PV_OP_ABS;
        pv_node_id one = args[mirrored ? 0 : i];
        pv_node_id against = mirrored ? pv_ir_unary(ir, PV_OP_NEGATE, other) : other;
        cases[i] = above != mirrored ? pv_less(c, against, one) : pv_less(c, one, against);
    }
    if (node.op == PV_OP_SELECT)
        return pv_choose(c, pv_condition(node.args[0], pv_ir_not(ir, node.args[0])), cases[0],
                         cases[1]);
    bool either = above == (node.op != PV_OP_MIN);
    return where_known(ir, choice, (either ? pv_either : pv_both)(c, NULL, cases[0], cases[1]));
}

static pv_value less_with_slack(pv_compiler *c, pv_node_id a, pv_node_id b) {
    pv_builder *ir = &c->ir;
    pv_node_id high = widen(c, PV_OP_ADD, a);
    pv_value less = exactly_less(ir, high, widen(c, PV_OP_SUBTRACT, b));
    if (!reads_one_row(ir, a, b)) return less;
    // The exact comparison changes nothing, but the prover reasons from it.
    pv_value exact = exactly_less(ir, a, b);
    pv_node_id plainly = plainly_less(c, a, b), known = pv_ir_or(ir, exact.node, exact.no);
    pv_node_id yes = pv_ir_and(ir, exact.node, less.node), no = pv_ir_or(ir, exact.no, less.no);
    yes = pv_ir_or(ir, yes, pv_ir_and(ir, known, plainly));
    return pv_condition(yes, pv_ir_and(ir, no, pv_ir_not(ir, plainly)));
}

pv_value pv_less(pv_compiler *c, pv_node_id a, pv_node_id b) {
    pv_builder *ir = &c->ir;
    if (!pv_is_rounded(c, a) && !pv_is_rounded(c, b)) return exactly_less(ir, a, b);
    if (pv_ir_spend(ir, 8) && reads_one_row(ir, a, b)) {
        if (is_choice(c, a)) return less_by_cases(c, a, b, false);
        if (is_choice(c, b)) return less_by_cases(c, b, a, true);
    }
    double bound;
    bool above = pv_ir_is_number(ir, a, &bound);
    if (!above && !pv_ir_is_number(ir, b, &bound)) return less_with_slack(c, a, b);

    pv_node_id whole = above ? b : a, side = whole;
    isolate(c, &side, &bound, &above);
    history past = history_of(c, side);
    pv_node node = pv_ir_node(ir, side);
    bool quotient = node.op == PV_OP_DIVIDE && !pv_is_rounded(c, node.args[0]) &&
                    !pv_is_rounded(c, node.args[1]);
    double top, tie;
    // `x / y` is 1 only where they are equal, and `1 / x` meets its bound at one decimal. Without a
    // sum, any other slack is a share of the bound. None costs anything when the rules run.
    if (quotient && pv_ir_is_number(ir, node.args[0], &top) && top != 0 &&
        work_out(PV_OP_DIVIDE, top, bound, &tie))
        bound = top / tie;
    else if (past.roundings && !past.cancels &&
             !(quotient && is_power_of_two(ir, pv_ir_number(ir, bound))))
        bound += (above ? 1 : -1) * fmin(fabs(bound) * relative_error(past.roundings), most_slack);
    pv_node_id limit = pv_ir_number(ir, bound), low = above ? limit : side,
               high = above ? side : limit;
    pv_value less = past.cancels ? less_with_slack(c, low, high) : exactly_less(ir, low, high);
    return side == whole ? less : where_known(ir, whole, less);
}
