// Which cuts stand for a check.
#ifndef PV_OBJECTIVE_CUTS_H
#define PV_OBJECTIVE_CUTS_H

#include "runtime/objective/lagrangian.h"

// With more groups than this, a gap's ends change from round to round. It is then met only as
// finely as a share is, and most of its cuts soon go idle.
enum { PV_MANY_GROUPS = 64 };

// Adds to the check's demand the cuts that the tallies call for. Check the study's arena.
void pv_cuts_find(pv_lagrangian *self, size_t number);

#endif
