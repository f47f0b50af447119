// Moves rows under `attack` or `noise`.
#ifndef PV_TRAIN_PERTURB_H
#define PV_TRAIN_PERTURB_H

#include "runtime/learn/network/network.h"
#include "runtime/objective/study.h"

// The model that an attack follows: a network, or else a linear model's matrix of weights. Both
// are borrowed, and may change between runs. Noise needs neither.
typedef struct pv_target {
    const pv_network *network;
    const double *matrix;
} pv_target;

typedef struct pv_effort {
    size_t steps;
    double stride; // of the first step, in EPS; later ones are shorter
    // Runs from different starts, of which the worst row met is kept. With 0 there is one run, and
    // it keeps the row that it ends on.
    size_t tries;
    uint64_t seed; // A row's random numbers follow from this and its place in its file.
} pv_effort;

// What gives a rule's value, in training and afterwards alike.
#define PV_FULL_EFFORT ((pv_effort){.steps = 20, .stride = 0.5, .tries = 2})

// For one thread.
typedef struct pv_perturber pv_perturber;

// For up to `rows` at once. It lives in the arena, and the caller also releases it, whether or not
// the call succeeds.
pv_status pv_perturber_new(const pv_study *study, const pv_sample *sample, pv_target target,
                           size_t rows, pv_pool *pool, pv_arena *arena, pv_perturber **out,
                           pv_error *err);
void pv_perturber_release(pv_perturber *perturber);

// Fills the dense features and the masks of the moved rows. `clean` is their scores before they
// move. All three go by place in the minibatch.
pv_status pv_perturber_run(pv_perturber *self, const pv_minibatch *rows, const double *clean,
                           pv_effort effort, float *dense, uint32_t *masks, pv_error *err);

// As pv_study_measure for one sample, whose base is already scored, and without the tally.
pv_status pv_sample_score(pv_study *study, pv_sample *sample, const pv_learner *learner,
                          const void *weights, pv_effort effort, pv_error *err);

#endif
