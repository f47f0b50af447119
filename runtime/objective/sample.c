// Copies a data set's rows in the order in which they are studied, and masks them.
#include "runtime/objective/study.h"

#include <string.h>

#include "runtime/base/random.h"
#include "runtime/objective/avoid.h"
#include "runtime/objective/copies.h"
#include "runtime/objective/stakes.h"

enum { MASK_TILE = 1024 };
enum { MOST_VALUES_HELD = 64, BLOCK_COPIES = 16 }; // under swap

bool pv_table_gather(const pv_table *table, const uint32_t *rows, size_t count, pv_arena *arena,
                     pv_table *out) {
    *out = (pv_table){.columns = PV_NEW(arena, pv_column, table->column_count),
                      .column_count = table->column_count,
                      .rows = count,
                      .bad = PV_NEW(arena, uint8_t, count)};
    for (size_t i = 0; i < table->column_count && !arena->failed; i++) {
        const pv_column *from = &table->columns[i];
        out->columns[i] = *from;
        if (from->length == 0) continue;
        size_t size = pv_column_row_size(from);
        char *values = pv_arena_alloc(arena, count, size);
        for (size_t row = 0; values && row < count; row++)
            memcpy(values + row * size, (const char *)from->values + rows[row] * size, size);
        out->columns[i].values = values;
        out->columns[i].length = count;
    }
    return !arena->failed;
}

static pv_sample *add_sample(pv_study *study, const pv_dataset *data) {
    pv_sample *sample = PV_NEW(&study->arena, pv_sample, 1);
    pv_sample **place = sample ? PV_PUSH(&study->arena, study->samples, study->sample_count) : NULL;
    if (!place) return NULL;
    *sample = (pv_sample){
        *data,           study->sample_count - 1, sample, .most_copies = 1, .block_count = 1,
        .copies_each = 1};
    return *place = sample;
}

static pv_status find_candidates(const pv_study *study, pv_sample *sample, pv_error *err) {
    memcpy(sample->candidates, sample->masks, sample->rows * study->words * sizeof(uint32_t));
    pv_avoider *avoider;
    PV_TRY(pv_avoider_new(study->rules, &avoider, err));
    pv_status status = pv_avoider_bind(avoider, sample->table.columns, err);
    if (status == PV_OK)
        status = pv_avoider_narrow(avoider, 0, sample->rows, sample->candidates, err);
    pv_avoider_free(avoider);
    return status;
}

static pv_status make_masks(const pv_study *study, pv_sample *sample, pv_error *err) {
    uint8_t bad[MASK_TILE];
    pv_masker *masker;
    PV_TRY(pv_masker_new(study->rules, &masker, err));
    pv_status status = pv_masker_bind(masker, sample->table.columns, err);
    for (size_t first = 0; status == PV_OK && first < sample->rows; first += MASK_TILE) {
        size_t count = sample->rows - first < MASK_TILE ? sample->rows - first : MASK_TILE;
        pv_masker_run(masker, first, count, sample->masks + first * study->words, bad);
    }
    pv_masker_free(masker);
    return status == PV_OK && sample->candidates ? find_candidates(study, sample, err) : status;
}

// All that follows from the sample's table.
static pv_status complete(pv_study *study, pv_sample *sample, pv_error *err) {
    sample->masks = PV_NEW(&study->arena, uint32_t, sample->rows * study->words);
    sample->scores = PV_NEW(&study->arena, double, sample->rows * study->labels);
    sample->beliefs = study->every_truth
                          ? PV_NEW(&study->arena, double, sample->rows * study->truths)
                          : sample->scores;
    sample->end = sample->rows;
    if (!pv_sample_moves(sample) && pv_program_has(study->program, PV_STATEMENT_AVOID))
        sample->candidates = PV_NEW(&study->arena, uint32_t, sample->rows * study->words);
    if (study->arena.failed) return pv_fail_memory(err);
    if (pv_sample_moves(sample)) return PV_OK;
    PV_TRY(make_masks(study, sample, err));
    if (study->every_truth) {
        PV_TRY(pv_stakes_new(study->rules, &sample->stakes, err));
        PV_TRY(pv_stakes_bind(sample->stakes, sample->table.columns, err));
    }
    PV_TRY(pv_evaluator_new(study->rules, &sample->evaluator, err));
    return pv_evaluator_bind(sample->evaluator, sample->table.columns, err);
}

static pv_status fail_size(const char *name, pv_error *err) {
    return pv_fail(err, PV_ERROR_LIMIT, "%s: statistical rules take at most %d rows", name,
                   INT32_MAX);
}

// The first row from this one on that is no copy of the one before.
static size_t past_copies(const pv_sample *sample, size_t row) {
    while (sample->hashes && row && row < sample->rows &&
           sample->hashes[row] == sample->hashes[row - 1])
        row++;
    return row;
}

pv_status pv_sample_take(pv_study *study, const pv_dataset *data, pv_row_split split,
                         pv_error *err) {
    if (data->table->rows > INT32_MAX) return fail_size(data->name, err);
    pv_sample *out = add_sample(study, data);
    if (!out) return pv_fail_memory(err);
    out->lines = PV_NEW(&study->arena, uint32_t, data->table->rows);
    out->truth = PV_NEW(&study->arena, int32_t, data->table->rows);
    if (study->arena.failed) return pv_fail_memory(err);
    for (size_t line = 0; line < data->table->rows; line++)
        if (data->truth[line] != PV_BAD_ROW) out->lines[out->rows++] = (uint32_t)line;
    if (split.shuffled) pv_random_shuffle(&(pv_random){split.seed}, out->lines, out->rows);
    if (split.joins_copies && !pv_copies_join(study, out, split.seed)) return pv_fail_memory(err);
    for (size_t row = 0; row < out->rows; row++) out->truth[row] = data->truth[out->lines[row]];

    size_t *marks = out->marks;
    marks[PV_MARK_END] = out->rows;
    marks[PV_MARK_STEERING] = out->rows - (size_t)(split.verdict * (double)out->rows);
    marks[PV_MARK_FITTED] = marks[PV_MARK_STEERING] - (size_t)(split.steering * (double)out->rows);
    for (size_t mark = 0; mark < PV_MARK_END; mark++) marks[mark] = past_copies(out, marks[mark]);
    if (!pv_table_gather(data->table, out->lines, out->rows, &study->arena, &out->table))
        return pv_fail_memory(err);
    return complete(study, out, err);
}

static size_t swapped_field(const pv_study *study, const pv_sample *sample) {
    return (size_t)study->program->sets[sample->perturbation.inputs].members[0];
}

static size_t swapped_values(const pv_study *study, const pv_sample *sample) {
    const pv_input *input = &study->program->inputs[swapped_field(study, sample)];
    return input->type == PV_INPUT_BOOL ? 2 : input->value_count;
}

static int32_t own_value(const pv_study *study, const pv_sample *sample, size_t origin) {
    return pv_column_codes(&sample->base->table.columns[swapped_field(study, sample)])[origin];
}

// A row has a copy for each value but its own.
static size_t count_copies(const pv_study *study, const pv_sample *sample, size_t origin) {
    return swapped_values(study, sample) - (own_value(study, sample, origin) >= 0);
}

static size_t copy_number(const pv_sample *sample, size_t row) {
    return sample->block * sample->most_copies + (row - sample->copies[sample->origins[row]]);
}

bool pv_sample_is_copy(const pv_study *study, const pv_sample *sample, size_t row) {
    return copy_number(sample, row) < count_copies(study, sample, sample->origins[row]);
}

// In blocks, each row starts at another value, so that the first block has them all.
static void fill_copies(const pv_study *study, const pv_sample *sample) {
    int32_t *codes = (int32_t *)sample->table.columns[swapped_field(study, sample)].values;
    for (size_t row = 0; row < sample->rows; row++) {
        size_t origin = sample->origins[row];
        size_t start = sample->block_count > 1 ? sample->lines[row] * (size_t)BLOCK_COPIES : 0;
        int32_t other =
            (int32_t)((start + copy_number(sample, row)) % count_copies(study, sample, origin));
        int32_t own = own_value(study, sample, origin);
        codes[row] = other + (own >= 0 && other >= own);
    }
}

pv_status pv_sample_load_block(const pv_study *study, pv_sample *sample, size_t block,
                               pv_error *err) {
    sample->block = block;
    fill_copies(study, sample);
    return make_masks(study, sample, err);
}

// Blocks serve if a copy's place in every limit is that of the row that it came of. Under costs,
// the beliefs about every copy must be held.
static bool can_take_blocks(pv_study *study, const pv_sample *sample) {
    const pv_program *program = study->program;
    bool *read = PV_NEW(&study->arena, bool, program->input_count);
    for (size_t i = 0; i < program->statement_count && !study->arena.failed; i++) {
        const pv_statement *each = &program->statements[i];
        if (each->kind == PV_STATEMENT_EXPECT &&
            each->limit->perturbation.kind == PV_PERTURB_SWAP &&
            each->limit->perturbation.inputs == sample->perturbation.inputs)
            study->arena.failed |= !pv_expectation_mark_inputs(program, each, read);
    }
    return read && !read[swapped_field(study, sample)] && !study->every_truth;
}

static pv_status swap(pv_study *study, pv_sample *out, pv_error *err) {
    const pv_sample *base = out->base;
    pv_arena *arena = &study->arena;
    size_t values = swapped_values(study, out), all = 0;
    bool in_blocks = values > MOST_VALUES_HELD && can_take_blocks(study, out);
    if (base->rows * (in_blocks ? BLOCK_COPIES : values) > INT32_MAX)
        return fail_size(base->data.name, err);
    out->copies = PV_NEW(arena, uint32_t, base->rows + 1);
    for (size_t row = 0; out->copies && row < base->rows; row++) {
        size_t held = in_blocks ? BLOCK_COPIES : count_copies(study, out, row);
        all += count_copies(study, out, row);
        out->copies[row + 1] = (uint32_t)(out->rows += held);
        if (held > out->most_copies) out->most_copies = held;
    }
    if (in_blocks && out->rows) {
        out->block_count = (values + BLOCK_COPIES - 1) / BLOCK_COPIES;
        out->copies_each = (double)all / (double)out->rows;
    }
    int32_t *swapped = PV_NEW(arena, int32_t, out->rows);
    out->origins = PV_NEW(arena, uint32_t, out->rows);
    out->lines = PV_NEW(arena, uint32_t, out->rows);
    out->truth = PV_NEW(arena, int32_t, out->rows);
    if (arena->failed) return pv_fail_memory(err);
    for (uint32_t origin = 0; origin < base->rows; origin++) {
        for (size_t row = out->copies[origin]; row < out->copies[origin + 1]; row++) {
            out->origins[row] = origin;
            out->lines[row] = base->lines[origin];
            out->truth[row] = base->truth[origin];
        }
    }
    if (!pv_table_gather(&base->table, out->origins, out->rows, arena, &out->table))
        return pv_fail_memory(err);
    out->table.columns[swapped_field(study, out)].values = swapped;
    fill_copies(study, out);
    return PV_OK;
}

pv_status pv_sample_perturb(pv_study *study, pv_sample *base, pv_perturbation perturbation,
                            pv_error *err) {
    pv_sample *out = add_sample(study, &base->data);
    if (!out) return pv_fail_memory(err);
    out->base = base;
    out->perturbation = perturbation;
    out->data.outputs = NULL;
    if (pv_sample_moves(out)) {
        out->rows = base->rows;
        out->table = base->table;
        out->evaluator = base->evaluator;
        out->lines = base->lines;
        out->truth = base->truth;
    } else {
        PV_TRY(swap(study, out, err));
    }
    for (size_t mark = 0; mark <= PV_MARK_END; mark++)
        out->marks[mark] = pv_sample_copy(out, base->marks[mark]);
    return complete(study, out, err);
}

pv_status pv_sample_weigh(const pv_study *study, pv_sample *sample, pv_error *err) {
    pv_row_answer *room = study->answers[0];
    for (size_t place = 0; study->every_truth && place < pv_sample_count(sample); place++) {
        size_t row = pv_sample_row(sample, place);
        pv_choose_probabilities(sample->beliefs + row * study->truths, NULL, study->truths,
                                room->own.probabilities);
        if (pv_stakes_weigh(sample->stakes, row, room->own.probabilities, room->choice,
                            sample->scores + row * study->labels, err) == PV_OK)
            continue;
        pv_error_prefix(err, "%s: row %zu: ", sample->data.name, (size_t)sample->lines[row] + 1);
        return err->status;
    }
    return PV_OK;
}

void pv_study_select(pv_study *study, pv_row_mark from, pv_row_mark to) {
    for (size_t i = 0; i < study->sample_count; i++) {
        pv_sample *sample = study->samples[i];
        sample->first = sample->marks[from];
        sample->end = sample->marks[to];
        sample->fold_first = sample->fold_end = 0;
    }
}

static size_t fold_start(const pv_sample *sample, size_t index, size_t count) {
    const pv_sample *base = sample->base;
    return pv_sample_copy(sample, past_copies(base, base->marks[PV_MARK_FITTED] * index / count));
}

void pv_study_select_fitted(pv_study *study, pv_row_fold held_out) {
    pv_study_select(study, PV_MARK_START, PV_MARK_FITTED);
    for (size_t i = 0; held_out.count && i < study->sample_count; i++) {
        pv_sample *sample = study->samples[i];
        sample->fold_first = fold_start(sample, held_out.index, held_out.count);
        sample->fold_end = fold_start(sample, held_out.index + 1, held_out.count);
    }
}

void pv_study_select_fold(pv_study *study, pv_row_fold fold) {
    for (size_t i = 0; i < study->sample_count; i++) {
        pv_sample *sample = study->samples[i];
        sample->first = fold_start(sample, fold.index, fold.count);
        sample->end = fold_start(sample, fold.index + 1, fold.count);
        sample->fold_first = sample->fold_end = 0;
    }
}
