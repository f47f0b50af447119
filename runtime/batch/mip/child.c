// Forks, silences the child and waits for it.
#include "runtime/batch/mip/child.h"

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
#include <unistd.h>

void *pv_shared_new(size_t size) {
    void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return shared == MAP_FAILED ? NULL : shared;
}

void pv_shared_free(void *shared, size_t size) {
    if (shared) munmap(shared, size);
}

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

// The pipe closes when the child ends. A process that another thread forks may hold it open too, so
// the child's state is asked as well.
static pv_status watch(pid_t child, int lifeline, double deadline, const pv_job *job,
                       pv_error *err) {
    double start = pv_now();
    pv_status status = PV_OK;
    for (double now = start; status == PV_OK && now < deadline; now = pv_now()) {
        struct pollfd ending = {.fd = lifeline, .events = POLLIN};
        if (poll(&ending, 1, (int)fmin(100, 1 + 1000 * (deadline - now))) > 0) return PV_OK;
        siginfo_t state = {0};
        if (waitid(P_PID, (id_t)child, &state, WEXITED | WNOHANG | WNOWAIT) != 0 || state.si_pid)
            return PV_OK;
        status = pv_job_progress(job, err, "solving", -1, "CBC, %.0f s", now - start);
    }
    kill(child, SIGKILL);
    return status;
}

pv_status pv_child_run(void (*work)(void *context), void *context, double deadline,
                       const pv_job *job, pv_error *err) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return pv_fail(err, PV_ERROR_IO, "cannot start the solver: %s", strerror(errno));
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        isolate(parent, ends[1]);
        work(context);
        _exit(0);
    }
    int cause = errno;
    close(ends[1]);
    pv_status status =
        child < 0 ? pv_fail(err, PV_ERROR_IO, "cannot start the solver: %s", strerror(cause))
                  : watch(child, ends[0], deadline, job, err);
    close(ends[0]);
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
    return status;
}
