// Recovers a fraction from a double, by continued fractions.
#include "runtime/batch/fraction.h"

#include <math.h>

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
