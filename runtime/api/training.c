// The public call that trains, and measures what the rules are worth on held-out data.
#include "runtime/api/call.h"
#include "runtime/base/json.h"
#include "runtime/certify/evaluation.h"

pv_train_options pv_call_training(pv_call *call) {
    pv_train_options training = call->options->train;
    pv_options_warn_of_idle(call->options, &call->job);
    training.settings = call->settings = pv_options_of_learner(call->options);
    call->arena.failed |= !call->settings;
    return training;
}

static json_t *comparison_entry(const char *rules, uint64_t rows, uint64_t right, uint64_t breaches,
                                double seconds) {
    return json_pack("{s:s, s:I, s:o, s:I, s:f}", "rules", rules, "rows", (json_int_t)rows,
                     "accuracy", pv_json_number((double)right / (double)rows), "breaches",
                     (json_int_t)breaches, "fit_seconds", seconds);
}

// `tests` are two readings of the held-out data.
static pv_status compare(pv_call *call, const pv_rules *rules, const pv_trained *trained,
                         pv_source *const *tests, pv_error *err) {
    pv_decider decider = pv_call_decider(call, &(pv_predictor){.rules = rules});
    pv_evaluation plain = {0}, through = {0};
    decider.fixed = NULL;
    decider.model = trained->plain;
    pv_status status = pv_evaluation_run(&decider, tests[0], &call->job, &plain, err);
    decider.model = trained->model;
    if (status == PV_OK) status = pv_evaluation_run(&decider, tests[1], &call->job, &through, err);
    json_t *list =
        json_pack("[o, o, o]",
                  comparison_entry("none", plain.judged, plain.right_without_rules,
                                   plain.breaches_without_rules, trained->plain_fit_seconds),
                  comparison_entry("inference", plain.judged, plain.right, plain.breaches,
                                   trained->plain_fit_seconds),
                  comparison_entry("learning", through.judged, through.right, through.breaches,
                                   trained->fit_seconds));
    call->report = pv_json_set(call->report, "comparison", list);
    pv_evaluation_free(&plain);
    pv_evaluation_free(&through);
    return status;
}

// What a learner would take does nothing for a correction.
static pv_status refuse_learners_options(const pv_options *options, pv_error *err) {
    static const char *const others[] = {"learner", "verifier", "weight", "compare"};
    PV_EACH_OPTION(each) {
        bool idle = each->of_learners;
        for (size_t i = 0; i < PV_COUNT(others); i++) idle |= strcmp(each->name, others[i]) == 0;
        if (idle && pv_options_given(options, each->name))
            return pv_fail(err, PV_ERROR_USAGE,
                           "with --scores there is no learner to train, so leave out --%s",
                           each->name);
    }
    return PV_OK;
}

static pv_status refuse_beside_costs(const pv_options *options, pv_error *err) {
    bool through =
        pv_options_given(options, "verifier") && options->train.verifier == PV_VERIFIER_LEARNING;
    if (!through && !pv_options_given(options, "compare")) return PV_OK;
    return pv_fail(
        err, PV_ERROR_USAGE,
        "under `cost` a model learns what is true, and never through the rules, so leave "
        "out %s",
        through ? "--verifier" : "--compare");
}

// The caller frees `tests` and `*validation`, whatever comes back.
static pv_status train(pv_call *call, const pv_rules *rules, pv_source *tests[2],
                       pv_source **validation, pv_trained *trained, pv_error *err) {
    const pv_options *options = call->options;
    const pv_data *test = pv_call_data(call, &options->compare);
    pv_decider outside = {.rules = rules};
    if (pv_options_given(options, "scores")) PV_TRY(refuse_learners_options(options, err));
    if (pv_program_has_costs(pv_rules_program(rules))) PV_TRY(refuse_beside_costs(options, err));
    PV_TRY(pv_call_read_scores(call, &outside, err));
    pv_train_options training = pv_call_training(call);
    if (outside.scores.values) {
        training.scores = &outside.scores;
        training.settings = NULL;
    }
    training.also_plain = test != NULL;
    if (test && training.verifier == PV_VERIFIER_INFERENCE)
        return pv_fail(err, PV_ERROR_USAGE, "--compare trains both ways, so leave out --verifier");
    if (test && !pv_data_can_be_reread(test))
        return pv_fail(err, PV_ERROR_USAGE, "--compare reads its data twice, so it needs a file");
    // Before training, so that a mistake in a name costs no time.
    for (size_t i = 0; test && i < 2; i++)
        PV_TRY(pv_data_open(test, "the test data", &options->read, &tests[i], err));
    const pv_data *held_out = pv_call_data(call, &options->validation);
    if (held_out)
        PV_TRY(pv_data_open(held_out, "the validation data", &options->read, validation, err));
    training.validation = *validation;
    pv_call_reads_program(call, pv_rules_program(rules));
    PV_TRY(pv_call_open_output(call, options->output, ".pvm", err));

    PV_TRY(pv_rules_vouch(rules, &call->job, err));
    PV_TRY(pv_train(rules, call->source, &training, &call->job, trained, err));
    call->report = pv_trained_json(trained);
    call->result->unmet = trained->unmet;
    if (training.scores && training.expect_on == PV_EXPECT_ON_NEW)
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "this says something of new rows only if the model that made the scores was "
                      "not trained on these");
    if (test) PV_TRY(compare(call, rules, trained, tests, err));
    if (!options->output) return PV_OK;
    if (!trained->unmet || options->allow_unmet) {
        call->report = pv_json_set(call->report, "output", pv_json_string(options->output));
        return pv_model_encode(trained->model, &call->result->bytes, err);
    }
    pv_output_free(call->listing.output);
    call->listing.output = NULL;
    pv_job_remark(&call->job, PV_LEVEL_ERROR,
                  "%s was not written, as the model is not shown to meet every rule; --allow-unmet "
                  "writes it anyway",
                  options->output);
    return PV_OK;
}

pv_status pv_model_train(const pv_rules *rules, const pv_data *data, const pv_options *options,
                         pv_model **out, pv_result **report, pv_error *err) {
    pv_call call;
    pv_trained trained = {0};
    pv_source *tests[2] = {0}, *validation = NULL;
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = train(&call, rules, tests, &validation, &trained, err);
    for (size_t i = 0; i < PV_COUNT(tests); i++) pv_source_free(tests[i]);
    pv_source_free(validation);
    pv_model_free(trained.plain);
    status = pv_call_end(&call, status, report, err);
    if (status != PV_OK) pv_model_free(trained.model);
    *out = status == PV_OK ? trained.model : NULL;
    return status;
}
