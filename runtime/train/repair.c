// Hands the rows under study to the batch solver.
#include "runtime/train/repair.h"

#include <stdlib.h>

#include "runtime/batch/batch.h"
#include "runtime/objective/avoid.h"

#define DEFAULT_SECONDS 5

static int by_line(const void *left, const void *right, void *lines) {
    uint32_t a = ((const uint32_t *)lines)[*(const uint32_t *)left];
    uint32_t b = ((const uint32_t *)lines)[*(const uint32_t *)right];
    return (a > b) - (a < b);
}

static pv_status count_avoids(pv_batch_problem *problem, size_t labels, pv_arena *arena,
                              pv_error *err) {
    const pv_table *table = problem->batch.table;
    uint16_t *avoided = PV_NEW(arena, uint16_t, table->rows * labels);
    if (!(problem->avoided = avoided)) return pv_fail_memory(err);
    pv_avoider *avoider;
    PV_TRY(pv_avoider_new(problem->batch.rules, &avoider, err));
    pv_status status = pv_avoider_bind(avoider, table->columns, err);
    if (status == PV_OK)
        status =
            pv_avoider_count(avoider, 0, table->rows, problem->masks, avoided, table->bad, err);
    pv_avoider_free(avoider);
    return status;
}

static pv_status solve(const pv_study_batch *self, pv_arena *arena, pv_batch_result *result,
                       pv_error *err) {
    const pv_study *study = self->study;
    const pv_sample *sample = study->samples[0];
    size_t count = pv_sample_count(sample), labels = study->labels, words = study->words;
    uint32_t *rows = PV_NEW(arena, uint32_t, count);
    uint32_t *masks = PV_NEW(arena, uint32_t, count * words);
    double *scores = PV_NEW(arena, double, count *labels);
    int32_t *outputs = PV_NEW(arena, int32_t, count);
    if (arena->failed) return pv_fail_memory(err);
    for (size_t i = 0; i < count; i++) rows[i] = (uint32_t)pv_sample_row(sample, i);
    if (self->in_file_order) qsort_r(rows, count, sizeof *rows, by_line, sample->lines);
    for (size_t i = 0; i < count; i++) {
        memcpy(masks + i * words, sample->masks + rows[i] * words, words * sizeof *masks);
        memcpy(scores + i * labels, sample->scores + rows[i] * labels, labels * sizeof *scores);
        outputs[i] = pv_scored_label(pv_scored_row(study, sample, rows[i]), labels);
    }
    pv_table inputs = sample->table, table;
    inputs.column_count = study->program->input_count;
    if (!pv_table_gather(&inputs, rows, count, arena, &table)) return pv_fail_memory(err);

    pv_batch_problem problem = {.batch = {study->rules, &table, self->batch_size},
                                .masks = masks,
                                .scores = scores,
                                .falls_back = study->program->fallback.data != NULL,
                                .time_limit =
                                    self->time_limit > 0 ? self->time_limit : DEFAULT_SECONDS};
    if (sample->candidates) PV_TRY(count_avoids(&problem, labels, arena, err));
    pv_job quiet = *study->job;
    quiet.remark = NULL;
    PV_TRY(pv_batch_screen(&problem.batch, masks, true, outputs, err));
    PV_TRY(pv_batch_solve(&problem, &quiet, outputs, result, err));
    for (size_t i = 0; i < count; i++) self->outputs[sample->lines[rows[i]]] = outputs[i];
    return PV_OK;
}

pv_status pv_study_repair(pv_study_batch *self, pv_error *err) {
    pv_arena arena = {0};
    pv_batch_result result = {0};
    pv_status status = solve(self, &arena, &result, err);
    self->was_easy = result.optimal && !result.conflict_count && !result.parts[PV_METHOD_CBC];
    pv_arena_free(&result.arena);
    pv_arena_free(&arena);
    return status;
}
