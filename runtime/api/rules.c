// The public calls that describe rules.
#include "runtime/api/call.h"
#include "runtime/rules/codec.h"
#include "runtime/rules/describe.h"

size_t pv_rules_label_count(const pv_rules *rules) {
    return pv_label_count(pv_rules_program(rules));
}

size_t pv_rules_mask_words(const pv_rules *rules) {
    return pv_mask_words(pv_rules_label_count(rules));
}

pv_text pv_rules_outcome_text(const pv_rules *rules, int32_t outcome) {
    if (outcome >= (int32_t)pv_rules_label_count(rules)) return (pv_text){0};
    return pv_outcome_text(pv_rules_program(rules), outcome);
}

pv_status pv_rules_info(const pv_rules *rules, pv_result **out, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    pv_call call;
    pv_status status = pv_call_begin(&call, NULL, NULL, err);
    if (status == PV_OK) {
        call.report = pv_program_json(program);
        pv_program_encode(program, &call.result->bytes);
    }
    return pv_call_end(&call, status, out, err);
}
