// `proviso check`: the mistakes in a rule file.
#include "cli/open.h"
#include "cli/show.h"

static pv_status show(cli_call *call, const pv_diagnostics *diagnostics, pv_error *err) {
    if (call->json) {
        return cli_print_json(json_pack("{s:o, s:s, s:[]}", "diagnostics",
                                        pv_diagnostics_json(diagnostics), "total", "not proved",
                                        "tests"),
                              err);
    }
    pv_buffer text = {0};
    pv_diagnostics_render(diagnostics, cli_has_colour(stderr), &text);
    fputs(pv_buffer_string(&text), stderr);
    bool failed = text.failed;
    pv_buffer_free(&text);
    return failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status run(cli_call *call, pv_error *err) {
    pv_diagnostics diagnostics = {0};
    pv_program *program = NULL;
    pv_status status = cli_read_program(call, call->operands[0], &diagnostics, &program, err);
    if (status == PV_OK) {
        status = show(call, &diagnostics, err);
    } else if (diagnostics.error_count) {
        call->reported = show(call, &diagnostics, err) == PV_OK;
    }
    pv_program_free(program);
    pv_diagnostics_free(&diagnostics);
    return status;
}

const cli_command cli_check = {
    .name = "check",
    .rank = 20,
    .usage = "RULES",
    .summary = "Find the mistakes in a rule file",
    .example = "proviso check therapy.req",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
