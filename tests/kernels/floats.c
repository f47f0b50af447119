// Holds each operation on vectors of floats to its scalar definition. They are all that differs by
// architecture in the kernels of boost and the networks. It needs only libc, so that it
// cross-compiles.
#include "runtime/kernels/floats.h"

#include <stdio.h>

#include "runtime/base/random.h"

enum { TRIALS = 2000 };

static int differs(const char *name, double ours, double exact, double allowed) {
    if (fabs(ours - exact) <= allowed) return 0;
    printf("%s gives %.9g, not %.9g\n", name, ours, exact);
    return 1;
}

static int count_failures(pv_floats a, pv_floats b) {
    pv_floats zipped[2];
    pv_floats_zip(a, b, zipped);
    int failures = 0;
    double sum = 0;
    for (int lane = 0; lane < PV_FLOAT_LANES; lane++) {
        double x = a[lane], y = b[lane];
        int half = 2 * lane / PV_FLOAT_LANES, place = 2 * lane % PV_FLOAT_LANES;
        sum += x;
        failures += differs("fma", pv_floats_fma(a, b, a)[lane], x * y + x, 1e-3);
        failures += differs("sqrt", pv_floats_sqrt(pv_floats_abs(a))[lane], sqrt(fabs(x)), 1e-6);
        failures += differs("max", pv_floats_max(a, b)[lane], fmax(x, y), 0);
        failures += differs("where", pv_floats_where(a > b, a)[lane], x > y ? x : 0, 0);
        failures += differs("exp", pv_floats_exp(a)[lane], x > -60 ? exp(x) : 0, 3e-7 * exp(x));
        failures += differs("zip", zipped[half][place], x, 0);
        failures += differs("zip", zipped[half][place + 1], y, 0);
    }
    return failures + differs("sum", pv_floats_sum(a), sum, 1e-3);
}

int main(void) {
    pv_random random = {1};
    for (int trial = 0; trial < TRIALS; trial++) {
        pv_floats a, b;
        for (int lane = 0; lane < PV_FLOAT_LANES; lane++) {
            a[lane] = (float)(160 * pv_random_uniform(&random) - 80);
            b[lane] = (float)(160 * pv_random_uniform(&random) - 80);
        }
        if (count_failures(a, b)) return 1;
    }
    printf("Vectors of %d floats agree with scalars.\n", PV_FLOAT_LANES);
    return 0;
}
