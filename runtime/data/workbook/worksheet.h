// One sheet of a workbook, as the cells that hold something, streamed in the order of its rows.
// Messages give only the cause: the caller adds the file's name.
#ifndef PV_DATA_WORKSHEET_H
#define PV_DATA_WORKSHEET_H

#include "runtime/base/text.h"
#include "runtime/data/area.h"
#include "runtime/data/cells/cells.h"

enum {
    PV_CELL_STRUCK = 1, // in whole or in part
    PV_CELL_MERGED = 2, // a copy of the first cell of its merged range
    PV_CELL_SHARED = 4, // its text is one of the workbook's strings
};

typedef struct pv_sheet_cell {
    uint32_t row, column;
    uint32_t start, size; // of its text
    uint8_t kind;         // a pv_cell_kind
    uint8_t marks;
} pv_sheet_cell;

typedef struct pv_areas {
    pv_area *items;
    size_t count;
} pv_areas;

// Starts as {0}.
typedef struct pv_worksheet {
    const char *name;
    const char *others; // the other sheets' names, if it is in doubt which is meant
    pv_sheet_cell *cells;
    size_t count; // those of whole rows
    bool ended;
    double done; // from 0 to 1
    // Merged ranges follow the last row, so these are complete only at the end.
    pv_areas merged, hidden;
    struct pv_sheet_reader *reader;
} pv_worksheet;

struct pv_stream;

// Whether a file that begins so is a workbook, or another kind that only opening it can name.
bool pv_may_be_workbook(pv_text head);
// With no name it is the first sheet that holds something. `naming` says how the user would name a
// sheet. The stream must outlive the sheet, which the caller frees whatever the status.
pv_status pv_worksheet_open(pv_worksheet *sheet, struct pv_stream *stream, const char *name,
                            const char *naming, pv_error *err);
// For a sheet that a rule file names, where none may be in doubt. It is read whole, and each merged
// cell is copied to those that it covers.
pv_status pv_worksheet_load(pv_worksheet *sheet, struct pv_stream *stream, const char *name,
                            pv_error *err);
// Reads on until there are more cells than `count`, or no more to read.
pv_status pv_worksheet_read_past(pv_worksheet *sheet, size_t count, pv_error *err);

// Parsing takes most of the time, so whole rows can be cut from the XML for other threads to parse.
typedef struct pv_cutting {
    uint32_t after; // the row before its first
    uint32_t last;  // 0 where nothing could be cut, and reading must go on
} pv_cutting;

// Cuts the next rows, unless they pass `most_row`.
pv_status pv_worksheet_cut(pv_worksheet *sheet, size_t most_row, pv_buffer *xml, pv_cutting *out,
                           pv_error *err);
// Makes a sheet of them, which the caller frees whatever the status. Safe from many threads.
pv_status pv_worksheet_parse_cutting(const pv_worksheet *sheet, pv_text xml, pv_cutting rows,
                                     pv_worksheet *out, pv_error *err);

// Drops the first cells.
void pv_worksheet_forget(pv_worksheet *sheet, size_t count);
// It lasts until the sheet is next read.
pv_text pv_worksheet_text(const pv_worksheet *sheet, const pv_sheet_cell *cell);
void pv_worksheet_free(pv_worksheet *sheet);

#endif
