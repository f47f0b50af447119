// Evaluates batch statements under every label, once for each kind of row.
#include <math.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/batch/model/catalog.h"

bool pv_kinds_watch(pv_kinds *kinds, const pv_program *program, pv_node_id id) {
    if (id == PV_NONE) return true;
    const pv_node *node = &program->nodes[id];
    if (!(node->reads & (PV_READS_ROW | PV_READS_SECOND_ROW))) return true;
    if (pv_names_find(&kinds->visited, &id, sizeof id) >= 0) return true;
    if (pv_names_add(&kinds->visited, &id, sizeof id) < 0) return false;

    bool stands_alone = !(node->reads & (PV_READS_LABEL | PV_READS_SECOND_LABEL)) &&
                        !node->variables && node->type != PV_TYPE_LIST;
    if (stands_alone || node->op == PV_OP_INPUT) {
        if (!PV_RESERVE(kinds->probes, kinds->probe_capacity, kinds->probe_count + 1)) return false;
        kinds->probes[kinds->probe_count++] = id;
        return true;
    }
    for (size_t arg = 0; arg < pv_ops[node->op].arity; arg++)
        if (!pv_kinds_watch(kinds, program, node->args[arg])) return false;
    return true;
}

int32_t pv_kinds_find(pv_kinds *kinds, const pv_layout *layout, const pv_point *at) {
    if (!kinds->probe_count) return 0;
    pv_buffer *signature = &kinds->signature;
    pv_buffer_clear(signature);
    for (size_t probe = 0; probe < kinds->probe_count; probe++) {
        const pv_node *node = &layout->program->nodes[kinds->probes[probe]];
        if (node->type == PV_TYPE_LIST) {
            const int32_t *codes = pv_column_codes(&layout->table->columns[node->refs[0]]);
            pv_buffer_add(signature, &codes[at->rows[node->refs[1]]], sizeof *codes);
        } else {
            pv_value_signature(layout->program, layout->evaluator, kinds->probes[probe], at,
                               signature);
        }
    }
    return signature->failed ? -1 : pv_names_add(&kinds->seen, signature->data, signature->size);
}

void pv_kinds_free(pv_kinds *kinds) {
    free(kinds->probes);
    pv_names_free(&kinds->visited);
    pv_names_free(&kinds->seen);
    pv_buffer_free(&kinds->signature);
    *kinds = (pv_kinds){0};
}

enum { MOST_TABLE_LABELS = 8192 };

typedef struct pv_kind_memo {
    pv_kinds kinds;
    const void **found; // by kind
    size_t count;
} memo;

typedef enum answer { NO, YES, DEPENDS, NOT_ONLY_EQUALITY } answer;

static bool is_label(const pv_program *program, pv_node_id node) {
    return program->nodes[node].op == PV_OP_LABEL;
}

// The condition's value when the two labels are equal, if it asks nothing else about them. `steps`
// keeps shared subexpressions from making the walk long.
static answer when_equal(const pv_program *program, pv_node_id id, size_t *steps) {
    const pv_node *node = &program->nodes[id];
    if (!pv_node_reads_label(program, id)) return id == PV_NODE_TRUE ? YES : DEPENDS;
    if (++*steps > 10000) return NOT_ONLY_EQUALITY;
    if (node->op == PV_OP_KNOWN && is_label(program, node->args[0])) return YES;
    if (node->op == PV_OP_EQUAL || node->op == PV_OP_UNEQUAL) {
        if (!is_label(program, node->args[0]) || !is_label(program, node->args[1]))
            return NOT_ONLY_EQUALITY;
        return node->op == PV_OP_EQUAL ? YES : NO;
    }
    if (node->op != PV_OP_NOT && node->op != PV_OP_AND && node->op != PV_OP_OR)
        return NOT_ONLY_EQUALITY;
    answer a = when_equal(program, node->args[0], steps);
    if (node->op == PV_OP_NOT) return a == YES ? NO : a == NO ? YES : a;
    answer b = when_equal(program, node->args[1], steps);
    if (a == NOT_ONLY_EQUALITY || b == NOT_ONLY_EQUALITY) return NOT_ONLY_EQUALITY;
    answer decisive = node->op == PV_OP_OR ? YES : NO;
    return a == decisive || b == decisive ? decisive : a == b ? a : DEPENDS;
}

static size_t memo_count(const pv_statement *statement) {
    return statement->limit ? statement->limit->term_count : 1;
}

static bool watch(pv_kinds *kinds, const pv_program *program, const pv_statement *statement,
                  size_t index) {
    if (!statement->limit) return pv_kinds_watch(kinds, program, statement->condition);
    const pv_term *term = &statement->limit->terms[index];
    return pv_kinds_watch(kinds, program, term->low) &&
           pv_kinds_watch(kinds, program, term->high) &&
           pv_kinds_watch(kinds, program, term->given);
}

static void add_cap_grouping(pv_catalog *catalog, const pv_grouping *grouping) {
    if (!grouping || grouping == catalog->layout->batches) return; // A cluster is in one batch.
    for (size_t i = 0; i < catalog->cap_grouping_count; i++)
        if (catalog->cap_groupings[i] == grouping) return;
    catalog->cap_groupings[catalog->cap_grouping_count++] = grouping;
}

static bool add_statement(pv_catalog *catalog, uint32_t index) {
    const pv_program *program = catalog->layout->program;
    const pv_statement *statement = &program->statements[index];
    const pv_scope *scope = &catalog->layout->scopes[index];
    memo *memos = catalog->memos[index] = PV_NEW(&catalog->arena, memo, memo_count(statement));
    if (!memos) return false;
    catalog->statements[catalog->statement_count++] = index;
    bool makes_caps = pv_statement_makes_caps(statement);
    for (size_t i = 0; i < memo_count(statement); i++) {
        if (!watch(&memos[i].kinds, program, statement, i)) return false;
        if (makes_caps && !watch(&catalog->cap_kinds, program, statement, i)) return false;
        if (statement->limit) add_cap_grouping(catalog, scope->by[i]);
    }
    if (makes_caps) add_cap_grouping(catalog, scope->per);
    if (catalog->has_fallback) return true; // One of the rows that must agree may drop out.
    if (statement->kind == PV_STATEMENT_PAIRS || statement->kind == PV_STATEMENT_NEIGHBOURS)
        catalog->only_agrees[index] =
            when_equal(program, statement->condition, &(size_t){0}) == YES;
    if (statement->kind == PV_STATEMENT_SAME)
        catalog->only_agrees[index] = !pv_node_reads_label(program, statement->condition);
    return true;
}

static bool stays_linear(const pv_limit *limit) {
    for (const pv_term *term = limit->terms; term < limit->terms + limit->term_count; term++)
        if (term->spread != PV_SPREAD_NONE || (limit->term_count > 1 && pv_term_averages(term)))
            return false;
    return true;
}

static pv_status open_catalog(const pv_layout *layout, bool has_fallback, pv_catalog *catalog,
                              pv_error *err) {
    const pv_program *program = layout->program;
    size_t labels = layout->labels + has_fallback;
    *catalog = (pv_catalog){layout, has_fallback, labels, .words = pv_mask_words(labels)};
    pv_arena *arena = &catalog->arena;
    catalog->statements = PV_NEW(arena, uint32_t, program->statement_count);
    catalog->only_agrees = PV_NEW(arena, bool, program->statement_count);
    catalog->memos = PV_NEW(arena, memo *, program->statement_count);
    catalog->position = PV_NEW(arena, uint32_t, layout->rows);
    catalog->seen = PV_NEW(arena, bool, layout->rows);
    catalog->cap_groupings = PV_NEW(arena, const pv_grouping *, layout->grouping_count);
    if (arena->failed) return pv_fail_memory(err);
    memset(catalog->position, 0xff, layout->rows * sizeof *catalog->position);
    for (uint32_t index = 0; index < program->statement_count; index++) {
        const pv_statement *statement = &program->statements[index];
        if (!pv_statement_is_batch(statement)) continue;
        bool left_out = has_fallback && statement->limit && !stays_linear(statement->limit);
        bool is_end = statement->kind == PV_STATEMENT_FIRST || statement->kind == PV_STATEMENT_LAST;
        catalog->is_partial |= left_out || (has_fallback && is_end);
        if (!left_out && !add_statement(catalog, index)) return pv_fail_memory(err);
    }
    return PV_OK;
}

pv_status pv_catalog_open(const pv_layout *layout, pv_catalog *catalog, pv_error *err) {
    return open_catalog(layout, false, catalog, err);
}

pv_status pv_catalog_open_with_fallback(const pv_layout *layout, pv_catalog *catalog,
                                        pv_error *err) {
    return open_catalog(layout, true, catalog, err);
}

void pv_catalog_free(pv_catalog *catalog) {
    for (size_t i = 0; i < catalog->statement_count; i++) {
        uint32_t index = catalog->statements[i];
        size_t memos = memo_count(&catalog->layout->program->statements[index]);
        for (size_t term = 0; term < memos; term++)
            pv_kinds_free(&catalog->memos[index][term].kinds);
    }
    pv_kinds_free(&catalog->cap_kinds);
    pv_names_free(&catalog->tables);
    pv_arena_free(&catalog->arena);
}

// The place for the point's kind, which holds NULL the first time. NULL when memory runs out.
static const void **recall(pv_catalog *catalog, memo *memory, const pv_point *at) {
    int32_t kind = pv_kinds_find(&memory->kinds, catalog->layout, at);
    if (kind < 0) return NULL;
    if ((size_t)kind < memory->count) return &memory->found[kind];
    return PV_PUSH(&catalog->arena, memory->found, memory->count);
}

// Screening has made bad each row with an unknown under a label that it may have.
static double known_or_zero(pv_evaluator *evaluator, pv_node_id node, const pv_point *at) {
    double number = pv_evaluate_number(evaluator, node, at);
    return isnan(number) ? 0 : number;
}

static pv_contribution *make_contribution(pv_catalog *catalog, const pv_term *term, pv_point at) {
    const pv_layout *layout = catalog->layout;
    pv_evaluator *evaluator = layout->evaluator;
    pv_contribution *contribution = PV_NEW(&catalog->arena, pv_contribution, 1);
    if (!contribution) return NULL;
    bool zero_counts = pv_catalog_picks_rows(catalog, term);
    for (uint32_t label = 0; label < layout->labels; label++) {
        at.labels[0] = (int32_t)label;
        contribution->given =
            term->given == PV_NONE || known_or_zero(evaluator, term->given, &at) != 0;
        if (!contribution->given) continue;
        double low = known_or_zero(evaluator, term->low, &at);
        double high = term->high == term->low ? low : known_or_zero(evaluator, term->high, &at);
        if (low == 0 && high == 0 && !zero_counts) continue;
        pv_label_amount *amount =
            PV_PUSH(&catalog->arena, contribution->amounts, contribution->count);
        if (!amount) return NULL;
        *amount = (pv_label_amount){label, low, high};
    }
    return contribution;
}

const pv_contribution *pv_catalog_contribution(pv_catalog *catalog, size_t statement, size_t term,
                                               uint32_t row) {
    pv_point at = {.rows = {row, row}};
    const void **found = recall(catalog, &catalog->memos[statement][term], &at);
    const pv_limit *limit = catalog->layout->program->statements[statement].limit;
    if (found && !*found) *found = make_contribution(catalog, &limit->terms[term], at);
    return found ? *found : NULL;
}

const uint32_t *pv_catalog_mask(pv_catalog *catalog, size_t statement, uint32_t row) {
    const pv_layout *layout = catalog->layout;
    pv_point at = {.rows = {row, row}};
    const void **found = recall(catalog, catalog->memos[statement], &at);
    if (!found || *found) return found ? *found : NULL;
    uint32_t *mask = PV_NEW(&catalog->arena, uint32_t, catalog->words);
    pv_node_id condition = layout->program->statements[statement].condition;
    pv_statement_kind kind = layout->program->statements[statement].kind;
    if (mask && catalog->has_fallback && (kind == PV_STATEMENT_FIRST || kind == PV_STATEMENT_LAST))
        pv_mask_set(mask, layout->labels);
    for (size_t label = 0; mask && label < layout->labels; label++) {
        at.labels[0] = at.labels[1] = (int32_t)label;
        if (pv_evaluate_condition(layout->evaluator, condition, &at)) pv_mask_set(mask, label);
    }
    return *found = mask;
}

const uint32_t *pv_catalog_keep_table(pv_catalog *catalog, const uint32_t *table) {
    size_t size = 2 * catalog->labels * catalog->words * sizeof *table;
    int32_t number = pv_names_add(&catalog->tables, table, size);
    return number < 0 ? NULL : (const void *)catalog->tables.items[number].data;
}

const uint32_t *pv_catalog_table_of(pv_catalog *catalog, const pv_test *tests, size_t count,
                                    pv_point at) {
    const pv_layout *layout = catalog->layout;
    size_t labels = catalog->labels, size = 2 * labels * catalog->words;
    if (!catalog->draft) catalog->draft = PV_NEW(&catalog->arena, uint32_t, size);
    if (!catalog->draft) return NULL;
    memset(catalog->draft, 0, size * sizeof *catalog->draft);
    for (size_t a = 0; a < labels; a++) {
        for (size_t b = 0; b < labels; b++) {
            at.labels[0] = (int32_t)a;
            at.labels[1] = (int32_t)b;
            bool passes = a == layout->labels || b == layout->labels; // the fallback
            for (const pv_test *test = tests; test < tests + count && !passes; test++)
                passes = pv_evaluate_condition(layout->evaluator, test->node, &at) != test->negated;
            if (!passes) continue;
            pv_mask_set(catalog->draft + a * catalog->words, b);
            pv_mask_set(catalog->draft + (labels + b) * catalog->words, a);
        }
    }
    return pv_catalog_keep_table(catalog, catalog->draft);
}

// The catalog itself stands for a table that allows everything. NULL when memory runs out.
static const void *make_table(pv_catalog *catalog, pv_node_id condition, pv_point at) {
    const uint32_t *table = pv_catalog_table_of(catalog, &(pv_test){condition, false}, 1, at);
    size_t labels = catalog->labels;
    if (table && pv_mask_count(table, labels * catalog->words) == labels * labels) return catalog;
    return table;
}

pv_status pv_catalog_afford_tables(const pv_catalog *catalog, size_t index, pv_error *err) {
    const pv_program *program = catalog->layout->program;
    if (catalog->layout->labels <= MOST_TABLE_LABELS) return PV_OK;
    return pv_fail(err, PV_ERROR_LIMIT,
                   "rule `%s` relates the labels of two rows, which works for up to %s labels",
                   program->rules[program->statements[index].rule].name,
                   pv_show_count(MOST_TABLE_LABELS).text);
}

pv_status pv_catalog_table(pv_catalog *catalog, size_t index, uint32_t a, uint32_t b,
                           const uint32_t **table, pv_error *err) {
    const pv_statement *statement = &catalog->layout->program->statements[index];
    PV_TRY(pv_catalog_afford_tables(catalog, index, err));
    pv_point at = {.rows = {a, b}};
    const void **found = recall(catalog, catalog->memos[index], &at);
    if (found && !*found) *found = make_table(catalog, statement->condition, at);
    if (!found || !*found) return pv_fail_memory(err);
    *table = *found == catalog ? NULL : *found;
    return PV_OK;
}
