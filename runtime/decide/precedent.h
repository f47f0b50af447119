// Rows that were decided before: by the ledger, by an earlier row with their id, or in `--fixed`.
#ifndef PV_DECIDE_PRECEDENT_H
#define PV_DECIDE_PRECEDENT_H

#include "runtime/decide/decide.h"

typedef enum pv_precedent_state {
    PV_PRECEDENT_NONE, // There is none, or the row is fixed in a group that no labelling obeys.
    PV_PRECEDENT_STANDS,
    PV_PRECEDENT_FORBIDDEN,    // by the row rules
    PV_PRECEDENT_CONTRADICTED, // The id has one answer, and the row is fixed to another.
    PV_PRECEDENT_UNANSWERED,   // An earlier row has the id, and got no answer.
} pv_precedent_state;

typedef struct pv_precedent {
    pv_precedent_state state;
    int32_t outcome;
    bool is_cause; // It explains the output, as the row's scores and the batch rules do not.
} pv_precedent;

pv_precedent pv_precedent_of(const pv_decisions *tile, size_t row);

// Null, or an object with the `state`, the `prediction`, and one of: when the ledger `decided` it,
// the earlier `row`, and the `column` that fixes it.
json_t *pv_precedent_json(const pv_decisions *tile, size_t row);

#endif
