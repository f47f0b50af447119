// Batch rules across calls: a file of every decision so far, which later ones must fit beside.
#ifndef PV_LEDGER_LEDGER_H
#define PV_LEDGER_LEDGER_H

#include "runtime/batch/batch.h"

typedef struct pv_ledger {
    const char *path;
    const char *id; // the column that tells rows apart
    bool read_only; // Answers are worked out as ever, and none is recorded.
    pv_fingerprint rules;
    // A file that is gone after pv_ledger_prepare is not made again, for its limits would restart.
    bool prepared;
} pv_ledger;

// Refuses batch rules that no ledger can keep. Then makes the file, or brings its totals up to
// these rules, and fills in the rest. So a wrong file costs no reading, and a new one is there for
// the check that no output replaces it. It leaves nothing open, and so locks out no other process.
pv_status pv_ledger_prepare(pv_ledger *ledger, const pv_rules *rules, const pv_job *job,
                            pv_error *err);

// Returns the new field's position.
size_t pv_ledger_add_id(const pv_ledger *ledger, pv_fields *fields);

// As pv_batch_solve, with the ledger's rows fixed before these. A row whose id it has gets the
// answer that it had. On success every answer is on disk, and after a failure none is.
pv_status pv_ledger_solve(const pv_ledger *ledger, size_t id_field, const pv_batch_problem *problem,
                          const pv_job *job, int32_t *labels, pv_batch_result *result,
                          pv_error *err);

#endif
