// Turns one line of JSON into cells. Members of nested objects get names such as `a.b`.
#ifndef PV_DATA_JSON_LINE_H
#define PV_DATA_JSON_LINE_H

#include "runtime/data/cells/cells.h"

// Set the first four members. A line break or a NUL must follow the line.
typedef struct pv_json_line {
    pv_buffer *name; // scratch
    pv_buffer *text; // each value is appended, as a cell
    // Follows each value, which begins at `start` in `text`. Returning false ends the line.
    bool (*found)(void *context, pv_text name, size_t start, pv_cell_kind kind);
    void *context;

    const char *at;
    const char *complaint; // after a failure that was not `found`'s
    bool too_deep;
} pv_json_line;

// Reads an object from `at` to the end of its line, and leaves `at` there or at the fault.
bool pv_json_line_read(pv_json_line *line);
// Appends the cell that a text of one JSON value is. False if it is no such text.
bool pv_json_value_read(pv_text json, pv_buffer *scratch, pv_buffer *out, pv_cell_kind *kind);

#endif
