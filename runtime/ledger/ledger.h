// Batch rules across calls: a file of every decision so far, which later ones must fit beside.
#ifndef PV_LEDGER_LEDGER_H
#define PV_LEDGER_LEDGER_H

#include "runtime/batch/batch.h"

typedef struct pv_ledger {
    const char *path;
    const char *id; // the column that tells rows apart
    pv_fingerprint rules;
    bool
        prepared; // A file that is gone after that is not made again, for its limits would restart.
} pv_ledger;

// Refuses batch rules that no ledger can keep. Then makes the file, or brings its totals up to
// these rules, and fills in the rest. It leaves nothing open.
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
