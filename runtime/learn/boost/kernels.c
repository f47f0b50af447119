// Boosting's portable kernels, and the choice among the sets.
#include "runtime/learn/boost/kernels.h"

#include "runtime/learn/boost/kernel_body.h"

static const pv_boost_kernels portable = PV_BOOST_KERNELS;

const pv_boost_kernels *pv_boost_kernels_for(pv_cpu cpu, size_t labels) {
#if defined(__x86_64__)
    if (cpu >= PV_CPU_AVX512 && labels > pv_boost_kernels_avx2.lanes)
        return &pv_boost_kernels_avx512;
    if (cpu >= PV_CPU_AVX2 && labels > portable.lanes) return &pv_boost_kernels_avx2;
#else
    (void)cpu;
    (void)labels;
#endif
    return &portable;
}
