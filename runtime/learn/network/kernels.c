// The networks' portable kernels, and the choice among the sets.
#include "runtime/learn/network/kernels.h"

#include "runtime/learn/network/kernel_body.h"

static const pv_network_kernels portable = PV_NETWORK_KERNELS;

const pv_network_kernels *pv_network_kernels_for(pv_cpu cpu) {
#if defined(__x86_64__)
    if (cpu >= PV_CPU_AVX512) return &pv_network_kernels_avx512;
    if (cpu >= PV_CPU_AVX2) return &pv_network_kernels_avx2;
#else
    (void)cpu;
#endif
    return &portable;
}
