// Searches a part of any shape as an integer program. CBC prints, can abort, is not safe in threads
// and overruns its time limit, so it runs in a child process that is killed when time is up. What
// it has reported by then stands.
//
// The child is made with _Fork, which runs none of the host's fork handlers: OpenBLAS's hangs while
// another thread multiplies. A lock that another thread held then stays locked in the child, which
// has one thread and never waits otherwise. So a child that uses no processor time is started anew.
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "runtime/batch/mip/cbc.h"
#include "runtime/batch/mip/mip.h"

static void leave_at_once(void) {
    _exit(1);
}

// The child must not run the host's signal or exit handlers, touch its files, or outlive it.
static void isolate(pid_t parent, int lifeline) {
    enum { LIFELINE = 3 };
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (atexit(leave_at_once) != 0 || dup2(lifeline, LIFELINE) < 0) _exit(1);
    int nowhere = open("/dev/null", O_RDWR);
    for (int stream = 0; stream < LIFELINE; stream++)
        if (nowhere < 0 || dup2(nowhere, stream) < 0) close(stream);
    close_range(LIFELINE + 1, ~0U, 0);
}

// In nanoseconds, or 0 where the system will not say.
static int64_t processor_time(pid_t child) {
    clockid_t clock;
    struct timespec used = {0};
    if (clock_getcpuclockid(child, &clock) == 0) clock_gettime(clock, &used);
    return used.tv_sec * 1000000000 + used.tv_nsec;
}

static double end_of(const pv_mip_order *order) {
    const pv_contest *contest = order->contest;
    bool has_best = pv_contest_has_best(contest) || order->report->slot;
    return has_best ? contest->search.settle_by : contest->search.deadline;
}

static void take_report(const pv_mip_order *order) {
    pv_contest *contest = order->contest;
    const pv_mip_report *report = order->report;
    size_t slot = (size_t)report->slot, units = contest->part.unit_count;
    if (slot) pv_contest_offer(contest, report->labels + (slot - 1) * units);
    pv_contest_bound(contest, report->bound);
}

// Returns when the child has ended, however it did, or has been killed: when time is up, on the
// caller's word, or because it `*stalled`.
static pv_status run_child(const pv_mip_order *order, bool *stalled) {
    pv_error *err = order->contest->search.err;
    enum { POLL_MILLISECONDS = 100, STALLED_POLLS = 20 };
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return pv_fail(err, PV_ERROR_IO, "cannot start the solver: %s", strerror(errno));
    pid_t parent = getpid(), child = _Fork();
    if (child == 0) {
        isolate(parent, ends[1]);
        pv_mip_search(order);
        _exit(0);
    }
    pv_status status =
        child < 0 ? pv_fail(err, PV_ERROR_IO, "cannot start the solver: %s", strerror(errno))
                  : PV_OK;
    close(ends[1]);

    // The pipe closes when the child ends. A process that another thread forks may hold it open
    // too, so the child's state is asked as well.
    bool ended = child < 0;
    int64_t used = 0, idle_polls = 0;
    *stalled = false;
    for (double now = pv_now(); !status && !*stalled && now < end_of(order); now = pv_now()) {
        struct pollfd ending = {.fd = ends[0], .events = POLLIN};
        siginfo_t state = {0};
        int ready =
            poll(&ending, 1, (int)fmin(POLL_MILLISECONDS, 1 + 1000 * (end_of(order) - now)));
        ended = ready > 0 || waitid(P_PID, (id_t)child, &state, WEXITED | WNOHANG | WNOWAIT) != 0 ||
                state.si_pid;
        if (ended) break;
        int64_t before = used;
        used = processor_time(child);
        idle_polls = used && used == before ? idle_polls + (ready == 0) : 0;
        *stalled = idle_polls == STALLED_POLLS;
        status = pv_solving_show(&order->contest->search, -1);
    }
    if (!ended) kill(child, SIGKILL);
    close(ends[0]);
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
    return status;
}

// After a crash there is one more try, with CBC at its plainest.
static pv_status run(pv_mip_order *order) {
    pv_contest *contest = order->contest;
    pv_mip_report *report = order->report;
    pv_error *err = contest->search.err;
    bool crashed = true;
    for (int try = 0; try < 2 && crashed; try++) {
        order->plain = try > 0;
        for (bool stalled = true; stalled;) PV_TRY(run_child(order, &stalled));
        crashed = !report->finished && pv_now() < end_of(order);
        take_report(order);
    }
    if (pv_contest_has_best(contest)) return PV_OK;
    if (crashed)
        return pv_fail(err, PV_ERROR_INTERNAL,
                       "the solver CBC crashed twice on these batch rules, or ran out of memory");
    if (report->finished && report->error.status != PV_OK)
        return pv_fail(err, report->error.status, "%s", report->error.message);
    return PV_OK;
}

pv_status pv_search_by_cbc(pv_contest *contest) {
    const double least_useful = 0.02; // seconds
    pv_mip_order order = {.contest = contest};
    if (pv_contest_has_best(contest) && pv_now() + least_useful > contest->search.settle_by)
        return PV_OK;
    if (pv_contest_is_near(contest) && pv_mip_is_large(contest)) return PV_OK;
    PV_TRY(pv_coin_load(&order.coin, contest->search.err));
    size_t size = sizeof(pv_mip_report) + 2 * contest->part.unit_count * sizeof(int32_t);
    order.report = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (order.report == MAP_FAILED) return pv_fail_memory(contest->search.err);
    pv_status status = run(&order);
    munmap(order.report, size);
    return status;
}
