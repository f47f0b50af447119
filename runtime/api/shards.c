// The public calls that train on shards.
#include "runtime/api/call.h"
#include "runtime/train/shards/steps.h"

typedef struct step {
    pv_call call;
    pv_train_options options;
    pv_training training;
    pv_buffer *bytes;
    pv_model *made;
} step;

// `rules` and `data` may be NULL. End the step whether or not this succeeds.
static pv_status begin(step *self, const pv_rules *rules, const pv_data *data,
                       const pv_options *options, pv_error *err) {
    *self = (step){0};
    PV_TRY(pv_call_begin(&self->call, data, options, err));
    if (rules) PV_TRY(pv_rules_vouch(rules, &self->call.job, err));
    self->options = pv_call_training(&self->call);
    self->training = (pv_training){.rules = rules,
                                   .program = rules ? pv_rules_program(rules) : NULL,
                                   .options = &self->options,
                                   .job = &self->call.job,
                                   .source = self->call.source};
    self->bytes = &self->call.result->bytes;
    return PV_OK;
}

// `model` is NULL for the steps that make none.
static pv_status end(step *self, pv_status status, pv_model **model, pv_result **out,
                     pv_error *err) {
    pv_training_free(&self->training);
    if (status == PV_OK) {
        self->call.report = self->made ? json_deep_copy(self->made->record) : json_object();
        self->call.result->unmet = model && !self->made;
    }
    status = pv_call_end(&self->call, status, out, err);
    if (status != PV_OK) pv_model_free(self->made);
    if (model) *model = status == PV_OK ? self->made : NULL;
    return status;
}

pv_status pv_shards_merge(pv_text first, pv_text second, const pv_options *options, pv_result **out,
                          pv_error *err) {
    step self;
    pv_status status = begin(&self, NULL, NULL, options, err);
    if (status == PV_OK)
        status = pv_messages_merge(first, second, &self.training.arena, self.bytes, err);
    return end(&self, status, NULL, out, err);
}

pv_status pv_shard_summarise(const pv_rules *rules, const pv_data *data, pv_text earlier,
                             const pv_options *options, pv_result **out, pv_error *err) {
    step self;
    pv_status status = begin(&self, rules, data, options, err);
    if (status == PV_OK) status = pv_step_summarise(&self.training, earlier, self.bytes, err);
    return end(&self, status, NULL, out, err);
}

pv_status pv_shards_start(const pv_rules *rules, pv_text summary, const pv_options *options,
                          pv_model **out, pv_result **report, pv_error *err) {
    step self;
    pv_status status = begin(&self, rules, NULL, options, err);
    if (status == PV_OK) status = pv_step_start(&self.training, summary, &self.made, err);
    return end(&self, status, out, report, err);
}

pv_status pv_shard_encode(const pv_model *model, const pv_rules *rules, const pv_data *data,
                          const pv_options *options, pv_result **out, pv_error *err) {
    step self;
    pv_status status = begin(&self, rules, data, options, err);
    if (status == PV_OK) status = pv_step_encode(&self.training, model, self.bytes, err);
    return end(&self, status, NULL, out, err);
}

pv_status pv_shard_sample(const pv_model *model, pv_text examples, const pv_options *options,
                          pv_result **out, pv_error *err) {
    step self;
    pv_status status = begin(&self, NULL, NULL, options, err);
    if (status == PV_OK) status = pv_step_sample(&self.training, model, examples, self.bytes, err);
    return end(&self, status, NULL, out, err);
}

pv_status pv_shard_slope(pv_text examples, pv_text weights, const pv_options *options,
                         pv_result **out, pv_error *err) {
    step self;
    pv_status status = begin(&self, NULL, NULL, options, err);
    if (status == PV_OK) status = pv_pool_new(self.call.options->threads, &self.call.job.pool, err);
    if (status == PV_OK) status = pv_step_slope(&self.training, examples, weights, self.bytes, err);
    return end(&self, status, NULL, out, err);
}

pv_status pv_shards_descend(const pv_model *model, const pv_rules *rules, pv_text sample,
                            pv_slope_source *source, void *context, const pv_options *options,
                            pv_model **out, pv_result **report, pv_error *err) {
    step self;
    pv_status status = begin(&self, rules, NULL, options, err);
    if (status == PV_OK)
        status = pv_step_descend(&self.training, model, sample, source, context, &self.made, err);
    return end(&self, status, out, report, err);
}

pv_status pv_shard_tally(const pv_model *model, const pv_rules *rules, const pv_data *data,
                         const pv_options *options, pv_result **out, pv_error *err) {
    step self;
    pv_status status = begin(&self, rules, data, options, err);
    if (status == PV_OK) status = pv_step_tally(&self.training, model, self.bytes, err);
    return end(&self, status, NULL, out, err);
}

pv_status pv_shards_finish(const pv_model *model, const pv_rules *rules, pv_text tally,
                           const pv_options *options, pv_model **out, pv_result **report,
                           pv_error *err) {
    step self;
    pv_status status = begin(&self, rules, NULL, options, err);
    if (status == PV_OK) status = pv_step_finish(&self.training, model, tally, &self.made, err);
    return end(&self, status, out, report, err);
}
