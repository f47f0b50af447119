// Picks the kernels for this CPU.
#include "runtime/kernels/kernels.h"

const pv_kernels *const pv_kernel_sets[] = {
#if defined(__x86_64__)
    &pv_kernels_avx512,
    &pv_kernels_avx2,
#elif defined(__aarch64__)
    &pv_kernels_neon,
#endif
    &pv_kernels_portable,
    NULL,
};

const pv_kernels *pv_kernels_best(void) {
    const pv_kernels *const *set = pv_kernel_sets;
    while ((*set)->needs > pv_cpu_best()) set++;
    return *set;
}
