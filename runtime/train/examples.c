// Masks the training rows, counts those that the rules settle, and makes examples of the rest.
#include "runtime/base/memory.h"
#include "runtime/decide/scores.h"
#include "runtime/learn/grouping.h"
#include "runtime/objective/outcome.h"
#include "runtime/objective/stakes.h"
#include "runtime/rules/near_miss.h"
#include "runtime/train/training.h"

enum { TILE_WORDS = 4096 };

typedef struct masking {
    pv_training *training;
    pv_masker *masker;
    pv_stakes *stakes; // under costs
    double *weighed;   // room for its calls
    size_t words;
    uint8_t *bad; // by row
    bool skipped;
} masking;

static bool allows(const pv_training *training, size_t row, int32_t label) {
    if (training->lists) return pv_listed_place(training->lists, row, (uint32_t)label) >= 0;
    size_t words = pv_mask_words(pv_label_count(training->program));
    return pv_mask_has(training->masks + row * words, (size_t)label);
}

static size_t count_allowed(const pv_training *training, size_t row) {
    size_t words = pv_mask_words(pv_label_count(training->program));
    return training->lists ? pv_listed_count(training->lists, row)
                           : pv_mask_count(training->masks + row * words, words);
}

static void blame_rule(void *context, const pv_part_masks *found) {
    const masking *self = context;
    pv_row_counts *counts = &self->training->counts;
    for (uint64_t rows = found->rows; rows; rows &= rows - 1) {
        size_t own = (size_t)__builtin_ctzll(rows), row = found->first + own;
        int32_t truth = self->training->truth[row];
        if (truth >= 0 && !pv_mask_has(found->masks + own * self->words, (size_t)truth) &&
            !counts->contradicted_by[found->part]++)
            counts->first_contradicted_by[found->part] = row + 1;
    }
}

// For a row that could be read: PV_ERROR_DATA, with the whole message, if it is bad all the same.
static pv_status check_row(const masking *self, size_t row, bool unjudged, pv_error *err) {
    const pv_training *training = self->training;
    const pv_scores *scores = training->options->scores;
    const char *file = pv_source_name(training->source);
    size_t truths = pv_truth_count(training->program), labels = pv_label_count(training->program);
    if (unjudged) return pv_masker_fail_row(self->masker, row, file, row + 1, err);
    double *room = self->weighed;
    pv_status status = self->stakes ? pv_stakes_weigh(self->stakes, row, room, room + truths,
                                                      room + truths + labels, err)
                                    : PV_OK;
    if (status == PV_OK && scores) {
        file = scores->name;
        status =
            pv_scores_row(scores, training->program, row, training->beliefs + row * truths, err);
    }
    if (status == PV_OK) return PV_OK;
    pv_error cause = *err;
    return pv_fail(err, status, "%s: row %zu: %s; --bad-rows skip goes on without such rows", file,
                   row + 1, cause.message);
}

// Where bad rows are skipped, the first gets a warning.
static pv_status screen_row(masking *self, size_t row, bool unjudged, pv_error *err) {
    pv_training *training = self->training;
    bool skips = pv_source_options(training->source)->skip_bad_rows;
    if (!skips || !unjudged || !self->skipped) {
        pv_status status = check_row(self, row, unjudged, err);
        if (!skips || status != PV_ERROR_DATA) return status;
        if (!self->skipped) pv_job_remark(training->job, PV_LEVEL_WARNING, "%s", err->message);
    }
    self->skipped = true;
    training->table.bad[row] = 1;
    training->table.bad_count++;
    training->truth[row] = PV_BAD_ROW;
    return PV_OK;
}

static pv_status mask_tile(masking *self, size_t first, size_t count, pv_error *err) {
    pv_training *training = self->training;
    pv_row_counts *counts = &training->counts;
    size_t words = self->words, contradicted = counts->contradicted;
    uint32_t *masks = training->lists ? NULL : training->masks + first * words;
    uint8_t *bad = self->bad + first;
    if (masks) pv_masker_run(self->masker, first, count, masks, bad);
    for (size_t i = 0; i < count; i++) {
        if (!training->table.bad[first + i] && (bad[i] || self->stakes || training->beliefs))
            PV_TRY(screen_row(self, first + i, bad[i], err));
        int32_t truth = training->truth[first + i];
        if (truth == PV_BAD_ROW && masks) memset(masks + i * words, 0, words * sizeof *masks);
        counts->bad += truth == PV_BAD_ROW;
        counts->unlabelled += truth == PV_NOT_RECORDED;
        counts->fallback += truth == PV_NO_LABEL;
        counts->labelled += truth >= 0;
        if (self->stakes && truth >= 0) pv_mask_set(training->recorded, (size_t)truth);
        // Under costs the rules limit what is done, and say nothing of what is true.
        if (self->stakes || truth < 0) continue;
        counts->determined += count_allowed(training, first + i) == 1;
        counts->contradicted += !allows(training, first + i, truth);
    }
    if (counts->contradicted == contradicted) return PV_OK;
    return pv_masker_run_apart(self->masker, first, count, blame_rule, self, err);
}

static pv_status prepare_bases(masking *self, pv_error *err) {
    pv_training *training = self->training;
    const pv_program *program = training->program;
    const pv_scores *scores = training->options->scores;
    size_t truths = pv_truth_count(program);
    if (scores) {
        pv_scores_drop_padding(training->options->scores, truths, training->table.rows,
                               &training->arena);
        PV_TRY(pv_scores_check_rows(scores, training->table.rows, pv_source_name(training->source),
                                    err));
        training->beliefs = PV_NEW(&training->arena, double, training->table.rows *truths);
    }
    if (!pv_program_has_costs(program)) return PV_OK;
    training->recorded = PV_NEW(&training->arena, uint32_t, pv_mask_words(truths));
    self->weighed = PV_NEW(&training->arena, double, truths + 2 * pv_label_count(program));
    PV_TRY(pv_stakes_new(training->rules, &self->stakes, err));
    return pv_stakes_bind(self->stakes, training->table.columns, err);
}

static pv_status mask_rows(masking *self, pv_error *err) {
    pv_training *training = self->training;
    pv_arena *arena = &training->arena;
    size_t rows = training->table.rows, rules = training->program->rule_count;
    size_t tile_rows = TILE_WORDS / self->words + 8;
    training->counts.contradicted_by = PV_NEW(arena, size_t, rules);
    training->counts.first_contradicted_by = PV_NEW(arena, size_t, rules);
    self->bad = PV_NEW(arena, uint8_t, rows + 1);
    PV_TRY(prepare_bases(self, err));
    if (arena->failed) return pv_fail_memory(err);
    PV_TRY(pv_masker_new(training->rules, &self->masker, err));
    PV_TRY(pv_masker_bind(self->masker, training->table.columns, err));
    PV_TRY(pv_training_list(training, self->masker, self->bad, err));
    if (!training->lists) training->masks = PV_NEW(arena, uint32_t, rows * self->words);
    if (arena->failed) return pv_fail_memory(err);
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
    pv_stakes_free(self.stakes);
    return status;
}

bool pv_training_has_gradient(const pv_training *training, bool through_rules, size_t row) {
    int32_t truth = training->truth[row];
    if (training->weights && training->weights[row] == 0) return false;
    if (!through_rules)
        return pv_loss_has_gradient(training->recorded, training->encoding.shape.labels, truth);
    return truth >= 0 && allows(training, row, truth) && count_allowed(training, row) > 1;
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
    const pv_label_lists *lists =
        training->lists ? pv_training_group_lists(training, listed, count, arena) : NULL;
    if (through_rules && !training->lists && !group_rows(training, listed, count))
        return pv_fail_memory(err);

    uint32_t *masks = lists ? NULL : PV_NEW(arena, uint32_t, count * words);
    int32_t *truth = PV_NEW(arena, int32_t, count);
    double *weights = training->weights ? PV_NEW(arena, double, count) : NULL;
    if (arena->failed) return pv_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        truth[i] = training->truth[listed[i]];
        if (weights) weights[i] = training->weights[listed[i]];
        if (!masks) continue;
        if (through_rules)
            memcpy(masks + i * words, training->masks + listed[i] * words, words * sizeof *masks);
        else if (training->recorded)
            memcpy(masks + i * words, training->recorded, words * sizeof *masks);
        else
            pv_mask_fill(masks + i * words, labels);
    }
    *out = (pv_examples){training->encoding.shape, {0}, masks, truth, weights, lists};
    return pv_encoder_features(training->encoder, listed, count, training->job->pool, arena,
                               &out->features, err);
}
