// OpenBLAS loads, computes, and gives a host its thread count back.
#include <criterion/criterion.h>

#include "runtime/kernels/blas.h"

static pv_blas acquired(void) {
    pv_blas blas;
    pv_error err;
    cr_assert_eq(pv_blas_acquire(&blas, &err), PV_OK, "%s", err.message);
    return blas;
}

Test(blas, multiplies) {
    pv_blas blas = acquired();
    double left[] = {1, 2, 3, 4}, right[] = {5, 6}, product[2];
    blas.dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 1, 2, 1, left, 2, right, 1, 0, product,
               1);
    cr_assert(product[0] == 17 && product[1] == 39);
    pv_blas_release(&blas);
}

Test(blas, the_last_release_restores_the_thread_count) {
    pv_blas first = acquired(), host = first;
    pv_blas_release(&first);
    host.set_threads(3);
    first = acquired();
    pv_blas second = acquired();
    pv_blas_release(&first);
    pv_blas_release(&first);
    cr_assert_eq(host.get_threads(), 1);
    pv_blas_release(&second);
    cr_assert_eq(host.get_threads(), 3);
}
