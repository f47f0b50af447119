// The public calls that compile rules.
#include <proviso/compiler.h>

#include "compiler/backend/backend.h"
#include "compiler/compile.h"
#include "runtime/api/call.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/rules/codec.h"

typedef struct origin {
    const char *path;
    pv_text text;
    const pv_program *stored;
} origin;

static pv_status compile(pv_call *call, origin from, pv_diagnostics *found, pv_rules **out,
                         pv_error *err) {
    pv_compile_options options = {.settings = call->options->settings.items,
                                  .setting_count = call->options->settings.count};
    pv_program *program;
    if (from.stored)
        PV_TRY(pv_compile_stored(from.stored, &options, found, &program, err));
    else if (from.text.data)
        PV_TRY(pv_compile_text(from.path, from.text, &options, found, &program, err));
    else
        PV_TRY(pv_compile_file(from.path, &options, found, &program, err));
    return pv_backend_open(program, (pv_engine)call->options->engine, &call->job, out, err);
}

static pv_status compile_and_report(origin from, const pv_options *options, pv_rules **out,
                                    pv_result **report, pv_error *err) {
    pv_call call;
    pv_diagnostics found = {0};
    pv_result *result;
    *out = NULL;
    pv_status status = pv_call_begin(&call, NULL, options, err);
    if (status == PV_OK) status = compile(&call, from, &found, out, err);
    bool reported = status == PV_OK || status == PV_ERROR_RULES;
    if (reported) {
        call.report = pv_json_set(json_object(), "diagnostics", pv_diagnostics_json(&found));
        call.result->unmet = status != PV_OK;
        pv_diagnostics_render(&found, false, &call.result->bytes);
    }
    pv_status ended = pv_call_end(&call, reported ? PV_OK : status, &result, err);
    pv_diagnostics_free(&found);
    if (report)
        *report = result;
    else
        pv_result_free(result);
    if (ended == PV_OK) return status;
    pv_rules_free(*out);
    *out = NULL;
    return ended;
}

pv_status pv_rules_compile(const char *path, pv_text text, const pv_options *options,
                           pv_rules **out, pv_result **report, pv_error *err) {
    return compile_and_report((origin){path, text, NULL}, options, out, report, err);
}

pv_status pv_rules_of_model(const pv_model *model, const pv_options *options, pv_rules **out,
                            pv_error *err) {
    return compile_and_report((origin){.stored = pv_model_program(model)}, options, out, NULL, err);
}

pv_status pv_rules_restore(const void *bytes, size_t size, const pv_options *options,
                           pv_rules **out, pv_error *err) {
    pv_program *stored;
    *out = NULL;
    pv_status status = pv_program_decode((pv_text){bytes, size}, &stored, err);
    if (status == PV_ERROR_FORMAT) pv_error_prefix(err, "cannot restore the stored form: ");
    if (status == PV_OK)
        status = compile_and_report((origin){.stored = stored}, options, out, NULL, err);
    pv_program_free(stored);
    return status;
}

pv_status pv_rules_write(const pv_rules *rules, const char *path, pv_error *err) {
    return pv_backend_write_object(pv_rules_program(rules), path, err);
}
