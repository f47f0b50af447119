// The objective: the masked loss of some scores, and the limits as a smooth penalty on it.
//
// A check becomes cuts, each linear in a few cells: one for a plain limit, and one for each pair of
// groups that has been seen too far apart. With g a cut's excess over its limit and rho its penalty
// weight, the penalty on the mean loss is the augmented Lagrangian's
//   (estimate^2 - multiplier^2) / (2 rho),   estimate = max(0, multiplier + rho g).
// Real outputs have no slope, so g is the real excess at the last measurement, plus the change
// since then in the smoothed cells. A ceiling on `worst` has such a term for every row.
//
// A round is: tally the real outputs, review, anchor, move the scores downhill, and commit.
#ifndef PV_OBJECTIVE_LAGRANGIAN_H
#define PV_OBJECTIVE_LAGRANGIAN_H

#include "runtime/objective/study.h"

typedef struct pv_cut_entry {
    uint32_t cell;
    double factor;
} pv_cut_entry;

typedef struct pv_cut {
    double sign;           // 1 for a ceiling, -1 for a floor
    pv_ends *ends;         // for each span; NULL if it only keeps its one cell from being empty
    pv_cut_entry *entries; // two for each span
    size_t entry_count;
    double excess; // real, with the tightening and the margin
    double trust;  // how much of that the smoothed cells are asked to make up
    double rho, rho_factor;
    double multiplier, estimate;
    double scale, most_estimate; // If set, the estimate moves by ratios, with the excess / scale.
    double residual;             // how much of what was asked the last round left undone
} pv_cut;

// A check's state in training.
typedef struct pv_demand {
    bool fixed;           // No model can change it, so training leaves it alone.
    bool smooth;          // Smoothing does not change its value.
    double tightening;    // how far inside its limit a model must be
    const double *errors; // unless NULL, by cell: a model must leave an allowance for these too
    double margin;        // how much further training aims, so as to land inside
    double excess;        // real, with the tightening
    double tolerance;     // the size of a change that matters
    pv_cut *cuts;
    size_t cut_count;
    double rho_factor; // of all its penalty weights
    // A ceiling on `worst` has no cuts, but a multiplier for each row, times the rows fitted. The
    // other members are for those, as a cut's are for its one.
    double *row_multipliers;
    double rho, residual, most_estimate, row_total;
} pv_demand;

// A cell, smoothed.
typedef struct pv_relaxed {
    double anchor, anchor_rows; // its value and rows at the last measurement
    pv_addend slope;            // of the penalty, on its sums
} pv_relaxed;

// How firmly a kind of learner can be steered.
typedef struct pv_tuning {
    bool exact;    // It minimises the objective afresh in every round.
    double rho;    // over the variance of one row's part in the cut
    double margin; // at first, in tolerances
} pv_tuning;

// For one that takes small steps downhill, and commits a little after each.
#define PV_GRADUAL_TUNING                                                                          \
    { .rho = 2, .margin = 0.25 }

// Rows are cut into this many parts whatever the threads, and sums follow the parts.
enum { PV_OBJECTIVE_PARTS = 8 };
enum { PV_SUMS_PADDING = 16 }; // keeps the parts' sums off each other's cache lines

typedef struct pv_lagrangian {
    pv_study *study;
    pv_tuning tuning;
    bool through_rules; // whether the loss is over the allowed labels alone
    pv_row_fold held_out;

    double rows;     // that the mean loss is over
    double *weights; // of the loss, by the first sample's rows, over their mean; 0 for no gradient
    double mean_weight;
    size_t *fitted; // rows, by sample
    double sharpness;
    pv_demand *demands; // for each check
    pv_relaxed *cells;
    double loss;     // the sum, from the last evaluation
    pv_addend *sums; // by cell, from the last evaluation; then the same for each part
} pv_lagrangian;

// The caller sets the members up to `held_out`, and tallies the fitted rows. `weights` go by the
// rows of the first data set, and may be NULL. It all lives in the study's arena.
pv_status pv_lagrangian_start(pv_lagrangian *self, const double *weights, pv_error *err);

// ---- All the fitted rows at once, by the scores that the samples hold

// The sum of the losses, plus the rows times the penalty.
double pv_lagrangian_evaluate(pv_lagrangian *self);
// Fills each sample's `gradient` with that of the last evaluation. With `hessians`, each one's
// `hessian` gets a diagonal that is at least the Hessian while the estimates stand still.
void pv_lagrangian_differentiate(pv_lagrangian *self, bool hessians);
// The place among a sample's rows under study at which a part starts. A part of a swapped sample
// has the copies of that part of its base.
size_t pv_lagrangian_part(const pv_sample *sample, size_t part);

// ---- A row at a time, for minibatches

// The weighted loss of one of the first sample's rows. Sets `slopes` to its gradient.
double pv_lagrangian_loss(const pv_lagrangian *self, size_t row, const double *scores,
                          double *slopes);
// Sums are by cell, and stand for all the rows that are fitted. This adds a row's, times `weight`.
// It returns the row's penalty under `worst`, on the scale of one row's loss.
double pv_lagrangian_add_row(const pv_lagrangian *self, const pv_sample *sample, size_t row,
                             pv_row_answer *answer, double weight, pv_addend *sums);
// Returns the cuts' penalty at these sums, and sets the estimates and the cells' slopes.
double pv_lagrangian_price(pv_lagrangian *self, const pv_addend *sums);
// Adds to the answer's slopes those of the whole penalty, times `weight` times the rows.
void pv_lagrangian_backward_row(const pv_lagrangian *self, const pv_sample *sample, size_t row,
                                pv_row_answer *answer, double weight);

// ---- The multipliers' step

// Sets the next round's cuts from the study's tallies. `late` says that the model should have
// settled by now, so that a miss calls for a wider margin.
pv_status pv_lagrangian_review(pv_lagrangian *self, bool late, pv_error *err);
// Takes the sums of the model that was last measured.
void pv_lagrangian_anchor(pv_lagrangian *self, const pv_addend *sums);
// Moves each cut's multiplier this share of the way to its estimate.
void pv_lagrangian_commit(pv_lagrangian *self, double share);
// Moves each row's multiplier to its estimate, by the scores that the samples hold.
void pv_lagrangian_commit_rows(pv_lagrangian *self);

// Smoothing starts from the model's own probabilities. This brings it nearer to the real outputs,
// if that might help a limit that was missed as written, or with `met_too` any limit.
bool pv_lagrangian_sharpen(pv_lagrangian *self, bool met_too);
// Forgets the cuts and their multipliers.
void pv_lagrangian_reset(pv_lagrangian *self);
// By the tallies: how far inside its limit a check must be, allowance included, and whether it is.
double pv_lagrangian_tightening(const pv_lagrangian *self, size_t check);
bool pv_lagrangian_is_met(const pv_lagrangian *self, size_t check);
// By the tallies: a cut's real excess, as its member has it. NaN if one of its cells is empty.
double pv_lagrangian_excess(const pv_lagrangian *self, size_t check, const pv_cut *cut);
// How many tolerances the furthest check was from its limit at the last review.
double pv_lagrangian_distance(const pv_lagrangian *self);
// Whether, by the tallies, every multiplier belongs to a limit that is just met.
bool pv_lagrangian_is_settled(const pv_lagrangian *self);
// What one more unit of the check's limit would save of the mean loss.
double pv_lagrangian_multiplier(const pv_lagrangian *self, size_t check);

#endif
