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
#include "runtime/learn/network/kernels.h"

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

// ---- How a network and a pass lie in memory
//
// Each layer's outputs are padded to a multiple of PV_NETWORK_PAD. A padding unit has zero weights,
// so it gives 0, gets no gradient and stays that way.

// The sizes that a user chooses.
typedef struct pv_design {
    size_t channels[PV_MAX_LAYERS], channel_count;
    size_t hidden[PV_MAX_LAYERS], hidden_count;
} pv_design;

// A layer's weights are rows of `width` floats: the bias, one for each input, then one for each
// sparse feature.
typedef struct pv_layer {
    size_t inputs, sparse, outputs, width;
    // The first `pixel_inputs` inputs come in runs of `depth`, each padding past `channels`.
    size_t pixel_inputs, depth, channels;
    pv_convolution convolution; // if it is one
    size_t weights_at;
    size_t transposed_at, transposed_width; // the inputs' rows again, by output, for the way back
    size_t input_at, input_size;            // among the floats that a pass keeps for a row
} pv_layer;

struct pv_network {
    pv_feature_shape shape;
    pv_design design;
    const pv_network_kernels *kernels;
    // The convolutions come first. One more layer ends the list, and has only the scores as input.
    pv_layer layers[2 * PV_MAX_LAYERS + 2];
    size_t layer_count, convolutions;
    size_t weight_count, transposed_count, row_size, partial_size, plane_size;
    float *weights, *transposed;
};

// Fills in all but the weights. Fails if the design is too large or does not suit the shape.
pv_status pv_network_lay_out(pv_network *network, const pv_feature_shape *shape,
                             const pv_design *design, pv_error *err);
// Zero weights. False when memory runs out.
bool pv_network_allocate(pv_network *network, pv_arena *arena);
// Brings the transposed copy up to date with `count` of a layer's inputs, or with all weights.
void pv_layer_transpose(pv_network *network, const pv_layer *layer, size_t first, size_t count);
void pv_network_transpose(pv_network *network);

void pv_network_encode(const void *weights, pv_buffer *out);
pv_status pv_network_decode(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                            void **weights, pv_error *err);
void *pv_network_rescale(const void *weights, double scale, const double *offsets, bool ordered,
                         pv_arena *arena);
size_t pv_network_scratch_size(const void *weights, size_t rows);
void pv_network_score(const void *weights, const pv_features *features, const uint32_t *masks,
                      void *scratch, float *scores);

static inline size_t pv_layer_rows(const pv_layer *layer) {
    return 1 + layer->inputs + layer->sparse;
}

static inline bool pv_layer_row_is_padding(const pv_layer *layer, size_t row) {
    return row >= 1 && row <= layer->pixel_inputs && (row - 1) % layer->depth >= layer->channels;
}

// A minibatch is cut into shards of this many rows whatever the threads, and sums follow shards.
enum { PV_SHARD_ROWS = 12 };

static inline size_t pv_shard_count(size_t rows) {
    return (rows + PV_SHARD_ROWS - 1) / PV_SHARD_ROWS;
}

struct pv_pass {
    const pv_network *network;
    pv_pool *pool;
    size_t capacity;
    pv_minibatch minibatch;
    float *values; // each layer's inputs, for all rows
    float *slopes; // the same for the gradient on them, from the first dense layer on
    float *planes; // three for each worker, for the way back through convolutions
};

static inline float *pv_pass_values(const pv_pass *pass, const pv_layer *layer, size_t position) {
    return pass->values + layer->input_at * pass->capacity + position * layer->input_size;
}

static inline float *pv_pass_slopes(const pv_pass *pass, const pv_layer *layer, size_t position) {
    size_t skipped = pass->network->layers[pass->network->convolutions].input_at;
    return pass->slopes + (layer->input_at - skipped) * pass->capacity +
           position * layer->input_size;
}

// What each shard of a pass does, in this order. It skips the steps whose member is NULL.
typedef struct pv_sweep {
    pv_pass *pass;
    const pv_minibatch *forward;
    float *scores;
    // Either of these gives the gradient on the scores.
    const float *score_gradient;
    pv_score_gradient *gradient;
    void *context;
    // Either of these asks for the way back.
    float *partials; // for each shard, gets the gradient on the convolutions' weights
    float *input_gradient;
} pv_sweep;

void pv_sweep_run(pv_sweep *sweep);

// The sum so far, laid out as the weights are.
const float *pv_adam_gradient(const pv_adam *adam);

#endif
