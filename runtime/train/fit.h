// Training under statistical rules.
#ifndef PV_TRAIN_FIT_H
#define PV_TRAIN_FIT_H

#include "runtime/train/training.h"

// Fails unless the learner can be trained under the program's statistical rules, if it has any.
pv_status pv_expectations_check_learner(const pv_program *program, const pv_learner *learner,
                                        pv_error *err);

// For a learner that passed that check. Adds `expectations` and `statistical` to the model's
// record, as pv_search_record describes.
pv_status pv_fit_expectations(const pv_training *training, pv_fitting *fitting, pv_error *err);

#endif
