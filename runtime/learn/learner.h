// What a learner provides. It sees features, masks and labels, and never how masks were made.
#ifndef PV_LEARN_LEARNER_H
#define PV_LEARN_LEARNER_H

#include "runtime/base/buffer.h"
#include "runtime/base/job.h"
#include "runtime/learn/features.h"
#include "runtime/objective/loss.h"

enum { PV_MAX_LAYERS = 16 };

// Zero asks for the learner's default.
typedef struct pv_fit_options {
    double c;
    size_t rounds, depth, epochs, minibatch;
    size_t hidden[PV_MAX_LAYERS], hidden_count;
    size_t channels[PV_MAX_LAYERS], channel_count;
    uint64_t seed;
} pv_fit_options;

// The rows that have a gradient: each allows its recorded label and at least one other.
typedef struct pv_examples {
    pv_feature_shape shape;
    pv_features features;
    const uint32_t *masks;
    const int32_t *truth;
    const double *weights; // NULL when all are 1
} pv_examples;

typedef struct pv_fit_result {
    double objective;
    size_t iterations;
    bool converged;
} pv_fit_result;

// `weights` is the learner's own type. It lives in the arena that `fit` or `decode` is given, and
// is safe to share between threads.
typedef struct pv_learner {
    const char *name;
    // The options that it takes, each with its default if it has one: "epochs hidden=256,128".
    const char *options;
    // The same seed gives the same weights at any thread count.
    pv_status (*fit)(const pv_examples *examples, const pv_fit_options *options, const pv_job *job,
                     pv_arena *arena, void **weights, pv_fit_result *result, pv_error *err);
    void (*encode)(const void *weights, pv_buffer *out);
    // The bytes are not trusted. Returns PV_ERROR_FORMAT if they do not fit the shape.
    pv_status (*decode)(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                        void **weights, pv_error *err);
    // Bytes that `score` needs for up to this many rows.
    size_t (*scratch_size)(const void *weights, size_t rows);
    // Fills rows by labels. With `masks`, it may leave the scores of forbidden labels unset.
    void (*score)(const void *weights, const pv_features *features, const uint32_t *masks,
                  void *scratch, float *scores);
    // May be NULL. The best allowed label of each row by those scores, when that is quicker found
    // without them. No mask is empty.
    void (*choose)(const void *weights, const pv_features *features, const uint32_t *masks,
                   void *scratch, int32_t *labels);
} pv_learner;

extern const pv_learner pv_learner_logistic, pv_learner_svm, pv_learner_boost, pv_learner_mlp,
    pv_learner_cnn;

// NULL past the last. The first is the default.
const pv_learner *pv_learner_at(size_t index);
// The learner of that name, or NULL.
const pv_learner *pv_learner_find(pv_text name);

#endif
