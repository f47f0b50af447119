// Links a group's rows under a `for rows` rule that orders them, without listing the pairs.
//
// Such a rule binds a pair where some comparisons of a's values with b's all go one way, and then
// what b's label leaves to a only shrinks along some order of the labels. So one spare unit can
// stand for the most demanding label among many rows as `b`. Under one comparison, the rows are
// swept in its order, and linked to a chain of such units. Each further comparison halves the rows
// over and over, and links each lower half to its upper half under those that remain. With d
// comparisons that takes O(n log^(d-1) n) links.
#include <stdlib.h>

#include "runtime/base/memory.h"
#include "runtime/batch/model/build.h"
#include "runtime/batch/model/comparisons.h"

// A row as `a` or as `b`. The pair is bound if b's place is before a's under each comparison, or
// the same where that is an equality.
typedef struct entry {
    uint32_t row, unit;
    bool is_a;
    uint32_t places[PV_MOST_COMPARISONS];
} entry;

typedef struct weaver {
    pv_build *build;
    uint32_t statement;
    pv_arena *arena;
    const pv_comparison *comparisons; // the equalities first
    size_t comparison_count;
    const uint32_t *table; // from a to b
    const uint32_t *rises; // from a spare unit to one that it stands for
    bool reflexive;        // two rows may share any label
    bool transitive;       // a's label is at least as demanding as b's
    int64_t work_left;
} weaver;

static bool is_within(const uint32_t *inner, const uint32_t *outer, size_t words) {
    for (size_t word = 0; word < words; word++)
        if (inner[word] & ~outer[word]) return false;
    return true;
}

// False unless, of any two labels for `b`, one leaves `a` all that the other does.
static bool read_table(weaver *w) {
    size_t labels = w->build->part.labels, words = w->build->part.words;
    uint32_t *rises = PV_NEW(w->arena, uint32_t, 2 * labels * words);
    const uint32_t *leaves = w->table + labels * words;
    w->reflexive = w->transitive = true;
    for (size_t high = 0; rises && high < labels; high++) {
        w->reflexive &= pv_mask_has(w->table + high * words, high);
        for (size_t low = 0; low < labels; low++) {
            if (is_within(leaves + high * words, leaves + low * words, words)) {
                pv_mask_set(rises + high * words, low);
                pv_mask_set(rises + (labels + low) * words, high);
            } else if (!is_within(leaves + low * words, leaves + high * words, words)) {
                return false;
            }
        }
        w->transitive &= is_within(w->table + high * words, rises + high * words, words);
    }
    w->rises = rises ? pv_catalog_keep_table(w->build->catalog, rises) : NULL;
    w->arena->failed |= !w->rises;
    return w->rises;
}

static void link_units(weaver *w, uint32_t a, uint32_t b, const uint32_t *table) {
    if (a != b) pv_build_link(w->build, (pv_link){a, b, w->statement, table});
}

// Links each `a` to all the `b` before it. A long chain also gets links that skip 4 rungs, 16, and
// so on. They say nothing new, but a minimum cut is slow on long paths.
static void sweep(weaver *w, const entry *entries, size_t count) {
    uint32_t rung = PV_NONE, above_rung = PV_NONE, spares = 0, landings[16];
    for (size_t at = 0; at < count;) {
        size_t first = at;
        while (at < count && !entries[at].is_a) at++;
        bool stands_alone =
            w->reflexive && at - first == 1 &&
            (rung == PV_NONE || (w->transitive && entries[first].unit == above_rung));
        uint32_t below = rung;
        rung = stands_alone ? entries[first].unit : pv_build_spare_unit(w->build);
        if (!stands_alone && below != PV_NONE) link_units(w, rung, below, w->rises);
        spares = stands_alone ? 0 : spares + 1;
        for (size_t i = 0; spares && i < PV_COUNT(landings) && (spares - 1) % (4ULL << 2 * i) == 0;
             i++) {
            if (spares > 1) link_units(w, rung, landings[i], w->rises);
            landings[i] = rung;
        }
        for (size_t i = first; i < at && !stands_alone; i++)
            link_units(w, rung, entries[i].unit, w->rises);
        for (; at < count && entries[at].is_a; at++)
            link_units(w, above_rung = entries[at].unit, rung, w->table);
    }
}

static int compare_entries(const void *left, const void *right, void *level) {
    const entry *a = left, *b = right;
    uint32_t first = a->places[*(size_t *)level], second = b->places[*(size_t *)level];
    if (first != second) return first < second ? -1 : 1;
    if (a->is_a != b->is_a) return a->is_a - b->is_a;
    return (a->row > b->row) - (a->row < b->row);
}

static bool binds(const weaver *w, const entry *a, const entry *b, size_t level) {
    for (size_t i = level; i < w->comparison_count; i++)
        if (w->comparisons[i].is_equality ? a->places[i] != b->places[i]
                                          : a->places[i] <= b->places[i])
            return false;
    return true;
}

static void weave(weaver *w, entry *entries, size_t count, size_t level);

// The entries are in order at this level.
static void halve(weaver *w, const entry *entries, size_t count, size_t level) {
    while (count && entries->is_a) entries++, count--;
    while (count && !entries[count - 1].is_a) count--;
    if (!count || w->work_left < 0) return;
    if (level + 1 >= w->comparison_count) {
        sweep(w, entries, count);
        return;
    }
    size_t cut = count / 2; // moves to the nearest place between a `b` and an `a`
    for (size_t step = 1; cut == 0 || cut >= count || entries[cut - 1].is_a || !entries[cut].is_a;
         step++)
        cut = step % 2 ? cut + step : cut - step;
    entry *across = pv_alloc(count, sizeof *across);
    w->arena->failed |= !across;
    size_t crossing = 0;
    for (size_t i = 0; across && i < count; i++)
        if (entries[i].is_a == (i >= cut)) across[crossing++] = entries[i];
    weave(w, across, crossing, level + 1);
    free(across);
    halve(w, entries, cut, level);
    halve(w, entries + cut, count - cut, level);
}

static void weave(weaver *w, entry *entries, size_t count, size_t level) {
    size_t as = 0;
    for (size_t i = 0; i < count; i++) as += entries[i].is_a;
    w->work_left -= (int64_t)count;
    if (w->work_left < 0 || w->arena->failed || as == 0 || as == count) return;
    if (w->reflexive && as * (count - as) <= 2 * count) {
        for (const entry *a = entries; a < entries + count; a++)
            for (const entry *b = entries; a->is_a && b < entries + count; b++)
                if (!b->is_a && binds(w, a, b, level)) link_units(w, a->unit, b->unit, w->table);
        return;
    }
    qsort_r(entries, count, sizeof *entries, compare_entries, &level);
    if (level == w->comparison_count || !w->comparisons[level].is_equality) {
        halve(w, entries, count, level);
        return;
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && entries[end].places[level] == entries[first].places[level]) end++;
        weave(w, entries + first, end - first, level + 1);
    }
}

// Links the rows of one class as `a` to those of one as `b`. False if it cannot.
static bool link_classes(weaver *w, const pv_row_class classes[2], const pv_pair_clause *clause) {
    const pv_layout *layout = w->build->part.layout;
    size_t count = classes[0].count + classes[1].count;
    entry *entries = PV_NEW(w->arena, entry, count);
    uint32_t *places = PV_NEW(w->arena, uint32_t, count);
    if (w->arena->failed) return false;
    for (size_t i = 0; i < count; i++) {
        bool is_a = i < classes[0].count;
        uint32_t row = is_a ? classes[0].rows[i] : classes[1].rows[i - classes[0].count];
        entries[i] = (entry){row, pv_build_unit_of(w->build, row), .is_a = is_a};
    }
    w->comparisons = clause->comparisons;
    w->comparison_count = clause->count;
    for (size_t level = 0; level < clause->count; level++) {
        if (!pv_comparison_place(layout, &clause->comparisons[level], classes, places, w->arena))
            return false;
        for (size_t i = 0; i < count; i++) entries[i].places[level] = places[i];
    }
    // A row is in no pair with itself, which the chains cannot say. Both classes are in row order.
    const entry *first_b = entries + classes[0].count, *b = first_b;
    for (const entry *a = entries; a < first_b && !w->reflexive; a++) {
        while (b + 1 < entries + count && b->row < a->row) b++;
        if (a->row == b->row && binds(w, a, b, 0)) return false;
    }
    weave(w, entries, count, 0);
    return w->work_left >= 0;
}

static bool link_all(weaver *w, const uint32_t *rows, size_t count) {
    const pv_layout *layout = w->build->part.layout;
    pv_node_id condition = layout->program->statements[w->statement].condition;
    pv_row_classes classes;
    if (!pv_row_classes_find(&w->build->part, condition, rows, count, w->arena, &classes))
        return false;
    for (size_t index = 0; index < classes.count * classes.count; index++) {
        pv_row_class pair[2] = {classes.items[index / classes.count],
                                classes.items[index % classes.count]};
        if (pv_request_excuses_pair(w->build->request, pair[0].rows[0], pair[1].rows[0])) continue;
        pv_reduction reduced;
        if (!pv_condition_reduce(layout, condition, pair[0].rows[0], pair[1].rows[0], &reduced))
            return false;
        if (!reduced.clause_count) continue;
        w->table =
            pv_catalog_table_of(w->build->catalog, reduced.label_tests, reduced.label_test_count,
                                (pv_point){.rows = {pair[0].rows[0], pair[1].rows[0]}});
        w->arena->failed |= !w->table;
        if (!w->table || !read_table(w)) return false;
        for (size_t clause = 0; clause < reduced.clause_count; clause++)
            if (!link_classes(w, pair, &reduced.clauses[clause])) return false;
    }
    return true;
}

bool pv_build_order_links(pv_build *build, uint32_t statement, const uint32_t *rows, size_t count) {
    enum { MOST_LABELS = 1024 };
    if (build->part.labels > MOST_LABELS) return false;
    pv_arena arena = {0};
    size_t links = build->part.link_count, spares = build->spare_count;
    weaver w = {build, statement, &arena, .work_left = (1 << 22) + 32 * (int64_t)count};
    bool linked = link_all(&w, rows, count);
    build->arena.failed |= arena.failed;
    pv_arena_free(&arena);
    if (linked) return true;
    build->part.link_count = links;
    build->spare_count = spares;
    return false;
}
