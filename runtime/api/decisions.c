// The public calls that decide or explain rows.
#include "runtime/api/gather.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/decide/explain.h"
#include "runtime/decide/lines.h"
#include "runtime/decide/whole.h"
#include "runtime/rules/order.h"

pv_prediction_columns pv_call_columns(const pv_call *call) {
    const pv_options *options = call->options;
    return (pv_prediction_columns){options->proba,
                                   options->why,
                                   options->reasons,
                                   options->against,
                                   options->keep,
                                   options->keep_count,
                                   .total_score = options->json};
}

void pv_call_tell_unlabelled(pv_call *call, const pv_decide_report *report) {
    uint64_t unmet = report->none + report->infeasible + report->open;
    call->result->rows = report->rows;
    call->result->unmet |= unmet || report->conflicts;
    if (report->bad)
        pv_job_remark(&call->job, PV_LEVEL_WARNING, "skipped %s",
                      pv_show_counted(report->bad, "bad row").text);
    if (!unmet) return;
    pv_job_remark(&call->job, PV_LEVEL_ERROR, "%s got no label (the first is row %s): %s%s%s%s%s",
                  pv_show_counted(unmet, "row").text, pv_show_count(report->first_unmet).text,
                  report->none ? "the rules allow none, and there is no `fallback`" : "",
                  report->none && report->infeasible ? "; or " : "",
                  report->infeasible ? "no labelling obeys the rules" : "",
                  report->open && report->open < unmet ? "; or " : "",
                  report->open ? "the rules leave several open, and there is no model to choose"
                               : "");
}

static void tell_what_masks_lack(pv_call *call, const pv_program *program) {
    if (pv_program_has_batch_rules(program) || pv_program_has_expectations(program))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "masks hold only the row rules, not the file's batch or statistical ones");
    if (pv_program_has_costs(program) || pv_program_has(program, PV_STATEMENT_AVOID))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "masks say what is allowed, and nothing of what is avoided or what it costs");
    if (pv_order_find(program, PV_NONE))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "masks alone do not keep the label's order; only a trained model does");
}

pv_status pv_call_open_ledger(pv_call *call, pv_decider *decider, pv_ledger *ledger,
                              pv_error *err) {
    *ledger = (pv_ledger){call->options->ledger, .id = call->options->id};
    if (!ledger->path && !ledger->id) return PV_OK;
    if (!ledger->path || !ledger->id)
        return pv_fail(err, PV_ERROR_USAGE,
                       "--ledger FILE goes with --id COLUMN, the column that tells rows apart");
    if (decider->batch_size)
        return pv_fail(err, PV_ERROR_USAGE,
                       "with --ledger all rows are one batch, so it takes no --batch-size");
    if (decider->by_rules)
        return pv_fail(err, PV_ERROR_USAGE, "--ledger needs a model, or --scores FILE");
    pv_call_reads_file(call, ledger->path);
    decider->ledger = ledger;
    return pv_ledger_prepare(ledger, decider->rules, &call->job, err);
}

static bool writes_rows(const pv_call *call) {
    return call->options->output || call->options->json;
}

static pv_status give_masks(pv_call *call, const pv_rules *rules, pv_error *err) {
    pv_decide_report report;
    pv_call_reads_program(call, pv_rules_program(rules));
    PV_TRY(pv_rules_vouch(rules, &call->job, err));
    if (writes_rows(call)) {
        PV_TRY(pv_call_open_rows(call, PV_ROWS_OF_MASKS, err));
        PV_TRY(pv_masks_write(rules, call->source, call->listing, &call->job, &report, err));
    } else {
        PV_TRY(pv_call_gather(call, &(pv_decider){.rules = rules}, &report, err));
    }
    tell_what_masks_lack(call, pv_rules_program(rules));
    pv_call_tell_unlabelled(call, &report);
    call->report = pv_masks_report_json(rules, &report);
    return PV_OK;
}

static void tell_of_unused_features(pv_call *call, const pv_program *program) {
    for (size_t i = 0; i < program->feature_count; i++) {
        if (program->features[i].node == PV_NONE) continue;
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "the `feature` lines are unused here: only a model from `train` sees them");
        return;
    }
}

static pv_status give_labels(pv_call *call, pv_decider decider, pv_error *err) {
    pv_ledger ledger;
    pv_decide_report report;
    PV_TRY(pv_rules_vouch(decider.rules, &call->job, err));
    PV_TRY(pv_call_open_ledger(call, &decider, &ledger, err));
    if (writes_rows(call)) {
        pv_prediction_columns columns = pv_call_columns(call);
        PV_TRY(pv_call_open_rows(call, PV_ROWS_OF_PREDICTIONS, err));
        PV_TRY(pv_predictions_write(&decider, call->source, &columns, call->listing, &call->job,
                                    &report, err));
    } else {
        PV_TRY(pv_call_gather(call, &decider, &report, err));
    }
    if (decider.scores.values && !decider.model)
        tell_of_unused_features(call, pv_rules_program(decider.rules));
    pv_call_tell_unlabelled(call, &report);
    call->report = pv_decide_report_json(&report);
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
                        .started = call->options->started ? call->options->started : pv_now(),
                        .fixed = call->options->fixed};
}

static pv_status refuse_without_scores(const pv_program *program, pv_error *err) {
    PV_TRY(pv_refuse_batch_rules(
        program, "needs scores to say which rows give way; give a model, or --scores FILE", err));
    return pv_order_refuse(program, "only a trained model keeps", err);
}

pv_status pv_call_prepare_predicting(pv_call *call, const pv_predictor *predictor, pv_decider *out,
                                     pv_error *err) {
    *out = pv_call_decider(call, predictor);
    PV_TRY(pv_call_admit(call, predictor, PV_TO_DECIDE, err));
    PV_TRY(pv_call_read_scores(call, out, err));
    if (!out->model) out->measurement = &call->measurement;
    out->by_rules = !pv_decider_has_scores(out);
    return out->by_rules ? refuse_without_scores(pv_rules_program(out->rules), err) : PV_OK;
}

pv_status pv_predictor_predict(const pv_predictor *predictor, const pv_data *data,
                               const pv_options *options, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    pv_decider decider;
    if (status == PV_OK) status = pv_call_prepare_predicting(&call, predictor, &decider, err);
    if (status == PV_OK) status = give_labels(&call, decider, err);
    return pv_call_end(&call, status, out, err);
}

pv_status pv_rules_predict(const pv_rules *rules, const pv_data *data, const pv_options *options,
                           pv_result **out, pv_error *err) {
    return pv_predictor_predict(&(pv_predictor){.rules = rules}, data, options, out, err);
}

pv_status pv_rules_mask(const pv_rules *rules, const pv_data *data, const pv_options *options,
                        pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = give_masks(&call, rules, err);
    return pv_call_end(&call, status, out, err);
}

static pv_status enforce(pv_call *call, const pv_rules *rules, const double *scores, size_t rows,
                         size_t labels, pv_error *err) {
    pv_decider decider = pv_call_decider(call, &(pv_predictor){.rules = rules});
    bool has_option = !scores && pv_options_given(call->options, "scores");
    if (!has_option && !scores && !labels)
        return pv_fail(err, PV_ERROR_USAGE, "`enforce` needs the model's scores: --scores FILE");
    PV_TRY(has_option ? pv_call_read_scores(call, &decider, err)
                      : pv_call_take_scores(call, scores, rows, labels, &decider, err));
    decider.measurement = &call->measurement;
    return give_labels(call, decider, err);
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
    PV_TRY(pv_call_read_scores(call, &decider, err));
    PV_TRY(pv_explain(&decider, call->source, row, &call->job, &call->report, err));
    if (!pv_decider_has_scores(&decider) &&
        pv_program_has_batch_rules(pv_rules_program(decider.rules)))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "what batch rules do depends on scores: give a model, or --scores FILE");
    pv_shown status = pv_json_shown(call->report, "status");
    bool crowded_out = !strcmp(status.text, "fallback") &&
                       json_array_size(json_object_get(call->report, "moved_by"));
    call->result->unmet =
        crowded_out || !strcmp(status.text, "none") || !strcmp(status.text, "infeasible");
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
