// Works out the columns that the rules' `feature` lines derive from a table's inputs.
#ifndef PV_LEARN_ENCODING_DERIVER_H
#define PV_LEARN_ENCODING_DERIVER_H

#include "runtime/data/table.h"
#include "runtime/rules/rules.h"

// For one thread. It borrows the rules.
typedef struct pv_deriver pv_deriver;

pv_status pv_deriver_new(const pv_rules *rules, pv_deriver **out, pv_error *err);
// `fields` has the table's column for each input of the rules, or SIZE_MAX where no feature reads
// it. NULL means that the inputs come first. It allocates only for more than it has had before, and
// on a table of one row only for longer inputs.
pv_status pv_deriver_run(pv_deriver *deriver, const pv_table *table, const size_t *fields,
                         pv_error *err);
// The cells of a derived feature in a table's form, until the next run.
pv_column pv_deriver_cells(const pv_deriver *deriver, size_t feature);
// The most bytes that a text feature can have on inputs no longer than those so far.
size_t pv_deriver_longest(const pv_deriver *deriver, size_t feature);
void pv_deriver_free(pv_deriver *deriver);

#endif
