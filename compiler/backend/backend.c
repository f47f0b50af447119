// Chooses an engine.
#include "compiler/backend/backend.h"

#include <string.h>

#include "compiler/backend/cache.h"
#include "compiler/backend/emitter.h"
#include "compiler/backend/toolchain.h"
#include "compiler/compile.h"
#include "runtime/base/file.h"

static pv_status translate(const pv_program *program, bool as_c, pv_buffer *out, pv_error *err) {
    pv_program *migrated = NULL;
    // Rules of format 1 hold their files whole, and none of that may be passed on.
    if (program->sources.verbatim) PV_TRY(pv_compile_stored(program, NULL, NULL, &migrated, err));
    if (migrated) program = migrated;
    pv_status status = as_c ? pv_emit(program, NULL, out, &(pv_needs){0}, err)
                            : pv_toolchain_build(program, pv_temporary_folder(), NULL, out, err);
    pv_program_free(migrated);
    return status;
}

pv_status pv_backend_emit(const pv_program *program, pv_buffer *out, pv_error *err) {
    return translate(program, true, out, err);
}

pv_status pv_backend_build(const pv_program *program, pv_buffer *out, pv_error *err) {
    return translate(program, false, out, err);
}

pv_status pv_backend_open(pv_program *program, pv_engine engine, const pv_job *job, pv_rules **out,
                          pv_error *err) {
    if (engine == PV_ENGINE_INTERPRET) return pv_rules_interpret(program, out, err);
    pv_status status = pv_cache_open(program, job, out, err);
    if (status == PV_OK) return PV_OK;
    bool could_not_build =
        status == PV_ERROR_MISSING || status == PV_ERROR_IO || status == PV_ERROR_FORMAT;
    if (engine == PV_ENGINE_COMPILE || !could_not_build) {
        pv_program_free(program);
        return status;
    }
    // Having no compiler is ordinary; one that fails is worth a word.
    if (status != PV_ERROR_MISSING) {
        pv_job_remark(job, PV_LEVEL_NOTE,
                      "using the interpreter, which gives the same results: %.*s",
                      (int)strcspn(err->message, "\n"), err->message);
    }
    return pv_rules_interpret(program, out, err);
}
