// A line for each decision, of CSV or of JSON: `row`, `prediction`, probabilities and details.
#ifndef PV_DECIDE_LINES_H
#define PV_DECIDE_LINES_H

#include "runtime/decide/details.h"

pv_status pv_predictions_write(const pv_decider *decider, pv_source *source,
                               const pv_prediction_columns *columns, pv_listing listing,
                               const pv_job *job, pv_decide_report *report, pv_error *err);

// The same, for a caller that decides the tiles itself.
typedef struct pv_lines pv_lines;

// As pv_details_new.
pv_status pv_lines_new(const pv_decider *decider, const pv_prediction_columns *columns, bool json,
                       size_t workers, pv_fields *fields, pv_lines **out, pv_error *err);
// Its `work` appends a tile's lines to the tile's text. It has no listing.
pv_sink pv_lines_sink(pv_lines *lines);
void pv_lines_free(pv_lines *lines);

#endif
