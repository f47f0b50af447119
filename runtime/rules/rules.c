// Rules ready to run, and the plans that the interpreter and explanations share.
#include <dlfcn.h>

#include "runtime/base/memory.h"
#include "runtime/rules/loaded.h"

pv_status pv_rules_new(pv_program *program, pv_rules **out, pv_error *err) {
    *out = pv_alloc(1, sizeof **out);
    if (!*out) {
        pv_program_free(program);
        return pv_fail_memory(err);
    }
    **out = (pv_rules){.program = program,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .tests_lock = PTHREAD_MUTEX_INITIALIZER};
    return PV_OK;
}

pv_status pv_rules_plan(const pv_rules *rules, pv_plan_purpose purpose, const pv_planned **out,
                        pv_error *err) {
    pv_rules *shared = (pv_rules *)rules;
    pv_status status = PV_OK;
    pthread_mutex_lock(&shared->lock);
    if (!shared->plans[purpose])
        status = pv_planned_new(rules->program, purpose, &shared->plans[purpose], err);
    *out = shared->plans[purpose];
    pthread_mutex_unlock(&shared->lock);
    return status;
}

pv_status pv_rules_interpret(pv_program *program, pv_rules **out, pv_error *err) {
    PV_TRY(pv_rules_new(program, out, err));
    const pv_planned *planned;
    pv_status status = pv_rules_plan(*out, PV_PLAN_MASKS, &planned, err);
    if (status != PV_OK) {
        pv_rules_free(*out);
        *out = NULL;
    }
    return status;
}

pv_status pv_rules_vouch(const pv_rules *rules, const pv_job *job, pv_error *err) {
    if (!rules->prove_tests) return PV_OK;
    pv_rules *shared = (pv_rules *)rules;
    pthread_mutex_lock(&shared->tests_lock);
    pv_status status = shared->tests_passed ? PV_OK : rules->prove_tests(rules, job, err);
    shared->tests_passed = status == PV_OK;
    pthread_mutex_unlock(&shared->tests_lock);
    return status;
}

const pv_program *pv_rules_program(const pv_rules *rules) {
    return rules->program;
}

const char *pv_rules_engine(const pv_rules *rules) {
    return rules->descriptor ? rules->descriptor->vector_code : "interpreter";
}

void pv_rules_free(pv_rules *rules) {
    if (!rules) return;
    for (size_t i = 0; i < PV_COUNT(rules->plans); i++) pv_planned_free(rules->plans[i]);
    pv_program_free(rules->program);
    if (rules->library) dlclose(rules->library);
    pthread_mutex_destroy(&rules->lock);
    pthread_mutex_destroy(&rules->tests_lock);
    free(rules);
}
