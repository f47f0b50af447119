// Summaries of shards, which add up to that of the whole.
#include <math.h>

#include "runtime/train/shards/messages.h"

static size_t count_moments(const pv_input *input) {
    return pv_feature_kind_of(input) == PV_FEATURE_NUMBERS ? input->width : 0;
}

static size_t count_uses(const pv_feature_column *column) {
    return !column->declared && column->input.type == PV_INPUT_CATEGORY ? column->input.value_count
                                                                        : 0;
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
        pv_buffer_add(out, own->uses, count_uses(&own->column) * sizeof *own->uses);
        pv_buffer_add(out, &own->signs, sizeof own->signs);
        pv_buffer_u32(out, own->vouched);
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
        if (count_uses(&own->column))
            own->uses = pv_cursor_array(cursor, arena, input->value_count, sizeof *own->uses);
        const pv_id_signs *signs = pv_cursor_array(cursor, arena, 1, sizeof *signs);
        if (signs) own->signs = *signs;
        own->vouched = pv_cursor_u32(cursor);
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
                        .known = a.known + b.known,
                        .wild = a.wild + b.wild,
                        .first_wild = a.wild ? a.first_wild : b.first_wild};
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

static void add_values(pv_column_summary *total, const pv_column_summary *part, pv_arena *arena) {
    pv_input *a = &total->column.input;
    const pv_input *b = &part->column.input;
    pv_text *values = PV_NEW(arena, pv_text, a->value_count + b->value_count);
    uint64_t *uses = PV_NEW(arena, uint64_t, a->value_count + b->value_count);
    if (arena->failed) return;
    size_t kept = 0;
    for (size_t i = 0, j = 0; i < a->value_count || j < b->value_count; kept++) {
        int order = j == b->value_count   ? -1
                    : i == a->value_count ? 1
                                          : pv_compare_bytes(&a->values[i], &b->values[j]);
        values[kept] = order <= 0 ? a->values[i] : b->values[j];
        if (order <= 0) uses[kept] += total->uses[i++];
        if (order >= 0) uses[kept] += part->uses[j++];
    }
    a->values = values;
    a->value_count = kept;
    total->uses = uses;
    if (kept > PV_MOST_CATEGORY_VALUES) become_text(a);
}

static pv_id_signs add_signs(pv_id_signs a, pv_id_signs b) {
    return (pv_id_signs){a.known + b.known,  a.repeats + b.repeats, a.fractions + b.fractions,
                         a.rises + b.rises,  a.falls + b.falls,     a.steps + b.steps,
                         a.spaced + b.spaced};
}

// Returns whether the two were read alike.
static bool add_column(pv_column_summary *total, const pv_column_summary *part, pv_arena *arena) {
    pv_input *input = &total->column.input;
    const pv_input *other = &part->column.input;
    bool has_gaps = total->column.has_gaps || part->column.has_gaps;
    bool one_is_empty = pv_summary_is_empty(part) || pv_summary_is_empty(total);
    if (one_is_empty && !pv_summary_is_empty(part)) *total = *part;
    total->column.has_gaps = has_gaps;
    if (one_is_empty) return true;
    if ((count_moments(input) || count_moments(other)) && input->type != other->type) {
        become_text(input);
        return false;
    }
    for (size_t j = 0; j < count_moments(input); j++)
        total->moments[j] = add_moments(total->moments[j], part->moments[j]);
    add_tokens(total, part, arena);
    total->signs = add_signs(total->signs, part->signs);
    if (input->type != other->type) become_text(input);
    if (input->type == PV_INPUT_CATEGORY && !total->column.declared) add_values(total, part, arena);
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
            own->column.derived != other->column.derived ||
            own->column.input.width != other->column.input.width)
            return false;
        total->disputed |= !add_column(own, other, arena);
    }
    return !arena->failed;
}
