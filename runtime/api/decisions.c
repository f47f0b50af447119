// The public calls that decide or explain rows.
#include "runtime/api/call.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/decide/explain.h"
#include "runtime/decide/lines.h"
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
    const char *causes[] = {
        report->none ? "the rules allow none, and there is no `fallback`" : NULL,
        report->infeasible > report->withheld ? "no labelling obeys the rules" : NULL,
        report->withheld ? "an earlier decision cannot stand" : NULL,
        report->open ? "the rules leave several open, and there is no model to choose" : NULL};
    char text[256] = "";
    for (size_t i = 0, size = 0; i < PV_COUNT(causes); i++)
        if (causes[i])
            size += (size_t)snprintf(text + size, sizeof text - size, "%s%s", size ? "; or " : "",
                                     causes[i]);
    pv_job_remark(&call->job, PV_LEVEL_ERROR, "%s got no label (the first is row %s): %s",
                  pv_show_counted(unmet, "row").text, pv_show_count(report->first_unmet).text,
                  text);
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

const pv_feature *pv_first_derived_feature(const pv_program *program) {
    for (size_t i = 0; i < program->feature_count; i++)
        if (program->features[i].node != PV_NONE) return &program->features[i];
    return NULL;
}

static pv_status give_labels(pv_call *call, pv_decider decider, pv_error *err) {
    pv_ledger ledger;
    pv_decide_report report;
    // A model's statistical rules were judged when it was trained.
    if (!decider.model) decider.measurement = &call->measurement;
    PV_TRY(pv_call_open_ledger(call, PV_TO_DECIDE, &decider, &ledger, err));
    if (writes_rows(call)) {
        pv_prediction_columns columns = pv_call_columns(call);
        PV_TRY(pv_call_open_rows(call, PV_ROWS_OF_PREDICTIONS, err));
        PV_TRY(pv_predictions_write(&decider, call->source, &columns, call->listing, &call->job,
                                    &report, err));
    } else {
        PV_TRY(pv_call_gather(call, &decider, &report, err));
    }
    if (decider.scores.values && !decider.model &&
        pv_first_derived_feature(pv_rules_program(decider.rules)))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "the `feature` lines are unused here: only a model from `train` sees them");
    pv_call_tell_unlabelled(call, &report);
    call->report = pv_decide_report_json(&report);
    return PV_OK;
}

pv_status pv_predictor_predict(const pv_predictor *predictor, const pv_data *data,
                               const pv_options *options, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    pv_decider decider;
    if (status == PV_OK) status = pv_call_prepare(&call, predictor, PV_TO_DECIDE, &decider, err);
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
    PV_TRY(pv_rules_vouch(rules, &call->job, err));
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
    pv_decider decider;
    PV_TRY(pv_call_prepare(call, predictor, PV_TO_EXPLAIN, &decider, err));
    if (!row) row = call->options->row;
    if (!row)
        return pv_fail(err, PV_ERROR_USAGE, "say which row to explain: --row N; rows count from 1");
    pv_ledger ledger;
    PV_TRY(pv_call_open_ledger(call, PV_TO_EXPLAIN, &decider, &ledger, err));
    PV_TRY(pv_explain(&decider, call->source, row, &call->job, &call->report, err));
    if (!pv_decider_has_scores(&decider) &&
        pv_program_has_batch_rules(pv_rules_program(decider.rules)))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "what batch rules do depends on scores: give a model, or --scores FILE");
    pv_shown status = pv_json_shown(call->report, "status");
    bool crowded_out = !strcmp(status.text, "fallback") &&
                       json_array_size(json_object_get(call->report, "moved_by")) &&
                       json_is_null(json_object_get(call->report, "earlier"));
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
