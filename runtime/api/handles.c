// The public calls that make and describe rules, models and predictors.
#include "runtime/api/call.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"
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

pv_status pv_model_from_bytes(const void *bytes, size_t size, pv_model **out, pv_error *err) {
    return pv_model_decode("the model", (pv_text){bytes, size}, out, err);
}

pv_status pv_model_info(const pv_model *model, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, NULL, NULL, err);
    if (status == PV_OK) status = pv_model_encode(model, &call.result->bytes, err);
    call.report = json_deep_copy(pv_model_record(model));
    return pv_call_end(&call, status, out, err);
}

static pv_status make_predictor(pv_predictor predictor, pv_predictor **out, pv_error *err) {
    *out = NULL;
    PV_TRY(pv_model_check_labels(predictor.model, pv_rules_program(predictor.rules), err));
    if (!(*out = pv_alloc(1, sizeof predictor))) return pv_fail_memory(err);
    **out = predictor;
    return PV_OK;
}

pv_status pv_predictor_new(const pv_model *model, const pv_rules *rules, pv_predictor **out,
                           pv_error *err) {
    if (!rules) {
        pv_rules *own;
        *out = NULL;
        PV_TRY(pv_model_rules(model, &own, err));
        pv_status status = make_predictor((pv_predictor){model, own, .own_rules = own}, out, err);
        if (status != PV_OK) pv_rules_free(own);
        return status;
    }
    pv_fingerprint wanted = pv_program_fingerprint(pv_model_program(model));
    pv_fingerprint given = pv_program_fingerprint(pv_rules_program(rules));
    if (strcmp(wanted.text, given.text) == 0)
        return make_predictor((pv_predictor){model, rules, .former_rules = NULL}, out, err);
    *out = NULL;
    return pv_fail(err, PV_ERROR_USAGE,
                   "the model was trained under rules with fingerprint %.12s, but these have "
                   "%.12s; `proviso compile MODEL` writes its own",
                   wanted.text, given.text);
}

pv_status pv_predictor_with_rules(const pv_predictor *predictor, const pv_rules *newer,
                                  pv_predictor **out, pv_error *err) {
    const pv_rules *own = predictor->former_rules ? predictor->former_rules : predictor->rules;
    return make_predictor((pv_predictor){predictor->model, newer, .former_rules = own}, out, err);
}

const pv_rules *pv_predictor_rules(const pv_predictor *predictor) {
    return predictor->rules;
}

void pv_predictor_free(pv_predictor *predictor) {
    if (!predictor) return;
    pv_rules_free(predictor->own_newer_rules);
    pv_rules_free(predictor->own_rules);
    pv_model_free(predictor->own_model);
    free(predictor);
}
