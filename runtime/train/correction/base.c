// Training where the labels' scores are made from beliefs about the truth: under costs, or from
// another model's scores. The beliefs are settled first. A correction then meets the statistical
// rules, on beliefs from fits that did not see the row.
#include <string.h>

#include "runtime/base/json.h"
#include "runtime/decide/scores.h"
#include "runtime/objective/stakes.h"
#include "runtime/train/correction/prices.h"
#include "runtime/train/search.h"

enum { FOLDS = 5 };
// The share of rows that --confidence sets aside. A correction alone needs few to be fitted.
#define VERDICT_SHARE 0.35
#define OUTSIDE_VERDICT_SHARE 0.6

// Fills the beliefs of the rows under study.
static pv_status believe(pv_experiment *experiment, const void *weights, pv_error *err) {
    for (size_t i = 0; i < experiment->study.sample_count; i++)
        PV_TRY(pv_experiment_score(experiment, experiment->study.samples[i], weights,
                                   PV_FULL_EFFORT, err));
    return PV_OK;
}

// On the rows under study. The weights go in the arena.
static pv_status fit_learner(const pv_experiment *experiment, const pv_training *training,
                             const pv_fit_options *options, const pv_job *job, pv_arena *arena,
                             void **weights, pv_fit_result *result, pv_error *err) {
    pv_arena scratch = {0};
    pv_examples examples;
    pv_status status =
        pv_study_examples(&experiment->study, training, false, &scratch, &examples, err);
    if (status == PV_OK)
        status = experiment->learner->fit(&examples, options, job, arena, weights, result, err);
    pv_arena_free(&scratch);
    return status;
}

static pv_status cross_fit(pv_experiment *experiment, const pv_training *training,
                           const pv_fitting *fitting, pv_error *err) {
    const pv_follower *follower = experiment->learner->follower;
    pv_fit_options options = fitting->options;
    if (follower && follower->settle) follower->settle(&options, &fitting->result);
    pv_job quiet = *training->job; // so that what the learner says is said once
    quiet.remark = NULL;
    pv_status status = PV_OK;
    for (pv_row_fold fold = {0, FOLDS}; fold.index < FOLDS && status == PV_OK; fold.index++) {
        pv_arena arena = {0};
        void *weights;
        pv_study_select_fitted(&experiment->study, fold);
        status = fit_learner(experiment, training, &options, &quiet, &arena, &weights,
                             &(pv_fit_result){0}, err);
        pv_study_select_fold(&experiment->study, fold);
        if (status == PV_OK) status = believe(experiment, weights, err);
        pv_arena_free(&arena);
    }
    return status;
}

// Turns a learner's margins into logits: in its weights, and in the cross-fitted beliefs.
static pv_status calibrate(pv_study *study, pv_model *model, pv_error *err) {
    const pv_sample *first = study->samples[0];
    pv_calibration found;
    if (!pv_calibration_fit(first->beliefs, first->truth, first->marks[PV_MARK_FITTED],
                            study->truths, 0, &study->arena, &found))
        return pv_fail_memory(err);
    for (size_t i = 0; i < study->sample_count; i++) {
        double *beliefs = study->samples[i]->beliefs;
        for (size_t at = 0; at < study->samples[i]->rows * study->truths; at++)
            beliefs[at] = found.scale * beliefs[at] + found.offsets[at % study->truths];
    }
    model->weights =
        model->learner->rescale(model->weights, found.scale, found.offsets, false, &model->arena);
    return model->weights ? PV_OK : pv_fail_memory(err);
}

static pv_status learn_beliefs(pv_experiment *experiment, const pv_training *training,
                               pv_fitting *fitting, pv_error *err) {
    pv_study *study = &experiment->study;
    pv_model *model = fitting->model;
    bool for_new_rows = study->check_count && training->options->expect_on == PV_EXPECT_ON_NEW;
    size_t size = pv_mask_words(study->truths) * sizeof *model->recorded;
    if (pv_mask_count(training->recorded, pv_mask_words(study->truths)) < study->truths)
        experiment->recorded = model->recorded =
            pv_arena_copy(&model->arena, training->recorded, size);
    if (model->arena.failed) return pv_fail_memory(err);
    pv_study_select_fitted(study, (pv_row_fold){0});
    PV_TRY(fit_learner(experiment, training, &fitting->options, training->job, &model->arena,
                       &model->weights, &fitting->result, err));
    if (for_new_rows || model->learner->gives_margins)
        PV_TRY(cross_fit(experiment, training, fitting, err));
    if (model->learner->gives_margins) PV_TRY(calibrate(study, model, err));
    // Rows that were set aside are judged by the very model that is returned.
    pv_study_select(study, for_new_rows ? PV_MARK_FITTED : PV_MARK_START, PV_MARK_END);
    return believe(experiment, model->weights, err);
}

static void take_beliefs(const pv_study *study, const pv_training *training) {
    const pv_sample *sample = study->samples[0];
    for (size_t row = 0; row < sample->rows; row++)
        memcpy(sample->beliefs + row * study->truths,
               training->beliefs + sample->lines[row] * study->truths,
               study->truths * sizeof(double));
}

// From now on the samples' scores are the corrected ones.
static pv_status settle_bases(pv_experiment *experiment, pv_error *err) {
    pv_study *study = &experiment->study;
    double **bases = experiment->bases = PV_NEW(&study->arena, double *, study->sample_count);
    for (size_t i = 0; i < study->sample_count && !study->arena.failed; i++) {
        pv_sample *sample = study->samples[i];
        bases[i] = pv_arena_copy(&study->arena, sample->scores,
                                 sample->rows * study->labels * sizeof(double));
        if (sample->beliefs == sample->scores) sample->beliefs = bases[i];
    }
    experiment->learner = &pv_learner_correction;
    return study->arena.failed ? pv_fail_memory(err) : PV_OK;
}

static pv_status correct(pv_experiment *experiment, const pv_training *training,
                         pv_fitting *fitting, pv_error *err) {
    void *weights;
    pv_study_batch quotas;
    PV_TRY(settle_bases(experiment, err));
    PV_TRY(pv_quotas_start(&quotas, experiment, training->options, err));
    PV_TRY(pv_experiment_meet(experiment, training, fitting, &weights, err));
    pv_correction *found = weights;
    if (found->table_count) fitting->model->correction = found;
    pv_study_select(&experiment->study, PV_MARK_START, PV_MARK_END);
    return pv_experiment_measure(experiment, found, err);
}

static pv_status record(const pv_study *study, const pv_training *training, pv_model *model,
                        pv_error *err) {
    pv_standing outputs;
    PV_TRY(pv_standing_find(study, &outputs, err));
    json_t *out =
        pv_json_set(model->record, "errors",
                    isnan(outputs.accuracy) ? json_null() : pv_json_count(outputs.errors));
    if (study->every_truth) out = pv_json_set(out, "cost", pv_json_number(outputs.loss));
    if (pv_program_has_batch_rules(study->program) && !study->samples[0]->data.outputs)
        out = pv_json_set(out, "batch_rules_follow", json_true());
    pv_stakes_warn_of_unpriced(training->job, outputs.unpriced, outputs.judged, outputs.loss);
    out = pv_json_set(out, "corrected", json_boolean(model->correction != NULL));
    const pv_scores *scores = training->options->scores;
    if (scores) {
        static const char *const kinds[] = {"logits", "probabilities", "costs"};
        out = pv_json_set(out, "needs_scores", json_true());
        out = pv_json_set(out, "scores_are", json_string(kinds[scores->kind]));
    }
    model->record = out;
    return out ? PV_OK : pv_fail_memory(err);
}

static pv_status fit(pv_experiment *experiment, const pv_training *training, pv_fitting *fitting,
                     pv_error *err) {
    pv_study *study = &experiment->study;
    fitting->result.converged = true;
    if (training->beliefs)
        take_beliefs(study, training);
    else
        PV_TRY(learn_beliefs(experiment, training, fitting, err));
    pv_study_select(study, PV_MARK_START, PV_MARK_END);
    for (size_t i = 0; i < study->sample_count; i++)
        PV_TRY(pv_sample_weigh(study, study->samples[i], err));
    if (study->check_count) PV_TRY(correct(experiment, training, fitting, err));
    return record(study, training, fitting->model, err);
}

pv_status pv_fit_on_base(const pv_training *training, pv_fitting *fitting, pv_error *err) {
    pv_expanded expansion;
    pv_status status = pv_training_expand(training, fitting, 0,
                                          training->beliefs ? OUTSIDE_VERDICT_SHARE : VERDICT_SHARE,
                                          &expansion, err);
    if (status == PV_OK) status = fit(&expansion.experiment, training, fitting, err);
    pv_expanded_free(&expansion);
    return status;
}
