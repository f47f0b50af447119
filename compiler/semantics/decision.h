// `decide`: a table is found in its file, copied into a source of its own, and lowered from there,
// a rule for each row. Stored rules hold that source, so they compile again without the file.
#ifndef PV_SEMANTICS_DECISION_H
#define PV_SEMANTICS_DECISION_H

#include "compiler/semantics/table_files.h"

typedef enum pv_heading_role {
    PV_HEADS_NOTHING, // that is known
    PV_HEADS_NOTES,
    PV_HEADS_TESTS,
    PV_HEADS_ALLOWED,
    PV_HEADS_FORBIDDEN,
    PV_HEADS_AVOIDED,
    PV_HEADS_NAMES,
    PV_HEADS_REASONS,
} pv_heading_role;

static inline bool pv_heads_labels(pv_heading_role role) {
    return role >= PV_HEADS_ALLOWED && role <= PV_HEADS_AVOIDED;
}

// What a cell's text does not show. It is known only where the file has just been read.
enum { PV_WAS_DATE = 1, PV_MAY_HAVE_THOUSANDS = 2, PV_IN_A_SHEET = 4 };

// decision_table.c. Sets `*symbol` to the input or `let` that the heading names, or to NULL.
pv_heading_role pv_read_heading(pv_compiler *c, pv_text heading, pv_symbol **symbol);

// decision_sheet.c. Fills in the table's `rows`, `width` and `cells`, and `*facts` with a byte for
// each of those cells. False if there is a mistake.
bool pv_read_decision_sheet(pv_compiler *c, const pv_declaration *decide, pv_decision_table *table,
                            uint8_t **facts);

// decision_cells.c
// Whether the cell is empty or a dash.
bool pv_is_any_cell(pv_text cell);
// A name or a text that stands at this place. NULL when memory runs out.
pv_expr *pv_cell_expr(pv_compiler *c, pv_expr_kind kind, pv_place place, pv_text text);
// The condition that the cell puts on its column's subject.
pv_value pv_lower_test_cell(pv_compiler *c, pv_place cell, pv_value subject, uint8_t facts);
// The labels that the cell lists, as a SET, or NULL.
pv_expr *pv_parse_label_cell(pv_compiler *c, pv_place cell);

#endif
