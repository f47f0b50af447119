// The command that writes a model as C.
#include "cli/cli.h"

static pv_status export(cli_call *call) {
    CLI_TRY(cli_prefer_interpreter(call));
    CLI_TRY(cli_open_predictor(call));
    return pv_predictor_export(call->predictor, call->options, &call->result, call->err);
}

static pv_status show_export(cli_call *call, const json_t *report) {
    cli_say(call, "Wrote %s and %s. Call %s_predict on a row of %s.",
            cli_text(report, "output").text, cli_text(report, "header").text,
            cli_text(report, "name").text,
            pv_show_counted(json_array_size(json_object_get(report, "columns")), "column").text);
    return PV_OK;
}

const cli_command cli_export = {
    .name = "export",
    .usage = "MODEL -o NAME.c",
    .summary = "Write a model and its rules as one C file with no dependency",
    .details =
        "It is C99, allocates nothing and gives the labels that `predict` gives. Text, lists, "
        "batch rules and `cnn` are refused.",
    .example = "proviso export loans.pvm -o loan.c",
    .least_operands = 1,
    .most_operands = 1,
    .run = export,
    .show = show_export,
};
