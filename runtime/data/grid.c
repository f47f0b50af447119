#include "runtime/data/grid.h"

#include <math.h>
#include <stdio.h>

#include "runtime/base/memory.h"
#include "runtime/data/formats/csv.h"
#include "runtime/data/limits.h"

static pv_status add_cell(pv_grid *grid, pv_grid_cell cell, pv_error *err) {
    cell.text = pv_unicode_trim(cell.text);
    if (!cell.text.size) return PV_OK;
    if (grid->count == PV_MOST_GRID_CELLS)
        return pv_fail(err, PV_ERROR_LIMIT, "it has more than the limit of %s",
                       pv_show_counted(PV_MOST_GRID_CELLS, "cell").text);
    if (grid->arena.failed || !PV_RESERVE(grid->cells, grid->capacity, grid->count + 1))
        return pv_fail_memory(err);
    grid->cells[grid->count++] = cell;
    return PV_OK;
}

// 40% for 0.4, if that reads back as the same number.
static pv_text as_percentage(pv_text fraction, pv_arena *arena) {
    double number, again;
    pv_number_read(fraction, PV_MARK_POINT, &number);
    const char *text =
        pv_arena_printf(arena, "%s%%", pv_show_number(round(number * 1e12) / 1e10).text);
    bool same = text && pv_number_read(pv_text_of(text), PV_MARK_POINT, &again) == PV_FLAW_NONE &&
                again == number;
    return same ? pv_text_of(text) : fraction;
}

static pv_status read_sheet(pv_grid *grid, const pv_read_options *options, pv_error *err) {
    if (options->encoding)
        return pv_fail(err, PV_ERROR_USAGE, "`encoding` does not apply to a workbook");
    pv_worksheet *sheet = &grid->sheet;
    PV_TRY(pv_worksheet_load(sheet, grid->stream, options->sheet, err));
    for (const pv_sheet_cell *cell = sheet->cells; cell < sheet->cells + sheet->count; cell++) {
        pv_text text = pv_worksheet_text(sheet, cell);
        if (cell->kind == PV_CELL_PERCENT) text = as_percentage(text, &grid->arena);
        PV_TRY(add_cell(
            grid, (pv_grid_cell){cell->row, cell->column, text, cell->kind, cell->marks}, err));
    }
    return PV_OK;
}

static pv_status decode(pv_grid *grid, const pv_read_options *options, pv_records *records,
                        pv_piece *whole, pv_error *err) {
    PV_TRY(pv_decoder_start(&records->decoder, grid->stream, options->encoding,
                            "`encoding \"NAME\"` after the file's name", err));
    pv_status status = pv_records_look_ahead(records, PV_MOST_GRID_BYTES + 1, err);
    pv_text text = pv_buffer_view(&records->ahead);
    if (status == PV_ERROR_DATA) pv_error_prefix(err, "line %zu: ", pv_count_lines(text) + 1);
    PV_TRY(status);
    if (text.size > PV_MOST_GRID_BYTES)
        return pv_fail(err, PV_ERROR_LIMIT, "it is longer than the limit of %d MB",
                       PV_MOST_GRID_BYTES / PV_MEGABYTE);
    if (memchr(text.data, 0, text.size))
        return pv_fail(err, PV_ERROR_DATA,
                       "this is neither a workbook nor text, as it holds NUL bytes");
    while (text.size - records->start >= 3 &&
           !memcmp(text.data + records->start, PV_BYTE_ORDER_MARK, 3))
        records->start += 3;
    return pv_records_peek(records, text.size, &whole->run, err);
}

static pv_status add_record(pv_grid *grid, const pv_record *record, pv_dialect dialect,
                            pv_buffer *scratch, pv_error *err) {
    uint32_t *width = PV_PUSH(&grid->arena, grid->widths, grid->width_count);
    if (!width) return pv_fail_memory(err);
    *width = (uint32_t)record->width;
    for (size_t i = 0; i < record->width; i++) {
        pv_grid_cell cell = {(uint32_t)grid->width_count, (uint32_t)i + 1,
                             pv_record_cell(record, i), PV_CELL_TEXT, 0};
        pv_buffer_clear(scratch);
        if (pv_cell_unquote(cell.text, scratch))
            cell.text = pv_buffer_view(scratch);
        else if (!dialect.unquoted)
            return pv_fail(err, PV_ERROR_DATA,
                           "cell %s: a quotation mark is out of place in `%s`; put the whole cell "
                           "in quotation marks, and double each one inside it",
                           pv_show_cell(cell.row, cell.column).text, pv_show_text(cell.text).text);
        if (cell.text.size) cell.text = pv_arena_text(&grid->arena, cell.text);
        PV_TRY(add_cell(grid, cell, err));
    }
    return scratch->failed || grid->arena.failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status split_text(pv_grid *grid, pv_piece *whole, const pv_header *headings,
                            pv_error *err) {
    const pv_reader_kernels *kernels = pv_reader_kernels_best();
    pv_csv_layout layout = {.dialect.delimiter = ',', .header = SIZE_MAX};
    PV_TRY(pv_csv_layout_seek(kernels, whole, 0, headings, 1, &layout, err));
    grid->delimiter = layout.dialect.delimiter;
    pv_record_walk walk;
    PV_TRY(pv_record_walk_start(kernels, layout.dialect, whole, &walk, err));
    for (pv_record record; pv_record_walk_next(&walk, &record);)
        PV_TRY(add_record(grid, &record, layout.dialect, &whole->scratch, err));
    if (!walk.unclosed) return PV_OK;
    return pv_fail(err, PV_ERROR_DATA, "row %zu: a quotation mark is never closed",
                   grid->width_count + 1);
}

pv_status pv_grid_read(pv_grid *grid, pv_text bytes, const pv_read_options *options,
                       const pv_header *headings, pv_error *err) {
    PV_TRY(pv_stream_open(NULL, bytes, &grid->stream, err));
    if (pv_may_be_workbook(pv_stream_head(grid->stream))) return read_sheet(grid, options, err);
    if (options->sheet)
        return pv_fail(err, PV_ERROR_USAGE, "it is no workbook, so it has no `sheet`");
    pv_records records = {0};
    pv_piece whole = {0};
    pv_status status = decode(grid, options, &records, &whole, err);
    if (status == PV_OK) status = split_text(grid, &whole, headings, err);
    pv_records_free(&records);
    pv_piece_free(&whole);
    return status;
}

bool pv_grid_hides(const pv_grid *grid, size_t row, size_t column) {
    const pv_areas *hidden = &grid->sheet.hidden;
    for (size_t i = 0; i < hidden->count; i++) {
        if (pv_area_holds(hidden->items[i], row, column)) return true;
    }
    return false;
}

void pv_grid_free(pv_grid *grid) {
    pv_worksheet_free(&grid->sheet);
    pv_stream_free(grid->stream);
    free(grid->cells);
    pv_arena_free(&grid->arena);
}
