// Confidence bounds, against SciPy's beta quantiles and against their own coverage.
#include <criterion/criterion.h>

#include "runtime/base/error.h"
#include "runtime/base/random.h"
#include "runtime/objective/bounds.h"

Test(bounds, clopper_pearson_matches_scipy) {
    static const struct {
        uint64_t hits, rows;
        double delta, lower, upper;
    } cases[] = {
        {0, 1, 0.05, 0, 0.95},
        {1, 1, 0.05, 0.05, 1},
        {1, 2, 0.05, 0.02532056551910361, 0.9746794344808963},
        {3, 10, 0.025, 0.06673951117773447, 0.6524528500599973},
        {30, 100, 1e-06, 0.11851657668570871, 0.5404828790015812},
        {50, 1000, 0.9, 0.05894287317382682, 0.0422578900169426},
        {1, 100000000, 0.05, 5.129329437439552e-10, 4.743864424711484e-08},
        {33333333, 100000000, 0.05, 0.33325578941928885, 0.3334108777047226},
        {99999998, 100000000, 0.001, 0.9999998877112828, 0.9999999995459798},
    };
    for (size_t i = 0; i < PV_COUNT(cases); i++) {
        uint64_t hits = cases[i].hits, rows = cases[i].rows;
        cr_assert_float_eq(pv_share_lower(hits, rows, cases[i].delta), cases[i].lower, 1e-12);
        cr_assert_float_eq(pv_share_upper(hits, rows, cases[i].delta), cases[i].upper, 1e-12);
    }
}

Test(bounds, binomial_terms_add_up_to_one) {
    double sum = 0;
    for (uint64_t hits = 0; hits <= 500; hits++) sum += exp(pv_binomial_log(hits, 500, 0.037));
    cr_assert_float_eq(sum, 1, 1e-12);
}

Test(bounds, bernstein_covers_a_skewed_mean) {
    enum { DRAWS = 400, ROWS = 200 };
    pv_random random = {1};
    size_t misses = 0;
    for (size_t draw = 0; draw < DRAWS; draw++) {
        double sum = 0, squares = 0;
        for (size_t row = 0; row < ROWS; row++) {
            double value = pow(pv_random_uniform(&random), 9); // whose mean is 0.1
            sum += value;
            squares += value * value;
        }
        double reach = pv_mean_reach((squares - sum * sum / ROWS) / (ROWS - 1), 1, ROWS, 0.05);
        cr_assert_lt(reach, 0.1);
        misses += sum / ROWS + reach < 0.1;
    }
    cr_assert_leq(misses, DRAWS / 20);
}
