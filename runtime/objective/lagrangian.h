// The limits as a smooth penalty on the mean loss, and the multipliers that weigh it.
//
// A check becomes cuts, each linear in a few cells: one for a plain limit, and one for each pair of
// groups that has been seen too far apart. With g a cut's excess over its limit, the penalty is the
// augmented Lagrangian's
//   (pull^2 - multiplier^2) / (2 * stiffness),   pull = max(0, multiplier + stiffness * g).
// Real outputs have no slope, so g is the real excess at the last measurement, plus the change
// since then in the smoothed cells. A ceiling on `worst` has such a term for every row.
#ifndef PV_OBJECTIVE_LAGRANGIAN_H
#define PV_OBJECTIVE_LAGRANGIAN_H

#include "runtime/objective/value.h"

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
    double hardening, stiffness;
    double multiplier, pull;
    double scale, most_pull; // If these are set, the pull moves by ratios, with the excess / scale.
    double shortfall;        // how much of what was asked the last round left undone
} pv_cut;

// A check's state in training.
typedef struct pv_demand {
    bool fixed;        // No model can change it, so training leaves it alone.
    bool smooth;       // Smoothing does not change its value.
    bool pointwise;    // It has a multiplier for each row, and no cuts.
    double tightening; // how far inside its limit a model must be
    double margin;     // how much further training aims, so as to land inside
    double excess;     // real, with the tightening
    double grain;      // the size of a change that matters
    pv_cut *cuts;
    size_t cut_count;
    double hardening; // of all its multipliers' steps
    // These are for its rows' multipliers, as a cut's are for its one.
    double stiffness, shortfall, most_pull, row_total;
} pv_demand;

// A cell, smoothed.
typedef struct pv_relaxed {
    double anchor, anchor_rows; // its value and rows at the last measurement
    pv_addend slope;            // of the penalty, on its sums
} pv_relaxed;

// How firmly a kind of learner can be steered.
typedef struct pv_temper {
    bool exact;       // It minimises the penalised loss afresh in every round.
    double stiffness; // over the variance of one row's part in the cut
    double margin;    // at first, in grains
} pv_temper;

typedef struct pv_lagrangian {
    pv_study *study;
    pv_temper temper;
    double rows; // that the mean loss is over
    double sharpness;
    pv_demand *demands; // for each check
    pv_relaxed *cells;
} pv_lagrangian;

// It lives in the study's arena.
pv_status pv_lagrangian_start(pv_lagrangian *self, pv_study *study, pv_temper temper, double rows,
                              pv_error *err);
// Sets the next round's cuts from the study's tallies. `late` says that the model should have
// settled by now, so that a miss calls for a wider margin.
pv_status pv_lagrangian_review(pv_lagrangian *self, bool late, pv_error *err);
// Smoothing starts from the model's own probabilities. This brings it nearer to the real outputs,
// if that might help a limit that was missed as written.
bool pv_lagrangian_sharpen(pv_lagrangian *self);
// Forgets the cuts and their multipliers.
void pv_lagrangian_reset(pv_lagrangian *self);
// How many grains the furthest check was from its limit at the last review.
double pv_lagrangian_distance(const pv_lagrangian *self);
// Whether, by the tallies, every multiplier belongs to a limit that is just met.
bool pv_lagrangian_is_settled(const pv_lagrangian *self);
// What one more unit of the check's limit would save of the mean loss.
double pv_lagrangian_multiplier(const pv_lagrangian *self, size_t check);

// Sums are by cell, and stand for all the rows that are fitted. This adds a row's, times `weight`.
// It returns the row's penalty under `worst`, on the scale of one row's loss.
double pv_lagrangian_add_row(const pv_lagrangian *self, const pv_sample *sample, size_t row,
                             pv_answer *answer, double weight, pv_addend *sums);
// Takes the sums of the model that was last measured.
void pv_lagrangian_anchor(pv_lagrangian *self, const pv_addend *sums);
// Returns the cuts' penalty at these sums, and sets the pulls and the cells' slopes.
double pv_lagrangian_price(pv_lagrangian *self, const pv_addend *sums);
// Adds to the answer's slopes those of the whole penalty, times `weight` times the rows.
void pv_lagrangian_pull_row(const pv_lagrangian *self, const pv_sample *sample, size_t row,
                            pv_answer *answer, double weight);

// Moves each cut's multiplier this share of the way to its pull.
void pv_lagrangian_commit(pv_lagrangian *self, double share);
// Moves each row's multiplier to its pull, by the scores that the samples hold.
void pv_lagrangian_commit_rows(pv_lagrangian *self);

#endif
