// A learner's sum over rows is made shard by shard, and only the weights,
// the gradient and one bounded sample ever travel.
#include "runtime/train/shards/steps.h"

#include <math.h>

#include "runtime/base/json.h"
#include "runtime/base/random.h"
#include "runtime/rules/order.h"

// About the most features, over all shards, in the sample that measures the curvature.
static const double SAMPLE_FEATURES = 8e6;

static bool has_sharding(const pv_learner *learner) {
    return learner->sharding != NULL;
}

static pv_status find_learner(const pv_training *training, const pv_learner **out, pv_error *err) {
    if (training->program) // A slope is taken without the rules.
        PV_TRY(
            pv_order_refuse(training->program, "training on shards cannot keep; use `train`", err));
    PV_TRY(pv_training_learner(training, out, err));
    if (has_sharding(*out)) return PV_OK;
    return pv_fail(err, PV_ERROR_USAGE, "only `%s` trains on data in shards",
                   pv_show_learners(has_sharding, " and ").text);
}

static double recorded(const pv_model *model, const char *key) {
    return json_number_value(json_object_get(model->record, key));
}

static pv_status check_model(const pv_training *training, const pv_model *model, pv_error *err) {
    if (has_sharding(model->learner) && strcmp(pv_program_fingerprint(model->program).text,
                                               pv_program_fingerprint(training->program).text) == 0)
        return pv_model_check_labels(model, training->program, err);
    return pv_fail(err, PV_ERROR_USAGE, "the model was not started on shards under these rules");
}

static pv_status make_model(const pv_training *training, const pv_encoding *encoding,
                            const pv_learner *learner, pv_model **made, pv_error *err) {
    PV_TRY(pv_model_new(training->program, encoding, learner, made, err));
    (*made)->through_rules = training->options->verifier == PV_VERIFIER_LEARNING;
    return PV_OK;
}

static pv_status read_summary(pv_training *training, pv_text bytes, pv_shard_summary *out,
                              pv_error *err) {
    pv_cursor cursor = pv_message_open(bytes, PV_MESSAGE_SUMMARY);
    pv_shard_summary_read(&cursor, &training->arena, out);
    return pv_message_close(&cursor, &training->arena, err);
}

// `shape` is the one that they must have, or NULL.
static pv_status read_examples(pv_training *training, pv_text bytes, const pv_feature_shape *shape,
                               pv_examples *out, pv_error *err) {
    pv_cursor cursor = pv_message_open(bytes, PV_MESSAGE_EXAMPLES);
    pv_examples_read(&cursor, &training->arena, out);
    if (shape && !pv_shapes_match(shape, &out->shape)) cursor.failed = true;
    return pv_message_close(&cursor, &training->arena, err);
}

pv_status pv_step_summarise(pv_training *training, pv_text earlier, pv_buffer *out, pv_error *err) {
    const pv_learner *learner;
    PV_TRY(find_learner(training, &learner, err));
    const pv_program *program = training->program;
    for (size_t rule = 0; rule < program->rule_count; rule++) {
        bool expects = pv_rule_has(program, rule, PV_STATEMENT_EXPECT);
        if (!expects && !pv_rule_has(program, rule, PV_STATEMENT_COST)) continue;
        return pv_fail(err, PV_ERROR_USAGE,
                       "rule `%s` has %s, which cannot be trained on data in shards; train on one "
                       "machine, on a sample if need be",
                       pv_show_text(pv_text_of(program->rules[rule].name)).text,
                       expects ? "an `expect`" : "a `cost`");
    }
    pv_shard_summary before, own = {0};
    if (earlier.size) PV_TRY(read_summary(training, earlier, &before, err));
    PV_TRY(
        pv_training_summarise(training, earlier.size ? &before.summary : NULL, &own.summary, err));
    own.labelled = training->counts.labelled;
    pv_shard_summary_write(&own, out);
    return PV_OK;
}

pv_status pv_step_start(pv_training *training, pv_text summary, pv_model **made, pv_error *err) {
    pv_shard_summary all;
    pv_encoding *encoding = &training->encoding;
    const pv_learner *learner;
    PV_TRY(find_learner(training, &learner, err));
    PV_TRY(read_summary(training, summary, &all, err));
    if (all.disputed) return PV_OK;
    if (!all.labelled) {
        return pv_fail(err, PV_ERROR_DATA, "the data has no row with a label in `%s` to learn from",
                       pv_show_text(pv_text_of(training->program->label.header)).text);
    }
    if (pv_program_has_batch_rules(training->program))
        pv_job_remark(training->job, PV_LEVEL_NOTE,
                      "batch rules apply to this model's outputs only");
    PV_TRY(pv_encoding_settle(&all.summary, pv_label_count(training->program),
                              !training->options->no_scale, training->job, NULL, &training->arena,
                              encoding, err));
    const double *zeros =
        PV_NEW(&training->arena, double, learner->sharding->parameter_count(&encoding->shape));
    if (!zeros) return pv_fail_memory(err);
    PV_TRY(make_model(training, encoding, learner, made, err));
    PV_TRY(
        learner->sharding->make(&encoding->shape, zeros, &(*made)->arena, &(*made)->weights, err));
    (*made)->record = pv_json_set((*made)->record, "rows_labelled", pv_json_count(all.labelled));
    return (*made)->record ? PV_OK : pv_fail_memory(err);
}

pv_status pv_step_encode(pv_training *training, const pv_model *model, pv_buffer *out,
                         pv_error *err) {
    pv_examples examples;
    PV_TRY(check_model(training, model, err));
    PV_TRY(pv_training_load_as(training, &model->encoding, err));
    PV_TRY(pv_training_examples(training, model->through_rules, NULL, &training->arena, &examples,
                                err));
    pv_examples_write(&examples, 1, NULL, out);
    return PV_OK;
}

pv_status pv_step_sample(pv_training *training, const pv_model *model, pv_text examples,
                         pv_buffer *out, pv_error *err) {
    pv_examples own;
    if (!has_sharding(model->learner))
        return pv_fail(err, PV_ERROR_USAGE, "the model was not started on shards");
    PV_TRY(read_examples(training, examples, &model->encoding.shape, &own, err));
    size_t rows = own.features.rows;
    const size_t *starts = own.features.starts;
    double part = (double)rows / fmax((double)rows + 1, recorded(model, "rows_labelled"));
    float *shares = model->learner->sharding->shares(&own, part, &training->arena);
    if (!shares) return pv_fail_memory(err);
    double features = 0;
    for (size_t row = 0; row < rows; row++)
        features += (double)(own.shape.dense + 1 + starts[row + 1] - starts[row]) / shares[row];
    double thinning = fmax(1, features / (part * SAMPLE_FEATURES));
    pv_random random = {examples.size};
    for (size_t row = 0; row < rows; row++) {
        double share = shares[row] * thinning;
        shares[row] = pv_random_uniform(&random) * share < 1 ? (float)share : 0;
    }
    pv_examples_write(&own, 1, shares, out);
    return PV_OK;
}

pv_status pv_step_slope(pv_training *training, pv_text examples, pv_text weights, pv_buffer *out,
                        pv_error *err) {
    pv_arena *arena = &training->arena;
    pv_examples own;
    const pv_learner *learner;
    PV_TRY(find_learner(training, &learner, err));
    PV_TRY(read_examples(training, examples, NULL, &own, err));
    size_t count = learner->sharding->parameter_count(&own.shape);
    pv_cursor cursor = {weights.data, weights.size, false};
    const double *matrix = pv_cursor_array(&cursor, arena, count, sizeof *matrix);
    PV_TRY(pv_message_close(&cursor, arena, err));
    double *slope = PV_NEW(arena, double, count + 1);
    if (slope)
        slope[count] = learner->sharding->loss(&own, &training->options->fit, matrix, slope,
                                               training->job->pool, arena);
    if (arena->failed) return pv_fail_memory(err);
    pv_slope_write(slope, count + 1, out);
    return PV_OK;
}

typedef struct asker {
    size_t count; // of the parameters
    pv_slope_source *source;
    void *context;
    pv_status status;
    pv_error error;
} asker;

static pv_status ask(const asker *self, const double *matrix, pv_arena *arena, double **slope,
                     pv_error *err) {
    size_t wanted = self->count, count;
    pv_text weights = {(const char *)matrix, wanted * sizeof *matrix}, bytes = {0};
    if (!self->source(self->context, &weights, &bytes))
        return pv_fail(err, PV_ERROR_CANCELLED, "stopped while training");
    pv_cursor cursor = pv_message_open(bytes, PV_MESSAGE_SLOPE);
    *slope = pv_slope_read(&cursor, arena, &count);
    cursor.failed |= count != wanted + 1;
    return pv_message_close(&cursor, arena, err);
}

// After a failure it answers with no value and no slope, which ends the descent.
static double evaluate(void *context, const double *matrix, double *gradient) {
    asker *self = context;
    size_t count = self->count;
    pv_arena arena = {0};
    double *slope = NULL, value = NAN;
    memset(gradient, 0, count * sizeof *gradient);
    if (self->status == PV_OK) self->status = ask(self, matrix, &arena, &slope, &self->error);
    if (self->status == PV_OK) {
        memcpy(gradient, slope, count * sizeof *gradient);
        value = slope[count];
    }
    pv_arena_free(&arena);
    return value;
}

pv_status pv_step_descend(pv_training *training, const pv_model *model, pv_text sample,
                          pv_slope_source *source, void *context, pv_model **made, pv_error *err) {
    const pv_feature_shape *shape = &model->encoding.shape;
    const pv_sharding *sharding = model->learner->sharding;
    pv_examples examples;
    pv_fit_result result;
    PV_TRY(check_model(training, model, err));
    PV_TRY(read_examples(training, sample, shape, &examples, err));
    PV_TRY(make_model(training, &model->encoding, model->learner, made, err));
    asker asking = {
        .count = sharding->parameter_count(shape), .source = source, .context = context};
    pv_status status =
        sharding->fit(&examples, &training->options->fit, evaluate, &asking, training->job,
                      &(*made)->arena, &(*made)->weights, &result, err);
    if (asking.status != PV_OK) return pv_fail(err, asking.status, "%s", asking.error.message);
    PV_TRY(status);
    json_t *record = pv_json_set((*made)->record, "objective", pv_json_number(result.objective));
    record = pv_json_set(record, "iterations", pv_json_count(result.iterations));
    (*made)->record = pv_json_set(record, "converged", json_boolean(result.converged));
    return (*made)->record ? PV_OK : pv_fail_memory(err);
}

pv_status pv_step_tally(pv_training *training, const pv_model *model, pv_buffer *out,
                        pv_error *err) {
    PV_TRY(check_model(training, model, err));
    PV_TRY(pv_training_load_as(training, &model->encoding, err));
    pv_shard_totals tally = {.counts = training->counts,
                             .rule_count = training->program->rule_count};
    tally.moment_count = pv_model_moment_count(model);
    tally.moments = PV_NEW(&training->arena, double, tally.moment_count);
    if (!tally.moments) return pv_fail_memory(err);
    PV_TRY(pv_training_survey(training, model, &tally.survey, &tally.sketch, tally.moments, err));
    pv_shard_totals_write(&tally, out);
    return PV_OK;
}

pv_status pv_step_finish(pv_training *training, const pv_model *model, pv_text tally,
                         pv_model **made, pv_error *err) {
    PV_TRY(check_model(training, model, err));
    pv_shard_totals total;
    pv_cursor cursor = pv_message_open(tally, PV_MESSAGE_TALLY);
    pv_shard_totals_read(&cursor, &training->arena, &total);
    cursor.failed |= total.rule_count != training->program->rule_count ||
                     total.moment_count != pv_model_moment_count(model);
    PV_TRY(pv_message_close(&cursor, &training->arena, err));
    PV_TRY(make_model(training, &model->encoding, model->learner, made, err));
    pv_buffer bytes = {0};
    model->learner->encode(model->weights, &bytes);
    pv_status status = bytes.failed
                           ? pv_fail_memory(err)
                           : model->learner->decode(&(pv_cursor){bytes.data, bytes.size, false},
                                                    &model->encoding.shape, &(*made)->arena,
                                                    &(*made)->weights, err);
    pv_buffer_free(&bytes);
    PV_TRY(status);
    training->counts = total.counts;
    PV_TRY(pv_training_warn_of_rows(training, err));
    pv_fitting fitting = {
        .model = *made,
        .options = training->options->fit,
        .result = {.objective = recorded(model, "objective"),
                   .iterations = (size_t)fmin(fabs(recorded(model, "iterations")), 1e9),
                   .converged = json_is_true(json_object_get(model->record, "converged"))}};
    (*made)->sketch = total.sketch;
    PV_TRY(pv_model_set_usual(*made, total.moments, total.counts.labelled, err));
    return pv_training_record(training, &fitting, &total.survey, err);
}
