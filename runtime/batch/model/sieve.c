// Plans a sieve from a condition, and tries it on a box by interval arithmetic.
#include "runtime/batch/model/sieve.h"

#include <math.h>
#include <string.h>

enum { MOST_COORDINATES = 12 };

typedef struct pv_sieve_test test;

// Test 0 is UNSETTLED. Those from CONSTANT on are numbers.
enum { UNSETTLED, BOTH, EITHER, KNOWN, LESS, AT_MOST, EQUAL, UNEQUAL, FLAG };
enum { CONSTANT = FLAG + 1, AXIS, SUM, DIFFERENCE, PRODUCT, LESSER, MAGNITUDE, DISTANCE };

typedef struct planner {
    pv_sieve *sieve;
    const pv_layout *layout;
    const uint32_t *rows;
    size_t count;
    const int32_t *labels;
    bool any_labels; // the sieve must hold whatever they are
    pv_arena *arena;
    pv_names texts; // numbered, so that equal texts are equal numbers
    size_t steps;
    bool failed;
} planner;

static uint8_t add_test(planner *p, test made) {
    if (p->sieve->test_count == PV_MOST_SIEVE_TESTS) return 0;
    p->sieve->tests[p->sieve->test_count] = made;
    return (uint8_t)p->sieve->test_count++;
}

static double value_of(planner *p, pv_node_id id, size_t position) {
    pv_evaluator *evaluator = p->layout->evaluator;
    pv_point at = {.rows = {p->rows[position], p->rows[position]}, .labels = {0, 1}};
    if (p->labels) at.labels[0] = at.labels[1] = p->labels[position];
    switch (p->layout->program->nodes[id].type) {
    case PV_TYPE_BOOL: return pv_evaluate_condition(evaluator, id, &at);
    case PV_TYPE_NUMBER: return pv_evaluate_number(evaluator, id, &at);
    default: break;
    }
    pv_text text = pv_evaluate_text(evaluator, id, &at);
    int32_t number = text.data ? pv_names_add(&p->texts, text.data, text.size) : 0;
    p->failed |= number < 0;
    return text.data ? (double)number : NAN;
}

static uint8_t plan_axis(planner *p, pv_node_id id, uint8_t slot) {
    pv_sieve *sieve = p->sieve;
    double *values = PV_NEW(p->arena, double, p->count);
    if (!values) return 0;
    for (size_t i = 0; i < p->count; i++) values[i] = value_of(p, id, i);
    size_t axis = 0, *count = &sieve->axis_count[slot];
    while (axis < *count && memcmp((const void *)sieve->axes[slot][axis], (const void *)values,
                                   p->count * sizeof *values) != 0)
        axis++;
    if (axis == PV_MOST_AXES) return 0;
    if (axis == *count) sieve->axes[slot][(*count)++] = values;
    return add_test(p, (test){.kind = AXIS, .left = slot, .first = {(uint8_t)axis}});
}

// The first few coordinates bound a distance from below.
static uint8_t plan_distance(planner *p, pv_node_id id) {
    pv_sieve *sieve = p->sieve;
    const pv_program *program = p->layout->program;
    for (size_t known = 0; known < sieve->test_count; known++)
        if (sieve->tests[known].kind == DISTANCE && sieve->tests[known].number == id)
            return (uint8_t)known;
    test made = {.kind = DISTANCE,
                 .first = {(uint8_t)sieve->axis_count[0], (uint8_t)sieve->axis_count[1]},
                 .number = id};
    const pv_set *inputs = &program->sets[program->nodes[id].refs[0]];
    for (size_t member = 0; member < inputs->count; member++) {
        size_t input = (size_t)inputs->members[member];
        const pv_column *column = &p->layout->table->columns[input];
        for (size_t element = 0; element < program->inputs[input].width; element++) {
            if (made.count == MOST_COORDINATES || sieve->axis_count[0] == PV_MOST_AXES ||
                sieve->axis_count[1] == PV_MOST_AXES)
                break;
            double *values = PV_NEW(p->arena, double, p->count);
            if (!values) return 0;
            for (size_t i = 0; i < p->count; i++) {
                bool unknown = !made.count && isnan(value_of(p, id, i)); // from the row to itself
                values[i] = unknown ? NAN : pv_column_element(column, p->rows[i], element);
            }
            for (size_t slot = 0; slot < 2; slot++)
                sieve->axes[slot][sieve->axis_count[slot]++] = values;
            made.count++;
        }
    }
    return made.count ? add_test(p, made) : 0;
}

static bool reads_both(const pv_node *node) {
    return (node->reads & (PV_READS_ROW | PV_READS_LABEL)) &&
           (node->reads & (PV_READS_SECOND_ROW | PV_READS_SECOND_LABEL));
}

static uint8_t plan_number(planner *p, pv_node_id id) {
    const pv_node *node = &p->layout->program->nodes[id];
    if (node->type == PV_TYPE_LIST || ++p->steps > 1000) return 0;
    if (p->any_labels && pv_node_reads_label(p->layout->program, id)) return 0;
    if (!node->reads || (!p->labels && node->op == PV_OP_LABEL))
        return add_test(p, (test){.kind = CONSTANT, .number = value_of(p, id, 0)});
    if (!reads_both(node))
        return plan_axis(p, id, !(node->reads & (PV_READS_ROW | PV_READS_LABEL)));
    if (node->op == PV_OP_ROW_DISTANCE) return plan_distance(p, id);
    const pv_node *choice = &p->layout->program->nodes[node->args[0]];
    if (pv_node_is_slack(p->layout->program, node)) node = choice;
    static const uint8_t kinds[PV_OP_COUNT] = {[PV_OP_ADD] = SUM,
                                               [PV_OP_SUBTRACT] = DIFFERENCE,
                                               [PV_OP_MULTIPLY] = PRODUCT,
                                               [PV_OP_LESS] = LESSER,
                                               [PV_OP_ABS] = MAGNITUDE};
    test made = {.kind = kinds[node->op]};
    if (made.kind == UNSETTLED || (made.kind == LESSER && node != choice)) return 0;
    made.left = plan_number(p, node->args[0]);
    if (made.kind != MAGNITUDE) made.right = plan_number(p, node->args[1]);
    return add_test(p, made);
}

static uint8_t plan_condition(planner *p, pv_node_id id, bool negated) {
    const pv_node *node = &p->layout->program->nodes[id];
    if (++p->steps > 1000) return 0;
    test made = {.negated = negated};
    bool is_mixed = p->any_labels && pv_node_reads_label(p->layout->program, id);
    switch (reads_both(node) || is_mixed ? node->op : PV_OP_TRUE) {
    case PV_OP_TRUE:
        made.kind = FLAG;
        made.left = plan_number(p, id);
        return add_test(p, made);
    case PV_OP_NOT: return plan_condition(p, node->args[0], !negated);
    case PV_OP_AND:
    case PV_OP_OR:
        made.kind = (node->op == PV_OP_AND) != negated ? BOTH : EITHER;
        made.left = plan_condition(p, node->args[0], negated);
        made.right = plan_condition(p, node->args[1], negated);
        return add_test(p, made);
    case PV_OP_KNOWN: made.kind = KNOWN; break;
    case PV_OP_LESS: made.kind = LESS; break;
    case PV_OP_AT_MOST: made.kind = AT_MOST; break;
    case PV_OP_UNEQUAL: made.kind = UNEQUAL; break;
    case PV_OP_EQUAL:
    case PV_OP_TEXT_EQUAL: made.kind = EQUAL; break;
    default: return 0;
    }
    made.left = plan_number(p, node->args[0]);
    if (made.kind != KNOWN) made.right = plan_number(p, node->args[1]);
    return add_test(p, made);
}

bool pv_sieve_plan(pv_sieve *sieve, const pv_pair_search *search) {
    *sieve = (pv_sieve){.test_count = 1};
    planner p = {sieve,
                 search->layout,
                 search->rows,
                 search->count,
                 search->labels,
                 !search->labels && !search->parents,
                 .arena = search->arena};
    sieve->root = plan_condition(&p, search->condition, false);
    pv_names_free(&p.texts);
    return !p.failed && !p.arena->failed;
}

static pv_interval span_of(double value) {
    return isnan(value) ? (pv_interval){INFINITY, -INFINITY, true}
                        : (pv_interval){value, value, false};
}

static pv_interval distance_span(const pv_sieve *sieve, const test *at, size_t a,
                                 const pv_interval *box) {
    double least = 0, most = 0;
    bool gaps = false;
    for (size_t i = 0; i < at->count; i++) {
        double from = sieve->axes[0][at->first[0] + i][a];
        const pv_interval *to = &box[at->first[1] + i];
        double below = to->low - from, above = from - to->high;
        double apart = below > 0 ? below : above > 0 ? above : 0;
        least += apart * apart;
        most += below * below + above * above;
        gaps |= to->gaps;
    }
    // The evaluator may round differently, and a distance that overflows is unknown.
    return (pv_interval){sqrt(least) * (1 - 1e-12), INFINITY, gaps || !(most < 1e300)};
}

static pv_interval number_span(const pv_sieve *sieve, uint8_t index, size_t a,
                               const pv_interval *box) {
    static const pv_interval anything = {-INFINITY, INFINITY, true};
    const test *at = &sieve->tests[index];
    switch (at->kind) {
    case CONSTANT: return span_of(at->number);
    case AXIS: return at->left ? box[at->first[0]] : span_of(sieve->axes[0][at->first[0]][a]);
    case DISTANCE: return distance_span(sieve, at, a, box);
    case SUM:
    case DIFFERENCE:
    case PRODUCT:
    case LESSER: {
        pv_interval x = number_span(sieve, at->left, a, box),
                    y = number_span(sieve, at->right, a, box);
        pv_interval found = {x.low - y.high, x.high - y.low, x.gaps || y.gaps};
        if (at->kind == SUM) found = (pv_interval){x.low + y.low, x.high + y.high, found.gaps};
        if (at->kind == PRODUCT) {
            if (x.low < 0 || y.low < 0) return anything;
            found = (pv_interval){x.low * y.low, x.high * y.high, found.gaps};
        }
        // Where the first is unknown, the second is taken.
        if (at->kind == LESSER)
            found =
                (pv_interval){fmin(x.low, y.low), x.gaps ? y.high : fmin(x.high, y.high), y.gaps};
        return isfinite(found.low) && isfinite(found.high) ? found : anything;
    }
    case MAGNITUDE: {
        pv_interval x = number_span(sieve, at->left, a, box);
        return (pv_interval){fmax(0, fmax(x.low, -x.high)), fmax(-x.low, x.high), x.gaps};
    }
    default: return anything;
    }
}

// A comparison is false on an unknown, so its negation needs only the known values.
static bool passes(const pv_sieve *sieve, uint8_t index, size_t a, const pv_interval *box) {
    const test *at = &sieve->tests[index];
    if (at->kind == UNSETTLED) return false;
    if (at->kind == BOTH || at->kind == EITHER) {
        bool first = passes(sieve, at->left, a, box);
        return first == (at->kind == EITHER) ? first : passes(sieve, at->right, a, box);
    }
    pv_interval x = number_span(sieve, at->left, a, box);
    if (at->kind == FLAG) return at->negated ? x.high <= 0 : x.low > 0;
    if (at->kind == KNOWN) return at->negated ? x.low > x.high : !x.gaps;
    pv_interval y = number_span(sieve, at->right, a, box);
    if (!at->negated && (x.gaps || y.gaps)) return false;
    if (at->kind == LESS) return at->negated ? x.low >= y.high : x.high < y.low;
    if (at->kind == AT_MOST) return at->negated ? x.low > y.high : x.high <= y.low;
    if ((at->kind == EQUAL) == at->negated) return x.high < y.low || y.high < x.low;
    return x.low == x.high && y.low == y.high && x.low == y.low;
}

bool pv_sieve_passes(const pv_sieve *sieve, size_t a, const pv_interval *box) {
    return passes(sieve, sieve->root, a, box);
}
