// Loads OpenBLAS, and is the one place that changes its thread count.
#include "runtime/kernels/blas.h"

#include <pthread.h>

#include "runtime/base/library.h"

static const char *const files[] = {"libopenblas.so.0", "libopenblas.so", NULL};

static const pv_imported symbols[] = {
    {"cblas_dgemm", offsetof(pv_blas, dgemm)},
    {"dpotrf_", offsetof(pv_blas, dpotrf)},
    {"openblas_get_num_threads", offsetof(pv_blas, get_threads)},
    {"openblas_set_num_threads", offsetof(pv_blas, set_threads)},
};

static const pv_library openblas = {
    .purpose = "training",
    .package = "libopenblas0",
    .files = files,
    .symbols = symbols,
    .symbol_count = PV_COUNT(symbols),
};

// Global because the setting that they guard is.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t holders;
static int host_threads;

pv_status pv_blas_acquire(pv_blas *blas, pv_error *err) {
    pv_blas loaded = {0};
    *blas = loaded;
    PV_TRY(pv_library_load(&openblas, &loaded, err));
    pthread_mutex_lock(&lock);
    if (holders++ == 0) {
        host_threads = loaded.get_threads();
        loaded.set_threads(1);
    }
    pthread_mutex_unlock(&lock);
    *blas = loaded;
    return PV_OK;
}

void pv_blas_try(pv_blas *blas) {
    pv_error unread;
    (void)pv_blas_acquire(blas, &unread);
}

void pv_blas_release(pv_blas *blas) {
    if (!blas->set_threads) return;
    pthread_mutex_lock(&lock);
    if (--holders == 0) blas->set_threads(host_threads);
    pthread_mutex_unlock(&lock);
    *blas = (pv_blas){0};
}
