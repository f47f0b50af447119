// The results of `sweep`, as a table and as a chart. `points` is the array that --json prints.
#ifndef CLI_SWEEP_REPORT_H
#define CLI_SWEEP_REPORT_H

#include <jansson.h>

#include "runtime/base/file.h"

// A param's value as a number, such as 0.05 for "5%", or NaN.
double cli_sweep_number(const char *text);

pv_status cli_sweep_print(const char *param, const json_t *points, pv_error *err);
// Writes the SVG and commits the output.
pv_status cli_sweep_draw(const char *param, const json_t *points, pv_output *output, pv_error *err);

#endif
