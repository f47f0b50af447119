// The words that the emitted kernel is written in. It works on LANES rows at once, in the vector
// types that DEFINE_KERNEL declares: `numbers`, and `truths`, whose lanes are all ones or all
// zeros.
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "Missing values are NaN, so these rules must not be built with -ffast-math."
#endif

// Notes for the reader. Names are strings, not comments, so that no name can become code.
#define RULE(name, statement)
#define NUMBERS(input, name) STREAM(numbers, (const double *)inputs[input] + row)
#define CODES(input, name)                                                                         \
    __builtin_convertvector(STREAM(narrow, (const int32_t *)inputs[input] + row), truths)

// The CPU's own prefetching falls behind on a dozen columns at once.
#define AHEAD 768
#define FETCH(type, at)                                                                            \
    (__builtin_prefetch((const void *)((uintptr_t)(at) + AHEAD)), LOAD(type, at))
#define FETCH_LINE(input, size, line) (void)0 // only for thresholds.h
#define STREAM(type, at) (LANES > 1 ? FETCH(type, at) : LOAD(type, at))
#define LOAD(type, at)                                                                             \
    ({                                                                                             \
        type loaded;                                                                               \
        memcpy(&loaded, at, sizeof loaded);                                                        \
        loaded;                                                                                    \
    })
#define MEASURE(leaf) LOAD(numbers, measures + (size_t)(leaf)*PV_TILE + row)
#define TEST(leaf) IS((LOAD(truths, pv_lane_bits) & (int64_t)(tests[leaf] >> row)) != 0)

// A constant kept in memory, since a vector is filled faster from there than from a register.
#define HELD(bits)                                                                                 \
    ({                                                                                             \
        static int64_t held __attribute__((used)) = (int64_t)(bits);                               \
        held;                                                                                      \
    })

// GCC 12 miscompiles logic on comparisons of one-lane vectors, so it is not shown where a lane's
// bits came from.
#define IS(comparison)                                                                             \
    ({                                                                                             \
        truths answer = (truths)(comparison);                                                      \
        if (LANES == 1) {                                                                          \
            int64_t only = answer[0];                                                              \
            __asm__("" : "+r"(only));                                                              \
            answer[0] = only;                                                                      \
        }                                                                                          \
        answer;                                                                                    \
    })
#define EITHER(on_numbers, on_bytes) (on_numbers) // thresholds.h takes the other
#define NEVER ((truths){0})
#define ALL(number) ((number) - (numbers){0})
#define CHOOSE(condition, a, b)                                                                    \
    ((numbers)(((condition) & (truths)(a)) | (~(condition) & (truths)(b))))
#define ABS(x) ((numbers)((truths)(x)&INT64_MAX))
#define FINITE(x) CHOOSE(IS(ABS(x) <= DBL_MAX), x, ALL((double)NAN))
#define UNLESS_FINITE(x) ((truths)((x) - (x))) // some bits set, unless x is finite
#define HAS_FRACTION(x) (IS(ABS(x) < 0x1p52) & IS(ABS(x) + 0x1p52 - 0x1p52 != ABS(x)))
#define EACH(op, a, b)                                                                             \
    ({                                                                                             \
        numbers each = (a);                                                                        \
        for (int lane = 0; lane < LANES; lane++)                                                   \
            each[lane] = pv_calculate(op, (a)[lane], (b)[lane]);                                   \
        each;                                                                                      \
    })

// A code's position is 0 where it is missing. A code out of range makes its row bad anyway.
#define AS_NUMBER(code)                                                                            \
    CHOOSE(IS((code) < 0), ALL((double)NAN), __builtin_convertvector(code, numbers))
#define POSITION(code) (((code) + 1) & ~IS((code) < 0))
#define AMONG(position, set, count)                                                                \
    IS(((NEVER + 1) << ((position)&63) & HELD(~(uint64_t)(set))) == 0)

#define START(word) truths forbidden##word = NEVER
#define FORBID(word, labels, condition) (forbidden##word |= (condition)&HELD(labels))
#define STORE(word, words, open)                                                                   \
    do {                                                                                           \
        narrow allowed = __builtin_convertvector(~forbidden##word & (open), narrow);               \
        if ((words) == 1)                                                                          \
            memcpy(masks + row, &allowed, sizeof allowed);                                         \
        else                                                                                       \
            for (int lane = 0; lane < LANES; lane++)                                               \
                masks[(row + lane) * (words) + (word)] = (uint32_t)allowed[lane];                  \
    } while (0)

// `count` is a multiple of the lanes. The statement `leave` comes last.
#define DEFINE_KERNEL(name, lanes, leave)                                                          \
    static bool name(const void *const *inputs, const uint64_t *tests, const double *measures,     \
                     size_t count, uint32_t *masks) {                                              \
        enum { LANES = (lanes) };                                                                  \
        typedef double numbers __attribute__((vector_size(8 * LANES), unused));                    \
        typedef int64_t truths __attribute__((vector_size(8 * LANES)));                            \
        typedef int32_t narrow __attribute__((vector_size(4 * LANES), unused));                    \
        (void)inputs, (void)tests, (void)measures, (void)masks;                                    \
        truths wrong = {0};                                                                        \
        for (size_t row = 0; row < count; row += LANES) {                                          \
            __asm__("" ::: "memory"); /* Keeps constants from being copied to the stack. */        \
            READ_NUMBERS                                                                           \
            APPLY_RULES                                                                            \
        }                                                                                          \
        int64_t any_wrong = 0;                                                                     \
        for (int lane = 0; lane < LANES; lane++) any_wrong |= wrong[lane];                         \
        leave;                                                                                     \
        return any_wrong;                                                                          \
    }

static const int64_t pv_lane_bits[] __attribute__((unused)) = {1, 2, 4, 8, 16, 32, 64, 128};

// Each text is stored as its size, its bytes and a NUL.
PV_SHARED void pv_unpack(pv_text *texts, size_t count, const char *packed) {
    for (size_t i = 0; i < count; i++) {
        uint32_t size;
        memcpy(&size, packed, sizeof size);
        texts[i] = (pv_text){packed + sizeof size, size};
        packed += sizeof size + size + 1;
    }
}
