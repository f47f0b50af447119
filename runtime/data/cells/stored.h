// Numbers as arrays store them.
#ifndef PV_DATA_STORED_H
#define PV_DATA_STORED_H

#include "runtime/data/cells/writer.h"

// Bytes in one number; 0 for bits and text.
size_t pv_storage_size(pv_storage storage);

static inline bool pv_bit_at(const void *bits, size_t index) {
    return (((const uint8_t *)bits)[index / 8] >> (index % 8)) & 1U;
}

// `count` numbers from `first`, counted from the start of `values`.
void pv_stored_widen(const pv_column *column, size_t first, size_t count, double *out);
double pv_half_to_double(uint16_t half);

// Appends a number as a file would hold it; nothing for NaN.
void pv_print_number(double number, pv_buffer *out);
// The same for number `index` of `values`, with every digit of a large integer.
void pv_stored_print(const pv_column *column, size_t index, pv_buffer *out);
// A column of numbers, one a row, as cells. False when memory runs out.
bool pv_stored_to_cells(const pv_column *column, pv_cell_writer *writer, pv_cells *out);

#endif
