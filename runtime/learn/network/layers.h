// How a network and a pass lie in memory. Private to this folder and its tests.
//
// Each layer's outputs are padded to a multiple of PV_NETWORK_PAD. A padding unit has zero weights,
// so it gives 0, gets no gradient and stays that way.
#ifndef PV_NETWORK_LAYERS_H
#define PV_NETWORK_LAYERS_H

#include "runtime/learn/network/kernels.h"
#include "runtime/learn/network/network.h"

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
