// Reads a pv_column in any storage. Compiled rules carry a copy of this file.
#ifndef PV_BASE_COLUMN_H
#define PV_BASE_COLUMN_H

#include <float.h>
#include <math.h>
#include <proviso/column.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline bool pv_bit_at(const void *bits, size_t at) {
    return ((const uint8_t *)bits)[at / 8] >> at % 8 & 1;
}

static inline bool pv_is_null(const pv_column *column, size_t row) {
    return column->validity && !pv_bit_at(column->validity, column->offset + row);
}

static inline bool pv_stores_text(const pv_column *column) {
    return column->storage == PV_UTF8 || column->storage == PV_LARGE_UTF8;
}

static inline bool pv_stores_lists(const pv_column *column) {
    return column->storage == PV_LIST || column->storage == PV_LARGE_LIST;
}

static inline bool pv_input_is_coded(const pv_input *input) {
    return input->type == PV_INPUT_CATEGORY || input->type == PV_INPUT_BOOL;
}

static inline bool pv_input_is_text(const pv_input *input) {
    return input->type == PV_INPUT_TEXT || input->type == PV_INPUT_LIST;
}

static inline bool pv_input_is_vector(const pv_input *input) {
    return input->type == PV_INPUT_VECTOR || input->type == PV_INPUT_IMAGE;
}

static inline bool pv_input_is_timed(const pv_input *input) {
    return input->type == PV_INPUT_DATE || input->type == PV_INPUT_DATETIME;
}

static inline bool pv_input_is_whole(const pv_input *input) {
    return input->type == PV_INPUT_INTEGER || pv_input_is_timed(input);
}

// Where a row's bytes or items begin. They end where the next row's begin.
static inline int64_t pv_column_start(const pv_column *column, size_t row) {
    size_t at = column->offset + row;
    bool narrow = column->storage == PV_UTF8 || column->storage == PV_LIST;
    return narrow ? ((const int32_t *)column->offsets)[at] : ((const int64_t *)column->offsets)[at];
}

static inline pv_text pv_column_text(const pv_column *column, size_t row) {
    int64_t start = pv_column_start(column, row), end = pv_column_start(column, row + 1);
    return (pv_text){end > start ? (const char *)column->values + start : "",
                     (size_t)(end - start)};
}

// One row of a column of lists, as a column of its items.
static inline pv_column pv_column_items(const pv_column *lists, size_t row) {
    pv_column items = *(const pv_column *)lists->values;
    int64_t start = pv_column_start(lists, row);
    items.offset += (size_t)start;
    items.length = (size_t)(pv_column_start(lists, row + 1) - start);
    return items;
}

// What a float means: the shortest decimal that reads back as it, which is also what a file would
// hold. Merely widened, 0.7f would be 0.699999988, and so pass a rule on `>= 0.7`.
static inline double pv_float_decimal(float number) {
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (!isfinite(number) || (fabsf(number) < 0x1p24F && number == (float)(int32_t)number))
        return number;
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    int exponent = (int)(bits >> 23 & 0xFF) - 127;
    // Six digits always survive a float, so a rounding to six or fewer finds any shorter decimal.
    int places = 4 - ((exponent + 4096) * 1233 / 4096 - 1233); // 1233 / 4096 is log10(2)
    if (exponent >= -40 && exponent < 23 && bits << 9) {
        // The usual case, with no branch to mispredict: count the roundings that stay within half
        // a step of the float. Adding 1.5 * 2^52 rounds to a whole number.
        static const double tenths[] = {1, 1e-1, 1e-2, 1e-3, 1e-4};
        double ten = tens[places + 4], scaled = number * ten;
        double reach = ten * 0x1p-64 * (double)(INT64_C(1) << (exponent + 40)), rounded[5];
        int fitting = 0;
#pragma GCC unroll 5
        for (int dropped = 0; dropped < 5; dropped++) {
            rounded[dropped] = (scaled * tenths[dropped] + 0x1.8p52 - 0x1.8p52) * tens[dropped];
            fitting += dropped && fabs(rounded[dropped] - scaled) < reach;
        }
        double best = rounded[fitting] / ten;
        if ((float)best == number) return best;
    }
    for (; abs(places) <= 22; places++) {
        double ten = tens[abs(places)];
        double rounded = places < 0 ? rint(number / ten) * ten : rint(number * ten) / ten;
        if ((float)rounded == number) return rounded;
    }
    for (int decimals = 0;; decimals++) {
        char text[32];
        snprintf(text, sizeof text, "%.*e", decimals, number);
        if (strtof(text, NULL) == number) return strtod(text, NULL);
    }
}

// The least float that means `low` or more. Negated, it gives the greatest that means no more.
static inline float pv_float_from(double low) {
    if (fabs(low) > FLT_MAX) return low < 0 ? -FLT_MAX : INFINITY;
    float near = (float)low;
    return pv_float_decimal(near) < low ? nextafterf(near, INFINITY) : near;
}

// `count` numbers from `first`, counted from the start of `values`, which need not be aligned.
static inline void pv_column_widen(const pv_column *column, size_t first, size_t count,
                                   double *out) {
#define PV_WIDEN(storage, type, meaning)                                                           \
    case storage:                                                                                  \
        for (size_t i = 0; i < count; i++) {                                                       \
            type number;                                                                           \
            memcpy(&number, (const char *)column->values + (first + i) * sizeof number,            \
                   sizeof number);                                                                 \
            out[i] = meaning(number);                                                              \
        }                                                                                          \
        break
    switch (column->storage) {
        PV_WIDEN(PV_FLOAT64, double, (double));
        PV_WIDEN(PV_FLOAT32, float, pv_float_decimal);
        PV_WIDEN(PV_INT8, int8_t, (double));
        PV_WIDEN(PV_INT16, int16_t, (double));
        PV_WIDEN(PV_INT32, int32_t, (double));
        PV_WIDEN(PV_INT64, int64_t, (double));
        PV_WIDEN(PV_UINT8, uint8_t, (double));
        PV_WIDEN(PV_UINT16, uint16_t, (double));
        PV_WIDEN(PV_UINT32, uint32_t, (double));
        PV_WIDEN(PV_UINT64, uint64_t, (double));
    default:
        for (size_t i = 0; i < count; i++) out[i] = pv_bit_at(column->values, first + i);
    }
#undef PV_WIDEN
}

// Whether all the numbers lie within the range, tested a cache line at a time.
#define PV_DEFINE_WITHIN(name, type)                                                               \
    static inline bool name(const type *at, size_t count, type low, type high) {                   \
        typedef type some __attribute__((vector_size(16), aligned(1), may_alias));                 \
        typedef uint64_t bits __attribute__((vector_size(16)));                                    \
        enum { LANES = 16 / sizeof(type) };                                                        \
        bits within = {UINT64_MAX, UINT64_MAX};                                                    \
        for (; count >= 4 * LANES; count -= 4 * LANES, at += 4 * LANES) {                          \
            const some *line = (const some *)at;                                                   \
            __builtin_prefetch((const char *)at + 2048);                                           \
            within &= (bits)((line[0] >= low) & (line[0] <= high) & (line[1] >= low) &             \
                             (line[1] <= high));                                                   \
            within &= (bits)((line[2] >= low) & (line[2] <= high) & (line[3] >= low) &             \
                             (line[3] <= high));                                                   \
        }                                                                                          \
        for (; count >= LANES; count -= LANES, at += LANES)                                        \
            within &= (bits)(*(const some *)at >= low) & (bits)(*(const some *)at <= high);        \
        for (size_t i = 0; i < count; i++)                                                         \
            if (!(at[i] >= low && at[i] <= high)) return false;                                    \
        return (within[0] & within[1]) == UINT64_MAX;                                              \
    }
PV_DEFINE_WITHIN(pv_doubles_within, double)
PV_DEFINE_WITHIN(pv_floats_within, float)
PV_DEFINE_WITHIN(pv_bytes_within, uint8_t)

// The least and greatest numbers that an input takes. 2^53 + 1 would read as 2^53, so where every
// digit counts that is already too large.
static inline void pv_input_limits(const pv_input *input, double *low, double *high) {
    bool exact = input->type == PV_INPUT_INTEGER || input->flags & PV_INPUT_IDENTIFIES;
    double most = exact ? 0x1p53 - 1 : DBL_MAX;
    *low = input->low > -most ? input->low : -most;
    *high = input->high < most ? input->high : most;
}

// A quick test that nearly every number passes. Failing it proves nothing.
static inline bool pv_is_plain_number(const pv_input *input, double number) {
    return number >= input->low && number <= input->high && fabs(number) < 0x1p53 &&
           !pv_input_mark_count(input) &&
           (input->type == PV_INPUT_NUMBER ||
            (input->type == PV_INPUT_INTEGER && number == (double)(int64_t)number));
}

// A quick test that nearly all rows pass: their numbers are in range as they lie, and none is
// missing. Failing it proves nothing.
static inline bool pv_rows_are_plain(const pv_input *input, const pv_column *column, size_t first,
                                     size_t rows) {
    size_t at = (column->offset + first) * input->width, count = rows * input->width;
    double low, high;
    pv_input_limits(input, &low, &high);
    if (low > high || pv_input_mark_count(input)) return false;
    for (size_t row = first; column->validity && row < first + rows; row++)
        if (pv_is_null(column, row)) return false;
    if (column->storage == PV_FLOAT64)
        return pv_doubles_within((const double *)column->values + at, count, low, high);
    if (column->storage == PV_FLOAT32)
        return pv_floats_within((const float *)column->values + at, count, pv_float_from(low),
                                -pv_float_from(-high));
    if (column->storage != PV_UINT8 || low > 0 || high < 0) return false;
    return high >= 255 ||
           pv_bytes_within((const uint8_t *)column->values + at, count, 0, (uint8_t)high);
}

// What is wrong with the way that a host's column is put together, or NULL. Offsets are not read.
static inline const char *pv_column_fault(const pv_column *column) {
    if (column->storage > PV_LARGE_LIST) return "has a storage that is not known";
    bool numbers = column->storage < PV_UTF8;
    if (column->length && numbers && !column->values) return "has no values";
    if (column->length && !numbers && !column->offsets) return "has no offsets";
    if (column->width > 1 && (!numbers || column->dictionary)) return "has a width, but no numbers";
    if (column->dictionary) {
        if (column->storage < PV_INT8 || column->storage > PV_UINT64)
            return "has dictionary codes that are not integers";
        if (column->dictionary->storage < PV_UTF8) return "has a dictionary that is not text";
        return pv_column_fault(column->dictionary);
    }
    if (!pv_stores_lists(column)) return NULL;
    const pv_column *items = column->values;
    return items && pv_stores_text(items) ? pv_column_fault(items) : "has items that are not text";
}

#endif
