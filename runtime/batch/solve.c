// Labels a table under its batch rules: finds the clusters whose own best labels break a rule,
// labels each, and has the checker pass the whole before it goes out.
#include <math.h>

#include "runtime/base/text.h"
#include "runtime/batch/check/check.h"
#include "runtime/batch/repair.h"

static pv_status apply_fixed(pv_repairer *r) {
    const pv_batch_problem *problem = r->problem;
    for (size_t row = 0; problem->fixed && row < r->layout.rows; row++) {
        int32_t label = problem->fixed[row];
        if (label < 0) continue;
        if (r->labels[row] == PV_BAD_ROW) {
            return pv_fail(
                r->search.err, PV_ERROR_DATA,
                "row %s is bad, and cannot be skipped: its label is fixed, so it must count toward "
                "the batch rules; run without --bad-rows skip to see the cause",
                pv_show_count(pv_layout_row_number(&r->layout, row)).text);
        }
        bool allowed = pv_mask_has(problem->masks + row * r->layout.words, (size_t)label);
        r->labels[row] = allowed ? label : PV_INFEASIBLE;
        if (allowed || !pv_repair_start_conflict(r)) continue;
        pv_buffer_printf(&r->message,
                         "row %s is fixed to `%s`, which the row rules forbid there, so it gets no "
                         "label and counts toward no limit",
                         pv_show_count(pv_layout_row_number(&r->layout, row)).text,
                         pv_show_text(r->layout.program->label.values[label]).text);
        PV_TRY(pv_repair_add_conflict(r));
    }
    return PV_OK;
}

static pv_status excuse_fixed(void *context, uint32_t rule, size_t row, const char *detail,
                              pv_error *err) {
    (void)row, (void)err;
    pv_repairer *r = context;
    r->excuses_fixed = true;
    if (!pv_repair_start_conflict(r)) return PV_OK;
    pv_buffer_printf(&r->message, "the fixed labels already break rule `%s`, and are kept: %s",
                     r->layout.program->rules[rule].name, detail);
    return pv_repair_add_conflict(r);
}

static pv_status check_fixed(pv_repairer *r) {
    const int32_t *fixed = r->problem->fixed;
    if (!fixed) return PV_OK;
    int32_t *labels = PV_NEW(&r->arena, int32_t, r->layout.rows);
    if (!labels) return pv_fail_memory(r->search.err);
    for (size_t row = 0; row < r->layout.rows; row++)
        labels[row] = fixed[row] >= 0 ? r->labels[row] : PV_NO_LABEL;
    return pv_check_fixed(&r->layout, labels, excuse_fixed, r, r->search.err);
}

// A breach with no rows to relabel is a conflict as it stands.
static pv_status mark_broken(void *context, uint32_t rule, size_t row, const char *detail,
                             pv_error *err) {
    (void)err;
    pv_repairer *r = context;
    uint32_t cluster = r->clusters.group_of[row];
    if (cluster != PV_NONE && !r->broken_rule[cluster]) {
        r->broken_rule[cluster] = rule + 1;
        r->schedule.left += (double)pv_bucket_size(&r->clusters.groups, cluster);
    }
    if (cluster != PV_NONE || !pv_repair_start_conflict(r)) return PV_OK;
    pv_buffer_printf(&r->message, "no labelling obeys rule `%s`, as no row takes part: %s",
                     r->layout.program->rules[rule].name, detail);
    return pv_repair_add_conflict(r);
}

static pv_status withhold(void *context, uint32_t rule, size_t row, const char *detail,
                          pv_error *err) {
    const pv_repairer *r = context;
    if (r->labels[row] < 0) return PV_OK; // Its batch has no labels, and the conflict is reported.
    return pv_fail(err, PV_ERROR_INTERNAL,
                   "a solver's labelling breaks rule `%s`, so it was withheld (%s)",
                   r->layout.program->rules[rule].name, detail);
}

static pv_status recheck(pv_repairer *r) {
    for (size_t row = 0; row < r->layout.rows; row++) {
        int32_t label = r->labels[row], fixed = r->problem->fixed ? r->problem->fixed[row] : -1;
        if (label < 0 || ((fixed < 0 || fixed == label) &&
                          pv_mask_has(r->problem->masks + row * r->layout.words, (size_t)label)))
            continue;
        return pv_fail(r->search.err, PV_ERROR_INTERNAL,
                       "a solver gave row %s a label that it may not have, so it was withheld",
                       pv_show_count(pv_layout_row_number(&r->layout, row)).text);
    }
    if (r->closing.waived.count || r->excuses_fixed)
        return pv_check_additions(&r->layout, r->labels, r->problem->fixed, withhold, r,
                                  r->search.err);
    return pv_check_labelling(&r->layout, r->labels, withhold, r, r->search.err);
}

static pv_status repair_cluster(pv_repairer *r, size_t cluster) {
    const pv_batch_problem *problem = r->problem;
    pv_request request = {.rows = pv_bucket_items(&r->clusters.groups, cluster),
                          .count = pv_bucket_size(&r->clusters.groups, cluster),
                          .masks = problem->masks,
                          .scores = problem->scores,
                          .fixed = problem->fixed,
                          .keep = problem->repair == PV_REPAIR_CHANGES ? r->own : NULL,
                          .avoided = problem->avoided,
                          .excuses_fixed = r->excuses_fixed};
    r->search.settle_by = pv_schedule_next(&r->schedule, (double)request.count);
    pv_labelling labelling;
    PV_TRY(pv_repair_label(r, &request, r->broken_rule[cluster] - 1, &labelling));
    if (labelling.found) r->doubt = pv_gap_plus(r->doubt, labelling.doubt);
    return PV_OK;
}

static pv_status repair_clusters(pv_repairer *r) {
    r->own = pv_arena_copy(&r->arena, r->labels, r->layout.rows * sizeof *r->labels);
    if (!r->own) return pv_fail_memory(r->search.err);
    PV_TRY(pv_catalog_open(&r->layout, &r->catalog, r->search.err));
    double rows = r->schedule.left, ticked = pv_now();
    for (size_t cluster = 0; cluster < r->clusters.groups.count; cluster++) {
        if (!r->broken_rule[cluster]) continue;
        if (pv_now() > ticked + 0.05) {
            PV_TRY(pv_solving_show(&r->search, r->schedule.done / rows));
            ticked = pv_now();
        }
        PV_TRY(repair_cluster(r, cluster));
    }
    return recheck(r);
}

static double gap_share(const pv_repairer *r) {
    if (r->doubt.rank > 0 || r->doubt.score == 0) return r->doubt.rank;
    double total = 0;
    for (size_t row = 0; row < r->layout.rows; row++) {
        double score =
            r->labels[row] < 0 ? 0 : r->problem->scores[row * r->layout.labels + r->labels[row]];
        total += isfinite(score) ? score : 0;
    }
    return r->doubt.score / fabs(total);
}

static pv_status solve(pv_repairer *r) {
    pv_batch_result *result = r->result;
    pv_error *err = r->search.err;
    PV_TRY(pv_layout_build(&r->problem->batch, &r->layout, err));
    r->layout.earlier = r->problem->earlier;
    PV_TRY(apply_fixed(r));
    PV_TRY(check_fixed(r));
    if (!pv_clusters_find(&r->layout, r->labels, &r->arena, &r->clusters))
        return pv_fail_memory(err);
    r->broken_rule = PV_NEW(&r->arena, uint32_t, r->clusters.groups.count);
    if (!r->broken_rule) return pv_fail_memory(err);
    double checked = pv_now();
    PV_TRY(pv_check_labelling(&r->layout, r->labels, mark_broken, r, err));
    if (r->search.deadline) { // The last check takes longer than this one, which stops at a breach.
        r->search.deadline -= 2 * (pv_now() - checked);
        r->schedule.settle_by = r->search.deadline - 0.08 * r->problem->time_limit;
    }
    for (size_t cluster = 0; cluster < r->clusters.groups.count; cluster++)
        r->search.parts[PV_METHOD_OBEYED] += !r->broken_rule[cluster];
    if (r->schedule.left > 0) PV_TRY(repair_clusters(r));

    memcpy(result->parts, r->search.parts, sizeof result->parts);
    result->optimal = !pv_gap_is_open(r->doubt);
    result->gap = gap_share(r);
    result->gap_counts_rows = r->doubt.rank > 0;
    pv_blame_sort(result);
    if (result->arena.failed) return pv_fail_memory(err);
    if (!r->unexplained) return PV_OK;
    pv_buffer_clear(&r->message);
    pv_buffer_printf(&r->message, "and %s more that cannot be met",
                     pv_show_count(r->unexplained).text);
    return pv_repair_add_conflict(r);
}

pv_status pv_batch_solve(const pv_batch_problem *problem, const pv_job *job, int32_t *labels,
                         pv_batch_result *result, pv_error *err) {
    pv_repairer r = {
        .problem = problem,
        .labels = labels,
        .result = result,
        .search = {job, err, problem->methods_off,
                   .deadline = problem->time_limit > 0 ? pv_now() + problem->time_limit : 0,
                   .is_timed = problem->time_limit > 0}};
    r.conflicts = (pv_conflicts){.catalog = &r.catalog, .search = &r.search};
    r.closing = (pv_closing){.catalog = &r.catalog};
    r.shedding = (pv_shedding){.catalog = &r.catalog, .search = &r.search};
    pv_status status = solve(&r);
    pv_closing_free(&r.closing);
    pv_shedding_free(&r.shedding);
    pv_buffer_free(&r.collision);
    pv_conflicts_free(&r.conflicts);
    pv_catalog_free(&r.catalog);
    pv_layout_free(&r.layout);
    pv_arena_free(&r.arena);
    pv_buffer_free(&r.message);
    return status;
}
