// The linear relaxation of a matrix. Its prices bound every labelling's cost from below:
//   cost >= bound + the sum of the reduced costs of its choices
// That is worked out here from the prices alone, so it holds however roughly they were found.
#ifndef PV_BATCH_MIP_RELAX_H
#define PV_BATCH_MIP_RELAX_H

#include "runtime/batch/mip/coin.h"
#include "runtime/batch/mip/matrix.h"

// The caller gives each array its room.
typedef struct pv_relaxation {
    double bound;    // infinite if not even the relaxation has a solution
    double *prices;  // by row, none negative
    double *reduced; // by choice
    uint32_t *base;  // by unit: a choice, which together come near the relaxed solution
} pv_relaxation;

// Stops early at `until`, on the clock of pv_now. False when memory runs out.
bool pv_relax(const pv_coin *coin, const pv_matrix *matrix, double until, pv_relaxation *relaxed);

// Its method for many units and few rows. It sets `prices` and `base`.
bool pv_relax_by_blocks(const pv_coin *coin, const pv_matrix *matrix, double until,
                        pv_relaxation *relaxed, pv_arena *arena);
// The unit's cheapest choice under the prices. Adds its priced cost to `total`.
uint32_t pv_relax_respond(const pv_matrix *matrix, size_t unit, const double *prices,
                          double *total);
// What the rows and the ends add to the bound under these prices.
double pv_relax_offset(const pv_matrix *matrix, const double *prices);
// No labelling costs more.
double pv_relax_ceiling(const pv_matrix *matrix);

#endif
