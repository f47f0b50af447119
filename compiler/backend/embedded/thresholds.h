// The AVX2 kernel for rules that only compare inputs with constants. A first pass over each column
// leaves a byte for each threshold and row, and the rules then work on 32 rows at once.
//
// Packing works within each half of a vector, so the bytes are not in the order of the rows. Each
// eight rows go 0 1 4 5 in the low half, and 2 3 6 7 in the high one.
#ifdef __x86_64__

#define AVX2 __attribute__((target("avx2")))
typedef double doubles __attribute__((vector_size(32)));
typedef int64_t longs __attribute__((vector_size(32)));
typedef int ints __attribute__((vector_size(32)));
typedef short shorts __attribute__((vector_size(32)));
typedef char chars __attribute__((vector_size(32)));
typedef int8_t bytes __attribute__((vector_size(32)));

#define HALVE(a, b) __builtin_ia32_packssdw256((ints)(a), (ints)(b))
#define QUARTER(a, b, c, d) ((bytes)__builtin_ia32_packsswb256(HALVE(a, b), HALVE(c, d)))
#define LOOK_UP(table, places) ((bytes)__builtin_ia32_pshufb256((chars)(table), (chars)(places)))
#define SWAP_PAIRS(eight) __builtin_ia32_permvarsi256(eight, (ints){0, 1, 4, 5, 2, 3, 6, 7})

// A column's thresholds are in this order of kinds, and end with END.
enum { BELOW, AT_MOST, ABOVE, AT_LEAST, EQUAL, UNEQUAL, END };
static const struct threshold {
    uint32_t kind, place;
    double number;
} thresholds[] = {THRESHOLDS};

static const struct number_column {
    uint32_t input;
    bool optional, whole;
    double low, high;
} number_columns[] = {NUMBER_COLUMNS};

#define COMPARE(wanted, test)                                                                      \
    for (; next->kind == (wanted); next++) {                                                       \
        const double c = next->number;                                                             \
        passed[next->place] = QUARTER(HALVE(test(x0), test(x1)), HALVE(test(x2), test(x3)),        \
                                      HALVE(test(x4), test(x5)), HALVE(test(x6), test(x7)));       \
    }
#define IS_BELOW(x) ((x) < c)
#define IS_AT_MOST(x) ((x) <= c)
#define IS_ABOVE(x) ((x) > c)
#define IS_AT_LEAST(x) ((x) >= c)
#define IS_EQUAL(x) ((x) == c)
#define IS_UNEQUAL(x) (((x) < c) | ((x) > c))

// These two instructions give their second operand where the first is NaN.
#define FOLD(f, first) f(x7, f(x6, f(x5, f(x4, f(x3, f(x2, f(x1, f(x0, first))))))))
#define LEAST(first) FOLD(__builtin_ia32_minpd256, first)
#define GREATEST(first) FOLD(__builtin_ia32_maxpd256, first)

// Returns some bits set if a number might be bad.
AVX2 static longs compare_columns(const void *const *inputs, size_t row, bytes *passed) {
    enum { COLUMNS = sizeof number_columns / sizeof *number_columns, TO_NEAREST = 8 };
    const struct threshold *next = thresholds;
    longs wrong = {0};
    for (const struct number_column *column = number_columns; column < number_columns + COLUMNS;
         column++, next++) {
        const double *at = (const double *)inputs[column->input] + row;
        const doubles x0 = FETCH(doubles, at), x1 = LOAD(doubles, at + 4);
        const doubles x2 = FETCH(doubles, at + 8), x3 = LOAD(doubles, at + 12);
        const doubles x4 = FETCH(doubles, at + 16), x5 = LOAD(doubles, at + 20);
        const doubles x6 = FETCH(doubles, at + 24), x7 = LOAD(doubles, at + 28);
        if (!column->optional) {
            doubles sum = ((x0 + x1) + (x2 + x3)) + ((x4 + x5) + (x6 + x7));
            wrong |= (longs)(sum - sum);
        }
        if (column->optional || column->low > -DBL_MAX || column->high < DBL_MAX) {
            doubles low = column->low - (doubles){0}, high = column->high - (doubles){0};
            wrong |= (longs)(LEAST(low) < low) | (longs)(GREATEST(high) > high);
        }
        for (size_t i = 0; column->whole && i < 32; i += 4) {
            doubles x = LOAD(doubles, at + i), c = __builtin_ia32_roundpd256(x, TO_NEAREST);
            wrong |= (longs)IS_UNEQUAL(x);
        }
        COMPARE(BELOW, IS_BELOW)
        COMPARE(AT_MOST, IS_AT_MOST)
        COMPARE(ABOVE, IS_ABOVE)
        COMPARE(AT_LEAST, IS_AT_LEAST)
        COMPARE(EQUAL, IS_EQUAL)
        COMPARE(UNEQUAL, IS_UNEQUAL)
    }
    return wrong;
}

// Packing saturates, so a code that is out of range stays so.
AVX2 static bytes load_code_bytes(const int32_t *at) {
    return QUARTER(SWAP_PAIRS(FETCH(ints, at)), SWAP_PAIRS(LOAD(ints, at + 8)),
                   SWAP_PAIRS(FETCH(ints, at + 16)), SWAP_PAIRS(LOAD(ints, at + 24)));
}

AVX2 static bytes spread_bits(uint32_t rows) {
    const longs places = {0x0101010100000000, 0x0303030302020202, 0x0101010100000000,
                          0x0303030302020202};
    const longs bits = {0x2010020120100201, 0x2010020120100201, (int64_t)0x8040080480400804,
                        (int64_t)0x8040080480400804};
    return (bytes)((LOOK_UP((ints){0} + (int)rows, places) & (bytes)bits) != 0);
}

// Joins each row's four bytes of forbidden labels into a word of its mask.
AVX2 static void store_words(const bytes *forbidden, uint32_t open, size_t words, uint32_t *masks) {
    typedef uint32_t eight __attribute__((vector_size(32)));
    eight places = (eight){0, 1, 2, 3, 0, 1, 2, 3} | 0x80808000; // A high bit looks up zero.
    for (size_t row = 0; row < 32; row += 8, places += 4) {
        eight joined =
            (eight)LOOK_UP(forbidden[0], places) | (eight)LOOK_UP(forbidden[1], places) << 8 |
            (eight)LOOK_UP(forbidden[2], places) << 16 | (eight)LOOK_UP(forbidden[3], places) << 24;
        eight allowed = ~(eight)SWAP_PAIRS((ints)joined) & open;
        if (words == 1)
            memcpy(masks + row, &allowed, sizeof allowed);
        else
            for (size_t i = 0; i < 8; i++) masks[(row + i) * words] = allowed[i];
    }
}

// The words of kernel.h, for lanes of one byte.
#undef CODES
#undef TEST
#undef THRESHOLD
#undef AMONG
#undef START
#undef FORBID
#undef STORE
#define CODES(input, name) load_code_bytes((const int32_t *)inputs[input] + row)
#define TEST(leaf) spread_bits((uint32_t)(tests[leaf] >> row))
#define THRESHOLD(place, condition) passed[place]
#define REPEAT(bits) ((bytes)((longs){0} + HELD(bits)))
#define AMONG(position, set)                                                                       \
    IS((LOOK_UP(REPEAT(~(uint64_t)(set)), (bytes)((shorts)(position) >> 3) & 7) &                  \
        LOOK_UP(single_bits, position)) == 0)
#define START(word) bytes first##word = {0}, second##word = {0}, third##word = {0}, last##word = {0}
#define FORBID_EIGHT(so_far, labels, condition)                                                    \
    if ((labels)&255) (so_far) |= (condition)&REPEAT(((labels)&255) * (UINT64_MAX / 255))
#define FORBID(word, labels, condition)                                                            \
    FORBID_EIGHT(first##word, labels, condition);                                                  \
    FORBID_EIGHT(second##word, (labels) >> 8, condition);                                          \
    FORBID_EIGHT(third##word, (labels) >> 16, condition);                                          \
    FORBID_EIGHT(last##word, (labels) >> 24, condition)
#define STORE(word, words, open)                                                                   \
    store_words((bytes[]){first##word, second##word, third##word, last##word}, open, words,        \
                masks + row * (words) + (word))

AVX2 static bool avx2_kernel(const void *const *inputs, const uint64_t *tests,
                             const double *measures, size_t count, uint32_t *masks) {
    enum { LANES = 32 };
    typedef bytes truths;
    (void)tests, (void)measures;
    const bytes single_bits __attribute__((unused)) =
        (bytes)((longs){0} + (int64_t)0x8040201008040201);
    bytes wrong = {0}, passed[sizeof thresholds / sizeof *thresholds];
    for (size_t row = 0; row < count; row += LANES) {
        wrong |= (bytes)compare_columns(inputs, row, passed);
        __asm__("" ::: "memory"); // Keeps constants from being copied to the stack.
        APPLY_RULES
    }
    longs any = (longs)wrong;
    return any[0] | any[1] | any[2] | any[3];
}

#endif
