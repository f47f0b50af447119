// Arranges the caps that count units into a tree of sets. Taken from the largest down, nested sets
// each lie within one of those already placed.
#include "runtime/batch/solvers/solvers.h"

#include <math.h>
#include <stdlib.h>

static int larger_first(const void *left, const void *right) {
    const pv_cap *a = *(const pv_cap *const *)left, *b = *(const pv_cap *const *)right;
    if (a->forms->count != b->forms->count) return a->forms->count > b->forms->count ? -1 : 1;
    return (a > b) - (a < b);
}

static uint32_t *node_at(const pv_part *part, const pv_nest *nest, const pv_coefficient *entry) {
    return &nest->node_of[pv_cell_index(part, entry->type, (int32_t)entry->label)];
}

// False if the cap's set crosses another.
static bool place(const pv_part *part, const pv_cap *cap, pv_nest *nest) {
    const pv_form *form = cap->forms;
    uint32_t node = *node_at(part, nest, form->entries);
    for (size_t i = 1; i < form->count; i++)
        if (*node_at(part, nest, &form->entries[i]) != node) return false;
    double units = (double)part->unit_count;
    if (node == 0 || nest->nodes[node].cells != form->count) {
        nest->nodes[nest->count] = (pv_nest_node){node, 0, (int64_t)units + 1, form->count};
        node = (uint32_t)nest->count++;
        for (size_t i = 0; i < form->count; i++) *node_at(part, nest, &form->entries[i]) = node;
    }
    pv_nest_node *set = &nest->nodes[node];
    int64_t most = (int64_t)floor(fmax(-1e12, fmin(cap->most, 1e12)));
    if (form->entries->amount > 0 && most < set->high) set->high = most;
    if (form->entries->amount < 0 && -most > set->low) set->low = -most;
    return true;
}

bool pv_nest_find(const pv_part *part, pv_arena *arena, pv_nest *nest) {
    *nest = (pv_nest){0};
    if (part->link_count) return true;
    for (size_t cap = 0; cap < part->cap_count; cap++) {
        // Every amount must be 1, or every amount -1.
        const pv_form *form = part->caps[cap].forms;
        if (part->caps[cap].form_count != 1 || !form->count || fabs(form->entries->amount) != 1)
            return true;
        for (size_t i = 1; i < form->count; i++)
            if (form->entries[i].amount != form->entries->amount) return true;
    }
    const pv_cap **caps = PV_NEW(arena, const pv_cap *, part->cap_count);
    nest->nodes = PV_NEW(arena, pv_nest_node, part->cap_count + 1);
    nest->node_of = PV_NEW(arena, uint32_t, part->type_count * part->labels);
    if (arena->failed) return false;
    for (size_t cap = 0; cap < part->cap_count; cap++) caps[cap] = &part->caps[cap];
    qsort((void *)caps, part->cap_count, sizeof *caps, larger_first);
    nest->nodes[nest->count++] =
        (pv_nest_node){.low = (int64_t)part->unit_count, .high = (int64_t)part->unit_count};
    for (size_t cap = 0; cap < part->cap_count && nest->count; cap++)
        if (!place(part, caps[cap], nest)) nest->count = 0;
    return true;
}
