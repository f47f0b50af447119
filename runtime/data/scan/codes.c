// Reads category, bool, text and list fields. Each distinct spelling is judged once.
#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "runtime/data/scan/scan.h"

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

static int32_t find_code(pv_reading *reading, pv_text cell, pv_mark mark) {
    const pv_values *values = &reading->field->values;
    bool truth = reading->input->type == PV_INPUT_BOOL;
    if (truth && pv_is_missing_text(reading->input, cell)) return PV_CODE_MISSING;
    int32_t code = truth ? pv_bool_read(pv_unicode_trim(cell))
                         : pv_values_find(values, cell, &reading->piece->scratch);
    if (code >= 0) return code;
    if (pv_is_missing_text(reading->input, cell)) return PV_CODE_MISSING;
    if (!truth) code = pv_values_find_respelt(values, pv_unicode_trim(cell), mark);
    if (code >= 0) return code;
    uint32_t flags = reading->flags;
    if (flags & PV_FIELD_LEARNT) {
        if ((code = pv_values_find_disguised(values, cell, &reading->piece->scratch)) >= 0)
            return code;
        if (reading->source->options.unseen_is_missing) return PV_CODE_MISSING;
    }
    return flags & PV_FIELD_OPEN && !(flags & PV_FIELD_CLOSED) ? PV_CODE_UNSEEN : CODE_FLAWED;
}

static int32_t read_code(pv_reading *reading, const pv_cells *cells, size_t row) {
    pv_text cell = pv_cell_at(cells, row);
    int32_t code = find_code(reading, cell, pv_reading_mark(reading, cells, row));
    if (code == CODE_FLAWED ||
        (code == PV_CODE_MISSING && !(reading->input->flags & PV_INPUT_OPTIONAL))) {
        pv_reading_flaw(reading, row, code == CODE_FLAWED ? PV_FLAW_UNREADABLE : PV_FLAW_MISSING,
                        cell);
        return PV_CODE_MISSING;
    }
    if (code == PV_CODE_UNSEEN) {
        if (!reading->unseen.count++) reading->unseen.first = pv_show_text(pv_unicode_trim(cell));
        return code;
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
        out[row] = read_code(reading, cells, row);
    }
    return true;
}

static bool is_listed(pv_reading *reading, pv_text item) {
    return reading->input->flags & PV_INPUT_LISTED &&
           pv_values_find(&reading->field->values, item, &reading->piece->scratch) >= 0;
}

// The cell's items, packed. No data where it is missing or flawed.
static pv_text read_list(pv_reading *reading, const pv_cells *cells, size_t row) {
    const pv_input *input = reading->input;
    pv_cell_kind kind = pv_cell_kind_at(cells, row);
    pv_text cell = pv_cell_at(cells, row), list = cell;
    if (kind == PV_CELL_LIST) {
        if (pv_list_is_nested(cell)) list.data = NULL;
    } else if (kind == PV_CELL_NULL ? !pv_null_is_empty(input)
               : !pv_item_between(cell.data, cell.data + cell.size).size
                   ? !pv_blank_is_empty(input)
                   : pv_is_missing_text(reading->input, cell) && !is_listed(reading, cell)) {
        pv_reading_flaw(reading, row, PV_FLAW_MISSING, cell);
        return (pv_text){0};
    } else {
        char *room = pv_buffer_room(&reading->spellings, 2 * cell.size + 2);
        list = room ? pv_list_cut(cell, room, true) : (pv_text){0};
    }
    if (!list.data) pv_reading_flaw(reading, row, PV_FLAW_STRUCTURE, cell);
    if (!list.data || !(input->flags & PV_INPUT_LISTED) ||
        pv_names_find(&reading->entries, list.data, list.size) >= 0)
        return list;
    for (pv_text rest = list, item; pv_list_next(&rest, &item);) {
        if (is_listed(reading, item)) continue;
        pv_reading_flaw(reading, row, PV_FLAW_UNREADABLE, item);
        return (pv_text){0};
    }
    return list;
}

// A long id as a spreadsheet rounds it: 4.00012E+15.
static bool is_floated_id(pv_text cell) {
    if (cell.size < 2 || !pv_is_digit(cell.data[0]) || cell.data[1] != '.') return false;
    size_t at = 2;
    while (at < cell.size && pv_is_digit(cell.data[at])) at++;
    return cell.size == at + 4 && (cell.data[at] | 32) == 'e' && cell.data[at + 1] == '+' &&
           cell.data[at + 2] == '1' && pv_is_digit(cell.data[at + 3]);
}

// The cell as it was written. No data where it is empty or flawed, or one of the input's own marks.
static pv_text read_text(pv_reading *reading, const pv_cells *cells, size_t row) {
    const pv_input *input = reading->input;
    pv_text cell = pv_cell_at(cells, row);
    bool exact = input->flags & PV_INPUT_EXACT, required = !(input->flags & PV_INPUT_OPTIONAL);
    bool marked = pv_input_mark_count(input) &&
                  pv_is_marked_text(input, exact ? cell : pv_unicode_trim(cell));
    if (marked || (required && !exact && pv_is_missing_text(input, cell))) {
        pv_reading_flaw(reading, row, PV_FLAW_MISSING, cell);
        return (pv_text){0};
    }
    if (!exact && reading->flags & PV_FIELD_DECLARED && is_floated_id(cell)) {
        pv_reading_flaw(reading, row, PV_FLAW_ROUNDED, cell);
        return (pv_text){0};
    }
    return cell.size ? cell : (pv_text){0};
}

bool pv_reading_fill_texts(pv_reading *reading, const pv_cells *cells) {
    int32_t *out = pv_reading_room(reading, PV_INT32);
    bool lists = reading->input->type == PV_INPUT_LIST;
    if (!out) return false;
    pv_names_free(&reading->entries);
    pv_arena_free(&reading->arena);
    for (size_t row = 0; row < cells->rows; row++) {
        pv_text entry = (lists ? read_list : read_text)(reading, cells, row);
        out[row] = PV_CODE_MISSING;
        if (entry.data && (out[row] = pv_names_add(&reading->entries, entry.data, entry.size)) < 0)
            return false;
    }
    reading->column->dictionary = pv_dictionary_make(&reading->entries, lists, &reading->arena);
    return reading->column->dictionary && !reading->spellings.failed;
}
