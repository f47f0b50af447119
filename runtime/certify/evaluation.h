// How a model does on labelled data, with its rules and with them taken away.
#ifndef PV_CERTIFY_EVALUATION_H
#define PV_CERTIFY_EVALUATION_H

#include "runtime/decide/decide.h"

// The caller frees it with pv_evaluation_free, whether or not the call succeeds.
typedef struct pv_evaluation {
    pv_arena arena;
    pv_decide_report decisions;
    uint64_t judged; // rows that are not bad and have a recorded outcome
    bool has_right;  // Each truth is a label, so an output can be right.
    uint64_t right, right_without_rules;
    double cost, cost_without_rules; // in all
    uint64_t unpriced;               // judged rows that have no label, and cost 0
    uint64_t breaches, breaches_without_rules;
    uint64_t *by_rule_without_rules;
    uint64_t *confusion; // may be NULL
    json_t *expectations;
    bool expectations_met;
    bool held_out; // The rows are not known to overlap the training rows.
} pv_evaluation;

pv_status pv_evaluation_run(const pv_decider *decider, pv_source *source, const pv_job *job,
                            pv_evaluation *evaluation, pv_error *err);
json_t *pv_evaluation_json(const pv_decider *decider, const pv_evaluation *evaluation);
// False, with a warning, for rows that are or overlap the model's training rows. `digest` is
// theirs, and `hits` of the `count` are in its sketch.
bool pv_rows_are_fresh(const pv_model *model, const char *name, uint64_t digest, uint64_t hits,
                       uint64_t count, const pv_job *job);
// Whether nothing shows which rows the scores' model saw: they are outside scores, or imported.
bool pv_training_rows_are_unknown(const pv_decider *decider);
// What an outcome cost on one of the tile's rows.
double pv_outcome_cost(const pv_decisions *tile, size_t row, int32_t outcome, int32_t truth);

static inline bool pv_decider_learnt_through_rules(const pv_decider *decider) {
    return decider->model && pv_model_learnt_through_rules(decider->model);
}

// NaN where no output is right or wrong.
double pv_evaluation_accuracy(const pv_evaluation *evaluation, uint64_t right);
void pv_evaluation_free(pv_evaluation *evaluation);

#endif
