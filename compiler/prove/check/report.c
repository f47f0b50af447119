// What `check` found, as JSON: its own report, and the part of a certificate that it proves.
#include "compiler/prove/prove.h"
#include "runtime/base/json.h"

bool pv_check_left_open(const pv_program *program, const pv_check_report *report) {
    bool open = report->total == PV_NOT_PROVED || report->orders_open || report->tables_open;
    for (size_t i = 0; i < program->claim_count; i++) open |= report->tests[i] == PV_NOT_PROVED;
    return open;
}

static json_t *rule_json(const pv_program *program, const pv_verify_report *data, size_t rule) {
    bool fires = pv_rule_has(program, rule, PV_STATEMENT_ROW);
    json_t *out = pv_json_set(json_object(), "rule", pv_json_string(program->rules[rule].name));
    out = pv_json_set(out, "fires", fires ? pv_json_count(data->fired[rule]) : json_null());
    return pv_json_set(out, "contradicts", pv_json_count(data->by_rule[rule]));
}

static json_t *add_data(json_t *out, const pv_program *program, const pv_verify_report *data) {
    json_t *rules = json_array();
    for (size_t rule = 0; rule < program->rule_count; rule++) {
        const pv_rule *each = &program->rules[rule];
        bool judged = false;
        for (size_t i = 0; i < each->statement_count; i++)
            judged |= !pv_statement_is_learnt(&program->statements[each->first_statement + i]);
        if (judged) rules = pv_json_append(rules, rule_json(program, data, rule));
    }
    const pv_decide_report *rows = &data->decisions;
    out = pv_json_set(out, "rows", pv_json_count(rows->rows));
    out = pv_json_set(out, "rows_bad", pv_json_count(rows->bad));
    out = pv_json_set(out, "rows_no_label", pv_json_count(rows->fallback + rows->none));
    out = pv_json_set(out, "rows_unlabelled", pv_json_count(data->unlabelled));
    return pv_json_set(out, "rules", rules);
}

json_t *pv_check_json(const pv_program *program, const pv_diagnostics *diagnostics,
                      const pv_check_report *report) {
    json_t *tests = json_array(), *colliding = json_array();
    for (size_t i = 0; program && i < program->claim_count; i++) {
        json_t *test = pv_json_set(json_object(), "title", pv_json_text(program->claims[i].title));
        test = pv_json_set(test, "status", json_string(pv_proof_name(report->tests[i])));
        tests = pv_json_append(tests, test);
    }
    for (size_t rule = 0; program && rule < program->rule_count; rule++) {
        if (report->colliding[rule])
            colliding = pv_json_append(colliding, pv_json_string(program->rules[rule].name));
    }
    json_t *out = pv_json_set(json_object(), "diagnostics", pv_diagnostics_json(diagnostics));
    out = pv_json_set(out, "total",
                      json_string(pv_proof_name(program ? report->total : PV_NOT_PROVED)));
    out = pv_json_set(out, "colliding", colliding);
    out = pv_json_set(out, "tests", tests);
    if (!program) return out;
    if (json_array_size(report->orders))
        out = pv_json_set(out, "orders", json_incref(report->orders));
    if (report->tables) out = pv_json_set(out, "tables", json_incref(report->tables));
    out = pv_json_set(out, "undecided", pv_json_count(report->undecided));
    return report->has_data ? add_data(out, program, &report->data) : out;
}

void pv_check_report_free(pv_check_report *report) {
    json_decref(report->orders);
    json_decref(report->tables);
    pv_arena_free(&report->data.arena);
    pv_arena_free(&report->arena);
}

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
    if (json_object_set_new(certificate, "tests", tests) != 0 ||
        json_object_set_new(certificate, "params", pv_params_json(&program->sources)) != 0)
        return pv_fail_memory(err);
    return status == PV_ERROR_MISSING ? PV_OK : status;
}
