// Networks, and the steps that train them: for callers with a training loop of their own. The
// `weights` of the mlp and cnn learners are a pv_network.
//
//     pv_pass_forward(pass, &clean, scores);        then turn the scores into their gradient
//     pv_adam_add(adam, pass, scores);
//     pv_pass_forward(pass, &perturbed, scores);    likewise
//     pv_adam_add(adam, pass, scores);
//     pv_adam_step(adam, PV_NETWORK_RATE, 0);
//
// Everything lives in the arena that it is given. No result depends on the number of threads.
#ifndef PV_NETWORK_NETWORK_H
#define PV_NETWORK_NETWORK_H

#include "runtime/learn/learner.h"

// The learners' own choices.
#define PV_NETWORK_RATE 0.002
enum { PV_NETWORK_MINIBATCH = 200 };

typedef struct pv_network pv_network;

extern const struct pv_follower pv_network_follower;

// Random weights from `options->seed`, in the layers that the options or the defaults give.
pv_status pv_network_new(bool convolutional, const pv_examples *examples,
                         const pv_fit_options *options, pv_arena *arena, pv_network **out,
                         pv_error *err);
// NULL when memory runs out.
pv_network *pv_network_clone(const pv_network *network, pv_arena *arena);
// The two must have the same layers.
void pv_network_copy(pv_network *to, const pv_network *from);
// The sum of the squared weights, without the biases.
double pv_network_squared_norm(const pv_network *network);

// What one minibatch leaves on its way through a network.
typedef struct pv_pass pv_pass;

// For minibatches of up to `rows`. It borrows the network and the pool, and sees the network's
// weights as they change. NULL when memory runs out.
pv_pass *pv_pass_new(const pv_network *network, size_t rows, pv_pool *pool, pv_arena *arena);
// Fills rows by labels, with no mask. The minibatch's features and `rows` must stay unchanged
// until the next forward.
void pv_pass_forward(pv_pass *pass, const pv_minibatch *minibatch, float *scores);
// From a gradient on the last forward's scores (rows by labels, 0 where forbidden), fills the
// gradient on its inputs (rows by dense features).
void pv_pass_input_gradient(pv_pass *pass, const float *score_gradient, float *input_gradient);

// The same two, on a new pass. Check the arena.
pv_target pv_network_target(const void *weights, size_t rows, pv_pool *pool, pv_arena *arena);

// A gradient being summed, and Adam's moments.
typedef struct pv_adam pv_adam;

// For passes of up to `rows`. It borrows the network and the pool. NULL when memory runs out.
pv_adam *pv_adam_new(pv_network *network, size_t rows, pv_pool *pool, pv_arena *arena);
// From a gradient on the last forward's scores, adds the gradient on the weights. Scale it as the
// gradient of a mean over the minibatch.
void pv_adam_add(pv_adam *adam, pv_pass *pass, const float *score_gradient);
// Moves the weights against the sum, and clears it. `decay` adds decay / 2 times the squared norm
// to the objective. Without it, a sparse feature that no added row had is left alone.
void pv_adam_step(pv_adam *adam, double rate, double decay);

// Replaces the scores of the minibatch's row at `position` with their gradient. It runs on many
// rows at once; `worker` is below the size of the pool.
typedef void pv_score_gradient(void *context, size_t worker, size_t position, float *scores);

// Forward, add and step in one, which is faster because each row is done while it is in cache.
void pv_adam_learn(pv_adam *adam, pv_pass *pass, const pv_minibatch *minibatch,
                   pv_score_gradient *gradient, void *context, double rate, double decay);

#endif
