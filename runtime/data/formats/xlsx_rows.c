// Writes a sheet's rows into pieces.
#include <stdatomic.h>

#include "runtime/data/formats/xlsx.h"
#include "runtime/data/limits.h"

enum { PIECE_BYTES = 1 << 18 };

bool pv_xlsx_is_comment(const pv_source *source, const pv_xlsx *self, pv_xlsx_row found) {
    const char *comment = source->options.comment;
    return comment && found.line != source->options.header_line &&
           pv_text_starts_with(pv_xlsx_text(self, found.first), comment);
}

pv_status pv_xlsx_next_row(pv_xlsx *self, size_t *cell, pv_xlsx_row *out, pv_error *err) {
    pv_worksheet *sheet = &self->sheet;
    for (*out = (pv_xlsx_row){0}; !out->line;) {
        if (*cell == sheet->count && self->reads_on)
            PV_TRY(pv_worksheet_read_past(sheet, *cell, err));
        if (*cell == sheet->count || sheet->cells[*cell].row > self->area.bottom) return PV_OK;
        for (size_t line = sheet->cells[*cell].row;
             *cell < sheet->count && sheet->cells[*cell].row == line; ++*cell) {
            if (!pv_area_holds(self->area, line, sheet->cells[*cell].column) ||
                !pv_xlsx_text(self, *cell).size)
                continue;
            *out = (pv_xlsx_row){line, out->line ? out->first : *cell, *cell + 1};
        }
    }
    return PV_OK;
}

static void refuse_cell(const pv_xlsx *self, size_t cell, pv_problem *problem, const char *why) {
    if (problem) problem->column = self->sheet.cells[cell].column;
    pv_problem_say(problem, ": `%s` %s", pv_show_text(pv_xlsx_text(self, cell)).text, why);
}

static void put_row(const pv_source *source, const pv_xlsx *self, pv_xlsx_row found,
                    pv_piece *piece) {
    pv_cell_writer *writer = &piece->rewritten;
    const pv_sheet_cell *cells = self->sheet.cells;
    size_t cell = found.first, start = writer->text.size;
    // Cells of white space do not make a row, but they are kept in one.
    while (cell && cells[cell - 1].row == found.line && cells[cell - 1].column >= self->area.left)
        cell--;
    for (size_t column = 1; column <= source->width; column++) {
        const pv_sheet_cell *next = found.end && cell < self->sheet.count ? &cells[cell] : NULL;
        if (!next || next->row != found.line || next->column != column) {
            pv_cell_writer_mark(writer, PV_CELL_TEXT);
            continue;
        }
        if (next->marks & PV_CELL_STRUCK && source->options.lookup && pv_xlsx_text(self, cell).size)
            refuse_cell(self, cell, pv_piece_halt(piece, piece->rows, PV_ERROR_DATA),
                        "is struck out; delete it, or take the line off it");
        if (writer->text.size - start > PV_MOST_ROW_BYTES) {
            pv_problem_say(pv_piece_halt(piece, piece->rows, PV_ERROR_LIMIT),
                           ": this row is longer than the limit of %d MB",
                           PV_MOST_ROW_BYTES / PV_MEGABYTE);
        } else {
            pv_text text = pv_worksheet_text(&self->sheet, next);
            pv_buffer_add(&writer->text, text.data, text.size);
        }
        pv_cell_writer_mark(writer, next->kind);
        cell++;
    }
    if (cell < found.end)
        refuse_cell(self, found.end - 1, pv_piece_spoil(piece, piece->rows),
                    source->options.columns ? "lies past the columns that --columns names"
                                            : "is in a column with no name; name it in the header");
}

// Writes rows from the cursor on, until there are so many, or about so many bytes.
static pv_status put_rows(const pv_source *source, pv_xlsx *self, pv_xlsx_cursor *at,
                          size_t most_rows, size_t most_bytes, pv_piece *piece, pv_error *err) {
    pv_cell_writer *writer = &piece->rewritten;
    if (most_rows > most_bytes / source->width) most_rows = most_bytes / source->width + 1;
    PV_TRY(pv_piece_begin(piece, most_rows, err));
    PV_TRY(pv_piece_reserve_starts(piece, most_rows, err));
    if (!pv_cell_writer_begin(writer, most_rows * source->width)) return pv_fail_memory(err);
    piece->starts_are_lines = true;
    piece->rows = piece->batch = 0;
    // In a lone column, an empty row is a missing value.
    bool keeps_empty =
        source->keeps_empty_rows || (source->header.count == 1 && !source->options.lookup);
    size_t first_line = at->line;
    while (piece->rows < most_rows && writer->text.size <= most_bytes) {
        size_t past = at->cell;
        pv_xlsx_row found;
        PV_TRY(pv_xlsx_next_row(self, &past, &found, err));
        size_t next = found.line ? found.line : self->through + 1;
        if (keeps_empty && at->line + 1 < next) {
            found = (pv_xlsx_row){.line = at->line + 1};
        } else {
            piece->empty_rows += next > at->line ? next - at->line - 1 : 0;
            if (source->options.lookup && next > at->line + 1) pv_piece_note_gap(piece);
            at->cell = past;
        }
        if (!found.line) break;
        at->line = found.line;
        if (found.end && pv_xlsx_is_comment(source, self, found)) continue;
        piece->starts[piece->rows] = (uint32_t)(found.line - first_line - 1);
        put_row(source, self, found, piece);
        piece->rows++;
    }
    const pv_worksheet *sheet = &self->sheet;
    piece->lines = (self->through ? self->through : at->line) - first_line;
    piece->last =
        !self->through &&
        (at->cell < sheet->count ? sheet->cells[at->cell].row > self->area.bottom : sheet->ended);
    return pv_cell_writer_end(writer, source->width, &piece->cells) ? PV_OK : pv_fail_memory(err);
}

// Empty cells and shared strings take no room in the file, so its size does not bound them.
static pv_status count_cells(pv_xlsx *self, const pv_piece *piece, pv_error *err) {
    self->cells += piece->rewritten.count;
    self->bytes += piece->rewritten.text.size;
    if (self->cells <= PV_MOST_SHEET_CELLS &&
        self->bytes / PV_MEGABYTE < PV_MOST_WORKBOOK_MEGABYTES)
        return PV_OK;
    return pv_fail(err, PV_ERROR_LIMIT,
                   "the table passes the limit of %s cells, or %d GB of text; save it as CSV",
                   pv_show_count(PV_MOST_SHEET_CELLS).text, PV_MOST_WORKBOOK_MEGABYTES >> 10);
}

// Leaves the next rows as XML, for `split` to parse. The piece's `batch` is then their last line.
static pv_status take_cutting(const pv_source *source, pv_piece *piece, pv_error *err) {
    pv_xlsx *self = source->state;
    size_t most_row = self->at.line + PIECE_BYTES / source->width;
    pv_cutting rows;
    PV_TRY(pv_worksheet_cut(&self->sheet,
                            most_row < self->area.bottom ? most_row : self->area.bottom,
                            &piece->run, &rows, err));
    if (!(piece->batch = rows.last)) return PV_OK;
    piece->first = rows.after;
    piece->lines = rows.last > self->at.line ? rows.last - self->at.line : 0;
    self->at.line += piece->lines;
    return PV_OK;
}

pv_status pv_xlsx_take(pv_source *source, size_t rows, pv_piece *piece, pv_error *err) {
    pv_xlsx *self = source->state;
    pv_worksheet *sheet = &self->sheet;
    self->reads_on = piece->ended = false;
    source->done = sheet->done;
    if (!source->options.lookup && 2 * self->at.cell >= sheet->count) {
        pv_worksheet_forget(sheet, self->at.cell);
        self->at.cell = 0;
    }
    if (!sheet->count && !sheet->ended) {
        PV_TRY(take_cutting(source, piece, err));
        if (piece->batch) return PV_OK;
        PV_TRY(pv_worksheet_read_past(sheet, 0, err));
    }
    PV_TRY(put_rows(source, self, &self->at, rows, PIECE_BYTES, piece, err));
    piece->ended = piece->last && !piece->lines;
    return count_cells(self, piece, err);
}

pv_status pv_xlsx_peek(pv_source *source, size_t size, pv_piece *piece, pv_error *err) {
    pv_xlsx *self = source->state;
    pv_xlsx_cursor at = self->at;
    return put_rows(source, self, &at, size, size, piece, err);
}

static pv_status parse_cutting(const pv_source *source, pv_piece *piece, pv_error *err) {
    pv_xlsx *whole = source->state, own = {.area = whole->area, .through = piece->batch};
    pv_cutting rows = {(uint32_t)piece->first, (uint32_t)piece->batch};
    pv_xlsx_cursor at = {.line = rows.last - piece->lines};
    pv_status status = pv_worksheet_parse_cutting(&whole->sheet, pv_buffer_view(&piece->run), rows,
                                                  &own.sheet, err);
    if (status == PV_OK)
        status = put_rows(source, &own, &at, piece->lines + 1, SIZE_MAX, piece, err);
    pv_worksheet_free(&own.sheet);
    return status == PV_OK ? count_cells(whole, piece, err) : status;
}

pv_status pv_xlsx_split(const pv_source *source, pv_piece *piece, pv_error *err) {
    if (piece->batch) PV_TRY(parse_cutting(source, piece, err));
    pv_tabular_check_piece(source, piece);
    return PV_OK;
}

// Only now is it known which cells were merged. Those that a range covers were read as blank, which
// is a missing value and so fails safe, except in a list that must be there.
static pv_status check_merged(const pv_source *source, const pv_field *field, const pv_job *job,
                              pv_error *err) {
    const pv_xlsx *self = source->state;
    ptrdiff_t found = pv_source_find(source, field->input.header);
    if (found < 0 || field->flags & PV_FIELD_SKIP) return PV_OK;
    size_t column = source->header.columns[found].position + 1;
    for (size_t i = 0; i < self->sheet.merged.count; i++) {
        pv_area area = self->sheet.merged.items[i];
        bool covers = column == area.left ? area.bottom > area.top
                                          : column > area.left && column <= area.right;
        if (!covers || area.bottom <= source->lines_before_rows || area.top > self->at.line)
            continue;
        pv_error_set(err, PV_ERROR_DATA,
                     "%s: cells %s:%s are merged, so only the first gives `%s` a value; unmerge "
                     "them, and fill each",
                     source->name, pv_show_cell(area.top, area.left).text,
                     pv_show_cell(area.bottom, area.right).text,
                     pv_show_text(pv_text_of(field->input.header)).text);
        if (field->input.type == PV_INPUT_LIST && pv_blank_is_empty(&field->input))
            return err->status;
        pv_job_remark(job, PV_LEVEL_WARNING, "%s", err->message);
        break;
    }
    return PV_OK;
}

pv_status pv_xlsx_finish(pv_source *source, const pv_fields *fields, const pv_job *job,
                         pv_error *err) {
    pv_xlsx *self = source->state;
    pv_worksheet *sheet = &self->sheet;
    if (source->options.lookup) return PV_OK;
    while (!sheet->ended) {
        pv_worksheet_forget(sheet, sheet->count);
        PV_TRY(pv_fail_in(source->name, pv_worksheet_read_past(sheet, 0, err), err));
    }
    if (sheet->others)
        pv_job_remark(job, PV_LEVEL_WARNING, "%s: read only the first sheet, `%s`, and not %s%s",
                      source->name, pv_show_text(pv_text_of(sheet->name)).text, sheet->others,
                      source->options.bare ? "; FILE:SHEET says which is meant"
                                           : "; --sheet NAME says which is meant");
    for (size_t i = 0; i < fields->count; i++)
        PV_TRY(check_merged(source, &fields->items[i], job, err));
    return PV_OK;
}

pv_shown pv_xlsx_cell_name(const pv_source *source, size_t row, size_t column) {
    pv_xlsx_row found = {0};
    pv_error never;
    for (size_t cell = 0, passed = 0; passed <= row;
         passed += found.line > source->lines_before_rows) {
        if (pv_xlsx_next_row(source->state, &cell, &found, &never) != PV_OK || !found.line) break;
    }
    return pv_show_cell(found.line, source->header.columns[column].position + 1);
}
