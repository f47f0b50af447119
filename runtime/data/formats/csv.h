// What opening a delimited file learns, and reading its rows needs.
#ifndef PV_DATA_CSV_H
#define PV_DATA_CSV_H

#include "runtime/data/formats/delimited.h"

typedef struct pv_csv {
    pv_dialect dialect;
    size_t width;      // cells up to the last that has a name
    size_t most_width; // with the empty cells that may follow
    size_t usual_width;
    bool keeps_empty_rows;
    // A first line of one cell that was taken for a title, but may be a lone column's name.
    pv_text title;
    size_t title_end, title_lines;
} pv_csv;

pv_status pv_csv_split(const pv_source *source, pv_piece *piece, pv_error *err);

#endif
