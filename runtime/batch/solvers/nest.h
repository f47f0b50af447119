// Caps that only count units, over sets of cells that are nested or disjoint, as a tree of sets.
#ifndef PV_BATCH_SOLVERS_NEST_H
#define PV_BATCH_SOLVERS_NEST_H

#include "runtime/batch/model/part.h"

// Between `low` and `high` units have a cell in this set. Node 0 holds every cell, and parents come
// before their children.
typedef struct pv_nest_node {
    uint32_t parent;
    int64_t low, high;
    size_t cells;
} pv_nest_node;

typedef struct pv_nest {
    pv_nest_node *nodes;
    size_t count;      // 0 if the part does not have this shape
    uint32_t *node_of; // by cell: the smallest set that holds it
} pv_nest;

// False when memory runs out.
bool pv_nest_find(const pv_part *part, pv_arena *arena, pv_nest *nest);

#endif
