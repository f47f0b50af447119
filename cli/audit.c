// The command that bounds how often outputs break the true requirement.
#include "cli/cli.h"

static pv_status audit(cli_call *call) {
    const char *reviewed = cli_given(call, "reviewed"), *against = cli_given(call, "against");
    bool draws = cli_given(call, "sample") || cli_given(call, "bound");
    if (draws + !!reviewed + !!against != 1 ||
        (reviewed ? call->operand_count > 0 : call->operand_count < 2))
        return cli_fail(
            call->err, PV_ERROR_USAGE,
            "`audit` has three forms:\n  proviso audit MODEL DATA --sample N -o FILE\n"
            "  proviso audit --reviewed FILE\n  proviso audit MODEL DATA --against RULES");
    if (!draws && cli_given(call, "output"))
        return cli_fail(call->err, PV_ERROR_USAGE, "-o is for the sample that --sample draws");
    if (reviewed) {
        CLI_TRY(pv_data_from_file(reviewed, &call->data, call->err));
        return pv_data_audit(call->data, call->options, &call->result, call->err);
    }
    CLI_TRY(cli_open_measured(call));
    CLI_TRY(draws ? cli_stream(call)
                  : pv_rules_open(against, call->options, &call->other_rules, NULL, call->err));
    return pv_predictor_audit(call->predictor, call->other_rules, call->data, call->options,
                              &call->result, call->err);
}

static pv_status show_audit(cli_call *call, const json_t *report) {
    pv_shown outputs = pv_show_counted(cli_count(report, "rows"), "output");
    double confidence = 100 * (1 - cli_number(report, "delta"));
    if (json_object_get(report, "rows_needed")) {
        cli_say(call,
                "Drew %s. Put yes or no under `ok`, then run `proviso audit --reviewed FILE`.\n"
                "If every answer is yes, the bound will be %s at %g%% confidence. A bound of %g%% "
                "needs at least %s.",
                outputs.text, pv_show_ceiling(cli_number(report, "breach_upper_at_best")).text,
                confidence, 100 * cli_number(report, "bound"),
                pv_show_count(cli_count(report, "rows_needed")).text);
        return PV_OK;
    }
    printf("%s of %s broke the true requirement.\n",
           pv_show_count(cli_count(report, "breaches")).text, outputs.text);
    printf("With %g%% confidence, at most %s of outputs on such data do.\n", confidence,
           pv_show_ceiling(cli_number(report, "breach_upper")).text);
    if (cli_count(report, "independent_units") < cli_count(report, "rows"))
        printf("Batch rules tie rows together, so that rests on %s.\n",
               pv_show_counted(cli_count(report, "independent_units"), "independent group").text);
    return PV_OK;
}

const cli_command cli_audit = {
    .name = "audit",
    .usage = "[MODEL DATA] --sample N | --reviewed FILE | --against RULES",
    .summary = "Bound how often outputs break the true requirement, if the rules may be wrong",
    .details =
        "Draw outputs with --sample, have a reviewer fill in the `ok` column, and read the file "
        "back with --reviewed. Or have a trusted rule file judge every output, with --against.",
    .example = "proviso audit therapy.pvm patients.csv --sample 300 -o review.csv",
    .most_operands = SIZE_MAX,
    .run = audit,
    .show = show_audit,
};
