// The inside of a pv_rules, for the files that open and run one.
#ifndef PV_RULES_LOADED_H
#define PV_RULES_LOADED_H

#include <pthread.h>

#include "runtime/rules/plan/plan.h"
#include "runtime/rules/rules.h"

struct pv_rules {
    pv_program *program;
    void *library; // NULL on the interpreter, and so is `descriptor`
    const pv_descriptor *descriptor;
    pthread_mutex_t lock;
    pv_planned *plans[PV_PLAN_PURPOSES]; // by purpose, each made on first use
    // The compiler sets it for a program that is untested.
    pv_status (*prove_tests)(const pv_rules *rules, const pv_job *job, pv_error *err);
    // It sets this for all that it opens.
    pv_status (*prove_orders)(const pv_rules *rules, const pv_job *job, pv_error *err);
    pthread_mutex_t tests_lock;
    bool tests_passed;
};

// Takes the program, also on failure.
pv_status pv_rules_new(pv_program *program, pv_rules **out, pv_error *err);
pv_status pv_rules_plan(const pv_rules *rules, pv_plan_purpose purpose, const pv_planned **out,
                        pv_error *err);
// The masker's interpreter, bound to its columns.
pv_status pv_masker_machine(pv_masker *masker, pv_scratch **out, pv_error *err);

#endif
