// The head of a message, slopes and tallies, and merging by kind.
#include "runtime/train/shards/messages.h"

static const char MARK[] = "proviso shard " PV_VERSION;

void pv_message_start(pv_message_kind kind, pv_buffer *out) {
    pv_buffer_add(out, MARK, sizeof MARK);
    pv_buffer_u32(out, kind);
}

pv_cursor pv_message_open(pv_text bytes, pv_message_kind kind) {
    pv_cursor cursor = {bytes.data, bytes.size, false};
    const char *mark = pv_cursor_take(&cursor, sizeof MARK, 1);
    if (!mark || memcmp(mark, MARK, sizeof MARK) != 0 || pv_cursor_u32(&cursor) != kind)
        cursor.failed = true;
    return cursor;
}

pv_status pv_message_close(const pv_cursor *cursor, const pv_arena *arena, pv_error *err) {
    if (arena->failed) return pv_fail_memory(err);
    if (!cursor->failed && !cursor->left) return PV_OK;
    return pv_fail(err, PV_ERROR_FORMAT,
                   "a shard's bytes do not fit: they are damaged, or from another step, other "
                   "columns or another release");
}

void pv_slope_write(const double *numbers, size_t count, pv_buffer *out) {
    pv_message_start(PV_MESSAGE_SLOPE, out);
    pv_buffer_u64(out, count);
    pv_buffer_add(out, numbers, count * sizeof *numbers);
}

double *pv_slope_read(pv_cursor *cursor, pv_arena *arena, size_t *count) {
    *count = pv_cursor_count(cursor, sizeof(double));
    return pv_cursor_array(cursor, arena, *count, sizeof(double));
}

enum { ROW_COUNTS = 6 };

static size_t *row_count(pv_row_counts *counts, size_t place) {
    size_t *const all[ROW_COUNTS] = {&counts->bad,      &counts->unlabelled, &counts->fallback,
                                     &counts->labelled, &counts->determined, &counts->contradicted};
    return all[place];
}

void pv_shard_totals_write(const pv_shard_totals *tally, pv_buffer *out) {
    pv_row_counts counts = tally->counts;
    pv_message_start(PV_MESSAGE_TALLY, out);
    for (size_t i = 0; i < ROW_COUNTS; i++) pv_buffer_u64(out, *row_count(&counts, i));
    pv_buffer_u64(out, tally->rule_count);
    pv_buffer_add(out, counts.contradicted_by, tally->rule_count * sizeof(size_t));
    pv_buffer_add(out, &tally->survey, sizeof tally->survey);
    pv_sketch_write(&tally->sketch, out);
    pv_buffer_u64(out, tally->moment_count);
    pv_buffer_add(out, tally->moments, tally->moment_count * sizeof(double));
}

void pv_shard_totals_read(pv_cursor *cursor, pv_arena *arena, pv_shard_totals *out) {
    *out = (pv_shard_totals){0};
    for (size_t i = 0; i < ROW_COUNTS; i++) *row_count(&out->counts, i) = pv_cursor_u64(cursor);
    out->rule_count = pv_cursor_count(cursor, sizeof(size_t));
    out->counts.contradicted_by = pv_cursor_array(cursor, arena, out->rule_count, sizeof(size_t));
    const void *survey = pv_cursor_take(cursor, 1, sizeof out->survey);
    if (survey) memcpy(&out->survey, survey, sizeof out->survey);
    pv_sketch_read(cursor, &out->sketch);
    out->moment_count = pv_cursor_count(cursor, sizeof(double));
    out->moments = pv_cursor_array(cursor, arena, out->moment_count, sizeof(double));
}

// Each merge reads both messages, and is false if they cannot go together.
static bool were_read(const pv_cursor *both, const pv_arena *arena) {
    return !both[0].failed && !both[1].failed && !arena->failed;
}

static bool merge_summaries(pv_cursor *both, pv_arena *arena, pv_buffer *out) {
    pv_shard_summary parts[2];
    for (size_t i = 0; i < 2; i++) pv_shard_summary_read(&both[i], arena, &parts[i]);
    if (!were_read(both, arena) || !pv_shard_summary_add(&parts[0], &parts[1], arena)) return false;
    pv_shard_summary_write(parts, out);
    return true;
}

static bool merge_examples(pv_cursor *both, pv_arena *arena, pv_buffer *out) {
    pv_examples parts[2];
    for (size_t i = 0; i < 2; i++) pv_examples_read(&both[i], arena, &parts[i]);
    if (!were_read(both, arena) || !pv_shapes_match(&parts[0].shape, &parts[1].shape)) return false;
    pv_examples_write(parts, 2, NULL, out);
    return true;
}

static bool merge_slopes(pv_cursor *both, pv_arena *arena, pv_buffer *out) {
    size_t count, other;
    double *total = pv_slope_read(&both[0], arena, &count);
    const double *part = pv_slope_read(&both[1], arena, &other);
    if (!were_read(both, arena) || count != other) return false;
    for (size_t i = 0; i < count; i++) total[i] += part[i];
    pv_slope_write(total, count, out);
    return true;
}

static bool merge_tallies(pv_cursor *both, pv_arena *arena, pv_buffer *out) {
    pv_shard_totals total, part;
    pv_shard_totals_read(&both[0], arena, &total);
    pv_shard_totals_read(&both[1], arena, &part);
    if (!were_read(both, arena) || total.rule_count != part.rule_count ||
        total.moment_count != part.moment_count)
        return false;
    for (size_t i = 0; i < total.moment_count; i++) total.moments[i] += part.moments[i];
    for (size_t i = 0; i < ROW_COUNTS; i++)
        *row_count(&total.counts, i) += *row_count(&part.counts, i);
    for (size_t rule = 0; rule < total.rule_count; rule++)
        total.counts.contradicted_by[rule] += part.counts.contradicted_by[rule];
    pv_survey_add(&total.survey, &part.survey);
    pv_sketch_merge(&total.sketch, &part.sketch);
    pv_shard_totals_write(&total, out);
    return true;
}

pv_status pv_messages_merge(pv_text first, pv_text second, pv_arena *arena, pv_buffer *out,
                            pv_error *err) {
    static bool (*const merges[])(pv_cursor *, pv_arena *, pv_buffer *) = {
        [PV_MESSAGE_SUMMARY] = merge_summaries,
        [PV_MESSAGE_EXAMPLES] = merge_examples,
        [PV_MESSAGE_SLOPE] = merge_slopes,
        [PV_MESSAGE_TALLY] = merge_tallies,
    };
    pv_message_kind kind = PV_MESSAGE_SUMMARY;
    while (kind < PV_MESSAGE_TALLY && pv_message_open(first, kind).failed) kind++;
    pv_cursor both[] = {pv_message_open(first, kind), pv_message_open(second, kind)};
    if (!merges[kind](both, arena, out)) both[0].failed = true;
    PV_TRY(pv_message_close(&both[0], arena, err));
    return pv_message_close(&both[1], arena, err);
}
