// The values of aggregates, and their comparison with a bound.
#include "runtime/limits/limits.h"

#include <assert.h>
#include <math.h>

const char *pv_limit_symbol(const pv_limit *limit) {
    static const char *const symbols[] = {[PV_AT_MOST] = "<=",
                                          [PV_BELOW] = "<",
                                          [PV_AT_LEAST] = ">=",
                                          [PV_ABOVE] = ">",
                                          [PV_EXACTLY] = "=="};
    return symbols[limit->relation];
}

bool pv_limit_is_exact(const pv_limit *limit) {
    for (size_t i = 0; i < limit->term_count; i++)
        if (!pv_term_counts(&limit->terms[i])) return false;
    return true;
}

pv_quantity pv_term_measure(const pv_term *term, double rows, double sum, double size,
                            double most) {
    if (pv_term_is_total(term)) return (pv_quantity){sum, size};
    if (rows == 0) return (pv_quantity){NAN, 0};
    if (pv_term_averages(term)) return (pv_quantity){sum / rows, size / rows};
    assert(term->measure == PV_MEASURE_WORST);
    return (pv_quantity){most, fabs(most)};
}

pv_quantity pv_term_spread(const pv_term *term, pv_quantity top, pv_quantity bottom) {
    double size = top.size + bottom.size;
    switch (term->spread) {
    case PV_SPREAD_NONE: break;
    case PV_SPREAD_GAP: return (pv_quantity){top.value - bottom.value, size};
    case PV_SPREAD_RATIO: {
        // Amounts that cancel, such as 0.1, 0.2 and -0.3, leave a rounding error that stands for 0.
        double zero = pv_rounding_slack(pv_term_counts(term), size);
        if (top.value > zero) return (pv_quantity){bottom.value / top.value, size / top.value};
        return (pv_quantity){bottom.value >= -zero ? 1 : NAN, 0};
    }
    }
    return top;
}

double pv_rounding_slack(bool exact, double size) {
    // Counts and shares are rounded only by a division and a factor. Other amounts were rounded as
    // they were read and computed, and are trusted to 12 digits.
    return fmin((exact ? 1e-15 : 1e-12) * size, 0.004);
}

double pv_limit_excess(const pv_limit *limit, double value, double bound) {
    if (limit->relation == PV_EXACTLY) return fabs(value - bound);
    return pv_limit_is_ceiling(limit) ? value - bound : bound - value;
}

bool pv_limit_admits(const pv_limit *limit, pv_quantity quantity, double bound) {
    double excess = pv_limit_excess(limit, quantity.value, bound);
    double slack = pv_rounding_slack(pv_limit_is_exact(limit), quantity.size + fabs(bound));
    return pv_limit_is_strict(limit) ? excess < -slack : excess <= slack;
}

// By continued fractions.
pv_fraction pv_fraction_of(double number) {
    const long double largest = 1e15L;
    long double target = fabs(number);
    if (!(target <= largest)) return (pv_fraction){0, 0};
    if (number == floor(number)) return (pv_fraction){(int64_t)number, 1};

    // Below 1 the tolerance stops shrinking, since `1 - 99%` carries the rounding error of 99%.
    long double tolerance = fminl(0x1p-51L * fmaxl(target, 1), 1e-12L * target);
    long double top = 1, bottom = 0, older_top = 0, older_bottom = 1;
    for (long double rest = target;; rest = 1 / (rest - floorl(rest))) {
        long double next_top = floorl(rest) * top + older_top;
        long double next_bottom = floorl(rest) * bottom + older_bottom;
        if (!(next_top <= largest && next_bottom <= largest)) return (pv_fraction){0, 0};
        older_top = top;
        older_bottom = bottom;
        top = next_top;
        bottom = next_bottom;
        if (fabsl(top / bottom - target) <= tolerance)
            return (pv_fraction){(int64_t)(number < 0 ? -top : top), (int64_t)bottom};
    }
}
