// Masks the training rows, counts those that the rules settle, and makes examples of the rest.
#include "runtime/base/memory.h"
#include "runtime/learn/grouping.h"
#include "runtime/objective/outcome.h"
#include "runtime/rules/near_miss.h"
#include "runtime/train/training.h"

enum { TILE_WORDS = 4096 };

typedef struct masking {
    pv_training *training;
    pv_masker *masker;
    size_t words;
    uint32_t *rule_masks; // a tile's, under one rule
    uint8_t *bad;
    size_t unjudged;
} masking;

static bool is_contradicted(const masking *self, const uint32_t *masks, size_t first, size_t i) {
    int32_t truth = self->training->truth[first + i];
    return truth >= 0 && !pv_mask_has(masks + i * self->words, (size_t)truth);
}

static pv_status blame_rules(masking *self, size_t first, size_t count, pv_error *err) {
    const pv_program *program = self->training->program;
    pv_row_counts *counts = &self->training->counts;
    const uint32_t *masks = self->training->masks + first * self->words;
    while (!is_contradicted(self, masks, first, count - 1)) count--;
    for (; !is_contradicted(self, masks, first, 0); masks += self->words) first++, count--;
    for (size_t rule = 0; rule < program->rule_count; rule++) {
        if (!pv_rule_has(program, rule, PV_STATEMENT_ROW)) continue;
        PV_TRY(pv_masker_run_rule(self->masker, rule, first, count, self->rule_masks, err));
        for (size_t i = 0; i < count; i++) {
            if (is_contradicted(self, self->rule_masks, first, i) &&
                !counts->contradicted_by[rule]++)
                counts->first_contradicted_by[rule] = first + i + 1;
        }
    }
    return PV_OK;
}

static pv_status mark_unjudged(masking *self, size_t row, pv_error *err) {
    pv_training *training = self->training;
    bool skips = pv_source_options(training->source)->skip_bad_rows;
    if (!skips || !self->unjudged++) {
        pv_status status =
            pv_masker_fail_row(self->masker, row, pv_source_name(training->source), row + 1, err);
        if (!skips || status != PV_ERROR_DATA) return status;
        pv_job_remark(training->job, PV_LEVEL_WARNING, "%s", err->message);
    }
    training->table.bad[row] = 1;
    training->table.bad_count++;
    training->truth[row] = PV_BAD_ROW;
    return PV_OK;
}

static pv_status mask_tile(masking *self, size_t first, size_t count, pv_error *err) {
    pv_training *training = self->training;
    pv_row_counts *counts = &training->counts;
    size_t words = self->words, contradicted = counts->contradicted;
    uint32_t *masks = training->masks + first * words;
    pv_masker_run(self->masker, first, count, masks, self->bad);
    for (size_t i = 0; i < count; i++) {
        if (self->bad[i] && !training->table.bad[first + i])
            PV_TRY(mark_unjudged(self, first + i, err));
        int32_t truth = training->truth[first + i];
        if (truth == PV_BAD_ROW) memset(masks + i * words, 0, words * sizeof *masks);
        counts->bad += truth == PV_BAD_ROW;
        counts->unlabelled += truth == PV_NOT_RECORDED;
        counts->fallback += truth == PV_NO_LABEL;
        counts->labelled += truth >= 0;
        counts->determined += truth >= 0 && pv_mask_count(masks + i * words, words) == 1;
        counts->contradicted += is_contradicted(self, masks, first, i);
    }
    return counts->contradicted > contradicted ? blame_rules(self, first, count, err) : PV_OK;
}

static pv_status mask_rows(masking *self, pv_error *err) {
    pv_training *training = self->training;
    pv_arena *arena = &training->arena;
    size_t rows = training->table.rows, rules = training->program->rule_count;
    size_t tile_rows = TILE_WORDS / self->words + 8;
    training->masks = PV_NEW(arena, uint32_t, rows * self->words);
    training->counts.contradicted_by = PV_NEW(arena, size_t, rules);
    training->counts.first_contradicted_by = PV_NEW(arena, size_t, rules);
    self->rule_masks = PV_NEW(arena, uint32_t, tile_rows * self->words);
    self->bad = PV_NEW(arena, uint8_t, tile_rows);
    if (arena->failed) return pv_fail_memory(err);
    PV_TRY(pv_masker_new(training->rules, &self->masker, err));
    PV_TRY(pv_masker_bind(self->masker, training->table.columns, err));
    for (size_t first = 0; first < rows; first += tile_rows) {
        PV_TRY(mask_tile(self, first, rows - first < tile_rows ? rows - first : tile_rows, err));
        PV_TRY(
            pv_job_progress(training->job, err, "masking", (double)first / (double)rows, "%s", ""));
    }
    return PV_OK;
}

pv_status pv_training_mask(pv_training *training, pv_error *err) {
    masking self = {training, .words = pv_mask_words(pv_label_count(training->program))};
    pv_status status = mask_rows(&self, err);
    pv_masker_free(self.masker);
    return status;
}

bool pv_training_has_gradient(const pv_training *training, bool through_rules, size_t row) {
    size_t labels = training->encoding.shape.labels, words = pv_mask_words(labels);
    const uint32_t *mask = through_rules ? training->masks + row * words : NULL;
    if (training->weights && training->weights[row] == 0) return false;
    return pv_loss_has_gradient(mask, labels, training->truth[row]);
}

static bool group_rows(const pv_training *training, uint32_t *rows, size_t count) {
    pv_arena arena = {0};
    pv_mask_grouping *grouping = PV_NEW(&arena, pv_mask_grouping, 1);
    uint16_t *groups = PV_NEW(&arena, uint16_t, count);
    uint32_t *grouped = PV_NEW(&arena, uint32_t, count);
    bool fine = !arena.failed;
    if (fine) {
        pv_group_by_mask(grouping, training->masks, pv_mask_words(training->encoding.shape.labels),
                         rows, count, groups, grouped);
        memcpy(rows, grouped, count * sizeof *rows);
    }
    pv_arena_free(&arena);
    return fine;
}

pv_status pv_training_examples(const pv_training *training, bool through_rules,
                               const uint8_t *wanted, pv_arena *arena, pv_examples *out,
                               pv_error *err) {
    size_t labels = training->encoding.shape.labels, words = pv_mask_words(labels), count = 0;
    uint32_t *listed = PV_NEW(arena, uint32_t, training->table.rows);
    if (!listed) return pv_fail_memory(err);
    for (size_t row = 0; row < training->table.rows; row++)
        if ((!wanted || wanted[row]) && pv_training_has_gradient(training, through_rules, row))
            listed[count++] = (uint32_t)row;
    if (through_rules && !group_rows(training, listed, count)) return pv_fail_memory(err);

    uint32_t *masks = PV_NEW(arena, uint32_t, count * words);
    int32_t *truth = PV_NEW(arena, int32_t, count);
    double *weights = training->weights ? PV_NEW(arena, double, count) : NULL;
    if (arena->failed) return pv_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        if (through_rules)
            memcpy(masks + i * words, training->masks + listed[i] * words, words * sizeof *masks);
        else
            pv_mask_fill(masks + i * words, labels);
        truth[i] = training->truth[listed[i]];
        if (weights) weights[i] = training->weights[listed[i]];
    }
    *out = (pv_examples){training->encoding.shape, {0}, masks, truth, weights};
    return pv_encoder_features(training->encoder, listed, count, training->job->pool, arena,
                               &out->features, err);
}
