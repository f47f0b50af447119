// The search for the best model that meets the statistical rules: as written, for new rows, or with
// a stated confidence.
#ifndef PV_TRAIN_SEARCH_H
#define PV_TRAIN_SEARCH_H

#include "runtime/train/expansion.h"
#include "runtime/train/training.h"

// Lays the training rows out, with those shares set aside if there is a confidence to meet. The
// caller frees `*out` whether or not the call succeeds.
pv_status pv_training_expand(const pv_training *training, const pv_fitting *fitting,
                             double steering, double verdict, pv_expanded *out, pv_error *err);
// The whole search for weights of the experiment's learner, which go in the model's arena. It adds
// to the model's record as pv_search_record does.
pv_status pv_experiment_meet(pv_experiment *experiment, const pv_training *training,
                             pv_fitting *fitting, void **weights, pv_error *err);
// The examples among the first sample's rows under study, in the arena.
pv_status pv_study_examples(const pv_study *study, const pv_training *training, bool through_rules,
                            pv_arena *arena, pv_examples *out, pv_error *err);

// How a model does on the rows that are fitted. Under costs its loss is the mean cost, and it has
// no accuracy unless the truths are labels.
typedef struct pv_standing {
    double objective, loss, accuracy;
    size_t judged, errors, unpriced; // The last have no label, and cost 0.
    double miss;                     // 0 when it meets every limit that a model can
    // Among rows with a choice of labels: the commonest output, and how many get another.
    int32_t commonest;
    size_t free_rows, other_rows;
} pv_standing;

// Each check's figures after one round.
typedef struct pv_round {
    double *values, *multipliers;
} pv_round;

enum { PV_HARDEST_ROWS = 10 };

typedef struct pv_hard_row {
    uint32_t line;
    double multiplier;
} pv_hard_row;

typedef struct pv_limit_search {
    const pv_training *training;
    const pv_follower *follower;
    pv_study *study;
    pv_primal primal;
    size_t most_rounds; // in a run, after those that the follower plans
    const void *plain_weights;
    pv_fit_result plain_result;
    pv_standing plain; // with no statistical rules
    double *prior;     // the logarithm of each label's share of the fitted rows
    pv_standing blind; // of those as every row's scores
    pv_round *rounds;  // the first is the plain model's
    size_t round_count;

    // The last run's best model.
    pv_standing best;
    size_t best_round;
    pv_buffer best_weights; // encoded
    pv_tally *best_tallies;
    pv_hard_row (*hardest)[PV_HARDEST_ROWS]; // by check, for those with a multiplier on each row
} pv_limit_search;

// Of the scores that the first sample holds for the rows under study. It has no `miss` and no
// `objective`, and no `loss` but under costs.
pv_status pv_standing_find(const pv_study *study, pv_standing *out, pv_error *err);

// A search that has not started. The caller frees it. Several may share an experiment, in turn.
pv_limit_search pv_search_of(const pv_training *training, const pv_fitting *fitting,
                             pv_experiment *experiment, pv_row_fold held_out);
// Fits and measures the plain model. From now on the search must stay where it is.
pv_status pv_search_start(pv_limit_search *search, pv_error *err);
// Goes on from where the weights are, to meet the limits as now tightened.
pv_status pv_search_run(pv_limit_search *search, pv_error *err);
// Returns to the plain model, after a limit that was out of reach has bent the weights.
pv_status pv_search_go_back(pv_limit_search *search, pv_error *err);
// The best model's weights, in the arena.
pv_status pv_search_best(const pv_limit_search *search, pv_arena *arena, void **weights,
                         pv_error *err);
// A check's multiplier in the round that gave it.
static inline double pv_search_multiplier(const pv_limit_search *search, size_t check) {
    return search->rounds[search->best_round].multipliers[check];
}
// Whether the best model gives one label, or has next to nothing left of the plain model's others.
bool pv_search_is_constant(const pv_limit_search *search);
// Gives the study the best model's tallies.
void pv_search_recall(const pv_limit_search *search);
// Measures the best model on the rows under study.
pv_status pv_search_measure_best(const pv_limit_search *search, pv_error *err);
void pv_search_free(pv_limit_search *search);

// What rows that the fit did not see show of one check.
typedef struct pv_held_out {
    double value, bound;
    size_t rows;
    bool shown; // the bound meets the limit
    // Where cross-fitting has not shown it: a limit that these rows support, and about how many
    // rows the one asked for needs. Each is NaN where there is no telling.
    double supported, rows_needed;
} pv_held_out;

// Takes a search that has met the limits as written, on to meet them for new rows. Fills a verdict
// for each check, and leaves the study with the best model's tallies.
pv_status pv_search_for_new_rows(pv_limit_search *search, const pv_fitting *fitting,
                                 pv_held_out *verdicts, pv_error *err);

// Tightens the limits of a search that has started, and runs it. Fills a verdict for each check,
// and leaves the study with the best model's tallies over all rows.
pv_status pv_search_confidently(pv_limit_search *search, double confidence, pv_held_out *verdicts,
                                pv_error *err);

// Adds `expectations`, whose keys docs/statistical-rules.md lists, and the summary `statistical`.
// Tells the job of each limit that is not met, and of a model that gives one label. The study holds
// the best model's tallies over all rows. `verdicts` is NULL if no rows were held out.
pv_status pv_search_record(const pv_limit_search *search, const pv_held_out *verdicts,
                           json_t *record, bool *unmet, pv_error *err);

#endif
