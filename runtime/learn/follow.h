// What a learner needs, and provides, to be trained under statistical rules.
#ifndef PV_LEARN_FOLLOW_H
#define PV_LEARN_FOLLOW_H

#include "runtime/learn/correction/correction.h"
#include "runtime/objective/lagrangian.h"

// A study, with its samples as a learner sees them.
typedef struct pv_experiment {
    pv_study study;
    const pv_encoding *encoding;
    const pv_learner *learner;
    pv_features *features;           // by sample; under attack or noise, before the rows move
    struct pv_encoder **encoders;    // by sample; NULL but for one that is held in blocks
    const uint32_t *recorded;        // as a model has it
    const pv_correction *correction; // likewise
    // Unless NULL, each sample's base scores. The beliefs are then settled too, and the weights
    // that are measured are a pv_correction.
    double **bases;
    // Unless NULL: sets the first sample's `outputs` from its scores, for the rows under study.
    pv_status (*deliver)(void *deliverer, pv_error *err);
    void *deliverer;
} pv_experiment;

// The learner's side of primal-dual training.
typedef struct pv_primal {
    pv_experiment *experiment;
    pv_lagrangian lagrangian;
    const pv_examples *examples; // that the plain model was fitted on
    const pv_fit_options *options;
    double c; // the weight in the objective of the Lagrangian's value
    pv_arena arena;
    void *state;         // the follower's own
    const void *weights; // the model as it stands
    size_t iterations;
} pv_primal;

// How a learner follows the Lagrangian downhill. Only `advance` is required.
typedef struct pv_follower {
    pv_tuning tuning;
    bool direct; // It sets the multipliers by the real outputs, so that smoothing plays no part.
    bool leaves_scores; // `advance` leaves the samples with the new model's scores, up to rounding.
    size_t patience;    // rounds with no progress after which a limit that is far off is given up
    // Sets `state`, in the arena, also on failure if it needs releasing.
    pv_status (*start)(pv_primal *primal, pv_error *err);
    // How many rounds must run before the model can be expected to settle.
    size_t (*plan)(pv_primal *primal);
    // Goes on from `weights`, which have just been measured, and which may be an earlier model's.
    // Anchors the Lagrangian, sets `weights`, adds to `iterations`, and commits the multipliers.
    pv_status (*advance)(pv_primal *primal, size_t round, pv_error *err);
    // Fixes the options that a plain fit had to search for, for the fits to folds of its rows.
    void (*settle)(pv_fit_options *options, const pv_fit_result *result);
    // The objective's term for the size of the weights.
    double (*regulariser)(const pv_primal *primal);
    void (*release)(void *state);
} pv_follower;

// ---- Which features follow a perturbed input

// Refuses a perturbation that the model's features could not follow, and so would seem to
// withstand.
pv_status pv_perturbation_check(const pv_encoding *encoding, const pv_binding *binding,
                                const pv_program *program, pv_perturbation perturbation,
                                pv_error *err);
// The features that move with an input that has passed, or NULL if the model does not see it. Check
// the arena.
const pv_feature_column *pv_encoding_column_of(const pv_encoding *encoding, const pv_input *input,
                                               pv_arena *arena);

// ---- Moving rows, under `attack` or `noise`

typedef struct pv_attack_effort {
    size_t steps;
    double stride; // of the first step, in EPS; later ones are shorter
    // Runs from different starts, of which the worst row met is kept. With 0 there is one run, and
    // it keeps the row that it ends on.
    size_t tries;
    uint64_t seed; // A row's random numbers follow from this and its place in its file.
} pv_attack_effort;

// What gives a rule's value, in training and afterwards alike.
#define PV_FULL_EFFORT ((pv_attack_effort){.steps = 20, .stride = 0.5, .tries = 2})

// For one thread.
typedef struct pv_perturber pv_perturber;

// For up to `rows` at once. Noise needs no target. It lives in the arena, and the caller also
// releases it, whether or not the call succeeds.
pv_status pv_perturber_new(const pv_experiment *experiment, const pv_sample *sample,
                           pv_target target, size_t rows, pv_arena *arena, pv_perturber **out,
                           pv_error *err);
void pv_perturber_release(pv_perturber *perturber);

// Fills the dense features and the masks of the moved rows. `clean` is their scores before they
// move. All three go by place in the minibatch.
pv_status pv_perturber_run(pv_perturber *self, const pv_minibatch *rows, const double *clean,
                           pv_attack_effort effort, float *dense, uint32_t *masks, pv_error *err);

// ---- Measuring

// Scores the rows under study as `predict` would, attacking in full where a rule says so, and
// tallies them.
pv_status pv_experiment_measure(pv_experiment *self, const void *weights, pv_error *err);
// Only fills the beliefs of one sample, whose base is already scored.
pv_status pv_experiment_score(pv_experiment *self, pv_sample *sample, const void *weights,
                              pv_attack_effort effort, pv_error *err);

#endif
