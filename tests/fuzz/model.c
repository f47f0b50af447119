// The model loader. Sizes and checksums are mended first, so that the sections are reached. A model
// that loads must score rows within their masks, run its rules, take other params, and read back
// after it is written.
#include <math.h>
#include <stdlib.h>
#include <zlib.h>

#include "compiler/compile.h"
#include "runtime/base/text.h"
#include "runtime/learn/model.h"
#include "runtime/rules/codec.h"
#include "runtime/rules/rules.h"

enum { ROWS = 5, SIZE_AT = 12, LEAST_SIZE = 24, PROGRAM_AT = 32, MOST_WIDTH = 1000 };

static pv_column make_cells(const pv_input *input, pv_arena *arena) {
    static const char words[] = "slept well, in pain again!";
    static const int64_t offsets[] = {0, 10, sizeof words - 1};
    static const int32_t codes[ROWS] = {0, 1, PV_CODE_MISSING, 1, 0};
    static const pv_column texts = {PV_LARGE_UTF8, 1, 2, .values = words, .offsets = offsets};
    if (pv_feature_kind_of(input) != PV_FEATURE_NUMBERS)
        return (pv_column){PV_INT32, 1, ROWS, .values = codes, .dictionary = &texts};
    static const double samples[] = {0, -3.5, 1e308, __builtin_nan(""), 7, 1e-310};
    double *numbers = pv_arena_alloc(arena, input->width, ROWS * sizeof *numbers);
    for (size_t i = 0; numbers && i < (size_t)input->width * ROWS; i++)
        numbers[i] = samples[i % PV_COUNT(samples)];
    return (pv_column){PV_FLOAT64, input->width, ROWS, .values = numbers};
}

static void correct_rows(const pv_model *model, pv_scorer *scorer, pv_arena *arena) {
    size_t truths = pv_model_encoding(model)->shape.labels;
    double *scores = PV_NEW(arena, double, ROWS *pv_label_count(pv_model_program(model)));
    double *probabilities = PV_NEW(arena, double, ROWS *truths);
    if (arena->failed) return;
    for (size_t i = 0; i < ROWS * truths; i++) probabilities[i] = 1 / (double)truths;
    pv_scorer_correct(scorer, 0, ROWS, probabilities, scores);
}

static void score_rows(const pv_model *model, pv_fields *fields) {
    const pv_binding *binding;
    pv_error err;
    size_t labels = pv_model_encoding(model)->shape.labels;
    if (pv_model_bind(model, fields, &binding, &err) != PV_OK) return;
    size_t words = pv_mask_words(labels);
    pv_table table = {PV_NEW(&fields->arena, pv_column, fields->count), fields->count,
                      .rows = ROWS};
    for (size_t i = 0; table.columns && i < fields->count; i++)
        table.columns[i] = make_cells(&fields->items[i].input, &fields->arena);
    uint32_t *masks = pv_arena_alloc(&fields->arena, words, ROWS * sizeof *masks);
    double *scores = pv_arena_alloc(&fields->arena, labels, ROWS * sizeof *scores);
    pv_scorer *scorer;
    if (fields->arena.failed || pv_scorer_new(model, binding, &scorer, &err) != PV_OK) return;
    for (size_t row = 0; row < ROWS; row++)
        for (size_t label = 0; label < labels; label += 1 + row)
            pv_mask_set(masks + row * words, label);
    bool bound = pv_scorer_bind(scorer, &table, &err) == PV_OK;
    if (bound && pv_model_has_correction(model)) correct_rows(model, scorer, &fields->arena);
    if (bound && !pv_model_needs_scores(model)) {
        int32_t chosen[ROWS];
        pv_scorer_score(scorer, 0, ROWS, NULL, scores);
        pv_scorer_choose(scorer, 0, ROWS, masks, chosen);
        for (size_t row = 0; row < ROWS; row++)
            if (chosen[row] < 0 || !pv_mask_has(masks + row * words, (size_t)chosen[row])) abort();
    }
    pv_scorer_free(scorer);
}

// Cells that the input accepts, so that rows reach the rules.
static pv_column make_good_cells(const pv_input *input, pv_arena *arena) {
    if (input->type < PV_INPUT_CATEGORY || input->type > PV_INPUT_LIST) {
        double *numbers = PV_NEW(arena, double, (size_t)input->width *ROWS);
        for (size_t i = 0; numbers && i < (size_t)input->width * ROWS; i++)
            numbers[i] = fmax(input->low, fmin(input->high, (double)(i * 17)));
        return (pv_column){PV_FLOAT64, input->width, ROWS, .values = numbers};
    }
    int64_t *offsets = PV_NEW(arena, int64_t, ROWS + 1);
    const char *texts = "";
    for (size_t row = 0; offsets && texts && row < ROWS; row++) {
        offsets[row] = (int64_t)strlen(texts);
        const char *cell = input->value_count ? input->values[row % input->value_count].data
                                              : &"Port Ivy; warfarin"[row];
        texts = pv_arena_printf(arena, "%s%s", texts, cell);
    }
    if (!arena->failed) offsets[ROWS] = (int64_t)strlen(texts);
    return (pv_column){PV_LARGE_UTF8, 1, ROWS, .values = texts, .offsets = offsets};
}

static void run_rules(const pv_rules *rules, pv_arena *arena) {
    const pv_program *program = pv_rules_program(rules);
    size_t count = program->input_count, labels = pv_label_count(program);
    const char **names = PV_NEW(arena, const char *, count);
    pv_column *columns = PV_NEW(arena, pv_column, count);
    double *scores = PV_NEW(arena, double, labels *ROWS);
    for (size_t i = 0; i < count && !arena->failed; i++) {
        if (program->inputs[i].width > MOST_WIDTH) return;
        names[i] = program->inputs[i].header;
        columns[i] = make_good_cells(&program->inputs[i], arena);
    }
    pv_data *data = NULL;
    pv_options *options = NULL;
    pv_result *results[3] = {0};
    pv_error err;
    if (!arena->failed && pv_data_from_columns(names, columns, count, &data, &err) == PV_OK &&
        pv_options_new(&options, &err) == PV_OK &&
        pv_options_set(options, "threads", "1", &err) == PV_OK &&
        pv_options_set(options, "bad-rows", "skip", &err) == PV_OK) {
        pv_rules_enforce(rules, data, scores, ROWS, labels, options, &results[0], &err);
        pv_rules_explain(rules, data, 1, options, &results[1], &err);
        pv_rules_info(rules, &results[2], &err);
    }
    for (size_t i = 0; i < PV_COUNT(results); i++) pv_result_free(results[i]);
    pv_options_free(options);
    pv_data_free(data);
}

static void use_rules(const pv_model *model, pv_arena *arena) {
    static const char *const setting = "adult=21";
    pv_rules *rules;
    pv_program *changed;
    pv_error err;
    if (pv_model_rules(model, &rules, &err) == PV_OK) run_rules(rules, arena);
    pv_rules_free(rules);
    pv_compile_options options = {.settings = &setting, .setting_count = 1};
    pv_compile_stored(pv_model_program(model), &options, NULL, &changed, &err);
    pv_program_free(changed);
}

static void use_model(const pv_model *model) {
    pv_fields fields = {0};
    pv_buffer bytes = {0};
    pv_model *again = NULL;
    pv_error err;
    score_rows(model, &fields);
    use_rules(model, &fields.arena);
    if (pv_model_encode(model, &bytes, &err) != PV_OK ||
        pv_model_decode("again", (pv_text){bytes.data, bytes.size}, &again, &err) != PV_OK)
        abort();
    pv_model_free(again);
    pv_buffer_free(&bytes);
    pv_fields_free(&fields);
}

static void mend_program(unsigned char *bytes, size_t size) {
    size_t body = PROGRAM_AT + PV_PROGRAM_HEAD_SIZE;
    uint64_t summary[2]; // the body's size and checksum
    if (size < body) return;
    memcpy(summary, bytes + body - sizeof summary, sizeof summary);
    if (summary[0] > size - body) return;
    summary[1] = pv_checksum((pv_text){(char *)bytes + body, summary[0]});
    memcpy(bytes + body - sizeof summary, summary, sizeof summary);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    unsigned char *bytes = malloc(size ? size : 1);
    if (!bytes) return 0;
    memcpy(bytes, data, size);
    if (size >= LEAST_SIZE && size % 64) { // A few are left as they are, for the frame's checks.
        mend_program(bytes, size);
        memcpy(bytes + SIZE_AT, &(uint64_t){size}, sizeof(uint64_t));
        uint32_t sum = (uint32_t)crc32_z(0, bytes, size - sizeof sum);
        memcpy(bytes + size - sizeof sum, &sum, sizeof sum);
    }
    pv_model *model;
    pv_error err;
    pv_status status = pv_model_decode("m.pvm", (pv_text){(char *)bytes, size}, &model, &err);
    free(bytes);
    if (status == PV_OK) use_model(model);
    pv_model_free(model);
    return 0;
}
