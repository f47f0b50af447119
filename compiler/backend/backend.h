// From a program to C, or straight to rules that run.
#ifndef PV_BACKEND_BACKEND_H
#define PV_BACKEND_BACKEND_H

#include "runtime/base/job.h"
#include "runtime/rules/rules.h"

typedef enum pv_engine {
    PV_ENGINE_AUTO, // compiled, or the interpreter where there is no C compiler
    PV_ENGINE_COMPILE,
    PV_ENGINE_INTERPRET,
} pv_engine;

// The bytes of a shared object, or `as_c` readable C that builds by itself.
pv_status pv_backend_build(const pv_program *program, bool as_c, pv_buffer *out, pv_error *err);
// Compiles through the cache, or interprets. Takes the program, also on failure.
pv_status pv_backend_open(pv_program *program, pv_engine engine, const pv_job *job, pv_rules **out,
                          pv_error *err);
// As pv_rules_load, with the prover at hand.
pv_status pv_backend_load(const char *path, pv_rules **out, pv_error *err);

#endif
