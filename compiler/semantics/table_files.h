// What lookup tables and decision tables share: the files that rules name.
#ifndef PV_SEMANTICS_TABLE_FILES_H
#define PV_SEMANTICS_TABLE_FILES_H

#include "compiler/semantics/compiler.h"
#include "runtime/data/source.h"

// tables.c: how to read the declaration's file. False if what it says has a mistake.
bool pv_table_options(pv_compiler *c, const pv_declaration *declaration, pv_read_options *out);

// files.c: adds the source that stands for a decision table. False when memory runs out.
bool pv_add_decision_source(pv_compiler *c, const pv_expr *path, const char *sheet,
                            pv_text content);

#endif
