// Threads that share out numbered tasks. A NULL pool runs them on the caller's thread.
#ifndef PV_BASE_POOL_H
#define PV_BASE_POOL_H

#include <stddef.h>

#include "runtime/base/error.h"

typedef struct pv_pool pv_pool;

// `worker` is below pv_pool_size, and no two tasks run with the same one at once. Which worker
// takes which task varies, so keep sums by task, not by worker, where results must repeat.
typedef void pv_task(void *context, size_t task, size_t worker);

// How many cores the process may run on.
size_t pv_usable_cores(void);

// 0 threads means one for each usable core. The caller counts as one.
pv_status pv_pool_new(size_t threads, pv_pool **out, pv_error *err);
size_t pv_pool_size(const pv_pool *pool);
// Starts tasks 0 to count - 1 in order and returns when all are done. Not reentrant: a task that
// calls parallel code passes it a NULL pool.
void pv_pool_run(pv_pool *pool, size_t count, pv_task *task, void *context);
void pv_pool_free(pv_pool *pool);

#endif
