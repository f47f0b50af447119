// Finds the cheapest moves out of a cell. A cell with few units is scanned. A crowded one keeps a
// heap for each other label, of only its cheapest units: most never come near moving, and so cost
// one comparison.
#include "runtime/batch/solvers/moves.h"

#include <math.h>

enum { CROWD = 12 };

// Every unit of the cell whose loss is below `limit` is in the heap. So are some that have left.
typedef struct pv_lane {
    pv_heap heap;
    double limit;
    uint32_t quota; // how many units the last filling took
} lane;

static void enter(pv_moves *moves, struct pv_station *cell, uint32_t unit) {
    moves->next[unit] = cell->count ? cell->first : PV_NONE;
    moves->previous[unit] = PV_NONE;
    if (cell->count++) moves->previous[cell->first] = unit;
    cell->first = unit;
}

static struct pv_station *cell_of(const pv_moves *moves, uint32_t unit) {
    return &moves->cells[pv_unit_cell(moves->part, unit, moves->labels[unit])];
}

bool pv_moves_start(pv_moves *moves, const pv_part *part, int32_t *labels, pv_arena *arena) {
    *moves = (pv_moves){part,
                        arena,
                        labels,
                        PV_NEW(arena, struct pv_station, part->type_count * part->labels),
                        PV_NEW(arena, uint32_t, part->unit_count),
                        PV_NEW(arena, uint32_t, part->unit_count),
                        PV_NEW(arena, pv_priced, part->labels)};
    if (arena->failed) return false;
    for (uint32_t unit = (uint32_t)part->unit_count; unit-- > 0;)
        enter(moves, cell_of(moves, unit), unit);
    return true;
}

// While a lane is filled its costs are negated, so that the dearest is on top and can be replaced.
static void offer(pv_moves *moves, lane *to, uint32_t unit, double loss) {
    if (to->heap.count < to->quota) {
        pv_heap_push(&to->heap, moves->arena, (pv_priced){-loss, unit});
    } else {
        pv_heap_sink(&to->heap, 0, (pv_priced){-loss, unit});
    }
    if (to->heap.count == to->quota) to->limit = -to->heap.entries[0].cost;
}

// The units of a cell lie far apart, so the walk asks for their memory ahead of time.
static uint32_t look_ahead(const pv_moves *moves, uint32_t *near, uint32_t far) {
    if (far == PV_NONE) return far;
    __builtin_prefetch(&moves->part->units[far]);
    const pv_unit *unit = &moves->part->units[*near];
    __builtin_prefetch(unit->values);
    __builtin_prefetch(unit->values + moves->part->labels - 1);
    *near = moves->next[*near];
    return moves->next[far];
}

static uint32_t skip(const pv_moves *moves, uint32_t unit, size_t steps) {
    while (steps-- && unit != PV_NONE) unit = moves->next[unit];
    return unit;
}

// Fills the lanes from `first` to `end` - 1 afresh.
static void fill(pv_moves *moves, const struct pv_station *cell, size_t first, size_t end,
                 uint32_t quota) {
    lane *lanes = cell->lanes;
    size_t own = (size_t)moves->labels[cell->first];
    for (size_t label = first; label < end; label++) {
        lanes[label].heap.count = 0;
        lanes[label].limit = label == own ? -INFINITY : INFINITY;
        lanes[label].quota = quota;
    }
    uint32_t near = skip(moves, cell->first, 8), far = skip(moves, near, 8);
    for (uint32_t index = cell->first; index != PV_NONE; index = moves->next[index]) {
        far = look_ahead(moves, &near, far);
        const pv_unit *unit = &moves->part->units[index];
        for (size_t label = first; label < end; label++) {
            double loss = unit->values[own] - unit->values[label];
            if (loss < lanes[label].limit && pv_mask_has(unit->mask, label))
                offer(moves, &lanes[label], index, loss);
        }
    }
    for (lane *each = lanes + first; each < lanes + end; each++) {
        pv_heap *heap = &each->heap;
        for (size_t at = heap->count; at-- > 0;)
            pv_heap_sink(heap, at, (pv_priced){-heap->entries[at].cost, heap->entries[at].item});
    }
    if (first <= own && own < end) lanes[own].limit = INFINITY;
}

static pv_priced lane_top(pv_moves *moves, const struct pv_station *cell, size_t label) {
    lane *to = &cell->lanes[label];
    int32_t own = moves->labels[cell->first];
    while (to->heap.count && moves->labels[to->heap.entries[0].item] != own) pv_heap_pop(&to->heap);
    if (!to->heap.count && to->limit < INFINITY)
        fill(moves, cell, label, label + 1,
             to->quota < cell->count / 4 ? 4 * to->quota : cell->count);
    return to->heap.count ? to->heap.entries[0] : (pv_priced){INFINITY, PV_NONE};
}

static void scan(pv_moves *moves, const struct pv_station *cell) {
    for (size_t label = 0; label < moves->part->labels; label++)
        moves->cheapest[label] = (pv_priced){INFINITY, PV_NONE};
    for (uint32_t index = cell->first; index != PV_NONE; index = moves->next[index]) {
        const pv_unit *unit = &moves->part->units[index];
        double held = unit->values[moves->labels[index]];
        PV_EACH_LABEL (label, unit->mask, moves->part->words) {
            double loss = held - unit->values[label];
            if (loss < moves->cheapest[label].cost)
                moves->cheapest[label] = (pv_priced){loss, index};
        }
    }
}

const pv_priced *pv_moves_from(pv_moves *moves, size_t index) {
    struct pv_station *cell = &moves->cells[index];
    size_t labels = moves->part->labels;
    if (!cell->lanes && cell->count >= CROWD) {
        cell->lanes = PV_NEW(moves->arena, lane, labels);
        if (cell->lanes)
            fill(moves, cell, 0, labels, 4 + (uint32_t)(20 * sqrt(cell->count) / (double)labels));
    }
    if (!cell->lanes) scan(moves, cell);
    for (size_t label = 0; cell->lanes && label < labels; label++)
        moves->cheapest[label] = lane_top(moves, cell, label);
    return moves->cheapest;
}

void pv_moves_make(pv_moves *moves, uint32_t unit, int32_t label) {
    struct pv_station *cell = cell_of(moves, unit);
    uint32_t next = moves->next[unit], previous = moves->previous[unit];
    if (previous == PV_NONE)
        cell->first = next;
    else
        moves->next[previous] = next;
    if (next != PV_NONE) moves->previous[next] = previous;
    cell->count--;

    moves->labels[unit] = label;
    cell = cell_of(moves, unit);
    enter(moves, cell, unit);
    if (!cell->lanes) return;
    const pv_unit *moved = &moves->part->units[unit];
    PV_EACH_LABEL (other, moved->mask, moves->part->words) {
        double loss = moved->values[label] - moved->values[other];
        if (other != label && loss < cell->lanes[other].limit)
            pv_heap_push(&cell->lanes[other].heap, moves->arena, (pv_priced){loss, unit});
    }
}
