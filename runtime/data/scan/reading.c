// Sends each field to the code for its type.
#include "runtime/data/scan/scan.h"

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/data/cells/cells.h"

pv_column pv_field_empty_column(const pv_field *field) {
    static const int64_t nothing[1];
    static const pv_column no_entries = {
        .storage = PV_LARGE_UTF8, .width = 1, .values = nothing, .offsets = nothing};
    static const pv_column no_lists = {
        .storage = PV_LARGE_LIST, .width = 1, .values = &no_entries, .offsets = nothing};
    uint32_t type = field->flags & PV_FIELD_INFER ? PV_INPUT_NUMBER : field->input.type;
    bool text = type == PV_INPUT_TEXT || type == PV_INPUT_LIST;
    bool coded = text || type == PV_INPUT_BOOL || type == PV_INPUT_CATEGORY;
    return (pv_column){.storage = coded ? PV_INT32 : PV_FLOAT64,
                       .width = pv_input_is_vector(&field->input) ? field->input.width : 1,
                       .values = nothing,
                       .dictionary = type == PV_INPUT_LIST ? &no_lists
                                     : text                ? &no_entries
                                                           : NULL};
}

void *pv_reading_room(pv_reading *reading, pv_storage storage) {
    pv_column *column = reading->column;
    void *room =
        pv_buffer_room(&reading->values, column->length * column->width * pv_storage_size(storage));
    column->storage = storage;
    column->values = room;
    return room;
}

// A list is printed as [a;b], which hides a `;` in an item, and which a text may resemble.
static bool blurs_items(const pv_cells *cells) {
    for (size_t row = 0; row < cells->rows; row++) {
        pv_text cell = pv_cell_at(cells, row);
        bool is_list = pv_cell_kind_at(cells, row) == PV_CELL_LIST;
        if (cell.size && memchr(cell.data, is_list ? ';' : '[', cell.size)) return true;
    }
    return false;
}

// Leaves only cells that the field can take. Where a rule reads it, any other makes its row bad.
// Elsewhere, as in a column that only a learner sees, a list is one text and an object is null.
static bool flatten(pv_reading *reading, pv_cells *cells, bool takes_lists) {
    if (reading->flags & PV_FIELD_INFER) reading->found.items_blurred |= blurs_items(cells);
    size_t row = 0;
    while (row < cells->rows && (pv_cell_kind_at(cells, row) < PV_CELL_LIST ||
                                 (pv_cell_kind_at(cells, row) == PV_CELL_LIST && takes_lists)))
        row++;
    if (row == cells->rows) return true;
    pv_cell_writer *writer = &reading->piece->flattened;
    if (!pv_cell_writer_begin(writer, cells->rows)) return false;
    for (row = 0; row < cells->rows; row++) {
        pv_cell_kind kind = pv_cell_kind_at(cells, row);
        pv_text cell = pv_cell_at(cells, row);
        if (kind < PV_CELL_LIST || (kind == PV_CELL_LIST && takes_lists)) {
            pv_buffer_add(&writer->text, cell.data, cell.size);
        } else if (kind == PV_CELL_UNREADABLE) {
            pv_reading_flaw(reading, row, PV_FLAW_UNCONVERTED, cell);
            kind = PV_CELL_NULL;
        } else if (reading->flags & PV_FIELD_DECLARED) {
            pv_reading_flaw(reading, row, PV_FLAW_STRUCTURE,
                            kind == PV_CELL_OBJECT ? pv_text_of("{...}")
                            : cell.size            ? cell
                                                   : pv_text_of("[]"));
            kind = PV_CELL_NULL;
        } else {
            reading->found.lists |= kind == PV_CELL_LIST;
            reading->found.nested |= kind == PV_CELL_OBJECT || pv_list_is_nested(cell);
            if (kind == PV_CELL_LIST) pv_print_list(cell, &writer->text);
            kind = kind == PV_CELL_LIST ? PV_CELL_TEXT : PV_CELL_NULL;
        }
        pv_cell_writer_mark(writer, kind);
    }
    return pv_cell_writer_end(writer, 1, cells);
}

static pv_flaw judge_sheet_cell(const pv_reading *reading, const pv_cells *cells, size_t row,
                                bool holds_text) {
    enum { KEPT_DIGITS = 15 };
    pv_text cell = pv_cell_at(cells, row);
    pv_cell_kind kind = pv_cell_kind_at(cells, row);
    uint32_t flags = reading->flags;
    if (kind == PV_CELL_UNREADABLE) return PV_FLAW_UNCONVERTED;
    if (!(flags & (PV_FIELD_DECLARED | PV_FIELD_LOOKED_UP))) return PV_FLAW_NONE;
    if (kind == PV_CELL_ERROR && !pv_is_missing_text(reading->input, cell))
        return PV_FLAW_ERROR_VALUE;
    if (kind == PV_CELL_DATE && !pv_input_is_timed(reading->input) &&
        (holds_text || !(flags & PV_FIELD_INFER)))
        return PV_FLAW_STRAY_DATE;
    if (kind == PV_CELL_NUMBER && cell.size > KEPT_DIGITS && cell.data[0] != '0' &&
        !memchr(cell.data, '.', cell.size) && pv_input_is_text(reading->input) &&
        !(flags & PV_FIELD_INFER))
        return PV_FLAW_LONG_NUMBER;
    return PV_FLAW_NONE;
}

// Where no rule reads them, a workbook's errors and dates are the text that its CSV would hold.
static void judge_sheet_cells(pv_reading *reading, const pv_cells *cells) {
    bool holds_text = false;
    for (size_t row = 0; reading->flags & PV_FIELD_LOOKED_UP && row < cells->rows; row++) {
        pv_text cell = pv_unicode_trim(pv_cell_at(cells, row));
        double days;
        holds_text |= !pv_is_missing_marker(cell) &&
                      pv_date_read(cell, reading->notation, &days, NULL) == PV_FLAW_UNREADABLE;
    }
    for (size_t row = 0; row < cells->rows; row++) {
        pv_flaw flaw = judge_sheet_cell(reading, cells, row, holds_text);
        if (flaw) pv_reading_flaw(reading, row, flaw, pv_cell_at(cells, row));
    }
}

pv_status pv_reading_view(pv_reading *reading, const pv_read_plan *plan, size_t index,
                          pv_cell_view *out, pv_error *err) {
    const pv_source *source = reading->source;
    reading->heading = reading->field->columns[index];
    reading->notation = plan->notations[reading->heading];
    PV_TRY(source->format->view(source, reading->piece, reading->heading, out, err));
    if (out->dateless && reading->input->type == PV_INPUT_DATE)
        return pv_fail(
            err, PV_ERROR_DATA,
            "the dates in column `%s` depend on its time zone; convert it to dates or to local "
            "times, or declare it `datetime`",
            pv_show_text(pv_text_of(source->header.columns[reading->heading].name)).text);
    if (source->sheet) {
        judge_sheet_cells(reading, &out->cells);
        return PV_OK;
    }
    bool takes_lists = reading->input->type == PV_INPUT_LIST ||
                       (pv_input_is_vector(reading->input) && reading->field->column_count == 1);
    if (out->cells.kinds && !flatten(reading, &out->cells, takes_lists)) return pv_fail_memory(err);
    return PV_OK;
}

static bool has_long_ids(const pv_column *column) {
    bool found = false;
    for (size_t row = 0;
         (column->storage == PV_INT64 || column->storage == PV_UINT64) && row < column->length;
         row++) {
        uint64_t bits = pv_load_word((const char *)column->values + 8 * (column->offset + row));
        if (column->storage == PV_INT64 && bits >> 63) bits = 0 - bits;
        found |= bits >> 53 && !pv_is_null(column, row);
    }
    return found;
}

// As when pandas has turned a column of long ids into floats, to make room for a NaN.
static void refuse_rounded_ids(pv_reading *reading, const pv_column *column) {
    if (column->storage != PV_FLOAT64 && column->storage != PV_FLOAT32) return;
    for (size_t at = 0; at < column->length * column->width; at++) {
        size_t row = at / column->width;
        double number;
        pv_column_widen(column, column->offset * column->width + at, 1, &number);
        if (!pv_is_null(column, row) &&
            fabs(number) >= (column->storage == PV_FLOAT64 ? 0x1p53 : 0x1p24))
            pv_reading_flaw(reading, row, PV_FLAW_ROUNDED, pv_text_of(pv_show_number(number).text));
    }
}

static bool takes_numbers(const pv_reading *reading, const pv_cell_view *view) {
    uint32_t type = reading->input->type;
    if (reading->flags & PV_FIELD_INFER)
        return view->numbers.storage != PV_BITS && !has_long_ids(&view->numbers);
    return type == PV_INPUT_NUMBER || type == PV_INPUT_INTEGER ||
           (pv_input_is_timed(reading->input) && view->days);
}

static bool read_view(pv_reading *reading, pv_cell_view *view) {
    if (view->numbers.values && !takes_numbers(reading, view)) {
        if (reading->flags & PV_FIELD_DECLARED && pv_input_is_text(reading->input))
            refuse_rounded_ids(reading, &view->numbers);
        if (!pv_stored_to_cells(&view->numbers, &reading->piece->rendered, &view->cells))
            return false;
        view->numbers.values = NULL;
    }
    if (reading->flags & PV_FIELD_INFER) return pv_reading_fill_inferred(reading, view);
    if (reading->column->dictionary) return pv_reading_fill_texts(reading, &view->cells);
    if (reading->column->storage == PV_INT32) return pv_reading_fill_codes(reading, &view->cells);
    return pv_reading_fill_numbers(reading, view);
}

pv_status pv_reading_run(pv_reading *reading, const pv_read_plan *plan, pv_error *err) {
    *reading->column = pv_field_empty_column(&reading->field->wanted);
    reading->found = (pv_inferred){0};
    reading->has_symbols = false;
    memset(reading->styles, 0, sizeof reading->styles);
    if (!reading->field->column_count || !reading->piece->rows) return PV_OK;
    reading->column->length = reading->piece->rows;
    if (pv_input_is_vector(reading->input)) return pv_reading_fill_vectors(reading, plan, err);
    pv_cell_view view;
    PV_TRY(pv_reading_view(reading, plan, 0, &view, err));
    bool fine = read_view(reading, &view);
    return fine && !reading->piece->scratch.failed ? PV_OK : pv_fail_memory(err);
}

void pv_reading_free(pv_reading *reading) {
    pv_buffer_free(&reading->values);
    pv_buffer_free(&reading->spellings);
    pv_names_free(&reading->entries);
    pv_arena_free(&reading->arena);
    free(reading->cache);
    free(reading->doubt);
}
