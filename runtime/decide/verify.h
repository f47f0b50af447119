// Checks recorded labels, or anyone's predictions, against the row and batch rules.
#ifndef PV_DECIDE_VERIFY_H
#define PV_DECIDE_VERIFY_H

#include "runtime/decide/decide.h"

typedef struct pv_verify_options {
    const int32_t *predictions; // an outcome for each row; NULL for the data's recorded labels
    size_t prediction_count;
    const char *predictions_name;
    size_t batch_size;
    bool count_firings;          // also fill `fired`
    bool labels_optional;        // data with no label column is not an error, and breaches nothing
    pv_listing listing;          // gets a line for each breach, and for each `avoid` gone against
    pv_measurement *measurement; // as a decider has it
    // Sees each tile first, on any worker. Rows that only the rules find bad are then its to
    // report, and stop nothing; nor does a `%` that they would not expect.
    pv_status (*observe)(void *observer, const pv_decisions *tile, pv_error *err);
    void *observer;
} pv_verify_options;

// The caller frees its arena, whether or not the call succeeds.
typedef struct pv_verify_report {
    pv_arena arena;
    pv_decide_report decisions; // the rows: all, bad, and those with no allowed label
    uint64_t unlabelled;        // rows with no label or prediction, which are not judged
    uint64_t breaches;          // (row, rule) pairs, and (group, rule) pairs for batch rules
    uint64_t *by_rule;
    uint64_t *fired;   // for each rule, the rows on which it forbids or avoids any label
    uint64_t *avoided; // and those whose label goes against its `avoid`, which is no breach
} pv_verify_report;

// Sets the options' predictions from the `prediction` column of a table. They live in the arena.
pv_status pv_predictions_read(pv_source *source, const pv_program *program, const pv_job *job,
                              pv_arena *arena, pv_verify_options *options, pv_error *err);

pv_status pv_verify(const pv_rules *rules, pv_source *source, const pv_verify_options *options,
                    const pv_job *job, pv_verify_report *report, pv_error *err);

json_t *pv_verify_report_json(const pv_program *program, const pv_verify_report *report);

// Rule names to counts, leaving out the rules that no label can breach: statistical ones and costs.
json_t *pv_rule_counts_json(const pv_program *program, const uint64_t *counts);

#endif
