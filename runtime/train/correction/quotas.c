// A quota can undo what a correction did, as when a short queue sends rows back to be approved. So
// where that is quick, and means the same on any number of rows, each trial of a correction is
// measured on the outputs that the batch rules then give.
#include "runtime/batch/batch.h"
#include "runtime/objective/outcome.h"
#include "runtime/train/correction/prices.h"

#define MOST_SECONDS 5

static bool scales(const pv_statement *quota, const pv_train_options *options) {
    // Few groups would leave a bound next to no independent rows.
    if (quota->per_count && options->confidence > 0) return false;
    return quota->limit->terms->measure == PV_MEASURE_SHARE ||
           (options->batch_size && !quota->per_count);
}

static pv_status solve(const pv_quotas *self, pv_arena *arena, pv_batch_result *result,
                       pv_error *err) {
    const pv_study *study = self->study;
    const pv_sample *sample = study->samples[0];
    size_t count = pv_sample_count(sample), labels = study->width, words = study->words;
    uint32_t *rows = PV_NEW(arena, uint32_t, count),
             *masks = PV_NEW(arena, uint32_t, count * words);
    double *scores = PV_NEW(arena, double, count *labels);
    int32_t *outputs = PV_NEW(arena, int32_t, count);
    for (size_t place = 0; place < count && !arena->failed; place++) {
        size_t row = rows[place] = (uint32_t)pv_sample_row(sample, place);
        memcpy(masks + place * words, sample->masks + row * words, words * sizeof *masks);
        memcpy(scores + place * labels, sample->scores + row * labels, labels * sizeof *scores);
        outputs[place] = pv_scored_label(pv_scored_row(study, sample, row), labels);
    }
    pv_table inputs = sample->table, table;
    inputs.column_count = study->program->input_count;
    if (arena->failed || !pv_table_gather(&inputs, rows, count, arena, &table))
        return pv_fail_memory(err);
    pv_batch_problem problem = {.batch = {study->rules, &table, self->batch_size},
                                .masks = masks,
                                .scores = scores,
                                .falls_back = study->program->fallback.data != NULL,
                                .time_limit = MOST_SECONDS};
    pv_job quiet = *study->job;
    quiet.remark = NULL;
    PV_TRY(pv_batch_screen(&problem.batch, masks, true, outputs, err));
    PV_TRY(pv_batch_solve(&problem, &quiet, outputs, result, err));
    for (size_t place = 0; place < count; place++)
        self->outputs[sample->lines[rows[place]]] = outputs[place];
    return PV_OK;
}

static pv_status deliver(void *context, pv_error *err) {
    pv_quotas *self = context;
    pv_arena arena = {0};
    pv_batch_result result = {0};
    pv_status status = solve(self, &arena, &result, err);
    self->was_easy = result.optimal && !result.conflict_count && !result.parts[PV_METHOD_CBC];
    pv_arena_free(&result.arena);
    pv_arena_free(&arena);
    return status;
}

pv_status pv_quotas_start(pv_quotas *self, pv_experiment *experiment,
                          const pv_train_options *options, pv_error *err) {
    pv_study *study = &experiment->study;
    const pv_program *program = study->program;
    pv_sample *sample = study->samples[0];
    bool fits = pv_program_has_batch_rules(program) && !sample->candidates;
    for (size_t i = 0; fits && i < program->statement_count; i++) {
        const pv_statement *each = &program->statements[i];
        fits = !pv_statement_is_batch(each) ||
               (pv_statement_is_quota(program, each) && scales(each, options));
    }
    if (!fits) return PV_OK;
    *self = (pv_quotas){study, options->batch_size,
                        .outputs = PV_NEW(&study->arena, int32_t, sample->data.table->rows)};
    if (!self->outputs) return pv_fail_memory(err);
    pv_study_select_fitted(study, (pv_row_fold){0});
    pv_status status = deliver(self, err);
    if (status != PV_OK || !self->was_easy) return status == PV_ERROR_LIMIT ? PV_OK : status;
    sample->data.outputs = self->outputs;
    if (options->confidence > 0)
        sample->data.dependence =
            (pv_dependence){options->batch_size ? options->batch_size : sample->rows, true};
    experiment->deliver = deliver;
    experiment->deliverer = self;
    return PV_OK;
}
