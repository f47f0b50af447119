// Rows on their way through a network and back. Each shard goes the whole way by itself.
#include <math.h>
#include <string.h>

#include "runtime/learn/network/network.h"

enum { PLANES = 3, CACHE_LINE = 64 };

typedef struct shard {
    const pv_pass *pass;
    size_t first, count; // positions in the minibatch
} shard;

static const pv_layer *first_dense_layer(const pv_network *network) {
    return &network->layers[network->convolutions];
}

// The dense features that go through the convolutions.
static size_t image_size(const pv_network *network) {
    const uint32_t *image = network->shape.image;
    return network->convolutions ? (size_t)image[0] * image[1] * image[2] : 0;
}

// Floats from the start of a layer's input to its first pixel.
static size_t border(const pv_layer *layer) {
    return layer->convolution.line_step + layer->convolution.depth;
}

static void copy_lines(const pv_network *network, float *to, size_t to_step, const float *from,
                       size_t from_step) {
    const uint32_t *image = network->shape.image;
    for (size_t line = 0; line < image[0]; line++)
        memcpy(to + line * to_step, from + line * from_step, sizeof(float) * image[1] * image[2]);
}

static void load_row(const pv_pass *pass, size_t position) {
    const pv_network *network = pass->network;
    const pv_minibatch *minibatch = &pass->minibatch;
    size_t dense = network->shape.dense, pixels = image_size(network);
    if (dense == 0) return;
    const float *row = minibatch->dense ? minibatch->dense + position * dense
                                        : minibatch->features->dense +
                                              pv_minibatch_row(minibatch, position) * dense;
    const pv_layer *first = network->layers, *joining = first_dense_layer(network);
    if (pixels)
        copy_lines(network, pv_pass_values(pass, first, position) + border(first),
                   first->convolution.line_step, row, pixels / network->shape.image[0]);
    memcpy(pv_pass_values(pass, joining, position) + joining->pixel_inputs, row + pixels,
           (dense - pixels) * sizeof(float));
}

static void convolve_row(const pv_pass *pass, size_t position) {
    const pv_network *network = pass->network;
    for (const pv_layer *layer = network->layers; layer < first_dense_layer(network); layer++) {
        const float *bias = network->weights + layer->weights_at;
        network->kernels->convolve(&layer->convolution, pv_pass_values(pass, layer, position), bias,
                                   bias + layer->width,
                                   pv_pass_values(pass, layer + 1, position) + border(layer + 1));
    }
}

// Starts a row's outputs at the bias plus what its sparse features add.
static void sum_sparse(const pv_pass *pass, const pv_layer *layer, size_t position) {
    const pv_features *features = pass->minibatch.features;
    const float *bias = pass->network->weights + layer->weights_at;
    const float *weights = bias + (1 + layer->inputs) * layer->width;
    float *sums =
        memcpy(pv_pass_values(pass, layer + 1, position), bias, layer->width * sizeof(float));
    size_t row = pv_minibatch_row(&pass->minibatch, position);
    for (size_t entry = features->starts[row]; entry < features->starts[row + 1]; entry++)
        pass->network->kernels->add_scaled(sums, weights + features->indexes[entry] * layer->width,
                                           (float)pv_features_value(features, entry), layer->width);
}

static void forward_dense(shard rows, const pv_layer *layer) {
    const pv_network *network = rows.pass->network;
    const float *bias = network->weights + layer->weights_at;
    pv_product product = {
        .rows = rows.count,
        .depth = layer->inputs,
        .width = layer->width,
        .left = pv_pass_values(rows.pass, layer, rows.first),
        .row_step = layer->input_size,
        .depth_step = 1,
        .right = bias + layer->width,
        .start = bias,
        .out = pv_pass_values(rows.pass, layer + 1, rows.first),
        .rectify = layer + 1 < network->layers + network->layer_count,
    };
    if (layer->sparse) {
        for (size_t at = 0; at < rows.count; at++) sum_sparse(rows.pass, layer, rows.first + at);
        product.start = product.out;
        product.start_step = layer->width;
    }
    network->kernels->multiply(&product);
}

static void forward(shard rows) {
    const pv_network *network = rows.pass->network;
    for (size_t at = 0; at < rows.count; at++) load_row(rows.pass, rows.first + at);
    for (size_t at = 0; at < rows.count; at++) convolve_row(rows.pass, rows.first + at);
    for (size_t at = network->convolutions; at < network->layer_count; at++)
        forward_dense(rows, &network->layers[at]);
}

static void store_scores(shard rows, float *scores) {
    const pv_network *network = rows.pass->network;
    size_t labels = network->shape.labels;
    for (size_t position = rows.first; position < rows.first + rows.count; position++)
        memcpy(scores + position * labels,
               pv_pass_values(rows.pass, &network->layers[network->layer_count], position),
               labels * sizeof(float));
}

static void load_score_gradient(const pv_sweep *sweep, size_t worker, size_t position) {
    const pv_network *network = sweep->pass->network;
    const pv_layer *end = &network->layers[network->layer_count];
    size_t labels = network->shape.labels;
    float *slopes = pv_pass_slopes(sweep->pass, end, position);
    if (sweep->gradient) {
        memcpy(slopes, pv_pass_values(sweep->pass, end, position), labels * sizeof(float));
        sweep->gradient(sweep->context, worker, position, slopes);
    } else {
        memcpy(slopes, sweep->score_gradient + position * labels, labels * sizeof(float));
    }
    // Slopes this small would turn subnormal, and so slow, on the way. An attack may need them.
    float least = sweep->input_gradient ? 1e-30F : 1e-14F;
    for (size_t label = 0; label < labels; label++) {
        float slope = slopes[label];
        slopes[label] = fabsf(slope) < least ? 0 : slope;
    }
}

static void backward_dense(shard rows, const pv_layer *layer) {
    const pv_network *network = rows.pass->network;
    bool rectified = layer > first_dense_layer(network);
    network->kernels->multiply(&(pv_product){
        .rows = rows.count,
        .depth = layer->outputs,
        .width = layer->input_size,
        .left = pv_pass_slopes(rows.pass, layer + 1, rows.first),
        .row_step = layer->width,
        .depth_step = 1,
        .right = network->transposed + layer->transposed_at,
        .out = pv_pass_slopes(rows.pass, layer, rows.first),
        .gate = rectified ? pv_pass_values(rows.pass, layer, rows.first) : NULL,
    });
}

// Returns the gradient on the image's plane, if the sweep asks for the inputs'.
static const float *backward_convolutions(const pv_sweep *sweep, size_t worker, size_t position,
                                          float *partial) {
    const pv_pass *pass = sweep->pass;
    const pv_network *network = pass->network;
    float *planes = pass->planes + worker * PLANES * network->plane_size;
    const float *gradient = pv_pass_slopes(pass, first_dense_layer(network), position);
    for (size_t at = network->convolutions; at-- > 0;) {
        const pv_layer *layer = &network->layers[at];
        pv_image_backward image = {
            .input = pv_pass_values(pass, layer, position),
            .output = pv_pass_values(pass, layer + 1, position) + border(layer + 1),
            .output_gradient = gradient + border(layer + 1),
            .weights = network->weights + layer->weights_at + layer->width,
            .transposed = network->transposed + layer->transposed_at,
            .scratch = planes,
        };
        if (at > 0 || sweep->input_gradient)
            image.input_gradient = planes + (1 + at % 2) * network->plane_size;
        if (partial) {
            image.bias_gradient = partial + layer->weights_at;
            image.weight_gradient = image.bias_gradient + layer->width;
        }
        if (at > 0)
            network->kernels->backward_deep(&layer->convolution, &image);
        else
            network->kernels->backward_shallow(&layer->convolution, &image);
        gradient = image.input_gradient;
    }
    return gradient;
}

static void store_input_gradient(const pv_sweep *sweep, size_t position, const float *plane) {
    const pv_network *network = sweep->pass->network;
    const pv_layer *first = network->layers, *joining = first_dense_layer(network);
    size_t dense = network->shape.dense, pixels = image_size(network);
    if (dense == 0) return;
    float *row = sweep->input_gradient + position * dense;
    if (pixels)
        copy_lines(network, row, pixels / network->shape.image[0], plane + border(first),
                   first->convolution.line_step);
    memcpy(row + pixels, pv_pass_slopes(sweep->pass, joining, position) + joining->pixel_inputs,
           (dense - pixels) * sizeof(float));
}

static void backward(const pv_sweep *sweep, shard rows, size_t worker) {
    const pv_network *network = rows.pass->network;
    size_t end = rows.first + rows.count;
    for (size_t at = network->layer_count; at-- > network->convolutions;)
        if (at > 0 || sweep->input_gradient) backward_dense(rows, &network->layers[at]);
    float *partial = NULL;
    if (sweep->partials)
        partial = memset(sweep->partials + rows.first / PV_SHARD_ROWS * network->partial_size, 0,
                         network->partial_size * sizeof(float));
    for (size_t position = rows.first; position < end; position++) {
        const float *plane = backward_convolutions(sweep, worker, position, partial);
        if (sweep->input_gradient) store_input_gradient(sweep, position, plane);
    }
}

static size_t rows_in_shard(size_t first, size_t rows) {
    return rows - first < PV_SHARD_ROWS ? rows - first : PV_SHARD_ROWS;
}

static void sweep_shard(void *context, size_t task, size_t worker) {
    const pv_sweep *sweep = context;
    size_t first = task * PV_SHARD_ROWS;
    shard rows = {sweep->pass, first, rows_in_shard(first, sweep->pass->minibatch.count)};
    if (sweep->forward) forward(rows);
    if (sweep->scores) store_scores(rows, sweep->scores);
    if (sweep->gradient || sweep->score_gradient)
        for (size_t at = 0; at < rows.count; at++) load_score_gradient(sweep, worker, first + at);
    if (sweep->partials || sweep->input_gradient) backward(sweep, rows, worker);
}

void pv_sweep_run(pv_sweep *sweep) {
    pv_pass *pass = sweep->pass;
    if (sweep->forward) pass->minibatch = *sweep->forward;
    pv_pool_run(pass->pool, pv_shard_count(pass->minibatch.count), sweep_shard, sweep);
}

pv_pass *pv_pass_new(const pv_network *network, size_t rows, pv_pool *pool, pv_arena *arena) {
    pv_pass *pass = PV_NEW(arena, pv_pass, 1);
    if (!pass) return NULL;
    size_t slopes = network->row_size - first_dense_layer(network)->input_at;
    *pass = (pv_pass){
        .network = network,
        .pool = pool,
        .capacity = rows,
        .values = pv_arena_alloc(arena, rows, network->row_size * sizeof(float)),
        .slopes = pv_arena_alloc(arena, rows, slopes * sizeof(float)),
        .planes = PV_NEW(arena, float, pv_pool_size(pool) * PLANES * network->plane_size),
    };
    return pass->values && pass->slopes && pass->planes ? pass : NULL;
}

void pv_pass_forward(pv_pass *pass, const pv_minibatch *minibatch, float *scores) {
    pv_sweep_run(&(pv_sweep){.pass = pass, .forward = minibatch, .scores = scores});
}

void pv_pass_input_gradient(pv_pass *pass, const float *score_gradient, float *input_gradient) {
    pv_sweep_run(&(pv_sweep){
        .pass = pass, .score_gradient = score_gradient, .input_gradient = input_gradient});
}

size_t pv_network_scratch_size(const void *weights, size_t rows) {
    const pv_network *network = weights;
    return rows_in_shard(0, rows) * network->row_size * sizeof(float) + CACHE_LINE;
}

void pv_network_score(const void *weights, const pv_features *features, const uint32_t *masks,
                      void *scratch, float *scores) {
    (void)masks; // The last layer is a small part of the work.
    const pv_network *network = weights;
    pv_pass pass = {
        .network = network,
        .capacity = rows_in_shard(0, features->rows),
        .values = (float *)((char *)scratch + (-(uintptr_t)scratch) % CACHE_LINE),
    };
    // The borders of the planes must be zeros.
    memset(pass.values, 0, pass.capacity * first_dense_layer(network)->input_at * sizeof(float));
    for (size_t first = 0; first < features->rows; first += PV_SHARD_ROWS) {
        pv_minibatch minibatch = {
            .features = features, .count = rows_in_shard(first, features->rows), .first = first};
        pv_pass_forward(&pass, &minibatch, scores + first * network->shape.labels);
    }
}

typedef struct target {
    pv_pass *pass;
    float *scores;
} target;

static void target_forward(void *context, const pv_minibatch *rows, double *scores) {
    const target *self = context;
    pv_pass_forward(self->pass, rows, self->scores);
    for (size_t i = 0; i < rows->count * self->pass->network->shape.labels; i++)
        scores[i] = self->scores[i];
}

static void target_backward(void *context, size_t rows, const float *slopes, float *gradient) {
    (void)rows;
    pv_pass_input_gradient(((const target *)context)->pass, slopes, gradient);
}

pv_target pv_network_target(const void *weights, size_t rows, pv_pool *pool, pv_arena *arena) {
    const pv_network *network = weights;
    target own = {pv_pass_new(network, rows, pool, arena),
                  PV_NEW(arena, float, rows * network->shape.labels)};
    return (pv_target){pv_arena_copy(arena, &own, sizeof own), target_forward, target_backward};
}
