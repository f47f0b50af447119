// The man page and the shells' completion, made from the same tables as --help.
#ifndef CLI_MANUAL_H
#define CLI_MANUAL_H

#include "cli/command.h"

void cli_print_manual(const cli_command *const *commands, size_t count);
// `shell` is "bash" or "zsh".
pv_status cli_print_completion(const cli_command *const *commands, size_t count, const char *shell,
                               pv_error *err);

#endif
