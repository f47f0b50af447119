// One column of a chunk, as text that has not been read yet.
#ifndef PV_DATA_CELLS_H
#define PV_DATA_CELLS_H

#include <proviso/column.h>
#include <stdbool.h>
#include <string.h>

#define PV_EACH_BYTE(byte) (0x0101010101010101U * (unsigned char)(byte))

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

// The number whose digits are the word's eight bytes. False if one is above 9.
static inline bool pv_join_digits(uint64_t digits, uint64_t *out) {
    if (((digits + PV_EACH_BYTE(0x76)) | digits) & PV_EACH_BYTE(0x80)) return false;
    // Neighbours join into pairs, then fours, then all eight.
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FFU;
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFFU;
    *out = (uint32_t)(digits * 10000 + (digits >> 32));
    return true;
}

#endif
