// Training for limits that hold on new rows, and not only on those that were fitted.
#ifndef PV_TRAIN_CONFIDENCE_H
#define PV_TRAIN_CONFIDENCE_H

#include "runtime/train/search.h"

// The shares of rows that are set aside.
#define PV_STEERING_SHARE 0.15
#define PV_VERDICT_SHARE 0.35

// What the verdict's rows show of one check.
typedef struct pv_verdict {
    double value, bound;
    size_t rows;
    bool shown; // the bound meets the limit
} pv_verdict;

// Tightens the limits of a search that has started, and runs it. Fills a verdict for each check,
// and leaves the study with the best model's tallies over all rows.
pv_status pv_search_confidently(pv_search *search, double confidence, pv_verdict *verdicts,
                                pv_error *err);

#endif
