// Warnings of what compiles, but would keep a rule from firing where its author meant it to.
#ifndef PV_SEMANTICS_SLIPS_H
#define PV_SEMANTICS_SLIPS_H

#include "compiler/semantics/compiler.h"
#include "compiler/semantics/slips/queries.h"

// Runs once the rules are lowered, and before anything unused is.
void pv_find_slips(pv_compiler *c);
bool pv_is_in_test(const pv_program *program, pv_place place);

// wording.c: what the text alone shows.
void pv_find_slips_in_wording(pv_compiler *c);
// bounds.c. Lowering notes each comparison of two numbers; `how` is never UNEQUAL.
void pv_note_bound(pv_compiler *c, const pv_expr *where, pv_expr_kind how, pv_value a, pv_value b);
void pv_find_slips_in_bounds(pv_compiler *c);
void pv_make_measure_queries(pv_compiler *c);
// vocabulary.c: texts that the rules, the tables and the declared items do not agree on.
void pv_find_slips_in_vocabulary(pv_compiler *c);

// queries.c. The last pass, which does nothing unless queries are wanted. Measures come first.
void pv_make_queries(pv_compiler *c);
// NULL once there are too many.
pv_rule_query *pv_add_query(pv_compiler *c, pv_rule_query query, pv_node_id condition,
                            pv_place place, const char *title);

#endif
