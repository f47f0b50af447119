// Chooses an engine. Only the interpreter exists so far.
#include "compiler/backend/backend.h"

pv_status pv_backend_emit(const pv_program *program, pv_buffer *out, pv_error *err) {
    (void)program, (void)out;
    return pv_fail(err, PV_ERROR_USAGE, "compiling to C is not supported yet");
}

pv_status pv_backend_write_object(const pv_program *program, const char *path, pv_error *err) {
    (void)path;
    return pv_backend_emit(program, NULL, err);
}

pv_status pv_backend_open(pv_program *program, pv_engine engine, const pv_job *job, pv_rules **out,
                          pv_error *err) {
    (void)engine, (void)job;
    return pv_rules_interpret(program, out, err);
}
