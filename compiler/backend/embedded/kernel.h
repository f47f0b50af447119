// What the emitted kernel is written in. None of it branches, so that the loop becomes vector code.
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "Missing values are NaN, so these rules must not be built with -ffast-math."
#endif

// Notes for the reader. Names are strings, not comments, so that no name can become code.
#define RULE(name, statement)
#define INPUT(position, name) inputs[position]

#define FORBID(word, labels, condition) (allowed##word &= ~((labels) & -(uint32_t)(condition)))

// Whether bit code - base of `codes` is set.
static inline bool pv_code_in(int32_t code, uint32_t base, uint32_t codes) {
    return (codes >> (code & 31) & 1) & ((uint32_t)code - base < 32);
}

static inline bool pv_is_outside(double x, double low, double high) {
    return (x < low) | (x > high);
}

static inline bool pv_is_within(double x, double low, double high) {
    return (x >= low) & (x <= high);
}

// Each text is stored as its size, its bytes and a NUL.
PV_SHARED void pv_unpack(pv_text *texts, size_t count, const char *packed) {
    for (size_t i = 0; i < count; i++) {
        uint32_t size;
        memcpy(&size, packed, sizeof size);
        texts[i] = (pv_text){packed + sizeof size, size};
        packed += sizeof size + size + 1;
    }
}

// In 32-bit steps, like the rest of the loop.
static inline bool pv_bit(uint64_t bits, uint32_t row) {
    return (row < 32 ? (uint32_t)bits : (uint32_t)(bits >> 32)) >> (row & 31) & 1;
}
