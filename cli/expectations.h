// Statistical rules on the screen, from the JSON that training and measuring give.
#ifndef CLI_EXPECTATIONS_H
#define CLI_EXPECTATIONS_H

#include "cli/show.h"
#include "runtime/learn/model.h"

// A figure of an entry of `expectations`, or of an object within it, in the entry's own form.
pv_shown cli_expectation_figure(const json_t *entry, const json_t *number);
// Its rule, and its group if it has one.
pv_shown cli_expectation_name(const json_t *entry);

// A table of values and limits, with whatever else the entries hold. Nothing if there are none.
pv_status cli_expectations_print(const json_t *expectations, FILE *stream, pv_error *err);
// The table from a model's record, and then in words what the rules cost, to standard error.
pv_status cli_expectations_account(const json_t *record, pv_error *err);

// Warns if training left a statistical rule unmet.
void cli_warn_of_unmet_model(const cli_call *call, const pv_model *model);

#endif
