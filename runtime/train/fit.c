// Fits the plain model, and then searches on from it for the best one that meets the rules.
#include "runtime/train/repair.h"
#include "runtime/train/search.h"

// The shares of rows that --confidence sets aside.
#define STEERING_SHARE 0.15
#define VERDICT_SHARE 0.35

// Training sees outputs before the batch rules. This tells of each limit that those rules undo on
// the training rows.
static pv_status warn_of_batch_rules(const pv_limit_search *search, pv_error *err) {
    const pv_training *training = search->training;
    pv_study *study = search->study;
    pv_sample *sample = study->samples[0];
    pv_study_batch batch = {study, training->options->batch_size, training->options->time_limit,
                            .in_file_order = true,
                            .outputs = PV_NEW(&study->arena, int32_t, training->table.rows)};
    if (!batch.outputs) return pv_fail_memory(err);
    pv_study_select(study, PV_MARK_START, PV_MARK_END);
    PV_TRY(pv_search_measure_best(search, err));
    pv_status status = pv_study_repair(&batch, err);
    if (status == PV_ERROR_MEMORY || status == PV_ERROR_CANCELLED) return status;
    if (status != PV_OK) {
        pv_job_remark(training->job, PV_LEVEL_WARNING,
                      "the statistical rules could not be measured after the batch rules: %s",
                      err->message);
        return PV_OK;
    }
    sample->data.outputs = batch.outputs;
    pv_study_tally_sample(study, sample);
    sample->data.outputs = NULL; // They may depend on the clock, and the record must not.
    for (const pv_constraint *check = study->checks; check < study->checks + study->check_count;
         check++) {
        if (check->sample != sample || pv_constraint_is_met(study, check, 0)) continue;
        bool share = pv_constraint_is_share(check);
        pv_job_remark(training->job, PV_LEVEL_WARNING,
                      "rule `%s` is missed after the batch rules: with them, the training rows "
                      "give %s, and the limit is %s",
                      pv_show_constraint(study, check).text,
                      pv_show_figure(pv_constraint_value(study, check), share).text,
                      pv_show_limit(check, check->bound).text);
    }
    return PV_OK;
}

static pv_status meet(pv_limit_search *search, pv_fitting *fitting, void **weights, pv_error *err) {
    pv_study *study = search->study;
    pv_model *model = fitting->model;
    double confidence = search->training->options->confidence;
    PV_TRY(pv_search_start(search, err));
    pv_held_out *verdicts = PV_NEW(&study->arena, pv_held_out, study->check_count);
    if (!verdicts) return pv_fail_memory(err);
    if (confidence > 0) {
        PV_TRY(pv_search_confidently(search, confidence, verdicts, err));
    } else {
        PV_TRY(pv_search_run(search, err));
        pv_search_recall(search);
        // What cannot be met on the fitted rows is not worth trying on others.
        if (search->training->options->expect_on == PV_EXPECT_ON_NEW && search->best.miss == 0)
            PV_TRY(pv_search_for_new_rows(search, fitting, verdicts, err));
        else
            verdicts = NULL;
    }
    PV_TRY(pv_search_best(search, &model->arena, weights, err));
    if (!search->follower->direct) {
        fitting->result = search->plain_result;
        fitting->result.objective = search->best.objective;
        fitting->result.iterations += search->primal.iterations;
    }
    fitting->result.converged &= search->best.miss == 0;
    pv_study_warn_of_unknowns(study);
    PV_TRY(pv_search_record(search, verdicts, model->record, &fitting->unmet, err));
    bool repaired = !fitting->unmet && pv_program_has_batch_rules(study->program) &&
                    !search->primal.experiment->deliver;
    return repaired ? warn_of_batch_rules(search, err) : PV_OK;
}

pv_status pv_experiment_meet(pv_experiment *experiment, const pv_training *training,
                             pv_fitting *fitting, void **weights, pv_error *err) {
    pv_limit_search search = pv_search_of(training, fitting, experiment, (pv_row_fold){0});
    pv_status status = meet(&search, fitting, weights, err);
    pv_search_free(&search);
    return status;
}

pv_status pv_training_expand(const pv_training *training, const pv_fitting *fitting,
                             double steering, double verdict, pv_expanded *out, pv_error *err) {
    bool confident = training->options->confidence > 0;
    bool expects = pv_program_has_expectations(training->program);
    pv_labelled data = {
        {pv_source_name(training->source), .table = &training->table, .truth = training->truth},
        &training->binding};
    *out = (pv_expanded){.encoding = &fitting->model->encoding,
                         .learner = fitting->model->learner,
                         .read = pv_source_options(training->source),
                         .split = {true, fitting->options.seed, confident && expects ? steering : 0,
                                   confident && expects ? verdict : 0,
                                   expects && training->options->expect_on == PV_EXPECT_ON_NEW}};
    return pv_expanded_prepare(out, training->rules, &data, training->job, err);
}

pv_status pv_fit_expectations(const pv_training *training, pv_fitting *fitting, pv_error *err) {
    pv_expanded expansion;
    pv_status status =
        pv_training_expand(training, fitting, STEERING_SHARE, VERDICT_SHARE, &expansion, err);
    if (status == PV_OK)
        status = pv_experiment_meet(&expansion.experiment, training, fitting,
                                    &fitting->model->weights, err);
    pv_expanded_free(&expansion);
    return status;
}
