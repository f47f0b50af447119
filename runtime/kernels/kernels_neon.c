// The kernels for AArch64, where every CPU has NEON.
#include "runtime/kernels/kernels.h"

#if defined(__aarch64__)
#include <arm_neon.h>

typedef float32x4_t floats;
typedef float64x2_t doubles;
enum { FLOATS = 4, DOUBLES = 2 };

#define floats_of vdupq_n_f32
#define floats_load vld1q_f32
#define floats_fma(a, b, c) vfmaq_f32(c, a, b)
#define doubles_of vdupq_n_f64
#define doubles_load vld1q_f64
#define doubles_store vst1q_f64
#define doubles_fma(a, b, c) vfmaq_f64(c, a, b)
#define doubles_max vmaxq_f64

// NEON's own maximum passes some NaNs on.
static inline floats floats_max(floats a, floats b) {
    return vbslq_f32(vcgtq_f32(a, b), a, b);
}

static inline doubles doubles_from_floats(const float *from) {
    return vcvt_f64_f32(vld1_f32(from));
}

static inline doubles doubles_from_bytes(const uint8_t *from) {
    return (doubles){from[0], from[1]};
}

static inline void doubles_to_floats(float *to, doubles numbers) {
    vst1_f32(to, vcvt_f32_f64(numbers));
}

static inline bool doubles_within(doubles numbers, double limit) {
    return vminvq_u32(vreinterpretq_u32_u64(vcaleq_f64(numbers, doubles_of(limit)))) != 0;
}

static inline doubles doubles_top(doubles numbers) {
    return vpmaxq_f64(numbers, numbers);
}

static inline doubles doubles_total(doubles numbers) {
    return vpaddq_f64(numbers, numbers);
}

static inline floats floats_top(floats numbers) {
    return floats_of(vmaxvq_f32(numbers));
}

static inline void floats_totals(const floats *four, float *totals) {
    vst1q_f32(totals, vpaddq_f32(vpaddq_f32(four[0], four[1]), vpaddq_f32(four[2], four[3])));
}

static const uint32x4_t lane_bits = {1, 2, 4, 8};

static inline floats floats_keep(floats numbers, uint32_t bits, floats others) {
    return vbslq_f32(vtstq_u32(vdupq_n_u32(bits), lane_bits), numbers, others);
}

static inline uint32_t floats_equal(floats a, floats b) {
    return vaddvq_u32(vandq_u32(vceqq_f32(a, b), lane_bits));
}

#include "runtime/kernels/vector_body.h"

const pv_kernels pv_kernels_neon = VECTOR_KERNELS("neon", PV_CPU_PORTABLE, scale, score_listed);
#endif
