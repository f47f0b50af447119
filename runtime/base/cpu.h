// Which instruction sets this CPU runs. Compiled rules carry a copy of this file.
#ifndef PV_BASE_CPU_H
#define PV_BASE_CPU_H

// Each set includes those before it. The portable one has NEON on AArch64.
typedef enum pv_cpu { PV_CPU_PORTABLE, PV_CPU_AVX2, PV_CPU_AVX512 } pv_cpu;

static inline pv_cpu pv_cpu_best(void) {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return PV_CPU_PORTABLE;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        return PV_CPU_AVX2;
    return PV_CPU_AVX512;
#else
    return PV_CPU_PORTABLE;
#endif
}

#endif
