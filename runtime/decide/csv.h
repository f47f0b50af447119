// Writing cells of CSV, as RFC 4180 has them.
#ifndef PV_DECIDE_CSV_H
#define PV_DECIDE_CSV_H

#include "runtime/base/buffer.h"

// The text, quoted if it must be. It reads back as the same text.
void pv_csv_cell(pv_buffer *out, pv_text text);

// The same for a cell that a spreadsheet will open: text that could run as a formula gets an
// apostrophe in front. Numbers stay numbers.
void pv_csv_inert_cell(pv_buffer *out, pv_text text);

// A number from 0 to 1, to twelve significant digits. Only 0 is written as "0".
void pv_csv_probability(pv_buffer *out, double probability);

// Quotes all from byte `start` on as one cell, if it must be.
void pv_csv_close_cell(pv_buffer *out, size_t start);

#endif
