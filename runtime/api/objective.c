// The public calls on an objective. Its study leaves bad rows out, so scores go in and out by line.
#include <proviso/objective.h>

#include "runtime/api/call.h"
#include "runtime/base/json.h"
#include "runtime/base/memory.h"
#include "runtime/objective/lagrangian.h"
#include "runtime/rules/order.h"
#include "runtime/train/training.h"

struct pv_objective {
    pv_job job; // only its threads
    pv_training training;
    pv_study study;
    pv_lagrangian lagrangian;
};

static pv_status prepare(pv_objective *self, pv_call *call, const pv_rules *rules, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        if (statement->kind != PV_STATEMENT_EXPECT || !pv_limit_needs_model(statement->limit))
            continue;
        return pv_fail(err, PV_ERROR_USAGE, "rule `%s`: %s, and an objective sees only scores",
                       program->rules[statement->rule].name,
                       pv_limit_needs_model(statement->limit));
    }
    PV_TRY(pv_order_refuse(program, "an objective cannot hold another model to", err));
    PV_TRY(pv_rules_vouch(rules, &call->job, err));
    pv_train_options options = pv_call_training(call);
    pv_training *training = &self->training;
    *training = (pv_training){.rules = rules,
                              .program = program,
                              .options = &options,
                              .job = &call->job,
                              .source = call->source};
    call->source = NULL; // The objective owns it now.
    PV_TRY(pv_training_load_as(training, &(pv_encoding){.shape.labels = pv_label_count(program)},
                               err));
    PV_TRY(pv_training_warn_of_rows(training, err));
    PV_TRY(pv_pool_new(pv_pool_size(call->job.pool), &self->job.pool, err));

    pv_study *study = &self->study;
    pv_dataset data = {.name = pv_source_name(training->source),
                       .table = &training->table,
                       .truth = training->truth};
    PV_TRY(pv_study_prepare(study, rules, &data, 1, (pv_row_split){0}, NULL, &self->job, err));
    pv_study_tally(study);
    self->lagrangian = (pv_lagrangian){study, PV_GRADUAL_TUNING,
                                       .through_rules = options.verifier == PV_VERIFIER_LEARNING};
    PV_TRY(pv_lagrangian_start(&self->lagrangian, training->weights, err));
    study->samples[0]->hessian =
        PV_NEW(&study->arena, double, study->samples[0]->rows * study->width);

    pv_result *result = call->result;
    result->rows = training->table.rows;
    pv_buffer_add(&result->masks, training->masks, result->rows * study->words * sizeof(uint32_t));
    for (size_t row = 0; row < result->rows; row++) {
        int32_t truth = training->truth[row] < PV_NO_LABEL ? PV_BAD_ROW : training->truth[row];
        pv_buffer_add(&result->labels, &truth, sizeof truth);
    }
    call->report = json_pack("{sI sI sI sI}", "rows", (json_int_t)result->rows, "rows_labelled",
                             (json_int_t)training->counts.labelled, "rows_determined",
                             (json_int_t)training->counts.determined, "rows_contradicted",
                             (json_int_t)training->counts.contradicted);
    return study->arena.failed ? pv_fail_memory(err) : PV_OK;
}

pv_status pv_objective_new(const pv_rules *rules, const pv_data *data, const pv_options *options,
                           pv_objective **out, pv_result **report, pv_error *err) {
    pv_call call;
    pv_objective *self = pv_alloc(1, sizeof *self);
    pv_status status = pv_call_begin(&call, data, options, err);
    if (status == PV_OK) status = self ? prepare(self, &call, rules, err) : pv_fail_memory(err);
    status = pv_call_end(&call, status, report, err);
    *out = status == PV_OK ? self : NULL;
    if (status != PV_OK) pv_objective_free(self);
    return status;
}

void pv_objective_free(pv_objective *objective) {
    if (!objective) return;
    pv_study_free(&objective->study);
    pv_training_free(&objective->training);
    pv_source_free(objective->training.source);
    pv_pool_free(objective->job.pool);
    free(objective);
}

size_t pv_objective_rows(const pv_objective *objective) {
    return objective->training.table.rows;
}

size_t pv_objective_width(const pv_objective *objective) {
    return objective->study.width;
}

static pv_status take_scores(pv_objective *self, const double *scores, size_t rows, size_t width,
                             pv_error *err) {
    const pv_study *study = &self->study;
    const pv_sample *sample = study->samples[0];
    if (!scores || rows != pv_objective_rows(self) || width != study->width) {
        return pv_fail(err, PV_ERROR_USAGE, "the scores are %zu by %zu, and must be %zu by %zu",
                       scores ? rows : 0, width, pv_objective_rows(self), study->width);
    }
    for (size_t row = 0; row < sample->rows; row++) {
        for (size_t k = 0; k < width; k++) {
            double score = scores[sample->lines[row] * width + k];
            if (!isfinite(score) && pv_mask_has(sample->masks + row * study->words, k)) {
                return pv_fail(err, PV_ERROR_DATA,
                               "row %zu: the score for `%s` is not a finite number",
                               (size_t)sample->lines[row] + 1,
                               pv_show_text(study->program->label.values[k]).text);
            }
            sample->scores[row * width + k] = isnan(score) || score == INFINITY ? -INFINITY : score;
        }
    }
    return PV_OK;
}

static void give(const pv_objective *self, const double *numbers, double *out) {
    const pv_sample *sample = self->study.samples[0];
    size_t width = self->study.width;
    memset(out, 0, pv_objective_rows(self) * width * sizeof *out);
    for (size_t row = 0; row < sample->rows; row++)
        memcpy(out + sample->lines[row] * width, numbers + row * width, width * sizeof *out);
}

pv_status pv_objective_evaluate(pv_objective *objective, const double *scores, size_t rows,
                                size_t width, pv_objective_value *value, double *gradient,
                                double *hessian, pv_error *err) {
    pv_lagrangian *lagrangian = &objective->lagrangian;
    PV_TRY(take_scores(objective, scores, rows, width, err));
    double total = pv_lagrangian_evaluate(lagrangian);
    *value = (pv_objective_value){lagrangian->loss, total - lagrangian->loss};
    if (gradient || hessian) pv_lagrangian_differentiate(lagrangian, hessian != NULL);
    if (gradient) give(objective, objective->study.samples[0]->gradient, gradient);
    if (hessian) give(objective, objective->study.samples[0]->hessian, hessian);
    return PV_OK;
}

static pv_status step(pv_objective *self, pv_call *call, double rate, pv_error *err) {
    pv_lagrangian *lagrangian = &self->lagrangian;
    if (!(rate >= 0 && rate <= 1))
        return pv_fail(err, PV_ERROR_USAGE, "the rate must be from 0 to 1, not %g", rate);
    pv_study_tally(&self->study);
    if (rate > 0) {
        PV_TRY(pv_lagrangian_review(lagrangian, false, err));
        pv_lagrangian_evaluate(lagrangian);
        pv_lagrangian_anchor(lagrangian, lagrangian->sums);
        pv_lagrangian_price(lagrangian, lagrangian->sums);
        pv_lagrangian_commit(lagrangian, rate);
        pv_lagrangian_commit_rows(lagrangian);
    }
    bool met;
    json_t *list = pv_study_verdicts(&self->study, 0, &met);
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (json_object_set_new(json_array_get(list, i), "multiplier",
                                pv_json_number(pv_lagrangian_multiplier(lagrangian, i))) == 0)
            continue;
        json_decref(list);
        return pv_fail_memory(err);
    }
    call->result->unmet = !met;
    call->report = pv_json_set(json_object(), "expectations", list);
    return PV_OK;
}

pv_status pv_objective_step(pv_objective *objective, const double *scores, size_t rows,
                            size_t width, double rate, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, NULL, NULL, err);
    if (status == PV_OK) status = take_scores(objective, scores, rows, width, err);
    if (status == PV_OK) status = step(objective, &call, rate, err);
    return pv_call_end(&call, status, out, err);
}
