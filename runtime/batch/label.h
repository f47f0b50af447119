// The best obeying labelling of one cluster.
#ifndef PV_BATCH_LABEL_H
#define PV_BATCH_LABEL_H

#include "runtime/batch/model/catalog.h"
#include "runtime/batch/solvers/solvers.h"

// Called with the final part and its units' labels.
typedef struct pv_build pv_build;
typedef pv_status pv_label_hook(void *context, const pv_build *build, const int32_t *unit_labels);

// The caller sets the first three members.
typedef struct pv_labelling {
    int32_t *labels;     // by row of the table; the cluster's are set if one is found
    pv_label_hook *hook; // may be NULL
    void *context;

    bool found;
    pv_doubt doubt;

    uint32_t troubled_row; // when none obeys, a row of the piece that has no labelling
} pv_labelling;

// PV_ERROR_LIMIT when time runs out with no labelling.
pv_status pv_label_cluster(pv_catalog *catalog, const pv_request *request, pv_search *search,
                           pv_labelling *labelling);

#endif
