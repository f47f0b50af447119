// One transaction on a ledger, under one set of rules, and what its parts do with it.
#ifndef PV_LEDGER_TRANSACTION_H
#define PV_LEDGER_TRANSACTION_H

#include "runtime/batch/layout.h"
#include "runtime/data/cells/values.h"
#include "runtime/ledger/ledger.h"
#include "runtime/ledger/store.h"

typedef struct pv_transaction {
    const char *path;
    const pv_rules *rules;
    const pv_program *program;
    const pv_job *job;
    pv_store *store;
    int64_t rules_number;
    bool *counted; // by input: whether a batch rule reads it
    bool *kept;    // by input: whether the ledger keeps its cells, as it does if one ever did
    pv_values labels;
    pv_buffer scratch;
    pv_arena arena;
} pv_transaction;

// ---- transaction.c

// Afterwards the totals are those of these rules. Free it whatever comes back.
pv_status pv_transaction_begin(pv_transaction *txn, const pv_ledger *ledger, const pv_rules *rules,
                               const pv_job *job, pv_error *err);
void pv_transaction_free(pv_transaction *txn);
// The label or fallback that a stored prediction is under these rules.
pv_status pv_transaction_outcome(pv_transaction *txn, pv_text prediction, int32_t *outcome,
                                 pv_error *err);

// ---- cells.c

// Appends a row's kept cells as a JSON object, which reads back as the same cells.
void pv_transaction_add_cells(const pv_transaction *txn, const pv_table *table, size_t row,
                              pv_buffer *out);

// ---- totals.c

// What the ledger holds in each row's groups, for a pv_batch_problem. It lives in the arena.
pv_status pv_totals_find(pv_transaction *txn, const pv_layout *layout,
                         const pv_earlier *const *const **out, pv_error *err);
// Counts the rows that have a label.
pv_status pv_totals_add(pv_transaction *txn, const pv_layout *layout, const int32_t *labels,
                        pv_error *err);

// A row that was answered `given`, and would rather have `wanted`.
typedef struct pv_wish {
    size_t row;
    int32_t wanted, given;
    bool as_before; // The rules and its cells are those of then, so no room can have come free.
} pv_wish;

// Sets `*blocks` if the statement stands in the way of that, and otherwise leaves it.
pv_status pv_totals_block(pv_transaction *txn, const pv_layout *layout, size_t statement,
                          pv_wish wish, bool *blocks, pv_error *err);

#endif
