// Divides a question about large decision tables into small ones.
#ifndef PV_PROVE_DECISION_SPLIT_H
#define PV_PROVE_DECISION_SPLIT_H

#include "compiler/prove/encode/encoder.h"

// Searches the rows that meet a formula, which implies the goal.
typedef pv_sat pv_region_search(void *context, pv_formula region);

// PV_UNDECIDED also where no table is large enough for this to pay.
pv_sat pv_split_and_search(pv_coder *coder, const pv_goal *goal, double deadline,
                           pv_region_search *search, void *context);

#endif
