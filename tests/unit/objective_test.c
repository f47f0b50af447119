// The exported objective, on synthetic rows: its gradient against finite differences, and a model
// of the test's own that is trained through it.
#include <criterion/criterion.h>
#include <math.h>
#include <proviso/compiler.h>
#include <proviso/objective.h>
#include <stdio.h>
#include <string.h>

#include "runtime/base/random.h"

enum { ROWS = 300, LABELS = 3, SCORES = ROWS * LABELS };

static double x[ROWS], site[ROWS], weight[ROWS], recorded[ROWS];
static double scores[SCORES], gradient[SCORES], hessian[SCORES];
static pv_error err;
static pv_rules *rules;
static pv_data *data;
static pv_options *options;
static pv_objective *objective;

#define OK(call) cr_assert_eq(call, PV_OK, "%s", err.message)

static void set_up(void) {
    static const char *const names[] = {"x", "site", "w", "y"};
    static const pv_column columns[] = {{PV_FLOAT64, 1, ROWS, .values = x},
                                        {PV_FLOAT64, 1, ROWS, .values = site},
                                        {PV_FLOAT64, 1, ROWS, .values = weight},
                                        {PV_FLOAT64, 1, ROWS, .values = recorded}};
    pv_random random = {1};
    for (size_t row = 0; row < ROWS; row++) {
        site[row] = (double)(row % 2);
        x[row] = pv_random_normal(&random) + site[row];
        weight[row] = (double)(1000 * (row % 4));
        double noisy = x[row] + pv_random_normal(&random);
        recorded[row] = (noisy > 0) + (noisy > 1);
    }
    for (size_t i = 0; i < SCORES; i++) scores[i] = pv_random_normal(&random);
    OK(pv_data_from_columns(names, columns, 4, &data, &err));
    OK(pv_options_new(&options, &err));
    OK(pv_options_set(options, "engine", "interpret", &err));
}

static void close_objective(void) {
    pv_objective_free(objective);
    pv_rules_free(rules);
    objective = NULL;
    rules = NULL;
}

static void tear_down(void) {
    close_objective();
    pv_data_free(data);
    pv_options_free(options);
}

TestSuite(objective, .init = set_up, .fini = tear_down);

static pv_status open_objective(const char *statement) {
    char source[512];
    snprintf(source, sizeof source,
             "labels y: 0..2\ninput x: number\ninput site: integer in 0..1\n"
             "rule low: forbid 2 when x < -0.5\nrule high: allow only 2 when x > 2.5\nrule r: %s\n",
             statement);
    pv_result *report;
    close_objective();
    OK(pv_rules_compile("r.req", (pv_text){source, strlen(source)}, options, &rules, &report,
                        &err));
    pv_result_free(report);
    pv_status status = pv_objective_new(rules, data, options, &objective, &report, &err);
    pv_result_free(report);
    return status;
}

static bool step(double rate) {
    pv_result *result;
    OK(pv_objective_step(objective, scores, ROWS, LABELS, rate, &result, &err));
    bool met = pv_result_met(result);
    pv_result_free(result);
    return met;
}

static double total_with(size_t at, double change) {
    pv_objective_value value;
    double before = scores[at];
    scores[at] += change;
    OK(pv_objective_evaluate(objective, scores, ROWS, LABELS, &value, NULL, NULL, &err));
    scores[at] = before;
    return value.loss + value.penalty;
}

static bool is_allowed(size_t row, size_t label) {
    return x[row] > 2.5 ? label == 2 : label != 2 || x[row] >= -0.5;
}

Test(objective, the_loss_is_the_weighted_cross_entropy_among_allowed_labels) {
    OK(pv_options_set(options, "weight", "w", &err));
    OK(open_objective("expect share(label == 0) <= 1%"));
    double expected = 0;
    for (size_t row = 0; row < ROWS; row++) {
        double total = 0, *own = scores + row * LABELS;
        for (size_t k = 0; k < LABELS; k++) total += is_allowed(row, k) ? exp(own[k]) : 0;
        if (is_allowed(row, (size_t)recorded[row]))
            expected += weight[row] / 1500 * (log(total) - own[(size_t)recorded[row]]);
    }
    cr_assert_float_eq(total_with(0, 0), expected, 1e-9);
}

Test(objective, the_gradient_matches_finite_differences) {
    static const char *const statements[] = {
        "expect share(label == 0) <= 5%",
        "expect share(label == 1 given truth == 1) >= 90%",
        "expect share(truth == 1 given label == 1) >= 80%",
        "expect count(label == 2) <= 20",
        "expect gap(mean(if label == 0 then x else 1) by site) <= 0.01",
        "expect ratio(mean(probability(2) * exp(x)) by site) >= 95%",
        "expect mean(loss given x > -0.5) <= 0.2",
        "expect mean(hinge) <= 0.5",
        "expect sum(sqrt(probability(0) + 1) / (1 + probability(1))) <= 100",
        "expect share(probability(0) > 0.4 and probability(1) < 0.3) <= 2%",
        "expect worst(probability(0)) <= 0.5",
    };
    OK(pv_options_set(options, "weight", "w", &err));
    for (size_t i = 0; i < sizeof statements / sizeof *statements; i++) {
        pv_objective_value value;
        OK(open_objective(statements[i]));
        cr_assert_not(step(1), "%s", statements[i]);
        for (size_t at = 0; at < SCORES; at += 7) scores[at] += i % 2 ? 0.01 : -0.01;
        OK(pv_objective_evaluate(objective, scores, ROWS, LABELS, &value, gradient, hessian, &err));
        cr_assert_gt(value.penalty, 0, "%s", statements[i]);
        for (size_t at = i; at < SCORES; at += 11) {
            double slope = (total_with(at, 1e-5) - total_with(at, -1e-5)) / 2e-5;
            cr_assert_float_eq(gradient[at], slope, 1e-4 * (1 + fabs(slope)),
                               "%s: %g, not %g at %zu", statements[i], gradient[at], slope, at);
            cr_assert(is_allowed(at / LABELS, at % LABELS) ? hessian[at] >= 0
                                                           : gradient[at] == 0 && hessian[at] == 0);
        }
    }
}

Test(objective, the_diagonal_bounds_the_curvature_of_a_row) {
    pv_objective_value value;
    OK(open_objective("expect share(label == 0) <= 5%"));
    for (size_t i = 0; i < 5; i++) step(1);
    OK(pv_objective_evaluate(objective, scores, ROWS, LABELS, &value, NULL, hessian, &err));
    for (size_t at = 0; at < SCORES; at += 5) {
        double bend = (total_with(at, 1e-2) + total_with(at, -1e-2) - 2 * total_with(at, 0)) / 1e-4;
        cr_assert_leq(bend, hessian[at] + 0.005, "at %zu", at); // One row hardly moves the price.
    }
}

Test(objective, a_minibatch_has_its_rows_part_of_the_gradient) {
    static const int64_t rows[] = {17, 3, 250, 3};
    enum { COUNT = sizeof rows / sizeof *rows };
    double own[COUNT * LABELS], slopes[COUNT * LABELS];
    pv_objective_value value;
    OK(pv_options_set(options, "weight", "w", &err));
    OK(open_objective("expect gap(share(label == 0) by site) <= 0.1% expect mean(hinge) <= 0.5"));
    step(1);
    OK(pv_objective_evaluate(objective, scores, ROWS, LABELS, &value, gradient, NULL, &err));
    for (size_t at = 0; at < COUNT * LABELS; at++)
        own[at] = scores[rows[at / LABELS] * LABELS + at % LABELS];
    OK(pv_objective_evaluate_rows(objective, rows, COUNT, own, LABELS, &value, slopes, &err));
    cr_assert_gt(value.penalty, 0);
    for (size_t at = 0; at < COUNT * LABELS; at++)
        cr_assert_float_eq(slopes[at], gradient[rows[at / LABELS] * LABELS + at % LABELS], 1e-9);
}

static bool verdict_has(const char *text) {
    pv_result *result;
    OK(pv_objective_step(objective, scores, ROWS, LABELS, 0, &result, &err));
    bool found = strstr(pv_result_json(result), text);
    pv_result_free(result);
    return found;
}

Test(objective, only_validation_rows_show_a_limit_for_new_rows) {
    static double first_label[SCORES];
    double loss;
    OK(open_objective("expect share(label == 0) <= 60%"));
    cr_assert(step(0) && verdict_has("\"met\": null"));

    OK(pv_options_set_data(options, "validation", data, &err));
    OK(open_objective("expect share(label == 0) <= 60%"));
    OK(pv_objective_validate(objective, scores, ROWS, LABELS, &loss, &err));
    cr_assert(step(0) && verdict_has("\"met\": true"));
    OK(pv_objective_validate(objective, first_label, ROWS, LABELS, &loss, &err));
    cr_assert(!step(0) && verdict_has("\"met\": false"));
}

Test(objective, a_limit_is_not_met_for_a_group_that_has_no_rows) {
    const char *rule = "expect gap(share(label == 0) by site) <= 90%";
    OK(open_objective(rule));
    cr_assert(step(0));
    memset(site, 0, sizeof site);
    OK(open_objective(rule));
    cr_assert(!step(0) && verdict_has("\"absent\": \"site = 1\""));
}

Test(objective, a_model_of_the_callers_own_learns_to_meet_a_limit) {
    OK(open_objective("expect share(label == 0) <= 15%"));
    double slopes[LABELS] = {0}, intercepts[LABELS] = {0};
    size_t zeros = 0, right = 0;
    for (size_t round = 0; round < 600; round++) {
        pv_objective_value value;
        for (size_t at = 0; at < SCORES; at++)
            scores[at] = slopes[at % LABELS] * x[at / LABELS] + intercepts[at % LABELS];
        if (round == 200) cr_assert_not(step(0), "the plain model should miss the limit");
        if (round >= 200) step(0.05);
        OK(pv_objective_evaluate(objective, scores, ROWS, LABELS, &value, gradient, NULL, &err));
        for (size_t at = 0; at < SCORES; at++) {
            slopes[at % LABELS] -= 0.3 * gradient[at] * x[at / LABELS] / ROWS;
            intercepts[at % LABELS] -= 0.3 * gradient[at] / ROWS;
        }
    }
    for (size_t row = 0; row < ROWS; row++) {
        size_t best = x[row] > 2.5 ? 2 : 0;
        for (size_t k = 1; k < LABELS; k++)
            if (is_allowed(row, k) && scores[row * LABELS + k] > scores[row * LABELS + best])
                best = k;
        zeros += best == 0;
        right += (double)best == recorded[row];
    }
    cr_assert(step(0));
    cr_assert(zeros <= 45 && zeros > 15, "%zu", zeros);
    cr_assert_gt(right, ROWS / 2);
}

Test(objective, rules_that_need_the_model_are_refused_by_name) {
    static const char *const cases[][2] = {
        {"expect mean(loss) <= 1 under attack(0.1, x)", "`attack`"},
        {"expect mean(shift) <= 1 under noise(0.1, x)", "`noise`"},
        {"expect mean(shift) <= 1 under swap(b)\ninput b: bool", "`swap`"},
        {"expect mean(loss) <= 1 on \"other.csv\"", "`on`"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cr_assert_eq(open_objective(cases[i][0]), PV_ERROR_USAGE);
        cr_assert(strstr(err.message, "rule `r`") && strstr(err.message, cases[i][1]), "%s",
                  err.message);
    }
}

Test(objective, scores_of_the_wrong_shape_or_not_finite_are_refused) {
    pv_objective_value value;
    OK(open_objective("expect share(label == 0) <= 5%"));
    cr_assert_eq(
        pv_objective_evaluate(objective, scores, ROWS - 1, LABELS, &value, NULL, NULL, &err),
        PV_ERROR_USAGE);
    scores[LABELS] = NAN;
    cr_assert_eq(pv_objective_evaluate(objective, scores, ROWS, LABELS, &value, NULL, NULL, &err),
                 PV_ERROR_DATA);
    cr_assert_str_eq(err.message, "row 2: the score for `0` is not a finite number");
}
