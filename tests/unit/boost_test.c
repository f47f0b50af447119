// Boosting against the pairwise definition of AdaBoost.MR.
#include <criterion/criterion.h>

#include "runtime/base/mask.h"
#include "runtime/base/random.h"
#include "runtime/learn/boost/kernels.h"
#include "tests/unit/drawn_examples.h"

static pv_arena arena;

static void free_arena(void) {
    pv_arena_free(&arena);
}

TestSuite(boost, .fini = free_arena);

// The objective of h + factor * (other - h), pair by pair. Scores are 2h.
static double objective_between(const pv_examples *examples, const float *scores,
                                const float *other, double factor) {
    size_t labels = examples->shape.labels, words = pv_mask_words(labels);
    double sum = 0;
    for (size_t row = 0; row < examples->features.rows; row++) {
        size_t truth = row * labels + (size_t)examples->truth[row];
        PV_EACH_LABEL (label, examples->masks + row * words, words) {
            size_t rival = row * labels + (size_t)label;
            double gap = (1 - factor) * ((double)scores[rival] - scores[truth]) +
                         factor * ((double)other[rival] - other[truth]);
            if (rival != truth) sum += examples->weights[row] * exp(gap / 2);
        }
    }
    return sum;
}

static float *scores_after(const pv_examples *examples, size_t rounds, size_t depth,
                           pv_fit_result *result) {
    pv_fit_options options = {.rounds = rounds, .depth = depth};
    void *weights = fit_examples(&pv_learner_boost, examples, options, 1, &arena, result);
    return score_examples(&pv_learner_boost, weights, examples, &arena);
}

Test(boost, each_round_lowers_the_objective_by_the_best_step) {
    const size_t label_counts[] = {2, 7, 40}; // one for each width of vector
    for (size_t at = 0; at < PV_COUNT(label_counts); at++) {
        pv_feature_shape shape = {.labels = label_counts[at], .dense = 3, .sparse = 12};
        pv_examples examples = draw_examples(shape, 300, at, &arena);
        float *before = pv_arena_alloc(&arena, 300, shape.labels * sizeof(float));
        for (size_t rounds = 1; rounds <= 15; rounds++) {
            pv_fit_result result;
            float *after = scores_after(&examples, rounds, 3, &result);
            double objective = objective_between(&examples, before, after, 1);
            cr_assert_eq(result.iterations, rounds);
            cr_assert_float_eq(result.objective, objective, 1e-5 * objective);
            cr_assert_lt(objective, objective_between(&examples, before, after, 0));
            cr_assert_lt(objective, objective_between(&examples, before, after, 0.98));
            cr_assert_lt(objective, objective_between(&examples, before, after, 1.02));
            before = after;
        }
    }
}

Test(boost, factored_weights_equal_the_pairwise_definition) {
    enum { LABELS = 21, WIDTH = 32 };
    pv_random random = {1};
    for (int draw = 0; draw < 300; draw++) {
        float scores[WIDTH], votes[WIDTH], moved[WIDTH], weights[WIDTH];
        float offset = (float)pv_random_normal(&random);
        size_t truth = pv_random_below(&random, LABELS);
        for (size_t label = 0; label < WIDTH; label++) {
            bool allowed = label == truth || (label < LABELS && pv_random_below(&random, 3));
            scores[label] = allowed ? 3 * (float)pv_random_normal(&random) : -INFINITY;
            votes[label] = pv_random_below(&random, 2) ? 0.25F : -0.25F;
            moved[label] = scores[label] + votes[label];
        }
        // A pair that ranks `high` over `low` adds its weight to one and takes it from the other.
        double expected[WIDTH] = {0};
        for (size_t high = 0; high < LABELS; high++)
            for (size_t low = 0; low < LABELS; low++) {
                if (high != truth || low == truth || isinf(scores[low])) continue;
                double weight = exp((double)offset + moved[low] - moved[high]);
                expected[high] += weight;
                expected[low] -= weight;
            }
        pv_boost_kernels_for((pv_cpu)(draw % (pv_cpu_best() + 1)), LABELS)
            ->weigh(scores, votes, truth, offset, WIDTH, weights);
        cr_assert_arr_eq(scores, moved, sizeof moved);
        for (size_t label = 0; label < WIDTH; label++)
            cr_assert_leq(fabs(weights[label] - expected[label]), 4e-6 * fabs(expected[label]));
    }
}

// Over all pairs: its weight, times 1 if the votes rank it rightly and -1 if wrongly.
static double edge(const pv_examples *examples, const float *scores, const float *votes) {
    size_t labels = examples->shape.labels;
    double sum = 0;
    for (size_t row = 0; row < examples->features.rows; row++, scores += labels, votes += labels) {
        int32_t truth = examples->truth[row];
        PV_EACH_LABEL (label, examples->masks + row, 1) {
            sum += examples->weights[row] * exp((scores[label] - scores[truth]) / 2.0) *
                   (votes[truth] - votes[label]) / 2;
        }
    }
    return sum;
}

Test(boost, a_stump_has_the_best_edge_of_all_cuts_and_votes) {
    enum { ROWS = 40, LABELS = 3, DENSE = 2 };
    pv_examples examples =
        draw_examples((pv_feature_shape){.labels = LABELS, .dense = DENSE}, ROWS, 8, &arena);
    const float *dense = examples.features.dense;
    float votes[ROWS * LABELS];
    for (size_t rounds = 1; rounds < 6; rounds++) {
        float *before = scores_after(&examples, rounds, 1, NULL);
        float *after = scores_after(&examples, rounds + 1, 1, NULL);
        double best = 0;
        for (size_t cut = 0; cut < ROWS * DENSE; cut++)
            for (unsigned signs = 0; signs < 1U << (2 * LABELS); signs++) {
                for (size_t at = 0; at < ROWS * LABELS; at++) {
                    bool above = dense[at / LABELS * DENSE + cut % DENSE] > dense[cut];
                    votes[at] = signs >> (above * LABELS + at % LABELS) & 1 ? 1 : -1;
                }
                best = fmax(best, edge(&examples, before, votes));
            }
        for (size_t at = 0; at < ROWS * LABELS; at++) votes[at] = after[at] > before[at] ? 1 : -1;
        cr_expect_float_eq(edge(&examples, before, votes), best, 1e-5 * best);
    }
}

Test(boost, learns_an_exclusive_or_and_then_stops) {
    pv_examples examples = {
        .shape = {.labels = 2, .dense = 1, .sparse = 1},
        .features = {4, (float[]){0, 1, 0, 1}, (size_t[]){0, 0, 0, 1, 2}, (uint32_t[]){0, 0}, NULL},
        .masks = (uint32_t[]){3, 3, 3, 3},
        .truth = (int32_t[]){0, 1, 1, 0},
    };
    pv_fit_result result;
    cr_expect_eq(share_right(&examples, scores_after(&examples, 0, 0, &result)), 1);
    cr_expect(result.converged && result.iterations < 300);
}

Test(boost, its_scores_give_the_recorded_odds) {
    pv_examples examples = {
        .shape = {.labels = 2},
        .features = {.rows = 4, .starts = (size_t[5]){0}},
        .masks = (uint32_t[]){3, 3, 3, 3},
        .truth = (int32_t[]){0, 1, 1, 1},
    };
    float *scores = scores_after(&examples, 0, 0, NULL);
    cr_expect_float_eq(expf(scores[1] - scores[0]), 3, 0.01);
}

Test(boost, a_deep_tree_fits_every_row_in_few_rounds) {
    pv_examples examples =
        draw_examples((pv_feature_shape){.labels = 9, .dense = 4, .sparse = 20000}, 700, 9, &arena);
    cr_expect_eq(share_right(&examples, scores_after(&examples, 4, 24, NULL)), 1);
}
