// Trains a model on labelled rows, under all three kinds of rule.
#ifndef PV_TRAIN_TRAIN_H
#define PV_TRAIN_TRAIN_H

#include "runtime/data/source.h"
#include "runtime/learn/learner.h"
#include "runtime/learn/model.h"
#include "runtime/rules/rules.h"

typedef enum pv_verifier { PV_VERIFIER_LEARNING, PV_VERIFIER_INFERENCE } pv_verifier;

// Which rows the statistical rules are met for.
typedef enum pv_expect_on { PV_EXPECT_ON_NEW, PV_EXPECT_ON_TRAINING } pv_expect_on;

// Starts as {0}, which asks for every default.
typedef struct pv_train_options {
    const char *learner; // its name
    pv_fit_options fit;
    pv_source *validation;    // for a learner that takes it; may be NULL
    struct pv_scores *scores; // another model's, to correct in place of learning; may be NULL
    pv_verifier verifier;
    bool no_scale;
    const char *weight;          // a column of row weights
    const char *const *features; // the only columns to learn from
    size_t feature_count;
    pv_expect_on expect_on;
    double confidence; // stricter than PV_EXPECT_ON_NEW
    size_t batch_size; // this and the next for batch rules
    double time_limit;
    bool also_plain;        // train a second model too, as if there were no rules
    const json_t *settings; // the options as they are used, for the record; may be NULL
} pv_train_options;

// The caller frees the models.
typedef struct pv_trained {
    pv_model *model;
    pv_model *plain; // with `also_plain`
    double read_seconds, fit_seconds, plain_fit_seconds;
    bool unmet; // a statistical rule is not shown to be met, or the fit diverged
} pv_trained;

// Reads the source to its end. Warnings go to the job. The models borrow nothing. On failure `*out`
// is all zeros.
pv_status pv_train(const pv_rules *rules, pv_source *source, const pv_train_options *options,
                   const pv_job *job, pv_trained *out, pv_error *err);

// A new object: the model's record, and the times.
json_t *pv_trained_json(const pv_trained *trained);

#endif
