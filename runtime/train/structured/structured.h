// Training a linear model through batch rules: each group of rows is one example.
#ifndef PV_TRAIN_STRUCTURED_STRUCTURED_H
#define PV_TRAIN_STRUCTURED_STRUCTURED_H

#include "runtime/train/training.h"

// Whether this fit can learn through the program's batch rules.
bool pv_structured_applies(const pv_training *training, const pv_fitting *fitting);
// Adds `groups` and `groups_skipped` to the model's record.
pv_status pv_fit_structured(const pv_training *training, pv_fitting *fitting, pv_error *err);

#endif
