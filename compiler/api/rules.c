// The public calls that open rules, or a model with its rules: from a file, a text or a stored
// form.
#include "compiler/api/files.h"
#include "compiler/compile.h"
#include "runtime/base/json.h"
#include "runtime/rules/codec.h"

static pv_status open_rules(pv_call *call, const char *path, pv_diagnostics *found, pv_rules **out,
                            pv_error *err) {
    pv_program *program;
    if (pv_path_is_object(path) && !call->options->setting_count &&
        call->options->engine != PV_ENGINE_INTERPRET)
        return pv_backend_load(path, out, err);
    PV_TRY(pv_call_read_program(call, path, found, &program, err));
    return pv_backend_open(program, pv_call_engine(call), &call->job, out, err);
}

// `text` may stand for the rule file at `path`.
static pv_status compile_rules(pv_call *call, const char *path, pv_text text, pv_diagnostics *found,
                               pv_rules **out, pv_error *err) {
    pv_compile_options options = {call->options->settings, call->options->setting_count};
    pv_program *program;
    PV_TRY(text.data ? pv_compile_text(path, text, &options, found, &program, err)
                     : pv_compile_file(path, &options, found, &program, err));
    return pv_backend_open(program, pv_call_engine(call), &call->job, out, err);
}

// Ends a call that opens rules, and frees the diagnostics.
static pv_status end_opening(pv_call *call, pv_status status, pv_diagnostics *found,
                             pv_result **report, pv_error *err) {
    if (status == PV_OK || status == PV_ERROR_RULES) {
        pv_call_tell_diagnostics(call, found);
        call->report = pv_json_set(json_object(), "diagnostics", pv_diagnostics_json(found));
        pv_diagnostics_render(found, false, &call->result->bytes);
    }
    pv_diagnostics_free(found);
    return pv_call_end_with_mistakes(call, status, report, err);
}

// A call that fails as it ends leaves no rules either.
static pv_status keep_if_ok(pv_status status, pv_rules **rules) {
    if (status == PV_OK) return PV_OK;
    pv_rules_free(*rules);
    *rules = NULL;
    return status;
}

pv_status pv_rules_compile(const char *path, pv_text text, const pv_options *options,
                           pv_rules **out, pv_result **report, pv_error *err) {
    pv_call call;
    pv_diagnostics found = {0};
    *out = NULL;
    pv_status status = pv_call_begin(&call, NULL, options, err);
    if (status == PV_OK) status = compile_rules(&call, path, text, &found, out, err);
    return keep_if_ok(end_opening(&call, status, &found, report, err), out);
}

pv_status pv_rules_open(const char *path, const pv_options *options, pv_rules **out,
                        pv_result **report, pv_error *err) {
    pv_call call;
    pv_diagnostics found = {0};
    *out = NULL;
    pv_status status = pv_call_begin(&call, NULL, options, err);
    if (status == PV_OK) status = open_rules(&call, path, &found, out, err);
    return keep_if_ok(end_opening(&call, status, &found, report, err), out);
}

static pv_status open_model_rules(pv_call *call, const pv_model *model, size_t setting_count,
                                  pv_engine engine, pv_diagnostics *found, pv_rules **out,
                                  pv_error *err) {
    pv_compile_options options = {call->options->settings, setting_count};
    pv_program *program;
    PV_TRY(pv_compile_stored(pv_model_program(model), &options, found, &program, err));
    return pv_backend_open(program, engine, &call->job, out, err);
}

// `parts` gets all that the predictor is to own.
static pv_status open_predictor(pv_call *call, const char *path, pv_diagnostics *found,
                                pv_predictor *parts, pv_predictor **out, pv_error *err) {
    const pv_options *options = call->options;
    pv_engine engine = pv_call_engine(call);
    PV_TRY(pv_model_read(path, &parts->own_model, err));
    const pv_model *model = parts->model = parts->own_model;
    if (!options->rules && !options->setting_count) {
        PV_TRY(open_model_rules(call, model, 0, engine, found, &parts->own_rules, err));
        return pv_predictor_new(model, parts->own_rules, out, err);
    }
    PV_TRY(options->rules ? open_rules(call, options->rules, found, &parts->own_newer_rules, err)
                          : open_model_rules(call, model, options->setting_count, engine, found,
                                             &parts->own_newer_rules, err));
    PV_TRY(open_model_rules(call, model, 0, PV_ENGINE_INTERPRET, NULL, &parts->own_rules, err));
    parts->rules = parts->own_rules;
    parts->trained = pv_model_former_program(model);
    return pv_predictor_with_rules(parts, parts->own_newer_rules, out, err);
}

pv_status pv_predictor_open(const char *path, const pv_options *options, pv_predictor **out,
                            pv_result **report, pv_error *err) {
    pv_call call;
    pv_diagnostics found = {0};
    pv_predictor parts = {0}, *made = NULL;
    pv_status status = pv_call_begin(&call, NULL, options, err);
    if (status == PV_OK) status = open_predictor(&call, path, &found, &parts, &made, err);
    status = end_opening(&call, status, &found, report, err);
    *out = status == PV_OK ? made : NULL;
    if (status == PV_OK) {
        made->own_model = parts.own_model;
        made->own_rules = parts.own_rules;
        made->own_newer_rules = parts.own_newer_rules;
        return PV_OK;
    }
    pv_predictor_free(made);
    pv_rules_free(parts.own_newer_rules);
    pv_rules_free(parts.own_rules);
    pv_model_free(parts.own_model);
    return status;
}

static pv_status restore(const pv_program *stored, bool tested, const pv_options *options,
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
    return keep_if_ok(pv_call_end(&call, status, NULL, err), out);
}

pv_status pv_rules_of_model(const pv_model *model, const pv_options *options, pv_rules **out,
                            pv_error *err) {
    return restore(pv_model_program(model), true, options, out, err);
}

pv_status pv_rules_restore(const void *bytes, size_t size, const pv_options *options,
                           pv_rules **out, pv_error *err) {
    pv_program *stored;
    *out = NULL;
    pv_status status = pv_program_decode((pv_text){bytes, size}, &stored, err);
    if (status == PV_ERROR_FORMAT) pv_error_prefix(err, "cannot restore the stored form: ");
    // Unlike a model or a shared object, this form may hold rules that were never used.
    if (status == PV_OK) status = restore(stored, false, options, out, err);
    pv_program_free(stored);
    return status;
}
