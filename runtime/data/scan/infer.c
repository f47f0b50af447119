// Reads a piece of a column that nobody declared: as numbers or dates if it can, else as text.
#include <math.h>

#include "runtime/base/unicode.h"
#include "runtime/data/scan/scan.h"

// Digits that name a thing: a number would lose the zeros in front, or the last digits of a long
// id.
static bool is_code(pv_text cell, double number) {
    size_t digits = 0;
    while (digits < cell.size && pv_is_digit(cell.data[digits])) digits++;
    if (digits > 1 && cell.data[0] == '0') return true;
    for (digits += cell.data[0] == '-'; digits < cell.size && pv_is_digit(cell.data[digits]);)
        digits++;
    return digits == cell.size && fabs(number) >= 0x1p53;
}

// Gives PV_FLAW_UNREADABLE for a cell that makes the column text.
static pv_flaw read_cell(pv_reading *reading, const pv_cells *cells, size_t row, double *out) {
    const pv_source *source = reading->source;
    pv_text cell = pv_unicode_trim(pv_cell_at(cells, row));
    pv_mark mark = pv_reading_mark(reading, cells, row);
    *out = NAN;
    if (pv_is_missing_text(reading->input, cell)) return PV_FLAW_NONE;
    bool plain = pv_number_read_plain(cell, pv_mark_byte(mark), out);
    pv_flaw flaw = plain ? PV_FLAW_NONE : pv_number_read(cell, mark, out);
    pv_input_type type = flaw == PV_FLAW_UNREADABLE ? PV_INPUT_DATE : PV_INPUT_NUMBER;
    if (type == PV_INPUT_NUMBER && !source->options.format1) {
        bool comma = memchr(cell.data, ',', cell.size);
        bool choices =
            comma &&
            (reading->notation.lone_comma
                 ? !source->delimited || source->usual_mark == PV_MARK_LIKELY_POINT
                 : flaw == PV_FLAW_OTHER_NOTATION && source->notation.mark == PV_MARK_POINT);
        reading->found.codes = choices || is_code(cell, *out);
        if (reading->found.codes) return PV_FLAW_UNREADABLE;
        if (comma && reading->notation.lone_comma) flaw = PV_FLAW_MAYBE_LIST;
        reading->has_symbols |= !plain;
    }
    if (!reading->blank && type != reading->found.type) return PV_FLAW_UNREADABLE;
    reading->found.type = type;
    reading->blank = false;
    if (type == PV_INPUT_NUMBER) return !flaw && isinf(*out) ? PV_FLAW_INFINITE : flaw;
    flaw = pv_reading_time(reading, row, cell,
                           source->options.format1 ? PV_INPUT_DATE : PV_INPUT_DATETIME, out);
    if (source->options.format1) *out *= PV_DAY;
    // Unless the options say that it is a date, 1.2.10 is as likely a version or a section.
    return flaw == PV_FLAW_NO_CENTURY ? PV_FLAW_UNREADABLE : flaw;
}

// For a cell that the kernel read: whether it is digits with no needless zero in front.
static bool prints_the_same(pv_text cell) {
    size_t sign = cell.data[0] == '-';
    // Every digit has this bit, and neither decimal mark does.
    uint64_t marks = (~pv_load_word(cell.data + sign) & PV_EACH_BYTE(0x10))
                     << (64 - 8 * (cell.size - sign));
    return (marks == 0) & ((cell.size == 1) | (cell.data[sign] != '0'));
}

static bool read_as_text(pv_reading *reading, const pv_cells *cells) {
    reading->found.type = PV_INPUT_TEXT;
    reading->blank = false;
    memset(reading->styles, 0, sizeof reading->styles);
    return pv_reading_fill_texts(reading, cells);
}

static bool read_cells(pv_reading *reading, const pv_cells *cells) {
    double *out = pv_reading_room(reading, PV_FLOAT64);
    if (!out) return false;
    pv_buffer *spellings = &reading->spellings;
    bool quick = !pv_input_mark_count(reading->input) && !reading->notation.lone_comma;
    if (quick)
        reading->source->kernels->read_short_numbers(cells, pv_mark_byte(reading->notation.mark),
                                                     -INFINITY, INFINITY, out);
    for (size_t row = 0; row < cells->rows; row++) {
        pv_text cell = pv_cell_at(cells, row);
        if (quick && !isnan(out[row]) && reading->found.type == PV_INPUT_NUMBER &&
            !(cell.data[0] == '0' && cell.size > 1 && pv_is_digit(cell.data[1]))) {
            reading->blank = false;
            if (prints_the_same(cell)) cell.size = 0;
        } else {
            pv_flaw flaw = read_cell(reading, cells, row, &out[row]);
            if (flaw == PV_FLAW_UNREADABLE) return read_as_text(reading, cells);
            pv_problem *doubt = flaw ? pv_reading_doubt(reading, row) : NULL;
            if (doubt) pv_reading_explain(reading, flaw, cell, doubt);
            if (!quick && isnan(out[row]) && !flaw) cell.size = 0;
        }
        if (spellings->capacity - spellings->size <= cell.size + 1 &&
            !pv_buffer_room(spellings, cell.size + 1))
            return false;
        if (cell.size) memcpy(spellings->data + spellings->size, cell.data, cell.size);
        spellings->size += cell.size;
        spellings->data[spellings->size++] = 0;
    }
    if (reading->found.type == PV_INPUT_NUMBER) pv_reading_note_units(reading, cells, out);
    return true;
}

bool pv_reading_fill_inferred(pv_reading *reading, const pv_cell_view *view) {
    reading->found.type = PV_INPUT_NUMBER;
    reading->found.codes = view->coded;
    reading->blank = !view->numbers.values;
    if (reading->doubt) reading->doubt->status = PV_OK;
    pv_buffer_clear(&reading->spellings);
    if (view->coded) return read_as_text(reading, &view->cells);
    if (!view->numbers.values) return read_cells(reading, &view->cells);
    if (!pv_reading_fill_numbers(reading, view)) return false;
    if (view->numbers.storage != PV_INT64 && view->numbers.storage != PV_UINT64) return true;
    // A long id may yet turn the column to text.
    char *spellings = pv_buffer_room(&reading->spellings, view->numbers.length);
    if (spellings) memset(spellings, 0, reading->spellings.size = view->numbers.length);
    return spellings;
}
