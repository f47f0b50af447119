// OpenBLAS, loaded on first use. Threads split tiles, so it runs single-threaded inside one.
#ifndef PV_KERNELS_BLAS_H
#define PV_KERNELS_BLAS_H

#include <cblas.h>

#include "runtime/base/error.h"

// Each member is the CBLAS function of that name, and may be called from many threads at once.
typedef struct pv_blas {
    __typeof__(cblas_dgemm) *dgemm;
    // LAPACK's Cholesky factorisation, which is column-major.
    void (*dpotrf)(const char *triangle, const blasint *order, double *matrix,
                   const blasint *stride, blasint *info, size_t triangle_length);
    int (*get_threads)(void);
    void (*set_threads)(int);
} pv_blas;

// OpenBLAS has one thread count for the whole process. The first acquire sets it to 1, and the
// last release gives the host its own back. On failure `*blas` is all zeros.
pv_status pv_blas_acquire(pv_blas *blas, pv_error *err);
// The same, for callers whose own loops can stand in. Where OpenBLAS is not installed,
// `*blas` is all zeros.
void pv_blas_try(pv_blas *blas);
// Accepts all zeros, and leaves all zeros.
void pv_blas_release(pv_blas *blas);

#endif
