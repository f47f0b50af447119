// The svm through batch rules.
#ifndef PV_LEARN_SVM_STRUCTURED_H
#define PV_LEARN_SVM_STRUCTURED_H

#include "runtime/learn/linear/weights.h"

// The learner's `fit_groups`.
pv_status pv_svm_fit_groups(const pv_grouped_examples *problem, const pv_fit_options *options,
                            const pv_job *job, pv_arena *arena, void **weights,
                            pv_fit_result *result, pv_error *err);

#endif
