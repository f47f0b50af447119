// What the commands that make decisions share: their options, and their closing words.
#ifndef CLI_DECIDER_H
#define CLI_DECIDER_H

#include "cli/open.h"
#include "runtime/decide/decide.h"

#define CLI_RULES_OPTION                                                                           \
    { "--rules", "RULES", "use these rules in place of the model's own" }
#define CLI_SCORES_OPTIONS                                                                         \
    {"--scores", "FILE", "a CSV with a column for each label, or an .npy of rows by labels"}, {    \
        "--scores-are", "logits|probabilities|costs",                                              \
            "default: logits; for costs, lower is better"                                          \
    }

// The model at `path`, with --rules and the batch options.
pv_status cli_decider_of_model(cli_call *call, const char *path, pv_decider *out, pv_error *err);
// The rules at `path`, with --scores if it is given, and the batch options.
pv_status cli_decider_of_rules(cli_call *call, const char *path, pv_decider *out, pv_error *err);

// Tells of rows that were skipped or left without a label, and sets `call->unmet` for the latter.
void cli_report_unlabelled(cli_call *call, const pv_decide_report *report);

// Decides the data in the second and later operands, and writes the predictions and the report.
pv_status cli_write_predictions(cli_call *call, const pv_decider *decider, pv_error *err);

#endif
