// Turns one line of JSON into cells. Members of nested objects get names such as `a.b`.
#ifndef PV_DATA_JSON_LINE_H
#define PV_DATA_JSON_LINE_H

#include "runtime/base/buffer.h"

// Set the first four members. A line break or a NUL must follow the line.
typedef struct pv_json_line {
    pv_buffer *name; // scratch
    pv_buffer *text; // each value is appended, as a table would hold it
    // Follows each value, which begins at `start` in `text`. Returning false ends the line.
    bool (*found)(void *context, pv_text name, size_t start);
    void *context;

    const char *at;
    const char *complaint; // after a failure that was not `found`'s
    bool too_deep;
} pv_json_line;

// Reads an object from `at` to the end of its line, and leaves `at` there or at the fault.
bool pv_json_line_read(pv_json_line *line);

#endif
