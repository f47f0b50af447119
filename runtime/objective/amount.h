// From one row's scores to what it adds to an aggregate, exactly or smoothed for training, and the
// way back from a slope on that to a slope on the scores.
#ifndef PV_OBJECTIVE_AMOUNT_H
#define PV_OBJECTIVE_AMOUNT_H

#include <math.h>

#include "runtime/objective/loss.h"
#include "runtime/rules/program.h"

struct pv_sample;

// ---- An answer is what a model says of one row, as statistical rules read it.

enum {
    PV_NEEDS_CHOICE = 1,
    PV_NEEDS_PROBABILITIES = 2, // and the loss
    PV_NEEDS_HINGE = 4,
    PV_NEEDS_SHIFT = 8, // comes with the probabilities
};

// As a sharpness: the real output, with nothing smoothed.
#define PV_EXACT INFINITY

// One row's scores, with no mask applied, and its mask.
typedef struct pv_scored {
    const double *scores;
    const uint32_t *mask;
    // Those give the probabilities. Unless these are NULL, they take their places in choosing the
    // output: the labels' scores under costs, and the labels that `avoid` leaves.
    const double *choice_scores;
    const uint32_t *choice_mask;
} pv_scored;

static inline int32_t pv_scored_label(pv_scored row, size_t labels) {
    return pv_choose_label(row.choice_scores ? row.choice_scores : row.scores,
                           row.choice_mask ? row.choice_mask : row.mask, labels);
}

typedef struct pv_softmax {
    double *logs, *probabilities; // minus infinity and 0 where forbidden
} pv_softmax;

// For one thread.
typedef struct pv_row_answer {
    _Alignas(64) size_t labels;
    size_t truths; // that have probabilities
    unsigned needs;
    double sharpness;
    int32_t truth, label;
    // How far the output is each label, and last no label: a softmax of the scores times the
    // sharpness, which is 1 for `label` alone when that is PV_EXACT.
    double *choice;
    pv_softmax own, clean;
    double *rivals; // each label's part in the hinge
    double loss, hinge, shift;
    // The caller's slopes on those. Reading a row sets them to 0.
    double *by_choice, *by_probability, by_loss, by_hinge, by_shift;
    double *scratch;
} pv_row_answer;

// With room for `scratch` more numbers. Check the arena.
pv_row_answer *pv_answer_new(const pv_program *program, size_t scratch, pv_arena *arena);

// `clean` is the row before it was perturbed, and is read only for PV_NEEDS_SHIFT.
void pv_answer_read(pv_row_answer *answer, unsigned needs, double sharpness, pv_scored row,
                    pv_scored clean, int32_t truth);

// These two are not for costs, under which no score moves both the choice and the probabilities.
// Adds the slopes on the row's scores, and on the clean row's unless that is NULL.
void pv_answer_add_slopes(const pv_row_answer *answer, double *slopes, double *clean_slopes);
// Adds a diagonal that is at least the Hessian on the scores of what those slopes weigh. For the
// clean row's, under `shift`, it is only an estimate.
void pv_answer_add_curvature(const pv_row_answer *answer, double *diagonal, double *clean_diagonal);

// ---- A tape is an expression as a smooth function of an answer. Whatever does not read the model
// is a leaf, whose value the caller supplies. A condition is a number from 0 to 1.

typedef struct pv_tape_step {
    const pv_node *node;
    uint32_t args[3]; // slots
} pv_tape_step;

// Its slots are the leaves, and then the steps in order.
typedef struct pv_tape {
    const pv_program *program;
    pv_node_id *leaves;
    size_t leaf_count;
    pv_tape_step *steps;
    size_t step_count;
    unsigned needs; // of the answer
} pv_tape;

// Records the roots, and gives each one's slot. PV_ERROR_RULES if one has no slope.
pv_status pv_tape_record(const pv_program *program, const pv_node_id *roots, size_t count,
                         pv_arena *arena, pv_tape *tape, uint32_t *slots, pv_error *err);

static inline size_t pv_tape_size(const pv_tape *tape) {
    return tape->leaf_count + tape->step_count;
}

// Fills `values` by slot.
void pv_tape_run(const pv_tape *tape, const double *leaves, const pv_row_answer *answer,
                 double *values);
// From slopes on the slots of that run, which it uses up, adds to the answer's.
void pv_tape_unwind(const pv_tape *tape, const double *values, double *slopes,
                    pv_row_answer *answer);

// ---- An amount is one aggregate's expression over the rows of a sample.

// Which way a row's unknowns resolve: the way that is worse for the limit.
typedef enum pv_side { PV_SIDE_LOW, PV_SIDE_HIGH, PV_SIDE_NEITHER } pv_side;

// `sum` is the amount times `rows`, and `rows` is how far the row is among those given.
typedef struct pv_addend {
    double sum, rows;
} pv_addend;

// All that does not read the model is worked out once, for each row and label. Rows for which it
// comes out the same are of one kind.
typedef struct pv_amount {
    const pv_term *term;
    const struct pv_sample *sample;
    pv_tape tape;
    uint32_t low, high, given; // slots
    size_t choices;            // 1, or if it reads the label, the labels and one for none
    uint32_t *kinds;           // by row; PV_NONE for a row that never counts
    double *leaves;            // by kind, choice and leaf
    size_t kind_count;
    unsigned reads, needs; // PV_READS_ROW and the like; what it needs of an answer
} pv_amount;

pv_status pv_amount_prepare(const pv_program *program, const pv_term *term,
                            const struct pv_sample *sample, pv_arena *arena, pv_amount *out,
                            pv_error *err);

static inline bool pv_amount_counts(const pv_amount *amount, size_t row) {
    return amount->kinds[row] != PV_NONE;
}

// The rest are only for rows that count. This one takes an exact answer, uses the sample's
// evaluator, and gives a NaN sum for an unknown.
pv_addend pv_amount_exact(const pv_amount *amount, size_t row, pv_side side,
                          const pv_row_answer *answer);
// An unknown adds nothing. Both need twice the tape's size as the answer's scratch space.
pv_addend pv_amount_smooth(const pv_amount *amount, size_t row, pv_side side,
                           pv_row_answer *answer);
// Adds to the answer's slopes, from slopes on the smooth addend.
void pv_amount_backward(const pv_amount *amount, size_t row, pv_side side, pv_addend slope,
                        pv_row_answer *answer);

#endif
