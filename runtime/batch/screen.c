// Finds the rows that batch rules make bad: those with an unknown that no range bounds, those with
// no place in an order, and those on which a pattern gives up.
#include <math.h>

#include "runtime/base/text.h"
#include "runtime/batch/model/catalog.h"
#include "runtime/limits/limits.h"

typedef struct screen {
    pv_layout layout;
    const uint32_t *masks;
    int32_t *labels;
    bool skip;
    pv_arena arena;
    pv_kinds kinds;
    pv_buffer message;
    bool *visited; // by node
    // The earliest bad row, with the statement and the cause.
    size_t row;
    const pv_statement *statement;
    const char *cause;
} screen;

static void reject(screen *s, size_t row, const pv_statement *statement, const char *cause) {
    if (s->skip) s->labels[row] = PV_BAD_ROW;
    if (s->cause && s->row <= row) return;
    s->row = row;
    s->statement = statement;
    s->cause = cause;
}

static const char *find_unknown(const screen *s, const pv_term *term, const pv_point *at) {
    pv_evaluator *evaluator = s->layout.evaluator;
    double given = term->given == PV_NONE ? 1 : pv_evaluate_number(evaluator, term->given, at);
    if (isnan(given)) return "a missing value leaves the condition after `given` unknown";
    if (given == 0) return NULL;
    double low = pv_evaluate_number(evaluator, term->low, at);
    double high = term->high == term->low ? low : pv_evaluate_number(evaluator, term->high, at);
    if (term->spread == PV_SPREAD_GAP && low != high) return "a value inside `gap` is missing";
    if (term->spread == PV_SPREAD_RATIO && low != high) return "a value inside `ratio` is missing";
    return isnan(low) || isnan(high) ? "the amount is missing, and no declared range bounds it"
                                     : NULL;
}

static bool screen_term(screen *s, const pv_statement *statement, const pv_term *term) {
    if (pv_term_counts(term) && term->given == PV_NONE && term->spread == PV_SPREAD_NONE)
        return true;
    const pv_program *program = s->layout.program;
    pv_kinds_free(&s->kinds);
    if (!pv_kinds_watch(&s->kinds, program, term->low) ||
        !pv_kinds_watch(&s->kinds, program, term->high) ||
        !pv_kinds_watch(&s->kinds, program, term->given))
        return false;
    uint32_t **unsafe = NULL; // by kind of row: the labels under which it is bad
    size_t kind_count = 0, words = s->layout.words;
    for (size_t row = 0; row < s->layout.rows; row++) {
        pv_point at = {.rows = {row, row}};
        if (s->labels[row] < 0 ||
            !pv_evaluate_condition(s->layout.evaluator, statement->condition, &at))
            continue;
        int32_t kind = pv_kinds_find(&s->kinds, &s->layout, &at);
        if (kind < 0) return false;
        if ((size_t)kind == kind_count) {
            if (!PV_PUSH(&s->arena, unsafe, kind_count)) return false;
            if (!(unsafe[kind] = PV_NEW(&s->arena, uint32_t, words))) return false;
            for (at.labels[0] = 0; (size_t)at.labels[0] < s->layout.labels; at.labels[0]++)
                if (find_unknown(s, term, &at)) pv_mask_set(unsafe[kind], (size_t)at.labels[0]);
        }
        PV_EACH_LABEL (label, unsafe[kind], words) {
            if (s->masks ? !pv_mask_has(s->masks + row * words, (size_t)label)
                         : label != s->labels[row])
                continue;
            at.labels[0] = label;
            reject(s, row, statement, find_unknown(s, term, &at));
            break;
        }
    }
    return true;
}

// Runs each pattern that reads one row and nothing else.
static void screen_patterns(screen *s, const pv_statement *statement, pv_node_id id) {
    if (id == PV_NONE || s->visited[id]) return;
    s->visited[id] = true;
    const pv_node *node = &s->layout.program->nodes[id];
    for (size_t arg = 0; arg < pv_ops[node->op].arity; arg++)
        screen_patterns(s, statement, node->args[arg]);
    bool one_row = node->reads == PV_READS_ROW || node->reads == PV_READS_SECOND_ROW;
    if (node->op != PV_OP_MATCHES || node->variables || !one_row) return;
    pv_evaluator_gave_up(s->layout.evaluator);
    for (size_t row = 0; row < s->layout.rows; row++) {
        if (s->labels[row] < 0) continue;
        pv_evaluate_condition(s->layout.evaluator, id, &(pv_point){.rows = {row, row}});
        if (pv_evaluator_gave_up(s->layout.evaluator))
            reject(s, row, statement, "a pattern needs too much work on this row");
    }
}

// A row with no place in the order could be anyone's neighbour.
static void screen_order(screen *s, const pv_statement *statement) {
    pv_node_id key = statement->order->node;
    bool is_text = s->layout.program->nodes[key].type == PV_TYPE_TEXT;
    const char *cause = pv_arena_printf(
        &s->arena, "`%s` is missing, so the row has no place in the order", statement->order->name);
    screen_patterns(s, statement, key);
    for (size_t row = 0; row < s->layout.rows; row++) {
        pv_point at = {.rows = {row, row}};
        if (s->labels[row] < 0 ||
            (is_text ? pv_evaluate_text(s->layout.evaluator, key, &at).data != NULL
                     : !isnan(pv_evaluate_number(s->layout.evaluator, key, &at))))
            continue;
        reject(s, row, statement, cause);
    }
}

static bool screen_statement(screen *s, const pv_statement *statement) {
    screen_patterns(s, statement, statement->condition);
    if (statement->order) screen_order(s, statement);
    for (size_t key = 0; key < statement->per_count; key++)
        screen_patterns(s, statement, statement->per[key].node);
    for (size_t index = 0; statement->limit && index < statement->limit->term_count; index++) {
        const pv_term *term = &statement->limit->terms[index];
        screen_patterns(s, statement, term->low);
        screen_patterns(s, statement, term->high);
        screen_patterns(s, statement, term->given);
        for (size_t key = 0; key < term->by_count; key++)
            screen_patterns(s, statement, term->by[key].node);
        if (!screen_term(s, statement, term)) return false;
    }
    return true;
}

static pv_status screen_rows(screen *s, pv_error *err) {
    const pv_program *program = s->layout.program;
    s->visited = PV_NEW(&s->arena, bool, program->node_count);
    if (!s->visited) return pv_fail_memory(err);
    for (size_t index = 0; index < program->statement_count; index++) {
        const pv_statement *statement = &program->statements[index];
        if (pv_statement_is_batch(statement) && !screen_statement(s, statement))
            return pv_fail_memory(err);
    }
    if (s->arena.failed) return pv_fail_memory(err);
    if (s->skip || !s->cause) return PV_OK;
    pv_layout_quote(&s->layout, s->statement, &s->message);
    if (s->message.failed) return pv_fail_memory(err);
    return pv_fail(err, PV_ERROR_DATA, "row %s: rule `%s` cannot judge this row: in %s, %s",
                   pv_show_count(pv_layout_row_number(&s->layout, s->row)).text,
                   program->rules[s->statement->rule].name, s->message.data, s->cause);
}

pv_status pv_batch_screen(const pv_batch *batch, const uint32_t *masks, bool skip_bad_rows,
                          int32_t *labels, pv_error *err) {
    screen s = {.masks = masks, .labels = labels, .skip = skip_bad_rows};
    pv_status status = pv_layout_bind(batch, &s.layout, err);
    if (status == PV_OK) status = screen_rows(&s, err);
    pv_layout_free(&s.layout);
    pv_arena_free(&s.arena);
    pv_kinds_free(&s.kinds);
    pv_buffer_free(&s.message);
    return status;
}
