// Rows grouped by the keys after `per` or `by`, and a group's name in messages.
#ifndef PV_BATCH_GROUPS_H
#define PV_BATCH_GROUPS_H

#include "runtime/base/text.h"
#include "runtime/rules/evaluate.h"

// Gives each of the evaluator's first `rows` rows its group's number, from 0 in the order first
// seen. Unknown is one more value, and with no keys every row is in group 0.
pv_status pv_groups_number(const pv_program *program, pv_evaluator *evaluator, const pv_key *keys,
                           size_t key_count, size_t rows, uint32_t *group_of, size_t *group_count,
                           pv_error *err);

// One value of a key that is not text.
pv_shown pv_show_key(const pv_program *program, const pv_key *key, double number);
// Appends the keys' values on one row: `site = north, month = 3`.
void pv_group_describe(const pv_program *program, pv_evaluator *evaluator, const pv_key *keys,
                       size_t key_count, size_t row, pv_buffer *out);

// Appends bytes that are equal exactly when the node's values are. Not for lists.
void pv_value_signature(const pv_program *program, pv_evaluator *evaluator, pv_node_id node,
                        const pv_point *at, pv_buffer *out);

// Sorts items by rising `keys[item]`, and equal ones by their own numbers. No key is NaN.
void pv_sort_by_key(uint32_t *items, size_t count, const double *keys);

// Bucket b holds items[starts[b]] to items[starts[b + 1] - 1].
typedef struct pv_buckets {
    uint32_t *starts, *items;
    size_t count;
} pv_buckets;

// Sorts the items 0 to item_count - 1 by bucket, keeping their order and dropping those whose
// bucket is PV_NONE. False when memory runs out.
bool pv_buckets_fill(pv_buckets *buckets, pv_arena *arena, const uint32_t *bucket_of,
                     size_t item_count, size_t bucket_count);

static inline const uint32_t *pv_bucket_items(const pv_buckets *buckets, size_t bucket) {
    return buckets->items + buckets->starts[bucket];
}

static inline size_t pv_bucket_size(const pv_buckets *buckets, size_t bucket) {
    return buckets->starts[bucket + 1] - buckets->starts[bucket];
}

#endif
