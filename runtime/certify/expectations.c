// Measures the statistical rules for `eval` and `certify`, after any batch rules and before them.
#include "runtime/certify/expectations.h"

#include "runtime/base/json.h"
#include "runtime/learn/model/parts.h"
#include "runtime/train/expansion.h"

// A model of our own can also score moved rows, and other files.
static pv_status judge_limits(const pv_decider *decider, const pv_source *source,
                              const pv_decisions *all, const pv_dataset *data, double delta,
                              const pv_job *job, json_t **out, bool *met, pv_error *err) {
    if (decider->scores.values)
        return pv_expectations_of_scores(decider->rules, data, all->scores, delta, job, out, met,
                                         err);
    const pv_model *model = decider->model;
    pv_expanded expansion = {
        &model->encoding, model->learner, pv_source_options(source), .judges = true,
        .experiment = {.recorded = model->recorded, .correction = model->correction}};
    *out = NULL;
    pv_status status = pv_expanded_prepare(&expansion, decider->rules,
                                           &(pv_labelled){*data, all->binding}, job, err);
    if (status == PV_OK) status = pv_experiment_measure(&expansion.experiment, model->weights, err);
    if (status == PV_OK) {
        pv_study_warn_of_unknowns(&expansion.experiment.study);
        *out = pv_study_verdicts(&expansion.experiment.study, delta, met);
        if (!*out) status = pv_fail_memory(err);
    }
    pv_expanded_free(&expansion);
    return status;
}

pv_status pv_expectations_delivered(const pv_decider *decider, const pv_source *source,
                                    const pv_decisions *all, const int32_t *truth,
                                    pv_dependence tied, double delta, const pv_job *job,
                                    json_t **out, bool *met, pv_error *err) {
    static const char *const keys[] = {"value", "lower", "upper", "met"};
    bool repairs = pv_program_has_batch_rules(pv_rules_program(decider->rules));
    pv_dataset data = {.name = pv_source_name(source),
                       .table = all->table,
                       .truth = truth,
                       .outputs = all->labels,
                       .dependence = tied,
                       .probabilities = all->probabilities};
    PV_TRY(judge_limits(decider, source, all, &data, delta, job, out, met, err));
    if (!repairs) return PV_OK;
    json_t *before, *entry;
    size_t index;
    pv_job quiet = *job; // Its remarks have been made.
    quiet.remark = NULL;
    data.outputs = NULL;
    PV_TRY(judge_limits(decider, source, all, &data, delta, &quiet, &before, &(bool){0}, err));
    bool failed = false;
    json_array_foreach (before, index, entry) {
        if (json_object_get(entry, "unjudged")) continue;
        bool delivered = json_is_null(json_object_get(entry, "under")) &&
                         json_is_null(json_object_get(entry, "on"));
        failed |= json_object_set_new(json_array_get(*out, index), "delivered",
                                      json_boolean(delivered)) != 0;
        if (!delivered)
            pv_job_remark(job, PV_LEVEL_NOTE,
                          "rule `%s` is measured on the model's outputs before the batch rules, "
                          "since its rows are in no batch",
                          pv_json_shown(entry, "rule").text);
        json_t *figures = json_object();
        for (size_t i = 0; i < PV_COUNT(keys); i++)
            if (json_object_get(entry, keys[i]))
                figures =
                    pv_json_set(figures, keys[i], json_incref(json_object_get(entry, keys[i])));
        failed |=
            json_object_set_new(json_array_get(*out, index), "before_batch_rules", figures) != 0;
        if (json_is_true(json_object_get(entry, "met")) && !delta &&
            json_is_false(json_object_get(json_array_get(*out, index), "met")))
            pv_job_remark(job, PV_LEVEL_NOTE,
                          "the model meets rule `%s`, but the batch rules change its outputs so "
                          "that they do not",
                          pv_json_shown(entry, "rule").text);
    }
    json_decref(before);
    return failed ? pv_fail_memory(err) : PV_OK;
}
