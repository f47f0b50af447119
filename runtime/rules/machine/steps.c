// Runs steps that are data, each over a whole tile.
#include "runtime/rules/machine/machine.h"

// Each lane gathers the bits of its own rows, and the lanes are joined at the end.
#define COMPARE_ALL(test)                                                                          \
    for (size_t at = 0; at < count; at += lanes, weights <<= lanes) {                              \
        numbers x, y;                                                                              \
        memcpy(&x, a + at * a_stride, sizeof x);                                                   \
        memcpy(&y, b + at * b_stride, sizeof y);                                                   \
        found |= (bits)(test)&weights;                                                             \
    }                                                                                              \
    break

#define DEFINE_COMPARER(name, leave, ...)                                                          \
    static uint64_t name(unsigned op, const double *a, size_t a_stride, const double *b,           \
                         size_t b_stride, size_t count) {                                          \
        enum { lanes = sizeof((int[]){__VA_ARGS__}) / sizeof(int) };                               \
        typedef double numbers __attribute__((vector_size(8 * lanes)));                            \
        typedef uint64_t bits __attribute__((vector_size(8 * lanes)));                             \
        bits found = {0}, weights = {__VA_ARGS__};                                                 \
        switch (op) {                                                                              \
        case PV_OP_LESS: COMPARE_ALL(x < y);                                                       \
        case PV_OP_AT_MOST: COMPARE_ALL(x <= y);                                                   \
        case PV_OP_EQUAL: COMPARE_ALL(x == y);                                                     \
        default: COMPARE_ALL((bits)(x < y) | (bits)(x > y));                                       \
        }                                                                                          \
        uint64_t all = 0;                                                                          \
        for (size_t i = 0; i < lanes; i++) all |= found[i];                                        \
        leave;                                                                                     \
        return all;                                                                                \
    }

DEFINE_COMPARER(compare_in_twos, (void)0, 1, 2)
#ifdef __x86_64__
__attribute__((target("avx2"))) DEFINE_COMPARER(compare_in_fours, PV_LEAVE_AVX, 1, 2, 4, 8)
#endif

    PV_SHARED pv_comparer *pv_best_comparer(void) {
#ifdef __x86_64__
    if (pv_cpu_best() >= PV_CPU_AVX2) return compare_in_fours;
#endif
    return compare_in_twos;
}

// A constant is held as four copies, and read with a stride of 0.
static size_t stride_of(const pv_scratch *self, uint32_t step) {
    return self->plan->steps.at[step].op != PV_OP_NUMBER;
}

// 0 for missing, and for a code that makes its row bad anyway.
static uint32_t position_of(int32_t code, uint32_t count) {
    return (uint32_t)code < count ? (uint32_t)code + 1 : 0;
}

static uint64_t test_codes(const pv_scratch *self, const pv_step *step, size_t count) {
    const int32_t *codes = self->inputs[step->ref];
    const uint32_t *set = self->plan->words.at + step->set.at;
    uint32_t limit = pv_input_code_count(&self->plan->inputs[step->ref]);
    uint64_t bits = 0;
    while (count--) bits = 2 * bits + pv_mask_has(set, position_of(codes[count], limit));
    return bits;
}

static uint64_t test_members(const pv_scratch *self, const pv_step *step, size_t count) {
    pv_slice set = self->plan->sets.at[step->ref];
    const double *numbers = self->numbers[step->args[0]],
                 *members = self->plan->numbers.at + set.at;
    size_t stride = stride_of(self, step->args[0]);
    uint64_t bits = 0;
    while (count--) bits = 2 * bits + pv_is_among(members, set.count, numbers[count * stride]);
    return bits;
}

static void forbid_by_code(const pv_scratch *self, const pv_step *step, size_t count,
                           uint32_t *masks) {
    const pv_plan *plan = self->plan;
    const int32_t *codes = self->inputs[step->ref];
    for (size_t row = 0; row < count; row++) {
        uint32_t position = position_of(codes[row], step->set.count - 1);
        const uint32_t *labels = &plan->words.at[step->set.at + 2 * position];
        pv_forbid(plan, (pv_label_set){labels[0], labels[1]}, masks + row * plan->mask_words);
    }
}

static const double *compute(const pv_scratch *self, const pv_step *step, size_t count) {
    double *out = self->registers + (size_t)step->place * PV_TILE;
    if (step->op == PV_OP_NUMBER) {
        for (size_t i = 0; i < 4; i++) out[i] = step->number;
    } else if (step->op == PV_STEP_CODE) {
        const int32_t *codes = self->inputs[step->ref];
        for (size_t i = 0; i < count; i++) out[i] = codes[i] < 0 ? NAN : (double)codes[i];
    } else {
        bool selects = step->op == PV_OP_SELECT;
        uint32_t left = step->args[selects];
        uint32_t right = selects || pv_takes_two_numbers(step->op) ? step->args[selects + 1] : left;
        const double *a = self->numbers[left], *b = self->numbers[right];
        size_t a_stride = stride_of(self, left), b_stride = stride_of(self, right);
        for (size_t i = 0; i < count; i++) {
            double x = a[i * a_stride], y = b[i * b_stride];
            out[i] = !selects                             ? pv_calculate(step->op, x, y)
                     : self->bits[step->args[0]] >> i & 1 ? x
                                                          : y;
        }
    }
    return out;
}

static uint64_t compare_steps(const pv_scratch *self, unsigned op, uint32_t a, uint32_t b,
                              size_t count) {
    return self->compare(op, self->numbers[a], stride_of(self, a), self->numbers[b],
                         stride_of(self, b), count);
}

PV_SHARED void pv_steps_run(pv_scratch *self, const uint32_t *order, size_t step_count,
                            size_t count, uint32_t *masks) {
    const pv_plan *plan = self->plan;
    uint64_t *bits = self->bits, all = pv_first_rows(count);
    for (size_t i = 0; i < step_count; i++) {
        uint32_t id = order[i];
        const pv_step *step = &plan->steps.at[id];
        uint32_t a = step->args[0], b = step->args[1];
        switch (step->op) {
        case PV_OP_FALSE: bits[id] = 0; break;
        case PV_OP_TRUE: bits[id] = all; break;
        case PV_OP_NOT: bits[id] = ~bits[a]; break;
        case PV_OP_AND: bits[id] = bits[a] & bits[b]; break;
        case PV_OP_OR: bits[id] = bits[a] | bits[b]; break;
        case PV_OP_KNOWN: bits[id] = compare_steps(self, PV_OP_EQUAL, a, a, count); break;
        case PV_OP_LESS:
        case PV_OP_AT_MOST:
        case PV_OP_EQUAL:
        case PV_OP_UNEQUAL: bits[id] = compare_steps(self, step->op, a, b, count); break;
        case PV_OP_IN_SET: bits[id] = test_members(self, step, count); break;
        case PV_STEP_CODE_IN: bits[id] = test_codes(self, step, count); break;
        case PV_STEP_TEST: bits[id] = self->tests[step->ref]; break;
        case PV_STEP_MEASURE:
            self->numbers[id] = self->measures + (size_t)step->ref * PV_TILE;
            break;
        case PV_OP_INPUT: self->numbers[id] = self->inputs[step->ref]; break;
        case PV_STEP_GUARD: self->guards[step->ref] = bits[a] & all; break;
        case PV_STEP_FORBID_BY: forbid_by_code(self, step, count, masks); break;
        case PV_STEP_FORBID:
            for (uint64_t rows = bits[a] & all; rows;)
                pv_forbid(plan, step->set, masks + pv_take_bit(&rows) * plan->mask_words);
            break;
        default: self->numbers[id] = compute(self, step, count);
        }
    }
}
