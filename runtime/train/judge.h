// The value of each statistical rule on a model's real outputs, for `eval` and `certify`.
#ifndef PV_TRAIN_JUDGE_H
#define PV_TRAIN_JUDGE_H

#include "runtime/learn/model.h"
#include "runtime/objective/value.h"

// A new array with an object for each comparison and group:
//   rule, reason, group, text   `group` is null or as "site = north"; `text` is the statement
//   value, op, limit, met       `value` is null over no rows
//   share                       whether to write the figures as percentages
//   rows, rows_unknown          those that were counted, and those left out for an unknown
//   under, on                   "attack", "noise", "swap" or null; and the other file, or null
//   highest, lowest             for a gap or ratio: each end's `group`, `value`, `share` and `rows`
//   worst_row                   for `worst`, from 1
// With a `delta` above 0, all the true values lie between `lower` and `upper` with probability
// 1 - delta, an end being null where nothing bounds it. `met` is then true only if the whole
// interval meets the limit, false if none of it does, and else null. `clipped_at` is the B at which
// losses were cut, or null; and `range_assumed` says that a bound takes the amounts seen as their
// range. A rule `on` a file is measured on that file, which training saw too.
// `*met` says whether every `met` is true. `read` is for the files after `on`.
pv_status pv_expectations_judge(const pv_rules *rules, const pv_model *model,
                                const pv_labelled *data, const pv_read_options *read, double delta,
                                const pv_job *job, json_t **out, bool *met, pv_error *err);

// One such object, without an interval, from the study's tallies. NULL when memory runs out.
json_t *pv_expectation_json(const pv_study *study, const pv_check *check);

// Warns of rows that were left out for an unknown.
void pv_study_warn_of_unknowns(const pv_study *study);

#endif
