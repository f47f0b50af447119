// Which rules moved each row: those that would break if it went back to its own best label.
#ifndef PV_BATCH_BLAME_H
#define PV_BATCH_BLAME_H

#include "runtime/batch/label.h"

typedef struct pv_blame_sheet {
    const int32_t *own; // by row: its label before the batch rules
    pv_batch_result *result;
    uint32_t broken_rule; // one that `own` breaks in this cluster, for a row that moved on a tie
} pv_blame_sheet;

// Adds to the result's moves, in no order and with repeats. Its context is a pv_blame_sheet.
pv_label_hook pv_blame_moves;

void pv_blame_add(pv_batch_result *result, size_t row, uint32_t rule);
// Puts them by row, each once.
void pv_blame_sort(pv_batch_result *result);

#endif
