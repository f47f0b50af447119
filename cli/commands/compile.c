#include "cli/open.h"
#include "cli/show.h"
#include "compiler/backend/backend.h"
#include "runtime/base/json.h"

// therapy.req becomes therapy.so, beside it.
static const char *default_path(cli_call *call) {
    const char *path = call->operands[0], *dot = strrchr(path, '.');
    if (strcmp(path, "-") == 0) return "rules.so";
    size_t size = dot && !strchr(dot, '/') ? (size_t)(dot - path) : strlen(path);
    return pv_arena_printf(&call->arena, "%.*s.so", (int)size, path);
}

static pv_status write_source(const pv_program *program, const char *path, pv_error *err) {
    pv_buffer source = {0};
    pv_status status = pv_backend_emit(program, &source, err);
    if (status == PV_OK) status = pv_file_write(path, source.data, source.size, err);
    pv_buffer_free(&source);
    return status;
}

static pv_status report(const cli_call *call, const pv_program *program, const char *path,
                        pv_error *err) {
    if (call->json) {
        json_t *out = pv_json_set(json_object(), "output", pv_json_string(path));
        pv_fingerprint fingerprint = pv_program_fingerprint(program);
        return cli_print_json(pv_json_set(out, "fingerprint", json_string(fingerprint.text)), err);
    }
    if (path) {
        cli_say(call, "Wrote %s: %s over %s and %s.", path,
                pv_show_counted(program->rule_count, "rule").text,
                pv_show_counted(pv_label_count(program), "label").text,
                pv_show_counted(program->input_count, "input").text);
    }
    return PV_OK;
}

static pv_status run(cli_call *call, pv_error *err) {
    bool as_source = cli_choice(call, "--emit") == 1;
    const char *path = cli_text(call, "-o");
    if (!path && !as_source && !(path = default_path(call))) return pv_fail_memory(err);
    if (call->json && (!path || strcmp(path, "-") == 0))
        return pv_fail(err, PV_ERROR_USAGE, "--json takes standard output, so -o must name a file");
    pv_program *program;
    PV_TRY(cli_read_program(call, call->operands[0], NULL, &program, err));
    pv_status status =
        as_source ? write_source(program, path, err) : pv_backend_write_object(program, path, err);
    if (status == PV_OK) status = report(call, program, path, err);
    pv_program_free(program);
    return status;
}

const cli_command cli_compile = {
    .name = "compile",
    .rank = 40,
    .usage = "RULES|MODEL [-o FILE.so]",
    .summary = "Build the rules into a shared object, or show its C source",
    .details = "Other commands compile and cache rules by themselves. Use this to ship rules to a "
               "program or a machine that has no compiler.",
    .example = "proviso compile therapy.req -o therapy.so",
    .least_operands = 1,
    .most_operands = 1,
    .options =
        (const cli_option[]){
            {"-o", "FILE", "default: the name of RULES with .so, or standard output for C"},
            {"--emit", "so|c", "what to write (default: so)"},
            {0}},
    .run = run,
};
