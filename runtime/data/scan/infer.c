// Reads a piece of a column that nobody declared: as numbers or dates if it can, else as text.
#include <math.h>

#include "runtime/base/memory.h"
#include "runtime/base/unicode.h"
#include "runtime/data/scan/scan.h"

static pv_flaw read_number(pv_text cell, pv_mark mark, double *out) {
    if (pv_number_read_plain(cell, pv_mark_byte(mark), out)) return PV_FLAW_NONE;
    pv_flaw flaw = pv_number_read(cell, mark, out);
    return !flaw && isinf(*out) ? PV_FLAW_INFINITE : flaw;
}

// Gives PV_FLAW_UNREADABLE for a cell that makes the column text.
static pv_flaw read_cell(pv_reading *reading, pv_text cell, pv_mark mark, double *out) {
    *out = NAN;
    cell = pv_unicode_trim(cell);
    if (pv_is_missing_marker(cell)) return PV_FLAW_NONE;
    pv_flaw flaw = read_number(cell, mark, out);
    pv_input_type type = flaw == PV_FLAW_UNREADABLE ? PV_INPUT_DATE : PV_INPUT_NUMBER;
    if (!reading->blank && type != reading->type) return PV_FLAW_UNREADABLE;
    reading->type = type;
    reading->blank = false;
    if (type == PV_INPUT_DATE) flaw = pv_date_read(cell, reading->notation, out);
    // Unless the options say that it is a date, 1.2.10 is as likely a version or a section.
    return flaw == PV_FLAW_NO_CENTURY ? PV_FLAW_UNREADABLE : flaw;
}

static bool note_doubt(pv_reading *reading, size_t row, pv_flaw flaw, pv_text cell) {
    if (reading->doubt && reading->doubt->status != PV_OK) return true;
    if (!reading->doubt && !(reading->doubt = pv_alloc(1, sizeof *reading->doubt))) return false;
    *reading->doubt = (pv_problem){.row = row, .status = PV_ERROR_DATA};
    pv_reading_explain(reading, flaw, cell, reading->doubt);
    return true;
}

// For a cell that the kernel read: whether it is digits with no needless zero in front.
static bool prints_the_same(pv_text cell) {
    size_t sign = cell.data[0] == '-';
    // Every digit has this bit, and neither decimal mark does.
    uint64_t marks = (~pv_load_word(cell.data + sign) & PV_EACH_BYTE(0x10))
                     << (64 - 8 * (cell.size - sign));
    return (marks == 0) & ((cell.size == 1) | (cell.data[sign] != '0'));
}

static bool read_cells(pv_reading *reading, const pv_cells *cells, double *out) {
    pv_buffer *spellings = &reading->spellings;
    reading->source->kernels->read_short_numbers(cells, pv_mark_byte(reading->notation.mark),
                                                 -INFINITY, INFINITY, out);
    for (size_t row = 0; row < cells->rows; row++) {
        pv_text cell = pv_cell_at(cells, row);
        if (!isnan(out[row]) && reading->type == PV_INPUT_NUMBER) {
            reading->blank = false;
            if (prints_the_same(cell)) cell.size = 0;
        } else {
            pv_flaw flaw =
                read_cell(reading, cell, pv_reading_mark(reading, cells, row), &out[row]);
            if (flaw == PV_FLAW_UNREADABLE) {
                reading->type = PV_INPUT_TEXT;
                return pv_reading_fill_texts(reading, cells);
            }
            if (flaw && !note_doubt(reading, row, flaw, cell)) return false;
        }
        if (spellings->capacity - spellings->size <= cell.size + 1 &&
            !pv_buffer_room(spellings, cell.size + 1))
            return false;
        if (cell.size) memcpy(spellings->data + spellings->size, cell.data, cell.size);
        spellings->size += cell.size;
        spellings->data[spellings->size++] = 0;
    }
    return true;
}

bool pv_reading_fill_inferred(pv_reading *reading, const pv_cell_view *view) {
    double *out = pv_reading_room(reading, PV_FLOAT64);
    if (!out) return false;
    reading->type = PV_INPUT_NUMBER;
    reading->blank = !view->numbers.values;
    if (reading->doubt) reading->doubt->status = PV_OK;
    pv_buffer_clear(&reading->spellings);
    if (!view->numbers.values) return read_cells(reading, &view->cells, out);
    pv_reading_fill_numbers(reading, view, out);
    return true;
}
