// A job's progress and remarks, on standard error.
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "cli/command.h"

// Sets the callbacks of the call's job. There is a progress line only on a terminal.
void cli_progress_attach(cli_call *call);

// Wipes the progress line. Call it before printing anything else.
void cli_progress_clear(void);

// "proviso: warning: ...", on a line of its own.
void cli_print_remark(pv_level level, const char *message);

#endif
