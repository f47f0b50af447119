// A forest's kernel, for AVX2.
#include "runtime/learn/trees/lanes.h"

#if defined(__x86_64__)
#define PV_LANES_USE pv_lanes_use_avx2
#include "runtime/learn/trees/lanes_body.h"
#endif
