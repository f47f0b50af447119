// Which units are in each cell, and which of them loses least by moving to each other label.
#ifndef PV_BATCH_SOLVERS_MOVES_H
#define PV_BATCH_SOLVERS_MOVES_H

#include "runtime/batch/model/part.h"
#include "runtime/batch/solvers/heap.h"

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
