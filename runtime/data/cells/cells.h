// One column of a chunk, as text that has not been read yet.
#ifndef PV_DATA_CELLS_H
#define PV_DATA_CELLS_H

#include <proviso/column.h>
#include <string.h>

// A row's cell lies between `before` and `after`, neither included, so the places of a table's
// delimiters serve as both. Whole words may be loaded past either end of a cell.
typedef struct pv_cells {
    const char *text;
    const uint32_t *before, *after;
    size_t stride, rows;
} pv_cells;

static inline pv_text pv_cell_at(const pv_cells *cells, size_t row) {
    uint32_t start = cells->before[row * cells->stride] + 1;
    return (pv_text){cells->text + start, cells->after[row * cells->stride] - start};
}

static inline uint64_t pv_load_word(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

#endif
