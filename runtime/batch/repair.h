// The state of one call of pv_batch_solve.
#ifndef PV_BATCH_REPAIR_H
#define PV_BATCH_REPAIR_H

#include "runtime/batch/capacity.h"

typedef struct pv_repairer {
    const pv_batch_problem *problem;
    int32_t *labels;
    pv_batch_result *result;
    pv_layout layout;
    pv_catalog catalog;
    pv_solving search;
    pv_conflicts conflicts;
    pv_closing closing;
    pv_shedding shedding;
    pv_arena arena;
    pv_buffer message, collision;

    int32_t *own; // the labels before the batch rules
    pv_grouping clusters;
    uint32_t *broken_rule; // by cluster: one more than a rule that `own` breaks there, or 0
    pv_schedule schedule;  // of the broken clusters, by their rows
    size_t unexplained;    // conflicts past the most that are reported
    bool excuses_fixed;    // fixed rows break a rule by themselves
    pv_gap doubt;
} pv_repairer;

// Empties `message` for a conflict. False if there are too many to report, and it is only counted.
bool pv_repair_start_conflict(pv_repairer *r);
pv_status pv_repair_add_conflict(pv_repairer *r);

// Sets the cluster's labels, or PV_INFEASIBLE if `labelling` is not found. `broken_rule` is one
// that its own labels break.
pv_status pv_repair_label(pv_repairer *r, const pv_request *request, uint32_t broken_rule,
                          pv_labelling *labelling);

#endif
