// A whole sheet or delimited file as its cells, for a reader that finds its own table among them.
#ifndef PV_DATA_GRID_H
#define PV_DATA_GRID_H

#include "runtime/data/header.h"
#include "runtime/data/source.h"
#include "runtime/data/workbook/worksheet.h"

typedef struct pv_grid_cell {
    uint32_t row, column; // from 1, as a spreadsheet would show the file
    pv_text text;         // trimmed, and never empty; a percentage has its sign
    uint8_t kind, marks;  // as in a pv_sheet_cell
} pv_grid_cell;

// Starts as {0}.
typedef struct pv_grid {
    pv_arena arena;
    pv_grid_cell *cells; // row by row
    size_t count, capacity;
    pv_worksheet sheet; // `name` is NULL for a delimited file
    char delimiter;
    uint32_t *widths; // of a delimited file: the cells in each row, with the empty ones
    size_t width_count;
    struct pv_stream *stream;
} pv_grid;

// Takes `sheet` and `encoding` from the options. A delimited file's delimiter is the one that gives
// a row the most of these `headings`. The bytes must outlive the grid, which the caller frees
// whatever the status. Messages give only the cause.
pv_status pv_grid_read(pv_grid *grid, pv_text bytes, const pv_read_options *options,
                       const pv_header *headings, pv_error *err);
// Whether one of the sheet's hidden rows or columns covers the cell.
bool pv_grid_hides(const pv_grid *grid, size_t row, size_t column);
void pv_grid_free(pv_grid *grid);

#endif
