// What `check` and `diff` share.
#ifndef CLI_PROVING_H
#define CLI_PROVING_H

#include "cli/open.h"

// As cli_start_rules. Proofs replay only a few rows, so unless there is data, from operand `data`
// on, the C compiler is not worth starting.
pv_status cli_start_proving(cli_call *call, pv_program *program, size_t data, const pv_rules **out,
                            pv_error *err);

#endif
