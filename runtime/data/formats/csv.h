// Delimited text: its records and cells, how a file of it is laid out, and its rows.
#ifndef PV_DATA_CSV_H
#define PV_DATA_CSV_H

#include "runtime/data/formats/tabular.h"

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

typedef struct pv_csv_layout {
    pv_dialect dialect;
    size_t header; // which record it is; in a file with none, which is the first row
    size_t width;  // cells in most records
} pv_csv_layout;

// What is known of a file before its layout is.
typedef struct pv_csv_hints {
    char delimiter; // or 0
    size_t named;   // names given for a file with no header, or 0
    bool untitled;  // the first record is the header
} pv_csv_hints;

pv_status pv_csv_layout_detect(const pv_reader_kernels *kernels, pv_piece *sample,
                               pv_csv_hints hints, pv_csv_layout *out, pv_error *err);
// Moves the layout's header to a record that has more of the names, and at least `least` of them.
pv_status pv_csv_layout_seek(const pv_reader_kernels *kernels, pv_piece *sample, char delimiter,
                             const pv_header *names, size_t least, pv_csv_layout *layout,
                             pv_error *err);

// What opening a file learns, and reading its rows needs.
typedef struct pv_csv {
    pv_dialect dialect;
    size_t most_width; // with the empty cells that may follow
    size_t usual_width;

    // To find the header anew:
    pv_csv_layout layout;
    char given_delimiter;
    size_t start, lines; // where the text begins, after any sep= line
} pv_csv;

pv_status pv_csv_split(const pv_source *source, pv_piece *piece, pv_error *err);

#endif
