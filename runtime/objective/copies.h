// Rows of the training data that are copies of each other.
#ifndef PV_OBJECTIVE_COPIES_H
#define PV_OBJECTIVE_COPIES_H

#include "runtime/data/cells/cells.h"
#include "runtime/objective/study.h"

// In bytes.
static inline size_t pv_column_row_size(const pv_column *column) {
    return pv_storage_size(column->storage) * (column->width ? column->width : 1);
}

// If rows were copied: warns, puts them side by side in the sample's `lines`, and sets its `hashes`
// and `repeats`. False when memory runs out.
bool pv_copies_join(pv_study *study, pv_sample *sample, uint64_t seed);

#endif
