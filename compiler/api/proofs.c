// The public calls that need the prover.
#include <proviso/compiler.h>

#include "compiler/prove/prove.h"
#include "runtime/api/call.h"
#include "runtime/certify/certify.h"

static pv_status check(pv_call *call, const pv_rules *rules, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    pv_prove_options options = {.time_limit = call->options->train.time_limit,
                                .data = call->source};
    pv_diagnostics findings = {0};
    pv_check_report report;
    pv_status status = pv_check(rules, &options, &call->job, &findings, &report, err);
    if (status == PV_OK) {
        call->report = pv_check_json(program, &findings, &report);
        call->result->unmet =
            findings.error_count || (call->options->strict && pv_check_left_open(program, &report));
        pv_diagnostics_render(&findings, false, &call->result->bytes);
    }
    pv_check_report_free(&report);
    pv_diagnostics_free(&findings);
    return status;
}

pv_status pv_rules_check(const pv_rules *rules, const pv_data *data, const pv_options *options,
                         pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = check(&call, rules, err);
    return pv_call_end(&call, status, out, err);
}

static pv_status certify(pv_call *call, const pv_predictor *predictor, pv_error *err) {
    pv_decider decider = pv_call_decider(call, predictor);
    double delta = call->options->delta > 0 ? call->options->delta : PV_DEFAULT_DELTA;
    PV_TRY(pv_certify(&decider, call->source, delta, &call->job, &call->report,
                      &call->result->unmet, err));
    PV_TRY(pv_certificate_add_proofs(call->report, decider.rules, decider.time_limit, &call->job,
                                     err));
    pv_certificate_page(call->report, &call->result->bytes);
    return PV_OK;
}

pv_status pv_predictor_certify(const pv_predictor *predictor, const pv_data *data,
                               const pv_options *options, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = certify(&call, predictor, err);
    return pv_call_end(&call, status, out, err);
}
