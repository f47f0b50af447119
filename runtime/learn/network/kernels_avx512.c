// The networks' kernels, for AVX-512.
#include "runtime/learn/network/kernels.h"

#if defined(__x86_64__)
#include "runtime/learn/network/kernel_body.h"

const pv_network_kernels pv_network_kernels_avx512 = PV_NETWORK_KERNELS;
#endif
