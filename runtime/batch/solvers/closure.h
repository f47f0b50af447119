// The heaviest closed set of a graph: one that holds the head of each arc whose tail it holds.
#ifndef PV_BATCH_SOLVERS_CLOSURE_H
#define PV_BATCH_SOLVERS_CLOSURE_H

#include "runtime/batch/solvers/solvers.h"

// Node 0 is always in the set, and node 1 never.
enum { PV_ALWAYS, PV_NEVER };

typedef struct pv_closure {
    size_t node_count, arc_count;
    double *weights; // by node; solving overwrites them
    uint32_t *tails, *heads;
    bool *chosen; // by node: the answer, all false at first
} pv_closure;

// Sets the answer's finding, which is PV_NONE_OBEYS if arcs lead from PV_ALWAYS to PV_NEVER. At the
// deadline it gives a closed set that may not be the heaviest, and adds to the answer's doubt.
pv_status pv_closure_solve(pv_closure *graph, pv_solving *search, pv_arena *arena,
                           pv_solution *answer);

#endif
