// Lays out the rows that a model's statistical rules are measured on, as the model sees them: the
// data, the files after `on`, and their perturbed copies.
#ifndef PV_TRAIN_EXPANSION_H
#define PV_TRAIN_EXPANSION_H

#include "runtime/data/source.h"
#include "runtime/learn/follow.h"

// A pv_dataset, with the columns that feed the model.
typedef struct pv_labelled {
    pv_dataset set;
    const pv_binding *binding;
} pv_labelled;

// An experiment, and all that it borrows. The caller sets the members up to `judges`.
typedef struct pv_expanded {
    const pv_encoding *encoding;
    const pv_learner *learner;
    const pv_read_options *read; // for the files after `on`
    pv_row_split split;
    // It only measures: a rule that cannot be is left out, and a file that is gone has no rows.
    bool judges;

    pv_experiment experiment;
    struct pv_side_file *files; // the caller's data first
    size_t file_count;
    pv_arena arena;
} pv_expanded;

// It must stay where it is. The caller frees it whether or not the call succeeds.
pv_status pv_expanded_prepare(pv_expanded *self, const pv_rules *rules, const pv_labelled *data,
                              const pv_job *job, pv_error *err);
void pv_expanded_free(pv_expanded *self);

#endif
