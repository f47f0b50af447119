// A sheet as a table. It has the header, rows and options that its CSV would have, where a line is
// a row of the sheet, but each cell keeps its type.
#ifndef PV_DATA_XLSX_H
#define PV_DATA_XLSX_H

#include "runtime/data/formats/tabular.h"
#include "runtime/data/workbook/worksheet.h"

typedef struct pv_xlsx_cursor {
    size_t cell; // the next to look at
    size_t line; // the last that has been passed
} pv_xlsx_cursor;

typedef struct pv_xlsx {
    pv_stream *stream;
    pv_worksheet sheet;
    pv_area area; // in which the table lies
    pv_xlsx_cursor at;
    bool reads_on;                 // where its cells run out, as it must until the rows are taken
    size_t through;                // the line that a cutting reaches, or 0
    _Atomic uint64_t cells, bytes; // that have been read
} pv_xlsx;

// The cells of one row that lie in the table's area, from the first that is not blank to the last.
typedef struct pv_xlsx_row {
    size_t line; // 0 where there are no more
    size_t first, end;
} pv_xlsx_row;

static inline pv_text pv_xlsx_text(const pv_xlsx *self, size_t cell) {
    return pv_unicode_trim(pv_worksheet_text(&self->sheet, &self->sheet.cells[cell]));
}

bool pv_xlsx_is_comment(const pv_source *source, const pv_xlsx *self, pv_xlsx_row found);
// The next row that is not blank, from `*cell` on, which then moves past it.
pv_status pv_xlsx_next_row(pv_xlsx *self, size_t *cell, pv_xlsx_row *out, pv_error *err);

// The members of its pv_format that read rows.
pv_status pv_xlsx_take(pv_source *source, size_t rows, pv_piece *piece, pv_error *err);
pv_status pv_xlsx_peek(pv_source *source, size_t size, pv_piece *piece, pv_error *err);
pv_status pv_xlsx_split(const pv_source *source, pv_piece *piece, pv_error *err);
pv_status pv_xlsx_finish(pv_source *source, const pv_fields *fields, const pv_job *job,
                         pv_error *err);

#endif
