// Divides a table into batches and groups, once for each distinct list of keys, and joins
// overlapping groups into clusters.
#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"
#include "runtime/batch/layout.h"
#include "runtime/batch/sets.h"

// What has been built so far, found by the nodes that it was built from.
typedef struct builder {
    pv_layout *layout;
    pv_arena scratch;
    pv_names recipes;
    const void **built;
    size_t built_count;
    pv_error *err;
} builder;

// The place for what these keys give, which holds NULL the first time. NULL when memory runs out.
static const void **find_built(builder *b, size_t tag, const pv_key *keys, size_t count) {
    uint32_t *recipe = PV_NEW(&b->scratch, uint32_t, count + 1);
    if (!recipe) return NULL;
    recipe[count] = (uint32_t)tag;
    for (size_t key = 0; key < count; key++) recipe[key] = keys[key].node;
    int32_t number = pv_names_add(&b->recipes, recipe, (count + 1) * sizeof *recipe);
    if (number < 0) return NULL;
    if ((size_t)number < b->built_count) return &b->built[number];
    return PV_PUSH(&b->scratch, b->built, b->built_count);
}

static pv_grouping *new_grouping(pv_layout *layout) {
    pv_grouping *grouping = PV_NEW(&layout->arena, pv_grouping, 1);
    if (!grouping) return NULL;
    grouping->index = layout->grouping_count++;
    grouping->group_of = PV_NEW(&layout->arena, uint32_t, layout->rows);
    return grouping->group_of ? grouping : NULL;
}

static pv_status group_by(builder *b, const pv_key *keys, size_t count, const pv_grouping **out) {
    pv_layout *layout = b->layout;
    const void **built = find_built(b, 0, keys, count);
    if (!built) return pv_fail_memory(b->err);
    if (!*built) {
        pv_grouping *grouping = new_grouping(layout);
        if (!grouping) return pv_fail_memory(b->err);
        size_t groups;
        PV_TRY(pv_groups_number(layout->program, layout->evaluator, keys, count, layout->rows,
                                grouping->group_of, &groups, b->err));
        if (!pv_buckets_fill(&grouping->groups, &layout->arena, grouping->group_of, layout->rows,
                             groups))
            return pv_fail_memory(b->err);
        *built = grouping;
    }
    *out = *built;
    return PV_OK;
}

static pv_status cut_batches(builder *b) {
    pv_layout *layout = b->layout;
    pv_grouping *batches = new_grouping(layout);
    uint32_t *reach = PV_NEW(&b->scratch, uint32_t, layout->batch_size ? layout->rows : 0);
    bool *marked = PV_NEW(&b->scratch, bool, layout->grouping_count);
    if (!batches || !reach || !marked) return pv_fail_memory(b->err);
    size_t count = layout->rows > 0;
    if (layout->batch_size) {
        for (size_t statement = 0; statement < layout->program->statement_count; statement++) {
            const pv_grouping *per = layout->scopes[statement].per;
            if (!per || marked[per->index]) continue;
            marked[per->index] = true;
            // At each group's first row, its last. Bad rows may not know their group.
            const uint8_t *bad = layout->table->bad;
            for (size_t group = 0; group < per->groups.count; group++) {
                const uint32_t *first = pv_bucket_items(&per->groups, group);
                const uint32_t *last = first + pv_bucket_size(&per->groups, group) - 1;
                while (bad && first < last && bad[*first]) first++;
                while (bad && first < last && bad[*last]) last--;
                if (reach[*first] < *last) reach[*first] = *last;
            }
        }
        for (size_t row = 0, start = 0, open_until = 0; row < layout->rows; row++) {
            if (row - start >= layout->batch_size && row > open_until) {
                start = row;
                count++;
            }
            batches->group_of[row] = (uint32_t)(count - 1);
            if (open_until < reach[row]) open_until = reach[row];
        }
    }
    layout->batches = batches;
    return pv_buckets_fill(&batches->groups, &layout->arena, batches->group_of, layout->rows, count)
               ? PV_OK
               : pv_fail_memory(b->err);
}

// A row's place in an order. Rows whose value is missing are bad, and come last.
typedef struct rank {
    double number;
    pv_text text;
} rank;

static int compare_rows(const void *left, const void *right, void *ranks) {
    uint32_t left_row = *(const uint32_t *)left, right_row = *(const uint32_t *)right;
    const rank *a = (rank *)ranks + left_row, *b = (rank *)ranks + right_row;
    if (a->number != b->number) return a->number < b->number ? -1 : 1;
    size_t shared = a->text.size < b->text.size ? a->text.size : b->text.size;
    int order = shared ? memcmp(a->text.data, b->text.data, shared) : 0;
    if (order) return order;
    if (a->text.size != b->text.size) return a->text.size < b->text.size ? -1 : 1;
    return left_row < right_row ? -1 : left_row > right_row;
}

static rank rank_row(builder *b, pv_node_id node, size_t row) {
    pv_point at = {.rows = {row, row}};
    if (b->layout->program->nodes[node].type == PV_TYPE_TEXT) {
        pv_text text = pv_evaluate_text(b->layout->evaluator, node, &at);
        return text.data ? (rank){0, pv_arena_text(&b->scratch, text)} : (rank){.number = INFINITY};
    }
    double number = pv_evaluate_number(b->layout->evaluator, node, &at);
    return (rank){.number = isnan(number) ? INFINITY : number};
}

static pv_status put_in_order(builder *b, const pv_key *key, pv_scope *scope) {
    pv_layout *layout = b->layout;
    const void **built = find_built(b, 1 + scope->per->index, key, 1);
    if (!built) return pv_fail_memory(b->err);
    if (!*built) {
        pv_buckets *order = PV_NEW(&layout->arena, pv_buckets, 1);
        rank *ranks = PV_NEW(&b->scratch, rank, layout->rows);
        if (!order || !ranks ||
            !pv_buckets_fill(order, &layout->arena, scope->per->group_of, layout->rows,
                             scope->per->groups.count))
            return pv_fail_memory(b->err);
        for (size_t row = 0; row < layout->rows; row++) ranks[row] = rank_row(b, key->node, row);
        if (b->scratch.failed) return pv_fail_memory(b->err);
        for (size_t group = 0; group < order->count; group++) {
            qsort_r(order->items + order->starts[group], pv_bucket_size(order, group),
                    sizeof *order->items, compare_rows, ranks);
        }
        *built = order;
    }
    scope->order = *built;
    return PV_OK;
}

static pv_status finish_scope(builder *b, const pv_statement *statement, pv_scope *scope) {
    if (!scope->per) scope->per = b->layout->batches;
    scope->order = &scope->per->groups;
    if (statement->order) PV_TRY(put_in_order(b, statement->order, scope));
    if (!statement->limit) return PV_OK;
    scope->by = PV_NEW(&b->layout->arena, const pv_grouping *, statement->limit->term_count);
    if (!scope->by) return pv_fail_memory(b->err);
    for (size_t index = 0; index < statement->limit->term_count; index++) {
        const pv_term *term = &statement->limit->terms[index];
        if (term->spread != PV_SPREAD_NONE)
            PV_TRY(group_by(b, term->by, term->by_count, &scope->by[index]));
    }
    return PV_OK;
}

static pv_status build_scopes(builder *b) {
    pv_layout *layout = b->layout;
    const pv_program *program = layout->program;
    layout->scopes = PV_NEW(&layout->arena, pv_scope, program->statement_count);
    if (!layout->scopes) return pv_fail_memory(b->err);
    for (size_t index = 0; index < program->statement_count; index++) {
        const pv_statement *statement = &program->statements[index];
        if (pv_statement_is_batch(statement) && statement->per_count)
            PV_TRY(group_by(b, statement->per, statement->per_count, &layout->scopes[index].per));
    }
    PV_TRY(cut_batches(b));
    for (size_t index = 0; index < program->statement_count; index++) {
        if (pv_statement_is_batch(&program->statements[index]))
            PV_TRY(finish_scope(b, &program->statements[index], &layout->scopes[index]));
    }
    return PV_OK;
}

pv_status pv_layout_bind(const pv_batch *batch, pv_layout *layout, pv_error *err) {
    const pv_program *program = pv_rules_program(batch->rules);
    *layout = (pv_layout){.rules = batch->rules,
                          .program = program,
                          .table = batch->table,
                          .rows = batch->table->rows,
                          .labels = pv_label_count(program),
                          .words = pv_mask_words(pv_label_count(program)),
                          .batch_size = batch->batch_size};
    if (layout->rows > INT32_MAX) {
        return pv_fail(err, PV_ERROR_LIMIT, "batch rules take at most %s rows at once",
                       pv_show_count(INT32_MAX).text);
    }
    PV_TRY(pv_evaluator_new(batch->rules, &layout->evaluator, err));
    return pv_evaluator_bind(layout->evaluator, batch->table->columns, err);
}

pv_status pv_layout_build(const pv_batch *batch, pv_layout *layout, pv_error *err) {
    PV_TRY(pv_layout_bind(batch, layout, err));
    builder b = {.layout = layout, .err = err};
    pv_status status = build_scopes(&b);
    pv_arena_free(&b.scratch);
    pv_names_free(&b.recipes);
    return status;
}

void pv_layout_free(pv_layout *layout) {
    pv_evaluator_free(layout->evaluator);
    pv_arena_free(&layout->arena);
}

void pv_layout_describe_group(const pv_layout *layout, const pv_statement *statement, size_t row,
                              pv_buffer *out) {
    const pv_buckets *batches = &layout->batches->groups;
    if (statement->per_count) {
        pv_group_describe(layout->program, layout->evaluator, statement->per, statement->per_count,
                          row, out);
    } else if (batches->count > 1) {
        const uint32_t *start = &batches->starts[layout->batches->group_of[row]];
        pv_buffer_printf(out, "rows %s to %s",
                         pv_show_count(pv_layout_row_number(layout, start[0])).text,
                         pv_show_count(pv_layout_row_number(layout, start[1] - 1)).text);
    }
}

void pv_layout_locate_group(const pv_layout *layout, const pv_statement *statement, size_t row,
                            pv_buffer *out) {
    if (statement->per_count || layout->batches->groups.count > 1)
        pv_buffer_puts(out, statement->per_count ? " where " : " in ");
    pv_layout_describe_group(layout, statement, row, out);
}

void pv_layout_quote(const pv_layout *layout, const pv_statement *statement, pv_buffer *out) {
    pv_text source = pv_place_text(layout->program, statement->place);
    char line[2 * sizeof(pv_shown)];
    size_t size = 0;
    for (size_t at = 0; at < source.size && size < sizeof line; at++) {
        bool space = (unsigned char)source.data[at] <= ' ';
        if (!space || (size && line[size - 1] != ' ')) line[size++] = space ? ' ' : source.data[at];
    }
    pv_buffer_printf(out, "`%s`", pv_show_text((pv_text){line, size}).text);
    if (statement->binding) pv_buffer_printf(out, " for %s", statement->binding);
}

bool pv_batch_has_groups(const pv_program *program, size_t batch_size) {
    for (size_t index = 0; index < program->statement_count; index++) {
        const pv_statement *statement = &program->statements[index];
        if (pv_statement_is_batch(statement) && (batch_size || statement->per_count)) return true;
    }
    return false;
}

bool pv_clusters_find(const pv_layout *layout, const int32_t *labels, pv_arena *arena,
                      pv_grouping *clusters) {
    uint32_t *parents = pv_sets_new(arena, layout->rows);
    bool *joined = PV_NEW(arena, bool, layout->grouping_count);
    if (!parents || !joined) return false;
    for (size_t statement = 0; statement < layout->program->statement_count; statement++) {
        const pv_grouping *per = layout->scopes[statement].per;
        if (!per || joined[per->index]) continue;
        joined[per->index] = true;
        for (size_t group = 0; group < per->groups.count; group++) {
            const uint32_t *rows = pv_bucket_items(&per->groups, group);
            uint32_t first = PV_NONE;
            for (size_t i = 0, size = pv_bucket_size(&per->groups, group); i < size; i++) {
                if (labels[rows[i]] < 0) continue;
                if (first == PV_NONE) first = rows[i];
                pv_sets_join(parents, first, rows[i]);
            }
        }
    }
    for (size_t row = 0; row < layout->rows; row++)
        if (labels[row] < 0) parents[row] = PV_NONE;
    size_t count = pv_sets_number(parents, layout->rows);
    clusters->group_of = parents;
    return pv_buckets_fill(&clusters->groups, arena, parents, layout->rows, count);
}

pv_status pv_batch_tuples(const pv_batch *batch, const int32_t *labels, uint32_t *tuple_of,
                          size_t *tuple_count, pv_error *err) {
    pv_layout layout;
    pv_grouping clusters;
    pv_status status = pv_layout_build(batch, &layout, err);
    if (status != PV_OK) goto done;
    if (batch->batch_size) {
        *tuple_count = 0; // Batches in which no row takes part get no number.
        for (uint32_t row = 0, last = PV_NONE; row < layout.rows; row++) {
            tuple_of[row] = PV_NONE;
            if (labels[row] < 0) continue;
            *tuple_count += layout.batches->group_of[row] != last;
            last = layout.batches->group_of[row];
            tuple_of[row] = (uint32_t)*tuple_count - 1;
        }
    } else if (pv_clusters_find(&layout, labels, &layout.arena, &clusters)) {
        if (layout.rows) memcpy(tuple_of, clusters.group_of, layout.rows * sizeof *tuple_of);
        *tuple_count = clusters.groups.count;
    } else {
        status = pv_fail_memory(err);
    }
done:
    pv_layout_free(&layout);
    return status;
}
