// A forest's kernel, for AVX2.
#include "runtime/learn/trees/lanes.h"

#if defined(__x86_64__)
#include "runtime/learn/trees/lanes_body.h"

const pv_lane_kernels pv_lanes_avx2 = {fill_numbers, fill_codes, add_trees};
#endif
