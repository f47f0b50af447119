// The portable kernels for growing trees, and the choice of a set.
#include "runtime/learn/trees/growth_body.h"

const pv_growth_kernels pv_growth_portable = GROWTH_KERNELS;

const pv_growth_kernels *pv_growth_kernels_best(void) {
#if defined(__x86_64__)
    if (pv_cpu_best() >= PV_CPU_AVX2) return &pv_growth_avx2;
#endif
    return &pv_growth_portable;
}
