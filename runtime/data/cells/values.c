// Matches cells to declared values: by text, then as the same number or the same truth value.
#include "runtime/data/cells/values.h"

#include <math.h>
#include <stdio.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"

static bool add_key(pv_value_keys *keys, const void *key, size_t size, size_t position) {
    size_t known = keys->keys.count;
    int32_t number = pv_names_add(&keys->keys, key, size);
    if (number >= 0) keys->positions[number] = (size_t)number == known ? (int32_t)position : -1;
    return number >= 0;
}

static int32_t find_key(const pv_value_keys *keys, const void *key, size_t size) {
    int32_t number = pv_names_find(&keys->keys, key, size);
    return number < 0 ? -1 : keys->positions[number];
}

// Longer codes would share a double with their neighbours, and 1E3 may be a code of its own.
static bool read_key_number(pv_text text, pv_mark mark, double *out) {
    if (!text.size || memchr(text.data, 'e', text.size) || memchr(text.data, 'E', text.size))
        return false;
    if (pv_number_read(text, mark, out) != PV_FLAW_NONE) return false;
    *out += 0.0; // -0 becomes 0
    return fabs(*out) < 1e15;
}

static void find_truths(pv_values *values, const pv_input *input) {
    values->truths[0] = values->truths[1] = -1;
    if (values->exact || input->value_count != 2) return;
    int first = pv_bool_read(input->values[0]), second = pv_bool_read(input->values[1]);
    if (first < 0 || second < 0 || first == second) return;
    values->truths[first] = 0;
    values->truths[second] = 1;
}

// A spelling that is already there keeps its position.
static bool add_spelling(pv_values *values, pv_text text, size_t position, pv_buffer *scratch) {
    pv_text key = values->exact ? text : pv_text_normalise(text, true, values->level, scratch);
    if (scratch->failed) return false;
    if (find_key(&values->texts, key.data, key.size) >= 0) return true;
    double number;
    return add_key(&values->texts, key.data, key.size, position) &&
           (values->exact || !read_key_number(key, PV_MARK_LIKELY_POINT, &number) ||
            add_key(&values->numbers, &number, sizeof number, position));
}

// An old model may know a value only by its former name, which then lends its position to the new.
static bool add_aliases(pv_values *values, const pv_input *input, pv_buffer *scratch) {
    const pv_text *pairs = pv_input_aliases(input);
    for (size_t known = 0; known < 2; known++) {
        for (size_t i = 0; i < pv_input_alias_count(input); i++) {
            int32_t position = pv_values_find(values, pairs[2 * i + known], scratch);
            if (position >= 0 &&
                !add_spelling(values, pairs[2 * i + !known], (size_t)position, scratch))
                return false;
        }
    }
    return true;
}

void pv_values_build(pv_values *values, const pv_input *input, pv_buffer *scratch) {
    size_t most = input->value_count + 2 * pv_input_alias_count(input);
    values->exact = input->flags & PV_INPUT_EXACT;
    values->level = !(input->flags & PV_INPUT_KEEPS_SPACES);
    values->texts.positions = pv_alloc(most, sizeof(int32_t));
    values->numbers.positions = pv_alloc(most, sizeof(int32_t));
    bool fine = values->texts.positions && values->numbers.positions;
    for (size_t i = 0; fine && i < input->value_count; i++)
        fine = add_spelling(values, input->values[i], i, scratch);
    fine = fine && add_aliases(values, input, scratch);
    find_truths(values, input);
    scratch->failed |= !fine;
}

int32_t pv_values_find(const pv_values *values, pv_text text, pv_buffer *scratch) {
    if (!values->exact) text = pv_text_normalise(text, true, values->level, scratch);
    return scratch->failed ? -1 : find_key(&values->texts, text.data, text.size);
}

int32_t pv_values_find_respelt(const pv_values *values, pv_text text, pv_mark mark) {
    int truth = values->truths[0] < 0 ? -1 : pv_bool_read(text);
    if (truth >= 0) return values->truths[truth];
    double number;
    if (!values->numbers.keys.count) return -1;
    if (!read_key_number(text, mark, &number) && !read_key_number(text, PV_MARK_UNKNOWN, &number))
        return -1;
    return find_key(&values->numbers, &number, sizeof number);
}

pv_shown pv_value_disguise(pv_text folded) {
    pv_shown disguise;
    snprintf(disguise.text, sizeof disguise.text, "#%08x",
             (unsigned)(pv_hash(folded.data, folded.size) >> 32));
    return disguise;
}

int32_t pv_values_find_disguised(const pv_values *values, pv_text text, pv_buffer *scratch) {
    pv_shown disguise = pv_value_disguise(pv_text_normalise(text, true, values->level, scratch));
    return find_key(&values->texts, disguise.text, strlen(disguise.text));
}

void pv_values_free(pv_values *values) {
    pv_names_free(&values->texts.keys);
    pv_names_free(&values->numbers.keys);
    free(values->texts.positions);
    free(values->numbers.positions);
}

static int32_t *match(const pv_input *input, const pv_text *texts, size_t count, bool respelt,
                      pv_arena *arena) {
    int32_t *positions = PV_NEW(arena, int32_t, count);
    pv_values values = {0};
    pv_buffer scratch = {0};
    pv_values_build(&values, input, &scratch);
    for (size_t i = 0; positions && !scratch.failed && i < count; i++) {
        positions[i] = pv_values_find(&values, texts[i], &scratch);
        if (positions[i] < 0 && respelt)
            positions[i] = pv_values_find_respelt(&values, texts[i], PV_MARK_POINT);
    }
    arena->failed |= scratch.failed;
    pv_values_free(&values);
    pv_buffer_free(&scratch);
    return arena->failed ? NULL : positions;
}

int32_t *pv_values_match(const pv_input *input, const pv_text *texts, size_t count,
                         pv_arena *arena) {
    return match(input, texts, count, false, arena);
}

int32_t *pv_values_match_names(const pv_input *input, const char *const *names, size_t count,
                               pv_arena *arena) {
    pv_text *texts = PV_NEW(arena, pv_text, count);
    if (!texts) return NULL;
    for (size_t i = 0; i < count; i++) texts[i] = pv_text_of(names[i]);
    return match(input, texts, count, true, arena);
}
