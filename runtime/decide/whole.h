// The steps that need every row at once: obeying the batch rules, and measuring the statistical
// ones.
#ifndef PV_DECIDE_WHOLE_H
#define PV_DECIDE_WHOLE_H

#include "runtime/decide/decide.h"

// Fails if the program has a batch rule: its name, ", which ", then `why`.
pv_status pv_refuse_batch_rules(const pv_program *program, const char *why, pv_error *err);

// Moves labels until the batch rules hold, and gives `all` its moves, which live in `result`.
pv_status pv_whole_repair(pv_decisions *all, pv_batch_result *result, pv_decide_report *report,
                          pv_error *err);

// Has the fields read all that `expect` needs. Returns the truth's.
size_t pv_whole_add_measured_fields(const pv_program *program, pv_fields *fields);
// Fills in the decider's measurement.
pv_status pv_whole_measure(const pv_decisions *all, size_t truth_field, pv_arena *arena,
                           pv_error *err);

#endif
