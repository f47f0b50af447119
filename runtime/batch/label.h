// The best obeying labelling of one cluster, the rules that moved its rows, and why there is none.
#ifndef PV_BATCH_LABEL_H
#define PV_BATCH_LABEL_H

#include "runtime/batch/model/catalog.h"
#include "runtime/batch/solvers/solvers.h"

// Called with the final part and its units' labels.
typedef struct pv_build pv_build;
typedef pv_status pv_label_hook(void *context, const pv_build *build, const int32_t *unit_labels);

// The caller sets the first three members.
typedef struct pv_labelling {
    int32_t *labels;     // by row of the table; the cluster's are set if one is found
    pv_label_hook *hook; // may be NULL
    void *context;

    bool found;
    pv_gap doubt;

    bool pieces_left;      // when none obeys: some were not tried
    uint32_t troubled_row; // when none obeys, a row of the piece that has no labelling
} pv_labelling;

// PV_ERROR_LIMIT when time runs out with no labelling.
pv_status pv_label_cluster(pv_catalog *catalog, const pv_request *request, pv_solving *search,
                           pv_labelling *labelling);

typedef struct pv_blame_sheet {
    const int32_t *own; // by row: its label before the batch rules
    pv_batch_result *result;
    uint32_t broken_rule; // one that `own` breaks in this cluster, for a row that moved on a tie
} pv_blame_sheet;

// Blames the rules that would break if a row went back to its own best label. Adds to the result's
// moves, in no order and with repeats. Its context is a pv_blame_sheet.
pv_label_hook pv_blame_moves;

void pv_blame_add(pv_batch_result *result, size_t row, uint32_t rule);
// Puts them by row, each once.
void pv_blame_sort(pv_batch_result *result);

// Starts with its first two members set, and serves every cluster of one call.
typedef struct pv_conflicts {
    pv_catalog *catalog;
    const pv_solving *search;

    pv_arena arena;
    pv_masker *masker;
    uint32_t *masks;     // by row
    bool *rules_off;     // after a call: whether each rule is outside the collision
    bool is_one_of_many; // likewise: other rows, apart from those named, may collide too
    double time_left;
} pv_conflicts;

// Appends to `message` the fewest rules that collide, the group and the numbers, as in "rule
// `seats` where site = north: 6 rows must have a label, and the limits leave room for 5".
// `unclosed` are the request's masks before any ceiling was closed.
pv_status pv_conflict_explain(pv_conflicts *conflicts, const pv_request *request,
                              const uint32_t *unclosed, pv_buffer *message);
void pv_conflicts_free(pv_conflicts *conflicts);

#endif
