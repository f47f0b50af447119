// The public calls on stored rules.
#include <proviso/compiler.h>

#include "compiler/api/files.h"
#include "compiler/compile.h"
#include "runtime/rules/codec.h"

static pv_status compile(const pv_program *stored, bool tested, const pv_options *options,
                         pv_rules **out, pv_error *err) {
    pv_call call;
    pv_program *program;
    *out = NULL;
    pv_status status = pv_call_begin(&call, NULL, options, err);
    pv_compile_options settings = {call.options->settings, call.options->setting_count};
    if (status == PV_OK) status = pv_compile_stored(stored, &settings, NULL, &program, err);
    if (status == PV_OK && !tested) program->untested = pv_program_needs_testing(program);
    if (status == PV_OK)
        status = pv_backend_open(program, pv_call_engine(&call), &call.job, out, err);
    call.report = json_object();
    if ((status = pv_call_end(&call, status, NULL, err)) == PV_OK) return PV_OK;
    pv_rules_free(*out);
    *out = NULL;
    return status;
}

pv_status pv_rules_of_model(const pv_model *model, const pv_options *options, pv_rules **out,
                            pv_error *err) {
    return compile(pv_model_program(model), true, options, out, err);
}

pv_status pv_rules_restore(const void *bytes, size_t size, const pv_options *options,
                           pv_rules **out, pv_error *err) {
    pv_program *stored;
    *out = NULL;
    pv_status status = pv_program_decode((pv_text){bytes, size}, &stored, err);
    if (status == PV_ERROR_FORMAT) pv_error_prefix(err, "cannot restore the stored form: ");
    // Unlike a model or a shared object, this form may hold rules that were never used.
    if (status == PV_OK) status = compile(stored, false, options, out, err);
    pv_program_free(stored);
    return status;
}
