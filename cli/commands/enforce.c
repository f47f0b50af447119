#include "cli/decider.h"

static pv_status run(cli_call *call, pv_error *err) {
    if (!cli_flag(call, "--scores"))
        return pv_fail(err, PV_ERROR_USAGE, "`enforce` needs the model's scores: --scores FILE");
    pv_decider decider;
    PV_TRY(cli_decider_of_rules(call, call->operands[0], &decider, err));
    return cli_write_predictions(call, &decider, err);
}

const cli_command cli_enforce = {
    .name = "enforce",
    .rank = 80,
    .usage = "RULES DATA --scores FILE [-o FILE]",
    .summary = "Label rows from any outside model's scores, obeying the rules",
    .details = "The scores have a row for each row of the data, in the same order. Writes "
               "`row,prediction`.",
    .example =
        "proviso enforce therapy.req patients.csv --scores xgboost.csv --scores-are probabilities",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .shared = CLI_READS_DATA | CLI_SOLVES_BATCH | CLI_WRITES_LABELS | CLI_WRITES_ROWS,
    .options = (const cli_option[]){CLI_SCORES_OPTIONS, {0}},
    .run = run,
};
