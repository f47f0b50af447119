// Labels a part of any shape as an integer program. CBC prints, can abort, is not safe in threads
// and overruns its time limit, so it runs in a child process that is killed at the deadline. What
// it has reported by then stands.
#include <math.h>
#include <string.h>

#include "runtime/batch/mip/child.h"
#include "runtime/batch/mip/search.h"

// Seconds for each part when the caller sets no limit: to improve a labelling, and to find one.
static const double usual_effort = 40, usual_patience = 120;
// A caller who gives the time wants it used for longer.
static const double usual_tolerance = 1e-4, timed_tolerance = 1e-6;

static bool is_smaller(pv_doubt a, pv_doubt b) {
    return a.rank < b.rank || (a.rank == b.rank && a.score < b.score);
}

static pv_status attempt(pv_mip_order *order, const pv_search *search, pv_answer *answer) {
    pv_mip_report *report = order->report;
    report->slot = 0;
    PV_TRY(pv_child_run(pv_mip_search, order, order->deadline, search->job, search->err));
    int slot = report->slot - 1;
    if (slot < 0) return PV_OK;
    if (answer->finding == PV_FOUND && !is_smaller(report->doubts[slot], answer->doubt))
        return PV_OK;
    size_t units = order->part->unit_count;
    memcpy(answer->labels, report->labels + (size_t)slot * units, units * sizeof *answer->labels);
    answer->doubt = report->doubts[slot];
    answer->finding = PV_FOUND;
    return PV_OK;
}

static bool crashed(const pv_mip_order *order) {
    return !order->report->finished && pv_now() < order->deadline;
}

static pv_status run(pv_mip_order *order, const pv_search *search, pv_answer *answer) {
    const pv_mip_report *report = order->report;
    PV_TRY(attempt(order, search, answer));
    order->plain = crashed(order);
    if (order->plain) PV_TRY(attempt(order, search, answer));
    if (answer->finding == PV_FOUND) return PV_OK;
    if (crashed(order))
        return pv_fail(search->err, PV_ERROR_INTERNAL,
                       "the solver CBC crashed twice on these batch rules, or ran out of memory");
    if (report->finished && report->error.status != PV_OK)
        return pv_fail(search->err, report->error.status, "%s", report->error.message);
    if (!report->finished || !report->none_obeys) return pv_search_out_of_time(search);
    answer->finding = PV_NONE_OBEYS;
    return PV_OK;
}

pv_status pv_solve_cbc(const pv_part *part, pv_search *search, pv_arena *arena, pv_answer *answer) {
    (void)arena;
    pv_mip_order order = {.part = part};
    PV_TRY(pv_coin_load(&order.coin, search->err));
    double now = pv_now();
    order.deadline = search->deadline ? search->deadline : now + usual_patience;
    // CBC needs a while to stop and hand over what it has.
    order.settle_by = now + 0.85 * (order.deadline - now);
    if (search->settle_by) order.settle_by = fmin(order.settle_by, search->settle_by);
    if (!search->deadline && !search->needs_proof) order.settle_by = now + usual_effort;
    if (!search->needs_proof)
        order.tolerance = search->deadline ? timed_tolerance : usual_tolerance;

    size_t size = sizeof(pv_mip_report) + 2 * part->unit_count * sizeof(int32_t);
    order.report = pv_shared_new(size);
    pv_status status = order.report ? run(&order, search, answer) : pv_fail_memory(search->err);
    pv_shared_free(order.report, size);
    return status;
}
