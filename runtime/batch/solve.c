// Labels a table under its batch rules: finds the clusters whose own best labels break a rule,
// labels each, and has the checker pass the whole before it goes out.
#include <math.h>

#include "runtime/base/text.h"
#include "runtime/batch/capacity.h"
#include "runtime/batch/check/check.h"
#include "runtime/batch/label.h"
#include "runtime/batch/layout.h"

enum { MOST_CONFLICTS = 20 };

typedef struct repair {
    const pv_batch_problem *problem;
    int32_t *labels;
    pv_batch_result *result;
    pv_layout layout;
    pv_catalog catalog;
    pv_solving search;
    pv_conflicts conflicts;
    pv_closing closing;
    pv_shedding shedding;
    pv_arena arena;
    pv_buffer message, collision;

    int32_t *own; // the labels before the batch rules
    pv_grouping clusters;
    uint32_t *broken_rule; // by cluster: one more than a rule that `own` breaks there, or 0
    pv_schedule schedule;  // of the broken clusters, by their rows
    size_t unexplained;    // conflicts past the most that are reported
    pv_gap doubt;
} repair;

const char *pv_method_name(pv_method method) {
    static const char *const names[PV_METHOD_COUNT] = {
        "already obeyed", "merging", "Viterbi",     "assignment", "flow", "knapsack",
        "elimination",    "cut",     "enumeration", "search",     "CBC"};
    return names[method];
}

static bool has_room_for_conflict(repair *r) {
    pv_buffer_clear(&r->message);
    r->unexplained += r->result->conflict_count >= MOST_CONFLICTS;
    return r->result->conflict_count < MOST_CONFLICTS;
}

static pv_status add_conflict(repair *r) {
    pv_batch_result *result = r->result;
    const char **added = PV_PUSH(&result->arena, result->conflicts, result->conflict_count);
    if (added) *added = pv_arena_string(&result->arena, pv_buffer_string(&r->message));
    return result->arena.failed || r->message.failed ? pv_fail_memory(r->search.err) : PV_OK;
}

static pv_status apply_fixed(repair *r) {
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
        if (allowed || !has_room_for_conflict(r)) continue;
        pv_buffer_printf(&r->message,
                         "row %s is fixed to `%s`, which the row rules forbid there, so it gets no "
                         "label and counts toward no limit",
                         pv_show_count(pv_layout_row_number(&r->layout, row)).text,
                         pv_show_text(r->layout.program->label.values[label]).text);
        PV_TRY(add_conflict(r));
    }
    return PV_OK;
}

// A breach with no rows to relabel is a conflict as it stands.
static pv_status mark_broken(void *context, uint32_t rule, size_t row, const char *detail,
                             pv_error *err) {
    (void)err;
    repair *r = context;
    uint32_t cluster = r->clusters.group_of[row];
    if (cluster != PV_NONE && !r->broken_rule[cluster]) {
        r->broken_rule[cluster] = rule + 1;
        r->schedule.left += (double)pv_bucket_size(&r->clusters.groups, cluster);
    }
    if (cluster != PV_NONE || !has_room_for_conflict(r)) return PV_OK;
    pv_buffer_printf(&r->message, "no labelling obeys rule `%s`, as no row takes part: %s",
                     r->layout.program->rules[rule].name, detail);
    return add_conflict(r);
}

static pv_status withhold(void *context, uint32_t rule, size_t row, const char *detail,
                          pv_error *err) {
    const repair *r = context;
    if (r->labels[row] < 0) return PV_OK; // Its batch has no labels, and the conflict is reported.
    return pv_fail(err, PV_ERROR_INTERNAL,
                   "a solver's labelling breaks rule `%s`, so it was withheld (%s)",
                   r->layout.program->rules[rule].name, detail);
}

static pv_status recheck(repair *r) {
    for (size_t row = 0; row < r->layout.rows; row++) {
        int32_t label = r->labels[row], fixed = r->problem->fixed ? r->problem->fixed[row] : -1;
        if (label < 0 || ((fixed < 0 || fixed == label) &&
                          pv_mask_has(r->problem->masks + row * r->layout.words, (size_t)label)))
            continue;
        return pv_fail(r->search.err, PV_ERROR_INTERNAL,
                       "a solver gave row %s a label that it may not have, so it was withheld",
                       pv_show_count(pv_layout_row_number(&r->layout, row)).text);
    }
    if (r->closing.waived.count)
        return pv_check_additions(&r->layout, r->labels, r->problem->fixed, withhold, r,
                                  r->search.err);
    return pv_check_labelling(&r->layout, r->labels, withhold, r, r->search.err);
}

static pv_status report_closed(void *context, const char *sentence) {
    repair *r = context;
    if (!has_room_for_conflict(r)) return PV_OK;
    pv_buffer_puts(&r->message, sentence);
    return add_conflict(r);
}

// Whether the batch rules that were found to collide only set limits, and some from above.
static bool is_full(const repair *r) {
    bool has_ceiling = false;
    for (size_t i = 0; i < r->catalog.statement_count; i++) {
        const pv_statement *statement = &r->layout.program->statements[r->catalog.statements[i]];
        if (r->conflicts.rules_off[statement->rule]) continue;
        if (!pv_statement_makes_caps(statement)) return false;
        has_ceiling |= !statement->limit || pv_limit_is_ceiling(statement->limit);
    }
    return has_ceiling;
}

static void tell_fallbacks(repair *r, size_t rows) {
    pv_buffer_printf(&r->message, "%s %s the fallback `%s`, as ", pv_show_counted(rows, "row").text,
                     rows == 1 ? "gets" : "get", pv_show_text(r->layout.program->fallback).text);
}

// Says why some or all of a cluster's rows have no label, and blames the rules that collide.
static pv_status report_unlabelled(repair *r, const pv_request *request, bool others_obey,
                                   uint32_t broken_rule) {
    const pv_program *program = r->layout.program;
    size_t unlabelled = 0;
    for (size_t i = 0; i < request->count; i++) {
        int32_t *label = &r->labels[request->rows[i]];
        if (!others_obey || (*label < 0 && !r->problem->falls_back)) *label = PV_INFEASIBLE;
        unlabelled += *label < 0;
    }
    if (!unlabelled) return PV_OK;
    bool explained = has_room_for_conflict(r);
    if (explained) {
        pv_buffer_clear(&r->collision);
        PV_TRY(pv_conflict_explain(&r->conflicts, request, &r->collision));
        if (r->collision.failed) return pv_fail_memory(r->search.err);
        if (others_obey && r->problem->falls_back) {
            tell_fallbacks(r, unlabelled);
            pv_buffer_puts(&r->message, is_full(r) ? "the limit is full under "
                                                   : "no labelling of them all obeys ");
        } else {
            pv_buffer_puts(&r->message, "no labelling obeys ");
        }
        pv_buffer_puts(&r->message, r->collision.data);
        PV_TRY(add_conflict(r));
    }
    for (uint32_t rule = 0; r->problem->blame && rule < program->rule_count; rule++) {
        if (explained ? r->conflicts.rules_off[rule] : rule != broken_rule) continue;
        for (size_t i = 0; i < request->count; i++)
            if (r->labels[request->rows[i]] < 0) pv_blame_add(r->result, request->rows[i], rule);
    }
    return PV_OK;
}

// No labelling obeys. First the ceilings that fixed rows pass are closed, and then rows are shed.
static pv_status relieve(repair *r, const pv_request *request, pv_labelling *labelling,
                         pv_blame_sheet *sheet) {
    pv_request open = *request;
    if (request->fixed || r->layout.earlier)
        PV_TRY(
            pv_close_ceilings(&r->closing, &open, r->problem->blame ? sheet : NULL, r->search.err));
    if (open.waived) PV_TRY(pv_label_cluster(&r->catalog, &open, &r->search, labelling));
    if (labelling->found) return PV_OK;
    if (open.waived || r->problem->falls_back) PV_TRY(pv_shed_rows(&r->shedding, &open, labelling));
    return report_unlabelled(r, request, labelling->found, sheet->broken_rule);
}

// No labelling was found in time, but one with some fallbacks always can be.
static pv_status shed_in_haste(repair *r, const pv_request *request, pv_labelling *labelling) {
    pv_error failure = *r->search.err;
    PV_TRY(pv_shed_rows(&r->shedding, request, labelling));
    if (!labelling->found) return (*r->search.err = failure).status;
    size_t shed = 0;
    for (size_t i = 0; i < request->count; i++) shed += r->labels[request->rows[i]] < 0;
    if (!shed || !has_room_for_conflict(r)) return PV_OK;
    tell_fallbacks(r, shed);
    pv_buffer_puts(&r->message, "time ran out before a labelling of them all was found");
    return add_conflict(r);
}

static pv_status repair_cluster(repair *r, size_t cluster) {
    const pv_batch_problem *problem = r->problem;
    pv_request request = {.rows = pv_bucket_items(&r->clusters.groups, cluster),
                          .count = pv_bucket_size(&r->clusters.groups, cluster),
                          .masks = problem->masks,
                          .scores = problem->scores,
                          .fixed = problem->fixed,
                          .keep = problem->repair == PV_REPAIR_CHANGES ? r->own : NULL,
                          .avoided = problem->avoided};
    r->search.settle_by = pv_schedule_next(&r->schedule, (double)request.count);
    pv_blame_sheet sheet = {r->own, r->result, r->broken_rule[cluster] - 1};
    pv_labelling labelling = {r->labels, problem->blame ? pv_blame_moves : NULL, .context = &sheet};
    pv_status status = pv_label_cluster(&r->catalog, &request, &r->search, &labelling);
    if (status == PV_ERROR_LIMIT && problem->falls_back)
        status = shed_in_haste(r, &request, &labelling);
    PV_TRY(status);
    if (!labelling.found) PV_TRY(relieve(r, &request, &labelling, &sheet));
    if (!labelling.found) return PV_OK;
    r->doubt.score += labelling.doubt.score;
    r->doubt.rank = fmax(r->doubt.rank, labelling.doubt.rank);
    return PV_OK;
}

static pv_status repair_clusters(repair *r) {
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

static double gap_share(const repair *r) {
    if (r->doubt.rank > 0 || r->doubt.score == 0) return r->doubt.rank;
    double total = 0;
    for (size_t row = 0; row < r->layout.rows; row++) {
        double score =
            r->labels[row] < 0 ? 0 : r->problem->scores[row * r->layout.labels + r->labels[row]];
        total += isfinite(score) ? score : 0;
    }
    return r->doubt.score / fabs(total);
}

static pv_status solve(repair *r) {
    pv_batch_result *result = r->result;
    pv_error *err = r->search.err;
    PV_TRY(pv_layout_build(&r->problem->batch, &r->layout, err));
    r->layout.earlier = r->problem->earlier;
    PV_TRY(apply_fixed(r));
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
    result->optimal = r->doubt.score == 0 && r->doubt.rank == 0;
    result->gap = gap_share(r);
    pv_blame_sort(result);
    if (result->arena.failed) return pv_fail_memory(err);
    if (!r->unexplained) return PV_OK;
    pv_buffer_clear(&r->message);
    pv_buffer_printf(&r->message, "and %s more that cannot be met",
                     pv_show_count(r->unexplained).text);
    return add_conflict(r);
}

pv_status pv_batch_solve(const pv_batch_problem *problem, const pv_job *job, int32_t *labels,
                         pv_batch_result *result, pv_error *err) {
    repair r = {.problem = problem,
                .labels = labels,
                .result = result,
                .search = {job, err, problem->methods_off,
                           .deadline = problem->time_limit > 0 ? pv_now() + problem->time_limit : 0,
                           .is_timed = problem->time_limit > 0}};
    r.conflicts = (pv_conflicts){.catalog = &r.catalog, .search = &r.search};
    r.closing = (pv_closing){.catalog = &r.catalog, .report = report_closed, .context = &r};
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
