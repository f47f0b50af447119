// What delimited files and sheets share: a header somewhere near the top, and rows under it.
#ifndef PV_DATA_TABULAR_H
#define PV_DATA_TABULAR_H

#include "runtime/data/format.h"

enum { PV_MOST_SURVEYED = 200, PV_MOST_SOUGHT = 1000 }; // first rows: for a layout, for names

// A record that is not blank.
typedef struct pv_outline {
    size_t number, width, reach, filled;
    bool has_numbers, is_comment, misquoted;
} pv_outline;

// Which of these first records is the header, by their shapes alone. Most have `width` cells.
size_t pv_tabular_find_header(const pv_outline *records, size_t count, size_t width);

// Fills `names` with all that the fields' columns could be called.
pv_status pv_tabular_wanted_names(const pv_fields *fields, pv_header *names, pv_error *err);
// How many of the fields need a column, and how many of those have one.
size_t pv_tabular_count_needed(const pv_source *source, const pv_fields *fields, size_t *found);
// Adds the names that --columns gives, from a position on, and sets the source's width.
pv_status pv_tabular_add_given_names(pv_source *source, size_t position, pv_error *err);
// Sets the hint for a column that is not found, once the header has been read.
pv_status pv_tabular_explain_header(pv_source *source, pv_error *err);

// Settles what empty rows and unnamed columns mean to these fields, and checks --first-data-line.
pv_status pv_tabular_prepare(pv_source *source, const pv_fields *fields, pv_error *err);
// Refuses first rows that are more of the header, as surveys have.
pv_status pv_tabular_check_first_rows(pv_source *source, pv_error *err);
// For a piece that has been split: finds values in unnamed columns, and notes under the table.
void pv_tabular_check_piece(const pv_source *source, pv_piece *piece);
pv_status pv_tabular_view(const pv_source *source, pv_piece *piece, size_t column,
                          pv_cell_view *out, pv_error *err);

#endif
