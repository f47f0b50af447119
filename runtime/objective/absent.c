// Finds a group that a limit speaks of and the data lacks. Nothing is known of such a group, so no
// interval shows that the limit holds.
#include <math.h>

#include "runtime/base/names.h"
#include "runtime/batch/groups.h"
#include "runtime/objective/study.h"
#include "runtime/rules/machine/arithmetic.h"

enum { MOST_KEYS = 16, MOST_WHOLE_VALUES = 12, MOST_STEPS = 1000000 };

// The values of some keys, and nothing else about a row.
typedef struct group {
    const pv_program *program;
    const pv_key *keys[MOST_KEYS];
    double values[MOST_KEYS];
    size_t count, steps;
} group;

// The node's value on every row of the group, or NaN if that cannot be told.
static double value_in(group *known, pv_node_id id) {
    const pv_node *node = &known->program->nodes[id];
    for (size_t i = 0; i < known->count; i++)
        if (known->keys[i]->node == id) return known->values[i];
    if (node->op == PV_OP_NUMBER) return node->number;
    if (node->op == PV_OP_TRUE || node->op == PV_OP_FALSE) return node->op == PV_OP_TRUE;
    if (!pv_ops[node->op].arity || ++known->steps > MOST_STEPS) return NAN;
    double a = value_in(known, node->args[0]);
    if (node->op == PV_OP_SELECT && !isnan(a)) return value_in(known, node->args[a != 0 ? 1 : 2]);
    double b = pv_ops[node->op].arity > 1 ? value_in(known, node->args[1]) : 0;
    if (node->op == PV_OP_SELECT) return b == value_in(known, node->args[2]) ? b : NAN;
    if (node->op == PV_OP_AND && (a == 0 || b == 0)) return 0;
    if (node->op == PV_OP_OR && (a == 1 || b == 1)) return 1;
    if (isnan(a) || isnan(b)) return NAN;
    if (pv_op_is(node->op, PV_CLASS_FUNCTION)) return pv_calculate(node->op, a, b);
    switch (node->op) {
    case PV_OP_NOT: return a == 0;
    case PV_OP_AND:
    case PV_OP_OR: return a;
    case PV_OP_KNOWN: return 1;
    case PV_OP_LESS: return a < b;
    case PV_OP_AT_MOST: return a <= b;
    case PV_OP_EQUAL: return a == b;
    case PV_OP_UNEQUAL: return a != b;
    case PV_OP_IN_SET: return pv_set_has(&known->program->sets[node->refs[0]], a);
    default: return NAN;
    }
}

// How many values the key is declared to have, from `*first` on; 0 if they are not listed.
static size_t count_values(const pv_program *program, const pv_key *key, double *first) {
    *first = 0;
    if (key->shown_as == PV_INPUT_BOOL) return 2;
    if (key->input == PV_NONE) return 0;
    const pv_input *input = &program->inputs[key->input];
    if (key->shown_as == PV_INPUT_CATEGORY) return input->value_count;
    *first = ceil(input->low);
    bool few = input->type == PV_INPUT_INTEGER && input->high - *first < MOST_WHOLE_VALUES;
    return few ? (size_t)(input->high - *first + 1) : 0;
}

static void read_keys(group *into, pv_evaluator *evaluator, size_t row) {
    for (size_t i = 0; i < into->count; i++)
        into->values[i] =
            pv_evaluate_number(evaluator, into->keys[i]->node, &(pv_point){.rows = {row, row}}) +
            0.0;
}

// Adds those of the keys whose values are listed.
static void add_keys(group *into, const pv_key *keys, size_t count) {
    for (size_t i = 0; i < count && into->count < MOST_KEYS; i++)
        if (count_values(into->program, &keys[i], &(double){0}))
            into->keys[into->count++] = &keys[i];
}

// Tries each combination of the keys from `next` on, and stays on the first that `condition` admits
// and `seen` lacks.
static bool find_absent(group *known, size_t next, pv_node_id condition, const pv_names *seen) {
    if (next == known->count) {
        return pv_names_find(seen, known->values, known->count * sizeof(double)) < 0 &&
               (condition == PV_NONE || value_in(known, condition) != 0);
    }
    double first;
    for (size_t i = 0, count = count_values(known->program, known->keys[next], &first); i < count;
         i++) {
        known->values[next] = first + (double)i;
        if (find_absent(known, next + 1, condition, seen)) return true;
    }
    return false;
}

static void name_group(const group *known, size_t first, pv_buffer *out) {
    for (size_t i = first; i < known->count; i++)
        pv_buffer_printf(out, "%s%s = %s", i > first ? ", " : "", known->keys[i]->name,
                         pv_show_key(known->program, known->keys[i], known->values[i]).text);
}

static void find_in_span(const pv_study *study, const pv_constraint *check,
                         const pv_term_span *span, pv_buffer *out) {
    const pv_term *term = pv_span_term(span);
    pv_evaluator *evaluator = span->aggregate->amount.sample->evaluator;
    group known = {.program = study->program};
    add_keys(&known, check->statement->per, check->statement->per_count);
    size_t outer = known.count, measured = 0, row = 0;
    add_keys(&known, term->by, term->by_count);
    pv_names seen = {0};
    for (size_t cell = span->first_cell; cell < span->first_cell + span->cell_count; cell++) {
        if (!study->cells[cell].occupied || isnan(pv_cell_value(study, cell))) continue;
        read_keys(&known, evaluator, row = study->cells[cell].row);
        out->failed |= pv_names_add(&seen, known.values, known.count * sizeof(double)) < 0;
        measured++;
    }
    if (measured && find_absent(&known, outer, term->given, &seen)) {
        name_group(&known, outer, out);
    } else if (measured == 1 && known.count - outer < term->by_count) {
        pv_buffer_puts(out, "any group but ");
        pv_group_describe(study->program, evaluator, term->by, term->by_count, row, out);
    }
    pv_names_free(&seen);
}

void pv_constraint_absent_group(const pv_study *study, const pv_constraint *check, pv_buffer *out) {
    const pv_statement *statement = check->statement;
    for (size_t i = 0; i < check->span_count && !out->size; i++)
        if (pv_span_term(&check->spans[i])->spread != PV_SPREAD_NONE)
            find_in_span(study, check, &check->spans[i], out);
    if (out->size || (check > study->checks && check[-1].statement == statement)) return;

    group known = {.program = study->program};
    add_keys(&known, statement->per, statement->per_count);
    pv_names seen = {0};
    for (size_t row = 0; known.count && row < check->sample->rows; row++) {
        read_keys(&known, check->sample->evaluator, row);
        out->failed |= pv_names_add(&seen, known.values, known.count * sizeof(double)) < 0;
    }
    for (size_t i = 0; known.count && i < check->span_count && !out->size; i++)
        if (find_absent(&known, 0, pv_span_term(&check->spans[i])->given, &seen))
            name_group(&known, 0, out);
    pv_names_free(&seen);
}
