// The whole story of one row's decision.
#ifndef PV_DECIDE_EXPLAIN_H
#define PV_DECIDE_EXPLAIN_H

#include "runtime/decide/decide.h"

// `row` counts from 1. The new object has `row`, `status`, `allowed`, `fallback`, and `forbidden`
// with an object for each statement that forbids a label: `rule`, `reason`, `statement`, `binding`,
// `file`, `line`, `labels`, `values` (input names to how the cells read) and `table_rows` (those
// that matched). `avoided` has the same for allowed labels, and `earlier` is pv_precedent_json.
// With a model or scores it also has `preferred`, `best_allowed`, `prediction`, `probability`,
// `moved_by`, `went_against` and `trained_through_rules`; under costs `probabilities` and
// `expected_costs`; and with a model what pv_factors_tell adds.
pv_status pv_explain(const pv_decider *decider, pv_source *source, uint64_t row, const pv_job *job,
                     json_t **out, pv_error *err);

#endif
