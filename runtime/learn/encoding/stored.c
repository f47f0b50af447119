// An encoding as a model file holds it: each column, then the scaling of each dense feature.
#include <math.h>

#include "runtime/base/text.h"
#include "runtime/learn/encoding/encoding.h"

enum {
    DECLARED = 1,
    HAS_GAPS = 2,
    LIMITS_NEW = 4,
    CLOSED = 8,
    CLIPS = 16,
    CUTS = 256,
    DERIVED = 32,
    LEAST_COLUMN_BYTES = 76
};

void pv_texts_write(const pv_text *texts, size_t count, pv_buffer *out) {
    pv_buffer_u64(out, count);
    for (size_t i = 0; i < count; i++) pv_buffer_text(out, texts[i]);
}

pv_text *pv_texts_read(pv_cursor *cursor, pv_arena *arena, size_t *count) {
    *count = pv_cursor_count(cursor, sizeof(uint64_t));
    pv_text *texts = PV_NEW(arena, pv_text, *count);
    for (size_t i = 0; texts && i < *count; i++) texts[i] = pv_cursor_text(cursor, arena);
    return texts;
}

void pv_feature_column_write(const pv_feature_column *column, pv_buffer *out) {
    const pv_input *input = &column->input;
    pv_buffer_text(out, pv_text_of(input->name));
    pv_buffer_text(out, pv_text_of(input->header));
    pv_buffer_u32(out, input->type);
    pv_buffer_u32(out, input->flags);
    pv_buffer_f64(out, input->low);
    pv_buffer_f64(out, input->high);
    pv_buffer_u32(out, input->width);
    pv_buffer_add(out, input->shape, sizeof input->shape);
    pv_texts_write(input->values, pv_input_text_count(input), out);
    pv_buffer_u32(out, (column->declared ? DECLARED : 0) | (column->has_gaps ? HAS_GAPS : 0) |
                           (column->most_new > 0 ? LIMITS_NEW : 0) | (column->closed ? CLOSED : 0) |
                           (column->clips ? CLIPS : 0) | (column->cuts ? CUTS : 0) |
                           (column->derived ? DERIVED : 0));
    if (column->derived) pv_buffer_u32(out, column->derived);
    if (column->most_new > 0) pv_buffer_f64(out, column->most_new);
    if (column->clips) pv_buffer_add(out, column->clips, 2 * (size_t)input->width * sizeof(double));
    for (size_t i = 0; column->cuts && i < input->width; i++) {
        pv_buffer_u64(out, column->cuts[i].count);
        if (column->cuts[i].count)
            pv_buffer_add(out, column->cuts[i].at, column->cuts[i].count * sizeof(double));
    }
    pv_buffer_u64(out, column->vocabulary.count);
    pv_buffer_add(out, column->vocabulary.hashes, column->vocabulary.count * sizeof(uint32_t));
}

void pv_encoding_write(const pv_encoding *encoding, pv_buffer *out) {
    pv_buffer_u64(out, encoding->column_count);
    for (size_t i = 0; i < encoding->column_count; i++)
        pv_feature_column_write(&encoding->columns[i], out);
    size_t size = encoding->shape.dense * sizeof(double);
    pv_buffer_add(out, encoding->scaling.centres, size);
    pv_buffer_add(out, encoding->scaling.factors, size);
    pv_buffer_add(out, encoding->scaling.fills, size);
}

static void read_column(pv_cursor *cursor, pv_arena *arena, pv_feature_column *column) {
    pv_input *input = &column->input;
    input->name = pv_cursor_text(cursor, arena).data;
    input->header = pv_cursor_text(cursor, arena).data;
    input->type = pv_cursor_u32(cursor);
    input->flags = pv_cursor_u32(cursor);
    input->low = pv_cursor_f64(cursor);
    input->high = pv_cursor_f64(cursor);
    input->width = pv_cursor_u32(cursor);
    for (size_t i = 0; i < PV_COUNT(input->shape); i++) input->shape[i] = pv_cursor_u32(cursor);
    size_t extra = 2 * pv_input_alias_count(input) + pv_input_mark_count(input);
    input->values = pv_texts_read(cursor, arena, &input->value_count);
    cursor->failed |= input->value_count < extra;
    if (!cursor->failed) input->value_count -= extra;
    uint32_t flags = pv_cursor_u32(cursor);
    column->declared = flags & DECLARED;
    column->has_gaps = flags & HAS_GAPS;
    column->closed = flags & CLOSED;
    if (flags & DERIVED) column->derived = pv_cursor_u32(cursor);
    if (flags & LIMITS_NEW) column->most_new = pv_cursor_f64(cursor);
    if (flags & CLIPS)
        column->clips = pv_cursor_array(cursor, arena, input->width, 2 * sizeof(double));
    cursor->failed |= flags & CUTS && input->width > cursor->left / sizeof(uint64_t);
    if (flags & CUTS && !cursor->failed) column->cuts = PV_NEW(arena, pv_cuts, input->width);
    for (size_t i = 0; column->cuts && i < input->width && !cursor->failed; i++) {
        pv_cuts *cuts = &column->cuts[i];
        cuts->count = pv_cursor_count(cursor, sizeof(double));
        cuts->at = pv_cursor_array(cursor, arena, cuts->count, sizeof(double));
        cursor->failed |= cuts->count && (!cuts->at || !pv_cuts_index(cuts, arena));
    }
    pv_vocabulary *vocabulary = &column->vocabulary;
    vocabulary->count = pv_cursor_count(cursor, sizeof(uint32_t));
    vocabulary->hashes = pv_cursor_array(cursor, arena, vocabulary->count, sizeof(uint32_t));
    if (vocabulary->hashes) pv_vocabulary_index(vocabulary, arena);
}

static bool is_sound(const pv_feature_column *column) {
    const pv_input *input = &column->input;
    const uint32_t known = PV_INPUT_OPTIONAL | PV_INPUT_EXACT | PV_INPUT_LISTED |
                           PV_INPUT_NULL_IS_EMPTY | PV_INPUT_WHOLE_DAYS | PV_INPUT_IDENTIFIES |
                           PV_INPUT_KEEPS_SPACES | PV_INPUT_WHOLE | PV_INPUT_NO_PERCENT |
                           UINT32_MAX << PV_INPUT_MARKS_SHIFT;
    if (input->type > PV_INPUT_DATETIME || (input->flags & ~known) || !(input->low <= input->high))
        return false;
    bool vector = input->type == PV_INPUT_VECTOR || input->type == PV_INPUT_IMAGE;
    if (vector ? input->width == 0 : input->width != 1) return false;
    if (input->type == PV_INPUT_IMAGE &&
        (double)input->shape[0] * input->shape[1] * input->shape[2] != input->width)
        return false;
    if (!(column->most_new >= 0)) return false;
    for (size_t i = 0; column->clips && i < input->width; i++)
        if (!(column->clips[2 * i] <= column->clips[2 * i + 1])) return false;
    for (size_t i = 1; i < column->vocabulary.count; i++)
        if (column->vocabulary.hashes[i - 1] >= column->vocabulary.hashes[i]) return false;
    return true;
}

bool pv_feature_column_read(pv_cursor *cursor, pv_arena *arena, pv_feature_column *out) {
    read_column(cursor, arena, out);
    return !cursor->failed && !arena->failed && is_sound(out);
}

static bool is_sound_scaling(const pv_scaling *scaling, size_t count) {
    for (size_t j = 0; j < count; j++) {
        if (!isfinite(scaling->centres[j]) || !isfinite(scaling->factors[j]) ||
            !(fabs(scaling->fills[j]) <= PV_FEATURE_LIMIT))
            return false;
    }
    return true;
}

static bool read_encoding(pv_cursor *cursor, pv_arena *arena, pv_encoding *out) {
    out->column_count = pv_cursor_count(cursor, LEAST_COLUMN_BYTES);
    out->columns = PV_NEW(arena, pv_feature_column, out->column_count);
    for (size_t i = 0; out->columns && i < out->column_count; i++)
        if (!pv_feature_column_read(cursor, arena, &out->columns[i])) return false;
    if (arena->failed || !pv_encoding_lay_out(out)) return false;
    size_t dense = out->shape.dense;
    out->scaling.centres = pv_cursor_array(cursor, arena, dense, sizeof(double));
    out->scaling.factors = pv_cursor_array(cursor, arena, dense, sizeof(double));
    out->scaling.fills = pv_cursor_array(cursor, arena, dense, sizeof(double));
    return !cursor->failed && !arena->failed && is_sound_scaling(&out->scaling, dense);
}

pv_status pv_encoding_read(pv_cursor *cursor, size_t labels, pv_arena *arena, pv_encoding *out,
                           pv_error *err) {
    *out = (pv_encoding){.shape.labels = labels};
    if (read_encoding(cursor, arena, out)) return PV_OK;
    if (arena->failed) return pv_fail_memory(err);
    return pv_fail(err, PV_ERROR_FORMAT, "its list of features makes no sense");
}
