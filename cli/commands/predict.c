#include "cli/decider.h"

static pv_status run(cli_call *call, pv_error *err) {
    pv_decider decider;
    PV_TRY(cli_decider_of_model(call, call->operands[0], &decider, err));
    return cli_write_predictions(call, &decider, err);
}

const cli_command cli_predict = {
    .name = "predict",
    .rank = 70,
    .usage = "MODEL DATA [-o FILE]",
    .summary = "Label rows with a model, obeying its row and batch rules",
    .details = "Writes `row,prediction`, one line for each row of the data, in order.",
    .example = "proviso predict therapy.pvm patients.csv --why -o suggestions.csv",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .shared = CLI_READS_DATA | CLI_SOLVES_BATCH | CLI_WRITES_LABELS | CLI_WRITES_ROWS,
    .options = (const cli_option[]){CLI_RULES_OPTION, {0}},
    .run = run,
};
