#include "runtime/base/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

pv_status pv_job_progress(const pv_job *job, pv_error *err, const char *stage, double done,
                          const char *format, ...) {
    if (!job || !job->progress) return PV_OK;
    char detail[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    if (job->progress(job->context, stage, done, detail)) return PV_OK;
    return pv_fail(err, PV_ERROR_CANCELLED, "stopped while %s", stage);
}

void pv_job_remark(const pv_job *job, pv_level level, const char *format, ...) {
    if (!job || !job->remark) return;
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    job->remark(job->context, level, message);
}

const char *pv_level_name(pv_level level) {
    return level == PV_LEVEL_ERROR ? "error" : level == PV_LEVEL_WARNING ? "warning" : "note";
}

double pv_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
