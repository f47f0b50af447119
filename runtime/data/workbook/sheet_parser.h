// Turns the elements of a sheet's XML into cells.
#ifndef PV_DATA_SHEET_PARSER_H
#define PV_DATA_SHEET_PARSER_H

#include "runtime/data/workbook/book.h"
#include "runtime/data/workbook/worksheet.h"

typedef enum pv_stored_as {
    PV_STORED_NUMBER,
    PV_STORED_SHARED_STRING,
    PV_STORED_STRING,
    PV_STORED_TRUTH,
    PV_STORED_ERROR,
    PV_STORED_ISO_DATE
} pv_stored_as;

// One pass over one sheet's XML.
typedef struct pv_sheet_parser {
    pv_xml_part part;
    const pv_book *book;
    pv_buffer xml; // unpacked, and not yet parsed
    pv_arena arena;
    pv_areas merged, hidden;
    pv_sheet_cell *cells;
    size_t count, whole, capacity; // the first `whole` are in rows that have ended
    pv_buffer text;                // of the cells, but for shared strings
    uint64_t shared_bytes;         // of the shared strings, each time that a cell has named one

    // The cell at hand:
    uint32_t row, column;
    bool in_cell, has_formula, has_value;
    pv_stored_as type;
    pv_cell_style style;
    pv_buffer value;
    pv_rich_text inline_text;
} pv_sheet_parser;

// Readies the parser, which may not move from then on. The caller opens its part.
void pv_sheet_parser_start(pv_sheet_parser *self, const pv_book *book);
void pv_sheet_parser_free(pv_sheet_parser *self);

#endif
