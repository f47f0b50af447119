// A network's layers and its first weights.
#include <string.h>

#include "runtime/base/mask.h"
#include "runtime/base/memory.h"
#include "runtime/base/random.h"
#include "runtime/learn/network/network.h"

enum { MOST_UNITS = 65536, MOST_WEIGHTS = 1 << 29, MOST_ROW_FLOATS = 1 << 26 };

static size_t padded(size_t count) {
    return (count + PV_NETWORK_PAD - 1) / PV_NETWORK_PAD * PV_NETWORK_PAD;
}

static pv_status check_sizes(const size_t *sizes, size_t count, const char *option, pv_error *err) {
    if (count > PV_MAX_LAYERS)
        return pv_fail(err, PV_ERROR_USAGE, "%s takes at most %d layers", option, PV_MAX_LAYERS);
    for (size_t at = 0; at < count; at++)
        if (sizes[at] < 1 || sizes[at] > MOST_UNITS)
            return pv_fail(err, PV_ERROR_USAGE, "each size in %s must be from 1 to %d, not %zu",
                           option, MOST_UNITS, sizes[at]);
    return PV_OK;
}

static pv_status check_design(const pv_feature_shape *shape, const pv_design *design,
                              pv_error *err) {
    PV_TRY(check_sizes(design->channels, design->channel_count, "--channels", err));
    PV_TRY(check_sizes(design->hidden, design->hidden_count, "--hidden", err));
    if (shape->dense > MOST_ROW_FLOATS || shape->sparse > MOST_WEIGHTS ||
        shape->labels > MOST_ROW_FLOATS)
        return pv_fail(err, PV_ERROR_LIMIT, "there are too many features for a network");
    double pixels = (double)shape->image[0] * shape->image[1] * shape->image[2];
    if (design->channel_count && (pixels == 0 || pixels > (double)shape->dense))
        return pv_fail(err, PV_ERROR_USAGE,
                       "the cnn learner needs an image among the features. Declare one, as in "
                       "`input pixels: image(28, 28) in 0..255`, or use `--learner mlp`");
    return PV_OK;
}

// Leaves the first dense layer knowing what it gets from them.
static void lay_out_convolutions(pv_network *network) {
    const uint32_t *image = network->shape.image;
    size_t down = image[0], across = image[1], depth = image[2], channels = image[2];
    pv_layer *layer = network->layers;
    for (size_t at = 0; at < network->convolutions; at++, layer++) {
        // An odd side gets one more line of zeros, so pooling drops no pixel.
        down = (down + 1) / 2;
        across = (across + 1) / 2;
        size_t outputs = network->design.channels[at], line_step = (2 * across + 2) * depth;
        *layer = (pv_layer){
            .inputs = PV_TAPS * depth,
            .outputs = outputs,
            .pixel_inputs = PV_TAPS * depth,
            .depth = depth,
            .channels = channels,
            .convolution = {down, across, depth, padded(outputs), line_step,
                            across * padded(outputs)},
            .input_size = padded((2 * down + 2) * line_step),
        };
        if (at > 0) layer[-1].convolution.cell_line_step = line_step;
        size_t plane =
            (2 * down + 2) * (2 * across + 2) * padded(depth > outputs ? depth : outputs);
        if (plane > network->plane_size) network->plane_size = plane;
        channels = outputs;
        depth = padded(outputs);
    }
    *layer =
        (pv_layer){.pixel_inputs = down * across * depth, .depth = depth, .channels = channels};
    layer->inputs =
        layer->pixel_inputs + network->shape.dense - (size_t)image[0] * image[1] * image[2];
}

static void lay_out_dense_layers(pv_network *network) {
    const pv_design *design = &network->design;
    pv_layer *layer = &network->layers[network->convolutions];
    if (!network->convolutions) layer->inputs = network->shape.dense;
    layer->sparse = network->shape.sparse;
    for (size_t at = 0; at <= design->hidden_count; at++, layer++) {
        layer->outputs = at < design->hidden_count ? design->hidden[at] : network->shape.labels;
        layer->input_size = padded(layer->inputs);
        layer[1].inputs = layer->outputs;
    }
    layer->input_size = padded(layer->inputs);
}

pv_status pv_network_lay_out(pv_network *network, const pv_feature_shape *shape,
                             const pv_design *design, pv_error *err) {
    PV_TRY(check_design(shape, design, err));
    *network = (pv_network){
        .shape = *shape,
        .design = *design,
        .kernels = pv_network_kernels_for(pv_cpu_best()),
        .layer_count = design->channel_count + design->hidden_count + 1,
        .convolutions = design->channel_count,
    };
    if (network->convolutions) lay_out_convolutions(network);
    lay_out_dense_layers(network);
    for (size_t at = 0; at <= network->layer_count; at++) {
        pv_layer *layer = &network->layers[at];
        layer->width = padded(layer->outputs);
        layer->weights_at = network->weight_count;
        layer->transposed_at = network->transposed_count;
        layer->transposed_width = padded(layer->inputs);
        layer->input_at = network->row_size;
        network->weight_count += pv_layer_rows(layer) * layer->width;
        network->transposed_count += layer->width * layer->transposed_width;
        network->row_size += layer->input_size;
        if (at < network->convolutions) network->partial_size = network->weight_count;
    }
    if (network->weight_count > MOST_WEIGHTS || network->row_size > MOST_ROW_FLOATS ||
        network->plane_size > MOST_WEIGHTS)
        return pv_fail(err, PV_ERROR_LIMIT,
                       "the network is too large: it has %zu weights and %zu values for each row, "
                       "and the limits are %d and %d. Use smaller layers or fewer features",
                       network->weight_count, network->row_size, MOST_WEIGHTS, MOST_ROW_FLOATS);
    return PV_OK;
}

bool pv_network_allocate(pv_network *network, pv_arena *arena) {
    network->weights = PV_NEW(arena, float, network->weight_count);
    network->transposed = PV_NEW(arena, float, network->transposed_count);
    return network->weights && network->transposed;
}

void pv_layer_transpose(pv_network *network, const pv_layer *layer, size_t first, size_t count) {
    const float *rows = network->weights + layer->weights_at + (1 + first) * layer->width;
    float *columns = network->transposed + layer->transposed_at + first;
    network->kernels->transpose(rows, count, layer->width, columns, layer->transposed_width);
}

void pv_network_transpose(pv_network *network) {
    for (size_t at = 0; at < network->layer_count; at++)
        pv_layer_transpose(network, &network->layers[at], 0, network->layers[at].inputs);
}

// Glorot's uniform weights. A sparse feature that no example has keeps zeros, and so has no effect.
static void randomise_layer(pv_network *network, size_t at, const uint32_t *seen,
                            double entries_per_row, pv_random *random) {
    const pv_layer *layer = &network->layers[at];
    double fan_in = (double)layer->inputs + (layer->sparse ? entries_per_row : 0);
    double fan_out = (double)layer->outputs * (at < network->convolutions ? PV_TAPS : 1);
    double bound = sqrt(6 / (fan_in + fan_out));
    for (size_t row = 1; row < pv_layer_rows(layer); row++) {
        if (pv_layer_row_is_padding(layer, row)) continue;
        if (row > layer->inputs && !pv_mask_has(seen, row - 1 - layer->inputs)) continue;
        float *weights = network->weights + layer->weights_at + row * layer->width;
        for (size_t unit = 0; unit < layer->outputs; unit++)
            weights[unit] = (float)(bound * (2 * pv_random_uniform(random) - 1));
    }
}

static bool randomise(pv_network *network, const pv_features *features, uint64_t seed) {
    uint32_t *seen = pv_alloc(pv_mask_words(network->shape.sparse), sizeof *seen);
    if (!seen) return false;
    size_t first = features->starts[0], end = features->starts[features->rows];
    for (size_t entry = first; entry < end; entry++) pv_mask_set(seen, features->indexes[entry]);
    double entries_per_row = features->rows ? (double)(end - first) / (double)features->rows : 0;
    pv_random random = {seed};
    for (size_t at = 0; at < network->layer_count; at++)
        randomise_layer(network, at, seen, entries_per_row, &random);
    free(seen);
    pv_network_transpose(network);
    return true;
}

static pv_design choose_design(bool convolutional, const pv_fit_options *options) {
    static const pv_design mlp = {.hidden = {256, 128}, .hidden_count = 2};
    static const pv_design cnn = {
        .channels = {16, 32}, .channel_count = 2, .hidden = {128}, .hidden_count = 1};
    pv_design design = convolutional ? cnn : mlp;
    if (options->hidden_count) {
        memcpy(design.hidden, options->hidden, sizeof design.hidden);
        design.hidden_count = options->hidden_count;
    }
    if (convolutional && options->channel_count) {
        memcpy(design.channels, options->channels, sizeof design.channels);
        design.channel_count = options->channel_count;
    }
    return design;
}

pv_status pv_network_new(bool convolutional, const pv_examples *examples,
                         const pv_fit_options *options, pv_arena *arena, pv_network **out,
                         pv_error *err) {
    *out = NULL;
    pv_network *network = PV_NEW(arena, pv_network, 1);
    if (!network) return pv_fail_memory(err);
    pv_design design = choose_design(convolutional, options);
    PV_TRY(pv_network_lay_out(network, &examples->shape, &design, err));
    if (!pv_network_allocate(network, arena) ||
        !randomise(network, &examples->features, options->seed))
        return pv_fail_memory(err);
    *out = network;
    return PV_OK;
}

pv_network *pv_network_clone(const pv_network *network, pv_arena *arena) {
    pv_network *clone = PV_NEW(arena, pv_network, 1);
    if (!clone) return NULL;
    *clone = *network;
    if (!pv_network_allocate(clone, arena)) return NULL;
    pv_network_copy(clone, network);
    return clone;
}

void pv_network_copy(pv_network *to, const pv_network *from) {
    memcpy(to->weights, from->weights, from->weight_count * sizeof(float));
    memcpy(to->transposed, from->transposed, from->transposed_count * sizeof(float));
}

void *pv_network_rescale(const void *weights, double scale, const double *offsets, bool ordered,
                         pv_arena *arena) {
    (void)ordered;
    pv_network *network = pv_network_clone(weights, arena);
    if (!network) return NULL;
    const pv_layer *last = &network->layers[network->layer_count - 1];
    float *own = network->weights + last->weights_at; // The bias comes first.
    for (size_t i = 0; i < pv_layer_rows(last) * last->width; i++)
        own[i] = (float)(scale * own[i] + (i < last->outputs ? offsets[i] : 0));
    pv_network_transpose(network);
    return network;
}

double pv_network_squared_norm(const pv_network *network) {
    double sum = 0;
    for (size_t at = 0; at < network->layer_count; at++) {
        const pv_layer *layer = &network->layers[at];
        for (size_t place = layer->weights_at + layer->width; place < layer[1].weights_at; place++)
            sum += (double)network->weights[place] * network->weights[place];
    }
    return sum;
}
