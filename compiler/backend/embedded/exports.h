// Builds the kernel for each kind of CPU, picks one at load, and exports the descriptor.

// The widest vectors to use, in bits.
#ifndef PV_VECTOR_BITS
#define PV_VECTOR_BITS 512
#endif

// clang-format off
DEFINE_KERNEL(portable_kernel, 1, (void)0)
#if defined(__x86_64__) && !PV_WITH_THRESHOLDS
__attribute__((target("avx2"))) DEFINE_KERNEL(avx2_kernel, 4, PV_LEAVE_AVX)
__attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))
DEFINE_KERNEL(avx512_kernel, 8, PV_LEAVE_AVX)
#elif defined(__x86_64__)
// In thresholds.h. It takes 32 rows at once, so it serves where there is AVX-512 too.
__attribute__((target("avx2,fma"))) static pv_kernel avx2_kernel;
static void scale_thresholds(void);
#elif defined(__aarch64__)
DEFINE_KERNEL(neon_kernel, 2, (void)0)
#endif

static pv_kernel *tile_kernel = portable_kernel;
// clang-format on

static void choose_kernel(void) {
#if defined(__x86_64__)
    __builtin_cpu_init();
    const pv_cpu cpu = pv_cpu_best();
    if (PV_VECTOR_BITS < 256 || cpu < PV_CPU_AVX2) return;
    tile_kernel = avx2_kernel;
    descriptor.vector_code = "avx2";
#if PV_WITH_THRESHOLDS
    scale_thresholds();
#else
    if (PV_VECTOR_BITS < 512 || cpu < PV_CPU_AVX512) return;
    tile_kernel = avx512_kernel;
    descriptor.vector_code = "avx512";
#endif
#elif defined(__aarch64__)
    if (PV_VECTOR_BITS < 128) return;
    tile_kernel = neon_kernel;
    descriptor.vector_code = "neon";
#endif
}

static pv_status new_scratch(pv_scratch **out, pv_error *err) {
    pv_status status = pv_machine_new(&rules_plan, out, err);
    if (status != PV_OK) return status;
    (*out)->whole_tile = tile_kernel;
    (*out)->part_tile = portable_kernel;
    return PV_OK;
}

// How many files like this are linked together. A host may give each its own `proviso_rules` with
// -D, and each is then counted apart.
#define PV_PASTE(left, right) left##right
#define PV_COUNT_OF(function) PV_PASTE(function, _linked)
#define pv_linked_rules PV_COUNT_OF(proviso_rules)
__attribute__((weak, visibility("hidden"))) int pv_linked_rules;

__attribute__((constructor)) static void start_up(void) {
    pv_linked_rules++;
#if PV_SHIPPED
    if (pv_linked_rules == 1) detach_from_file();
#endif
    descriptor.vector_code = "portable";
    descriptor.scratch_new = new_scratch;
    descriptor.scratch_free = pv_machine_free;
    descriptor.bind = pv_machine_bind;
    descriptor.mask = pv_machine_mask;
    descriptor.trust_vectors = pv_machine_trust_vectors;
    unpack_texts();
    choose_kernel();
}

// Among several, it could not say whose it is.
__attribute__((weak, visibility("default"))) const pv_descriptor *proviso_rules(void) {
    return pv_linked_rules == 1 ? &descriptor : NULL;
}
