// Rows as text: cells of CSV as RFC 4180 has them, and the forms in which rows are written.
#ifndef PV_DECIDE_LISTING_H
#define PV_DECIDE_LISTING_H

#include "runtime/base/file.h"

// Past this many labels, a line that lists them all is so long that lines are written a tile at a
// time, not a chunk at a time, to keep memory small.
enum { PV_MANY_LABELS = 32 };

// Where rows go, and in what form. With a NULL output they are dropped. Its owner commits it.
typedef struct pv_listing {
    pv_output *output;
    bool tabs, gzip;
    bool json; // predictions as JSON lines, which their writer makes
    bool npy;  // masks as a NumPy bool array, rows by labels; the output cannot be a pipe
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
