// Runs a function in a child process, where it can print, abort or overrun its time harmlessly.
#ifndef PV_BATCH_MIP_CHILD_H
#define PV_BATCH_MIP_CHILD_H

#include "runtime/base/job.h"

// Zeroed memory that children share with their parent, or NULL.
void *pv_shared_new(size_t size);
void pv_shared_free(void *shared, size_t size);

// Returns when the child has ended, however it did, or has been killed at the deadline, on the
// clock of pv_now. Results come back only through shared memory.
pv_status pv_child_run(void (*work)(void *context), void *context, double deadline,
                       const pv_job *job, pv_error *err);

#endif
