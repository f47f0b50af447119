// Reads cells in any storage, and finds texts among an input's declared values.
#include "runtime/rules/machine/machine.h"

// `first` and `count` are in numbers, of which a vector's row has many. Nulls become NaN.
PV_SHARED void pv_fetch_numbers(const pv_column *column, size_t first, size_t count, double *out) {
    size_t width = column->width ? column->width : 1, at = column->offset * width + first;
    pv_column_widen(column, at, count, out);
    for (size_t i = 0; column->validity && i < count; i++)
        if (pv_is_null(column, width == 1 ? first + i : (first + i) / width)) out[i] = NAN;
}

PV_SHARED void pv_fetch_values(const pv_input *input, const pv_column *column, size_t first,
                               size_t count, double *out) {
    pv_fetch_numbers(column, first, count, out);
    for (size_t i = 0; pv_input_mark_count(input) && i < count; i++)
        if (pv_is_marked_number(input, out[i])) out[i] = NAN;
}

PV_SHARED pv_text pv_fetch_text(const pv_column **column, size_t *row) {
    const pv_column *cells = *column;
    if (cells->dictionary) {
        double code;
        pv_fetch_numbers(cells, *row, 1, &code);
        if (!(code >= 0)) return (pv_text){NULL, 0};
        *column = cells = cells->dictionary;
        if (code >= (double)cells->length) return (pv_text){NULL, PV_CODE_INVALID};
        *row = (size_t)code;
    }
    if (pv_is_null(cells, *row)) return (pv_text){NULL, 0};
    if (!pv_stores_lists(cells)) return pv_column_text(cells, *row);
    size_t size = cells->storage == PV_LIST ? sizeof(int32_t) : sizeof(int64_t);
    return (pv_text){(const char *)cells->offsets + (cells->offset + *row) * size, 2 * size};
}

PV_SHARED uint32_t pv_key_hash(pv_text key) {
    uint64_t hash = key.size, word = 0;
    for (size_t at = 0; at + 8 < key.size; at += 8) {
        memcpy(&word, key.data + at, 8);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    if (key.size >= 8) {
        memcpy(&word, key.data + key.size - 8, 8); // which may overlap the one before
    } else {
        for (size_t at = 0; at < key.size; at++) word = word << 8 | (uint8_t)key.data[at];
        word <<= 8; // clear of the size
    }
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return (uint32_t)((hash ^ hash >> 32) * 0xbf58476d1ce4e5b9U >> 32);
}

PV_SHARED uint32_t pv_index_find(const pv_plan *plan, uint32_t index, pv_text key) {
    const pv_index *table = &plan->indexes.at[index];
    if (key.size > table->longest) return 0;
    uint32_t hash = pv_key_hash(key);
    for (uint32_t at = hash;; at++) {
        const uint32_t *slot = &plan->words.at[table->slots + 2 * (at & table->slot_mask)];
        if (!slot[1] || (slot[0] == hash && pv_same_text(pv_entry_key(plan, slot[1]), key)))
            return slot[1];
    }
}

PV_SHARED pv_recalled *pv_recall(pv_scratch *self, pv_cache *cache, uint32_t input, size_t row,
                                 bool *fresh) {
    const pv_column *column = &self->columns[input];
    bool coded = column->dictionary;
    pv_text cell = pv_fetch_text(&column, &row);
    size_t slot = cache->slots - 1;
    if (cell.data && slot) slot = coded ? row : pv_key_hash(cell);
    pv_recalled *record =
        (pv_recalled *)(cache->records + (slot & (cache->slots - 1)) * cache->record_size);
    *fresh = record->binding != self->binding || !record->cell.data != !cell.data ||
             !pv_same_text(record->cell, cell);
    if (*fresh) *record = (pv_recalled){cell, self->binding, 0};
    return record;
}

#ifdef PV_WITHOUT_UTF8PROC
// Every declared value is ASCII, so only the few other characters that fold to ASCII matter.
PV_SHARED pv_text pv_normal_form(pv_scratch *self, pv_text text, bool fold) {
    static const char folds[][2][4] = {{"\u0130", "i\u0307"}, {"\u00df", "ss"},  {"\u017f", "s"},
                                       {"\u037e", ";"},       {"\u1e9e", "ss"},  {"\u1fef", "`"},
                                       {"\u212a", "k"},       {"\ufb00", "ff"},  {"\ufb01", "fi"},
                                       {"\ufb02", "fl"},      {"\ufb03", "ffi"}, {"\ufb04", "ffl"},
                                       {"\ufb05", "st"},      {"\ufb06", "st"}};
    text = pv_unicode_trim(text);
    size_t size = 0;
    for (size_t at = 0; fold && at < text.size; at++) {
        char letter = text.data[at];
        self->work[size++] = (char)(letter >= 'A' && letter <= 'Z' ? letter + 32 : letter);
        for (size_t i = 0; letter & 0x80 && i < sizeof folds / sizeof folds[0]; i++) {
            size_t from = strlen(folds[i][0]), to = strlen(folds[i][1]);
            if (from > text.size - at || memcmp(text.data + at, folds[i][0], from) != 0) continue;
            memcpy(self->work + size - 1, folds[i][1], to);
            size += to - 1;
            at += from - 1;
            break;
        }
    }
    if (self->plan->levels) size = pv_unicode_level(self->work, size, fold);
    return fold ? (pv_text){self->work, size} : text;
}
#else
// Folds printable ASCII that has no two spaces together, as most text is. False for any other.
static bool fold_plain(pv_text text, char *out) {
    const uint64_t ones = 0x0101010101010101U;
    uint64_t odd = 0;
    if (text.size < 8) {
        for (size_t at = 0; at < text.size; at++) {
            char byte = text.data[at];
            odd |= (uint8_t)(byte - ' ') >= 96 || (byte == ' ' && at && text.data[at - 1] == ' ');
            out[at] = (char)(byte | ((uint8_t)(byte - 'A') < 26) << 5);
        }
        return !odd;
    }
    // Words overlap, so that any two neighbours share one. Adding 0x80 - k to a byte of ASCII sets
    // its top bit if it is k or more.
    for (size_t at = 0, last = text.size - 8;; at = at + 7 < last ? at + 7 : last) {
        uint64_t word;
        memcpy(&word, text.data + at, 8);
        uint64_t spaces = ~(word + (0x80 - '!') * ones);
        uint64_t capitals = (word + (0x80 - 'A') * ones) & ~(word + (0x80 - '[') * ones);
        odd |= word | (word - ' ' * ones) | (spaces & spaces >> 8);
        word |= (capitals & 0x80 * ones) >> 2;
        memcpy(out + at, &word, 8);
        if (at == last) return !(odd & 0x80 * ones);
    }
}

PV_SHARED pv_text pv_normal_form(pv_scratch *self, pv_text text, bool fold) {
    text = pv_item_between(text.data, text.data + text.size);
    if (!fold && pv_is_printable(text)) return text;
    if (fold && fold_plain(text, self->work)) return (pv_text){self->work, text.size};
    ptrdiff_t size = pv_unicode_normalise(text, fold, self->work);
    if (size < 0) return text;
    return (pv_text){self->work, self->plan->levels
                                     ? pv_unicode_level(self->work, (size_t)size, fold)
                                     : (size_t)size};
}
#endif

static int32_t code_of_text(pv_scratch *self, uint32_t input, pv_text cell) {
    if (!cell.data) return cell.size ? PV_CODE_INVALID : PV_CODE_NULL;
    const pv_plan *plan = self->plan;
    bool exact = plan->inputs[input].flags & PV_INPUT_EXACT;
    pv_text key = exact ? cell : pv_normal_form(self, cell, true);
    uint32_t entry = pv_index_find(plan, plan->sources.at[input].values, key);
    if (entry) return (int32_t)plan->words.at[pv_entry_members(plan, entry).at];
    return pv_is_missing_text(&plan->inputs[input], cell) ? PV_CODE_NULL : PV_CODE_INVALID;
}

PV_SHARED int32_t pv_fetch_code(pv_scratch *self, uint32_t input, size_t row) {
    if (pv_column_is_text(&self->columns[input])) {
        bool fresh;
        pv_recalled *record = pv_recall(self, &self->caches[input], input, row, &fresh);
        if (fresh) record->code = code_of_text(self, input, record->cell);
        return record->code;
    }
    double number;
    pv_fetch_numbers(&self->columns[input], row, 1, &number);
    return pv_code_of_number(number);
}
