#include "compiler/prove/certificate.h"

#include "runtime/base/json.h"

pv_status pv_certificate_add_proofs(json_t *certificate, const pv_rules *rules, double time_limit,
                                    const pv_job *job, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    pv_prove_options options = {.time_limit = time_limit, .claims_only = true};
    pv_diagnostics findings = {0};
    pv_check_report report = {0};
    pv_status status =
        program->claim_count ? pv_check(rules, &options, job, &findings, &report, err) : PV_OK;
    if (status == PV_ERROR_MISSING) pv_job_remark(job, PV_LEVEL_WARNING, "%s", err->message);
    json_t *tests = json_array();
    for (size_t i = 0; i < program->claim_count; i++) {
        const pv_claim *claim = &program->claims[i];
        tests = pv_json_append(
            tests, json_pack("{s:o, s:o, s:s}", "title", pv_json_text(claim->title), "text",
                             pv_json_text(pv_place_text(program, claim->place)), "status",
                             pv_proof_name(status == PV_OK ? report.tests[i] : PV_NOT_PROVED)));
    }
    pv_check_report_free(&report);
    pv_diagnostics_free(&findings);
    if (json_object_set_new(certificate, "tests", tests) != 0) return pv_fail_memory(err);
    return status == PV_ERROR_MISSING ? PV_OK : status;
}
