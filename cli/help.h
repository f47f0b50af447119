// The text of --help.
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include <stdio.h>

#include "cli/command.h"

void cli_print_overview(const cli_command *const *commands, size_t count, FILE *stream);
void cli_print_help(const cli_command *command);

#endif
