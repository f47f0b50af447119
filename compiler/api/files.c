// The public calls that take a file by its name, as the command does, whatever kind it is.
#include "compiler/api/files.h"

#include <elf.h>
#include <sys/stat.h>

#include "compiler/backend/backend.h"
#include "compiler/compile.h"
#include "compiler/editor/editor.h"
#include "compiler/starter.h"
#include "compiler/syntax/ast.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/rules/codec.h"
#include "runtime/rules/describe.h"

// By name too, so that a damaged one is refused for what it is and not read as rule text.
static bool is_shared_object(const char *path) {
    return pv_file_starts_with(path, ELFMAG, SELFMAG) || pv_path_ends_with(path, ".so");
}

bool pv_path_is_model(const char *path) {
    return pv_model_is_at(path) || pv_path_ends_with(path, ".pvm");
}

void pv_call_tell_diagnostics(pv_call *call, const pv_diagnostics *found) {
    pv_buffer shown = {0};
    for (pv_diagnostic *entry = found->items; entry && entry < found->items + found->count;
         entry++) {
        pv_buffer_clear(&shown);
        pv_diagnostics_render(&(pv_diagnostics){.items = entry, .count = 1},
                              call->options->audience == PV_FOR_TERMINAL, &shown);
        const char *line = pv_arena_printf(&call->arena, ":%u:%u", entry->line, entry->column);
        const char *message = pv_arena_printf(
            &call->arena, "%s%s: %s%s%s", entry->file, line && entry->line ? line : "",
            entry->message, entry->hint ? "; " : "", entry->hint ? entry->hint : "");
        call->arena.failed |= shown.failed;
        if (!call->arena.failed) pv_call_remark(call, entry->level, message, shown.data);
    }
    pv_buffer_free(&shown);
}

pv_status pv_call_end_with_mistakes(pv_call *call, pv_status status, pv_result **out,
                                    pv_error *err) {
    if (status != PV_ERROR_RULES) return pv_call_end(call, status, out, err);
    call->result->unmet = true;
    pv_options_respell(call->options->audience, err->message, sizeof err->message);
    PV_TRY(pv_call_end(call, PV_OK, out, err));
    return status;
}

pv_status pv_call_read_program(pv_call *call, const char *path, pv_diagnostics *found,
                               pv_program **out, pv_error *err) {
    pv_compile_options options = {call->options->settings, call->options->setting_count};
    pv_model *model = NULL;
    pv_program *stored = NULL;
    pv_status status;
    *out = NULL;
    if (pv_path_is_model(path)) {
        status = pv_model_read(path, &model, err);
        if (status == PV_OK)
            status = pv_compile_stored(pv_model_program(model), &options, found, out, err);
    } else if (!is_shared_object(path)) {
        status = pv_compile_file(path, &options, found, out, err);
    } else if (!options.setting_count) {
        status = pv_rules_inspect(path, out, err);
    } else if ((status = pv_rules_inspect(path, &stored, err)) == PV_OK) {
        status = pv_compile_stored(stored, &options, found, out, err);
    }
    pv_program_free(stored);
    pv_model_free(model);
    return status;
}

pv_engine pv_call_engine(const pv_call *call) {
    enum { SHORT_SECONDS = 20 };
    double limit = call->options->train.time_limit;
    bool hurried = call->options->engine == PV_ENGINE_AUTO && limit > 0 && limit < SHORT_SECONDS;
    return hurried ? PV_ENGINE_INTERPRET : (pv_engine)call->options->engine;
}

static pv_status open_rules(pv_call *call, const char *path, pv_diagnostics *found, pv_rules **out,
                            pv_error *err) {
    pv_program *program;
    if (is_shared_object(path) && !call->options->setting_count &&
        call->options->engine != PV_ENGINE_INTERPRET)
        return pv_backend_load(path, out, err);
    PV_TRY(pv_call_read_program(call, path, found, &program, err));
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

// `path` is any kind of file, or with `source_only` a rule file, for which `text` may stand.
static pv_status make_rules(const char *path, pv_text text, bool source_only,
                            const pv_options *options, pv_rules **out, pv_result **report,
                            pv_error *err) {
    pv_call call;
    pv_diagnostics found = {0};
    pv_program *program;
    *out = NULL;
    pv_status status = pv_call_begin(&call, NULL, options, err);
    pv_compile_options settings = {call.options->settings, call.options->setting_count};
    if (status == PV_OK && !source_only) status = open_rules(&call, path, &found, out, err);
    if (status == PV_OK && source_only) {
        status = text.data ? pv_compile_text(path, text, &settings, &found, &program, err)
                           : pv_compile_file(path, &settings, &found, &program, err);
        if (status == PV_OK)
            status = pv_backend_open(program, pv_call_engine(&call), &call.job, out, err);
    }
    status = end_opening(&call, status, &found, report, err);
    if (status == PV_OK) return PV_OK;
    pv_rules_free(*out);
    *out = NULL;
    return status;
}

pv_status pv_rules_compile(const char *path, pv_text text, const pv_options *options,
                           pv_rules **out, pv_result **report, pv_error *err) {
    return make_rules(path, text, true, options, out, report, err);
}

pv_status pv_rules_open(const char *path, const pv_options *options, pv_rules **out,
                        pv_result **report, pv_error *err) {
    return make_rules(path, (pv_text){0}, false, options, out, report, err);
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

// The same, with the diagnostics as remarks.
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
    if (*name >= '0' && *name <= '9') pv_buffer_puts(source, "_");
    for (; name[2]; name++) {
        bool spelt = ((*name | 32) >= 'a' && (*name | 32) <= 'z') || (*name >= '0' && *name <= '9');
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
    if (rewrites) text = (pv_text){pv_buffer_string(&file), file.size};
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
