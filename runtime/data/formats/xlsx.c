// A sheet as a table. It has the header, rows and options that its CSV would have, where a line is
// a row of the sheet, but each cell keeps its type.
#include <stdatomic.h>

#include "runtime/base/memory.h"
#include "runtime/data/formats/tabular.h"
#include "runtime/data/limits.h"
#include "runtime/data/workbook/worksheet.h"

enum { PIECE_BYTES = 1 << 18 };

typedef struct cursor {
    size_t cell; // the next to look at
    size_t line; // the last that has been passed
} cursor;

typedef struct xlsx {
    pv_stream *stream;
    pv_worksheet sheet;
    pv_area area; // in which the table lies
    cursor at;
    bool reads_on;                 // where its cells run out, as it must until the rows are taken
    size_t through;                // the line that a cutting reaches, or 0
    _Atomic uint64_t cells, bytes; // that have been read
} xlsx;

// The cells of one row that lie in the table's area, from the first that is not blank to the last.
typedef struct sheet_row {
    size_t line; // 0 where there are no more
    size_t first, end;
} sheet_row;

static pv_text trimmed(const xlsx *self, size_t cell) {
    return pv_unicode_trim(pv_worksheet_text(&self->sheet, &self->sheet.cells[cell]));
}

static bool is_comment(const pv_source *source, const xlsx *self, sheet_row found) {
    const char *comment = source->options.comment;
    pv_text first = trimmed(self, found.first);
    return comment && found.line != source->options.header_line && first.size >= strlen(comment) &&
           !memcmp(first.data, comment, strlen(comment));
}

// The next row that is not blank, from `*cell` on, which then moves past it.
static pv_status next_row(xlsx *self, size_t *cell, sheet_row *out, pv_error *err) {
    pv_worksheet *sheet = &self->sheet;
    for (*out = (sheet_row){0}; !out->line;) {
        if (*cell == sheet->count && self->reads_on)
            PV_TRY(pv_worksheet_read_past(sheet, *cell, err));
        if (*cell == sheet->count || sheet->cells[*cell].row > self->area.bottom) return PV_OK;
        for (size_t line = sheet->cells[*cell].row;
             *cell < sheet->count && sheet->cells[*cell].row == line; ++*cell) {
            if (!pv_area_holds(self->area, line, sheet->cells[*cell].column) ||
                !trimmed(self, *cell).size)
                continue;
            *out = (sheet_row){line, out->line ? out->first : *cell, *cell + 1};
        }
    }
    return PV_OK;
}

// The first rows, among which the header is.
typedef struct survey {
    sheet_row rows[PV_MOST_SOUGHT];
    size_t count;
} survey;

static pv_status take_survey(const pv_source *source, survey *out, pv_error *err) {
    enum { ENOUGH_CELLS = 1 << 17 };
    xlsx *self = source->state;
    out->count = 0;
    for (size_t cell = 0; out->count < PV_MOST_SOUGHT && cell < ENOUGH_CELLS;) {
        sheet_row *found = &out->rows[out->count];
        PV_TRY(next_row(self, &cell, found, err));
        if (!found->line) break;
        out->count += !is_comment(source, self, *found);
    }
    return PV_OK;
}

// A title that is merged across the table is still one cell.
static bool is_own(const xlsx *self, size_t cell) {
    return !(self->sheet.cells[cell].marks & PV_CELL_MERGED) && trimmed(self, cell).size;
}

static pv_outline outline_of(const xlsx *self, sheet_row found) {
    pv_outline outline = {.number = found.line};
    for (size_t cell = found.first; cell < found.end; cell++) {
        if (!is_own(self, cell)) continue;
        outline.filled++;
        outline.reach = self->sheet.cells[cell].column;
        outline.has_numbers |= self->sheet.cells[cell].kind == PV_CELL_NUMBER;
    }
    return outline;
}

static size_t header_by_shape(const xlsx *self, const survey *first) {
    pv_outline outlines[PV_MOST_SURVEYED];
    size_t count = first->count < PV_MOST_SURVEYED ? first->count : PV_MOST_SURVEYED;
    for (size_t i = 0; i < count; i++) {
        outlines[i] = outline_of(self, first->rows[i]);
        outlines[i].width = PV_MOST_SHEET_COLUMNS;
    }
    return pv_tabular_find_header(outlines, count, PV_MOST_SHEET_COLUMNS);
}

static pv_status adopt_header(pv_source *source, const survey *first, size_t index, pv_error *err) {
    xlsx *self = source->state;
    sheet_row header = first->rows[index];
    pv_header_clear(&source->header);
    for (size_t cell = header.first; cell < header.end; cell++) {
        const pv_sheet_cell *name = &self->sheet.cells[cell];
        if (name->kind == PV_CELL_UNREADABLE)
            return pv_fail(err, PV_ERROR_DATA, "cell %s, in the header: %s cannot be read",
                           pv_show_cell(name->row, name->column).text,
                           pv_show_text(trimmed(self, cell)).text);
        // A heading may be merged with the cell above it, but one that spans columns names one.
        bool repeats = cell > header.first && name->marks & PV_CELL_MERGED &&
                       name[-1].start == name->start && name[-1].size == name->size;
        if (!repeats)
            PV_TRY(pv_header_add(&source->header, trimmed(self, cell), name->column - 1, 1, err));
    }
    source->width = self->sheet.cells[header.end - 1].column;
    source->title_lines = index;
    source->lines_before_rows = header.line;
    self->at = (cursor){header.end, header.line};
    return pv_tabular_explain_header(source, err);
}

// As in a delimited file, one --columns serves for sheets with and without their header.
static pv_status adopt_given_names(pv_source *source, const survey *first, pv_error *err) {
    xlsx *self = source->state;
    pv_header *header = &source->header;
    size_t left = PV_MOST_SHEET_COLUMNS, repeated = 0;
    for (size_t i = 0; i < first->count; i++) {
        size_t column = self->sheet.cells[first->rows[i].first].column;
        if (column < left) left = column;
    }
    PV_TRY(pv_tabular_add_given_names(source, left - 1, err));
    sheet_row top = first->rows[0];
    for (size_t cell = top.first; cell < top.end; cell++) {
        ptrdiff_t named = pv_header_find(header, trimmed(self, cell), &header->scratch);
        repeated +=
            named >= 0 && header->columns[named].position + 1 == self->sheet.cells[cell].column;
    }
    if (source->options.header_line || repeated == header->count)
        self->at = (cursor){top.end, top.line};
    else
        self->at = (cursor){top.first, top.line - 1};
    source->lines_before_rows = self->at.line;
    return PV_OK;
}

// Twice the names that the row has, and one more if the row below fits under it.
static size_t rank_header(pv_source *source, const survey *first, size_t index,
                          const pv_header *names) {
    const xlsx *self = source->state;
    sheet_row found = first->rows[index];
    size_t count = 0;
    for (size_t cell = found.first; cell < found.end; cell++)
        count +=
            pv_header_count_once(names, trimmed(self, cell), index + 1, &source->header.scratch);
    bool fits = index + 1 == first->count ||
                outline_of(self, first->rows[index + 1]).reach <= outline_of(self, found).reach;
    return 2 * count + (count && fits);
}

static pv_status seek_header(pv_source *source, const pv_fields *fields, pv_error *err) {
    pv_header names = {0};
    survey first;
    pv_status status = pv_tabular_wanted_names(fields, &names, err);
    if (status == PV_OK) status = take_survey(source, &first, err);
    size_t found, least = pv_tabular_count_needed(source, fields, &found) / 2 + 1;
    size_t best = source->title_lines, best_rank = 2 * least - 1;
    for (size_t i = 0; status == PV_OK && i < first.count; i++) {
        size_t rank = rank_header(source, &first, i, &names);
        if (rank + (i == source->title_lines && rank >= 2 * least) <= best_rank) continue;
        best = i;
        best_rank = rank;
    }
    pv_header_free(&names);
    return status == PV_OK ? adopt_header(source, &first, best, err) : status;
}

static pv_status prepare(pv_source *source, const pv_fields *fields, pv_error *err) {
    xlsx *self = source->state;
    PV_TRY(pv_tabular_prepare(source, fields, err));
    size_t first = source->options.first_data_line;
    if (!first) return pv_tabular_check_first_rows(source, err);
    if (first <= self->at.line) return PV_OK;
    self->area.top = (uint32_t)(first <= PV_MOST_SHEET_ROWS ? first : PV_MOST_SHEET_ROWS + 1);
    self->at.line = source->lines_before_rows = self->area.top - 1;
    return PV_OK;
}

static void refuse_cell(const xlsx *self, size_t cell, pv_problem *problem, const char *why) {
    if (problem) problem->column = self->sheet.cells[cell].column;
    pv_problem_say(problem, ": `%s` %s", pv_show_text(trimmed(self, cell)).text, why);
}

static void put_row(const pv_source *source, const xlsx *self, sheet_row found, pv_piece *piece) {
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
        if (next->marks & PV_CELL_STRUCK && source->options.lookup && trimmed(self, cell).size)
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
static pv_status put_rows(const pv_source *source, xlsx *self, cursor *at, size_t most_rows,
                          size_t most_bytes, pv_piece *piece, pv_error *err) {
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
        sheet_row found;
        PV_TRY(next_row(self, &past, &found, err));
        size_t next = found.line ? found.line : self->through + 1;
        if (keeps_empty && at->line + 1 < next) {
            found = (sheet_row){.line = at->line + 1};
        } else {
            piece->empty_rows += next > at->line ? next - at->line - 1 : 0;
            if (source->options.lookup && next > at->line + 1) pv_piece_note_gap(piece);
            at->cell = past;
        }
        if (!found.line) break;
        at->line = found.line;
        if (found.end && is_comment(source, self, found)) continue;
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
static pv_status count_cells(xlsx *self, const pv_piece *piece, pv_error *err) {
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
    xlsx *self = source->state;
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

static pv_status take(pv_source *source, size_t rows, pv_piece *piece, pv_error *err) {
    xlsx *self = source->state;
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

static pv_status peek(pv_source *source, size_t size, pv_piece *piece, pv_error *err) {
    xlsx *self = source->state;
    cursor at = self->at;
    return put_rows(source, self, &at, size, size, piece, err);
}

static pv_status parse_cutting(const pv_source *source, pv_piece *piece, pv_error *err) {
    xlsx *whole = source->state, own = {.area = whole->area, .through = piece->batch};
    pv_cutting rows = {(uint32_t)piece->first, (uint32_t)piece->batch};
    cursor at = {.line = rows.last - piece->lines};
    pv_status status = pv_worksheet_parse_cutting(&whole->sheet, pv_buffer_view(&piece->run), rows,
                                                  &own.sheet, err);
    if (status == PV_OK)
        status = put_rows(source, &own, &at, piece->lines + 1, SIZE_MAX, piece, err);
    pv_worksheet_free(&own.sheet);
    return status == PV_OK ? count_cells(whole, piece, err) : status;
}

static pv_status split(const pv_source *source, pv_piece *piece, pv_error *err) {
    if (piece->batch) PV_TRY(parse_cutting(source, piece, err));
    pv_tabular_check_piece(source, piece);
    return PV_OK;
}

// Only now is it known which cells were merged. Those that a range covers were read as blank, which
// is a missing value and so fails safe, except in a list that must be there.
static pv_status check_merged(const pv_source *source, const pv_field *field, const pv_job *job,
                              pv_error *err) {
    const xlsx *self = source->state;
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

static pv_status finish(pv_source *source, const pv_fields *fields, const pv_job *job,
                        pv_error *err) {
    xlsx *self = source->state;
    pv_worksheet *sheet = &self->sheet;
    if (source->options.lookup) return PV_OK;
    while (!sheet->ended) {
        pv_worksheet_forget(sheet, sheet->count);
        pv_status status = pv_worksheet_read_past(sheet, 0, err);
        if (status != PV_OK && status != PV_ERROR_MEMORY)
            pv_error_prefix(err, "%s: ", source->name);
        PV_TRY(status);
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
    sheet_row found = {0};
    pv_error never;
    for (size_t cell = 0, passed = 0; passed <= row;
         passed += found.line > source->lines_before_rows) {
        if (next_row(source->state, &cell, &found, &never) != PV_OK || !found.line) break;
    }
    return pv_show_cell(found.line, source->header.columns[column].position + 1);
}

static void release(void *state) {
    xlsx *self = state;
    pv_worksheet_free(&self->sheet);
    pv_stream_free(self->stream);
}

static pv_area area_of(const pv_read_options *options) {
    pv_area area = options->range.top ? options->range
                                      : (pv_area){1, 1, PV_MOST_SHEET_ROWS, PV_MOST_SHEET_COLUMNS};
    size_t top =
        options->header_line || !options->columns ? options->header_line : options->first_data_line;
    if (top) area.top = (uint32_t)(top <= area.bottom ? top : area.bottom + 1);
    if (options->last_data_line && options->last_data_line < area.bottom)
        area.bottom = (uint32_t)options->last_data_line;
    return area;
}

pv_status pv_xlsx_open(pv_source *source, pv_error *err) {
    static const pv_format format = {.prepare = prepare,
                                     .take = take,
                                     .peek = peek,
                                     .split = split,
                                     .view = pv_tabular_view,
                                     .finish = finish,
                                     .release = release,
                                     .seek_header = seek_header};
    const pv_read_options *options = &source->options;
    xlsx *self = source->state = PV_NEW(&source->arena, xlsx, 1);
    if (!self) return pv_fail_memory(err);
    source->format = &format;
    *self = (xlsx){.stream = source->stream, .area = area_of(options), .reads_on = true};
    source->stream = NULL;
    if (options->lookup) {
        PV_TRY(pv_worksheet_load(&self->sheet, self->stream, options->sheet, err));
    } else {
        PV_TRY(pv_worksheet_open(&self->sheet, self->stream, options->sheet,
                                 options->bare ? "FILE:SHEET" : "--sheet NAME", err));
    }
    source->sheet = self->sheet.name;
    source->other_sheets = self->sheet.others;
    survey first;
    PV_TRY(take_survey(source, &first, err));
    if (!first.count)
        return pv_fail(err, PV_ERROR_DATA, "the sheet `%s` is empty%s, so it has no header",
                       pv_show_text(pv_text_of(source->sheet)).text,
                       options->range.top   ? " in that range"
                       : self->area.top > 1 ? " from that line on"
                                            : "");
    if (options->columns) return adopt_given_names(source, &first, err);
    return adopt_header(source, &first, options->header_line ? 0 : header_by_shape(self, &first),
                        err);
}
