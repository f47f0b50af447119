// Whether any data can meet some limits. To limits, two rows are alike if some few expressions have
// the same values on both. So the kinds of row are listed, and the limits become constraints on how
// many there are of each.
#ifndef PV_PROVE_CHECK_TALLY_H
#define PV_PROVE_CHECK_TALLY_H

#include "compiler/prove/prover.h"

typedef struct pv_tally_question {
    const pv_statement *const *statements; // all batch, or all `expect` on the same rows
    size_t count;
    const bool *rules; // only statements of these count, and their row statements too
    bool needs_rows;   // no share or mean may hold for want of rows
} pv_tally_question;

// tally.c. PV_UNSAT if no data of at least one row obeys. It uses the prover's `goals`.
pv_sat pv_tally_solve(pv_prover *prover, const pv_tally_question *question, double deadline);

// One value, NaN for unknown, unless the expression has too many to tell apart.
typedef struct pv_value_range {
    double low, high;
} pv_value_range;

// A kind of row.
typedef struct pv_row_kind {
    int32_t label; // of one such row
    const pv_value_range *traits;
} pv_row_kind;

// Starts as {0}, and lives in the prover's `goals`.
typedef struct pv_row_kinds {
    pv_node_id *nodes;
    size_t node_count;
    uint32_t *columns; // by node: 1 + its place in `nodes`, or 0
    bool by_label;     // rows with different labels are never alike
    bool fallbacks;    // rows with no allowed label count too
    pv_row_kind *items;
    size_t count;
} pv_row_kinds;

// row_kinds.c. Tells rows apart by this node too. Accepts PV_NONE.
void pv_row_kinds_watch(pv_prover *prover, pv_row_kinds *kinds, pv_node_id node);
// Of rows whose labels the marked rules allow, label by label. It may list too many, but never too
// few. False if there are too many to keep, or time ran out.
bool pv_row_kinds_list(pv_prover *prover, pv_row_kinds *kinds, const bool *rules, double deadline);

static inline pv_value_range pv_row_kind_trait(const pv_row_kinds *kinds, size_t kind,
                                               pv_node_id node) {
    return kinds->items[kind].traits[kinds->columns[node] - 1];
}

#endif
