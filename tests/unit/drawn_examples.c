#include "tests/unit/drawn_examples.h"

#include <criterion/criterion.h>
#include <string.h>

#include "runtime/base/mask.h"
#include "runtime/base/memory.h"
#include "runtime/base/random.h"

enum { MOST_ENTRIES = 3 };

static pv_features draw_features(pv_feature_shape shape, size_t rows, pv_random *random,
                                 pv_arena *arena) {
    pv_features features = {rows, pv_arena_alloc(arena, rows, shape.dense * sizeof(float)),
                            PV_NEW(arena, size_t, rows + 1),
                            pv_arena_alloc(arena, rows, MOST_ENTRIES * sizeof(uint32_t)),
                            pv_arena_alloc(arena, rows, MOST_ENTRIES * sizeof(float))};
    for (size_t at = 0; at < rows * shape.dense; at++)
        features.dense[at] = (float)pv_random_normal(random);
    for (size_t row = 0, entry = 0; row < rows; row++) {
        for (size_t left = shape.sparse ? 1 + row % MOST_ENTRIES : 0; left > 0; left--, entry++) {
            features.indexes[entry] = pv_random_below(random, (uint32_t)shape.sparse);
            features.values[entry] = (float)(1 + pv_random_below(random, 2));
        }
        features.starts[row + 1] = entry;
    }
    return features;
}

pv_examples draw_examples(pv_feature_shape shape, size_t rows, uint64_t seed, pv_arena *arena) {
    pv_random random = {seed};
    pv_features features = draw_features(shape, rows, &random, arena);
    size_t words = pv_mask_words(shape.labels);
    uint32_t *masks = pv_arena_alloc(arena, rows, words * sizeof *masks);
    int32_t *truth = PV_NEW(arena, int32_t, rows);
    double *weights = PV_NEW(arena, double, rows);
    for (size_t row = 0; row < rows; row++) {
        size_t label = shape.sparse ? features.indexes[features.starts[row]] : 0;
        if (shape.dense) label += features.dense[row * shape.dense] > 0;
        if (pv_random_below(&random, 10) == 0) label = pv_random_below(&random, 1000);
        truth[row] = (int32_t)(label % shape.labels);
        weights[row] = 0.5 + pv_random_uniform(&random);
        size_t rival = label + 1 + pv_random_below(&random, (uint32_t)shape.labels - 1);
        pv_mask_set(masks + row * words, label % shape.labels);
        pv_mask_set(masks + row * words, rival % shape.labels);
        for (size_t other = 0; other < shape.labels; other++)
            if (pv_random_below(&random, 2)) pv_mask_set(masks + row * words, other);
    }
    return (pv_examples){shape, features, masks, truth, .weights = weights};
}

void *fit_examples(const pv_learner *learner, const pv_examples *examples, pv_fit_options options,
                   size_t threads, pv_arena *arena, pv_fit_result *result) {
    pv_error err;
    pv_job job = {0};
    pv_fit_result unread;
    void *weights;
    cr_assert_eq(pv_pool_new(threads, &job.pool, &err), PV_OK);
    pv_status status =
        learner->fit(examples, &options, &job, arena, &weights, result ? result : &unread, &err);
    pv_pool_free(job.pool);
    cr_assert_eq(status, PV_OK, "%s", err.message);
    return weights;
}

float *score_examples(const pv_learner *learner, const void *weights, const pv_examples *examples,
                      pv_arena *arena) {
    size_t rows = examples->features.rows, size = learner->scratch_size(weights, rows);
    float *scores = pv_arena_alloc(arena, rows, examples->shape.labels * sizeof *scores);
    void *scratch = memset(pv_alloc(size, 1), 0xff, size); // NaNs, in case any is read
    learner->score(weights, &examples->features, NULL, scratch, scores);
    free(scratch);
    return scores;
}

double share_right(const pv_examples *examples, const float *scores) {
    size_t labels = examples->shape.labels, words = pv_mask_words(labels), right = 0;
    for (size_t row = 0; row < examples->features.rows; row++, scores += labels) {
        int32_t best = -1;
        PV_EACH_LABEL (label, examples->masks + row * words, words) {
            if (best < 0 || scores[label] > scores[best]) best = label;
        }
        right += best == examples->truth[row];
    }
    return (double)right / (double)examples->features.rows;
}
