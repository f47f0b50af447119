// Compiled rules, kept by content in a folder that only this user can write.
#ifndef PV_BACKEND_CACHE_H
#define PV_BACKEND_CACHE_H

#include "runtime/base/job.h"
#include "runtime/rules/rules.h"

// Loads the program's shared object, building it first if it is absent or damaged. Takes the
// program only on success.
pv_status pv_cache_open(pv_program *program, const pv_job *job, pv_rules **out, pv_error *err);

#endif
