// The public calls that decide rows, and the sink that gathers their arrays.
#include <math.h>

#include "runtime/api/call.h"
#include "runtime/base/memory.h"
#include "runtime/decide/masks.h"
#include "runtime/objective/loss.h"

typedef struct gatherer {
    const pv_options *options;
    size_t labels;
    pv_result *all;
    pv_result **parts; // for each worker, what it has not yet committed
} gatherer;

static void add_probabilities(const gatherer *self, const pv_decisions *tile, pv_buffer *out) {
    size_t labels = self->labels, size = tile->count * labels * sizeof(double);
    double *rows = (void *)pv_buffer_room(out, size);
    if (!rows) return;
    for (size_t row = 0; row < tile->count; row++) {
        pv_choose_probabilities(tile->scores + row * labels,
                                tile->masks + row * pv_mask_words(labels), labels,
                                rows + row * labels);
    }
    out->size += size;
}

static pv_status gather(void *context, size_t worker, const pv_decisions *tile, pv_error *err) {
    (void)err;
    const gatherer *self = context;
    pv_result *part = self->parts[worker];
    size_t size = tile->count * sizeof(int32_t);
    if (!tile->labels || self->options->why)
        pv_buffer_add(&part->masks, tile->masks, size * pv_mask_words(self->labels));
    if (!tile->labels) return PV_OK;
    pv_buffer_add(&part->labels, tile->labels, size);
    if (self->options->why) pv_buffer_add(&part->preferred, tile->preferred, size);
    if (self->options->proba) add_probabilities(self, tile, &part->probabilities);
    return PV_OK;
}

static bool move(pv_buffer *from, pv_buffer *to) {
    if (from->size) pv_buffer_add(to, from->data, from->size);
    bool moved = !from->failed && !to->failed;
    pv_buffer_clear(from);
    return moved;
}

static pv_status commit(void *context, size_t worker, pv_error *err) {
    const gatherer *self = context;
    pv_result *part = self->parts[worker], *all = self->all;
    bool moved = move(&part->masks, &all->masks) && move(&part->labels, &all->labels) &&
                 move(&part->preferred, &all->preferred) &&
                 move(&part->probabilities, &all->probabilities);
    return moved ? PV_OK : pv_fail_memory(err);
}

static pv_status decide(pv_call *call, const pv_decider *decider, pv_error *err) {
    const pv_program *program = pv_rules_program(decider->rules);
    const pv_options *options = call->options;
    size_t workers = pv_pool_size(call->job.pool);
    bool scored = pv_decider_has_scores(decider);
    pv_fields fields = pv_decide_fields(program);
    gatherer self = {options, pv_label_count(program), call->result,
                     PV_NEW(&fields.arena, pv_result *, workers)};
    for (size_t i = 0; self.parts && i < workers; i++)
        fields.arena.failed |= !(self.parts[i] = pv_alloc(1, sizeof(pv_result)));
    pv_sink sink = {.work = gather, .commit = commit, .context = &self};
    if (scored && options->proba) sink.wants |= PV_WANT_SCORES;
    if (scored && options->why) sink.wants |= PV_WANT_PREFERRED;
    pv_decide_report report;
    pv_status status = fields.arena.failed ? pv_fail_memory(err)
                                           : pv_decide(decider, call->source, &fields, &sink,
                                                       &call->job, &report, err);
    for (size_t i = 0; self.parts && i < workers; i++) pv_result_free(self.parts[i]);
    pv_fields_free(&fields);
    PV_TRY(status);
    call->result->rows = report.rows;
    call->result->unmet = report.none || report.infeasible;
    // Unless it is asked for scores, a model makes none for the rows that the rules determine.
    if (decider->model && !sink.wants && !pv_program_has_batch_rules(program))
        report.total_score = NAN;
    call->report =
        scored ? pv_decide_report_json(&report) : pv_masks_report_json(decider->rules, &report);
    return PV_OK;
}

pv_status pv_predictor_predict(const pv_predictor *predictor, const pv_data *data,
                               const pv_options *options, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    pv_decider decider = pv_call_decider(&call, predictor);
    if (status == PV_OK) status = decide(&call, &decider, err);
    return pv_call_end(&call, status, out, err);
}

pv_status pv_rules_mask(const pv_rules *rules, const pv_data *data, const pv_options *options,
                        pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = decide(&call, &(pv_decider){.rules = rules}, err);
    return pv_call_end(&call, status, out, err);
}

pv_status pv_rules_enforce(const pv_rules *rules, const pv_data *data, const double *scores,
                           size_t rows, size_t labels, const pv_options *options, pv_result **out,
                           pv_error *err) {
    static const double no_scores[1];
    *out = NULL;
    if (labels != pv_rules_label_count(rules)) {
        return pv_fail(err, PV_ERROR_USAGE, "the scores are for %zu labels, but the rules have %zu",
                       labels, pv_rules_label_count(rules));
    }
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    pv_decider decider = pv_call_decider(&call, &(pv_predictor){.rules = rules});
    decider.scores = (pv_scores){scores ? scores : no_scores, scores ? rows : 0,
                                 (pv_score_kind)call.options->scores_are, "the score array"};
    if (status == PV_OK) status = decide(&call, &decider, err);
    return pv_call_end(&call, status, out, err);
}
