// The public calls behind `info`, `compile`, `fmt` and `init`.
#include <sys/stat.h>

#include "compiler/api/files.h"
#include "compiler/editor/editor.h"
#include "compiler/starter.h"
#include "compiler/syntax/ast.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/rules/describe.h"

// As pv_call_read_program, with the diagnostics as remarks.
static pv_status read_program(pv_call *call, const char *path, pv_program **out, pv_error *err) {
    pv_diagnostics found = {0};
    pv_status status = pv_call_read_program(call, path, &found, out, err);
    pv_call_tell_diagnostics(call, &found);
    pv_diagnostics_free(&found);
    return status;
}

pv_status pv_path_info(const char *path, const pv_options *options, pv_result **out,
                       pv_error *err) {
    pv_call call;
    pv_program *program = NULL;
    pv_model *model = NULL;
    pv_status status = pv_call_begin(&call, NULL, options, err);
    if (status == PV_OK && pv_path_is_model(path)) status = pv_model_read(path, &model, err);
    if (status == PV_OK) status = read_program(&call, path, &program, err);
    if (status == PV_OK) call.report = pv_program_json(program);
    if (model && status == PV_OK) {
        const pv_program *trained = pv_model_former_program(model);
        call.report =
            pv_json_set(call.report, "training", pv_record_under(model, program, trained));
        call.report = pv_json_set(call.report, "importances", pv_model_importances(model));
    }
    pv_program_free(program);
    pv_model_free(model);
    return pv_call_end(&call, status, out, err);
}

// therapy.req becomes therapy.so, beside it.
static const char *object_beside(const char *path, pv_arena *arena) {
    const char *dot = strrchr(path, '.');
    if (strcmp(path, "-") == 0) return "rules.so";
    size_t size = dot && !strchr(dot, '/') ? (size_t)(dot - path) : strlen(path);
    return pv_arena_printf(arena, "%.*s.so", (int)size, path);
}

// So that several files of C can link into one program, NAME.c also defines NAME_rules.
static void name_descriptor(const char *output, pv_buffer *source) {
    const char *slash = strrchr(output, '/'), *name = slash ? slash + 1 : output;
    if (!pv_path_ends_with(name, ".c") || strcmp(name, "proviso.c") == 0 ||
        strcmp(name, "declared.c") == 0)
        return; // Those two names are taken.
    pv_buffer_puts(source, "\n__attribute__((visibility(\"default\"))) const pv_descriptor *");
    if (pv_is_digit(*name)) pv_buffer_puts(source, "_");
    for (; name[2]; name++) {
        bool spelt = ((*name | 32) >= 'a' && (*name | 32) <= 'z') || (pv_is_digit(*name));
        pv_buffer_add(source, spelt ? name : "_", 1);
    }
    pv_buffer_puts(source, "_rules(void) {\n    return &descriptor;\n}\n");
}

// Where the program has tests to try, `*rules` takes it over.
static pv_status compile(pv_call *call, const char *path, pv_program **program, pv_rules **rules,
                         pv_error *err) {
    const char *output = call->options->output;
    bool emits_c = pv_options_given(call->options, "emit")
                       ? call->options->emits_c
                       : output && pv_path_ends_with(output, ".c");
    if (!output && !emits_c && !(output = object_beside(path, &call->arena)))
        return pv_fail_memory(err);
    PV_TRY(read_program(call, path, program, err));
    const pv_program *read = *program;
    pv_call_reads_program(call, read);
    PV_TRY(pv_call_open_output(call, output, emits_c ? ".c" : ".so", err));
    if (read->untested) {
        pv_program *taken = *program;
        *program = NULL;
        PV_TRY(pv_backend_open(taken, PV_ENGINE_INTERPRET, &call->job, rules, err));
        PV_TRY(pv_rules_vouch(*rules, &call->job, err));
    }
    PV_TRY(pv_backend_build(read, emits_c, &call->result->bytes, err));
    if (emits_c && output) name_descriptor(output, &call->result->bytes);
    call->report =
        json_pack("{s:o, s:s, s:I, s:I, s:I}", "output", pv_json_string(output), "fingerprint",
                  pv_program_fingerprint(read).text, "rule_count", (json_int_t)read->rule_count,
                  "label_count", (json_int_t)pv_label_count(read), "input_count",
                  (json_int_t)read->input_count);
    return PV_OK;
}

pv_status pv_path_compile(const char *path, const pv_options *options, pv_result **out,
                          pv_error *err) {
    pv_call call;
    pv_program *program = NULL;
    pv_rules *rules = NULL;
    pv_status status = pv_call_begin(&call, NULL, options, err);
    if (status == PV_OK) status = compile(&call, path, &program, &rules, err);
    pv_program_free(program);
    pv_rules_free(rules);
    return pv_call_end(&call, status, out, err);
}

pv_status pv_rules_write(const pv_rules *rules, const char *path, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, NULL, NULL, err);
    pv_call_reads_program(&call, pv_rules_program(rules));
    if (status == PV_OK) status = pv_call_open_output(&call, path, ".so", err);
    if (status == PV_OK) status = pv_rules_vouch(rules, &call.job, err);
    if (status == PV_OK)
        status = pv_backend_build(pv_rules_program(rules), false, &call.result->bytes, err);
    call.report = json_object();
    return pv_call_end(&call, status, NULL, err);
}

pv_status pv_path_format(const char *path, pv_text text, const pv_options *options, pv_result **out,
                         pv_error *err) {
    pv_call call;
    pv_buffer file = {0};
    pv_diagnostics found = {0};
    bool rewrites = !text.data;
    pv_status status = pv_call_begin(&call, NULL, options, err);
    if (status == PV_OK && rewrites) status = pv_file_read(path, PV_MAX_SOURCE_BYTES, &file, err);
    if (rewrites) text = pv_buffer_view(&file);
    if (status == PV_OK) status = pv_format_rules(path, text, &found, &call.result->bytes, err);
    if (status == PV_ERROR_RULES) pv_call_tell_diagnostics(&call, &found);
    if (status == PV_OK) {
        pv_text after = pv_result_bytes(call.result);
        bool changed = !pv_text_equal(text, after);
        call.result->unmet = changed && call.options->check;
        call.report = changed ? json_pack("{s:[o]}", "changed", pv_json_string(path))
                              : json_pack("{s:[]}", "changed");
        if (rewrites && !call.options->check && (changed || strcmp(path, "-") == 0))
            status = pv_file_write(path, after.data, after.size, err);
    }
    pv_diagnostics_free(&found);
    pv_buffer_free(&file);
    return pv_call_end(&call, status, out, err);
}

static pv_status init(pv_call *call, pv_error *err) {
    const char *label = call->options->label, *path = call->options->output;
    struct stat about;
    if (!label)
        return pv_fail(err, PV_ERROR_USAGE,
                       "say which column holds the labels, with --label COLUMN");
    if (path && stat(path, &about) == 0 && S_ISREG(about.st_mode) && about.st_size)
        return pv_fail(
            err, PV_ERROR_USAGE,
            "%s already exists and may hold your rules; remove it, or choose another name", path);
    PV_TRY(pv_call_open_output(call, path, ".req", err));
    PV_TRY(pv_starter_write(call->source, label, &call->job, &call->result->bytes, err));
    call->report = pv_json_set(json_object(), "rules", pv_json_text(pv_result_bytes(call->result)));
    return PV_OK;
}

pv_status pv_data_init(const pv_data *data, const pv_options *options, pv_result **out,
                       pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = init(&call, err);
    return pv_call_end(&call, status, out, err);
}
