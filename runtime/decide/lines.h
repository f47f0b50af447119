// Text that workers make apart and that reaches the output in file order.
#ifndef PV_DECIDE_LINES_H
#define PV_DECIDE_LINES_H

#include "runtime/base/file.h"
#include "runtime/base/job.h"

// Past this many labels, a line that lists them all is so long that lines are written a tile at a
// time, not a chunk at a time, to keep memory small.
enum { PV_MANY_LABELS = 32 };

typedef struct pv_lines {
    pv_output *output; // NULL drops the text
    pv_buffer heading; // goes out with the first lines, so an early failure prints nothing
    struct pv_worker_lines {
        pv_buffer text;
        char apart[64]; // so that no two workers write to one cache line
    } * workers;
    size_t worker_count;
    pv_arena arena;
} pv_lines;

// Free the lines whether or not this succeeds.
pv_status pv_lines_start(pv_lines *lines, pv_output *output, const pv_job *job, pv_error *err);
// Writes out and clears one worker's text. Call it once more at the end, in case no row came.
pv_status pv_lines_flush(pv_lines *lines, size_t worker, pv_error *err);
void pv_lines_free(pv_lines *lines);

// A row number and a comma, as text. Counting in digits is far quicker than printing each number.
typedef struct pv_row_counter {
    char text[24];
    size_t size;
} pv_row_counter;

pv_row_counter pv_row_counter_at(uint64_t row);

static inline void pv_row_counter_step(pv_row_counter *counter) {
    for (size_t at = counter->size - 1; at--; counter->text[at] = '0')
        if (counter->text[at]++ != '9') return;
    counter->text[0] = '1';
    counter->text[counter->size - 1] = '0';
    counter->text[counter->size++] = ',';
}

#endif
