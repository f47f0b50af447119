// A model trained through its rules never learnt what they decide. When newer rules stand in for
// them, this finds the rows on which they allow what the former ones forbade.
#ifndef PV_DECIDE_FORMER_H
#define PV_DECIDE_FORMER_H

#include "runtime/decide/decide.h"

// One worker's. Starts as {0}.
typedef struct pv_former {
    pv_masker *masker;
    pv_arena arena;
    uint32_t *masks;
    uint8_t *bad;
    uint64_t loosened, first_loosened; // rows that allow more, and the first, from 1
} pv_former;

// Adds fields for the former rules' inputs that make no row bad. False if the data lacks any.
bool pv_former_add_fields(const pv_rules *former, const pv_source *source, pv_fields *fields);
// `columns` are those fields'.
pv_status pv_former_bind(pv_former *former, const pv_rules *rules, const pv_column *columns,
                         pv_error *err);
void pv_former_compare(pv_former *former, const pv_decisions *tile, size_t words);
void pv_former_free(pv_former *former);

#endif
