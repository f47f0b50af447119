// A network as bytes: a version, the sizes of the layers, then the weights without their padding.
#include <math.h>
#include <string.h>

#include "runtime/learn/network/network.h"

enum { VERSION = 1 };

static void encode_sizes(const size_t *sizes, size_t count, pv_buffer *out) {
    pv_buffer_u32(out, (uint32_t)count);
    for (size_t at = 0; at < count; at++) pv_buffer_u32(out, (uint32_t)sizes[at]);
}

void pv_network_encode(const void *weights, pv_buffer *out) {
    const pv_network *network = weights;
    pv_buffer_u32(out, VERSION);
    encode_sizes(network->design.channels, network->design.channel_count, out);
    encode_sizes(network->design.hidden, network->design.hidden_count, out);
    for (size_t at = 0; at < network->layer_count; at++) {
        const pv_layer *layer = &network->layers[at];
        for (size_t row = 0; row < pv_layer_rows(layer); row++)
            if (!pv_layer_row_is_padding(layer, row))
                pv_buffer_add(out, network->weights + layer->weights_at + row * layer->width,
                              layer->outputs * sizeof(float));
    }
}

static bool decode_sizes(pv_cursor *cursor, size_t *sizes, size_t *count) {
    *count = pv_cursor_u32(cursor);
    if (*count > PV_MAX_LAYERS) return false;
    for (size_t at = 0; at < *count; at++) sizes[at] = pv_cursor_u32(cursor);
    return !cursor->failed;
}

static size_t count_stored_weights(const pv_network *network) {
    size_t count = 0;
    for (size_t at = 0; at < network->layer_count; at++) {
        const pv_layer *layer = &network->layers[at];
        size_t pixels = layer->pixel_inputs ? layer->pixel_inputs / layer->depth : 0;
        count +=
            (pv_layer_rows(layer) - pixels * (layer->depth - layer->channels)) * layer->outputs;
    }
    return count;
}

// False if a weight is not finite.
static bool decode_weights(const char *bytes, pv_network *network) {
    for (size_t at = 0; at < network->layer_count; at++) {
        const pv_layer *layer = &network->layers[at];
        for (size_t row = 0; row < pv_layer_rows(layer); row++) {
            if (pv_layer_row_is_padding(layer, row)) continue;
            memcpy(network->weights + layer->weights_at + row * layer->width, bytes,
                   layer->outputs * sizeof(float));
            bytes += layer->outputs * sizeof(float);
        }
    }
    for (size_t at = 0; at < network->weight_count; at++)
        if (!isfinite(network->weights[at])) return false;
    return true;
}

pv_status pv_network_decode(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                            void **weights, pv_error *err) {
    *weights = NULL;
    if (pv_cursor_u32(cursor) != VERSION)
        return pv_fail(err, PV_ERROR_FORMAT, "the network is damaged, or from a newer release");
    pv_network *network = PV_NEW(arena, pv_network, 1);
    if (!network) return pv_fail_memory(err);
    pv_design design = {0};
    if (!decode_sizes(cursor, design.channels, &design.channel_count) ||
        !decode_sizes(cursor, design.hidden, &design.hidden_count) ||
        pv_network_lay_out(network, shape, &design, err) != PV_OK)
        return pv_fail(err, PV_ERROR_FORMAT, "the network's layers do not fit its features");
    const char *bytes = pv_cursor_take(cursor, count_stored_weights(network), sizeof(float));
    if (!bytes) return pv_fail(err, PV_ERROR_FORMAT, "the network's weights are cut short");
    if (!pv_network_allocate(network, arena)) return pv_fail_memory(err);
    if (!decode_weights(bytes, network))
        return pv_fail(err, PV_ERROR_FORMAT, "a weight of the network is not a finite number");
    pv_network_transpose(network);
    *weights = network;
    return PV_OK;
}
