// Why a cluster has no obeying labelling: the fewest rules that collide, the group and the numbers.
#ifndef PV_BATCH_CONFLICT_H
#define PV_BATCH_CONFLICT_H

#include "runtime/batch/label.h"

// Starts with its first two members set, and serves every cluster of one call.
typedef struct pv_conflicts {
    pv_catalog *catalog;
    const pv_search *search;

    pv_arena arena;
    pv_masker *masker;
    uint32_t *masks; // by row
    bool *rules_off; // after a call: whether each rule is outside the collision
    double time_left;
} pv_conflicts;

// Appends a sentence to `message`.
pv_status pv_conflict_explain(pv_conflicts *conflicts, const pv_request *request,
                              pv_buffer *message);
void pv_conflicts_free(pv_conflicts *conflicts);

#endif
