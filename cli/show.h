// What commands put on the screen.
#ifndef CLI_SHOW_H
#define CLI_SHOW_H

#include <jansson.h>
#include <stdio.h>

#include "cli/command.h"
#include "runtime/base/text.h"

// Whether the stream is a terminal and NO_COLOR is unset.
bool cli_has_colour(FILE *stream);

// A line to standard error, unless --quiet.
void cli_say(const cli_call *call, const char *format, ...) PV_PRINTF(2, 3);

// Prints the object to standard output and releases it. NULL means that memory ran out.
pv_status cli_print_json(json_t *object, pv_error *err);

// A JSON string, made safe for a terminal; empty for anything else.
pv_shown cli_json_text(const json_t *string);
// Prints a JSON string of any length to standard output on one line, with no control bytes.
void cli_print_flowed(const json_t *string);
// Prints the first `most` of an array of strings to standard output, with commas between.
void cli_print_list(const json_t *strings, size_t most);

// Text in aligned columns. Starts as {.columns = n}. Cells are added row by row, the heading first.
// Columns of figures align right.
typedef struct cli_grid {
    size_t columns;
    pv_arena arena;
    const char **cells;
    size_t cell_count;
} cli_grid;

void cli_grid_add(cli_grid *grid, const char *format, ...) PV_PRINTF(2, 3);
// Prints the grid and frees it.
pv_status cli_grid_print(cli_grid *grid, FILE *stream, pv_error *err);

#endif
