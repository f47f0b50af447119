// What a learner provides. It sees features, masks and labels, and never how masks were made.
#ifndef PV_LEARN_LEARNER_H
#define PV_LEARN_LEARNER_H

#include "runtime/base/buffer.h"
#include "runtime/base/job.h"
#include "runtime/base/label_lists.h"
#include "runtime/base/mask.h"
#include "runtime/base/text.h"
#include "runtime/learn/encoding/encoding.h"
#include "runtime/objective/loss.h"

enum { PV_MAX_LAYERS = 16 };

// Zero asks for the learner's default.
typedef struct pv_fit_options {
    double c, rate;
    double shrink; // what the trees' finished sum is multiplied by; no option sets it
    size_t rounds, leaves, depth, epochs, minibatch;
    size_t hidden[PV_MAX_LAYERS], hidden_count;
    size_t channels[PV_MAX_LAYERS], channel_count;
    uint64_t seed;
    const struct pv_encoding *encoding; // of the features; may be NULL if there are no directions
    // By its columns: 1 where the label must rise with one, -1 where it must fall, and else 0. NULL
    // if there is no order to keep.
    const int8_t *directions;
    const struct pv_examples *validation; // rows that say when to stop, or NULL
} pv_fit_options;

// For the learners whose default is 1.
static inline double pv_fit_c(const pv_fit_options *options) {
    return options->c > 0 ? options->c : 1;
}

// The rows that have a gradient: each allows its recorded label and at least one other.
typedef struct pv_examples {
    pv_feature_shape shape;
    pv_features features;
    const uint32_t *masks;
    const int32_t *truth;
    const double *weights;       // NULL when all are 1
    const pv_label_lists *lists; // in place of `masks`, for a learner that `fits_lists`; or NULL
} pv_examples;

// NULL where there are no masks, which allows all labels.
static inline const uint32_t *pv_examples_mask(const pv_examples *examples, size_t row) {
    return examples->masks ? examples->masks + row * pv_mask_words(examples->shape.labels) : NULL;
}

static inline size_t pv_examples_allowed(const pv_examples *examples, size_t row) {
    const uint32_t *mask = pv_examples_mask(examples, row);
    size_t labels = examples->shape.labels;
    return mask ? pv_mask_count(mask, pv_mask_words(labels)) : labels;
}

static inline double pv_examples_weight(const pv_examples *examples, size_t row) {
    return examples->weights ? examples->weights[row] : 1;
}

typedef struct pv_fit_result {
    double objective;
    size_t iterations;
    size_t leaves; // this and the next two as `trees` used them
    double rate, shrink;
    bool converged;
    bool diverged; // It failed, and ended about as bad as scores of 0 or worse.
} pv_fit_result;

// A model as an attack sees it, for one thread.
typedef struct pv_target {
    void *context;
    // Fills rows by labels, with no mask.
    void (*forward)(void *context, const pv_minibatch *rows, double *scores);
    // From slopes on the last forward's scores, fills the gradient on its dense features.
    void (*backward)(void *context, size_t rows, const float *slopes, float *gradient);
} pv_target;

// Rows that batch rules join into groups.
typedef struct pv_grouped_examples {
    struct pv_catalog *catalog;
    pv_examples rows;                // every row of the catalog's table, in its order
    const struct pv_buckets *groups; // those whose recorded labels obey every rule
    double time_limit;               // for labelling one group, or 0
} pv_grouped_examples;

// Returns the value at some parameters, and fills `gradient`.
typedef double pv_smooth_function(void *context, const double *parameters, double *gradient);

// How a learner whose loss is a sum over rows trains on shards.
typedef struct pv_sharding {
    size_t (*parameter_count)(const pv_feature_shape *shape);
    pv_status (*make)(const pv_feature_shape *shape, const double *parameters, pv_arena *arena,
                      void **weights, pv_error *err);
    // For each example, the rows that it stands for if it goes into the sample that `fit` gets.
    // `part` is the share of all the data that these are. NULL when memory runs out.
    float *(*shares)(const pv_examples *examples, double part, pv_arena *arena);
    // One shard's part of the loss, and its gradient. Check the arena.
    double (*loss)(const pv_examples *examples, const pv_fit_options *options,
                   const double *parameters, double *gradient, pv_pool *pool, pv_arena *arena);
    // `loss` adds up those parts.
    pv_status (*fit)(const pv_examples *sample, const pv_fit_options *options,
                     pv_smooth_function *loss, void *context, const pv_job *job, pv_arena *arena,
                     void **weights, pv_fit_result *result, pv_error *err);
} pv_sharding;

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

    // ---- What else it can do. Each may be NULL.

    // The best allowed label of each row by those scores, when that is quicker found
    // without them. No mask is empty.
    void (*choose)(const void *weights, const pv_features *features, const uint32_t *masks,
                   void *scratch, int32_t *labels);
    // The same scores for the labels in each row's list, laid out as those are.
    void (*score_listed)(const void *weights, const pv_features *features,
                         const pv_label_lists *lists, void *scratch, float *scores);
    bool fits_lists;
    // To be trained under statistical rules; see follow.h.
    const struct pv_follower *follower;
    // To be attacked, up to `rows` at once. It lives in the arena; check that.
    pv_target (*target)(const void *weights, size_t rows, pv_pool *pool, pv_arena *arena);
    // To be trained through batch rules.
    pv_status (*fit_groups)(const pv_grouped_examples *examples, const pv_fit_options *options,
                            const pv_job *job, pv_arena *arena, void **weights,
                            pv_fit_result *result, pv_error *err);
    const pv_sharding *sharding;
    // A copy of the weights, in the arena, whose scores are theirs times `scale`, which is not
    // negative, plus an offset for each label. It keeps their order if they are `ordered`. NULL
    // when memory runs out. A learner with a follower or with margins has it.
    void *(*rescale)(const void *weights, double scale, const double *offsets, bool ordered,
                     pv_arena *arena);
    bool gives_margins; // Costs cannot take its scores for logits until they are rescaled.
    bool keeps_order;   // whether its fits obey the options' `directions`
    // For the bounds on linear models: the longest label's weights, with its intercept.
    double (*weight_norm)(const void *weights);
    // To say what drove a score. It adds each feature's part of the row's contrast to `by_feature`,
    // dense ones first, and returns the rest. Check the arena.
    double (*factors)(const void *weights, const pv_usual *usual, const pv_features *row,
                      pv_contrast contrast, double *by_feature, pv_arena *arena);
    // Adds, on any scale, how much each column counts, to any of its features. Check the arena.
    void (*importances)(const void *weights, const pv_encoding *encoding, const pv_usual *usual,
                        double *by_feature, pv_arena *arena);
    bool needs_usual; // Otherwise those two get NULL for it, as `factors` does from format 1.
} pv_learner;

extern const pv_learner pv_learner_logistic, pv_learner_svm, pv_learner_boost, pv_learner_mlp,
    pv_learner_cnn, pv_learner_trees;
// Stands for a model that is not ours. It has no weights and gives no scores, and no option chooses
// it.
extern const pv_learner pv_learner_outside;

// NULL past the last. The first is the default.
const pv_learner *pv_learner_at(size_t index);
// The names of those that pass the test, or with NULL of all, as "a, b" `conjunction` "c".
pv_shown pv_show_learners(bool (*test)(const pv_learner *learner), const char *conjunction);
// The learner of that name, or NULL.
const pv_learner *pv_learner_find(pv_text name);

#endif
