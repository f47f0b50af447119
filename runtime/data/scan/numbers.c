// Reads number, integer, date, datetime, vector and image fields.
#include <math.h>

#include "runtime/base/calendar.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "runtime/data/cells/cells.h"
#include "runtime/data/limits.h"
#include "runtime/data/scan/scan.h"

static bool is_on_the_calendar(const pv_input *input, double number) {
    if (input->type == PV_INPUT_DATE) return number >= PV_FIRST_DAY && number <= PV_LAST_DAY;
    return input->type != PV_INPUT_DATETIME ||
           (number >= PV_FIRST_MOMENT && number <= PV_LAST_MOMENT);
}

static pv_flaw judge(const pv_reading *reading, double number) {
    const pv_input *input = reading->input;
    if (isnan(number) || pv_is_marked_number(input, number)) return PV_FLAW_MISSING;
    if (isinf(number)) return reading->flags & PV_FIELD_INFINITE ? PV_FLAW_NONE : PV_FLAW_INFINITE;
    if (!is_on_the_calendar(input, number)) return PV_FLAW_UNREADABLE;
    if (number < input->low || number > input->high) return PV_FLAW_RANGE;
    double low, high;
    pv_input_limits(input, &low, &high);
    if (number < low || number > high) return PV_FLAW_TOO_LARGE;
    return pv_input_is_whole(input) && number != (double)(int64_t)number ? PV_FLAW_FRACTION
                                                                         : PV_FLAW_NONE;
}

static void note_style(pv_reading *reading, pv_trait trait, int style, size_t row) {
    pv_style_use *seen = reading->styles[trait];
    seen += seen->style && seen->style != style;
    if (!seen->style) *seen = (pv_style_use){row, style};
}

pv_flaw pv_reading_time(pv_reading *reading, size_t row, pv_text cell, pv_input_type type,
                        double *out) {
    pv_time time;
    pv_flaw flaw = pv_date_read(cell, reading->notation, out, &time);
    if (flaw) return flaw;
    if (type == PV_INPUT_DATE)
        return time.of_day && reading->input->flags & PV_INPUT_WHOLE_DAYS ? PV_FLAW_TIME_OF_DAY
                                                                          : PV_FLAW_NONE;
    reading->timed |= time.of_day || time.zoned;
    if (isnan(time.offset)) return PV_FLAW_ZONE;
    note_style(reading, PV_TRAIT_ZONE, 1 + time.zoned, row);
    // The last moment of 9999 is how databases say "for ever", and a double would round it up.
    *out = fmin(*out * PV_DAY + (time.of_day - time.offset), PV_LAST_MOMENT);
    return PV_FLAW_NONE;
}

// An integer has no decimals, so 10,000 and 1.250 have thousands. Only 1.000 could be a
// program's 1.
static bool has_thousands(pv_text cell, double *out) {
    double point, comma;
    int currency;
    if (pv_number_units(cell, &currency)) return false;
    pv_number_read(cell, PV_MARK_POINT, &point);
    pv_number_read(cell, PV_MARK_COMMA, &comma);
    *out = fabs(point) > fabs(comma) ? point : comma;
    return *out == point || currency || point != floor(point);
}

static pv_flaw parse(pv_reading *reading, size_t row, pv_text cell, pv_mark mark, double *out) {
    const pv_input *input = reading->input;
    bool timed = pv_input_is_timed(input);
    if (!timed && pv_number_read_plain(cell, pv_mark_byte(mark), out)) return PV_FLAW_NONE;
    cell = pv_unicode_trim(cell);
    if (pv_is_missing_text(input, cell)) return PV_FLAW_MISSING;
    if (timed) return pv_reading_time(reading, row, cell, input->type, out);
    reading->has_symbols = true;
    pv_flaw flaw = pv_number_read(cell, mark, out);
    bool settled =
        flaw == PV_FLAW_AMBIGUOUS && input->type == PV_INPUT_INTEGER && has_thousands(cell, out);
    return settled ? PV_FLAW_NONE : flaw;
}

static double read_number(pv_reading *reading, size_t row, pv_text cell, pv_mark mark) {
    double number;
    pv_flaw flaw = parse(reading, row, cell, mark, &number);
    if (!flaw && !pv_is_plain_number(reading->input, number)) flaw = judge(reading, number);
    if (!flaw) return number;
    pv_reading_flaw(reading, row, flaw, cell);
    return NAN;
}

static void read_cells(pv_reading *reading, const pv_cells *cells, double *out) {
    const pv_input *input = reading->input;
    // The kernel is wasted on a column of long numbers, which its first cell usually shows.
    bool quick =
        !pv_input_is_timed(input) && !pv_input_mark_count(input) && pv_cell_at(cells, 0).size <= 10;
    char mark = input->type == PV_INPUT_INTEGER ? '\0' : pv_mark_byte(reading->notation.mark);
    bool all = quick && reading->source->kernels->read_short_numbers(cells, mark, input->low,
                                                                     input->high, out);
    for (size_t row = 0; !all && row < cells->rows; row++) {
        if (!quick || isnan(out[row]))
            out[row] = read_number(reading, row, pv_cell_at(cells, row),
                                   pv_reading_mark(reading, cells, row));
    }
    if (!pv_input_is_timed(input) && !pv_input_is_vector(input))
        pv_reading_note_units(reading, cells, out);
}

void pv_reading_note_units(pv_reading *reading, const pv_cells *cells, double *numbers) {
    bool in_sheet = reading->source->sheet;
    for (size_t row = 0; row < cells->rows; row++) {
        if (isnan(numbers[row]) || numbers[row] == 0) continue; // Nothing is nothing in any unit.
        int currency = 0;
        bool percent = reading->has_symbols &&
                       pv_number_units(pv_unicode_trim(pv_cell_at(cells, row)), &currency);
        percent |= pv_cell_kind_at(cells, row) == PV_CELL_PERCENT;
        if (percent && reading->input->flags & PV_INPUT_NO_PERCENT) {
            pv_reading_flaw(reading, row, PV_FLAW_PERCENTAGE, pv_cell_at(cells, row));
            numbers[row] = NAN;
            continue;
        }
        // A workbook's 45% is 0.45, so only a larger number beside it could be on another scale.
        if (percent || !in_sheet || fabs(numbers[row]) > 1)
            note_style(reading, PV_TRAIT_SCALE, 1 + percent, row);
        if (currency) note_style(reading, PV_TRAIT_CURRENCY, currency, row);
        if (!reading->has_symbols && !in_sheet) return;
    }
}

// Judges a row's stored numbers, and leaves NaN for those that are flawed.
static void judge_stored(pv_reading *reading, const pv_column *column, size_t row,
                         double *numbers) {
    bool null = pv_is_null(column, row);
    for (size_t i = 0; i < column->width; i++) {
        pv_flaw flaw = null ? PV_FLAW_MISSING : judge(reading, numbers[i]);
        if (!flaw) continue;
        pv_shown shown = {0};
        if (flaw != PV_FLAW_MISSING && !reading->piece->bad[row])
            shown = pv_show_number(numbers[i]);
        pv_reading_flaw(reading, row, flaw, pv_text_of(shown.text));
        numbers[i] = NAN;
    }
}

static bool are_plain(const pv_input *input, const pv_column *column) {
    pv_input part = *input; // A vector's numbers may each have a column of their own.
    part.width = column->width ? column->width : 1;
    if (!pv_rows_are_plain(&part, column, 0, column->length)) return false;
    for (size_t row = 0; pv_input_is_whole(input) && row < column->length; row++) {
        double number = pv_column_numbers(column)[column->offset + row];
        if (!is_on_the_calendar(input, number) || number != (double)(int64_t)number) return false;
    }
    return true;
}

static void read_stored(pv_reading *reading, const pv_column *column, double *out) {
    size_t width = column->width, count = column->length * width;
    // A learner rounds its features to floats, so only a rule needs the decimal that one stands
    // for.
    if (column->storage == PV_FLOAT32 && !(reading->flags & PV_FIELD_DECLARED) &&
        !pv_input_mark_count(reading->input) && (uintptr_t)column->values % sizeof(float) == 0) {
        for (size_t i = 0; i < count; i++)
            out[i] = ((const float *)column->values)[column->offset * width + i];
    } else {
        pv_column_widen(column, column->offset * width, count, out);
    }
    pv_column widened = {PV_FLOAT64, column->width, column->length, .values = out};
    if (!column->validity && are_plain(reading->input, &widened)) return;
    for (size_t row = 0; row < column->length; row++)
        judge_stored(reading, column, row, out + row * width);
}

// Points the column at the numbers where they lie, if they need no change.
static bool borrow(pv_reading *reading, const pv_column *stored) {
    size_t size = pv_storage_size(stored->storage);
    if ((uintptr_t)stored->values % size || !are_plain(reading->input, stored)) return false;
    reading->column->storage = stored->storage;
    reading->column->values = (const char *)stored->values + stored->offset * stored->width * size;
    return true;
}

static void read_view(pv_reading *reading, const pv_cell_view *view, double *out) {
    if (view->numbers.values)
        read_stored(reading, &view->numbers, out);
    else
        read_cells(reading, &view->cells, out);
}

bool pv_reading_fill_numbers(pv_reading *reading, const pv_cell_view *view) {
    if (view->numbers.values && view->numbers.storage == PV_FLOAT64 &&
        borrow(reading, &view->numbers))
        return true;
    double *out = pv_reading_room(reading, PV_FLOAT64);
    if (out) read_view(reading, view, out);
    return out;
}

// A whole vector in one cell: a list, or text such as [1, 2, 3], 1;2;3 or 1 2 3. Lists may nest to
// any depth, but an image's must be its rows and then its pixels, after one channel at most.
static void read_listed(pv_reading *reading, const pv_cells *cells, size_t row, double *out) {
    const pv_input *input = reading->input;
    bool packed = pv_cell_kind_at(cells, row) == PV_CELL_LIST;
    bool comma = !packed && reading->source->notation.mark == PV_MARK_COMMA;
    const char *gaps = packed  ? PV_ITEM_OPEN PV_ITEM_CLOSE PV_ITEM_START
                       : comma ? "[]; \t\r\n"
                               : "[];, \t\r\n";
    pv_text cell = pv_unicode_trim(pv_cell_at(cells, row));
    size_t height = input->shape[0], width = input->shape[1], count = 0, depth = packed;
    size_t opened[4] = {0}; // the count at which the list at each depth began
    bool channels_last = true, one_channel_first = height * width == input->width;
    pv_flaw flaw = !packed && pv_is_missing_text(input, cell) ? PV_FLAW_MISSING : PV_FLAW_NONE;
    for (size_t at = 0, size; !flaw && at < cell.size; at += size + !size) {
        for (size = 0; at + size < cell.size && !strchr(gaps, cell.data[at + size]);) size++;
        if (size && count++ < input->width) {
            pv_text number = {cell.data + at, *(cell.data + at) == *PV_ITEM_NULL ? 0 : size};
            out[count - 1] =
                read_number(reading, row, number, comma ? PV_MARK_COMMA : PV_MARK_POINT);
        }
        if (cell.data[at] == gaps[0] && ++depth < PV_COUNT(opened)) opened[depth] = count;
        if (cell.data[at] != gaps[1] || !depth) continue;
        if (input->type == PV_INPUT_IMAGE && (depth == 2 || depth == 3)) {
            size_t held = count - opened[depth];
            channels_last &= held * height * (depth == 2 ? 1 : width) == input->width;
            one_channel_first &= held == (depth == 2 ? input->width : width);
        }
        depth--;
    }
    if (!flaw && count != input->width) flaw = PV_FLAW_WIDTH;
    if (!flaw && !channels_last && !one_channel_first) flaw = PV_FLAW_SHAPE;
    if (flaw) pv_reading_flaw(reading, row, flaw, cell);
    for (size_t i = 0; flaw && i < input->width; i++) out[i] = NAN;
}

// Keeps an array's floats or bytes as they are, which takes a half or an eighth of the memory.
static bool read_narrow(pv_reading *reading, const pv_column *column) {
    size_t width = column->width, size = pv_storage_size(column->storage);
    char *out = pv_reading_room(reading, column->storage);
    pv_buffer_clear(&reading->piece->scratch);
    double *numbers = (double *)pv_buffer_room(&reading->piece->scratch, width * sizeof *numbers);
    if (!out || !numbers) return false;
    memcpy(out, (const char *)column->values + column->offset * width * size,
           column->length * width * size);
    for (size_t row = 0; row < column->length; row++) {
        if (!pv_is_null(column, row) && pv_rows_are_plain(reading->input, reading->column, row, 1))
            continue;
        pv_column_widen(column, (column->offset + row) * width, width, numbers);
        judge_stored(reading, column, row, numbers);
        for (size_t i = 0; size > 1 && i < width; i++)
            ((float *)out)[row * width + i] = (float)numbers[i];
    }
    return true;
}

static pv_status read_from_one_column(pv_reading *reading, const pv_cell_view *view,
                                      pv_error *err) {
    const pv_column *stored = &view->numbers;
    const pv_input *input = reading->input;
    if (stored->values && stored->width != input->width)
        return pv_fail(err, PV_ERROR_DATA, "`%s` has %s a row, but is declared with %s",
                       input->header, pv_show_counted(stored->width, "number").text,
                       pv_show_count(input->width).text);
    // A byte cannot say that it is missing.
    bool bytes = stored->storage == PV_UINT8 && !pv_input_mark_count(input) &&
                 !(input->flags & PV_INPUT_OPTIONAL && !view->complete);
    if (stored->values && (bytes || stored->storage == PV_FLOAT32))
        return borrow(reading, stored) || read_narrow(reading, stored) ? PV_OK
                                                                       : pv_fail_memory(err);
    if (stored->values) return pv_reading_fill_numbers(reading, view) ? PV_OK : pv_fail_memory(err);
    if (reading->piece->rows * input->width > PV_MOST_CHUNK_CELLS)
        return pv_fail(err, PV_ERROR_LIMIT, "too many cells of `%s` are far shorter than its %s",
                       input->header, pv_show_counted(input->width, "number").text);
    double *out = pv_reading_room(reading, PV_FLOAT64);
    if (!out) return pv_fail_memory(err);
    for (size_t row = 0; row < view->cells.rows; row++)
        read_listed(reading, &view->cells, row, out + row * input->width);
    return PV_OK;
}

pv_status pv_reading_fill_vectors(pv_reading *reading, const pv_read_plan *plan, pv_error *err) {
    size_t rows = reading->piece->rows, width = reading->input->width;
    pv_cell_view view;
    if (reading->field->column_count == 1) {
        PV_TRY(pv_reading_view(reading, plan, 0, &view, err));
        return read_from_one_column(reading, &view, err);
    }
    double *out = pv_reading_room(reading, PV_FLOAT64);
    pv_buffer_clear(&reading->piece->scratch);
    double *numbers = (double *)pv_buffer_room(&reading->piece->scratch, rows * sizeof *numbers);
    if (!out || !numbers) return pv_fail_memory(err);
    for (size_t i = 0; i < width; i++) {
        PV_TRY(pv_reading_view(reading, plan, i, &view, err));
        read_view(reading, &view, numbers);
        for (size_t row = 0; row < rows; row++) out[row * width + i] = numbers[row];
    }
    return PV_OK;
}
