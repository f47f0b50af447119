// The structured hinge loss of a linear model, minimised.
#ifndef PV_TRAIN_STRUCTURED_HINGE_H
#define PV_TRAIN_STRUCTURED_HINGE_H

#include "runtime/batch/model/catalog.h"
#include "runtime/learn/learner.h"

typedef struct pv_hinge_problem {
    pv_catalog *catalog;
    pv_examples rows;  // every row of the catalog's table, in its order
    pv_buckets groups; // clusters whose recorded labels obey every rule
    double time_limit; // for labelling one group, or 0
} pv_hinge_problem;

// `matrix` comes in as zeros, laid out as pv_linear_new takes it.
pv_status pv_hinge_minimise(const pv_hinge_problem *problem, const pv_fit_options *options,
                            const pv_job *job, double *matrix, pv_fit_result *result,
                            pv_error *err);

#endif
