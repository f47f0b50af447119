// The least and the most that an amount can be on any row, which a bound on its mean needs.
#ifndef PV_OBJECTIVE_RANGE_H
#define PV_OBJECTIVE_RANGE_H

#include <math.h>

#include "runtime/rules/evaluate.h"

// A condition's ends are 0 or 1. Both are NaN for what is never known.
typedef struct pv_range {
    double least, most;
} pv_range;

static inline pv_range pv_range_hull(pv_range a, pv_range b) {
    return (pv_range){fmin(a.least, b.least), fmax(a.most, b.most)};
}

static inline bool pv_range_is_bounded(pv_range range) {
    return isfinite(range.most - range.least);
}

typedef struct pv_ranger {
    const pv_program *program;
    unsigned varying;  // what may take any value: PV_READS_ROW and the like
    pv_range *ranges;  // by node
    pv_node_id *nodes; // that the roots need, the last first
    size_t node_count;
} pv_ranger;

// Check the arena.
pv_ranger pv_ranger_new(const pv_program *program, const pv_node_id *roots, size_t count,
                        unsigned varying, pv_arena *arena);
// Fills the roots' ranges. What does not vary is evaluated at the point.
void pv_ranger_run(pv_ranger *self, pv_evaluator *evaluator, const pv_point *at);

#endif
