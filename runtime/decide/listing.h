// Rows as text: cells of CSV as RFC 4180 has them, the lines that workers make apart and that reach
// the output in file order, and the masks and predictions that are written so.
#ifndef PV_DECIDE_LISTING_H
#define PV_DECIDE_LISTING_H

#include "runtime/base/file.h"
#include "runtime/decide/decide.h"

// Where rows go, and in what form. With a NULL output they are dropped. Its owner commits it.
typedef struct pv_listing {
    pv_output *output;
    bool tabs, gzip;
    bool npy; // masks as a NumPy bool array, rows by labels; the output cannot be a pipe
} pv_listing;

// Writes whole lines of CSV in the listing's form, and clears them.
pv_status pv_listing_write(const pv_listing *listing, pv_buffer *text, pv_error *err);

// The text, quoted if it must be. It reads back as the same text.
void pv_csv_cell(pv_buffer *out, pv_text text);

// The same for a cell that a spreadsheet will open: text that could run as a formula gets an
// apostrophe in front. Numbers stay numbers.
void pv_csv_inert_cell(pv_buffer *out, pv_text text);

// A number from 0 to 1, to twelve significant digits. Only 0 is written as "0".
void pv_csv_probability(pv_buffer *out, double probability);

// Quotes all from byte `start` on as one cell, if it must be.
void pv_csv_close_cell(pv_buffer *out, size_t start);

// Past this many labels, a line that lists them all is so long that lines are written a tile at a
// time, not a chunk at a time, to keep memory small.
enum { PV_MANY_LABELS = 32 };

typedef struct pv_lines {
    pv_listing listing;
    pv_buffer heading; // goes out with the first lines, so an early failure prints nothing
    struct pv_worker_lines {
        pv_buffer text;
        char apart[64]; // so that no two workers write to one cache line
    } * workers;
    size_t worker_count;
    pv_arena arena;
} pv_lines;

// Free the lines whether or not this succeeds.
pv_status pv_lines_start(pv_lines *lines, pv_listing listing, const pv_job *job, pv_error *err);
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

// The labels that the row rules allow, as `row,allowed`.
pv_status pv_masks_write(const pv_rules *rules, pv_source *source, pv_listing listing,
                         const pv_job *job, pv_decide_report *report, pv_error *err);
json_t *pv_masks_report_json(const pv_rules *rules, const pv_decide_report *report);

typedef struct pv_prediction_columns {
    bool probabilities, why;
    const char *const *keep; // columns of the data to copy
    size_t keep_count;
    bool total_score; // whether the report needs it, which means scoring determined rows too
} pv_prediction_columns;

// A line for each decision, as `row,prediction` and those columns.
pv_status pv_predictions_write(const pv_decider *decider, pv_source *source,
                               const pv_prediction_columns *columns, pv_listing listing,
                               const pv_job *job, pv_decide_report *report, pv_error *err);

#endif
