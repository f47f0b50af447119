#include "runtime/base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "runtime/base/memory.h"

// A minibatch step lasts microseconds and a sleeping thread takes as long to wake, so threads
// watch for this many turns before they sleep.
enum { SPINS = 4000, MOST_THREADS = 1024 };

typedef struct worker {
    pv_pool *pool;
    size_t number;
    pthread_t thread;
} worker;

// A round is open while `round` is odd. A helper may join only an open round, so a run never waits
// for a thread that the system has not scheduled.
struct pv_pool {
    pthread_mutex_t lock;
    pthread_cond_t opened, emptied;
    atomic_size_t round, next_task, inside, sleepers;
    atomic_bool stopping, caller_sleeps;
    pv_task *task;
    void *context;
    size_t task_count;
    size_t size;
    worker workers[];
};

static void pause_briefly(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void wake(pv_pool *pool, pthread_cond_t *condition) {
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(condition);
    pthread_mutex_unlock(&pool->lock);
}

static void take_tasks(pv_pool *pool, size_t number) {
    for (size_t task; (task = pool->next_task++) < pool->task_count;)
        pool->task(pool->context, task, number);
}

static void await_change(pv_pool *pool, size_t seen) {
    for (int spin = 0; spin < SPINS; spin++) {
        if (pool->round != seen || pool->stopping) return;
        pause_briefly();
    }
    pthread_mutex_lock(&pool->lock);
    pool->sleepers++;
    while (pool->round == seen && !pool->stopping) pthread_cond_wait(&pool->opened, &pool->lock);
    pool->sleepers--;
    pthread_mutex_unlock(&pool->lock);
}

static void *serve(void *argument) {
    worker *self = argument;
    pv_pool *pool = self->pool;
    while (!pool->stopping) {
        size_t seen = pool->round;
        if (seen % 2) {
            pool->inside++;
            if (pool->round == seen) take_tasks(pool, self->number);
            if (--pool->inside == 0 && pool->caller_sleeps) wake(pool, &pool->emptied);
        }
        await_change(pool, seen);
    }
    return NULL;
}

static void await_helpers(pv_pool *pool) {
    for (int spin = 0; spin < SPINS; spin++) {
        if (pool->inside == 0) return;
        pause_briefly();
    }
    pthread_mutex_lock(&pool->lock);
    pool->caller_sleeps = true;
    while (pool->inside) pthread_cond_wait(&pool->emptied, &pool->lock);
    pool->caller_sleeps = false;
    pthread_mutex_unlock(&pool->lock);
}

void pv_pool_run(pv_pool *pool, size_t count, pv_task *task, void *context) {
    if (pv_pool_size(pool) == 1 || count <= 1) {
        for (size_t number = 0; number < count; number++) task(context, number, 0);
        return;
    }
    pool->task = task;
    pool->context = context;
    pool->task_count = count;
    pool->next_task = 0;
    pool->round++;
    if (pool->sleepers) wake(pool, &pool->opened);
    take_tasks(pool, 0);
    pool->round++;
    await_helpers(pool);
}

size_t pv_usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

pv_status pv_pool_new(size_t threads, pv_pool **out, pv_error *err) {
    if (threads == 0) threads = pv_usable_cores();
    if (threads > MOST_THREADS) threads = MOST_THREADS;
    pv_pool *pool = *out = pv_alloc(1, sizeof *pool + threads * sizeof(worker));
    if (!pool) return pv_fail_memory(err);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->opened, NULL);
    pthread_cond_init(&pool->emptied, NULL);
    // Results do not depend on the thread count, so make do with those that the system grants.
    for (pool->size = 1; pool->size < threads; pool->size++) {
        worker *helper = &pool->workers[pool->size];
        *helper = (worker){.pool = pool, .number = pool->size};
        if (pthread_create(&helper->thread, NULL, serve, helper) != 0) break;
    }
    return PV_OK;
}

size_t pv_pool_size(const pv_pool *pool) {
    return pool ? pool->size : 1;
}

void pv_pool_free(pv_pool *pool) {
    if (!pool) return;
    pool->stopping = true;
    wake(pool, &pool->opened);
    for (size_t number = 1; number < pool->size; number++)
        pthread_join(pool->workers[number].thread, NULL);
    pthread_cond_destroy(&pool->emptied);
    pthread_cond_destroy(&pool->opened);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
