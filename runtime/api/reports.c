// The public calls that judge or explain decisions.
#include "runtime/api/call.h"
#include "runtime/certify/evaluation.h"
#include "runtime/decide/explain.h"
#include "runtime/decide/verify.h"

static pv_status verify(pv_call *call, const pv_rules *rules, const int32_t *labels, size_t rows,
                        pv_error *err) {
    for (size_t row = 0; labels && row < rows; row++) {
        if (labels[row] < PV_INFEASIBLE || labels[row] >= (int32_t)pv_rules_label_count(rules))
            return pv_fail(err, PV_ERROR_USAGE, "row %zu: %d is no outcome", row + 1, labels[row]);
    }
    pv_verify_options options = {.predictions = labels,
                                 .prediction_count = rows,
                                 .predictions_name = "the label array",
                                 .batch_size = call->options->train.batch_size};
    pv_verify_report report;
    PV_TRY(pv_output_open_memory(&call->result->bytes, &options.listing, err));
    pv_status status = pv_verify(rules, call->source, &options, &call->job, &report, err);
    if (status == PV_OK) call->report = pv_verify_report_json(pv_rules_program(rules), &report);
    call->result->rows = report.decisions.rows;
    call->result->unmet = report.breaches > 0;
    pv_arena_free(&report.arena);
    pv_output_free(options.listing);
    return status;
}

pv_status pv_rules_verify(const pv_rules *rules, const pv_data *data, const int32_t *labels,
                          size_t rows, const pv_options *options, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = verify(&call, rules, labels, rows, err);
    return pv_call_end(&call, status, out, err);
}

pv_status pv_predictor_explain(const pv_predictor *predictor, const pv_data *data, uint64_t row,
                               const pv_options *options, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    pv_decider decider = pv_call_decider(&call, predictor);
    if (status == PV_OK && row == 0) status = pv_fail(err, PV_ERROR_USAGE, "rows count from 1");
    if (status == PV_OK)
        status = pv_explain(&decider, call.source, row, &call.job, &call.report, err);
    return pv_call_end(&call, status, out, err);
}

pv_status pv_rules_explain(const pv_rules *rules, const pv_data *data, uint64_t row,
                           const pv_options *options, pv_result **out, pv_error *err) {
    return pv_predictor_explain(&(pv_predictor){.rules = rules}, data, row, options, out, err);
}

static pv_status evaluate(pv_call *call, const pv_predictor *predictor, pv_error *err) {
    pv_decider decider = pv_call_decider(call, predictor);
    pv_evaluation evaluation;
    pv_status status = pv_evaluation_run(&decider, call->source, &call->job, &evaluation, err);
    if (status == PV_OK) {
        call->report = pv_evaluation_json(&decider, &evaluation);
        call->result->rows = evaluation.decisions.rows;
        call->result->unmet = !evaluation.expectations_met || evaluation.decisions.none ||
                              evaluation.decisions.infeasible;
    }
    pv_evaluation_free(&evaluation);
    return status;
}

pv_status pv_predictor_eval(const pv_predictor *predictor, const pv_data *data,
                            const pv_options *options, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = evaluate(&call, predictor, err);
    return pv_call_end(&call, status, out, err);
}
