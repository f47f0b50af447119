// The whole story of one row's decision.
#ifndef PV_DECIDE_EXPLAIN_H
#define PV_DECIDE_EXPLAIN_H

#include "runtime/decide/decide.h"

// `row` counts from 1. The new object has `row`, `status`, `allowed`, `fallback`, and `forbidden`
// with an object for each statement that forbids a label: `rule`, `reason`, `statement`, `binding`,
// `file`, `line`, `labels`, `values` (input names to how the cells read) and `table_rows` (those
// that matched). With a model or scores it also has `preferred`, `best_allowed`, `prediction`,
// `probability`, `moved_by` and `trained_through_rules`, and with a model what pv_factors_tell
// adds.
pv_status pv_explain(const pv_decider *decider, pv_source *source, uint64_t row, const pv_job *job,
                     json_t **out, pv_error *err);

// Adds a field for each of the model's columns, by which its cell is shown. Returns the first.
size_t pv_factors_add_fields(const pv_model *model, pv_fields *fields);
// Adds `against`, `margin`, `base` and `factors` to the story of one of the tile's rows. `factors`
// is null, and stands alone, if the row has no label or the learner cannot say.
pv_status pv_factors_tell(const pv_decider *decider, const pv_decisions *tile, size_t row,
                          size_t text_fields, json_t **story, pv_error *err);

// An object with a rule's `rule` and `reason`, or NULL when memory runs out.
json_t *pv_rule_json(const pv_rule *rule);

#endif
