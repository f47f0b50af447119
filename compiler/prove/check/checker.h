// What the parts of `check` share. Each part adds its findings; failures stick in the prover.
#ifndef PV_PROVE_CHECK_CHECKER_H
#define PV_PROVE_CHECK_CHECKER_H

#include "compiler/prove/prover.h"
#include "compiler/semantics/slips/queries.h"
#include "runtime/base/text.h"

typedef struct pv_checker {
    pv_prover prover;
    const pv_program *program;
    pv_diagnostics *diagnostics;
    pv_check_report *report;
    pv_queries queries;
    pv_rules *queried;   // the rules that hold them, or NULL
    bool *row_rules;     // those with a row statement
    bool *marked;        // by rule, for any part to use
    bool *never_allowed; // by label
} pv_checker;

typedef enum pv_example { PV_NO_ROW, PV_THE_ROW, PV_THE_BLANKED_ROW } pv_example;

// Returns the entry, for a hint, or NULL.
pv_diagnostic *pv_checker_say(pv_checker *checker, pv_level level, pv_place place,
                              pv_example example, const char *format, ...) PV_PRINTF(5, 6);
// As pv_prover_find with little effort, and counts the question if it stays open.
pv_sat pv_checker_ask(pv_checker *checker, pv_goal goal);
// Counts a question that was put to pv_prover_solve, unless the verdict settles it.
void pv_checker_count_if_open(pv_checker *checker, pv_sat verdict);
// Where the last of the marked rules stands.
pv_place pv_checker_place(const pv_checker *checker, const bool *marked);
// Flags the nodes that the marked rules use, until pv_prover_forget. NULL when memory runs out.
const bool *pv_checker_nodes_used(pv_checker *checker, const bool *marked);

void pv_check_hit_policies(pv_checker *checker);
// Whether a table's rule that some row must match is among these.
bool pv_is_a_table_gap(const pv_program *program, const bool *colliding);
// On the space's row: whether a table's row for `missing` matches, and one of these only may.
bool pv_table_rows_collide_on_unknown(pv_checker *checker, const bool *colliding);
// Whether a row of a table matches the blanked copy and not the row, as one with `missing` does.
bool pv_table_row_asks_for_absence(pv_checker *checker);
void pv_check_table_rows(pv_checker *checker);
void pv_check_totality(pv_checker *checker);
void pv_check_claims(pv_checker *checker);
void pv_check_orders(pv_checker *checker, const pv_rules *rules);
void pv_check_orders_beside_batches(pv_checker *checker);
void pv_check_limits(pv_checker *checker);
void pv_check_labels(pv_checker *checker);
void pv_check_rules(pv_checker *checker);
void pv_check_absences(pv_checker *checker);
void pv_check_parts(pv_checker *checker);
void pv_check_costs_matter(pv_checker *checker);

#endif
