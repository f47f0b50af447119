// Splits cells into tokens, and finds a token's feature.
#include "runtime/learn/encoding/tokens.h"

#include "runtime/base/column.h"
#include "runtime/base/memory.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"

static void sift(uint32_t *items, size_t root, size_t count) {
    uint32_t item = items[root];
    for (size_t child; (child = 2 * root + 1) < count; root = child) {
        child += child + 1 < count && items[child + 1] > items[child];
        if (items[child] <= item) break;
        items[root] = items[child];
    }
    items[root] = item;
}

// qsort may allocate.
static void heapsort_u32(uint32_t *items, size_t count) {
    for (size_t root = count / 2; root-- > 0;) sift(items, root, count);
    while (count > 1) {
        uint32_t largest = items[0];
        items[0] = items[--count];
        items[count] = largest;
        sift(items, 0, count);
    }
}

static bool add_token(pv_tokens *tokens, const char *bytes, size_t size) {
    if (!PV_RESERVE(tokens->hashes, tokens->capacity, tokens->count + 1)) return false;
    tokens->hashes[tokens->count++] = (uint32_t)(pv_hash(bytes, size) >> 32);
    return true;
}

// Kana and ideographs are written without spaces, so each stands alone.
static bool is_unspaced(utf8proc_int32_t point) {
    return (point >= 0x3040 && point <= 0x30FF) || (point >= 0x3400 && point <= 0x9FFF) ||
           (point >= 0x20000 && point <= 0x3FFFF);
}

// Whether the character at the front belongs in a word. Sets its size.
static bool is_in_word(const unsigned char *at, size_t left, size_t *size) {
    *size = 1;
    if (*at < 0x80) return (*at >= '0' && *at <= '9') || ((*at | 32) >= 'a' && (*at | 32) <= 'z');
    utf8proc_int32_t point;
    utf8proc_ssize_t read = utf8proc_iterate(at, (utf8proc_ssize_t)left, &point);
    if (read < 1) return true;
    *size = (size_t)read;
    utf8proc_category_t category = utf8proc_category(point);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO &&
           !is_unspaced(point);
}

static bool split_words(pv_tokens *tokens, pv_text text) {
    const unsigned char *bytes = (const unsigned char *)text.data;
    for (size_t at = 0, end, size; at < text.size; at = end) {
        end = at + pv_space_size(bytes + at, text.size - at);
        if (end > at) continue;
        while (is_in_word(bytes + end, text.size - end, &size) && (end += size) < text.size) {
        }
        if (end == at) end += size;
        if (!add_token(tokens, text.data + at, end - at)) return false;
    }
    return true;
}

static bool add_runs(pv_tokens *tokens, pv_runs runs, pv_text word) {
    for (size_t start = 0; start < word.size; start++) {
        if ((word.data[start] & 0xC0) == 0x80) continue;
        for (size_t end = start, length = 1; length <= runs.longest && end < word.size; length++) {
            while (++end < word.size && (word.data[end] & 0xC0) == 0x80) {
            }
            if (length >= runs.shortest && !add_token(tokens, word.data + start, end - start))
                return false;
        }
    }
    return true;
}

static bool split_runs(pv_tokens *tokens, pv_runs runs, pv_text text) {
    const unsigned char *bytes = (const unsigned char *)text.data;
    pv_buffer *word = &tokens->word;
    for (size_t at = 0, end; at < text.size; at = end) {
        end = at + pv_space_size(bytes + at, text.size - at);
        if (end > at) continue;
        while (end < text.size && !pv_space_size(bytes + end, text.size - end)) end++;
        pv_buffer_clear(word);
        pv_buffer_puts(word, " ");
        pv_buffer_add(word, text.data + at, end - at);
        pv_buffer_puts(word, " ");
        if (word->failed || !add_runs(tokens, runs, pv_buffer_view(word))) return false;
    }
    return true;
}

bool pv_tokens_reserve(pv_tokens *tokens, pv_runs runs, size_t longest) {
    size_t most =
        runs.longest ? (longest / 2 + 1) * 3 * (runs.longest - runs.shortest + 1) : longest;
    pv_buffer_clear(&tokens->word);
    return PV_RESERVE(tokens->hashes, tokens->capacity, most + 1) &&
           pv_buffer_room(&tokens->word, longest + 2);
}

static pv_text normal_form(pv_tokens *tokens, const pv_input *input, pv_text text) {
    return input->flags & PV_INPUT_EXACT ? text
                                         : pv_text_normalise(text, true, false, &tokens->folded);
}

// A list's aliases are folded, and sorted by spelling.
static pv_text meaning_of(const pv_input *input, pv_text item) {
    size_t count = pv_input_alias_count(input);
    const pv_text *pair =
        count ? bsearch(&item, pv_input_aliases(input), count, 2 * sizeof item, pv_compare_bytes)
              : NULL;
    return pair ? pair[1] : item;
}

bool pv_tokens_split(pv_tokens *tokens, const pv_input *input, pv_runs runs, const pv_column *cells,
                     size_t row) {
    tokens->count = 0;
    tokens->missing = false;
    if (pv_stores_lists(cells)) {
        pv_column items = pv_column_items(cells, row);
        for (size_t i = 0; i < items.length; i++) {
            pv_text item = meaning_of(input, normal_form(tokens, input, pv_column_text(&items, i)));
            if (!add_token(tokens, item.data, item.size)) return false;
        }
    } else {
        pv_text cell = pv_column_text(cells, row);
        tokens->missing = input->flags & PV_INPUT_EXACT
                              ? !cell.size
                              : pv_is_missing_marker(pv_unicode_trim(cell));
        cell = tokens->missing ? pv_text_of("") : normal_form(tokens, input, cell);
        if (!(runs.longest ? split_runs(tokens, runs, cell) : split_words(tokens, cell)))
            return false;
    }
    heapsort_u32(tokens->hashes, tokens->count);
    return !tokens->folded.failed;
}

void pv_tokens_free(pv_tokens *tokens) {
    free(tokens->hashes);
    pv_buffer_free(&tokens->folded);
    pv_buffer_free(&tokens->word);
    *tokens = (pv_tokens){0};
}

bool pv_vocabulary_index(pv_vocabulary *vocabulary, pv_arena *arena) {
    unsigned bits = 1;
    while (bits < 24 && (size_t)1 << bits < vocabulary->count) bits++;
    size_t slots = (size_t)1 << bits;
    vocabulary->shift = 32 - bits;
    vocabulary->starts = PV_NEW(arena, uint32_t, slots + 1);
    if (!vocabulary->starts) return false;
    for (size_t i = 0; i < vocabulary->count; i++)
        vocabulary->starts[(vocabulary->hashes[i] >> vocabulary->shift) + 1]++;
    for (size_t slot = 0; slot < slots; slot++)
        vocabulary->starts[slot + 1] += vocabulary->starts[slot];
    return true;
}

int32_t pv_vocabulary_find(const pv_vocabulary *vocabulary, uint32_t hash) {
    const uint32_t *slot = vocabulary->starts + (hash >> vocabulary->shift);
    for (uint32_t low = slot[0], high = slot[1]; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (vocabulary->hashes[middle] == hash) return (int32_t)middle;
        if (vocabulary->hashes[middle] < hash)
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}
