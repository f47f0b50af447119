// The inside of a scan. A plan says from which columns each field is read. Each worker then has a
// reading of each field, in which a piece's cells become a column, and flaws become bad rows.
#ifndef PV_DATA_SCAN_H
#define PV_DATA_SCAN_H

#include "runtime/base/text.h"
#include "runtime/data/cells/values.h"
#include "runtime/data/format.h"

// Ways of writing a number or a moment that one column may not mix: as a percentage or not, in one
// currency or another, with a time zone or not.
typedef enum pv_trait { PV_TRAIT_SCALE, PV_TRAIT_CURRENCY, PV_TRAIT_ZONE, PV_TRAIT_COUNT } pv_trait;

typedef struct pv_style_use {
    uint64_t row;
    int style; // 0 where there has been none
} pv_style_use;

typedef struct pv_field_plan {
    pv_field wanted;                    // with any marks that the options add
    pv_style_use first[PV_TRAIT_COUNT]; // in the pieces numbered so far
    size_t *columns;                    // one, or a vector's several; none if the field is not read
    size_t column_count;
    pv_values values; // for a category or a `list of`
} pv_field_plan;

// Starts as {0}.
typedef struct pv_read_plan {
    pv_arena arena;
    pv_source *source;
    pv_field_plan *fields;
    size_t count;
    const pv_field_plan *first_moments; // the first `datetime` input seen to have a cell
    pv_notation *notations;             // for each of the source's columns
} pv_read_plan;

// The caller frees the plan, whatever the status.
pv_status pv_read_plan_make(pv_read_plan *plan, pv_source *source, const pv_fields *fields,
                            pv_error *err);
void pv_read_plan_free(pv_read_plan *plan);

// Fills `notations` from the options and the first rows.
pv_status pv_read_plan_detect_notation(pv_read_plan *plan, pv_error *err);

// Cells that read as PV_CODE_UNSEEN.
typedef struct pv_unseen {
    uint64_t count;
    pv_shown first;
} pv_unseen;

// Keeps its memory from one piece to the next.
typedef struct pv_reading {
    const pv_source *source;
    const pv_field_plan *field;
    const pv_input *input; // these two are the field's
    uint32_t flags;
    pv_piece *piece;
    pv_column *column; // the result
    size_t heading;    // the source's column now being read
    pv_notation notation;

    pv_buffer values;
    pv_names entries; // of the column's dictionary, which lies in `arena`
    pv_arena arena;
    struct pv_spelling_cache *cache;
    pv_unseen unseen;                       // since the last commit
    pv_style_use styles[PV_TRAIT_COUNT][2]; // the piece's first two styles
    bool has_symbols;                       // some number had more than digits and a mark

    // For PV_FIELD_INFER. `found` is what this piece holds, and means nothing if it is `blank`.
    // Dates are read as moments, until the load knows whether any is `timed`.
    pv_inferred found;
    bool blank, timed;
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
// Views one of the field's columns, and takes up its notation.
pv_status pv_reading_view(pv_reading *reading, const pv_read_plan *plan, size_t index,
                          pv_cell_view *out, pv_error *err);
// Makes the row bad, or ends the reading, and says why.
void pv_reading_flaw(pv_reading *reading, size_t row, pv_flaw flaw, pv_text cell);
void pv_reading_explain(const pv_reading *reading, pv_flaw flaw, pv_text cell, pv_problem *problem);

// The decimal mark of a cell.
static inline pv_mark pv_reading_mark(const pv_reading *reading, const pv_cells *cells,
                                      size_t row) {
    return pv_cell_kind_at(cells, row) == PV_CELL_TEXT ? reading->notation.mark : PV_MARK_POINT;
}

// Makes a flaw end the reading, unless an undeclared column turns out to be text. Returns where to
// say why, or NULL.
pv_problem *pv_reading_doubt(pv_reading *reading, size_t row);

// Notes the units of the cells that were read as `numbers`, and refuses a percentage where the
// input takes none.
void pv_reading_note_units(pv_reading *reading, const pv_cells *cells, double *numbers);
// Holds the piece's styles to those of the pieces before it, which have had their turn.
void pv_reading_compare_styles(pv_reading *reading, pv_read_plan *plan, size_t field,
                               uint64_t first_row);

// A date or a moment, as `type` says.
pv_flaw pv_reading_time(pv_reading *reading, size_t row, pv_text cell, pv_input_type type,
                        double *out);
// Each returns false when memory runs out.
bool pv_reading_fill_numbers(pv_reading *reading, const pv_cell_view *view);
bool pv_reading_fill_codes(pv_reading *reading, const pv_cells *cells);
bool pv_reading_fill_texts(pv_reading *reading, const pv_cells *cells);
bool pv_reading_fill_inferred(pv_reading *reading, const pv_cell_view *view);
pv_status pv_reading_fill_vectors(pv_reading *reading, const pv_read_plan *plan, pv_error *err);

// Every chunk that a scan hands out is the first member of one of these.
typedef struct pv_chunk {
    pv_table table;
    pv_reading *readings; // for each field
    pv_piece piece;
    uint64_t first_line; // lines of the file that come before the piece
} pv_chunk;

// Fills `err` with the problem and its place, and returns its status.
pv_status pv_chunk_report(const pv_chunk *chunk, const pv_source *source, const pv_problem *problem,
                          pv_error *err);

#endif
