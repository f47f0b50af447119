// Union-find. `parents` starts with each item as its own; a set's root is its lowest item.
#ifndef PV_BATCH_SETS_H
#define PV_BATCH_SETS_H

#include "runtime/base/arena.h"

// NULL when memory runs out.
static inline uint32_t *pv_sets_new(pv_arena *arena, size_t count) {
    uint32_t *parents = PV_NEW(arena, uint32_t, count);
    for (size_t item = 0; parents && item < count; item++) parents[item] = (uint32_t)item;
    return parents;
}

static inline uint32_t pv_sets_find(uint32_t *parents, uint32_t item) {
    while (parents[item] != item) {
        parents[item] = parents[parents[item]];
        item = parents[item];
    }
    return item;
}

// Whether they were apart.
static inline bool pv_sets_join(uint32_t *parents, uint32_t a, uint32_t b) {
    a = pv_sets_find(parents, a);
    b = pv_sets_find(parents, b);
    parents[a > b ? a : b] = a > b ? b : a;
    return a != b;
}

// Replaces each parent by its set's number, from 0 in order, and returns how many there are. Items
// whose parent is UINT32_MAX are in none.
static inline size_t pv_sets_number(uint32_t *parents, size_t count) {
    uint32_t sets = 0;
    for (size_t item = 0; item < count; item++)
        if (parents[item] != UINT32_MAX)
            parents[item] = parents[item] == item ? sets++ : parents[parents[item]];
    return sets;
}

#endif
