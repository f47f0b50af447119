// The search for a part's best labelling with CBC, which runs in a child process.
#ifndef PV_BATCH_MIP_SEARCH_H
#define PV_BATCH_MIP_SEARCH_H

#include <stdatomic.h>

#include "runtime/batch/mip/coin.h"
#include "runtime/batch/solvers/solvers.h"

// In shared memory. The child may die at any moment, so it writes a labelling to the slot that is
// not current, and then switches.
typedef struct pv_mip_report {
    atomic_int slot; // 1 or 2; 0 until a labelling obeys
    atomic_bool finished;
    bool none_obeys;
    pv_doubt doubts[2];
    pv_error error;   // its status is PV_OK unless the search failed
    int32_t labels[]; // two slots by units
} pv_mip_report;

typedef struct pv_mip_order {
    pv_coin coin;
    const pv_part *part;
    double settle_by, deadline; // as in pv_search, and never 0
    double tolerance; // a gap, as a share of the total score, that is not worth a long search
    bool plain;       // as in pv_effort
    pv_mip_report *report;
} pv_mip_order;

// Takes a pv_mip_order.
void pv_mip_search(void *context);

#endif
