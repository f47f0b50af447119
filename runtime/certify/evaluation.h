// How a model does on labelled data, with its rules and with them taken away.
#ifndef PV_CERTIFY_EVALUATION_H
#define PV_CERTIFY_EVALUATION_H

#include "runtime/decide/decide.h"
#include "runtime/objective/study.h"

// Past this many labels there is no confusion matrix.
enum { PV_MOST_CONFUSED_LABELS = 1024 };

// The caller frees it with pv_evaluation_free, whether or not the call succeeds.
typedef struct pv_evaluation {
    pv_arena arena;
    pv_decide_report decisions;
    uint64_t judged; // rows that are not bad and have a recorded outcome
    bool has_right;  // Each truth is a label, so an output can be right.
    uint64_t right, right_without_rules;
    double cost, cost_without_rules; // in all
    uint64_t breaches, breaches_without_rules;
    uint64_t *by_rule_without_rules;
    // Truths by labels, each with a last place for "no label"; may be NULL.
    uint64_t *confusion;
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
// Measures the statistical rules on the outputs that were delivered, as pv_expectations_judge does.
// Under batch rules each entry also has `before_batch_rules`, the same of the outputs before them,
// and `delivered`, which is false for a rule with `under` or `on`.
pv_status pv_expectations_delivered(const pv_decider *decider, const pv_source *source,
                                    const pv_decisions *all, const int32_t *truth,
                                    pv_dependence tied, double delta, const pv_job *job,
                                    json_t **out, bool *met, pv_error *err);
// What an outcome cost on one of the tile's rows.
double pv_outcome_cost(const pv_decisions *tile, size_t row, int32_t outcome, int32_t truth);

static inline bool pv_decider_learnt_through_rules(const pv_decider *decider) {
    return decider->model && pv_model_learnt_through_rules(decider->model);
}

// The cells of a confusion matrix, or 0 if it would be too large; and one row's cell.
size_t pv_confusion_size(const pv_program *program);
size_t pv_confusion_cell(const pv_program *program, int32_t truth, int32_t outcome);
// Sets `labels`, `truths` if they differ, `fallback`, `confusion` and `commonest_mistakes`, as
// pv_json_set does. The matrix may be NULL.
json_t *pv_confusion_add(json_t *out, const pv_program *program, const uint64_t *confusion);
// NaN where no output is right or wrong.
double pv_evaluation_accuracy(const pv_evaluation *evaluation, uint64_t right);
void pv_evaluation_free(pv_evaluation *evaluation);

#endif
