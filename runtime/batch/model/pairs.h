// Finds the pairs of a group's rows that a `for rows` condition is false for, without trying every
// pair. Both calls return false when memory runs out.
#ifndef PV_BATCH_MODEL_PAIRS_H
#define PV_BATCH_MODEL_PAIRS_H

#include "runtime/batch/layout.h"

// Joins the sets, by position in `rows`, of each pair that may not have different labels.
bool pv_pairs_join(const pv_layout *layout, pv_node_id condition, const uint32_t *rows,
                   size_t count, uint32_t *parents, pv_arena *arena);

typedef struct pv_pair_list {
    struct pv_pair {
        uint32_t a, b;
    } * items;
    size_t count;
} pv_pair_list;

// Lists a few broken pairs for each row that is first in any. `labels` is by position in `rows`.
bool pv_pairs_find_broken(const pv_layout *layout, pv_node_id condition, const uint32_t *rows,
                          size_t count, const int32_t *labels, pv_pair_list *pairs,
                          pv_arena *arena);

#endif
