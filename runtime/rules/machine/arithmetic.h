// What each operation on numbers means. Every engine computes through these.
#ifndef PV_MACHINE_ARITHMETIC_H
#define PV_MACHINE_ARITHMETIC_H

#include <float.h>
#include <math.h>
#include <stddef.h>

#include "runtime/base/calendar.h"
#include "runtime/rules/ir.h"

static inline double pv_finite(double x) {
    return fabs(x) <= DBL_MAX ? x : NAN;
}

static inline double pv_min(double a, double b) {
    return a < b || isnan(a) ? a : b;
}

static inline double pv_max(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

// Adding 2^52 rounds off the fraction, with no call to libm.
static inline bool pv_has_fraction(double x) {
    return fabs(x) < 0x1p52 && fabs(x) + 0x1p52 - 0x1p52 != fabs(x);
}

static inline bool pv_is_day(double days) {
    return days >= PV_FIRST_DAY && days < PV_LAST_DAY + 1;
}

static inline pv_date pv_day(double days) {
    return pv_date_from_days((int)floor(days));
}

static inline double pv_years_between(double from, double to) {
    if (!pv_is_day(from) || !pv_is_day(to)) return NAN;
    pv_date early = pv_day(pv_min(from, to)), late = pv_day(pv_max(from, to));
    int years =
        late.year - early.year - (late.month * 32 + late.day < early.month * 32 + early.day);
    return to < from ? -years : years;
}

// For PV_OP_ADD to PV_OP_YEARS_BETWEEN. Those of one argument ignore `b`.
static inline double pv_calculate(unsigned op, double a, double b) {
    switch (op) {
    case PV_OP_ADD: return pv_finite(a + b);
    case PV_OP_SUBTRACT: return pv_finite(a - b);
    case PV_OP_MULTIPLY: return pv_finite(a * b);
    case PV_OP_DIVIDE: return pv_finite(a / b);
    case PV_OP_MIN: return pv_min(a, b);
    case PV_OP_MAX: return pv_max(a, b);
    case PV_OP_NEGATE: return -a;
    case PV_OP_ABS: return fabs(a);
    case PV_OP_FLOOR: return floor(a);
    case PV_OP_CEIL: return ceil(a);
    case PV_OP_ROUND: return round(a);
    case PV_OP_SQRT: return sqrt(a);
    case PV_OP_LOG: return pv_finite(log(a));
    case PV_OP_EXP: return pv_finite(exp(a));
    case PV_OP_YEAR: return pv_is_day(a) ? (double)pv_day(a).year : NAN;
    case PV_OP_MONTH: return pv_is_day(a) ? (double)pv_day(a).month : NAN;
    // The first day of all was a Monday.
    case PV_OP_WEEKDAY:
        return pv_is_day(a) ? (double)(((int)floor(a) - PV_FIRST_DAY) % 7 + 1) : NAN;
    default: return pv_years_between(a, b);
    }
}

static inline bool pv_takes_two_numbers(unsigned op) {
    return (op >= PV_OP_ADD && op <= PV_OP_MAX) || op == PV_OP_YEARS_BETWEEN;
}

static inline bool pv_is_comparison(unsigned op) {
    return op >= PV_OP_LESS && op <= PV_OP_UNEQUAL;
}

static inline bool pv_compare(unsigned op, double a, double b) {
    switch (op) {
    case PV_OP_LESS: return a < b;
    case PV_OP_AT_MOST: return a <= b;
    case PV_OP_EQUAL: return a == b;
    default: return a < b || a > b;
    }
}

// `members` rise.
static inline bool pv_is_among(const double *members, size_t count, double number) {
    if (!count) return false;
    for (; count > 1; count -= count / 2) members += members[count / 2] <= number ? count / 2 : 0;
    return *members == number;
}

#endif
