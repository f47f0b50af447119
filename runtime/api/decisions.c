// The public calls that decide or explain rows, and the sink that gathers their arrays.
#include "runtime/api/call.h"
#include "runtime/base/json.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/decide/explain.h"
#include "runtime/objective/loss.h"
#include "runtime/rules/order.h"

static const char outside_scores[] =
    "cannot be promised of another model's scores; `train` makes a model that keeps it";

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

static pv_status gather_arrays(pv_call *call, const pv_decider *decider, pv_decide_report *report,
                               pv_error *err) {
    const pv_program *program = pv_rules_program(decider->rules);
    const pv_options *options = call->options;
    size_t workers = pv_pool_size(call->job.pool);
    bool scored = pv_decider_has_scores(decider);
    if (scored && options->keep_count)
        return pv_fail(err, PV_ERROR_USAGE,
                       "--keep copies columns to a file, so it needs --output");
    pv_fields fields = pv_decide_fields(program);
    gatherer self = {options, pv_label_count(program), call->result,
                     PV_NEW(&fields.arena, pv_result *, workers)};
    for (size_t i = 0; self.parts && i < workers; i++)
        fields.arena.failed |= !(self.parts[i] = pv_alloc(1, sizeof(pv_result)));
    pv_sink sink = {.work = gather, .commit = commit, .context = &self};
    if (scored && options->proba) sink.wants |= PV_WANT_SCORES;
    if (scored && options->why) sink.wants |= PV_WANT_PREFERRED;
    pv_status status = fields.arena.failed ? pv_fail_memory(err)
                                           : pv_decide(decider, call->source, &fields, &sink,
                                                       &call->job, report, err);
    for (size_t i = 0; self.parts && i < workers; i++) pv_result_free(self.parts[i]);
    pv_fields_free(&fields);
    return status;
}

static pv_status write_rows(pv_call *call, const pv_decider *decider, pv_decide_report *report,
                            pv_error *err) {
    const pv_options *options = call->options;
    PV_TRY(pv_call_open_rows(call, !pv_decider_has_scores(decider), err));
    if (pv_decider_has_scores(decider)) {
        pv_prediction_columns columns = {options->proba, options->why, options->keep,
                                         options->keep_count, .total_score = options->json};
        return pv_predictions_write(decider, call->source, &columns, call->listing, &call->job,
                                    report, err);
    }
    return pv_masks_write(decider->rules, call->source, call->listing, &call->job, report, err);
}

void pv_call_tell_unlabelled(pv_call *call, const pv_decide_report *report) {
    call->result->rows = report->rows;
    if (report->bad)
        pv_job_remark(&call->job, PV_LEVEL_WARNING, "skipped %s",
                      pv_show_counted(report->bad, "bad row").text);
    if (!report->none && !report->infeasible) return;
    call->result->unmet = true;
    pv_job_remark(&call->job, PV_LEVEL_ERROR, "%s got no label (the first is row %s): %s%s%s",
                  pv_show_counted(report->none + report->infeasible, "row").text,
                  pv_show_count(report->first_unmet).text,
                  report->none ? "the rules allow none, and there is no `fallback`" : "",
                  report->none && report->infeasible ? "; or " : "",
                  report->infeasible ? "no labelling obeys the rules" : "");
}

static pv_status decide(pv_call *call, const pv_decider *decider, pv_error *err) {
    const pv_program *program = pv_rules_program(decider->rules);
    const pv_options *options = call->options;
    bool scored = pv_decider_has_scores(decider);
    pv_decide_report report;
    PV_TRY(pv_rules_vouch(decider->rules, &call->job, err));
    if (options->output || options->json)
        PV_TRY(write_rows(call, decider, &report, err));
    else
        PV_TRY(gather_arrays(call, decider, &report, err));
    if (!scored && (pv_program_has_batch_rules(program) || pv_program_has_expectations(program)))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "masks hold only the row rules, not the file's batch or statistical ones");
    if (!scored && pv_order_find(program, PV_NONE))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "masks alone do not keep the label's order; only a trained model does");
    pv_call_tell_unlabelled(call, &report);
    call->report =
        scored ? pv_decide_report_json(&report) : pv_masks_report_json(decider->rules, &report);
    return PV_OK;
}

pv_decider pv_call_decider(pv_call *call, const pv_predictor *predictor) {
    pv_call_reads_program(call, pv_rules_program(predictor->rules));
    if (predictor->model) pv_call_reads_program(call, pv_model_program(predictor->model));
    return (pv_decider){.rules = predictor->rules,
                        .model = predictor->model,
                        .former_rules = predictor->former_rules,
                        .allow_looser = call->options->allow_looser,
                        .repair = (pv_repair)call->options->repair,
                        .batch_size = call->options->train.batch_size,
                        .time_limit = call->options->train.time_limit,
                        .fixed = call->options->fixed};
}

static pv_scores_request scores_request(pv_call *call, const pv_rules *rules) {
    const pv_options *options = call->options;
    return (pv_scores_request){&pv_rules_program(rules)->label,
                               options->classes,
                               options->class_count,
                               pv_options_given(options, "scores-are") ? &options->scores_are
                                                                       : NULL,
                               &call->job,
                               &call->arena};
}

// Whether what was taken for its names is a first row of scores: numbers, not all of them whole.
static bool lacks_header(const pv_source *source) {
    bool fractional = false;
    for (size_t i = 0; i < pv_source_column_count(source); i++) {
        const char *name = pv_source_column_name(source, i);
        char *end;
        pv_parse_double(name, &end);
        if (*end) return false;
        fractional |= strpbrk(name, ".eE") != NULL;
    }
    return fractional;
}

// The option "scores", if it is given. The options that describe the data do not apply to them.
static pv_status read_scores(pv_call *call, pv_decider *decider, pv_error *err) {
    const pv_data *data = pv_call_data(call, &call->options->scores);
    if (!data) return call->arena.failed ? pv_fail_memory(err) : PV_OK;
    pv_read_options read = {.skip_bad_rows = call->options->read.skip_bad_rows, .bare = true};
    pv_scores_request request = scores_request(call, decider->rules);
    pv_source *source;
    PV_TRY(data->path_count == 1 ? pv_source_open_as(data->paths[0], "scores", &read, &source, err)
                                 : pv_data_open(data, "the score table", &read, &source, err));
    if (request.class_count && data->path_count && pv_data_can_be_reread(data) &&
        lacks_header(source)) {
        pv_source_free(source);
        read.columns = "0";
        for (size_t i = 1; read.columns && i < request.class_count; i++)
            read.columns = pv_arena_printf(&call->arena, "%s,%zu", read.columns, i);
        if (!read.columns) return pv_fail_memory(err);
        PV_TRY(pv_data_open(data, NULL, &read, &source, err));
    }
    pv_status status = pv_scores_read(&request, source, &decider->scores, err);
    if (status == PV_OK) status = pv_call_check_pairing(call, data, source, err);
    pv_source_free(source);
    return status;
}

pv_status pv_predictor_predict(const pv_predictor *predictor, const pv_data *data,
                               const pv_options *options, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    pv_decider decider = pv_call_decider(&call, predictor);
    if (status == PV_OK) status = pv_call_admit(&call, predictor, PV_TO_DECIDE, err);
    if (status == PV_OK) status = decide(&call, &decider, err);
    return pv_call_end(&call, status, out, err);
}

pv_status pv_rules_mask(const pv_rules *rules, const pv_data *data, const pv_options *options,
                        pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    pv_call_reads_program(&call, pv_rules_program(rules));
    if (status == PV_OK) status = decide(&call, &(pv_decider){.rules = rules}, err);
    return pv_call_end(&call, status, out, err);
}

static pv_status enforce(pv_call *call, const pv_rules *rules, const double *scores, size_t rows,
                         size_t labels, pv_error *err) {
    static const double no_scores[1];
    PV_TRY(pv_order_refuse(pv_rules_program(rules), outside_scores, err));
    pv_decider decider = pv_call_decider(call, &(pv_predictor){.rules = rules});
    decider.measurement = &call->measurement;
    if (!scores && pv_options_given(call->options, "scores")) {
        PV_TRY(read_scores(call, &decider, err));
    } else if (!scores && !labels) {
        return pv_fail(err, PV_ERROR_USAGE, "`enforce` needs the model's scores: --scores FILE");
    } else {
        pv_scores_request request = scores_request(call, rules);
        PV_TRY(pv_scores_take(&request, "the score array", scores ? scores : no_scores,
                              scores ? rows : 0, labels, &decider.scores, err));
    }
    return decide(call, &decider, err);
}

pv_status pv_rules_enforce(const pv_rules *rules, const pv_data *data, const double *scores,
                           size_t rows, size_t labels, const pv_options *options, pv_result **out,
                           pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = enforce(&call, rules, scores, rows, labels, err);
    return pv_call_end(&call, status, out, err);
}

static pv_status explain(pv_call *call, const pv_predictor *predictor, uint64_t row,
                         pv_error *err) {
    pv_decider decider = pv_call_decider(call, predictor);
    PV_TRY(pv_call_admit(call, predictor, PV_TO_EXPLAIN, err));
    if (!row) row = call->options->row;
    if (!row)
        return pv_fail(err, PV_ERROR_USAGE, "say which row to explain: --row N; rows count from 1");
    if (!decider.model) PV_TRY(read_scores(call, &decider, err));
    if (decider.scores.values)
        PV_TRY(pv_order_refuse(pv_rules_program(decider.rules), outside_scores, err));
    PV_TRY(pv_explain(&decider, call->source, row, &call->job, &call->report, err));
    if (!pv_decider_has_scores(&decider) &&
        pv_program_has_batch_rules(pv_rules_program(decider.rules)))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "what batch rules do depends on scores: give a model, or --scores FILE");
    pv_shown status = pv_json_shown(call->report, "status");
    call->result->unmet = !strcmp(status.text, "none") || !strcmp(status.text, "infeasible");
    return PV_OK;
}

pv_status pv_predictor_explain(const pv_predictor *predictor, const pv_data *data, uint64_t row,
                               const pv_options *options, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = explain(&call, predictor, row, err);
    return pv_call_end(&call, status, out, err);
}

pv_status pv_rules_explain(const pv_rules *rules, const pv_data *data, uint64_t row,
                           const pv_options *options, pv_result **out, pv_error *err) {
    return pv_predictor_explain(&(pv_predictor){.rules = rules}, data, row, options, out, err);
}
