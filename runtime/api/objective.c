// The public calls on an objective. Its study leaves bad rows out, so scores go in and out by line.
#include <proviso/objective.h>

#include "runtime/api/call.h"
#include "runtime/base/json.h"
#include "runtime/base/memory.h"
#include "runtime/objective/minibatch.h"
#include "runtime/objective/room.h"
#include "runtime/rules/order.h"
#include "runtime/train/training.h"

// Smoothing nearer to the real outputs costs less accuracy, but lets a model meet a limit by
// learning single rows near its boundary. So it is only for limits on the training rows.
#define SHARPNESS 4

typedef struct labelled_rows {
    pv_training training;
    pv_study study;
    pv_lagrangian lagrangian;
} labelled_rows;

struct pv_objective {
    pv_job job; // only its threads
    labelled_rows fitted, validation;
    pv_room room;
    pv_minibatches minibatches;
    uint32_t *row_of_line; // PV_NONE for a bad row
    pv_buffer minibatch;   // room for one's gradient, scores and rows
};

static pv_status refuse_unsuited_rules(const pv_program *program, pv_error *err) {
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *statement = &program->statements[i];
        if (statement->kind == PV_STATEMENT_COST)
            return pv_fail(
                err, PV_ERROR_USAGE,
                "rule `%s` has a `cost`, so the rules do not limit what is learnt: train "
                "on the recorded truth as usual, and apply them to the model's scores",
                program->rules[statement->rule].name);
        if (statement->kind != PV_STATEMENT_EXPECT || !pv_limit_needs_model(statement->limit))
            continue;
        return pv_fail(err, PV_ERROR_USAGE, "rule `%s`: %s, and an objective sees only scores",
                       program->rules[statement->rule].name,
                       pv_limit_needs_model(statement->limit));
    }
    const pv_feature *feature = pv_first_derived_feature(program);
    if (feature)
        return pv_fail(
            err, PV_ERROR_USAGE,
            "another model cannot use the `feature` `%s`; take that line out, or use `train`",
            pv_show_text(pv_text_of(feature->input.name)).text);
    return pv_order_refuse(program, "an objective cannot hold another model to", err);
}

// `own` comes in with its training's source.
static pv_status load(labelled_rows *own, pv_call *call, const pv_rules *rules,
                      const pv_train_options *options, pv_error *err) {
    const pv_program *program = pv_rules_program(rules);
    pv_training *training = &own->training;
    pv_study *study = &own->study;
    *training = (pv_training){.rules = rules,
                              .program = program,
                              .options = options,
                              .job = &call->job,
                              .source = training->source};
    PV_TRY(pv_training_load_as(training, &(pv_encoding){.shape.labels = pv_label_count(program)},
                               err));
    pv_dataset data = {.name = pv_source_name(training->source),
                       .table = &training->table,
                       .truth = training->truth};
    PV_TRY(pv_study_prepare(study, rules, &data, 1, (pv_row_split){0}, NULL, &call->job, err));
    pv_study_tally(study);
    pv_study_warn_of_unknowns(study);
    own->lagrangian = (pv_lagrangian){study, PV_GRADUAL_TUNING,
                                      .through_rules = options->verifier == PV_VERIFIER_LEARNING};
    return pv_lagrangian_start(&own->lagrangian, training->weights, err);
}

static void describe(pv_call *call, const pv_objective *self) {
    const pv_training *training = &self->fitted.training;
    pv_result *result = call->result;
    result->rows = training->table.rows;
    pv_buffer_add(&result->masks, training->masks,
                  result->rows * self->fitted.study.words * sizeof(uint32_t));
    for (size_t row = 0; row < result->rows; row++) {
        int32_t truth = training->truth[row] < PV_NO_LABEL ? PV_BAD_ROW : training->truth[row];
        pv_buffer_add(&result->labels, &truth, sizeof truth);
    }
    call->arena.failed |= result->masks.failed || result->labels.failed;
    call->report = json_pack("{sI sI sI sI sI}", "rows", (json_int_t)result->rows, "rows_labelled",
                             (json_int_t)training->counts.labelled, "rows_determined",
                             (json_int_t)training->counts.determined, "rows_contradicted",
                             (json_int_t)training->counts.contradicted, "validation_rows",
                             (json_int_t)self->validation.training.table.rows);
    if (pv_program_has_batch_rules(training->program))
        pv_job_remark(&call->job, PV_LEVEL_NOTE,
                      "an objective leaves the batch rules to `enforce`, and measures before them");
    if (self->fitted.study.check_count && self->room.for_new_rows && !self->room.validation)
        pv_job_remark(
            &call->job, PV_LEVEL_NOTE,
            "the training rows cannot show that a limit holds on new ones; to judge that, "
            "and allow for overfitting, give --validation DATA");
}

static pv_status prepare(pv_objective *self, pv_call *call, const pv_rules *rules, pv_error *err) {
    PV_TRY(refuse_unsuited_rules(pv_rules_program(rules), err));
    PV_TRY(pv_rules_vouch(rules, &call->job, err));
    pv_train_options options = call->options->train;
    self->fitted.training.source = call->source;
    call->source = NULL; // The objective owns it now.
    PV_TRY(load(&self->fitted, call, rules, &options, err));
    PV_TRY(pv_training_warn_of_rows(&self->fitted.training, err));
    const pv_data *validation = pv_call_data(call, &call->options->validation);
    if (validation) {
        PV_TRY(pv_data_open(validation, "the validation data", &call->options->read,
                            &self->validation.training.source, err));
        PV_TRY(load(&self->validation, call, rules, &options, err));
    }
    PV_TRY(pv_pool_new(pv_pool_size(call->job.pool), &self->job.pool, err));
    self->fitted.study.job = self->validation.study.job = &self->job;

    pv_study *study = &self->fitted.study;
    pv_sample *sample = study->samples[0];
    if (options.expect_on == PV_EXPECT_ON_TRAINING) self->fitted.lagrangian.sharpness = SHARPNESS;
    self->room = (pv_room){&self->fitted.lagrangian, options.expect_on == PV_EXPECT_ON_NEW,
                           .validation = validation ? &self->validation.study : NULL};
    sample->hessian = PV_NEW(&study->arena, double, sample->rows * study->labels);
    self->row_of_line = PV_NEW(&study->arena, uint32_t, pv_objective_rows(self));
    PV_TRY(pv_room_start(&self->room, err));
    PV_TRY(pv_minibatches_start(&self->minibatches, &self->fitted.lagrangian, err));
    for (size_t line = 0; line < pv_objective_rows(self); line++) self->row_of_line[line] = PV_NONE;
    for (uint32_t row = 0; row < sample->rows; row++) self->row_of_line[sample->lines[row]] = row;
    describe(call, self);
    return PV_OK;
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

static void free_rows(labelled_rows *own) {
    pv_study_free(&own->study);
    pv_training_free(&own->training);
    pv_source_free(own->training.source);
}

void pv_objective_free(pv_objective *objective) {
    if (!objective) return;
    free_rows(&objective->fitted);
    free_rows(&objective->validation);
    pv_buffer_free(&objective->minibatch);
    pv_pool_free(objective->job.pool);
    free(objective);
}

size_t pv_objective_rows(const pv_objective *objective) {
    return objective->fitted.training.table.rows;
}

size_t pv_objective_width(const pv_objective *objective) {
    return objective->fitted.study.labels;
}

static pv_status check_shape(const double *scores, size_t rows, size_t width, size_t wanted_rows,
                             size_t wanted_width, pv_error *err) {
    if (scores && rows == wanted_rows && width == wanted_width) return PV_OK;
    return pv_fail(err, PV_ERROR_USAGE, "the scores are %zu by %zu, and must be %zu by %zu",
                   scores ? rows : 0, width, wanted_rows, wanted_width);
}

// A forbidden label's score may be anything.
static inline pv_status take_row(const pv_study *study, size_t row, const double *scores,
                                 double *out, pv_error *err) {
    const pv_sample *sample = study->samples[0];
    for (size_t k = 0; k < study->labels; k++) {
        out[k] = scores[k];
        if (isfinite(scores[k])) continue;
        if (pv_mask_has(sample->masks + row * study->words, k))
            return pv_fail(err, PV_ERROR_DATA, "row %zu: the score for `%s` is not a finite number",
                           (size_t)sample->lines[row] + 1,
                           pv_show_text(study->program->label.values[k]).text);
        out[k] = -INFINITY;
    }
    return PV_OK;
}

static pv_status take_scores(labelled_rows *own, const double *scores, size_t rows, size_t width,
                             pv_error *err) {
    const pv_study *study = &own->study;
    const pv_sample *sample = study->samples[0];
    PV_TRY(check_shape(scores, rows, width, own->training.table.rows, study->labels, err));
    for (size_t row = 0; row < sample->rows; row++)
        PV_TRY(take_row(study, row, scores + sample->lines[row] * width,
                        sample->scores + row * width, err));
    return PV_OK;
}

static void give(const pv_objective *self, const double *numbers, double *out) {
    const pv_sample *sample = self->fitted.study.samples[0];
    size_t width = pv_objective_width(self);
    memset(out, 0, pv_objective_rows(self) * width * sizeof *out);
    for (size_t row = 0; row < sample->rows; row++)
        memcpy(out + sample->lines[row] * width, numbers + row * width, width * sizeof *out);
}

pv_status pv_objective_evaluate(pv_objective *objective, const double *scores, size_t rows,
                                size_t width, pv_objective_value *value, double *gradient,
                                double *hessian, pv_error *err) {
    pv_lagrangian *lagrangian = &objective->fitted.lagrangian;
    const pv_sample *sample = objective->fitted.study.samples[0];
    PV_TRY(take_scores(&objective->fitted, scores, rows, width, err));
    double total = pv_lagrangian_evaluate(lagrangian);
    *value = (pv_objective_value){lagrangian->loss, total - lagrangian->loss};
    if (gradient || hessian) pv_lagrangian_differentiate(lagrangian, hessian != NULL);
    if (gradient) give(objective, sample->gradient, gradient);
    if (hessian) give(objective, sample->hessian, hessian);
    return PV_OK;
}

pv_status pv_objective_evaluate_rows(pv_objective *objective, const int64_t *rows, size_t count,
                                     const double *scores, size_t width, pv_objective_value *value,
                                     double *gradient, pv_error *err) {
    const pv_study *study = &objective->fitted.study;
    *value = (pv_objective_value){0};
    if (!count) return PV_OK;
    PV_TRY(check_shape(scores, count, width, count, study->labels, err));
    pv_buffer_clear(&objective->minibatch);
    double *taken = (void *)pv_buffer_room(&objective->minibatch,
                                           count * (2 * width * sizeof(double) + sizeof(uint32_t)));
    if (!taken) return pv_fail_memory(err);
    double *unwanted = taken + count * width;
    uint32_t *own = (void *)(unwanted + count * width);
    for (size_t i = 0; i < count; i++) {
        if (rows[i] < 0 || (uint64_t)rows[i] >= pv_objective_rows(objective))
            return pv_fail(err, PV_ERROR_USAGE, "the data has %s, so none is at position %lld",
                           pv_show_counted(pv_objective_rows(objective), "row").text,
                           (long long)rows[i]);
        own[i] = objective->row_of_line[rows[i]];
        if (own[i] != PV_NONE)
            PV_TRY(take_row(study, own[i], scores + i * width, taken + i * width, err));
    }
    value->loss =
        pv_minibatches_evaluate(&objective->minibatches, own, count, taken, gradient != NULL,
                                &value->penalty, gradient ? gradient : unwanted);
    return PV_OK;
}

pv_status pv_objective_validate(pv_objective *objective, const double *scores, size_t rows,
                                size_t width, double *loss, pv_error *err) {
    labelled_rows *own = &objective->validation;
    if (!objective->room.validation)
        return pv_fail(err, PV_ERROR_USAGE, "this objective was made with no validation data");
    PV_TRY(take_scores(own, scores, rows, width, err));
    pv_study_tally(&own->study);
    objective->room.validated = true;
    pv_lagrangian_evaluate(&own->lagrangian);
    *loss = own->lagrangian.loss / own->lagrangian.rows;
    return PV_OK;
}

static pv_status step(pv_objective *self, pv_call *call, double rate, pv_error *err) {
    pv_lagrangian *lagrangian = &self->fitted.lagrangian;
    if (!(rate >= 0 && rate <= 1))
        return pv_fail(err, PV_ERROR_USAGE, "the rate must be from 0 to 1, not %g", rate);
    pv_study_tally(lagrangian->study);
    if (rate > 0 && lagrangian->study->check_count) {
        pv_room_aim(&self->room);
        PV_TRY(pv_lagrangian_review(lagrangian, false, err));
        pv_lagrangian_evaluate(lagrangian);
        pv_lagrangian_anchor(lagrangian, lagrangian->sums);
        pv_minibatches_anchor(&self->minibatches);
        pv_lagrangian_price(lagrangian, lagrangian->sums);
        pv_lagrangian_commit(lagrangian, rate);
        pv_lagrangian_commit_rows(lagrangian);
    }
    bool met;
    call->report = pv_json_set(json_object(), "expectations", pv_room_verdicts(&self->room, &met));
    call->result->unmet = !met;
    return PV_OK;
}

pv_status pv_objective_step(pv_objective *objective, const double *scores, size_t rows,
                            size_t width, double rate, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, NULL, NULL, err);
    if (status == PV_OK) status = take_scores(&objective->fitted, scores, rows, width, err);
    if (status == PV_OK) status = step(objective, &call, rate, err);
    return pv_call_end(&call, status, out, err);
}
