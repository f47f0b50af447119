// Why the row rules forbid labels on one row: the statements, and the values that fired them.
#ifndef PV_DECIDE_CAUSES_H
#define PV_DECIDE_CAUSES_H

#include "runtime/decide/decide.h"

// Makes an array with an object for each statement that forbids a label on the tile's row: `rule`,
// `reason`, `statement`, `binding`, `file`, `line`, `labels`, `values` (input names to how the
// cells read) and `table_rows` (those that matched).
pv_status pv_causes_find(const pv_rules *rules, const pv_decisions *tile, size_t row, json_t **out,
                         pv_error *err);

// An object with a rule's `rule` and `reason`, or NULL when memory runs out.
json_t *pv_rule_json(const pv_rule *rule);

#endif
