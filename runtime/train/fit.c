// Fits the plain model, and then searches on from it for the best one that meets the rules.
#include "runtime/train/fit.h"

#include "runtime/train/account.h"
#include "runtime/train/judge.h"

static const pv_stepper *stepper_for(const pv_learner *learner) {
    if (learner == &pv_learner_logistic) return &pv_stepper_linear;
    return learner == &pv_learner_mlp || learner == &pv_learner_cnn ? &pv_stepper_network : NULL;
}

pv_status pv_expectations_check_learner(const pv_program *program, const pv_learner *learner,
                                        pv_error *err) {
    for (size_t rule = 0; rule < program->rule_count && !stepper_for(learner); rule++) {
        if (!pv_rule_has(program, rule, PV_STATEMENT_EXPECT)) continue;
        return pv_fail(err, PV_ERROR_USAGE,
                       "rule `%s` is a statistical rule, which the learner `%s` cannot be trained "
                       "under; logistic, mlp and cnn can",
                       program->rules[rule].name, learner->name);
    }
    return PV_OK;
}

static pv_status fit_plain(pv_search *search, pv_fitting *fitting, pv_error *err) {
    const pv_training *training = search->training;
    const pv_sample *sample = search->study->samples[0];
    uint8_t *wanted = PV_NEW(&search->arena, uint8_t, training->table.rows);
    pv_examples *examples = PV_NEW(&search->arena, pv_examples, 1);
    if (search->arena.failed) return pv_fail_memory(err);
    for (size_t row = 0; row < sample->marks[PV_MARK_FITTED]; row++) wanted[sample->lines[row]] = 1;
    const uint32_t *rows;
    void *weights;
    PV_TRY(pv_training_examples(training, fitting->model->through_rules, wanted, &search->arena,
                                examples, &rows, err));
    PV_TRY(fitting->model->learner->fit(examples, &fitting->options, training->job, &search->arena,
                                        &weights, &fitting->result, err));
    search->examples = examples;
    search->weights = weights;
    return PV_OK;
}

static pv_status fit(pv_search *search, pv_fitting *fitting, pv_error *err) {
    const pv_training *training = search->training;
    pv_study *study = search->study;
    pv_model *model = fitting->model;
    double confidence = training->options->confidence;
    pv_labelled data = {pv_source_name(training->source), &training->table, &training->binding,
                        training->truth};
    pv_study_options options = {.read = pv_source_options(training->source),
                                .split = {true, fitting->options.seed,
                                          confidence > 0 ? PV_STEERING_SHARE : 0,
                                          confidence > 0 ? PV_VERDICT_SHARE : 0}};
    PV_TRY(pv_study_prepare(study, training->rules, &model->encoding, &data, &options,
                            training->job, err));
    PV_TRY(fit_plain(search, fitting, err));
    PV_TRY(pv_search_start(search, err));
    pv_verdict *verdicts = NULL;
    if (confidence > 0) {
        if (!(verdicts = PV_NEW(&search->arena, pv_verdict, study->check_count)))
            return pv_fail_memory(err);
        PV_TRY(pv_search_confidently(search, confidence, verdicts, err));
    } else {
        PV_TRY(pv_search_run(search, err));
        pv_study_select(study, PV_MARK_START, PV_MARK_END);
        memcpy(study->tallies, search->best_tallies, study->cell_count * sizeof *study->tallies);
    }
    PV_TRY(pv_search_best(search, &model->arena, &model->weights, err));
    fitting->result.objective = search->best.objective;
    fitting->result.converged &= search->best.miss == 0;
    fitting->result.iterations += search->iterations;
    pv_study_warn_of_unknowns(study);
    return pv_search_record(search, verdicts, model->record, &fitting->unmet, err);
}

pv_status pv_fit_expectations(const pv_training *training, pv_fitting *fitting, pv_error *err) {
    pv_study study = {0};
    pv_search search = {.training = training,
                        .fitting = fitting,
                        .stepper = stepper_for(fitting->model->learner),
                        .study = &study};
    pv_status status = fit(&search, fitting, err);
    pv_search_free(&search);
    pv_study_free(&study);
    return status;
}
