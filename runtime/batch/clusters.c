// Joins overlapping groups into clusters, and numbers the tuples.
#include "runtime/batch/clusters.h"

#include <string.h>

#include "runtime/batch/sets.h"

static void join_groups(const pv_buckets *groups, const int32_t *labels, uint32_t *parents) {
    for (size_t group = 0; group < groups->count; group++) {
        const uint32_t *rows = pv_bucket_items(groups, group);
        uint32_t first = PV_NONE;
        for (size_t i = 0, size = pv_bucket_size(groups, group); i < size; i++) {
            if (labels[rows[i]] < 0) continue;
            if (first == PV_NONE) first = rows[i];
            pv_sets_join(parents, first, rows[i]);
        }
    }
}

bool pv_clusters_find(const pv_layout *layout, const int32_t *labels, pv_arena *arena,
                      pv_grouping *clusters) {
    uint32_t *parents = pv_sets_new(arena, layout->rows);
    bool *joined = PV_NEW(arena, bool, layout->grouping_count);
    if (!parents || !joined) return false;
    for (size_t statement = 0; statement < layout->program->statement_count; statement++) {
        const pv_grouping *per = layout->scopes[statement].per;
        if (!per || joined[per->index]) continue;
        joined[per->index] = true;
        join_groups(&per->groups, labels, parents);
    }
    for (size_t row = 0; row < layout->rows; row++)
        if (labels[row] < 0) parents[row] = PV_NONE;
    size_t count = pv_sets_number(parents, layout->rows);
    clusters->group_of = parents;
    return pv_buckets_fill(&clusters->groups, arena, parents, layout->rows, count);
}

// Batches in which no row takes part get no number.
static size_t number_batches(const pv_layout *layout, const int32_t *labels, uint32_t *tuple_of) {
    uint32_t count = 0, batch = PV_NONE;
    for (size_t row = 0; row < layout->rows; row++) {
        tuple_of[row] = PV_NONE;
        if (labels[row] < 0) continue;
        count += layout->batches->group_of[row] != batch;
        batch = layout->batches->group_of[row];
        tuple_of[row] = count - 1;
    }
    return count;
}

pv_status pv_batch_tuples(const pv_batch *batch, const int32_t *labels, uint32_t *tuple_of,
                          size_t *tuple_count, pv_error *err) {
    pv_layout layout;
    pv_grouping clusters;
    pv_status status = pv_layout_build(batch, &layout, err);
    if (status != PV_OK) goto done;
    if (batch->batch_size) {
        *tuple_count = number_batches(&layout, labels, tuple_of);
    } else if (pv_clusters_find(&layout, labels, &layout.arena, &clusters)) {
        if (layout.rows) memcpy(tuple_of, clusters.group_of, layout.rows * sizeof *tuple_of);
        *tuple_count = clusters.groups.count;
    } else {
        status = pv_fail_memory(err);
    }
done:
    pv_layout_free(&layout);
    return status;
}
