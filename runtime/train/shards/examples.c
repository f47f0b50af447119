// Examples as bytes: the shape and counts, then each array whole.
#include "runtime/train/shards/messages.h"

enum { HAS_VALUES = 1, HAS_WEIGHTS = 2, MOST_FEATURES = 1 << 28 };

typedef enum array { ENDS, DENSE, INDEXES, VALUES, MASKS, TRUTH, WEIGHTS } array;

static void write_row(const pv_examples *set, size_t row, array which, double share, size_t *end,
                      pv_buffer *out) {
    const pv_features *features = &set->features;
    size_t start = features->starts[row], entries = features->starts[row + 1] - start;
    size_t dense = set->shape.dense, words = pv_mask_words(set->shape.labels);
    switch (which) {
    case ENDS: pv_buffer_u64(out, *end += entries); break;
    case DENSE: pv_buffer_add(out, features->dense + row * dense, dense * sizeof(float)); break;
    case INDEXES: pv_buffer_add(out, features->indexes + start, entries * sizeof(uint32_t)); break;
    case VALUES:
        for (size_t at = start; at < start + entries; at++)
            pv_buffer_add(out, &(float){(float)pv_features_value(features, at)}, sizeof(float));
        break;
    case MASKS: pv_buffer_add(out, set->masks + row * words, words * sizeof(uint32_t)); break;
    case TRUTH: pv_buffer_u32(out, (uint32_t)set->truth[row]); break;
    case WEIGHTS: pv_buffer_f64(out, set->weights ? share * set->weights[row] : share); break;
    }
}

void pv_examples_write(const pv_examples *sets, size_t count, const float *shares, pv_buffer *out) {
    size_t rows = 0, end = 0;
    uint32_t flags = shares ? HAS_WEIGHTS : 0;
    for (const pv_examples *set = sets; set < sets + count; set++) {
        for (size_t row = 0; row < set->features.rows; row++) rows += !shares || shares[row] > 0;
        flags |= (set->features.values ? HAS_VALUES : 0) | (set->weights ? HAS_WEIGHTS : 0);
    }
    pv_message_start(PV_MESSAGE_EXAMPLES, out);
    const uint32_t head[] = {sets->shape.labels, sets->shape.dense, sets->shape.sparse, flags};
    pv_buffer_add(out, head, sizeof head);
    pv_buffer_u64(out, rows);
    pv_buffer_u64(out, 0); // where the first row's entries start
    for (array which = ENDS; which <= WEIGHTS; which++) {
        if (which == VALUES ? !(flags & HAS_VALUES) : which == WEIGHTS && !(flags & HAS_WEIGHTS))
            continue;
        for (const pv_examples *set = sets; set < sets + count; set++) {
            for (size_t row = 0; row < set->features.rows; row++)
                if (!shares || shares[row] > 0)
                    write_row(set, row, which, shares ? shares[row] : 1, &end, out);
        }
    }
}

static bool is_sound(const pv_examples *examples) {
    const pv_features *features = &examples->features;
    size_t labels = examples->shape.labels, words = pv_mask_words(labels);
    uint32_t padding = labels % 32 ? UINT32_MAX << labels % 32 : 0;
    bool sound = features->starts[0] == 0;
    for (size_t row = 0; row < features->rows && sound; row++) {
        const uint32_t *mask = examples->masks + row * words;
        size_t truth = (size_t)examples->truth[row];
        sound = features->starts[row] <= features->starts[row + 1] && truth < labels &&
                pv_mask_has(mask, truth) && !(mask[words - 1] & padding);
    }
    for (size_t at = 0; at < features->starts[features->rows]; at++)
        sound &= features->indexes[at] < examples->shape.sparse;
    return sound;
}

void pv_examples_read(pv_cursor *cursor, pv_arena *arena, pv_examples *out) {
    pv_feature_shape *shape = &out->shape;
    pv_features *features = &out->features;
    *out = (pv_examples){0};
    shape->labels = pv_cursor_u32(cursor);
    shape->dense = pv_cursor_u32(cursor);
    shape->sparse = pv_cursor_u32(cursor);
    uint32_t flags = pv_cursor_u32(cursor);
    if (!shape->labels || shape->labels > PV_MAX_LABELS ||
        shape->dense + shape->sparse > MOST_FEATURES)
        cursor->failed = true;
    size_t rows = features->rows = pv_cursor_count(cursor, sizeof(size_t));
    features->starts = pv_cursor_array(cursor, arena, rows + 1, sizeof(size_t));
    if (!features->starts) return;
    size_t entries = features->starts[rows];
    features->dense = pv_cursor_array(cursor, arena, rows, shape->dense * sizeof(float));
    features->indexes = pv_cursor_array(cursor, arena, entries, sizeof(uint32_t));
    if (flags & HAS_VALUES)
        features->values = pv_cursor_array(cursor, arena, entries, sizeof(float));
    out->masks =
        pv_cursor_array(cursor, arena, rows, pv_mask_words(shape->labels) * sizeof(uint32_t));
    out->truth = pv_cursor_array(cursor, arena, rows, sizeof(int32_t));
    if (flags & HAS_WEIGHTS) out->weights = pv_cursor_array(cursor, arena, rows, sizeof(double));
    if (!cursor->failed && !arena->failed && !is_sound(out)) cursor->failed = true;
}
