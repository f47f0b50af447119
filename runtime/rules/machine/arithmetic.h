// The functions in the table of operations, and the comparisons. Every engine computes through
// these.
#ifndef PV_MACHINE_ARITHMETIC_H
#define PV_MACHINE_ARITHMETIC_H

#include <float.h>
#include <math.h>
#include <stdlib.h>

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

static inline double pv_year(double days) {
    return pv_is_day(days) ? (double)pv_day(days).year : NAN;
}

static inline double pv_month(double days) {
    return pv_is_day(days) ? (double)pv_day(days).month : NAN;
}

// The first day of all was a Monday.
static inline double pv_weekday(double days) {
    return pv_is_day(days) ? (double)(((int)floor(days) - PV_FIRST_DAY) % 7 + 1) : NAN;
}

static inline double pv_years_between(double from, double to) {
    if (!pv_is_day(from) || !pv_is_day(to)) return NAN;
    pv_date early = pv_day(pv_min(from, to)), late = pv_day(pv_max(from, to));
    int years =
        late.year - early.year - (late.month * 32 + late.day < early.month * 32 + early.day);
    return to < from ? -years : years;
}

static inline double pv_add_months(double days, double months) {
    if (!pv_is_day(days)) return NAN;
    pv_date date = pv_day(days);
    double month = 12 * date.year + date.month - 1 + floor(months);
    if (!(month >= 12 && month < 12 * 10000)) return NAN;
    date = (pv_date){(int)month / 12, (int)month % 12 + 1, date.day};
    while (!pv_date_is_valid(date)) date.day--;
    return pv_date_to_days(date);
}

// A function's value. Those of one argument ignore `b`.
static inline double pv_calculate(unsigned op, double a, double b) {
#define PV_VALUE(id, name, signature, traits, value, ...)                                          \
    case PV_OP_##id: return value;
    switch (op) { PV_FUNCTIONS(PV_VALUE) }
    abort();
}

// Its slopes by each argument, where it has this value.
static inline void pv_differentiate(unsigned op, double a, double b, double value, double by[2]) {
#define PV_SLOPES(id, name, signature, traits, function, by_a, by_b, ...)                          \
    if (op == PV_OP_##id) by[0] = by_a, by[1] = by_b;
    PV_FUNCTIONS(PV_SLOPES)
}

// Compiled rules carry no `pv_ops`, so the machine asks this way.
static inline bool pv_takes_two_numbers(unsigned op) {
#define PV_TWO(id, name, signature, ...) (op == PV_OP_##id && sizeof(signature) == sizeof "nnn") ||
    return PV_FUNCTIONS(PV_TWO) false;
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
