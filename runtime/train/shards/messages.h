// What shards send each other, as bytes. Each kind can be written, read and merged. The bytes are
// checked as they are read: a failure sets `cursor->failed`, or the arena's.
#ifndef PV_TRAIN_SHARDS_MESSAGES_H
#define PV_TRAIN_SHARDS_MESSAGES_H

#include "runtime/train/training.h"

typedef enum pv_message_kind {
    PV_MESSAGE_SUMMARY = 1,
    PV_MESSAGE_EXAMPLES,
    PV_MESSAGE_SLOPE,
    PV_MESSAGE_TALLY,
} pv_message_kind;

// A cursor after the head, which has failed unless the message is of this kind and release.
pv_cursor pv_message_open(pv_text bytes, pv_message_kind kind);
void pv_message_start(pv_message_kind kind, pv_buffer *out);
// The status of reading a whole message.
pv_status pv_message_close(const pv_cursor *cursor, const pv_arena *arena, pv_error *err);
pv_status pv_messages_merge(pv_text first, pv_text second, pv_arena *arena, pv_buffer *out,
                            pv_error *err);

typedef struct pv_shard_summary {
    pv_summary summary;
    size_t labelled;
    bool disputed; // Shards took a column for different types, so its counts are not whole.
} pv_shard_summary;

void pv_shard_summary_write(const pv_shard_summary *summary, pv_buffer *out);
void pv_shard_summary_read(pv_cursor *cursor, pv_arena *arena, pv_shard_summary *out);
// False if they are not of the same columns, or memory runs out.
bool pv_shard_summary_add(pv_shard_summary *total, const pv_shard_summary *part, pv_arena *arena);

// Writes the examples of all these sets as one. With `shares`, for a single set, a row is left out
// if its share is 0, and otherwise weighs that many times as much.
void pv_examples_write(const pv_examples *sets, size_t count, const float *shares, pv_buffer *out);
void pv_examples_read(pv_cursor *cursor, pv_arena *arena, pv_examples *out);

// The gradient, and last the loss. Returns NULL on failure.
double *pv_slope_read(pv_cursor *cursor, pv_arena *arena, size_t *count);
void pv_slope_write(const double *numbers, size_t count, pv_buffer *out);

typedef struct pv_shard_totals {
    pv_row_counts counts;
    size_t rule_count;
    pv_survey survey;
    pv_sketch sketch;
    double *moments;
    size_t moment_count;
} pv_shard_totals;

void pv_shard_totals_write(const pv_shard_totals *tally, pv_buffer *out);
void pv_shard_totals_read(pv_cursor *cursor, pv_arena *arena, pv_shard_totals *out);

static inline bool pv_shapes_match(const pv_feature_shape *a, const pv_feature_shape *b) {
    return a->labels == b->labels && a->dense == b->dense && a->sparse == b->sparse;
}

#endif
