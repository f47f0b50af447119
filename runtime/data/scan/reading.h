// One worker's reading of one field: a piece's cells become a column, and flaws become bad rows.
#ifndef PV_DATA_READING_H
#define PV_DATA_READING_H

#include "runtime/data/cells/dictionary.h"
#include "runtime/data/scan/plan.h"

// Keeps its memory from one piece to the next.
typedef struct pv_reading {
    const pv_source *source;
    const pv_binding *binding;
    const pv_input *input;
    pv_piece *piece;
    pv_column *column; // the result
    size_t heading;    // the source's column now being read
    pv_notation notation;

    pv_buffer values;
    pv_dictionary dictionary;
    struct pv_spelling_cache *cache;

    // For PV_FIELD_INFER. `type` is what this piece holds, and means nothing if it is `blank`.
    pv_input_type type;
    bool blank;
    // Each number or date as it was written, then a NUL, in case the column turns out to be text.
    // Nothing stands for the way that pv_print_number writes it, or for an empty cell.
    pv_buffer spellings;
    pv_problem *doubt; // a flaw that matters only if the column does not; NULL until there is one
} pv_reading;

// Reads the piece into `reading->column`.
pv_status pv_reading_run(pv_reading *reading, const pv_read_plan *plan, pv_error *err);
void pv_reading_free(pv_reading *reading);

// The column that a field gives when it has no rows.
pv_column pv_field_empty_column(const pv_field *field);

// For the files that read each type:

// Room for the column's values, which it points to. NULL when memory runs out.
void *pv_reading_room(pv_reading *reading, pv_storage storage);
// Views one of the binding's columns, and takes up its notation.
pv_status pv_reading_view(pv_reading *reading, const pv_read_plan *plan, size_t index, pv_view *out,
                          pv_error *err);
// Makes the row bad, or ends the reading, and says why.
void pv_reading_flaw(pv_reading *reading, size_t row, pv_flaw flaw, pv_text cell);
void pv_reading_explain(const pv_reading *reading, pv_flaw flaw, pv_text cell, pv_problem *problem);

// A missing or flawed cell gives NaN.
double pv_reading_number(pv_reading *reading, size_t row, pv_text cell);
void pv_reading_fill_numbers(pv_reading *reading, const pv_view *view, double *out);
// Points the column at the view's own doubles, if they need no change.
bool pv_reading_borrow_numbers(pv_reading *reading, const pv_view *view);
// Each returns false when memory runs out.
bool pv_reading_fill_codes(pv_reading *reading, const pv_cells *cells);
bool pv_reading_fill_texts(pv_reading *reading, const pv_cells *cells);
bool pv_reading_fill_inferred(pv_reading *reading, const pv_view *view);
pv_status pv_reading_fill_vectors(pv_reading *reading, const pv_read_plan *plan, pv_error *err);

#endif
