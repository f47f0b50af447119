// Two units have one type if their rows are in the same groups and of the same kinds.
#include "runtime/batch/model/members.h"

#include <stdlib.h>
#include <string.h>

typedef struct typing {
    pv_build *build;
    pv_names row_types, unit_types;
    uint32_t *key, *last_key; // of a row: its kind, its label to avoid, and its groups
    size_t key_size;
    int32_t last_type;
    int32_t *rows; // the types of one unit's rows
} typing;

static int32_t row_type(typing *t, uint32_t row) {
    pv_catalog *catalog = t->build->catalog;
    const int32_t *avoid = t->build->request->avoid;
    int32_t kind =
        pv_kinds_find(&catalog->cap_kinds, catalog->layout, &(pv_point){.rows = {row, row}});
    if (kind < 0) return -1;
    t->key[0] = (uint32_t)kind;
    t->key[1] = avoid ? (uint32_t)avoid[row] : 0;
    for (size_t i = 0; i < catalog->cap_grouping_count; i++)
        t->key[2 + i] = catalog->cap_groupings[i]->group_of[row];
    bool repeats = t->last_type >= 0;
    for (size_t i = 0; i < t->key_size; i++) repeats &= t->key[i] == t->last_key[i];
    if (repeats) return t->last_type;
    memcpy(t->last_key, t->key, t->key_size * sizeof *t->key);
    return t->last_type = pv_names_add(&t->row_types, t->key, t->key_size * sizeof *t->key);
}

static int compare_types(const void *left, const void *right) {
    return *(const int32_t *)left - *(const int32_t *)right;
}

static int32_t unit_type(typing *t, const pv_unit *unit) {
    for (size_t i = 0; i < unit->row_count; i++) {
        t->rows[i] = row_type(t, unit->rows[i]);
        if (t->rows[i] < 0) return -1;
    }
    qsort(t->rows, unit->row_count, sizeof *t->rows, compare_types);
    return pv_names_add(&t->unit_types, t->rows, unit->row_count * sizeof *t->rows);
}

static bool add_type(pv_build *build, pv_members *members, const pv_unit *unit) {
    if (!PV_PUSH(&build->arena, members->type_sizes, build->part.type_count)) return false;
    for (size_t i = 0; i < unit->row_count; i++) {
        pv_member *member = PV_PUSH(&build->arena, members->items, members->count);
        if (!member) return false;
        *member = (pv_member){unit->type, unit->rows[i]};
    }
    return true;
}

static bool type_units(typing *t, pv_members *members) {
    pv_part *part = &t->build->part;
    bool single_rows = true;
    for (size_t unit = 0; unit < part->unit_count; unit++)
        single_rows &= part->units[unit].row_count == 1;
    t->key = PV_NEW(&t->build->arena, uint32_t, t->key_size);
    t->last_key = PV_NEW(&t->build->arena, uint32_t, t->key_size);
    t->rows = PV_NEW(&t->build->arena, int32_t, single_rows ? 0 : part->request->count);
    if (t->build->arena.failed) return false;
    for (pv_unit *unit = part->units; unit < part->units + part->unit_count; unit++) {
        int32_t type = single_rows ? row_type(t, unit->rows[0]) : unit_type(t, unit);
        if (type < 0) return false;
        unit->type = (uint32_t)type;
        if (unit->type == part->type_count && !add_type(t->build, members, unit)) return false;
        members->type_sizes[type]++;
    }
    return true;
}

bool pv_members_find(pv_build *build, pv_members *members) {
    typing t = {
        .build = build, .key_size = 2 + build->catalog->cap_grouping_count, .last_type = -1};
    *members = (pv_members){0};
    build->part.type_count = 0;
    bool done = type_units(&t, members);
    pv_names_free(&t.row_types);
    pv_names_free(&t.unit_types);
    return done;
}
