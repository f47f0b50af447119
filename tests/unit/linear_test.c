// The masked losses and the linear learners, against their definitions written out plainly.
#include <criterion/criterion.h>
#include <string.h>

#include "runtime/base/mask.h"
#include "runtime/base/random.h"
#include "runtime/learn/linear/logistic.h"
#include "tests/unit/drawn_examples.h"

static pv_arena arena;

static void free_arena(void) {
    pv_arena_free(&arena);
}

TestSuite(linear, .fini = free_arena);

static const pv_learner *const learners[] = {&pv_learner_logistic, &pv_learner_svm};
// Few labels, no dense features, no sparse ones, and many labels with few or many features.
// The fourth is factored by OpenBLAS, and the last multiplied by it.
static const pv_feature_shape shapes[] = {
    {3, 4, 5, {0}},   {7, 0, 9, {0}},    {2, 6, 0, {0}},
    {40, 3, 20, {0}}, {70, 35, 70, {0}}, {70, 290, 70, {0}},
};

static size_t weight_count(const pv_feature_shape *shape) {
    return pv_linear_height(shape) * shape->labels;
}

static double *draw_matrix(const pv_feature_shape *shape, double size, pv_random *random) {
    double *matrix = PV_NEW(&arena, double, weight_count(shape));
    for (size_t i = 0; i < weight_count(shape); i++) matrix[i] = size * pv_random_normal(random);
    return matrix;
}

static double *matrix_of(const void *weights, const pv_feature_shape *shape) {
    double *matrix = PV_NEW(&arena, double, weight_count(shape));
    pv_linear_matrix(weights, matrix);
    return matrix;
}

static double plain_score(const pv_examples *examples, const double *matrix, size_t row, size_t k) {
    const pv_features *features = &examples->features;
    size_t labels = examples->shape.labels, dense = examples->shape.dense;
    double score = matrix[(dense + examples->shape.sparse) * labels + k];
    for (size_t j = 0; j < dense; j++)
        score += features->dense[row * dense + j] * matrix[j * labels + k];
    for (size_t at = features->starts[row]; at < features->starts[row + 1]; at++)
        score += features->values[at] * matrix[(dense + features->indexes[at]) * labels + k];
    return score;
}

static double plain_objective(const pv_examples *examples, const double *matrix, double c,
                              bool hinge) {
    size_t labels = examples->shape.labels, words = pv_mask_words(labels);
    double sum = 0;
    for (size_t i = 0; i < weight_count(&examples->shape) - (hinge ? 0 : labels); i++)
        sum += matrix[i] * matrix[i] / 2;
    for (size_t row = 0; row < examples->features.rows; row++) {
        int32_t truth = examples->truth[row];
        double own = plain_score(examples, matrix, row, (size_t)truth), total = 0, worst = 0;
        PV_EACH_LABEL (k, examples->masks + row * words, words) {
            double lead = plain_score(examples, matrix, row, (size_t)k) - own;
            total += exp(lead);
            worst = fmax(worst, (k != truth) + lead);
        }
        sum += c * examples->weights[row] * (hinge ? worst : log(total));
    }
    return sum;
}

static double masked_total(const pv_examples *examples, const double *from, const double *to,
                           double along) {
    size_t labels = examples->shape.labels;
    double sum = 0, scores[70];
    for (size_t row = 0; row < examples->features.rows; row++) {
        for (size_t k = 0; k < labels; k++)
            scores[k] = (1 - along) * plain_score(examples, from, row, k) +
                        along * plain_score(examples, to, row, k);
        sum += pv_loss_cross_entropy(scores, examples->masks + row * pv_mask_words(labels), labels,
                                     (size_t)examples->truth[row]);
    }
    return sum;
}

Test(linear, the_masked_loss_is_convex_along_random_segments) {
    pv_random random = {1};
    for (size_t trial = 0; trial < 300; trial++) {
        pv_feature_shape shape = shapes[trial % 4];
        pv_examples examples = draw_examples(shape, 1 + trial % 5, trial, &arena);
        double size = pow(10, 2.5 * pv_random_uniform(&random) - 2);
        double *from = draw_matrix(&shape, size, &random), *to = draw_matrix(&shape, size, &random);
        double along = pv_random_uniform(&random);
        double chord = (1 - along) * masked_total(&examples, from, to, 0) +
                       along * masked_total(&examples, from, to, 1);
        cr_assert_leq(masked_total(&examples, from, to, along), chord + 1e-12 * (1 + chord));
        free_arena();
    }
}

Test(linear, a_forbidden_score_is_never_read_and_has_no_gradient) {
    uint32_t mask = 0x5;
    double scores[] = {1, NAN, 3, INFINITY};
    cr_assert_float_eq(pv_loss_cross_entropy(scores, &mask, 4, 0), log(1 + exp(2)), 1e-14);
    cr_assert(scores[1] == 0 && scores[3] == 0);
}

// Gives long runs of rows one narrow mask, so that the packed path runs.
static void share_masks(pv_examples *examples) {
    size_t labels = examples->shape.labels, words = pv_mask_words(labels);
    uint32_t *masks = PV_NEW(&arena, uint32_t, examples->features.rows * words);
    int32_t *truth = PV_NEW(&arena, int32_t, examples->features.rows);
    for (size_t row = 0; row < examples->features.rows; row++) {
        size_t first = row / 250 * 3;
        for (size_t i = 0; i < 3; i++) pv_mask_set(masks + row * words, (first + 2 * i) % labels);
        truth[row] = (int32_t)((first + 2 * (row % 3)) % labels);
    }
    examples->masks = masks;
    examples->truth = truth;
}

Test(linear, the_fused_pass_matches_the_definition_and_its_differences) {
    pv_random random = {2};
    for (size_t i = 0; i < 2 * PV_COUNT(shapes); i++) {
        pv_examples examples = draw_examples(shapes[i / 2], 1100, i, &arena);
        if (i % 2) share_masks(&examples);
        size_t size = weight_count(&examples.shape);
        double *matrix = draw_matrix(&examples.shape, 0.3, &random);
        double *step = draw_matrix(&examples.shape, 1e-6, &random);
        double *gradient = PV_NEW(&arena, double, size), slope = 0;
        pv_logistic *objective = pv_logistic_new(&examples, 0.7, NULL, &arena);
        double value = pv_logistic_evaluate(objective, matrix, gradient);
        cr_assert_float_eq(value, plain_objective(&examples, matrix, 0.7, false), 1e-11 * value);
        for (size_t j = 0; j < size; j++) slope += 2 * gradient[j] * step[j], matrix[j] += step[j];
        double rise = plain_objective(&examples, matrix, 0.7, false);
        for (size_t j = 0; j < size; j++) matrix[j] -= 2 * step[j];
        rise -= plain_objective(&examples, matrix, 0.7, false);
        cr_assert_float_eq(slope, rise, 1e-9 + 1e-5 * fabs(rise));
    }
}

// The Hessian is exact only where a row has each sparse feature once.
static void drop_repeats(pv_features *features) {
    for (size_t row = 0; row < features->rows; row++)
        for (size_t at = features->starts[row]; at < features->starts[row + 1]; at++)
            for (size_t before = features->starts[row]; before < at; before++)
                if (features->indexes[before] == features->indexes[at]) features->values[at] = 0;
}

// With so few rows all are sampled. The intercepts are left out, since they have flat directions.
Test(linear, the_whole_hessian_turns_a_change_of_gradient_into_its_step) {
    pv_random random = {5};
    for (size_t i = 0; i < 8; i++) {
        pv_examples examples = draw_examples(shapes[i / 2], 800, i, &arena);
        drop_repeats(&examples.features);
        if (i % 2) share_masks(&examples);
        size_t size = weight_count(&examples.shape);
        double *matrix = draw_matrix(&examples.shape, 0.3, &random);
        double *step = draw_matrix(&examples.shape, 1e-5, &random);
        double *ahead = PV_NEW(&arena, double, size), *behind = PV_NEW(&arena, double, size);
        pv_curvature *curvature = pv_curvature_new(&examples, 0.7, NULL, &arena);
        pv_curvature_measure(curvature, matrix);
        pv_logistic *objective = pv_logistic_new(&examples, 0.7, NULL, &arena);
        for (size_t j = 0; j < size; j++) matrix[j] += step[j];
        pv_logistic_evaluate(objective, matrix, ahead);
        for (size_t j = 0; j < size; j++) matrix[j] -= 2 * step[j];
        pv_logistic_evaluate(objective, matrix, behind);
        for (size_t j = 0; j < size; j++) ahead[j] = (ahead[j] - behind[j]) / 2;
        pv_curvature_solve(curvature, ahead);
        for (size_t j = 0; j < size - examples.shape.labels; j++)
            cr_assert_float_eq(ahead[j], step[j], 1e-9, "case %zu: %g, not %g", i, ahead[j],
                               step[j]);
    }
}

Test(linear, learners_report_their_objective_and_no_nearby_point_is_lower) {
    pv_random random = {3};
    for (size_t i = 0; i < 2 * PV_COUNT(shapes); i++) {
        pv_examples examples = draw_examples(shapes[i / 2], 300, i, &arena);
        pv_fit_result result;
        bool hinge = i % 2;
        double *best = matrix_of(fit_examples(learners[hinge], &examples,
                                              (pv_fit_options){.c = 0.5}, 1, &arena, &result),
                                 &examples.shape);
        cr_assert(result.converged, "case %zu", i);
        cr_assert_float_eq(plain_objective(&examples, best, 0.5, hinge), result.objective,
                           1e-5 * result.objective);
        for (size_t trial = 0; trial < 8; trial++) {
            double *near = draw_matrix(&examples.shape, pow(0.3, 2.0 + trial), &random);
            for (size_t j = 0; j < weight_count(&examples.shape); j++) near[j] += best[j];
            cr_assert_geq(plain_objective(&examples, near, 0.5, hinge),
                          result.objective * (1 - (hinge ? 1e-5 : 1e-8)));
        }
    }
}

Test(linear, threads_change_no_weight) {
    for (size_t i = 0; i < 4; i++) {
        pv_examples examples = draw_examples(shapes[i / 2 * 3], 1100, i, &arena);
        pv_fit_options options = {.c = 0.1};
        const void *one = fit_examples(learners[i % 2], &examples, options, 1, &arena, NULL);
        const void *three = fit_examples(learners[i % 2], &examples, options, 3, &arena, NULL);
        cr_assert_arr_eq(matrix_of(one, &examples.shape), matrix_of(three, &examples.shape),
                         weight_count(&examples.shape) * sizeof(double));
    }
}

Test(linear, learners_accept_no_rows_and_no_features) {
    for (size_t i = 0; i < 4; i++) {
        pv_feature_shape shape = i < 2 ? shapes[0] : (pv_feature_shape){.labels = 3};
        pv_examples examples = draw_examples(shape, i < 2 ? 0 : 50, i, &arena);
        pv_fit_result result;
        fit_examples(learners[i % 2], &examples, (pv_fit_options){0}, 2, &arena, &result);
        cr_assert(result.converged && isfinite(result.objective));
    }
}

Test(linear, scores_are_the_plain_products_whatever_the_mask) {
    pv_random random = {4};
    for (size_t i = 0; i < 2 * PV_COUNT(shapes); i++) {
        size_t rows = 300, labels = shapes[i / 2].labels, words = pv_mask_words(labels);
        pv_examples examples = draw_examples(shapes[i / 2], rows, i, &arena);
        if (i % 2) share_masks(&examples);
        double *matrix = draw_matrix(&examples.shape, 1, &random);
        void *weights;
        pv_error err;
        cr_assert_eq(pv_linear_new(&examples.shape, matrix, &arena, &weights, &err), PV_OK);
        float *all = score_examples(&pv_learner_logistic, weights, &examples, &arena);
        float *masked = PV_NEW(&arena, float, rows *labels);
        int32_t *chosen = PV_NEW(&arena, int32_t, rows);
        void *scratch = PV_NEW(&arena, char, pv_linear_scratch_size(weights, rows));
        pv_linear_score(weights, &examples.features, examples.masks, scratch, masked);
        pv_linear_choose(weights, &examples.features, examples.masks, scratch, chosen);
        for (size_t row = 0; row < rows; row++) {
            const float *own = all + row * labels;
            int32_t best = -1;
            PV_EACH_LABEL (k, examples.masks + row * words, words) {
                cr_assert_float_eq(own[k], plain_score(&examples, matrix, row, (size_t)k), 1e-4);
                cr_assert_eq(masked[row * labels + (size_t)k], own[k], "case %zu", i);
                if (best < 0 || own[k] > own[best]) best = k;
            }
            cr_assert_eq(chosen[row], best);
            pv_features alone = pv_features_slice(&examples.features, examples.shape.dense, row, 1);
            pv_linear_choose(weights, &alone, examples.masks + row * words, scratch, chosen);
            cr_assert_eq(*chosen, best);
        }
    }
}

Test(linear, rescaling_keeps_the_ties_among_an_ordered_categorys_values) {
    enum { LABELS = 3, VALUES = 200 };
    pv_feature_shape shape = {.labels = LABELS, .sparse = VALUES};
    double matrix[VALUES + 1][LABELS] = {{0}}, scaled[VALUES + 1][LABELS];
    pv_random random = {5};
    for (size_t value = 0; value < VALUES; value++) {
        double level = pv_random_below(&random, 1 << 20) * 0x1p-20;
        for (size_t k = 0; k < LABELS; k++) matrix[value][k] = level + (double)k * 0x1.23456p-1;
    }
    void *weights;
    cr_assert_eq(pv_linear_new_ordered(&shape, matrix[0], &arena, &weights, &(pv_error){0}), PV_OK);
    pv_linear_matrix(pv_linear_rescale(weights, 0.7, (double[]){1, 2, 3}, true, &arena), scaled[0]);
    for (size_t k = 0; k < LABELS; k++) {
        cr_assert_eq(scaled[VALUES][k], (double)k + 1);
        for (size_t value = 0; value < VALUES; value++) {
            cr_assert_float_eq(scaled[value][k], 0.7 * matrix[value][k], 1e-6);
            cr_assert_eq(scaled[value][k] - scaled[value][0], scaled[0][k] - scaled[0][0]);
        }
    }
}
