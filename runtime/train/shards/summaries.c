// Summaries of shards, which add up to that of the whole.
#include <math.h>

#include "runtime/train/shards/messages.h"

static size_t count_moments(const pv_input *input) {
    return pv_feature_kind_of(input) == PV_FEATURE_NUMBERS ? input->width : 0;
}

void pv_shard_summary_write(const pv_shard_summary *summary, pv_buffer *out) {
    pv_message_start(PV_MESSAGE_SUMMARY, out);
    pv_buffer_u64(out, summary->labelled);
    pv_buffer_u32(out, summary->disputed);
    pv_buffer_u64(out, summary->summary.rows);
    pv_buffer_u64(out, summary->summary.column_count);
    for (size_t i = 0; i < summary->summary.column_count; i++) {
        const pv_column_summary *own = &summary->summary.columns[i];
        pv_feature_column_write(&own->column, out);
        pv_buffer_add(out, own->moments, count_moments(&own->column.input) * sizeof *own->moments);
        pv_buffer_u64(out, own->token_count);
        pv_buffer_add(out, own->tokens, own->token_count * sizeof *own->tokens);
    }
}

void pv_shard_summary_read(pv_cursor *cursor, pv_arena *arena, pv_shard_summary *out) {
    pv_summary *summary = &out->summary;
    out->labelled = pv_cursor_u64(cursor);
    out->disputed = pv_cursor_u32(cursor);
    summary->rows = pv_cursor_u64(cursor);
    summary->column_count = pv_cursor_count(cursor, sizeof(uint64_t));
    summary->columns = PV_NEW(arena, pv_column_summary, summary->column_count);
    for (size_t i = 0; i < summary->column_count && !cursor->failed && !arena->failed; i++) {
        pv_column_summary *own = &summary->columns[i];
        if (!pv_feature_column_read(cursor, arena, &own->column)) cursor->failed = true;
        const pv_input *input = &own->column.input;
        if (!own->column.declared && (input->type == PV_INPUT_BOOL || input->type == PV_INPUT_LIST))
            cursor->failed = true;
        own->moments = pv_cursor_array(cursor, arena, count_moments(input), sizeof *own->moments);
        own->token_count = pv_cursor_count(cursor, sizeof *own->tokens);
        own->tokens = pv_cursor_array(cursor, arena, own->token_count, sizeof *own->tokens);
    }
}

static pv_moments in_unit(pv_moments moments, double unit) {
    double ratio = unit / moments.unit;
    moments.mean *= ratio;
    moments.squares = moments.squares * ratio * ratio;
    return moments;
}

// By the formula of Chan, Golub and LeVeque.
static pv_moments add_moments(pv_moments a, pv_moments b) {
    if (!a.known || !b.known) return a.known ? a : b;
    double unit = fmin(a.unit, b.unit), share = (double)b.known / (double)(a.known + b.known);
    a = in_unit(a, unit);
    b = in_unit(b, unit);
    double step = b.mean - a.mean;
    return (pv_moments){.least = fmin(a.least, b.least),
                        .most = fmax(a.most, b.most),
                        .mean = a.mean + step * share,
                        .squares = a.squares + b.squares + step * step * (double)a.known * share,
                        .unit = unit,
                        .known = a.known + b.known};
}

static void add_tokens(pv_column_summary *total, const pv_column_summary *part, pv_arena *arena) {
    const pv_token_count *a = total->tokens, *b = part->tokens;
    size_t a_count = total->token_count, b_count = part->token_count;
    total->tokens = PV_NEW(arena, pv_token_count, a_count + b_count);
    total->token_count = 0;
    for (size_t i = 0, j = 0; total->tokens && (i < a_count || j < b_count);) {
        bool from_a = j == b_count || (i < a_count && a[i].hash <= b[j].hash);
        pv_token_count next = from_a ? a[i++] : b[j++];
        if (from_a && j < b_count && b[j].hash == next.hash) next.uses += b[j++].uses;
        total->tokens[total->token_count++] = next;
    }
}

static void become_text(pv_input *input) {
    input->type = PV_INPUT_TEXT;
    input->value_count = 0;
}

static void add_values(pv_input *total, const pv_input *part, pv_arena *arena) {
    size_t count = total->value_count + part->value_count, kept = 0;
    pv_text *values = PV_NEW(arena, pv_text, count);
    if (!values) return;
    memcpy(values, total->values, total->value_count * sizeof *values);
    memcpy(values + total->value_count, part->values, part->value_count * sizeof *values);
    qsort(values, count, sizeof *values, pv_summary_value_order);
    for (size_t i = 0; i < count; i++)
        if (!kept || !pv_text_equal(values[kept - 1], values[i])) values[kept++] = values[i];
    total->values = values;
    total->value_count = kept;
    if (kept > PV_MOST_CATEGORY_VALUES) become_text(total);
}

// Returns whether the two were read alike.
static bool add_column(pv_column_summary *total, const pv_column_summary *part, pv_arena *arena) {
    pv_input *input = &total->column.input;
    const pv_input *other = &part->column.input;
    bool has_gaps = total->column.has_gaps || part->column.has_gaps;
    bool is_whole = pv_summary_is_empty(part);
    if (!is_whole && pv_summary_is_empty(total)) *total = *part, is_whole = true;
    total->column.has_gaps = has_gaps;
    if (is_whole) return true;
    if ((count_moments(input) || count_moments(other)) && input->type != other->type) {
        become_text(input);
        return false;
    }
    for (size_t j = 0; j < count_moments(input); j++)
        total->moments[j] = add_moments(total->moments[j], part->moments[j]);
    add_tokens(total, part, arena);
    if (input->type != other->type) become_text(input);
    if (input->type == PV_INPUT_CATEGORY && !total->column.declared)
        add_values(input, other, arena);
    return true;
}

bool pv_shard_summary_add(pv_shard_summary *total, const pv_shard_summary *part, pv_arena *arena) {
    if (total->summary.column_count != part->summary.column_count) return false;
    total->summary.rows += part->summary.rows;
    total->labelled += part->labelled;
    total->disputed |= part->disputed;
    for (size_t i = 0; i < total->summary.column_count; i++) {
        pv_column_summary *own = &total->summary.columns[i];
        const pv_column_summary *other = &part->summary.columns[i];
        if (strcmp(own->column.input.header, other->column.input.header) != 0 ||
            own->column.input.width != other->column.input.width)
            return false;
        total->disputed |= !add_column(own, other, arena);
    }
    return !arena->failed;
}
