// The time that a method has, and its reports of progress.
#include "runtime/batch/solvers/solvers.h"

// Seconds for each part when the caller sets no limit: to improve a labelling, and to find one.
static const double default_effort = 40, default_deadline = 120;

pv_solving pv_solving_with_times(const pv_solving *search) {
    pv_solving timed = *search;
    double now = pv_now();
    if (!search->deadline) timed.deadline = now + default_deadline;
    if (!search->settle_by) timed.settle_by = now + 0.95 * (timed.deadline - now);
    if (!search->deadline && !search->needs_proof) timed.settle_by = now + default_effort;
    return timed;
}

void pv_solving_share(pv_solving *search, double share) {
    double now = search->settle_by ? pv_now() : 0;
    if (now < search->settle_by) search->settle_by = now + share * (search->settle_by - now);
}

// Most tasks need far less than their share. One may also have a quarter of what the others will
// leave unused, at the pace so far.
double pv_schedule_next(pv_schedule *schedule, double size) {
    double done = schedule->done, left = schedule->left -= size;
    schedule->done += size;
    if (!schedule->settle_by) return 0;
    double now = pv_now(), time = schedule->settle_by - now, share = time * size / (size + left);
    if (done == 0) schedule->start = now;
    double needed = done > 0 ? (now - schedule->start) * left / done : (time - share) / 2;
    return time > 0 ? now + share + fmax(0, time - share - needed) / 4 : schedule->settle_by;
}

pv_status pv_solving_out_of_time(const pv_solving *search) {
    return pv_fail(search->err, PV_ERROR_LIMIT,
                   "time ran out before any labelling was found that obeys the batch rules: raise "
                   "--time-limit, or solve fewer rows at once with --batch-size");
}

pv_status pv_solving_show(const pv_solving *search, double done) {
    return pv_job_progress(search->job, search->err, "solving", search->detail ? -1 : done, "%s",
                           search->detail ? search->detail : "batch rules");
}

pv_status pv_solving_tick(const pv_solving *search, double done) {
    if (search->deadline && pv_now() > search->deadline) return pv_solving_out_of_time(search);
    return pv_solving_show(search, done);
}
