// The gradient on a network's weights, and Adam's step (Kingma and Ba, 2015). Threads share out
// pieces of the weights, and each piece sums over the whole minibatch in order.
#include <math.h>
#include <string.h>

#include "runtime/learn/network/network.h"

enum { PIECE_INPUTS = 48, SPARSE_PIECES = 8 };
#define EPSILON 1e-8

// Some of a layer's inputs. The first piece of a layer also has its bias.
typedef struct piece {
    const pv_layer *layer;
    size_t first, count;
} piece;

// The sparse features whose index leaves one remainder by SPARSE_PIECES, and have a gradient.
typedef struct sparse_piece {
    uint32_t *listed;
    size_t count;
    bool *is_listed; // by index / SPARSE_PIECES
} sparse_piece;

struct pv_adam {
    pv_network *network;
    pv_pool *pool;
    float *gradient, *mean, *square; // laid out as the weights are
    float *partials;
    size_t steps;
    piece *pieces;
    size_t piece_count;
    sparse_piece sparse[SPARSE_PIECES];
    size_t sparse_count;
};

// What each piece does, in this order. It skips the steps whose member is NULL.
typedef struct update {
    pv_adam *adam;
    const pv_pass *pass;
    const pv_adam_rates *rates;
} update;

static void cut_pieces(pv_adam *adam, pv_arena *arena) {
    const pv_network *network = adam->network;
    for (size_t at = 0; at < network->layer_count; at++) {
        const pv_layer *layer = &network->layers[at];
        size_t most = at < network->convolutions ? layer->inputs : PIECE_INPUTS;
        for (size_t first = 0; first == 0 || first < layer->inputs; first += most) {
            piece *next = PV_PUSH(arena, adam->pieces, adam->piece_count);
            if (!next) return;
            size_t left = layer->inputs - first;
            *next = (piece){layer, first, left < most ? left : most};
        }
    }
    adam->sparse_count = network->shape.sparse ? SPARSE_PIECES : 0;
    for (size_t at = 0; at < adam->sparse_count; at++) {
        size_t most = network->shape.sparse / SPARSE_PIECES + 1;
        adam->sparse[at].listed = PV_NEW(arena, uint32_t, most);
        adam->sparse[at].is_listed = PV_NEW(arena, bool, most);
    }
}

pv_adam *pv_adam_new(pv_network *network, size_t rows, pv_pool *pool, pv_arena *arena) {
    pv_adam *adam = PV_NEW(arena, pv_adam, 1);
    if (!adam) return NULL;
    *adam = (pv_adam){
        .network = network,
        .pool = pool,
        .gradient = PV_NEW(arena, float, network->weight_count),
        .mean = PV_NEW(arena, float, network->weight_count),
        .square = PV_NEW(arena, float, network->weight_count),
        .partials = PV_NEW(arena, float, pv_shard_count(rows) * network->partial_size),
    };
    cut_pieces(adam, arena);
    return arena->failed ? NULL : adam;
}

// The shards' sums are by output, and the weights by input.
static void add_convolution(pv_adam *adam, const pv_pass *pass, const pv_layer *layer) {
    const pv_network *network = adam->network;
    if (pass->minibatch.count == 0) return;
    float *sums = adam->partials + layer->weights_at;
    for (size_t shard = 1; shard < pv_shard_count(pass->minibatch.count); shard++)
        network->kernels->add_scaled(sums, sums + shard * network->partial_size, 1,
                                     pv_layer_rows(layer) * layer->width);
    float *gradient = adam->gradient + layer->weights_at;
    network->kernels->add_scaled(gradient, sums, 1, layer->width);
    for (size_t output = 0; output < layer->outputs; output++)
        for (size_t input = 0; input < layer->inputs; input++)
            gradient[(1 + input) * layer->width + output] +=
                sums[layer->width + output * layer->inputs + input];
}

static void add_dense(pv_adam *adam, const pv_pass *pass, piece part) {
    const pv_layer *layer = part.layer;
    float *bias = adam->gradient + layer->weights_at;
    float *gradient = bias + (1 + part.first) * layer->width;
    pv_product product = {
        .rows = part.count,
        .depth = pass->minibatch.count,
        .width = layer->width,
        .left = pv_pass_values(pass, layer, 0) + part.first,
        .row_step = 1,
        .depth_step = layer->input_size,
        .right = pv_pass_slopes(pass, layer + 1, 0),
        .start = gradient,
        .start_step = layer->width,
        .out = gradient,
    };
    adam->network->kernels->multiply(&product);
    if (part.first > 0) return;
    // The bias is the weight of an input that is always 1.
    product.left = &(float){1};
    product.rows = 1;
    product.depth_step = 0;
    product.start = product.out = bias;
    adam->network->kernels->multiply(&product);
}

static void step_rows(pv_adam *adam, const pv_adam_rates *rates, const pv_layer *layer,
                      size_t first, size_t count) {
    size_t at = layer->weights_at + first * layer->width;
    adam->network->kernels->adam(rates, count * layer->width, adam->network->weights + at,
                                 adam->gradient + at, adam->mean + at, adam->square + at);
}

static void update_piece(const update *work, piece part) {
    pv_adam *adam = work->adam;
    if (work->pass && part.layer->convolution.width)
        add_convolution(adam, work->pass, part.layer);
    else if (work->pass)
        add_dense(adam, work->pass, part);
    if (!work->rates) return;
    if (part.first == 0) {
        pv_adam_rates undecayed = {work->rates->step, work->rates->epsilon, 0};
        step_rows(adam, &undecayed, part.layer, 0, 1);
    }
    step_rows(adam, work->rates, part.layer, 1 + part.first, part.count);
    pv_layer_transpose(adam->network, part.layer, part.first, part.count);
}

static void list_feature(sparse_piece *part, uint32_t index) {
    if (part->is_listed[index / SPARSE_PIECES]) return;
    part->is_listed[index / SPARSE_PIECES] = true;
    part->listed[part->count++] = index;
}

static void add_sparse(pv_adam *adam, const pv_pass *pass, const pv_layer *layer, size_t remainder,
                       sparse_piece *part) {
    const pv_features *features = pass->minibatch.features;
    float *gradient = adam->gradient + layer->weights_at + (1 + layer->inputs) * layer->width;
    for (size_t position = 0; position < pass->minibatch.count; position++) {
        size_t row = pv_minibatch_row(&pass->minibatch, position);
        for (size_t entry = features->starts[row]; entry < features->starts[row + 1]; entry++) {
            uint32_t index = features->indexes[entry];
            if (index % SPARSE_PIECES != remainder) continue;
            list_feature(part, index);
            adam->network->kernels->add_scaled(
                gradient + index * layer->width, pv_pass_slopes(pass, layer + 1, position),
                (float)pv_features_value(features, entry), layer->width);
        }
    }
}

static void update_sparse(const update *work, size_t remainder) {
    pv_adam *adam = work->adam;
    const pv_layer *layer = &adam->network->layers[adam->network->convolutions];
    sparse_piece part = adam->sparse[remainder]; // a copy, so threads share no cache line
    if (work->pass) add_sparse(adam, work->pass, layer, remainder, &part);
    if (work->rates && work->rates->decay > 0)
        for (size_t index = remainder; index < layer->sparse; index += SPARSE_PIECES)
            list_feature(&part, (uint32_t)index);
    while (work->rates && part.count) {
        uint32_t index = part.listed[--part.count];
        part.is_listed[index / SPARSE_PIECES] = false;
        step_rows(adam, work->rates, layer, 1 + layer->inputs + index, 1);
    }
    adam->sparse[remainder] = part;
}

static void update_task(void *context, size_t task, size_t worker) {
    (void)worker;
    const update *work = context;
    if (task < work->adam->sparse_count)
        update_sparse(work, task);
    else
        update_piece(work, work->adam->pieces[task - work->adam->sparse_count]);
}

static void run_update(pv_adam *adam, const pv_pass *pass, const pv_adam_rates *rates) {
    update work = {adam, pass, rates};
    pv_pool_run(adam->pool, adam->sparse_count + adam->piece_count, update_task, &work);
}

static pv_adam_rates next_rates(pv_adam *adam, double rate, double decay) {
    double steps = (double)++adam->steps;
    double root = sqrt(1 - pow(PV_ADAM_SQUARE_MEMORY, steps));
    return (pv_adam_rates){
        .step = (float)(rate * root / (1 - pow(PV_ADAM_MEAN_MEMORY, steps))),
        .epsilon = (float)(EPSILON * root),
        .decay = (float)decay,
    };
}

const float *pv_adam_gradient(const pv_adam *adam) {
    return adam->gradient;
}

void pv_adam_add(pv_adam *adam, pv_pass *pass, const float *score_gradient) {
    pv_sweep_run(
        &(pv_sweep){.pass = pass, .score_gradient = score_gradient, .partials = adam->partials});
    run_update(adam, pass, NULL);
}

void pv_adam_step(pv_adam *adam, double rate, double decay) {
    pv_adam_rates rates = next_rates(adam, rate, decay);
    run_update(adam, NULL, &rates);
}

void pv_adam_learn(pv_adam *adam, pv_pass *pass, const pv_minibatch *minibatch,
                   pv_score_gradient *gradient, void *context, double rate, double decay) {
    pv_sweep_run(&(pv_sweep){.pass = pass,
                             .forward = minibatch,
                             .gradient = gradient,
                             .context = context,
                             .partials = adam->partials});
    pv_adam_rates rates = next_rates(adam, rate, decay);
    run_update(adam, pass, &rates);
}
