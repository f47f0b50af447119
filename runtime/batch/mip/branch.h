// One run of CBC's branch and cut.
#ifndef PV_BATCH_MIP_BRANCH_H
#define PV_BATCH_MIP_BRANCH_H

#include "runtime/batch/mip/coin.h"
#include "runtime/batch/mip/matrix.h"

typedef struct pv_effort {
    double seconds;
    int nodes;          // 0 for any number
    bool first_will_do; // stop at the first solution
    double cutoff;      // only cheaper solutions count
    double near_enough; // stop when no solution can be cheaper by more than this
    bool plain;         // without the parts of CBC that are likeliest to abort
} pv_effort;

// Returns whether it found a solution, and then changes `chosen` to it. No solution of the core
// that beats the cutoff costs less than `*bound`.
bool pv_branch(const pv_coin *coin, const pv_matrix *matrix, const pv_core *core,
               const pv_effort *effort, uint32_t *chosen, double *bound);

#endif
