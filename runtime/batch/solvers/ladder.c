// Looks for an order of the labels that every link keeps. It tries the declared one, and then the
// orders in which some of the links' tables allow more and more.
#include <stdlib.h>

#include "runtime/batch/solvers/solvers.h"

enum { MOST_GUESSES = 4 };

// Fills `needs`, and returns whether they allow just what the table does.
static bool find_needs(const pv_part *part, const uint32_t *table, const int32_t *label_at,
                       uint32_t *needs) {
    size_t labels = part->labels;
    for (size_t side = 0; side < 2; side++) {
        uint32_t least = (uint32_t)labels;
        for (size_t place = labels; place-- > 0;) {
            const uint32_t *allowed =
                table + (side * labels + (size_t)label_at[place]) * part->words;
            uint32_t first = 0;
            while (first < least && !pv_mask_has(allowed, (size_t)label_at[first])) first++;
            needs[side * labels + place] = least = first;
        }
    }
    for (size_t a = 0; a < labels; a++)
        for (size_t b = 0; b < labels; b++)
            if (b >= needs[a] && a >= needs[labels + b] &&
                !pv_mask_has(table + (size_t)label_at[a] * part->words, (size_t)label_at[b]))
                return false;
    return true;
}

static int compare_freedom(const void *left, const void *right, void *context) {
    const int64_t *freedom = context;
    int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
    return freedom[a] != freedom[b] ? (freedom[a] < freedom[b] ? -1 : 1) : a - b;
}

// Under `a.label >= b.label` a later label leaves more to `b` if `a` has it, and less to `a` if `b`
// has it. Tables after the first only break ties.
static void guess_order(const pv_part *part, const pv_names *tables, size_t first, int64_t *freedom,
                        int32_t *label_at) {
    size_t labels = part->labels, words = part->words;
    memset(freedom, 0, labels * sizeof *freedom);
    for (size_t index = first; index < tables->count && index < first + 3; index++) {
        const uint32_t *table;
        memcpy((void *)&table, tables->items[index].data, sizeof table);
        for (size_t label = 0; label < labels; label++) {
            freedom[label] *= (int64_t)(2 * labels + 1);
            freedom[label] += (int64_t)pv_mask_count(table + label * words, words) -
                              (int64_t)pv_mask_count(table + (labels + label) * words, words);
        }
    }
    qsort_r(label_at, labels, sizeof *label_at, compare_freedom, freedom);
}

static bool find_ladder(const pv_part *part, pv_names *tables, pv_arena *arena, pv_ladder *ladder) {
    size_t labels = part->labels;
    uint32_t *table_of = PV_NEW(arena, uint32_t, part->link_count);
    for (size_t link = 0; table_of && link < part->link_count; link++) {
        const uint32_t *const *table = &part->links[link].table;
        int32_t number = link && *table == part->links[link - 1].table
                             ? (int32_t)table_of[link - 1]
                             : pv_names_add(tables, (const void *)table, sizeof *table);
        if (number < 0) return false;
        table_of[link] = (uint32_t)number;
    }
    int32_t *label_at = PV_NEW(arena, int32_t, labels);
    int64_t *freedom = PV_NEW(arena, int64_t, labels);
    uint32_t *needs = PV_NEW(arena, uint32_t, tables->count * 2 * labels);
    ladder->needs = PV_NEW(arena, const uint32_t *, part->link_count);
    if (arena->failed) return false;
    for (size_t label = 0; label < labels; label++) label_at[label] = (int32_t)label;
    for (size_t guess = 0; guess <= tables->count && guess <= MOST_GUESSES; guess++) {
        if (guess) guess_order(part, tables, guess - 1, freedom, label_at);
        // The tables are numbered in the order first seen.
        size_t kept = 0;
        for (size_t link = 0; link < part->link_count && table_of[link] <= kept; link++) {
            uint32_t *own = needs + table_of[link] * 2 * labels;
            ladder->needs[link] = own;
            if (table_of[link] < kept) continue;
            if (!find_needs(part, part->links[link].table, label_at, own)) break;
            kept++;
        }
        if (kept < tables->count) continue;
        ladder->label_at = label_at;
        break;
    }
    return true;
}

bool pv_ladder_find(const pv_part *part, pv_arena *arena, pv_ladder *ladder) {
    pv_names tables = {0};
    *ladder = (pv_ladder){0};
    bool done = find_ladder(part, &tables, arena, ladder);
    pv_names_free(&tables);
    return done;
}
