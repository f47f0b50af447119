// Puts a freshly written cap into the form that the solvers expect.
#ifndef PV_BATCH_MODEL_TIDY_H
#define PV_BATCH_MODEL_TIDY_H

#include "runtime/batch/model/part.h"

// Sorts and combines its entries, and scales it to whole numbers if it can. With `strict` the total
// had to be below `most`; with `exact` it has only counts and shares. Returns false if no labelling
// can break the cap.
bool pv_cap_tidy(pv_cap *cap, const uint32_t *type_sizes, bool strict, bool exact);

#endif
