// Fits the plain model, and then searches on from it for the best one that meets the rules.
#include "runtime/train/judge.h"
#include "runtime/train/search.h"

static pv_status fit(pv_limit_search *search, pv_fitting *fitting, pv_error *err) {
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
    PV_TRY(pv_search_best(search, &model->arena, &model->weights, err));
    fitting->result = search->plain_result;
    fitting->result.objective = search->best.objective;
    fitting->result.converged &= search->best.miss == 0;
    fitting->result.iterations += search->primal.iterations;
    pv_study_warn_of_unknowns(study);
    return pv_search_record(search, verdicts, model->record, &fitting->unmet, err);
}

pv_status pv_fit_expectations(const pv_training *training, pv_fitting *fitting, pv_error *err) {
    bool confident = training->options->confidence > 0;
    pv_labelled data = {.name = pv_source_name(training->source),
                        .table = &training->table,
                        .binding = &training->binding,
                        .truth = training->truth};
    pv_expanded expansion = {.encoding = &fitting->model->encoding,
                             .learner = fitting->model->learner,
                             .read = pv_source_options(training->source),
                             .split = {true, fitting->options.seed,
                                       confident ? PV_STEERING_SHARE : 0,
                                       confident ? PV_VERDICT_SHARE : 0}};
    pv_limit_search search =
        pv_search_of(training, fitting, &expansion.experiment, (pv_row_fold){0});
    pv_status status = pv_expanded_prepare(&expansion, training->rules, &data, training->job, err);
    if (status == PV_OK) status = fit(&search, fitting, err);
    pv_search_free(&search);
    pv_expanded_free(&expansion);
    return status;
}
