// Rows as the growth of trees reads them: a byte for each column, and a list of words. A word is a
// sparse feature that belongs to no number or category.
#ifndef PV_TREES_BINS_H
#define PV_TREES_BINS_H

#include "runtime/learn/trees/forest.h"

enum { PV_COLUMN_BINS = 256 };

typedef struct pv_binned_column {
    uint32_t count;       // of bins. The last is for gaps, and for a category's rarest values.
    int direction;        // 1 where the label must rise with it, -1 where it must fall
    float *edges;         // of a number: cells above edge i are past bin i
    uint8_t *bin_of_code; // of a category
} pv_binned_column;

// A histogram has a slot for each bin of each column, and then one for each word.
typedef struct pv_binned {
    size_t rows;  // the examples, and then those for validation
    size_t width; // the forest's first columns: its numbers and categories
    pv_binned_column *columns;
    uint32_t *first_slots; // by column, and then that of the words
    uint8_t *by_row, *by_column;
    size_t word_count;
    uint32_t *words; // the sparse feature of each
    size_t *starts;  // row i has the entries from starts[i] up to starts[i + 1]; NULL with no words
    uint32_t *entries; // slots
    size_t slots;
    bool ordered; // some column has a direction
} pv_binned;

// Where a column's slots start. Past the columns come the words, and past those the end.
static inline size_t pv_binned_slot(const pv_binned *bins, size_t column) {
    return column < bins->width ? bins->first_slots[column]
                                : bins->first_slots[bins->width] + column - bins->width;
}

// A row's bin in a column. That of a word is 1 if the row has it, and else 0.
static inline unsigned pv_binned_at(const pv_binned *bins, size_t row, size_t column) {
    if (column < bins->width) return bins->by_column[column * bins->rows + row];
    unsigned found = 0;
    for (size_t at = bins->starts[row]; at < bins->starts[row + 1]; at++)
        found |= bins->entries[at] == pv_binned_slot(bins, column);
    return found;
}

// Moves the rows whose bin in the column `goes_right` to the end, and returns their number; for a
// word, those that have it. Each side keeps its order. `spare` has room for them all.
size_t pv_binned_partition(const pv_binned *bins, size_t column, const uint8_t *goes_right,
                           uint32_t *rows, size_t count, uint32_t *spare);

// Without the options' `encoding`, every sparse feature is a word. NULL when memory runs out.
pv_binned *pv_binned_new(const pv_examples *examples, const pv_fit_options *options, pv_pool *pool,
                         pv_arena *arena);

#endif
