// One column of a piece, as cells that have not been read yet.
#ifndef PV_DATA_CELLS_H
#define PV_DATA_CELLS_H

#include "runtime/base/buffer.h"
#include "runtime/base/column.h"
#include "runtime/base/list.h"
#include "runtime/base/missing.h"

#define PV_EACH_BYTE(byte) (0x0101010101010101U * (unsigned char)(byte))

// Every source spells its cells. One that knows their types also says what each is, so that only
// text is ever open to a decimal comma, or to being split. Dates and truths spell only one way.
typedef enum pv_cell_kind {
    PV_CELL_TEXT,
    PV_CELL_NULL,
    PV_CELL_NUMBER,     // with a decimal point, and no needless zeros
    PV_CELL_LIST,       // packed
    PV_CELL_OBJECT,     // empty: its members are columns of their own
    PV_CELL_UNREADABLE, // says what could not be converted
    PV_CELL_DATE,       // or a moment, in a workbook, where it may be text that was taken for one
    PV_CELL_PERCENT,    // a number that a workbook shows as one, and spelt as its fraction
    PV_CELL_ERROR,      // a workbook's, such as #REF!
} pv_cell_kind;

// Items of a packed list that stand for a null, and for the ends of a list within it.
#define PV_ITEM_NULL "\xFC"
#define PV_ITEM_OPEN "\xFD"
#define PV_ITEM_CLOSE "\xFE"

static inline bool pv_list_is_nested(pv_text list) {
    return memchr(list.data, *PV_ITEM_NULL, list.size) ||
           memchr(list.data, *PV_ITEM_OPEN, list.size);
}

// A row's cell lies between `before` and `after`, neither included, so the places of a table's
// delimiters serve as both. Whole words may be loaded past either end of a cell.
typedef struct pv_cells {
    const char *text;
    const uint32_t *before, *after;
    size_t stride, rows;
    const uint8_t *kinds; // with the same stride; NULL where all are text
} pv_cells;

static inline pv_cell_kind pv_cell_kind_at(const pv_cells *cells, size_t row) {
    return cells->kinds ? cells->kinds[row * cells->stride] : PV_CELL_TEXT;
}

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

// Builds cells from what does not lie in a file as it should be read.
// Starts as {0}. A cell's bytes are added to `text`, whose `failed` covers the whole writer.
typedef struct pv_cell_writer {
    pv_buffer text, kinds;
    uint32_t *places;
    size_t count, capacity;
} pv_cell_writer;

// Empties the writer, and makes room for so many cells.
bool pv_cell_writer_begin(pv_cell_writer *writer, size_t cells);
// Ends the cell with these bytes.
void pv_cell_writer_put(pv_cell_writer *writer, pv_text text);
// Ends the cell, and says what it is. Either all cells end so, or none.
void pv_cell_writer_mark(pv_cell_writer *writer, pv_cell_kind kind);
// The first of `stride` columns, where cells were written row by row.
bool pv_cell_writer_end(pv_cell_writer *writer, size_t stride, pv_cells *out);
void pv_cell_writer_free(pv_cell_writer *writer);

// Bytes in one number; 0 for bits and text.
size_t pv_storage_size(pv_storage storage);

// The shortest decimal that reads back as this 16-bit float.
double pv_half_decimal(uint16_t half);

// Appends a number as a file would hold it; nothing for NaN.
void pv_print_number(double number, pv_buffer *out);
// The same, but sooner, for the number that `written` spells: 5.0999999999999996 is 5.1.
void pv_print_shortened(pv_text written, double number, pv_buffer *out);
// The same for number `index` of `values`, with every digit of a large integer.
pv_cell_kind pv_stored_print(const pv_column *column, size_t index, pv_buffer *out);
// Appends the pattern with a digit for each #. It is several times quicker than printf.
void pv_print_digits(const char *pattern, int64_t digits, pv_buffer *out);
void pv_print_day(int days, pv_buffer *out); // 2026-03-01
// Drops the needless zeros from the end of the decimal that `out` holds from `start` on.
void pv_drop_zeros(pv_buffer *out, size_t start);
// Appends a list of any depth as one text: [a;b;c].
void pv_print_list(pv_text list, pv_buffer *out);
// A column of numbers as cells: lists, if a row has several. False when memory runs out.
bool pv_stored_to_cells(const pv_column *column, pv_cell_writer *writer, pv_cells *out);

#endif
