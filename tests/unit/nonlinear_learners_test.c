// What boost, mlp and cnn all promise: they learn, repeat, stop when asked, and distrust bytes.
#include <criterion/criterion.h>
#include <string.h>

#include "runtime/base/random.h"
#include "tests/unit/drawn_examples.h"

static const pv_learner *const learners[] = {&pv_learner_boost, &pv_learner_mlp, &pv_learner_cnn};
static const pv_feature_shape shape = {.labels = 5, .dense = 22, .sparse = 4, .image = {4, 5, 1}};
static const pv_fit_options small = {.rounds = 5,
                                     .epochs = 3,
                                     .hidden = {6},
                                     .hidden_count = 1,
                                     .channels = {2, 3},
                                     .channel_count = 2};

static pv_arena arena;

static void free_arena(void) {
    pv_arena_free(&arena);
}

TestSuite(nonlinear, .fini = free_arena);

static pv_text encoded(const pv_learner *learner, const void *weights) {
    pv_buffer bytes = {0};
    learner->encode(weights, &bytes);
    pv_text kept = pv_arena_text(&arena, (pv_text){bytes.data, bytes.size});
    pv_buffer_free(&bytes);
    return kept;
}

static bool same(pv_text left, pv_text right) {
    return left.size == right.size && memcmp(left.data, right.data, left.size) == 0;
}

Test(nonlinear, learn_what_holds_on_new_rows) {
    pv_feature_shape tiny = {.labels = 5, .dense = 1, .sparse = 4, .image = {1, 1, 1}};
    pv_examples train = draw_examples(tiny, 600, 1, &arena);
    pv_examples test = draw_examples(tiny, 600, 2, &arena);
    pv_fit_options options = {.rounds = 30,
                              .epochs = 12,
                              .minibatch = 10,
                              .hidden = {48},
                              .hidden_count = 1,
                              .channels = {16},
                              .channel_count = 1};
    for (size_t at = 0; at < PV_COUNT(learners); at++) {
        void *weights = fit_examples(learners[at], &train, options, 1, &arena, NULL);
        double right = share_right(&test, score_examples(learners[at], weights, &test, &arena));
        cr_expect_gt(right, 0.7, "%s: %g", learners[at]->name, right); // Guessing gives 0.31.
    }
}

Test(nonlinear, give_the_same_weights_at_any_thread_count) {
    pv_examples examples = draw_examples(shape, 1500, 3, &arena);
    for (size_t at = 0; at < PV_COUNT(learners); at++) {
        const pv_learner *learner = learners[at];
        pv_text alone = encoded(learner, fit_examples(learner, &examples, small, 1, &arena, NULL));
        for (size_t threads = 2; threads <= 5; threads += 3) {
            void *weights = fit_examples(learner, &examples, small, threads, &arena, NULL);
            cr_expect(same(alone, encoded(learner, weights)), "%s, %zu", learner->name, threads);
        }
    }
}

Test(nonlinear, score_the_same_after_loading_and_one_row_at_a_time) {
    pv_examples examples = draw_examples(shape, 150, 4, &arena);
    for (size_t at = 0; at < PV_COUNT(learners); at++) {
        const pv_learner *learner = learners[at];
        void *weights = fit_examples(learner, &examples, small, 1, &arena, NULL), *loaded;
        pv_text bytes = encoded(learner, weights);
        pv_cursor cursor = {.at = bytes.data, .left = bytes.size};
        pv_error err;
        cr_assert_eq(learner->decode(&cursor, &shape, &arena, &loaded, &err), PV_OK);
        cr_expect_eq(cursor.left, 0);
        float *scores = score_examples(learner, weights, &examples, &arena);
        for (size_t row = 0; row < examples.features.rows; row++) {
            pv_examples one = {shape, pv_features_slice(&examples.features, shape.dense, row, 1),
                               .masks = NULL};
            cr_assert_arr_eq(score_examples(learner, loaded, &one, &arena),
                             scores + row * shape.labels, shape.labels * sizeof *scores);
        }
    }
}

// True if the bytes were refused. Those that pass must be safe to score with.
static bool refuses(const pv_learner *learner, pv_text bytes, const pv_examples *examples) {
    pv_arena own = {0};
    pv_error err;
    void *weights;
    pv_status status = learner->decode(&(pv_cursor){.at = bytes.data, .left = bytes.size},
                                       &examples->shape, &own, &weights, &err);
    if (status == PV_OK) score_examples(learner, weights, examples, &own);
    pv_arena_free(&own);
    if (status != PV_OK && status != PV_ERROR_FORMAT) cr_assert_fail("%s", err.message);
    return status != PV_OK;
}

Test(nonlinear, refuse_damaged_bytes) {
    pv_examples examples = draw_examples(shape, 100, 5, &arena), few = examples;
    few.features.rows = 3;
    pv_random random = {5};
    for (size_t at = 0; at < PV_COUNT(learners); at++) {
        const pv_learner *learner = learners[at];
        pv_text bytes = encoded(learner, fit_examples(learner, &examples, small, 1, &arena, NULL));
        size_t refused = 0;
        for (size_t size = 0; size < bytes.size; size++)
            refused += refuses(learner, (pv_text){bytes.data, size}, &few);
        cr_expect_eq(refused, bytes.size, "%s takes bytes that are cut short", learner->name);
        refused = 0;
        for (size_t place = 0; place + sizeof(uint32_t) <= bytes.size; place += sizeof(uint32_t)) {
            uint32_t words[] = {0, UINT32_MAX, pv_random_below(&random, 40),
                                (uint32_t)pv_random_bits(&random)};
            for (size_t word = 0; word < PV_COUNT(words); word++) {
                char *copy = pv_arena_copy(&arena, bytes.data, bytes.size);
                memcpy(copy + place, &words[word], sizeof *words);
                refused += refuses(learner, (pv_text){copy, bytes.size}, &few);
            }
        }
        cr_expect_gt(refused, bytes.size / 8, "%s", learner->name);
    }
}

Test(nonlinear, accept_no_rows_and_no_features) {
    pv_examples none = draw_examples(shape, 0, 6, &arena),
                some = draw_examples(shape, 9, 6, &arena);
    pv_examples blank = draw_examples((pv_feature_shape){.labels = 3}, 40, 6, &arena);
    for (size_t at = 0; at < PV_COUNT(learners); at++) {
        pv_fit_result result;
        void *weights = fit_examples(learners[at], &none, small, 2, &arena, &result);
        cr_expect(result.converged && result.objective == 0);
        cr_expect(isfinite(score_examples(learners[at], weights, &some, &arena)[0]));
        if (learners[at] == &pv_learner_cnn) continue;
        weights = fit_examples(learners[at], &blank, small, 2, &arena, NULL);
        float *scores = score_examples(learners[at], weights, &blank, &arena);
        cr_expect(scores[0] > scores[1] && scores[0] > scores[2], "label 0 is the commonest");
    }
}

static bool stop_at_third_call(void *context, const char *stage, double done, const char *detail) {
    (void)stage;
    (void)done;
    (void)detail;
    return ++*(int *)context < 3;
}

Test(nonlinear, stop_when_asked) {
    pv_examples examples = draw_examples(shape, 100, 7, &arena);
    for (size_t at = 0; at < PV_COUNT(learners); at++) {
        int calls = 0;
        pv_job job = {.progress = stop_at_third_call, .context = &calls};
        pv_fit_result result;
        pv_error err;
        void *weights;
        cr_expect_eq(learners[at]->fit(&examples, &small, &job, &arena, &weights, &result, &err),
                     PV_ERROR_CANCELLED);
        cr_expect(calls == 3 && !weights);
    }
}
