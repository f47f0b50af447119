// What is done for a cluster that is over capacity, so that as little as possible is lost.
#ifndef PV_BATCH_CAPACITY_H
#define PV_BATCH_CAPACITY_H

#include "runtime/batch/label.h"

// Starts with its first three members set, and serves every cluster of one call.
typedef struct pv_closing {
    pv_catalog *catalog;
    pv_status (*report)(void *context, const char *sentence); // once for each ceiling
    void *context;

    pv_arena arena;
    pv_names waived;
    uint32_t *masks; // by row
} pv_closing;

// Finds the ceilings that fixed rows and earlier calls already pass. If there are any, the request
// then waives them, and leaves the other rows no label that would add to one. Rows that lose their
// own label so are blamed on the sheet, which may be NULL.
pv_status pv_close_ceilings(pv_closing *closing, pv_request *request, pv_blame_sheet *sheet,
                            pv_error *err);
void pv_closing_free(pv_closing *closing);

// Starts with its first two members set, and serves every cluster of one call.
typedef struct pv_shedding {
    pv_catalog *catalog;
    pv_solving *search;

    pv_arena arena;
    pv_catalog wide; // with the fallback as one more label, as are the next three
    uint32_t *masks;
    double *scores;
    uint16_t *avoided;
    int32_t *trial_labels;
    double trials; // made so far by pv_try_all_drops
} pv_shedding;

// As pv_label_cluster, but as few rows as possible get PV_NO_LABEL and take no part. A fixed row
// never does. Running out of time only leaves the labelling not found.
pv_status pv_shed_rows(pv_shedding *shedding, const pv_request *request, pv_labelling *labelling);
// Drops rows from these labels until each `gap` and `ratio` that stands alone holds, if it can.
// False when memory runs out.
bool pv_trim_rows(const pv_catalog *catalog, const pv_request *request, int32_t *labels,
                  pv_arena *arena);
// Tries every way to drop from `least` to `most` rows, fewest first, if those are not too many. The
// labelling changes only if one is found, which is then the best.
pv_status pv_try_all_drops(pv_shedding *shedding, const pv_request *request, size_t least,
                           size_t most, pv_labelling *labelling);
// Its last resort, which proves nothing. The doubt is only that of the rows that stay.
pv_status pv_peel_rows(pv_shedding *shedding, const pv_request *request, pv_labelling *labelling);
void pv_shedding_free(pv_shedding *shedding);

#endif
