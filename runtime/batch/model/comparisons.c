// Finds the comparisons in a `for rows` condition, and places rows in the order of each.
#include "runtime/batch/model/comparisons.h"

#include <math.h>
#include <string.h>

enum { MOST_STEPS = 400 }; // so that shared subexpressions cannot make a walk long

static bool reads_row(const pv_node *node, size_t slot) {
    return node->reads & (slot ? PV_READS_SECOND_ROW : PV_READS_ROW);
}

static bool is_logic(const pv_node *node) {
    return pv_op_is(node->op, PV_CLASS_LOGIC);
}

// Finds the one key of each row that the number rises or falls with.
static bool find_keys(const pv_program *program, pv_node_id id, double sign, pv_comparison *found,
                      size_t *steps) {
    const pv_node *node = &program->nodes[id], *first = &program->nodes[node->args[0]];
    if (!node->reads) return true;
    if (++*steps > MOST_STEPS) return false;
    if (reads_row(node, 0) != reads_row(node, 1)) {
        size_t slot = reads_row(node, 1);
        bool is_new = found->keys[slot] == PV_NONE;
        found->keys[slot] = id;
        found->signs[slot] = sign;
        return is_new;
    }
    if (pv_node_is_slack(program, node)) return true; // It only settles ties.
    if (node->op == PV_OP_NEGATE) return find_keys(program, node->args[0], -sign, found, steps);
    if (node->op == PV_OP_ADD || node->op == PV_OP_SUBTRACT)
        return find_keys(program, node->args[0], sign, found, steps) &&
               find_keys(program, node->args[1], node->op == PV_OP_ADD ? sign : -sign, found,
                         steps);
    if (node->op != PV_OP_MULTIPLY && node->op != PV_OP_DIVIDE) return false;
    bool leads = node->op == PV_OP_MULTIPLY && first->op == PV_OP_NUMBER;
    const pv_node *factor = &program->nodes[node->args[!leads]];
    return factor->op == PV_OP_NUMBER && factor->number != 0 &&
           find_keys(program, node->args[leads], factor->number > 0 ? sign : -sign, found, steps);
}

// A test that reads both rows and no label.
static bool read_comparison(const pv_program *program, pv_test test, pv_comparison *found) {
    const pv_node *node = &program->nodes[test.node];
    *found = (pv_comparison){test, {PV_NONE, PV_NONE}, .is_equality = false};
    if (node->op == PV_OP_LESS || node->op == PV_OP_AT_MOST) {
        double sign = test.negated ? -1 : 1;
        size_t steps = 0;
        return find_keys(program, node->args[0], sign, found, &steps) &&
               find_keys(program, node->args[1], -sign, found, &steps) &&
               found->keys[0] != PV_NONE && found->keys[1] != PV_NONE;
    }
    if (node->op != PV_OP_EQUAL && node->op != PV_OP_UNEQUAL && node->op != PV_OP_TEXT_EQUAL)
        return false;
    for (size_t arg = 0; arg < 2; arg++) {
        const pv_node *key = &program->nodes[node->args[arg]];
        if (reads_row(key, 0) == reads_row(key, 1)) return false;
        found->keys[reads_row(key, 1)] = node->args[arg];
    }
    found->is_equality = true;
    return true;
}

static bool is_known(const pv_layout *layout, pv_node_id key, const pv_point *at) {
    if (layout->program->nodes[key].type == PV_TYPE_TEXT)
        return pv_evaluate_text(layout->evaluator, key, at).data;
    return !isnan(pv_evaluate_number(layout->evaluator, key, at));
}

// Each class has one value of each condition that is watched, and each key is known or not.
typedef struct classifier {
    const pv_program *program;
    pv_node_id watched[63];
    size_t count, steps;
} classifier;

static bool watch_node(classifier *c, pv_node_id id) {
    if (c->count == PV_COUNT(c->watched)) return false;
    c->watched[c->count++] = id;
    return true;
}

static bool watch(classifier *c, pv_node_id id) {
    const pv_node *node = &c->program->nodes[id];
    bool reads_label = pv_node_reads_label(c->program, id);
    if (!reads_row(node, 0) && !reads_row(node, 1)) return true;
    if (!reads_label && reads_row(node, 0) != reads_row(node, 1)) return watch_node(c, id);
    if (++c->steps > MOST_STEPS) return false;
    if (is_logic(node))
        return watch(c, node->args[0]) && (node->op == PV_OP_NOT || watch(c, node->args[1]));
    pv_comparison found;
    return !reads_label && read_comparison(c->program, (pv_test){id, false}, &found) &&
           watch_node(c, found.keys[0]) && watch_node(c, found.keys[1]);
}

bool pv_row_classes_find(const pv_part *part, pv_node_id condition, const uint32_t *rows,
                         size_t count, pv_arena *arena, pv_row_classes *classes) {
    const pv_layout *layout = part->layout;
    classifier c = {.program = layout->program};
    uint32_t *class_of = watch(&c, condition) ? PV_NEW(arena, uint32_t, count) : NULL;
    if (!class_of) return false;
    uint64_t signatures[PV_MOST_CLASSES];
    classes->count = 0;
    for (size_t i = 0; i < count; i++) {
        pv_point at = {.rows = {rows[i], rows[i]}};
        uint64_t signature = pv_request_excuses(part->request, rows[i]);
        for (size_t k = 0; k < c.count; k++)
            signature =
                signature << 1 | (c.program->nodes[c.watched[k]].type == PV_TYPE_BOOL
                                      ? pv_evaluate_condition(layout->evaluator, c.watched[k], &at)
                                      : is_known(layout, c.watched[k], &at));
        while (class_of[i] < classes->count && signatures[class_of[i]] != signature) class_of[i]++;
        if (class_of[i] == PV_MOST_CLASSES) return false;
        if (class_of[i] == classes->count) signatures[classes->count++] = signature;
    }
    pv_buckets buckets;
    if (!pv_buckets_fill(&buckets, arena, class_of, count, classes->count)) return false;
    for (size_t i = 0; i < count; i++) buckets.items[i] = rows[buckets.items[i]];
    for (size_t index = 0; index < classes->count; index++)
        classes->items[index] =
            (pv_row_class){pv_bucket_items(&buckets, index), pv_bucket_size(&buckets, index)};
    return true;
}

// With no clauses a reduction always holds. With one empty clause it needs its label tests.
static void set_constant(pv_reduction *reduced, bool holds) {
    reduced->clause_count = !holds;
    reduced->clauses->count = reduced->label_test_count = 0;
}

static bool is_false(const pv_reduction *r) {
    return r->clause_count == 1 && !r->clauses->count && !r->label_test_count;
}

static bool add_comparison(pv_pair_clause *clause, pv_comparison added) {
    if (clause->count == PV_MOST_COMPARISONS) return false;
    size_t at = clause->count++;
    for (; at > 0 && added.is_equality; at--) clause->comparisons[at] = clause->comparisons[at - 1];
    clause->comparisons[at] = added;
    return true;
}

static bool either(pv_reduction *into, const pv_reduction *other) {
    size_t count = into->clause_count, all = count * other->clause_count;
    if (all > PV_MOST_CLAUSES ||
        into->label_test_count + other->label_test_count > PV_MOST_LABEL_TESTS)
        return false;
    for (size_t i = 0; i < other->label_test_count; i++)
        into->label_tests[into->label_test_count++] = other->label_tests[i];
    for (size_t index = all; index-- > 0;) {
        const pv_pair_clause *more = &other->clauses[index / count];
        into->clauses[index] = into->clauses[index % count];
        for (size_t i = 0; i < more->count; i++)
            if (!add_comparison(&into->clauses[index], more->comparisons[i])) return false;
    }
    into->clause_count = all;
    return true;
}

static bool both(pv_reduction *into, const pv_reduction *other) {
    if (!other->clause_count || is_false(into)) return true;
    if (!into->clause_count || is_false(other)) {
        *into = *other;
        return true;
    }
    if (into->label_test_count || other->label_test_count ||
        into->clause_count + other->clause_count > PV_MOST_CLAUSES)
        return false;
    for (size_t i = 0; i < other->clause_count; i++)
        into->clauses[into->clause_count++] = other->clauses[i];
    return true;
}

static bool reduce(const pv_layout *layout, pv_test test, const pv_point *at, size_t depth,
                   pv_reduction *reduced) {
    enum { MOST_DEPTH = 24 };
    const pv_node *node = &layout->program->nodes[test.node];
    bool reads_label = pv_node_reads_label(layout->program, test.node);
    set_constant(reduced, false);
    if (reads_label && !reads_row(node, 0) && !reads_row(node, 1)) {
        reduced->label_tests[reduced->label_test_count++] = test;
        return true;
    }
    bool is_constant = !reads_label && !(reads_row(node, 0) && reads_row(node, 1));
    if (!is_constant && is_logic(node)) {
        pv_reduction other;
        bool negated = test.negated != (node->op == PV_OP_NOT);
        if (depth == MOST_DEPTH ||
            !reduce(layout, (pv_test){node->args[0], negated}, at, depth + 1, reduced))
            return false;
        if (node->op == PV_OP_NOT) return true;
        return reduce(layout, (pv_test){node->args[1], negated}, at, depth + 1, &other) &&
               ((node->op == PV_OP_OR) != negated ? either : both)(reduced, &other);
    }
    pv_comparison found;
    if (!is_constant && !read_comparison(layout->program, test, &found)) return false;
    if (is_constant || !is_known(layout, found.keys[0], at) ||
        !is_known(layout, found.keys[1], at)) {
        set_constant(reduced,
                     pv_evaluate_condition(layout->evaluator, test.node, at) != test.negated);
        return true;
    }
    if (!found.is_equality || (node->op == PV_OP_UNEQUAL) != test.negated)
        return add_comparison(reduced->clauses, found);
    // Keys that differ are in one order or the other.
    found.is_equality = false;
    found.test.node = PV_NONE;
    reduced->clause_count = 2;
    for (size_t way = 0; way < 2; way++) {
        found.signs[0] = way ? -1 : 1;
        reduced->clauses[way] = (pv_pair_clause){{found}, 1};
    }
    return true;
}

bool pv_condition_reduce(const pv_layout *layout, pv_node_id condition, uint32_t a, uint32_t b,
                         pv_reduction *reduced) {
    return reduce(layout, (pv_test){condition, false}, &(pv_point){.rows = {a, b}}, 0, reduced);
}

// Numbers the keys so that equal ones have one number.
static bool place_by_identity(const pv_layout *layout, const pv_comparison *comparison,
                              const pv_row_class classes[2], uint32_t *places) {
    pv_names seen = {0};
    pv_buffer signature = {0};
    int32_t number = 0;
    for (size_t slot = 0; slot < 2; slot++) {
        for (size_t i = 0; i < classes[slot].count && number >= 0; i++) {
            pv_point at = {.rows = {classes[slot].rows[i], classes[slot].rows[i]}};
            pv_buffer_clear(&signature);
            pv_value_signature(layout->program, layout->evaluator, comparison->keys[slot], &at,
                               &signature);
            number = signature.failed ? -1 : pv_names_add(&seen, signature.data, signature.size);
            uint32_t place =
                comparison->signs[0] < 0 ? (uint32_t)(INT32_MAX - number) : (uint32_t)number;
            *places++ = comparison->is_equality ? place : 2 * place + (uint32_t)slot;
        }
    }
    pv_names_free(&seen);
    pv_buffer_free(&signature);
    return number >= 0;
}

bool pv_comparison_place(const pv_layout *layout, const pv_comparison *comparison,
                         const pv_row_class classes[2], uint32_t *places, pv_arena *arena) {
    if (comparison->is_equality || comparison->test.node == PV_NONE) {
        arena->failed |= !place_by_identity(layout, comparison, classes, places);
        return !arena->failed;
    }
    // Each `a` is then bound to more of the first `b` than the one before it was.
    uint32_t *sorted[2];
    for (size_t slot = 0; slot < 2; slot++) {
        sorted[slot] = PV_NEW(arena, uint32_t, classes[slot].count);
        double *keys = PV_NEW(arena, double, classes[slot].count);
        if (arena->failed) return false;
        for (uint32_t i = 0; i < classes[slot].count; i++) {
            pv_point at = {.rows = {classes[slot].rows[i], classes[slot].rows[i]}};
            double key = pv_evaluate_number(layout->evaluator, comparison->keys[slot], &at);
            keys[i] = (slot ? -1 : 1) * comparison->signs[slot] * key;
            sorted[slot][i] = i;
        }
        pv_sort_by_key(sorted[slot], classes[slot].count, keys);
    }
    uint32_t bound = 0;
    for (uint32_t i = 0; i < classes[1].count; i++)
        places[classes[0].count + sorted[1][i]] = 2 * i + 1;
    for (const uint32_t *a = sorted[0]; a < sorted[0] + classes[0].count; a++) {
        for (; bound < classes[1].count; bound++) {
            pv_point at = {.rows = {classes[0].rows[*a], classes[1].rows[sorted[1][bound]]}};
            if (pv_evaluate_condition(layout->evaluator, comparison->test.node, &at) !=
                comparison->test.negated)
                break;
        }
        places[*a] = 2 * bound;
    }
    return true;
}
