// The outputs that the batch rules make of a study's scores.
#ifndef PV_TRAIN_REPAIR_H
#define PV_TRAIN_REPAIR_H

#include "runtime/objective/study.h"

typedef struct pv_study_batch {
    const pv_study *study;
    size_t batch_size;
    double time_limit;  // in seconds, or 0 for a few
    bool in_file_order; // and not in the study's, which is shuffled
    int32_t *outputs;   // by the rows of the data
    bool was_easy;      // The last labelling was proved best, with no general solver.
} pv_study_batch;

// Sets the outputs of the first sample's rows under study from its scores, as `predict` would.
pv_status pv_study_repair(pv_study_batch *self, pv_error *err);

#endif
