// The statistical rules, judged on the outputs that were delivered.
#ifndef PV_CERTIFY_EXPECTATIONS_H
#define PV_CERTIFY_EXPECTATIONS_H

#include "runtime/decide/decide.h"
#include "runtime/objective/study.h"

// Gives what pv_study_verdicts does. A rule `on` a file is measured on that, which training saw
// too. Under batch rules each entry also has `before_batch_rules`, the same of the outputs before
// them, and `delivered`, which is false for a rule with `under` or `on`.
pv_status pv_expectations_delivered(const pv_decider *decider, const pv_source *source,
                                    const pv_decisions *all, const int32_t *truth,
                                    pv_dependence tied, double delta, const pv_job *job,
                                    json_t **out, bool *met, pv_error *err);

#endif
