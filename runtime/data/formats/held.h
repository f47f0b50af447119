// What the formats for columns in a host's memory share.
#ifndef PV_DATA_HELD_H
#define PV_DATA_HELD_H

#include "runtime/data/format.h"

// The first member of such a format's state.
typedef struct pv_held {
    size_t *lengths; // of each batch
    size_t batch_count, rows;
    size_t batch, first, taken; // where the next piece begins
} pv_held;

pv_status pv_held_take(pv_source *source, size_t rows, pv_piece *piece, pv_error *err);
pv_status pv_held_peek(pv_source *source, size_t size, pv_piece *piece, pv_error *err);
pv_status pv_held_split(const pv_source *source, pv_piece *piece, pv_error *err);

// Appends a row's cell as a file would hold it. False if its indexes or offsets make no sense.
typedef bool pv_cell_printer(const void *context, size_t row, pv_buffer *out);
// Views a column as text, which is held to the rules for a file's.
pv_status pv_held_print(const pv_source *source, pv_piece *piece, size_t column,
                        pv_cell_printer *print, const void *context, pv_view *out, pv_error *err);

// Appends cell `index` of PV_UTF8 or PV_LARGE_UTF8 text, counted from the start of its offsets.
bool pv_held_print_text(const pv_column *column, size_t index, pv_buffer *out);

#endif
