// Opens a sheet as a table, and finds its header.
#include "runtime/data/formats/xlsx.h"

#include "runtime/data/limits.h"

// The first rows, among which the header is.
typedef struct survey {
    pv_xlsx_row rows[PV_MOST_SOUGHT];
    size_t count;
} survey;

static pv_status take_survey(const pv_source *source, survey *out, pv_error *err) {
    enum { ENOUGH_CELLS = 1 << 17 };
    pv_xlsx *self = source->state;
    out->count = 0;
    for (size_t cell = 0; out->count < PV_MOST_SOUGHT && cell < ENOUGH_CELLS;) {
        pv_xlsx_row *found = &out->rows[out->count];
        PV_TRY(pv_xlsx_next_row(self, &cell, found, err));
        if (!found->line) break;
        out->count += !pv_xlsx_is_comment(source, self, *found);
    }
    return PV_OK;
}

// A title that is merged across the table is still one cell.
static bool is_own(const pv_xlsx *self, size_t cell) {
    return !(self->sheet.cells[cell].marks & PV_CELL_MERGED) && pv_xlsx_text(self, cell).size;
}

static pv_outline outline_of(const pv_xlsx *self, pv_xlsx_row found) {
    pv_outline outline = {.number = found.line};
    for (size_t cell = found.first; cell < found.end; cell++) {
        if (!is_own(self, cell)) continue;
        outline.filled++;
        outline.reach = self->sheet.cells[cell].column;
        outline.has_numbers |= self->sheet.cells[cell].kind == PV_CELL_NUMBER;
    }
    return outline;
}

static size_t header_by_shape(const pv_xlsx *self, const survey *first) {
    pv_outline outlines[PV_MOST_SURVEYED];
    size_t count = first->count < PV_MOST_SURVEYED ? first->count : PV_MOST_SURVEYED;
    for (size_t i = 0; i < count; i++) {
        outlines[i] = outline_of(self, first->rows[i]);
        outlines[i].width = PV_MOST_SHEET_COLUMNS;
    }
    return pv_tabular_find_header(outlines, count, PV_MOST_SHEET_COLUMNS);
}

static pv_status adopt_header(pv_source *source, const survey *first, size_t index, pv_error *err) {
    pv_xlsx *self = source->state;
    pv_xlsx_row header = first->rows[index];
    pv_header_clear(&source->header);
    for (size_t cell = header.first; cell < header.end; cell++) {
        const pv_sheet_cell *name = &self->sheet.cells[cell];
        if (name->kind == PV_CELL_UNREADABLE)
            return pv_fail(err, PV_ERROR_DATA, "cell %s, in the header: %s cannot be read",
                           pv_show_cell(name->row, name->column).text,
                           pv_show_text(pv_xlsx_text(self, cell)).text);
        // A heading may be merged with the cell above it, but one that spans columns names one.
        bool repeats = cell > header.first && name->marks & PV_CELL_MERGED &&
                       name[-1].start == name->start && name[-1].size == name->size;
        if (!repeats)
            PV_TRY(
                pv_header_add(&source->header, pv_xlsx_text(self, cell), name->column - 1, 1, err));
    }
    source->width = self->sheet.cells[header.end - 1].column;
    source->title_lines = index;
    source->lines_before_rows = header.line;
    self->at = (pv_xlsx_cursor){header.end, header.line};
    return pv_tabular_explain_header(source, err);
}

// As in a delimited file, one --columns serves for sheets with and without their header.
static pv_status adopt_given_names(pv_source *source, const survey *first, pv_error *err) {
    pv_xlsx *self = source->state;
    pv_header *header = &source->header;
    size_t left = PV_MOST_SHEET_COLUMNS, repeated = 0;
    for (size_t i = 0; i < first->count; i++) {
        size_t column = self->sheet.cells[first->rows[i].first].column;
        if (column < left) left = column;
    }
    PV_TRY(pv_tabular_add_given_names(source, left - 1, err));
    pv_xlsx_row top = first->rows[0];
    for (size_t cell = top.first; cell < top.end; cell++) {
        ptrdiff_t named = pv_header_find(header, pv_xlsx_text(self, cell), &header->scratch);
        repeated +=
            named >= 0 && header->columns[named].position + 1 == self->sheet.cells[cell].column;
    }
    if (source->options.header_line || repeated == header->count)
        self->at = (pv_xlsx_cursor){top.end, top.line};
    else
        self->at = (pv_xlsx_cursor){top.first, top.line - 1};
    source->lines_before_rows = self->at.line;
    return PV_OK;
}

// Twice the names that the row has, and one more if the row below fits under it.
static size_t rank_header(pv_source *source, const survey *first, size_t index,
                          const pv_header *names) {
    const pv_xlsx *self = source->state;
    pv_xlsx_row found = first->rows[index];
    size_t count = 0;
    for (size_t cell = found.first; cell < found.end; cell++)
        count += pv_header_count_once(names, pv_xlsx_text(self, cell), index + 1,
                                      &source->header.scratch);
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
    pv_xlsx *self = source->state;
    PV_TRY(pv_tabular_prepare(source, fields, err));
    size_t first = source->options.first_data_line;
    if (!first) return pv_tabular_check_first_rows(source, err);
    if (first <= self->at.line) return PV_OK;
    self->area.top = (uint32_t)(first <= PV_MOST_SHEET_ROWS ? first : PV_MOST_SHEET_ROWS + 1);
    self->at.line = source->lines_before_rows = self->area.top - 1;
    return PV_OK;
}

static void release(void *state) {
    pv_xlsx *self = state;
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
                                     .take = pv_xlsx_take,
                                     .peek = pv_xlsx_peek,
                                     .split = pv_xlsx_split,
                                     .view = pv_tabular_view,
                                     .finish = pv_xlsx_finish,
                                     .release = release,
                                     .seek_header = seek_header};
    const pv_read_options *options = &source->options;
    pv_xlsx *self = source->state = PV_NEW(&source->arena, pv_xlsx, 1);
    if (!self) return pv_fail_memory(err);
    source->format = &format;
    *self = (pv_xlsx){.stream = source->stream, .area = area_of(options), .reads_on = true};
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
