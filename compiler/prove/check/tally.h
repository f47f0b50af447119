// Limits as linear constraints on how many rows there are of each kind. Any data that obeys the
// limits solves the constraints, so if nothing solves them, no data can obey.
#ifndef PV_PROVE_CHECK_TALLY_H
#define PV_PROVE_CHECK_TALLY_H

#include "compiler/prove/prover.h"

typedef struct pv_tally_question {
    const pv_statement *const *statements; // all batch, or all `expect` on the same rows
    size_t count;
    const bool *rules; // only statements of these count, and their row statements too
    bool needs_rows;   // no share or mean may hold for want of rows
} pv_tally_question;

// PV_IMPOSSIBLE if no data of at least one row obeys. It uses the prover's `goals`.
pv_verdict pv_tally_solve(pv_prover *prover, const pv_tally_question *question, double deadline);

#endif
