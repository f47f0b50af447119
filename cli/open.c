#include "cli/open.h"

#include <elf.h>

#include "cli/show.h"
#include "compiler/backend/backend.h"

static void release_rules(void *rules) {
    pv_rules_free(rules);
}

static void release_model(void *model) {
    pv_model_free(model);
}

static void release_source(void *source) {
    pv_source_free(source);
}

static void release_output(void *output) {
    pv_output_free(output);
}

bool cli_has_suffix(const char *path, const char *suffix) {
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, suffix) == 0;
}

// By name too, so that a damaged one is refused for what it is and not read as rule text.
bool cli_is_shared_object(const char *path) {
    return pv_file_starts_with(path, ELFMAG, SELFMAG) || cli_has_suffix(path, ".so");
}

bool cli_is_model(const char *path) {
    return pv_model_is_at(path) || cli_has_suffix(path, ".pvm");
}

static pv_status compile(cli_call *call, const char *path, const pv_program *stored,
                         pv_diagnostics *diagnostics, pv_program **out, pv_error *err) {
    const char **settings;
    size_t count;
    PV_TRY(cli_list(call, "--set", false, &settings, &count, err));
    pv_compile_options options = {.settings = settings, .setting_count = count};
    pv_diagnostics own = {0}, *found = diagnostics ? diagnostics : &own;
    pv_status status = stored ? pv_compile_stored(stored, &options, found, out, err)
                              : pv_compile_file(path, &options, found, out, err);
    pv_buffer text = {0};
    pv_diagnostics_render(&own, cli_has_colour(stderr), &text);
    fputs(pv_buffer_string(&text), stderr);
    call->reported = status == PV_ERROR_RULES && own.error_count && !text.failed;
    pv_buffer_free(&text);
    pv_diagnostics_free(&own);
    return status;
}

pv_status cli_read_model(cli_call *call, const char *path, const pv_model **out, pv_error *err) {
    pv_model *model;
    PV_TRY(pv_model_read(path, &model, err));
    *out = model;
    return cli_defer(call, release_model, model, err);
}

pv_status cli_read_program(cli_call *call, const char *path, pv_diagnostics *diagnostics,
                           pv_program **out, pv_error *err) {
    *out = NULL;
    if (cli_is_model(path)) {
        const pv_model *model;
        PV_TRY(cli_read_model(call, path, &model, err));
        return compile(call, path, pv_model_program(model), diagnostics, out, err);
    }
    if (!cli_is_shared_object(path)) return compile(call, path, NULL, diagnostics, out, err);
    if (!cli_flag(call, "--set")) return pv_rules_inspect(path, out, err);
    pv_program *stored;
    PV_TRY(pv_rules_inspect(path, &stored, err));
    pv_status status = compile(call, path, stored, diagnostics, out, err);
    pv_program_free(stored);
    return status;
}

pv_status cli_start_rules(cli_call *call, pv_program *program, const pv_rules **out,
                          pv_error *err) {
    pv_rules *rules;
    PV_TRY(
        pv_backend_open(program, (pv_engine)cli_choice(call, "--engine"), &call->job, &rules, err));
    *out = rules;
    return cli_defer(call, release_rules, rules, err);
}

pv_status cli_open_rules(cli_call *call, const char *path, const pv_rules **out, pv_error *err) {
    if (cli_is_shared_object(path) && !cli_flag(call, "--set") &&
        cli_choice(call, "--engine") != PV_ENGINE_INTERPRET) {
        pv_rules *rules;
        PV_TRY(pv_rules_load(path, &rules, err));
        *out = rules;
        return cli_defer(call, release_rules, rules, err);
    }
    pv_program *program;
    PV_TRY(cli_read_program(call, path, NULL, &program, err));
    return cli_start_rules(call, program, out, err);
}

pv_status cli_open_model_rules(cli_call *call, const pv_model *model, bool as_trained,
                               const pv_rules **out, pv_error *err) {
    pv_program *program;
    cli_call plain = {0}; // with no --set
    pv_status status =
        compile(as_trained ? &plain : call, NULL, pv_model_program(model), NULL, &program, err);
    call->reported |= plain.reported;
    PV_TRY(status);
    return cli_start_rules(call, program, out, err);
}

pv_status cli_open_model(cli_call *call, const char *path, const pv_model **model,
                         const pv_rules **rules, pv_error *err) {
    PV_TRY(cli_read_model(call, path, model, err));
    return cli_open_model_rules(call, *model, false, rules, err);
}

pv_status cli_open_data(cli_call *call, size_t first, pv_source **out, pv_error *err) {
    PV_TRY(
        pv_source_open(call->operands + first, call->operand_count - first, &call->read, out, err));
    return cli_defer(call, release_source, *out, err);
}

pv_status cli_open_output(cli_call *call, pv_output **out, pv_error *err) {
    const char *path = cli_text(call, "-o");
    *out = NULL;
    if (call->json && !path) return PV_OK;
    if (call->json && strcmp(path, "-") == 0)
        return pv_fail(err, PV_ERROR_USAGE, "--json takes standard output, so -o must name a file");
    PV_TRY(pv_output_open(path, out, err));
    return cli_defer(call, release_output, *out, err);
}

pv_read_options cli_side_file_options(const cli_call *call) {
    return (pv_read_options){.skip_bad_rows = call->read.skip_bad_rows};
}
