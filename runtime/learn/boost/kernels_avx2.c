// Boosting's kernels, for AVX2.
#include "runtime/learn/boost/kernels.h"

#if defined(__x86_64__)
#include "runtime/learn/boost/kernel_body.h"

const pv_boost_kernels pv_boost_kernels_avx2 = PV_BOOST_KERNELS;
#endif
