// `proviso fmt`: lays rule files out in the standard way.
#include "cli/show.h"
#include "compiler/editor/format.h"
#include "compiler/syntax/ast.h"
#include "runtime/base/file.h"
#include "runtime/base/json.h"

static pv_status report_mistakes(cli_call *call, const pv_diagnostics *diagnostics, pv_error *err) {
    pv_buffer text = {0};
    pv_diagnostics_render(diagnostics, cli_has_colour(stderr), &text);
    fputs(pv_buffer_string(&text), stderr);
    call->reported = !text.failed;
    pv_buffer_free(&text);
    return call->reported ? PV_ERROR_RULES : pv_fail_memory(err);
}

static pv_status format_file(cli_call *call, const char *path, bool *changed, pv_error *err) {
    pv_buffer before = {0}, after = {0};
    pv_diagnostics diagnostics = {0};
    pv_status status = pv_file_read(path, PV_MAX_SOURCE_BYTES, &before, err);
    pv_text old = {pv_buffer_string(&before), before.size};
    if (status == PV_OK) status = pv_format_rules(path, old, &diagnostics, &after, err);
    if (status == PV_ERROR_RULES) status = report_mistakes(call, &diagnostics, err);
    pv_text new = {pv_buffer_string(&after), after.size};
    *changed = status == PV_OK && !pv_text_equal(old, new);
    bool writes = !cli_flag(call, "--check") && (*changed || strcmp(path, "-") == 0);
    if (status == PV_OK && writes) status = pv_file_write(path, new.data, new.size, err);
    pv_diagnostics_free(&diagnostics);
    pv_buffer_free(&before);
    pv_buffer_free(&after);
    return status;
}

// A file with mistakes does not keep the others from being formatted.
static pv_status format_files(cli_call *call, json_t *changed_files, pv_error *err) {
    bool checks = cli_flag(call, "--check"), faulty = false;
    for (size_t i = 0; i < call->operand_count; i++) {
        const char *path = call->operands[i];
        bool changed, piped = strcmp(path, "-") == 0;
        if (piped && call->json && !checks)
            return pv_fail(err, PV_ERROR_USAGE,
                           "with `-` the rules go to standard output, so --json needs --check");
        call->reported = false;
        pv_status status = format_file(call, path, &changed, err);
        if (status != PV_OK && !call->reported) return status;
        faulty |= status != PV_OK;
        if (!changed) continue;
        call->unmet |= checks;
        if (json_array_append_new(changed_files, pv_json_string(path)) != 0)
            return pv_fail_memory(err);
        if (checks && !call->json)
            printf("%s\n", path);
        else if (!checks && !piped)
            cli_say(call, "Formatted %s", path);
    }
    call->reported = faulty;
    return faulty ? pv_fail(err, PV_ERROR_RULES, "a file with mistakes was not formatted") : PV_OK;
}

static pv_status run(cli_call *call, pv_error *err) {
    json_t *changed = json_array();
    pv_status status = changed ? format_files(call, changed, err) : pv_fail_memory(err);
    if (status == PV_OK && call->json)
        status = cli_print_json(json_pack("{s:O}", "changed", changed), err);
    json_decref(changed);
    return status;
}

const cli_command cli_fmt = {
    .name = "fmt",
    .rank = 200,
    .usage = "RULES...",
    .summary = "Lay rule files out in the standard way",
    .details = "Rewrites each file in place; `-` goes from standard input to standard output. Only "
               "white space changes: comments, your own line breaks and the meaning stay.",
    .example = "proviso fmt therapy.req",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options =
        (const cli_option[]){
            {"--check", NULL,
             "change nothing; list the files that would change, and end with status 1 if any"},
            {0}},
    .run = run,
};
