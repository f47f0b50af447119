// What one row adds to an aggregate, given the model's answer: exactly, or smoothed for training.
#ifndef PV_OBJECTIVE_AMOUNT_H
#define PV_OBJECTIVE_AMOUNT_H

#include "runtime/objective/sample.h"
#include "runtime/objective/tape.h"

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
    const pv_sample *sample;
    pv_tape tape;
    uint32_t low, high, given; // slots
    size_t choices;            // 1, or if it reads the label, the labels and one for none
    uint32_t *kinds;           // by row; PV_NONE for a row that never counts
    double *leaves;            // by kind, choice and leaf
    size_t kind_count;
    unsigned needs;
} pv_amount;

pv_status pv_amount_prepare(const pv_program *program, const pv_term *term, const pv_sample *sample,
                            pv_arena *arena, pv_amount *out, pv_error *err);

static inline bool pv_amount_counts(const pv_amount *amount, size_t row) {
    return amount->kinds[row] != PV_NONE;
}

// The rest are only for rows that count. This one takes an exact answer, uses the sample's
// evaluator, and gives a NaN sum for an unknown.
pv_addend pv_amount_exact(const pv_amount *amount, size_t row, pv_side side,
                          const pv_answer *answer);
// An unknown adds nothing. Both need twice the tape's size as the answer's scratch space.
pv_addend pv_amount_smooth(const pv_amount *amount, size_t row, pv_side side, pv_answer *answer);
// Adds to the answer's slopes, from slopes on the smooth addend.
void pv_amount_pull(const pv_amount *amount, size_t row, pv_side side, pv_addend slope,
                    pv_answer *answer);

#endif
