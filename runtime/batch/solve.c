// Labels a table under its batch rules.
#include "runtime/batch/batch.h"

const char *pv_method_name(pv_method method) {
    static const char *const names[PV_METHOD_COUNT] = {
        "already obeyed", "merging", "Viterbi", "assignment", "flow", "enumeration", "CBC"};
    return names[method];
}

static pv_status refuse(void *context, uint32_t rule, size_t row, const char *detail,
                        pv_error *err) {
    (void)context, (void)rule, (void)row;
    return pv_fail(err, PV_ERROR_MISSING, "this build cannot repair a labelling: %s", detail);
}

pv_status pv_batch_solve(const pv_batch_problem *problem, const pv_job *job, int32_t *labels,
                         pv_batch_result *result, pv_error *err) {
    (void)job;
    if (problem->fixed) return pv_fail(err, PV_ERROR_MISSING, "this build cannot fix labels");
    result->optimal = true;
    return pv_batch_check(&problem->batch, labels, refuse, NULL, err);
}

pv_status pv_batch_runner_up(const pv_batch_problem *problem, const pv_job *job,
                             const int32_t *given, int32_t *other, pv_error *err) {
    (void)problem, (void)job, (void)given, (void)other;
    return pv_fail(err, PV_ERROR_MISSING, "this build cannot find a second-best labelling");
}
