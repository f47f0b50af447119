// The networks' kernels, for AVX-512.
#include "runtime/learn/network/kernels.h"

#if defined(__x86_64__)
#include "runtime/learn/network/dense_kernels.h"
#include "runtime/learn/network/image_kernels.h"

const pv_network_kernels pv_network_kernels_avx512 = {
    multiply, add_scaled, transpose, convolve, unwind_shallow, unwind_deep, adam};
#endif
