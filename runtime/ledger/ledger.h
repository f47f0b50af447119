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

// What a row's id was answered before.
typedef struct pv_repeat {
    bool found;
    bool moved; // A batch rule moved it then, and still keeps the row from its own choice.
    int32_t outcome;
    pv_text decided;  // when, in UTC; NULL if that was in this call
    size_t first_row; // of the table, with that id
} pv_repeat;

// As pv_batch_solve, with the ledger's rows fixed before these. A row whose id it has gets the
// answer that it had, and those of its moves that still explain it.
// `repeats` has a zeroed place for each row. On success every answer is on disk, and after a
// failure none is.
pv_status pv_ledger_solve(const pv_ledger *ledger, size_t id_field, const pv_batch_problem *problem,
                          const pv_job *job, int32_t *labels, pv_repeat *repeats,
                          pv_batch_result *result, pv_error *err);

#endif
