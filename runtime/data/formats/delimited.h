// Walks the records and cells of delimited text.
#ifndef PV_DATA_DELIMITED_H
#define PV_DATA_DELIMITED_H

#include "runtime/data/format.h"

typedef struct pv_dialect {
    char delimiter;
    bool unquoted; // as in much TSV: a quotation mark is a character like any other
} pv_dialect;

// Cell i lies between places[i] and places[i + 1], neither included.
typedef struct pv_record {
    const char *text;
    const uint32_t *places;
    size_t width;
} pv_record;

typedef struct pv_record_walk {
    const char *text;
    const uint32_t *next, *last; // `*next` is the place before the next record
    size_t breaks, quotes;
    bool unclosed; // the text ends inside quotation marks
} pv_record_walk;

// Starts a walk over the piece's run, and leaves the places in the piece.
pv_status pv_record_walk_start(const pv_reader_kernels *kernels, pv_dialect dialect,
                               pv_piece *piece, pv_record_walk *out, pv_error *err);
bool pv_record_walk_next(pv_record_walk *walk, pv_record *out);

static inline pv_text pv_record_cell(const pv_record *record, size_t index) {
    uint32_t start = record->places[index] + 1;
    return (pv_text){record->text + start, record->places[index + 1] - start};
}

// Whether the cell holds only white space, in quotation marks or not.
bool pv_cell_is_blank(pv_text cell);
// One more than the position of the last cell that is not blank.
size_t pv_record_reach(const pv_record *record);
// Appends the cell without its quotation marks. False if they break RFC 4180.
bool pv_cell_unquote(pv_text cell, pv_buffer *out);

#endif
