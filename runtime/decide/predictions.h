// Writes a line of CSV for each decision, for `predict` and `enforce`.
#ifndef PV_DECIDE_PREDICTIONS_H
#define PV_DECIDE_PREDICTIONS_H

#include "runtime/base/file.h"
#include "runtime/decide/decide.h"

typedef struct pv_prediction_columns {
    bool probabilities, why;
    const char *const *keep; // columns of the data to copy
    size_t keep_count;
    bool total_score; // whether the report needs it, which means scoring determined rows too
} pv_prediction_columns;

// With a NULL output it only counts. The caller commits the output.
pv_status pv_predictions_write(const pv_decider *decider, pv_source *source,
                               const pv_prediction_columns *columns, pv_output *output,
                               const pv_job *job, pv_decide_report *report, pv_error *err);

#endif
