// The best obeying labelling of each tuple other than a given one. If the best of all differs from
// it, that is the answer. Otherwise one cluster must change, and it is the one that loses least.
#include <math.h>
#include <string.h>

#include "runtime/batch/label.h"
#include "runtime/batch/layout.h"

typedef struct runner_up {
    const pv_batch_problem *problem;
    const int32_t *given;
    int32_t *other;
    pv_layout layout;
    pv_catalog catalog;
    pv_solving search;
    pv_grouping clusters;
    int32_t *second; // by row: each cluster's best labelling that differs
} runner_up;

static pv_request request_for(const runner_up *c, size_t cluster) {
    return (pv_request){.rows = pv_bucket_items(&c->clusters.groups, cluster),
                        .count = pv_bucket_size(&c->clusters.groups, cluster),
                        .masks = c->problem->masks,
                        .scores = c->problem->scores,
                        .fixed = c->problem->fixed};
}

static pv_status label(runner_up *c, const pv_request *request, int32_t *labels, bool *found) {
    pv_labelling labelling = {.labels = labels};
    PV_TRY(pv_label_cluster(&c->catalog, request, &c->search, &labelling));
    *found = labelling.found;
    if (!pv_gap_is_open(labelling.doubt)) return PV_OK;
    return pv_fail(c->search.err, PV_ERROR_LIMIT,
                   "time ran out before the second-best labelling of a batch was proved");
}

static pv_status change_one_cluster(runner_up *c, size_t first, size_t end, bool *found) {
    pv_request best = {0};
    pv_worth most = {-INFINITY, 0};
    for (size_t cluster = first; cluster < end; cluster++) {
        pv_request request = request_for(c, cluster);
        request.differ = c->given;
        PV_TRY(label(c, &request, c->second, found));
        if (!*found) continue;
        pv_part part = {.request = &request, .labels = c->layout.labels, .ranks.infinite = 1};
        pv_worth change = {0}; // what the second labelling gains on the given one
        for (const uint32_t *row = request.rows; row < request.rows + request.count; row++) {
            pv_unit unit = {.rows = row, .row_count = 1};
            pv_worth second = pv_unit_worth(&part, &unit, c->second[*row]);
            pv_worth given = pv_unit_worth(&part, &unit, c->given[*row]);
            change.rank += second.rank - given.rank;
            change.score += second.score - given.score;
        }
        if (!pv_worth_beats(change, most)) continue;
        most = change;
        best = request;
    }
    for (size_t i = 0; i < best.count; i++) c->other[best.rows[i]] = c->second[best.rows[i]];
    *found = best.count > 0;
    return PV_OK;
}

static pv_status settle_tuple(runner_up *c, size_t first, size_t end) {
    const pv_buckets *clusters = &c->clusters.groups;
    const uint32_t *rows = pv_bucket_items(clusters, first);
    size_t count = clusters->starts[end] - clusters->starts[first];
    bool found = true, differs = false;
    for (size_t cluster = first; cluster < end && found; cluster++) {
        pv_request request = request_for(c, cluster);
        PV_TRY(label(c, &request, c->other, &found));
    }
    for (size_t i = 0; i < count; i++) differs |= c->other[rows[i]] != c->given[rows[i]];
    if (found && !differs) PV_TRY(change_one_cluster(c, first, end, &found));
    for (size_t i = 0; !found && i < count; i++) c->other[rows[i]] = PV_INFEASIBLE;
    return PV_OK;
}

static uint32_t batch_of(const runner_up *c, size_t cluster) {
    return c->layout.batches->group_of[*pv_bucket_items(&c->clusters.groups, cluster)];
}

static pv_status settle_tuples(runner_up *c) {
    pv_layout *layout = &c->layout;
    PV_TRY(pv_layout_build(&c->problem->batch, layout, c->search.err));
    PV_TRY(pv_catalog_open(layout, &c->catalog, c->search.err));
    c->second = PV_NEW(&layout->arena, int32_t, layout->rows);
    if (!c->second || !pv_clusters_find(layout, c->given, &layout->arena, &c->clusters))
        return pv_fail_memory(c->search.err);
    if (layout->rows) memcpy(c->other, c->given, layout->rows * sizeof *c->other);
    size_t count = c->clusters.groups.count;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (layout->batch_size && end < count && batch_of(c, end) == batch_of(c, first)) end++;
        PV_TRY(pv_solving_tick(&c->search, (double)first / (double)count));
        PV_TRY(settle_tuple(c, first, end));
    }
    return PV_OK;
}

pv_status pv_batch_runner_up(const pv_batch_problem *problem, const pv_job *job,
                             const int32_t *given, int32_t *other, pv_error *err) {
    runner_up c = {
        problem, given, other,
        .search = {job, err, problem->methods_off, .needs_proof = true,
                   .deadline = problem->time_limit > 0 ? pv_now() + problem->time_limit : 0}};
    pv_status status = settle_tuples(&c);
    pv_catalog_free(&c.catalog);
    pv_layout_free(&c.layout);
    return status;
}
