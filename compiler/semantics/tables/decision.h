// `decide`: a table is found in its file, copied into a source of its own, and lowered from there,
// a rule for each row. Stored rules hold that source, so they compile again without the file.
#ifndef PV_SEMANTICS_DECISION_H
#define PV_SEMANTICS_DECISION_H

#include "compiler/semantics/tables/tables.h"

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

// The headings that have a meaning of their own, beside the labels' column.
typedef struct pv_heading_word {
    const char *word;
    pv_heading_role role;
} pv_heading_word;

extern const pv_heading_word pv_heading_words[5];

// decision.c. Sets `*symbol` to the input or `let` that the heading names, or to NULL.
pv_heading_role pv_read_heading(pv_compiler *c, pv_text heading, pv_symbol **symbol);

// decision_layout.c. Fills in the table's `rows`, `width` and `cells`, and `*facts` with a byte for
// each of those cells. False if there is a mistake.
bool pv_read_decision_sheet(pv_compiler *c, const pv_declaration *decide, pv_decision_table *table,
                            uint8_t **facts);

// decision_cells.c
// The condition that the cell puts on its column's subject.
pv_value pv_lower_test_cell(pv_compiler *c, pv_place cell, pv_value subject, uint8_t facts);
// The labels that the cell lists, as a SET, or NULL.
pv_expr *pv_parse_label_cell(pv_compiler *c, pv_place cell);

// decision_text.c. Parts come back trimmed.
// Whether the cell is empty or a dash.
bool pv_is_any_cell(pv_text cell);
// Each takes that off the text, if it is there. `start` is in lower case, and matches either.
bool pv_strip_start(pv_text *text, const char *start);
bool pv_strip_end(pv_text *text, const char *end);
// Of the quotation mark there, which a spreadsheet may have curled; or 0.
size_t pv_quote_size(const char *at, const char *end);
// Cuts the text at the word, if it has that outside quotes. `rest` then follows it, and is
// otherwise NULL.
pv_text pv_cut_at(pv_text text, const char *word, pv_text *rest);
// How to mend a bare text that could be meant as more than that, or NULL. `listed` is under a list.
const char *pv_doubt_text(pv_text part, bool listed);
// 1,000 or 1,5 would pass for two values. `whole` is under whole numbers.
bool pv_has_comma_in_a_number(pv_text tests, bool whole);

#endif
