// Reads category, bool, text and list fields. Each distinct spelling is judged once.
#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "runtime/data/scan/reading.h"

enum { KEY_WORDS = 3, LONGEST_KEY = 8 * KEY_WORDS, CODE_FLAWED = -3 };

// A short cell's bytes, with zeros after them.
typedef struct spelling {
    uint64_t words[KEY_WORDS];
    uint32_t size_plus_one; // 0 in an empty slot
    int32_t code;
} spelling;

// A hash table that stops taking entries when it is half full.
typedef struct pv_spelling_cache {
    size_t last, room;
    spelling slots[];
} pv_spelling_cache;

static pv_spelling_cache *new_cache(size_t values) {
    size_t size = 32;
    while (size < 8 * values && size < 8192) size *= 2;
    pv_spelling_cache *cache = pv_alloc(1, sizeof *cache + size * sizeof(spelling));
    if (cache) *cache = (pv_spelling_cache){size - 1, size / 2};
    return cache;
}

static inline spelling spelling_of(pv_text cell) {
    static const uint64_t ones_then_zeros[2 * KEY_WORDS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    const char *keep = (const char *)ones_then_zeros + LONGEST_KEY - cell.size;
    return (spelling){{pv_load_word(cell.data) & pv_load_word(keep),
                       pv_load_word(cell.data + 8) & pv_load_word(keep + 8),
                       pv_load_word(cell.data + 16) & pv_load_word(keep + 16)},
                      (uint32_t)cell.size + 1,
                      0};
}

// The slot that holds the spelling, or the empty one where it belongs.
static inline spelling *find_slot(pv_spelling_cache *cache, const spelling *key) {
    uint64_t hash = (key->words[0] + 31 * key->words[1] + 7 * key->words[2]) * 0x9E3779B97F4A7C15U;
    for (size_t at = (hash ^ hash >> 19) >> 32;; at++) {
        spelling *slot = &cache->slots[at & cache->last];
        uint64_t differs = (slot->words[0] ^ key->words[0]) | (slot->words[1] ^ key->words[1]) |
                           (slot->words[2] ^ key->words[2]) |
                           (slot->size_plus_one ^ key->size_plus_one);
        if (!differs || !slot->size_plus_one) return slot;
    }
}

static bool is_missing(const pv_input *input, pv_text cell) {
    return input->flags & PV_INPUT_EXACT ? !cell.size : pv_is_missing_marker(pv_unicode_trim(cell));
}

static int32_t find_code(pv_reading *reading, pv_text cell) {
    const pv_values *values = &reading->binding->values;
    bool truth = reading->input->type == PV_INPUT_BOOL;
    int32_t code = truth ? pv_bool_read(pv_unicode_trim(cell))
                         : pv_values_find(values, cell, &reading->piece->scratch);
    if (code >= 0) return code;
    if (is_missing(reading->input, cell)) return PV_CODE_MISSING;
    if (!truth)
        code = pv_values_find_respelt(values, pv_unicode_trim(cell), reading->notation.mark);
    if (code >= 0) return code;
    return reading->binding->field->flags & PV_FIELD_OPEN ? PV_CODE_UNSEEN : CODE_FLAWED;
}

static int32_t read_code(pv_reading *reading, size_t row, pv_text cell) {
    int32_t code = find_code(reading, cell);
    if (code == CODE_FLAWED ||
        (code == PV_CODE_MISSING && !(reading->input->flags & PV_INPUT_OPTIONAL))) {
        pv_reading_flaw(reading, row, code == CODE_FLAWED ? PV_FLAW_UNREADABLE : PV_FLAW_MISSING,
                        cell);
        return PV_CODE_MISSING;
    }
    pv_spelling_cache *cache = reading->cache;
    if (cell.size <= LONGEST_KEY && cache->room) {
        spelling key = spelling_of(cell);
        key.code = code;
        *find_slot(cache, &key) = key;
        cache->room--;
    }
    return code;
}

bool pv_reading_fill_codes(pv_reading *reading, const pv_cells *cells) {
    int32_t *out = pv_reading_room(reading, PV_INT32);
    if (!reading->cache) reading->cache = new_cache(reading->input->value_count);
    pv_spelling_cache *cache = reading->cache;
    if (!out || !cache) return false;
    const pv_cells column = *cells; // A local copy stays in registers.
    for (size_t row = 0; row < column.rows; row++) {
        pv_text cell = pv_cell_at(&column, row);
        if (cell.size <= LONGEST_KEY) {
            spelling key = spelling_of(cell);
            const spelling *slot = find_slot(cache, &key);
            out[row] = slot->code;
            if (slot->size_plus_one) continue;
        }
        out[row] = read_code(reading, row, cell);
    }
    return true;
}

// What lies inside ['a', 'b'], {a,b}, ('a',) or c("a"), as programs save lists. Else no data.
static pv_text inside_brackets(pv_text text) {
    static const char pairs[][2][4] = {{"[", "]"}, {"{", "}"}, {"('", ")"}, {"c(\"", ")"}};
    for (size_t i = 0; i < PV_COUNT(pairs); i++) {
        size_t size = strlen(pairs[i][0]), opening = strcspn(pairs[i][0], "'\"");
        if (text.size > size && text.data[text.size - 1] == pairs[i][1][0] &&
            !memcmp(text.data, pairs[i][0], size))
            return (pv_text){text.data + opening, text.size - opening - 1};
    }
    return (pv_text){0};
}

// Left in its brackets and quotation marks, no item of a list would match a rule.
static pv_text unwrap_list(pv_text cell, pv_buffer *out) {
    pv_text trimmed = pv_unicode_trim(cell), rest = inside_brackets(trimmed);
    if (!rest.data) return trimmed.size ? cell : trimmed;
    pv_buffer_clear(out);
    char quote = 0;
    bool item_begins = true;
    for (size_t at = 0; at < rest.size; at++) {
        char byte = rest.data[at];
        bool ends = at + 1 == rest.size || strchr(",; \n", rest.data[at + 1]);
        if (!quote && item_begins && (byte == '"' || byte == '\'')) {
            quote = byte;
        } else if (quote && byte == quote && ends) {
            quote = 0;
            pv_buffer_puts(out, ";"); // NumPy puts only a space between items.
            at += at + 1 < rest.size;
        } else {
            pv_buffer_add(out, &byte, 1);
            item_begins = byte == ',' || byte == ';' || (item_begins && byte == ' ');
            continue;
        }
        item_begins = !quote;
    }
    size_t size = out->size;
    if (size && out->data[size - 1] == ';') size--;
    // A list whose one item is spelt like a marker is not missing.
    bool marker = size && pv_is_missing_marker(pv_unicode_trim((pv_text){out->data, size}));
    if (marker && size == out->size) pv_buffer_puts(out, ";");
    return (pv_text){pv_buffer_string(out), marker ? out->size : size};
}

static bool is_listed(pv_reading *reading, pv_text item) {
    return pv_values_find(&reading->binding->values, item, &reading->piece->scratch) >= 0;
}

// Sets `*culprit` to the part of the cell that is flawed.
static pv_flaw judge_text(pv_reading *reading, pv_text cell, pv_text *culprit) {
    const pv_input *input = reading->input;
    bool listed = input->flags & PV_INPUT_LISTED;
    *culprit = cell;
    if (!cell.size && (input->type == PV_INPUT_LIST || input->flags & PV_INPUT_EXACT))
        return PV_FLAW_NONE;
    if (is_missing(input, cell) && !(listed && is_listed(reading, cell)))
        return input->flags & PV_INPUT_OPTIONAL ? PV_FLAW_NONE : PV_FLAW_MISSING;
    while (listed && pv_list_next(&cell, culprit)) {
        if (!is_listed(reading, *culprit)) return PV_FLAW_UNREADABLE;
    }
    return PV_FLAW_NONE;
}

bool pv_reading_fill_texts(pv_reading *reading, const pv_cells *cells) {
    int32_t *out = pv_reading_room(reading, PV_INT32);
    pv_dictionary *dictionary = &reading->dictionary;
    if (!out) return false;
    pv_dictionary_clear(dictionary);
    for (size_t row = 0; row < cells->rows; row++) {
        pv_text cell = pv_cell_at(cells, row), culprit;
        if (reading->input->type == PV_INPUT_LIST) cell = unwrap_list(cell, &reading->spellings);
        out[row] = cell.size ? pv_dictionary_find(dictionary, cell) : PV_CODE_MISSING;
        if (out[row] >= 0) continue;
        pv_flaw flaw = judge_text(reading, cell, &culprit);
        if (flaw)
            pv_reading_flaw(reading, row, flaw, culprit);
        else if (cell.size && (out[row] = pv_dictionary_add(dictionary, cell)) < 0)
            return false;
    }
    reading->column->dictionary = pv_dictionary_column(dictionary);
    return !reading->spellings.failed;
}
