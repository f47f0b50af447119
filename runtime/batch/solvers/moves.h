// Which units are in each cell, and which of them loses least by moving to each other label.
#ifndef PV_BATCH_SOLVERS_MOVES_H
#define PV_BATCH_SOLVERS_MOVES_H

#include <string.h>

#include "runtime/base/arena.h"
#include "runtime/batch/model/part.h"

typedef struct pv_priced {
    double cost;
    uint32_t item;
} pv_priced;

// A binary heap with the cheapest entry on top. Starts as {0}, and grows in an arena.
typedef struct pv_heap {
    pv_priced *entries;
    uint32_t count, capacity;
} pv_heap;

// Does nothing when memory runs out.
static inline void pv_heap_push(pv_heap *heap, pv_arena *arena, pv_priced entry) {
    if (heap->count == heap->capacity) {
        uint32_t capacity = heap->capacity ? 2 * heap->capacity : 4;
        pv_priced *grown = PV_NEW(arena, pv_priced, capacity);
        if (!grown) return;
        if (heap->count) memcpy(grown, heap->entries, heap->count * sizeof *grown);
        *heap = (pv_heap){grown, heap->count, capacity};
    }
    size_t at = heap->count++;
    for (; at > 0 && entry.cost < heap->entries[(at - 1) / 2].cost; at = (at - 1) / 2)
        heap->entries[at] = heap->entries[(at - 1) / 2];
    heap->entries[at] = entry;
}

// Puts the entry in place of the one at `at`, or lower down.
static inline void pv_heap_sink(pv_heap *heap, size_t at, pv_priced entry) {
    pv_priced *entries = heap->entries;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && entries[child + 1].cost < entries[child].cost;
        if (entries[child].cost >= entry.cost) break;
        entries[at] = entries[child];
    }
    entries[at] = entry;
}

static inline pv_priced pv_heap_pop(pv_heap *heap) {
    pv_priced top = heap->entries[0];
    heap->count--;
    pv_heap_sink(heap, 0, heap->entries[heap->count]);
    return top;
}

// Running out of memory shows in the arena, and leaves answers that mean nothing.
typedef struct pv_moves {
    const pv_part *part;
    pv_arena *arena;
    int32_t *labels;
    struct pv_station {
        uint32_t first, count; // a list through `next`
        struct pv_lane *lanes; // by label, once the cell has been crowded
    } * cells;
    uint32_t *next, *previous; // by unit
    pv_priced *cheapest;       // by label
} pv_moves;

// Starts from these labels, and keeps them up to date. False when memory runs out.
bool pv_moves_start(pv_moves *moves, const pv_part *part, int32_t *labels, pv_arena *arena);
// For each label, the cheapest move from a cell that is not empty: the unit and its loss of value,
// which is infinite if none can move there. It lasts until the next call.
const pv_priced *pv_moves_from(pv_moves *moves, size_t index);
void pv_moves_make(pv_moves *moves, uint32_t unit, int32_t label);

#endif
