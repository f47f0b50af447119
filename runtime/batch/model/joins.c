// Finds the pairs that a `for rows` condition may be false for when a table lists them, as in
//   ... when any e in edges: e.from == a.id and e.to == b.id
// The rows are put in buckets by each key, and the table is read once.
#include <math.h>

#include "runtime/base/text.h"
#include "runtime/batch/model/build.h"

enum { MOST_JOINS = 8, MOST_STEPS = 400 };

typedef struct join {
    const pv_lookup *table;
    const pv_lookup_field *fields[2]; // by slot
    pv_node_id keys[2];
} join;

typedef struct joiner {
    const pv_pair_search *search;
    const pv_program *program;
    join joins[MOST_JOINS];
    size_t count, steps;
} joiner;

// Looks among the conditions that `and` joins for fields of the table's row that equal a key.
static void find_equalities(joiner *j, pv_node_id id, const pv_node *any, join *found) {
    const pv_node *nodes = j->program->nodes, *node = &nodes[id];
    if (++j->steps > MOST_STEPS) return;
    for (size_t arg = 0; arg < 2; arg++) {
        if (node->op == PV_OP_AND) find_equalities(j, node->args[arg], any, found);
        if (node->op != PV_OP_EQUAL && node->op != PV_OP_TEXT_EQUAL) continue;
        const pv_node *field = &nodes[node->args[arg]], *key = &nodes[node->args[!arg]];
        if (field->op != PV_OP_FIELD || field->refs[0] != any->refs[1] ||
            nodes[field->args[0]].op != PV_OP_ROW || key->variables ||
            (key->reads != PV_READS_ROW && key->reads != PV_READS_SECOND_ROW))
            continue;
        size_t slot = key->reads == PV_READS_SECOND_ROW;
        found->fields[slot] = &found->table->fields[field->refs[1]];
        found->keys[slot] = node->args[!arg];
    }
}

static bool always_holds(const joiner *j, pv_test test) {
    const pv_pair_search *search = j->search;
    for (const uint32_t *row = search->rows; row < search->rows + search->count; row++)
        if (pv_evaluate_condition(search->layout->evaluator, test.node,
                                  &(pv_point){.rows = {*row, *row}}) == test.negated)
            return false;
    return true;
}

// Adds joins such that the test holds for each pair that is in none. False if there are none such.
static bool cover(joiner *j, pv_test test) {
    const pv_node *node = &j->program->nodes[test.node];
    if (++j->steps > MOST_STEPS) return false;
    if (node->reads == PV_READS_ROW || node->reads == PV_READS_SECOND_ROW)
        return always_holds(j, test);
    if (node->op == PV_OP_NOT) return cover(j, (pv_test){node->args[0], !test.negated});
    if (node->op == PV_OP_AND || node->op == PV_OP_OR) {
        size_t before = j->count;
        bool needs_both = (node->op == PV_OP_AND) != test.negated;
        bool first = cover(j, (pv_test){node->args[0], test.negated});
        if (first != needs_both) return first;
        if (!first) j->count = before;
        return cover(j, (pv_test){node->args[1], test.negated});
    }
    if (node->op != PV_OP_ANY_ROW || !test.negated || j->count == MOST_JOINS) return false;
    join *found = &j->joins[j->count];
    *found = (join){.table = &j->program->lookups[node->refs[1]]};
    find_equalities(j, node->args[0], node, found);
    j->count += found->fields[0] && found->fields[1];
    return found->fields[0] && found->fields[1];
}

// The bytes that a known value is found by. `number` is room for them.
static pv_text bytes_of(double *number, pv_text text, pv_type type) {
    if (type != PV_TYPE_NUMBER) return text;
    *number += 0.0; // one zero
    return isnan(*number) ? (pv_text){0} : (pv_text){(const char *)number, sizeof *number};
}

static bool index_rows(const pv_pair_search *search, pv_node_id key, pv_names *values,
                       pv_buckets *buckets) {
    pv_evaluator *evaluator = search->layout->evaluator;
    pv_type type = search->layout->program->nodes[key].type;
    uint32_t *bucket_of = PV_NEW(search->arena, uint32_t, search->count);
    for (size_t i = 0; bucket_of && i < search->count; i++) {
        pv_point at = {.rows = {search->rows[i], search->rows[i]}};
        double number = type == PV_TYPE_NUMBER ? pv_evaluate_number(evaluator, key, &at) : 0;
        pv_text text =
            type == PV_TYPE_NUMBER ? (pv_text){0} : pv_evaluate_text(evaluator, key, &at);
        pv_text bytes = bytes_of(&number, text, type);
        int32_t value = bytes.data ? pv_names_add(values, bytes.data, bytes.size) : 0;
        if (value < 0) return false;
        bucket_of[i] = bytes.data ? (uint32_t)value : PV_NONE;
    }
    return bucket_of &&
           pv_buckets_fill(buckets, search->arena, bucket_of, search->count, values->count);
}

static int32_t find_cell(const pv_program *program, const pv_lookup_field *field, size_t row,
                         const pv_names *values) {
    bool is_number = field->type == PV_TYPE_NUMBER;
    double number = is_number ? field->numbers[row] : 0;
    pv_text text = is_number || field->strings[row] == PV_NONE
                       ? (pv_text){0}
                       : program->strings[field->strings[row]];
    pv_text bytes = bytes_of(&number, text, field->type);
    return bytes.data ? pv_names_find(values, bytes.data, bytes.size) : -1;
}

static void run_join(pv_pair_search *search, const join *one) {
    pv_names values[2] = {{0}};
    pv_buckets buckets[2];
    for (size_t slot = 0; slot < 2; slot++)
        search->arena->failed |=
            !index_rows(search, one->keys[slot], &values[slot], &buckets[slot]);
    for (size_t row = 0; row < one->table->rows && !search->arena->failed; row++) {
        int32_t a = find_cell(search->layout->program, one->fields[0], row, &values[0]);
        int32_t b = find_cell(search->layout->program, one->fields[1], row, &values[1]);
        for (size_t i = 0; a >= 0 && b >= 0 && i < pv_bucket_size(buckets, (size_t)a); i++)
            for (size_t k = 0; k < pv_bucket_size(buckets + 1, (size_t)b) && !search->stopped; k++)
                pv_pair_try(search, pv_bucket_items(buckets, (size_t)a)[i],
                            pv_bucket_items(buckets + 1, (size_t)b)[k]);
    }
    pv_names_free(&values[0]);
    pv_names_free(&values[1]);
}

bool pv_pairs_from_tables(pv_pair_search *search) {
    joiner j = {search, search->layout->program, .count = 0};
    if (!j.program->lookup_count || !cover(&j, (pv_test){search->condition, false})) return false;
    double cells = 0, pairs = (double)search->count * (double)search->count;
    for (size_t i = 0; i < j.count; i++) cells += (double)j.joins[i].table->rows;
    if (cells > pairs) return false;
    for (size_t i = 0; i < j.count; i++) run_join(search, &j.joins[i]);
    return true;
}
