// The kernels for growing trees on x86-64 with AVX2.
#include "runtime/learn/trees/growth_kernels.h"

#if defined(__x86_64__)
#include "runtime/learn/trees/growth_body.h"

const pv_growth_kernels pv_growth_avx2 = GROWTH_KERNELS;
#endif
