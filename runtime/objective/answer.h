// What a model says of one row, as statistical rules read it, and the way back from a slope on any
// of that to a slope on the scores.
#ifndef PV_OBJECTIVE_ANSWER_H
#define PV_OBJECTIVE_ANSWER_H

#include <math.h>

#include "runtime/base/arena.h"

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
} pv_scored;

typedef struct pv_softmax {
    double *logs, *probabilities; // minus infinity and 0 where forbidden
} pv_softmax;

// For one thread.
typedef struct pv_answer {
    _Alignas(64) size_t labels;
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
} pv_answer;

// With room for `scratch` more numbers. Check the arena.
pv_answer *pv_answer_new(size_t labels, size_t scratch, pv_arena *arena);

// `clean` is the row before it was perturbed, and is read only for PV_NEEDS_SHIFT.
void pv_answer_read(pv_answer *answer, unsigned needs, double sharpness, pv_scored row,
                    pv_scored clean, int32_t truth);

// Adds the slopes on the row's scores, and on the clean row's unless that is NULL.
void pv_answer_add_slopes(const pv_answer *answer, double *slopes, double *clean_slopes);

#endif
