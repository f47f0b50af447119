// Builds a cluster's units, their masks and the links between them.
#include "runtime/batch/model/build.h"

#include <string.h>

#include "runtime/batch/sets.h"

// The groups of one grouping that have rows in the cluster.
typedef struct pv_group_list {
    uint32_t *items;
    size_t count;
} group_list;

// One statement on one of its groups. `rows` is in the statement's order, and includes rows that
// take no part.
typedef struct visit {
    uint32_t index;
    const pv_statement *statement;
    const uint32_t *rows;
    size_t count;
} visit;

// It holds only the rows that take part.
typedef struct pv_open_group {
    visit at;
} open_group;

typedef pv_status visitor(pv_build *build, visit *at);

static bool takes_part(const pv_build *build, uint32_t row) {
    return build->catalog->position[row] != PV_NONE;
}

static const group_list *list_groups(pv_build *build, const pv_grouping *grouping) {
    group_list *list = &build->groups[grouping->index];
    bool *seen = build->catalog->seen;
    if (list->count) return list;
    for (size_t i = 0; i < build->request->count; i++) {
        uint32_t group = grouping->group_of[build->request->rows[i]];
        uint32_t *added = seen[group] ? NULL : PV_PUSH(&build->arena, list->items, list->count);
        if (!added) continue;
        *added = group;
        seen[group] = true;
    }
    for (size_t i = 0; i < list->count; i++) seen[list->items[i]] = false;
    return list;
}

// Visits the statements that make no caps: those that only merge rows, or else the others.
static pv_status each_group(pv_build *build, bool merging, visitor *act, visit *at) {
    const pv_catalog *catalog = build->catalog;
    for (size_t i = 0; i < catalog->statement_count; i++) {
        at->index = catalog->statements[i];
        at->statement = pv_build_statement(build, at->index);
        if (!at->statement || pv_statement_makes_caps(at->statement) ||
            catalog->only_agrees[at->index] != merging)
            continue;
        const pv_scope *scope = &catalog->layout->scopes[at->index];
        const group_list *groups = list_groups(build, scope->per);
        for (size_t group = 0; group < groups->count && !build->arena.failed; group++) {
            at->rows = pv_bucket_items(scope->order, groups->items[group]);
            at->count = pv_bucket_size(scope->order, groups->items[group]);
            PV_TRY(act(build, at));
        }
    }
    return build->arena.failed ? pv_fail_memory(build->err) : PV_OK;
}

// Leaves in `at` only the rows that take part. False when memory runs out.
static bool drop_absent(const pv_build *build, visit *at, pv_arena *arena) {
    uint32_t *rows = PV_NEW(arena, uint32_t, at->count);
    size_t count = 0;
    for (size_t i = 0; rows && i < at->count; i++)
        if (takes_part(build, at->rows[i])) rows[count++] = at->rows[i];
    at->rows = rows;
    at->count = count;
    return rows;
}

static void note(pv_build *build, const visit *at, uint32_t row, const uint32_t *mask) {
    if (!build->wants_notes) return;
    pv_note *added = PV_PUSH(&build->arena, build->notes, build->note_count);
    if (added) *added = (pv_note){row, at->index, mask};
}

static void merge(pv_build *build, const visit *at, uint32_t a, uint32_t b) {
    if (a == b) return;
    pv_sets_join(build->unit_of, build->catalog->position[a], build->catalog->position[b]);
    note(build, at, a, NULL);
    note(build, at, b, NULL);
}

static bool holds_unequal(const pv_build *build, const visit *at, uint32_t a, uint32_t b) {
    return pv_evaluate_condition(build->catalog->layout->evaluator, at->statement->condition,
                                 &(pv_point){.rows = {a, b}, .labels = {0, 1}});
}

static pv_status merge_pairs(pv_build *build, visit *at) {
    pv_arena arena = {0};
    uint32_t *parents = drop_absent(build, at, &arena) ? pv_sets_new(&arena, at->count) : NULL;
    if (parents)
        pv_pairs_search(&(pv_pair_search){build->catalog->layout, at->statement->condition,
                                          at->rows, at->count, &arena, .parents = parents,
                                          .request = build->request});
    bool done = parents && !arena.failed;
    for (uint32_t i = 0; done && i < at->count; i++)
        merge(build, at, at->rows[i], at->rows[pv_sets_find(parents, i)]);
    pv_arena_free(&arena);
    return done ? PV_OK : pv_fail_memory(build->err);
}

static pv_status merge_group(pv_build *build, visit *at) {
    if (build->part.labels == 1) return PV_OK;
    if (at->statement->kind == PV_STATEMENT_PAIRS) return merge_pairs(build, at);
    bool is_chain = at->statement->kind == PV_STATEMENT_NEIGHBOURS;
    uint32_t earlier = PV_NONE;
    for (size_t i = 0; i < at->count; i++) {
        uint32_t row = at->rows[i];
        if (!takes_part(build, row)) {
            if (is_chain) earlier = PV_NONE;
        } else if (is_chain) {
            if (earlier != PV_NONE && !pv_request_excuses_pair(build->request, earlier, row) &&
                !holds_unequal(build, at, earlier, row))
                merge(build, at, earlier, row);
            earlier = row;
        } else if (!pv_request_excuses(build->request, row) && holds_unequal(build, at, row, row)) {
            if (earlier != PV_NONE) merge(build, at, earlier, row);
            earlier = row;
        }
    }
    return PV_OK;
}

static void narrow(const pv_part *part, uint32_t *mask, const uint32_t *allowed) {
    for (size_t word = 0; word < part->words; word++) mask[word] &= allowed[word];
}

static bool make_units(pv_build *build) {
    const pv_request *request = build->request;
    pv_part *part = &build->part;
    part->unit_count = pv_sets_number(build->unit_of, request->count);
    part->units = PV_NEW(&build->arena, pv_unit, part->unit_count);
    uint32_t *masks = PV_NEW(&build->arena, uint32_t, part->unit_count * part->words);
    pv_buckets merged = {0};
    if (part->unit_count < request->count)
        pv_buckets_fill(&merged, &build->arena, build->unit_of, request->count, part->unit_count);
    if (build->arena.failed) return false;
    for (size_t i = 0; merged.items && i < request->count; i++)
        merged.items[i] = request->rows[merged.items[i]];
    for (size_t index = 0; index < part->unit_count; index++) {
        pv_unit *unit = &part->units[index];
        unit->mask = masks + index * part->words;
        pv_mask_fill(unit->mask, part->labels);
        unit->rows = merged.items ? pv_bucket_items(&merged, index) : request->rows + index;
        unit->row_count = merged.items ? (uint32_t)pv_bucket_size(&merged, index) : 1;
        for (const uint32_t *row = unit->rows; row < unit->rows + unit->row_count; row++) {
            narrow(part, unit->mask, request->masks + *row * part->words);
            const int32_t *given = request->pinned ? request->pinned : request->fixed;
            if (!given || given[*row] < 0) continue;
            bool allowed = pv_mask_has(unit->mask, (size_t)given[*row]);
            memset(unit->mask, 0, part->words * sizeof *unit->mask);
            if (allowed) pv_mask_set(unit->mask, (size_t)given[*row]);
        }
    }
    return true;
}

static bool add_spare_units(pv_build *build) {
    pv_part *part = &build->part;
    if (!build->spare_count) return true;
    pv_unit *units = PV_NEW(&build->arena, pv_unit, part->unit_count + build->spare_count);
    uint32_t *mask = PV_NEW(&build->arena, uint32_t, part->words);
    if (build->arena.failed) return false;
    pv_mask_fill(mask, part->labels);
    part->units = memcpy(units, part->units, part->unit_count * sizeof *units);
    for (; build->spare_count; build->spare_count--) units[part->unit_count++].mask = mask;
    return true;
}

static void narrow_row(pv_build *build, const visit *at, uint32_t row, const uint32_t *allowed) {
    narrow(&build->part, build->part.units[pv_build_unit_of(build, row)].mask, allowed);
    note(build, at, row, allowed);
}

static pv_status link_rows(pv_build *build, const visit *at, uint32_t a, uint32_t b) {
    const pv_part *part = &build->part;
    const uint32_t *table;
    if (pv_request_excuses_pair(build->request, a, b)) return PV_OK;
    PV_TRY(pv_catalog_table(build->catalog, at->index, a, b, &table, build->err));
    if (!table) return PV_OK;
    if (pv_build_unit_of(build, a) != pv_build_unit_of(build, b)) {
        pv_build_link(build, (pv_link){pv_build_unit_of(build, a), pv_build_unit_of(build, b),
                                       at->index, table});
        return PV_OK;
    }
    uint32_t *diagonal = PV_NEW(&build->arena, uint32_t, part->words);
    if (!diagonal) return pv_fail_memory(build->err);
    for (size_t label = 0; label < part->labels; label++)
        if (pv_mask_has(table + label * part->words, label)) pv_mask_set(diagonal, label);
    narrow_row(build, at, a, diagonal);
    note(build, at, b, diagonal);
    return PV_OK;
}

// From a row to its group's shared label: under the `bound` labels the two are equal.
static const uint32_t *sharing_table(pv_build *build, const uint32_t *bound) {
    size_t labels = build->part.labels, words = build->part.words;
    uint32_t *table = PV_NEW(&build->arena, uint32_t, 2 * labels * words);
    for (size_t own = 0; table && own < labels; own++) {
        for (size_t shared = 0; shared < labels; shared++) {
            if (own != shared && pv_mask_has(bound, own)) continue;
            pv_mask_set(table + own * words, shared);
            pv_mask_set(table + (labels + shared) * words, own);
        }
    }
    return table;
}

static pv_status link_to_shared(pv_build *build, const visit *at) {
    PV_TRY(pv_catalog_afford_tables(build->catalog, at->index, build->err));
    uint32_t shared = pv_build_spare_unit(build);
    struct {
        const uint32_t *bound, *table;
    } *made = NULL;
    size_t made_count = 0;
    for (size_t i = 0; i < at->count; i++) {
        if (!takes_part(build, at->rows[i]) || pv_request_excuses(build->request, at->rows[i]))
            continue;
        const uint32_t *bound = pv_catalog_mask(build->catalog, at->index, at->rows[i]);
        if (!bound) return pv_fail_memory(build->err);
        if (!pv_mask_count(bound, build->part.words)) continue;
        size_t found = 0, bytes = build->part.words * sizeof *bound;
        while (found < made_count && memcmp(made[found].bound, bound, bytes) != 0) found++;
        if (found == made_count) {
            if (!PV_PUSH(&build->arena, made, made_count)) return pv_fail_memory(build->err);
            made[found].bound = bound;
            made[found].table = sharing_table(build, bound);
        }
        pv_build_link(build, (pv_link){pv_build_unit_of(build, at->rows[i]), shared, at->index,
                                       made[found].table});
    }
    return PV_OK;
}

// Under `same label`, a row shares the label that its group holds from earlier calls and excused
// rows. If those hold several, any label would add to the breach.
static pv_status follow_held(pv_build *build, visit *at) {
    if (at->statement->kind != PV_STATEMENT_SAME) return PV_OK;
    const pv_layout *layout = build->catalog->layout;
    const pv_request *request = build->request;
    uint32_t *held = PV_NEW(&build->arena, uint32_t, build->part.words);
    if (!held || !drop_absent(build, at, &build->arena)) return pv_fail_memory(build->err);
    const uint32_t *earlier = pv_layout_earlier(layout, at->statement, at->rows[0])->labels;
    if (earlier) memcpy(held, earlier, layout->words * sizeof *held);
    for (const uint32_t *row = at->rows; row < at->rows + at->count; row++) {
        if (!pv_request_excuses(request, *row)) continue;
        const uint32_t *bound = pv_catalog_mask(build->catalog, at->index, *row);
        if (!bound) return pv_fail_memory(build->err);
        size_t label = (size_t)request->fixed[*row];
        if (pv_mask_has(bound, label)) pv_mask_set(held, label);
    }
    size_t held_count = pv_mask_count(held, layout->words);
    for (const uint32_t *row = at->rows; held_count && row < at->rows + at->count; row++) {
        if (pv_request_excuses(request, *row)) continue;
        const uint32_t *bound = pv_catalog_mask(build->catalog, at->index, *row);
        uint32_t *allowed = PV_NEW(&build->arena, uint32_t, build->part.words);
        if (!bound || !allowed) return pv_fail_memory(build->err);
        pv_mask_fill(allowed, build->part.labels);
        for (size_t word = 0; word < layout->words; word++)
            allowed[word] &= ~bound[word] | (held_count == 1 ? held[word] : 0);
        narrow_row(build, at, *row, allowed);
    }
    return PV_OK;
}

static pv_status narrow_end(pv_build *build, const visit *at) {
    ptrdiff_t step = at->statement->kind == PV_STATEMENT_FIRST ? 1 : -1;
    const uint32_t *row = step > 0 ? at->rows : at->rows + at->count - 1;
    if (takes_part(build, *row) && pv_request_excuses(build->request, *row)) return PV_OK;
    while (!takes_part(build, *row)) row += step;
    const uint32_t *allowed = pv_catalog_mask(build->catalog, at->index, *row);
    if (!allowed) return pv_fail_memory(build->err);
    narrow_row(build, at, *row, allowed);
    return PV_OK;
}

// In a small group, the few links that turn out to matter are easier to solve than spare units.
static pv_status link_pairs(pv_build *build, visit at) {
    enum { FEW_ROWS = 12 };
    if (!drop_absent(build, &at, &build->arena)) return pv_fail_memory(build->err);
    if (at.count < 2 || (at.count > FEW_ROWS && !build->skips_orders &&
                         pv_build_order_links(build, at.index, at.rows, at.count)))
        return PV_OK;
    open_group *added = PV_PUSH(&build->arena, build->open, build->open_groups);
    if (added) added->at = at;
    return PV_OK;
}

static pv_status link_group(pv_build *build, visit *at) {
    if (at->statement->kind == PV_STATEMENT_PAIRS) return link_pairs(build, *at);
    if (at->statement->kind == PV_STATEMENT_SAME) return link_to_shared(build, at);
    if (at->statement->kind != PV_STATEMENT_NEIGHBOURS) return narrow_end(build, at);
    for (size_t i = 1; i < at->count; i++)
        if (takes_part(build, at->rows[i - 1]) && takes_part(build, at->rows[i]))
            PV_TRY(link_rows(build, at, at->rows[i - 1], at->rows[i]));
    return PV_OK;
}

// Gives links to the pairs that a search of the open groups finds.
typedef struct linker {
    pv_build *build;
    const visit *at;
    pv_status status;
    size_t found, most_found, most_links;
    double until;
} linker;

static bool link_broken(void *context, uint32_t a, uint32_t b) {
    linker *l = context;
    l->found++;
    l->status = link_rows(l->build, l->at, a, b);
    return l->status == PV_OK;
}

// A rule that reads both rows alike would give each pair its link twice.
static bool link_any(void *context, uint32_t a, uint32_t b) {
    linker *l = context;
    pv_part *part = &l->build->part;
    size_t before = part->link_count, half = part->labels * part->words;
    const uint32_t *back = NULL;
    if (link_broken(l, a, b) && part->link_count > before && a > b)
        l->status = pv_catalog_table(l->build->catalog, l->at->index, b, a, &back, l->build->err);
    if (back && memcmp(back + half, part->links[before].table, half * sizeof *back) == 0)
        part->link_count--;
    bool late = l->found % 65536 == 0 && l->until && pv_now() > l->until;
    return l->status == PV_OK && l->found < l->most_found && part->link_count < l->most_links &&
           !late;
}

// `unit_labels` is NULL to find every pair that could be broken. Returns whether it finished.
static bool search_groups(linker *l, const int32_t *unit_labels) {
    pv_build *build = l->build;
    bool stopped = false;
    for (size_t group = 0; group < build->open_groups && !stopped; group++) {
        const visit *at = l->at = &build->open[group].at;
        pv_arena arena = {0};
        uint32_t *rows = PV_NEW(&arena, uint32_t, at->count);
        int32_t *labels = unit_labels ? PV_NEW(&arena, int32_t, at->count) : NULL;
        pv_pair_search search = {build->catalog->layout,
                                 at->statement->condition,
                                 rows,
                                 0,
                                 &arena,
                                 labels,
                                 .found = labels ? link_broken : link_any,
                                 .context = l,
                                 .request = build->request};
        for (size_t i = 0; !arena.failed && i < at->count; i++) {
            int32_t label = labels ? unit_labels[pv_build_unit_of(build, at->rows[i])] : 0;
            if ((size_t)label == search.layout->labels) continue; // the fallback
            if (labels) labels[search.count] = label;
            rows[search.count++] = at->rows[i];
        }
        pv_pairs_search(&search);
        if (arena.failed || build->arena.failed) l->status = pv_fail_memory(build->err);
        stopped = search.stopped || l->status != PV_OK;
        pv_arena_free(&arena);
    }
    return !stopped;
}

pv_status pv_build_broken_pairs(pv_build *build, const int32_t *labels, bool *added) {
    linker l = {.build = build};
    search_groups(&l, labels);
    *added = l.found > 0;
    return l.status;
}

pv_status pv_build_all_pairs(pv_build *build, double until) {
    size_t rows = build->request->count;
    linker l = {build, .most_found = 4000000 + 64 * rows,
                .most_links = build->sure_links + 200000 + 32 * rows, .until = until};
    build->part.link_count = build->sure_links;
    if (search_groups(&l, NULL))
        build->open_groups = 0;
    else
        build->part.link_count = build->sure_links;
    return l.status;
}

pv_status pv_build_part(pv_build *build) {
    const pv_layout *layout = build->catalog->layout;
    const pv_request *request = build->request;
    build->part = (pv_part){layout, request, build->catalog->labels, build->catalog->words,
                            .has_fallback = build->catalog->has_fallback};
    for (uint32_t i = 0; i < request->count; i++) build->catalog->position[request->rows[i]] = i;
    build->groups = PV_NEW(&build->arena, group_list, layout->grouping_count);
    build->unit_of = pv_sets_new(&build->arena, request->count);
    if (build->arena.failed) return pv_fail_memory(build->err);
    visit at = {0};
    PV_TRY(each_group(build, true, merge_group, &at));
    if (!make_units(build)) return pv_fail_memory(build->err);
    PV_TRY(each_group(build, false, link_group, &at));
    for (int merging = 0; (layout->earlier || request->excuses_fixed) && merging < 2; merging++)
        PV_TRY(each_group(build, merging, follow_held, &at));
    build->sure_links = build->part.link_count;
    if (!add_spare_units(build) || !pv_part_set_values(&build->part, &build->arena))
        return pv_fail_memory(build->err);
    return pv_build_caps(build);
}

void pv_build_free(pv_build *build) {
    for (size_t i = 0; i < build->request->count; i++)
        build->catalog->position[build->request->rows[i]] = PV_NONE;
    pv_arena_free(&build->arena);
}
