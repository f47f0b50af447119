// What a study's tallies show of a check's true value, if its rows were drawn independently and the
// model never saw them. Shares get Clopper-Pearson bounds, and means empirical Bernstein bounds.
#ifndef PV_OBJECTIVE_INTERVAL_H
#define PV_OBJECTIVE_INTERVAL_H

#include "runtime/objective/value.h"

// An end is infinite where nothing bounds it, as above a `worst`.
typedef struct pv_interval {
    double lower, upper;
} pv_interval;

// Holds the true value with probability at least 1 - delta, which is shared among its cells' ends.
pv_interval pv_check_interval(const pv_study *study, const pv_check *check, double delta);

// A one-sided bound, on the side that the limit is: had there been `growth` times the rows, with
// the same values. The groups of a gap or ratio are independent, so their bounds' widths add as
// squares (Newcombe's method), which is far tighter than sharing delta out. A `worst` is taken at
// its value.
double pv_check_bound(const pv_study *study, const pv_check *check, double delta, double growth);

// Roughly the standard error of a value.
double pv_cell_error(const pv_study *study, size_t cell);
double pv_check_error(const pv_study *study, const pv_check *check);

#endif
