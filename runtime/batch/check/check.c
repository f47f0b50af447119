// Checks a labelling against each batch statement in each group.
#include "runtime/batch/check/check.h"

#include <stdlib.h>

#include "runtime/base/text.h"

typedef struct checker {
    const pv_layout *layout;
    const int32_t *labels;
    pv_breach_handler *handler;
    void *context;
    bool only_additions;
    const int32_t *fixed;
    bool only_fixed;
    pv_arena arena, statement_arena;
    pv_buffer why, detail;
    uint32_t *rows, *added; // of the group in hand
    uint32_t *holders;      // by label: one more than the row that has it under `distinct`, or 0
    uint32_t **last_named;  // by grouping and group: one more than the last rule reported there
    pv_limit_checker *limit;
    pv_pair_checker *pairs;
} checker;

static void name_row(const pv_trial *trial, const char *before, uint32_t row) {
    pv_buffer_printf(trial->why, "%srow %s is %s", before,
                     pv_show_count(pv_layout_row_number(trial->layout, row)).text,
                     pv_show_text(trial->layout->program->label.values[trial->labels[row]]).text);
}

static void name_pair(const pv_trial *trial, uint32_t a, uint32_t b) {
    name_row(trial, "", a);
    name_row(trial, " and ", b);
}

static bool is_excused(const checker *c, uint32_t row) {
    return c->only_additions && c->fixed && c->fixed[row] >= 0;
}

// Every row must agree with the first that is not excused, and so must earlier calls.
static void check_same(const checker *c, const pv_trial *trial, const uint32_t *held) {
    const uint32_t *pivot = trial->rows, *end = pivot + trial->count;
    while (pivot < end && (is_excused(c, *pivot) || !pv_trial_holds(trial, *pivot, *pivot)))
        pivot++;
    if (pivot == end) return;
    int32_t label = trial->labels[*pivot];
    if (held && pv_mask_count(held, c->layout->words) > pv_mask_has(held, (size_t)label))
        name_row(trial, "an earlier row has another label, and ", *pivot);
    for (const uint32_t *row = trial->rows; row < end && !trial->why->size; row++)
        if (trial->labels[*row] != label && pv_trial_holds(trial, *row, *row))
            name_pair(trial, *pivot, *row);
}

static void check_distinct(checker *c, const pv_trial *trial, const uint32_t *held) {
    const uint32_t *rows = trial->rows;
    const int32_t *labels = trial->labels;
    for (size_t i = 0; i < trial->count && !trial->why->size; i++) {
        if (!pv_trial_holds(trial, rows[i], rows[i])) continue;
        uint32_t *holder = &c->holders[labels[rows[i]]];
        if (*holder && !(is_excused(c, *holder - 1) && is_excused(c, rows[i])))
            name_pair(trial, *holder - 1, rows[i]);
        else if (held && pv_mask_has(held, (size_t)labels[rows[i]]) && !is_excused(c, rows[i]))
            name_row(trial, "as an earlier row is, ", rows[i]);
        *holder = rows[i] + 1;
    }
    for (size_t i = 0; i < trial->count; i++) c->holders[labels[rows[i]]] = 0;
}

// A fixed row at the very end of its group is at the end whichever others take part.
static void check_end(const checker *c, const pv_trial *trial, size_t group) {
    bool last = trial->statement->kind == PV_STATEMENT_LAST;
    const pv_buckets *order = trial->scope->order;
    uint32_t row = trial->rows[last ? trial->count - 1 : 0];
    bool at_very_end =
        row == pv_bucket_items(order, group)[last ? pv_bucket_size(order, group) - 1 : 0];
    if (at_very_end ? is_excused(c, row) : c->only_fixed) return;
    if (!pv_trial_holds(trial, row, row)) name_row(trial, "", row);
}

static void check_group(checker *c, const pv_trial *trial, size_t group) {
    const uint32_t *rows = trial->rows;
    const int32_t *labels = trial->labels;
    uint32_t pair[2];
    const uint32_t *held =
        trial->count ? pv_layout_earlier(c->layout, trial->statement, rows[0])->labels : NULL;
    switch (trial->statement->kind) {
    case PV_STATEMENT_LIMIT: pv_limit_check(c->limit, trial); break;
    case PV_STATEMENT_SAME: check_same(c, trial, held); break;
    case PV_STATEMENT_DISTINCT: check_distinct(c, trial, held); break;
    case PV_STATEMENT_PAIRS:
        if (pv_pair_find_broken(c->pairs, trial, pair)) name_pair(trial, pair[0], pair[1]);
        break;
    case PV_STATEMENT_NEIGHBOURS:
        rows = pv_bucket_items(trial->scope->order, group); // Those that take no part break it.
        for (size_t i = 1; i < pv_bucket_size(trial->scope->order, group) && !trial->why->size; i++)
            if (labels[rows[i - 1]] >= 0 && labels[rows[i]] >= 0 &&
                !pv_trial_holds(trial, rows[i - 1], rows[i]))
                name_pair(trial, rows[i - 1], rows[i]);
        break;
    case PV_STATEMENT_FIRST:
    case PV_STATEMENT_LAST: check_end(c, trial, group); break;
    case PV_STATEMENT_ROW:
    case PV_STATEMENT_RISES:
    case PV_STATEMENT_FALLS:
    case PV_STATEMENT_AVOID:
    case PV_STATEMENT_COST:
    case PV_STATEMENT_EXPECT: abort(); // They are no batch statements.
    }
}

static pv_status check_statement(checker *c, size_t index, pv_error *err) {
    const pv_statement *statement = &c->layout->program->statements[index];
    const pv_scope *scope = &c->layout->scopes[index];
    pv_trial trial = {c->layout,      c->labels,         statement,
                      scope,          c->rows,           .arena = &c->statement_arena,
                      .why = &c->why, .added = c->added, .fixed = c->fixed};
    if (statement->kind == PV_STATEMENT_LIMIT) c->limit = pv_limit_checker_new(&trial);
    if (statement->kind == PV_STATEMENT_PAIRS) c->pairs = pv_pair_checker_new(&trial);
    uint32_t **last_named = &c->last_named[scope->per->index];
    if (!*last_named) *last_named = PV_NEW(&c->arena, uint32_t, scope->order->count);
    if (c->arena.failed || c->statement_arena.failed) return pv_fail_memory(err);

    // A batch is there even when none of its rows takes part; a `per` group is not.
    bool needs_rows = statement->per_count || statement->kind != PV_STATEMENT_LIMIT;
    for (size_t group = 0; group < scope->order->count; group++) {
        if ((*last_named)[group] == statement->rule + 1) continue;
        const uint32_t *rows = pv_bucket_items(scope->order, group);
        size_t count = 0;
        for (size_t i = 0, size = pv_bucket_size(scope->order, group); i < size; i++)
            if (c->labels[rows[i]] >= 0) c->rows[count++] = rows[i];
        trial.count = count;
        trial.added_count = 0;
        for (size_t i = 0; c->added && i < count; i++)
            if (!is_excused(c, c->rows[i])) c->added[trial.added_count++] = c->rows[i];
        if (!trial.count && needs_rows) continue;
        size_t row = trial.count ? c->rows[0] : rows[0];
        pv_buffer_clear(&c->why);
        check_group(c, &trial, group);
        if (c->why.failed) return pv_fail_memory(err);
        if (!c->why.size) continue;
        (*last_named)[group] = statement->rule + 1;
        pv_buffer_clear(&c->detail);
        pv_layout_describe_group(c->layout, statement, row, &c->detail);
        pv_buffer_printf(&c->detail, "%s%s, against ", c->detail.size ? ": " : "", c->why.data);
        pv_layout_quote(c->layout, statement, &c->detail);
        if (c->detail.failed) return pv_fail_memory(err);
        PV_TRY(c->handler(c->context, statement->rule, row, c->detail.data, err));
    }
    return PV_OK;
}

static pv_status check_statements(checker *c, pv_error *err) {
    const pv_layout *layout = c->layout;
    const pv_program *program = layout->program;
    c->rows = PV_NEW(&c->arena, uint32_t, layout->rows);
    if (c->only_additions) c->added = PV_NEW(&c->arena, uint32_t, layout->rows);
    c->holders = PV_NEW(&c->arena, uint32_t, layout->labels);
    c->last_named = PV_NEW(&c->arena, uint32_t *, layout->grouping_count);
    if (c->arena.failed) return pv_fail_memory(err);
    pv_evaluator_gave_up(layout->evaluator); // Earlier work on other labels does not count.
    for (size_t index = 0; index < program->statement_count; index++) {
        const pv_statement *statement = &program->statements[index];
        bool counts = statement->limit || statement->kind == PV_STATEMENT_DISTINCT;
        if (!pv_statement_is_batch(statement) || (c->only_fixed && counts)) continue;
        pv_arena_free(&c->statement_arena);
        PV_TRY(check_statement(c, index, err));
        if (pv_evaluator_gave_up(layout->evaluator)) {
            return pv_fail(err, PV_ERROR_DATA,
                           "rule `%s` cannot be checked: a pattern needs too much work on some row",
                           program->rules[statement->rule].name);
        }
    }
    return PV_OK;
}

static pv_status check(checker *c, pv_error *err) {
    pv_status status = check_statements(c, err);
    pv_arena_free(&c->arena);
    pv_arena_free(&c->statement_arena);
    pv_buffer_free(&c->why);
    pv_buffer_free(&c->detail);
    return status;
}

pv_status pv_check_labelling(const pv_layout *layout, const int32_t *labels,
                             pv_breach_handler *handler, void *context, pv_error *err) {
    return check(&(checker){layout, labels, handler, context, .only_additions = false}, err);
}

pv_status pv_check_additions(const pv_layout *layout, const int32_t *labels, const int32_t *fixed,
                             pv_breach_handler *handler, void *context, pv_error *err) {
    return check(&(checker){layout, labels, handler, context, true, .fixed = fixed}, err);
}

pv_status pv_check_fixed(const pv_layout *layout, const int32_t *labels, pv_breach_handler *handler,
                         void *context, pv_error *err) {
    return check(&(checker){layout, labels, handler, context, .only_fixed = true}, err);
}

pv_status pv_batch_check(const pv_batch *batch, const int32_t *labels, pv_breach_handler *handler,
                         void *context, pv_error *err) {
    pv_layout layout;
    pv_status status = pv_layout_build(batch, &layout, err);
    if (status == PV_OK) status = pv_check_labelling(&layout, labels, handler, context, err);
    pv_layout_free(&layout);
    return status;
}
