// What a long call gets from its caller: threads, and somewhere to send progress and remarks. The
// libraries never print.
#ifndef PV_BASE_JOB_H
#define PV_BASE_JOB_H

#include <stdbool.h>

#include "runtime/base/pool.h"

typedef enum pv_level { PV_LEVEL_ERROR, PV_LEVEL_WARNING, PV_LEVEL_NOTE } pv_level;

// Every member may be NULL. The callbacks are never called from two threads at once.
typedef struct pv_job {
    pv_pool *pool;
    // `done` is 0 to 1, or negative when unknown. Returning false cancels the job.
    bool (*progress)(void *context, const char *stage, double done, const char *detail);
    void (*remark)(void *context, pv_level level, const char *message);
    void *context;
} pv_job;

// PV_ERROR_CANCELLED when the caller wants to stop. Call it at least a few times a second.
pv_status pv_job_progress(const pv_job *job, pv_error *err, const char *stage, double done,
                          const char *format, ...) PV_PRINTF(5, 6);
void pv_job_remark(const pv_job *job, pv_level level, const char *format, ...) PV_PRINTF(3, 4);

const char *pv_level_name(pv_level level);

// Seconds on a clock that never goes back.
double pv_now(void);

#endif
