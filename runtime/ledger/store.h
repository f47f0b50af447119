// The ledger's file: its tables, and one transaction on it. docs/serving.md gives the format.
#ifndef PV_LEDGER_STORE_H
#define PV_LEDGER_STORE_H

#include <proviso/column.h>

#include "runtime/base/job.h"

typedef enum pv_query {
    PV_FIND_RULES,     // fingerprint: number, the release that counted its totals, columns
    PV_ADD_RULES,      // fingerprint, file, statements, columns
    PV_MARK_COUNTED,   // release, number
    PV_LIST_RULES,     // of those that decided a row: file, first use, columns
    PV_FIND_DECISION,  // id: prediction, the rules that moved it, cells, its rules' number, when
    PV_ADD_DECISION,   // id, prediction, the rules that moved it, cells, the number of its rules
    PV_LIST_DECISIONS, // prediction, cells
    PV_FIND_TOTAL,     // statement, group: total, remainder, size
    PV_SET_TOTAL,      // statement, group, total, remainder, size
    PV_LIST_HELD,      // statement, group: label
    PV_ADD_HELD,       // statement, group, label
    PV_QUERY_COUNT
} pv_query;

typedef struct pv_store pv_store;

// What becomes of a file that is not there.
typedef enum pv_access {
    PV_ACCESS_EXISTING, // That is an error.
    PV_ACCESS_MAKE,
    PV_ACCESS_TRY, // An empty ledger in memory stands in. For a transaction that is never
                   // committed.
} pv_access;

// Waits until no other has the file. Free `*out` whatever comes back.
pv_status pv_store_begin(const char *path, pv_access how, const pv_job *job, pv_store **out,
                         pv_error *err);
// Returns once the changes are on disk.
pv_status pv_store_commit(pv_store *store, pv_error *err);
// Undoes what was not committed.
void pv_store_free(pv_store *store);

// Runs a query as far as its first row, if it has one. `types` has a letter for each argument: `t`
// and `b` for a pv_text as text or as bytes, `i` for an int64_t, `d` for a double. Texts must last
// while its rows are read. `found` may be NULL.
pv_status pv_store_ask(pv_store *store, pv_query query, bool *found, pv_error *err,
                       const char *types, ...);
pv_status pv_store_next(pv_store *store, pv_query query, bool *found, pv_error *err);
// Cells of the query's current row. Text ends with a NUL, and lasts until the next row.
pv_text pv_store_text(const pv_store *store, pv_query query, int column);
double pv_store_number(const pv_store *store, pv_query query, int column);

pv_status pv_store_forget_totals(pv_store *store, pv_error *err);

#endif
