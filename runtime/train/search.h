// The rounds of primal-dual training. Each moves the weights under the penalty, measures the real
// outputs, and reviews the multipliers. The best model met is kept.
#ifndef PV_TRAIN_SEARCH_H
#define PV_TRAIN_SEARCH_H

#include "runtime/objective/lagrangian.h"
#include "runtime/train/training.h"

typedef struct pv_search pv_search;

// How one kind of learner moves its weights. Its state lives in the search's arena.
typedef struct pv_stepper {
    pv_temper temper;
    size_t haste; // how many times sooner it gives up on a limit that is far off
    // Goes on from the search's `weights`. Sets `state`, also on failure if it needs releasing.
    pv_status (*start)(pv_search *search, pv_error *err);
    // How many rounds must run before the model can be expected to settle. May be NULL, for none.
    size_t (*plan)(pv_search *search);
    // Runs round `round` of this search, from 0. Sets `weights`, adds to `iterations`, and commits
    // the multipliers.
    pv_status (*advance)(pv_search *search, size_t round, pv_error *err);
    // Sets `weights` to those of an earlier model, to go on from.
    void (*return_to)(pv_search *search, const void *weights);
    // The objective's term for the size of the weights.
    double (*size_penalty)(const pv_search *search);
    void (*release)(void *state);
} pv_stepper;

extern const pv_stepper pv_stepper_linear, pv_stepper_network;

// How a model does on the rows that are fitted.
typedef struct pv_standing {
    double objective, loss, accuracy;
    double miss; // 0 when it meets every limit that a model can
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

struct pv_search {
    const pv_training *training;
    const pv_fitting *fitting;
    const pv_examples *examples;
    const pv_stepper *stepper;
    pv_study *study;
    pv_arena arena;
    pv_lagrangian lagrangian;
    double c;
    double *row_weights; // of the loss, by the first sample's rows; 0 where it has no gradient
    void *state;
    const void *weights, *plain_weights;
    size_t iterations;
    pv_standing plain; // with no statistical rules
    pv_round *rounds;  // the first is the plain model's
    size_t round_count;

    // The last run's best model.
    pv_standing best;
    size_t best_round;
    pv_buffer best_weights; // encoded
    pv_tally *best_tallies;
    pv_hard_row (*hardest)[PV_HARDEST_ROWS]; // by check, for those with a multiplier on each row
};

// The caller sets the members up to `study`, and `weights` to the plain model's, which must outlive
// the search. It frees the search whether or not the call succeeds.
pv_status pv_search_start(pv_search *search, pv_error *err);
// Goes on from where the weights are, to meet the limits as now tightened.
pv_status pv_search_run(pv_search *search, pv_error *err);
// Returns to the plain model, after a limit that was out of reach has bent the weights.
pv_status pv_search_go_back(pv_search *search, pv_error *err);
// The best model's weights, in the arena.
pv_status pv_search_best(const pv_search *search, pv_arena *arena, void **weights, pv_error *err);
void pv_search_free(pv_search *search);

// The weighted loss of one of the first sample's rows. Sets `slopes` to its gradient.
double pv_search_loss(const pv_search *search, size_t row, const double *scores, double *slopes);

#endif
