// Builds cells, one after another, from text that does not lie in a file as it should be read.
#ifndef PV_DATA_WRITER_H
#define PV_DATA_WRITER_H

#include "runtime/base/buffer.h"
#include "runtime/data/cells/cells.h"

// Starts as {0}. A cell's bytes are added to `text`, whose `failed` covers the whole writer.
typedef struct pv_cell_writer {
    pv_buffer text;
    uint32_t *places;
    size_t count, capacity;
} pv_cell_writer;

// Empties the writer, and makes room for so many cells.
bool pv_cell_writer_begin(pv_cell_writer *writer, size_t cells);
// Ends the cell with these bytes.
void pv_cell_writer_put(pv_cell_writer *writer, pv_text text);
// The first of `stride` columns, where cells were written row by row.
bool pv_cell_writer_end(pv_cell_writer *writer, size_t stride, pv_cells *out);
void pv_cell_writer_free(pv_cell_writer *writer);

#endif
