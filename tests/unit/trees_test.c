// The learner `trees` on synthetic numbers: its order, its spare histograms and its kernels.
#include <criterion/criterion.h>

#include "runtime/base/random.h"
#include "runtime/learn/trees/growth_kernels.h"

static pv_arena arena;
static pv_random draws;

// The label rises and falls in waves along the first two numbers.
static pv_examples draw(size_t rows, size_t dense, size_t labels) {
    pv_features features = {rows, PV_NEW(&arena, float, rows *dense),
                            .starts = PV_NEW(&arena, size_t, rows + 1)};
    int32_t *truth = PV_NEW(&arena, int32_t, rows);
    for (size_t row = 0; row < rows; row++) {
        float *x = features.dense + row * dense;
        for (size_t i = 0; i < dense; i++) x[i] = (float)pv_random_uniform(&draws);
        double level = (2 + x[0] - x[1] + sinf(14 * x[0]) / 2 + pv_random_normal(&draws) / 4) / 4;
        truth[row] = (int32_t)(fmin(fmax(level, 0), 0.999) * (double)labels);
    }
    return (pv_examples){{labels, .dense = dense}, features, .truth = truth};
}

static pv_forest *fit(const pv_examples *examples, const pv_fit_options *options, double *loss) {
    void *forest;
    pv_fit_result result;
    cr_assert_eq(pv_learner_trees.fit(examples, options, &(pv_job){0}, &arena, &forest, &result,
                                      &(pv_error){0}),
                 PV_OK);
    *loss = result.objective;
    return forest;
}

static float *score(const pv_forest *forest, const pv_features *rows) {
    float *scores = PV_NEW(&arena, float, rows->rows * forest->shape.labels + PV_SCORE_SLACK);
    pv_forest_score(forest, rows, NULL,
                    pv_arena_alloc(&arena, pv_forest_scratch_size(forest, rows->rows), 1), scores);
    return scores;
}

// How often a step up in the first number, or down in the second, favours a lower label.
static size_t falls(size_t labels, const int8_t *directions) {
    pv_feature_column columns[3] = {{.first = 0}, {.first = 1}, {.first = 2}};
    pv_encoding encoding = {.columns = columns, .column_count = 3};
    pv_examples examples = draw(1500, 3, labels);
    double loss;
    pv_forest *forest = fit(
        &examples, &(pv_fit_options){.rounds = 30, .encoding = &encoding, .directions = directions},
        &loss);
    cr_assert_lt(loss, 0.9 * 1500 * log((double)labels));
    float *before = score(forest, &examples.features);
    for (size_t row = 0; row < 1500; row++)
        examples.features.dense[3 * row + row % 2] += row % 2 ? -0.05F : 0.05F;
    float *after = score(forest, &examples.features);
    size_t count = 0;
    for (size_t at = 0; at < 1500 * labels; at++)
        count += at % labels && after[at] - after[at - 1] < before[at] - before[at - 1];
    return count;
}

Test(trees, keep_an_order_that_the_data_breaks) {
    for (size_t labels = 2; labels < 12; labels += 3) {
        cr_assert_gt(falls(labels, NULL), 0);
        cr_assert_eq(falls(labels, (int8_t[]){1, -1, 0}), 0);
    }
    pv_arena_free(&arena);
}

Test(trees, keep_an_order_exactly_however_large_the_scores) {
    pv_feature_column columns[3] = {{.first = 0}, {.first = 1}, {.first = 2}};
    pv_encoding encoding = {.columns = columns, .column_count = 3};
    pv_examples examples = draw(200, 3, 5);
    double loss;
    pv_fit_options options = {.rounds = 30, .encoding = &encoding, .directions = (int8_t[3]){1}};
    pv_forest *forest =
        pv_forest_rescale(fit(&examples, &options, &loss), 7777.7, NULL, true, &arena);
    float *scores = score(forest, &examples.features);
    for (size_t at = 0; at < 200 * 5; at++) {
        double sum = forest->base[at % 5];
        for (size_t i = 0; i < forest->tree_count; i++) {
            const pv_forest_node *root = forest->nodes + forest->trees[i].first, *node = root;
            while (node->left)
                node = root + node->left +
                       pv_forest_goes_right(forest, node, examples.features.dense + at / 5 * 3);
            sum += forest->values[node->at + at % 5];
        }
        cr_assert_eq(scores[at], sum);
    }
    pv_arena_free(&arena);
}

Test(trees, grow_more_leaves_than_they_have_histograms_for) {
    enum { ROWS = 600, LABELS = 40 };
    pv_examples examples = draw(ROWS, 60, LABELS);
    double loss, expected = 0;
    pv_forest *forest = fit(&examples, &(pv_fit_options){.rounds = 2, .leaves = 60}, &loss);
    cr_assert_gt(forest->trees[0].count, 80);
    float *scores = score(forest, &examples.features);
    for (size_t row = 0; row < ROWS; row++) {
        double total = 0;
        for (size_t k = 0; k < LABELS; k++) total += expf(scores[row * LABELS + k]);
        expected += log(total) - scores[row * LABELS + examples.truth[row]];
    }
    cr_assert_float_eq(loss, expected, 1e-2);
    pv_arena_free(&arena);
}

Test(trees, kernels_agree_with_their_formulas) {
    const pv_growth_kernels *sets[] = {&pv_growth_portable, pv_growth_kernels_best()};
    for (size_t set = 0; set < PV_COUNT(sets); set++) {
        float scores[16] = {1, 2, 900, -1, [9] = 0.5F}, slopes[32], worths[16], lengths[8];
        sets[set]->softmax(&(pv_softmax_rows){1, 16, scores, (float[8]){2}, (int32_t[]){9},
                                              (uint32_t[]){0x203}, 1},
                           slopes, lengths);
        double square = 0;
        for (size_t k = 0; k < 32; k++) square += slopes[k] * slopes[k];
        cr_assert_float_eq(lengths[0], sqrt(square), 1e-5);
        float merits[8], gumbel[8] = {9, 1, -1};
        cr_assert_eq(sets[set]->jitter((float[8]){4, 6, 8}, 3, 5, gumbel, 2, merits), 3);
        cr_assert(merits[0] == -INFINITY && merits[1] == 3 && merits[2] == 1);
        for (size_t k = 0; k < 16; k++) {
            double chance = 0x203 >> k & 1 ? expf(scores[k]) / (exp(1) + exp(2) + exp(0.5)) : 0;
            cr_assert_float_eq(slopes[k], 2 * chance * (1 - chance), 1e-5);
            cr_assert_float_eq(slopes[16 + k], 2 * (chance - (k == 9)), 1e-5);
        }
        for (size_t stride = 1; stride <= 16; stride = stride / 8 * 8 + 8) {
            int32_t slots[64] = {4}, total[32] = {13}, room[32];
            slots[stride] = 10, slots[2 * stride] = 9, slots[3 * stride] = -20, total[stride] = -10;
            sets[set]->scan(&(pv_bin_scan){stride, total, room, 1, 2}, slots, (uint8_t[]){1, 0}, 2,
                            worths);
            cr_assert_float_eq(worths[0], 400 / 10.0 + 100 / 5.0, 1e-4);
            cr_assert_eq(worths[1], 0);
        }
    }
}

Test(trees, heed_weights_too_small_for_single_precision) {
    enum { ROWS = 300 };
    pv_examples examples = draw(ROWS, 3, 2);
    double weights[ROWS], loss;
    examples.weights = weights;
    float *scores[2];
    for (int tiny = 0; tiny < 2; tiny++) {
        for (size_t row = 0; row < ROWS; row++)
            weights[row] = ldexp(examples.truth[row] ? 9 : 1, tiny ? -200 : 0);
        scores[tiny] =
            score(fit(&examples, &(pv_fit_options){.rounds = 5}, &loss), &examples.features);
    }
    cr_assert_arr_eq(scores[0], scores[1], sizeof(float[ROWS][2]));
    pv_arena_free(&arena);
}
