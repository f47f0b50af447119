// Rows for a random program, with nulls and a few bad cells, in each storage that a host may use.
#include <math.h>

#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "tests/unit/random_program.h"

enum { OFFSET = 3, LENGTH = OFFSET + DRAWN_ROWS };

static double draw_cell(pv_random *random, const pv_input *input, bool *bad) {
    bool optional = input->flags & PV_INPUT_OPTIONAL;
    if (!pv_random_below(random, optional ? 7 : 150)) {
        *bad |= !optional;
        return NAN;
    }
    if (!pv_random_below(random, 300)) {
        *bad = true;
        if (input->type == PV_INPUT_INTEGER || input->type == PV_INPUT_DATE) return 2.5;
        return input->type == PV_INPUT_BOOL || input->value_count ? 40 : INFINITY;
    }
    switch (input->type) {
    case PV_INPUT_BOOL: return pv_random_below(random, 2);
    case PV_INPUT_CATEGORY:
        return pv_random_below(random,
                               pv_random_below(random, 2) ? 5 : (uint32_t)input->value_count);
    case PV_INPUT_INTEGER: return pv_random_below(random, 6);
    case PV_INPUT_DATE: return (double)pv_random_below(random, 9000) - 4000;
    default: return pv_random_below(random, 12) / 2.0 - 1.5;
    }
}

static const char *draw_text(pv_random *random, const pv_input *input, bool *bad) {
    static const char *const pool[] = {
        NULL,  "", "a", " Ab", "abc", "B\t", "bc", "E\xcc\x81", "cab", "b;A", "ab, bc|\xc3\x89;;",
        "abab"};
    if (!pv_random_below(random, 400)) {
        *bad = true;
        return "\xff";
    }
    if (!pv_random_below(random, 100)) {
        *bad |= input->type == PV_INPUT_LIST && !(input->flags & PV_INPUT_OPTIONAL);
        return "NA";
    }
    const char *text = pool[pv_random_below(random, PV_COUNT(pool))];
    if (text || input->type != PV_INPUT_LIST || input->flags & PV_INPUT_OPTIONAL) return text;
    if (pv_random_below(random, 10)) return "";
    *bad = true;
    return NULL;
}

static pv_column text_column(pv_arena *arena, const char *const *texts, size_t count, bool large) {
    int32_t *narrow = PV_NEW(arena, int32_t, OFFSET + count + 1);
    int64_t *wide = PV_NEW(arena, int64_t, OFFSET + count + 1);
    uint8_t *validity = PV_NEW(arena, uint8_t, (OFFSET + count + 7) / 8);
    const char *bytes = "";
    for (size_t at = OFFSET; at < OFFSET + count; at++) {
        const char *text = texts[at - OFFSET];
        if (text) bytes = pv_arena_printf(arena, "%s%s", bytes, text);
        validity[at / 8] |= (text != NULL) << at % 8;
        wide[at + 1] = narrow[at + 1] = (int32_t)strlen(bytes);
    }
    return (pv_column){large ? PV_LARGE_UTF8 : PV_UTF8, 1,        count, OFFSET, bytes,
                       large ? (void *)wide : narrow,   validity, NULL};
}

// The same cells as lists of items. What is missing as text is a null.
static pv_column list_column(pv_arena *arena, const char *const *texts, bool optional) {
    const char *items[3 * DRAWN_ROWS];
    int32_t *offsets = PV_NEW(arena, int32_t, LENGTH + 1), count = 0;
    uint8_t *validity = PV_NEW(arena, uint8_t, (LENGTH + 7) / 8);
    for (size_t at = OFFSET; at < LENGTH; at++) {
        const char *text = texts[at - OFFSET];
        validity[at / 8] |= (text && strcmp(text, "NA") != 0 && (*text || !optional)) << at % 8;
        char *rest = pv_arena_string(arena, text ? text : "");
        for (char *item; (item = strsep(&rest, ";|,"));)
            if (*item) items[count++] = item;
        offsets[at + 1] = count;
    }
    pv_column *column = PV_NEW(arena, pv_column, 1);
    *column = text_column(arena, items, (size_t)count, optional);
    return (pv_column){PV_LIST, 1, DRAWN_ROWS, OFFSET, column, offsets, validity, NULL};
}

static pv_column store_texts(pv_arena *arena, pv_random *random, const char *const *texts) {
    bool large = pv_random_below(random, 2);
    if (pv_random_below(random, 2)) return text_column(arena, texts, DRAWN_ROWS, large);
    const char *distinct[DRAWN_ROWS];
    int16_t *codes = PV_NEW(arena, int16_t, DRAWN_ROWS), count = 0;
    for (size_t row = 0; row < DRAWN_ROWS; row++) {
        while (codes[row] < count && distinct[codes[row]] != texts[row]) codes[row]++;
        if (!texts[row] && row % 2) codes[row] = -1;
        if (codes[row] == count) distinct[count++] = texts[row];
    }
    pv_column *dictionary = PV_NEW(arena, pv_column, 1);
    *dictionary = text_column(arena, distinct, (size_t)count, large);
    return (pv_column){
        .storage = PV_INT16, .length = DRAWN_ROWS, .values = codes, .dictionary = dictionary};
}

static pv_column store_numbers(pv_arena *arena, pv_random *random, const pv_input *input,
                               double (*cells)[2]) {
    bool coded = input->type == PV_INPUT_BOOL || input->value_count;
    bool with_bits = input->width == 1 && !pv_random_below(random, 3),
         usual = pv_random_below(random, 3);
    pv_storage storage = coded ? usual ? PV_INT32 : PV_INT8 : usual ? PV_FLOAT64 : PV_FLOAT32;
    void *values = PV_NEW(arena, double, LENGTH * input->width);
    uint8_t *validity = PV_NEW(arena, uint8_t, (LENGTH + 7) / 8);
    for (size_t at = (size_t)OFFSET * input->width; at < (size_t)LENGTH * input->width; at++) {
        double cell = cells[at / input->width - OFFSET][at % input->width];
        if (with_bits) validity[at / 8] |= !isnan(cell) << at % 8;
        if (isnan(cell)) cell = with_bits ? 1 : coded ? -1 : NAN;
        if (storage == PV_FLOAT64) ((double *)values)[at] = cell;
        if (storage == PV_FLOAT32) ((float *)values)[at] = (float)cell;
        if (storage == PV_INT32) ((int32_t *)values)[at] = (int32_t)cell;
        if (storage == PV_INT8) ((int8_t *)values)[at] = (int8_t)cell;
    }
    return (pv_column){
        storage, input->width, DRAWN_ROWS, OFFSET, values, NULL, with_bits ? validity : NULL, NULL};
}

void draw_rows(uint64_t seed, const pv_program *program, drawn_rows *rows) {
    pv_random random = {~seed};
    memset(rows, 0, sizeof *rows);
    for (size_t i = 0; i < program->input_count; i++) {
        const pv_input *input = &program->inputs[i];
        bool is_text = input->type == PV_INPUT_TEXT || input->type == PV_INPUT_LIST;
        bool named = input->value_count && !pv_random_below(&random, 3);
        for (size_t row = 0; row < DRAWN_ROWS; row++) {
            double *cell = rows->numbers[i][row];
            for (size_t at = 0; !is_text && at < input->width; at++)
                cell[at] = draw_cell(&random, input, &rows->bad[row]);
            if (is_text) rows->texts[i][row] = draw_text(&random, input, &rows->bad[row]);
            if (named && !isnan(*cell))
                rows->texts[i][row] = pv_arena_printf(
                    &rows->arena, row % 2 ? "class%.0f" : " CLA\xc3\x9f%.0f", *cell);
        }
        rows->columns[i] = is_text || named
                               ? store_texts(&rows->arena, &random, rows->texts[i])
                               : store_numbers(&rows->arena, &random, input, rows->numbers[i]);
        if (input->type == PV_INPUT_LIST && pv_random_below(&random, 2))
            rows->columns[i] =
                list_column(&rows->arena, rows->texts[i], input->flags & PV_INPUT_OPTIONAL);
    }
}
