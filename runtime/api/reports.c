// The public calls that judge decisions: verify, eval and audit.
#include "runtime/api/call.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/certify/audit.h"
#include "runtime/certify/evaluation.h"
#include "runtime/decide/verify.h"
#include "runtime/objective/bounds.h"
#include "runtime/rules/order.h"

// The option "predictions", if it is given.
static pv_status read_predictions(pv_call *call, const pv_program *program,
                                  pv_verify_options *options, pv_error *err) {
    const pv_data *data = pv_call_data(call, &call->options->predictions);
    if (!data) return call->arena.failed ? pv_fail_memory(err) : PV_OK;
    pv_source *source;
    // With no options, since a prediction that is no label must never pass as skipped.
    PV_TRY(
        pv_data_open(data, "the prediction table", &(pv_read_options){.bare = true}, &source, err));
    pv_status status = pv_predictions_read(source, program, &call->job, &call->arena, options, err);
    if (status == PV_OK) status = pv_call_check_pairing(call, data, source, err);
    pv_source_free(source);
    return status;
}

static void tell_breaches(pv_call *call, const pv_program *program, const pv_verify_report *report,
                          bool of_predictions) {
    pv_call_tell_unlabelled(
        call, &(pv_decide_report){.rows = report->decisions.rows, .bad = report->decisions.bad});
    // Records may have gaps, but a check must not pass for want of anything to judge.
    bool lacks =
        report->unlabelled &&
        (of_predictions || report->unlabelled + report->decisions.bad == report->decisions.rows);
    if (report->unlabelled)
        pv_job_remark(&call->job, lacks ? PV_LEVEL_ERROR : PV_LEVEL_WARNING,
                      "%s had no %s to judge", pv_show_counted(report->unlabelled, "row").text,
                      of_predictions ? "prediction" : "label");
    const pv_statement *order = pv_order_find(program, PV_NONE);
    if (order)
        pv_job_remark(&call->job, PV_LEVEL_WARNING,
                      "%s, which is about a model, so `verify` does not judge it",
                      pv_order_name(program, order, &call->arena));
    call->report = pv_verify_report_json(program, report);
    call->result->unmet = report->breaches || lacks;
}

pv_status pv_rules_verify(const pv_rules *rules, const pv_data *data, const int32_t *labels,
                          size_t rows, const pv_options *options, pv_result **out, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    pv_call call;
    pv_verify_report report = {0};
    pv_status status = pv_call_begin(&call, data, options, err);
    pv_verify_options given = {labels, rows, "the label array",
                               .batch_size = call.options->train.batch_size};
    for (size_t row = 0; status == PV_OK && labels && row < rows; row++) {
        if (labels[row] < PV_OPEN || labels[row] >= (int32_t)pv_label_count(program))
            status =
                pv_fail(err, PV_ERROR_USAGE, "row %zu: %d is no outcome", row + 1, labels[row]);
    }
    if (status == PV_OK && !labels) status = read_predictions(&call, program, &given, err);
    pv_call_reads_program(&call, program);
    if (status == PV_OK) status = pv_call_open_rows(&call, PV_ROWS_OF_TEXT, err);
    given.listing = call.listing;
    given.measurement = &call.measurement;
    if (status == PV_OK) status = pv_verify(rules, call.source, &given, &call.job, &report, err);
    if (status == PV_OK) tell_breaches(&call, program, &report, given.predictions);
    pv_arena_free(&report.arena);
    return pv_call_end(&call, status, out, err);
}

static void tell_evaluation(pv_call *call, const pv_decider *decider, const pv_evaluation *found) {
    uint64_t unlabelled = found->decisions.rows - found->decisions.bad - found->judged;
    if (unlabelled)
        pv_job_remark(&call->job, PV_LEVEL_WARNING, "%s had no recorded label to judge",
                      pv_show_counted(unlabelled, "row").text);
    pv_call_tell_unlabelled(call, &found->decisions);
    call->result->unmet |= found->breaches || !found->expectations_met;
    call->report = pv_evaluation_json(decider, found);
}

pv_status pv_predictor_eval(const pv_predictor *predictor, const pv_data *data,
                            const pv_options *options, pv_result **out, pv_error *err) {
    pv_call call;
    pv_evaluation found = {0};
    pv_status status = pv_call_begin(&call, data, options, err);
    pv_decider decider;
    if (status == PV_OK) status = pv_call_decider_to_measure(&call, predictor, &decider, err);
    if (status == PV_OK) status = pv_evaluation_run(&decider, call.source, &call.job, &found, err);
    if (status == PV_OK) tell_evaluation(&call, &decider, &found);
    pv_evaluation_free(&found);
    return pv_call_end(&call, status, out, err);
}

static void tell_audit(pv_call *call, const pv_audit *audit) {
    call->result->rows = audit->rows;
    call->result->unmet = audit->breaches > 0;
    call->report = json_pack("{s:I, s:I, s:f, s:f, s:I}", "rows", (json_int_t)audit->rows, //
                             "breaches", (json_int_t)audit->breaches,                      //
                             "breach_upper", audit->upper, "delta", call->options->delta,  //
                             "independent_units", (json_int_t)audit->units);
}

static pv_status draw_sample(pv_call *call, const pv_decider *decider, pv_error *err) {
    const pv_options *options = call->options;
    size_t needed = pv_audit_size(options->bound, options->delta), drawn;
    size_t wanted = options->sample ? options->sample : needed;
    PV_TRY(pv_call_open_rows(call, PV_ROWS_OF_TEXT, err));
    if (options->output) PV_TRY(pv_audit_check_unanswered(options->output, &call->job, err));
    if (!call->listing.output)
        return pv_fail(err, PV_ERROR_USAGE, "with --json, the sample needs -o FILE");
    PV_TRY(pv_audit_sample(decider, call->source, wanted, options->train.fit.seed, &call->listing,
                           &call->job, &drawn, err));
    if (drawn < wanted)
        pv_job_remark(&call->job, PV_LEVEL_WARNING, "the data has only %s",
                      pv_show_counted(drawn, "output").text);
    if (pv_program_has_batch_rules(pv_rules_program(decider->rules)))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "batch rules tie rows together, so the bound will be on this file's outputs, "
                      "not on later batches");
    call->result->rows = drawn;
    call->report = json_pack("{s:I, s:n, s:n, s:f, s:I, s:f, s:f}", "rows", (json_int_t)drawn,
                             "breaches", "breach_upper", "breach_upper_at_best",
                             drawn ? pv_share_upper(0, drawn, options->delta) : 1, "rows_needed",
                             (json_int_t)needed, "bound", options->bound, "delta", options->delta);
    return PV_OK;
}

pv_status pv_predictor_audit(const pv_predictor *predictor, const pv_rules *trusted,
                             const pv_data *data, const pv_options *options, pv_result **out,
                             pv_error *err) {
    pv_call call;
    pv_audit audit;
    pv_status status = pv_call_begin(&call, data, options, err);
    pv_decider decider;
    if (status == PV_OK) status = pv_call_decider_to_measure(&call, predictor, &decider, err);
    if (status == PV_OK && !trusted) status = draw_sample(&call, &decider, err);
    if (status == PV_OK && trusted) {
        status = pv_audit_against(&decider, trusted, call.source, call.options->delta, &call.job,
                                  &audit, err);
        if (status == PV_OK) tell_audit(&call, &audit);
    }
    return pv_call_end(&call, status, out, err);
}

pv_status pv_data_audit(const pv_data *reviewed, const pv_options *options, pv_result **out,
                        pv_error *err) {
    pv_call call;
    pv_audit audit;
    pv_status status = pv_call_begin(&call, reviewed, options, err);
    if (status == PV_OK)
        status = pv_audit_reviewed(call.source, call.options->delta, &call.job, &audit, err);
    if (status == PV_OK) tell_audit(&call, &audit);
    return pv_call_end(&call, status, out, err);
}
