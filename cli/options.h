// Splits a command line into options and operands. Commands read them through command.h.
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/command.h"

// The command's options, its own first; NULL past the last.
const cli_option *cli_option_at(const cli_command *command, size_t index);

// `words` are those after the command's name.
pv_status cli_parse(cli_call *call, char **words, size_t count, pv_error *err);

#endif
