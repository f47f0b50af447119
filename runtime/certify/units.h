// The parts of a data set that count as independent draws: its rows, or under batch rules the sets
// of rows that are labelled together.
#ifndef PV_CERTIFY_UNITS_H
#define PV_CERTIFY_UNITS_H

#include "runtime/batch/batch.h"

typedef struct pv_units {
    uint32_t *of; // each row's, or PV_NONE for one that is not counted
    uint32_t *sizes;
    size_t rows, count, largest;
} pv_units;

// A share that was measured, and a bound that the true one exceeds with probability at most delta.
typedef struct pv_share {
    uint64_t hits;
    double mean, upper; // of a unit's share of rows hit
} pv_share;

// Rows are together if any of the batches' rules join them. `counted` and `bad` have a byte a row.
pv_status pv_units_find(const pv_batch *batches, size_t batch_count, const uint8_t *counted,
                        const uint8_t *bad, pv_arena *arena, pv_units *out, pv_error *err);

// Clopper-Pearson where each unit is one row. Otherwise Hoeffding's bound in its relative-entropy
// form, which holds for any independent values from 0 to 1.
pv_share pv_units_share(const pv_units *units, const uint8_t *hit, double delta);

#endif
