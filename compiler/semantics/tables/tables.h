// The files of tables that rules name, and the reading of lookup tables and labels from them.
#ifndef PV_SEMANTICS_TABLES_H
#define PV_SEMANTICS_TABLES_H

#include "compiler/semantics/compiler.h"
#include "runtime/data/source.h"

// files.c. Each is false if there is a mistake, or memory runs out.
bool pv_table_options(pv_compiler *c, const pv_declaration *declaration, pv_read_options *out);
bool pv_read_table_file(pv_compiler *c, const pv_expr *path, pv_buffer *bytes);
// Adds the source that stands for a decision table.
bool pv_add_decision_source(pv_compiler *c, const pv_expr *path, const char *sheet,
                            pv_text content);

// lookup.c
pv_attribute pv_attribute_of(pv_compiler *c, const pv_input *input, pv_domain *domain);

// lookup_layout.c
// Whether the column's name follows a dot anywhere, as it must for a rule to read it.
bool pv_may_read_column(pv_compiler *c, pv_text key);
// As in data, the header is the line that names what is wanted, however wide a title above it is.
pv_status pv_find_header(pv_compiler *c, const char *table, pv_columns_syntax declared,
                         pv_source *source, pv_error *err);
// An empty row may only part groups of rows, but a footnote or a second table may follow it too.
// False if that makes a mistake.
bool pv_check_gaps(pv_compiler *c, const pv_expr *path, const pv_source *source,
                   const pv_fields *fields, const pv_table *table, bool names_labels);

// lookup_stored.c: fills an empty table from the stored program, whose tables have no files.
bool pv_restore_table(pv_compiler *c, const pv_declaration *declaration, pv_domain *labels,
                      pv_declared_table *table);

static inline pv_type pv_stored_type(pv_kind kind) {
    return kind == PV_KIND_TEXT   ? PV_TYPE_TEXT
           : kind == PV_KIND_LIST ? PV_TYPE_LIST
                                  : PV_TYPE_NUMBER;
}

// Empty for a missing cell, and for a list.
static inline pv_text pv_loaded_text(const pv_column *column, size_t row) {
    int32_t code = pv_column_codes(column)[row];
    return code < 0 || pv_stores_lists(column->dictionary) ? pv_text_of("")
                                                           : pv_column_entry(column, code);
}

#endif
