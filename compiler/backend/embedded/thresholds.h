// The AVX2 kernel for rules that only compare inputs with constants. A pass over each column leaves
// a byte for each threshold and row, negative if the number is below it, and the rules then work on
// 32 rows at once.
//
// The pass subtracts keys of 16 bits, which never fall as a number grows. So different keys settle
// a comparison, and the doubles are compared only in a column where two keys were equal.
//
// Packing works within each half of a vector, so the bytes are not in the order of the rows. Each
// eight rows go 0 1 4 5 in the low half, and 2 3 6 7 in the high one.
#ifdef __x86_64__

#define AVX2 __attribute__((target("avx2,fma")))
#define INLINE static inline __attribute__((always_inline))
#define APART static __attribute__((noinline, unused))
typedef double doubles __attribute__((vector_size(32)));
typedef float floats __attribute__((vector_size(32)));
typedef int64_t longs __attribute__((vector_size(32)));
typedef int ints __attribute__((vector_size(32)));
typedef short shorts __attribute__((vector_size(32)));
typedef char chars __attribute__((vector_size(32)));
typedef int8_t bytes __attribute__((vector_size(32)));

#define HALVE(a, b) __builtin_ia32_packssdw256((ints)(a), (ints)(b))
#define QUARTER(a, b, c, d) ((bytes)__builtin_ia32_packsswb256(HALVE(a, b), HALVE(c, d)))
#define LOOK_UP(table, places) ((bytes)__builtin_ia32_pshufb256((chars)(table), (chars)(places)))
#define REORDER(eight, order) __builtin_ia32_permvarsi256((ints)(eight), order)
#define HAS_ZERO(some) __builtin_ia32_pmovmskb256((chars)((some) == 0))

// For instructions whose built-in functions differ from one compiler to the next.
#define INSTRUCTION(name, a, b)                                                                    \
    ({                                                                                             \
        __typeof__((a) + 0) result;                                                                \
        __asm__(name " %2, %1, %0" : "=x"(result) : "x"(a), "xm"(b));                              \
        result;                                                                                    \
    })

// The high halves of eight doubles. Read as floats, they are in the same order as the doubles.
#define HIGH_HALVES(a, b) __builtin_ia32_shufps256((floats)(a), (floats)(b), 0xDD)
// That of an infinity reads as a NaN too, and so does that of a number past 2^1017.
#define EITHER_IS_NAN(a, b) ((bytes)INSTRUCTION("vcmpunordps", a, b))

static const struct threshold {
    double number;
    bool inclusive;
} thresholds[] = {THRESHOLDS}; // by column, rising

static const struct number_column {
    uint32_t input, first, end; // the last two in `thresholds`
    bool optional, whole;
    double low, high;
} number_columns[] = {NUMBER_COLUMNS};

enum {
    THRESHOLD_COUNT = sizeof thresholds / sizeof *thresholds,
    COLUMN_COUNT = sizeof number_columns / sizeof *number_columns,
};

// A column's keys are min(high half, top) * factor + offset, saturated.
struct key_scale {
    float top, factor, offset;
};

static struct key_scale key_scales[COLUMN_COUNT];
static shorts threshold_keys[THRESHOLD_COUNT];

// Taken as integers, the minimum also brings down what reads as a positive NaN. A negative one, or
// an overflow, converts to the least key.
AVX2 INLINE ints wide_keys(floats halves, const struct key_scale *scale) {
    const floats zero = {0};
    floats bounded = INSTRUCTION("vpminsd", halves, scale->top - zero);
    return __builtin_ia32_cvttps2dq256(
        __builtin_ia32_vfmaddps256(bounded, scale->factor - zero, scale->offset - zero));
}

static float high_half(double number) {
    float halves[2];
    memcpy(halves, &number, sizeof halves);
    return halves[1];
}

AVX2 APART void set_key(shorts *key, double number, const struct key_scale *scale) {
    ints wide = wide_keys(high_half(number) - (floats){0}, scale);
    *key = HALVE(wide, wide);
    PV_LEAVE_AVX;
}

// Spreads each column's thresholds over the keys. Any positive factor gives the right masks.
static void scale_thresholds(void) {
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        const struct number_column *column = &number_columns[i];
        if (column->first == column->end) continue;
        float low = high_half(thresholds[column->first].number);
        float high = high_half(thresholds[column->end - 1].number);
        float size = -low > high ? -low : high, span = high - low + size / 256;
        if (!(size > 0x1p-60F && size < 0x1p60F)) low = high = 0, size = span = 2;
        key_scales[i] = (struct key_scale){2 * size, 60000 / span, -30000 / span * (low + high)};
        for (size_t at = column->first; at < column->end; at++)
            set_key(&threshold_keys[at], thresholds[at].number, &key_scales[i]);
    }
}

// A byte for each of the 32 numbers that LOAD_ROWS names.
#define LOAD_ROWS(at)                                                                              \
    const doubles x0 = LOAD(doubles, at), x1 = LOAD(doubles, (at) + 4),                            \
                  x2 = LOAD(doubles, (at) + 8), x3 = LOAD(doubles, (at) + 12),                     \
                  x4 = LOAD(doubles, (at) + 16), x5 = LOAD(doubles, (at) + 20),                    \
                  x6 = LOAD(doubles, (at) + 24), x7 = LOAD(doubles, (at) + 28)
#define TEST_ROWS(test)                                                                            \
    QUARTER(HALVE(test(x0), test(x1)), HALVE(test(x2), test(x3)), HALVE(test(x4), test(x5)),       \
            HALVE(test(x6), test(x7)))
#define IS_BELOW(x) ((x) < number)
#define IS_AT_MOST(x) ((x) <= number)
#define IS_KNOWN(x) ((x) == (x))

// Returns some bits set if a known number is out of range, or has a fraction that it may not.
AVX2 APART longs check_numbers(const struct number_column *column, const double *at) {
    enum { TO_NEAREST = 8 };
    const doubles low = column->low - (doubles){0}, high = column->high - (doubles){0};
    doubles least = low, greatest = high;
    longs wrong = {0};
#pragma GCC unroll 8
    for (size_t i = 0; i < 32; i += 4) {
        // These two instructions give their second operand where the first is NaN.
        least = __builtin_ia32_minpd256(LOAD(doubles, at + i), least);
        greatest = __builtin_ia32_maxpd256(LOAD(doubles, at + i), greatest);
    }
    if (column->whole) {
#pragma GCC unroll 8
        for (size_t i = 0; i < 32; i += 4) {
            doubles x = LOAD(doubles, at + i), whole = __builtin_ia32_roundpd256(x, TO_NEAREST);
            wrong |= (longs)INSTRUCTION("vcmpneq_oqpd", x, whole);
        }
    }
    return wrong | (longs)(least < low) | (longs)(greatest > high);
}

AVX2 APART bytes find_known(const double *at) {
    LOAD_ROWS(at);
    return TEST_ROWS(IS_KNOWN);
}

// It takes all the column's thresholds, since a branch on which of them tied would be mispredicted.
AVX2 APART void compare_exactly(const struct number_column *column, const double *at,
                                bytes *differences) {
    LOAD_ROWS(at);
    for (size_t i = column->first, end = column->end; i < end; i++) {
        const double number = thresholds[i].number;
        differences[i] = thresholds[i].inclusive ? TEST_ROWS(IS_AT_MOST) : TEST_ROWS(IS_BELOW);
    }
}

// A cache line of an input, two turns of the loop ahead, and not into the first cache, whose ways
// are fewer than the columns. The emitter spreads these evenly through the turn, since memory would
// otherwise idle while the rules are applied.
#undef FETCH_LINE
#define FETCH_LINE(input, size, line)                                                              \
    __builtin_prefetch(                                                                            \
        (const void *)((uintptr_t)inputs[input] + (row + 2 * LANES) * (size) + 64 * (line)), 0, 1)

// The words of COMPARE_COLUMNS. It is spelt out, since loops over the columns and their thresholds
// would take as many instructions again.
#define BEGIN_COLUMN(column)                                                                       \
    {                                                                                              \
        const struct number_column *const own = &number_columns[column];                           \
        const struct key_scale *const scale = &key_scales[column];                                 \
        const double *const at = (const double *)inputs[own->input] + row;                         \
        const floats a = HIGH_HALVES(LOAD(doubles, at), LOAD(doubles, at + 4));                    \
        const floats b = HIGH_HALVES(LOAD(doubles, at + 8), LOAD(doubles, at + 12));               \
        const floats c = HIGH_HALVES(LOAD(doubles, at + 16), LOAD(doubles, at + 20));              \
        const floats d = HIGH_HALVES(LOAD(doubles, at + 24), LOAD(doubles, at + 28));              \
        const shorts front = HALVE(wide_keys(a, scale), wide_keys(b, scale));                      \
        const shorts back = HALVE(wide_keys(c, scale), wide_keys(d, scale));                       \
        bytes nearest = ~NEVER;                                                                    \
        if (!own->optional) wrong |= EITHER_IS_NAN(a, b) | EITHER_IS_NAN(c, d)
#define SUBTRACT(threshold)                                                                        \
    differences[threshold] = (bytes)__builtin_ia32_packsswb256(                                    \
        INSTRUCTION("vpsubsw", front, threshold_keys[threshold]),                                  \
        INSTRUCTION("vpsubsw", back, threshold_keys[threshold]));                                  \
    nearest = INSTRUCTION("vpminub", nearest, differences[threshold])
#define END_COLUMN(column)                                                                         \
    if (__builtin_expect(HAS_ZERO(nearest), 0)) compare_exactly(own, at, differences);             \
    if (own->optional) present[column] = find_known(at);                                           \
    if (own->optional || own->whole || own->low > -DBL_MAX || own->high < DBL_MAX)                 \
        wrong |= (bytes)check_numbers(own, at);                                                    \
    }

// Packing saturates, so a code that is out of range stays so.
AVX2 INLINE bytes load_code_bytes(const int32_t *at) {
    const ints order = {0, 4, 2, 6, 1, 5, 3, 7};
    const ints front = (ints)HALVE(LOAD(ints, at), LOAD(ints, at + 8));
    const ints back = (ints)HALVE(LOAD(ints, at + 16), LOAD(ints, at + 24));
    return (bytes)__builtin_ia32_packsswb256((shorts)REORDER(front, order),
                                             (shorts)REORDER(back, order));
}

AVX2 static bytes spread_bits(uint32_t rows) {
    const longs places = {0x0101010100000000, 0x0303030302020202, 0x0101010100000000,
                          0x0303030302020202};
    const longs bits = {0x2010020120100201, 0x2010020120100201, (int64_t)0x8040080480400804,
                        (int64_t)0x8040080480400804};
    return (bytes)((LOOK_UP((ints){0} + (int)rows, places) & (bytes)bits) != 0);
}

AVX2 INLINE void store_eight(bytes forbidden, uint32_t open, size_t words, uint32_t *masks) {
    const ints allowed = ~REORDER(forbidden, ((ints){0, 1, 4, 5, 2, 3, 6, 7})) & (int)open;
    if (words == 1)
        memcpy(masks, &allowed, sizeof allowed);
    else
        for (size_t i = 0; i < 8; i++) masks[i * words] = (uint32_t)allowed[i];
}

// Joins each row's four bytes of forbidden labels into a word of its mask.
AVX2 INLINE void store_words(bytes a, bytes b, bytes c, bytes d, uint32_t open, size_t words,
                             uint32_t *masks) {
    bytes low = INSTRUCTION("vpunpcklbw", a, b), high = INSTRUCTION("vpunpcklbw", c, d);
    store_eight(INSTRUCTION("vpunpcklwd", low, high), open, words, masks);
    store_eight(INSTRUCTION("vpunpckhwd", low, high), open, words, masks + 8 * words);
    low = INSTRUCTION("vpunpckhbw", a, b), high = INSTRUCTION("vpunpckhbw", c, d);
    store_eight(INSTRUCTION("vpunpcklwd", low, high), open, words, masks + 16 * words);
    store_eight(INSTRUCTION("vpunpckhwd", low, high), open, words, masks + 24 * words);
}

// The words of kernel.h, for lanes of one byte.
#undef CODES
#undef TEST
#undef EITHER
#undef AMONG
#undef START
#undef FORBID
#undef STORE
#define CODES(input, name) load_code_bytes((const int32_t *)inputs[input] + row)
#define TEST(leaf) spread_bits((uint32_t)(tests[leaf] >> row))
#define EITHER(on_numbers, on_bytes) (on_bytes)
#define BELOW(threshold) IS(differences[threshold] < 0)
#define PRESENT(column) (number_columns[column].optional ? present[column] : ~NEVER)
// Kept in memory, like HELD, and whole, so that it needs no instruction of its own.
#define REPEAT(bits)                                                                               \
    ({                                                                                             \
        static longs held __attribute__((used)) = {(int64_t)(bits), (int64_t)(bits),               \
                                                   (int64_t)(bits), (int64_t)(bits)};              \
        (bytes) held;                                                                              \
    })
// Eight bits as eight bytes, each all ones or all zeros.
#define ONES (UINT64_MAX / 255)
#define SPREAD(bits)                                                                               \
    (int64_t)(((((((bits)&255) * ONES) & 0x8040201008040201) + 127 * ONES) >> 7 & ONES) * 255)
#define AMONG(position, set, count)                                                                \
    ((count) <= 16                                                                                 \
         ? LOOK_UP(((longs){SPREAD(set), SPREAD((set) >> 8), SPREAD(set), SPREAD((set) >> 8)}),    \
                   position)                                                                       \
         : IS((LOOK_UP(REPEAT(~(uint64_t)(set)), (bytes)((shorts)(position) >> 3) & 7) &           \
               LOOK_UP(single_bits, position)) == 0))
#define START(word) bytes first##word = {0}, second##word = {0}, third##word = {0}, last##word = {0}
#define FORBID_EIGHT(so_far, labels, condition)                                                    \
    if ((labels)&255) (so_far) |= (condition)&REPEAT(((labels)&255) * ONES)
#define FORBID(word, labels, condition)                                                            \
    FORBID_EIGHT(first##word, labels, condition);                                                  \
    FORBID_EIGHT(second##word, (labels) >> 8, condition);                                          \
    FORBID_EIGHT(third##word, (labels) >> 16, condition);                                          \
    FORBID_EIGHT(last##word, (labels) >> 24, condition)
#define STORE(word, words, open)                                                                   \
    store_words(first##word, second##word, third##word, last##word, open, words,                   \
                masks + row * (words) + (word))

AVX2 static bool avx2_kernel(const void *const *inputs, const uint64_t *tests,
                             const double *measures, size_t count, uint32_t *masks) {
    enum { LANES = 32 };
    typedef bytes truths;
    (void)tests, (void)measures;
    const bytes single_bits __attribute__((unused)) =
        (bytes)((longs){0} + (int64_t)0x8040201008040201);
    bytes wrong = {0}, differences[THRESHOLD_COUNT], present[COLUMN_COUNT] __attribute__((unused));
    for (size_t row = 0; row < count; row += LANES) {
        for (size_t line = 0; line < 2; line++)
            __builtin_prefetch((const void *)((uintptr_t)(masks + row + 16 * line) + AHEAD), 1);
        COMPARE_COLUMNS
        __asm__("" ::: "memory"); // Keeps constants from being copied to the stack.
        APPLY_RULES
    }
    longs any = (longs)wrong;
    bool any_wrong = any[0] | any[1] | any[2] | any[3];
    PV_LEAVE_AVX;
    return any_wrong;
}

#endif
