// `train --compare`: what the rules are worth, on held-out data.
#ifndef CLI_COMPARE_H
#define CLI_COMPARE_H

#include "cli/command.h"
#include "runtime/train/train.h"

// The held-out data, opened before training so that a mistake in its name costs no time. It is
// read once for each model.
typedef struct cli_comparison {
    pv_source *sources[2];
} cli_comparison;

pv_status cli_comparison_open(cli_call *call, cli_comparison *out, pv_error *err);
// Adds `comparison` to `*report`: an entry for no rules, rules at inference and rules in learning.
pv_status cli_comparison_run(cli_call *call, const cli_comparison *comparison,
                             const pv_rules *rules, const pv_train_options *options,
                             const pv_trained *trained, json_t **report, pv_error *err);
pv_status cli_comparison_print(const json_t *report, pv_error *err);

#endif
