// A hash table with linear probing, at most half full.
#include "runtime/data/cells/dictionary.h"

#include "runtime/base/memory.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"

static pv_text entry(const pv_dictionary *dictionary, size_t number) {
    const int64_t *offsets = dictionary->offsets + number;
    return (pv_text){pv_buffer_string(&dictionary->bytes) + offsets[0],
                     (size_t)(offsets[1] - offsets[0])};
}

static bool grow(pv_dictionary *dictionary) {
    size_t count = dictionary->slot_count ? 2 * dictionary->slot_count : 64;
    uint64_t *slots = count <= INT32_MAX ? pv_alloc(count, sizeof *slots) : NULL;
    if (!slots) return false;
    for (size_t old = 0; old < dictionary->slot_count; old++) {
        uint64_t slot = dictionary->slots[old];
        if (!slot) continue;
        size_t at = (slot >> 32) & (count - 1);
        while (slots[at]) at = (at + 1) & (count - 1);
        slots[at] = slot;
    }
    free(dictionary->slots);
    dictionary->slots = slots;
    dictionary->slot_count = count;
    return true;
}

// The slot that holds the text, or the empty one where it belongs.
static size_t find_slot(const pv_dictionary *dictionary, pv_text text, uint64_t hash) {
    size_t last = dictionary->slot_count - 1, at = hash & last;
    for (uint64_t slot; (slot = dictionary->slots[at]); at = (at + 1) & last) {
        if (slot >> 32 == hash && pv_text_equal(entry(dictionary, (uint32_t)slot - 1), text)) break;
    }
    return at;
}

int32_t pv_dictionary_find(const pv_dictionary *dictionary, pv_text text) {
    if (!dictionary->count) return -1;
    size_t at = find_slot(dictionary, text, pv_hash(text.data, text.size) >> 32);
    return (int32_t)(uint32_t)dictionary->slots[at] - 1;
}

int32_t pv_dictionary_add(pv_dictionary *dictionary, pv_text text) {
    if (2 * dictionary->count >= dictionary->slot_count && !grow(dictionary)) return -1;
    uint64_t hash = pv_hash(text.data, text.size) >> 32;
    size_t at = find_slot(dictionary, text, hash);
    if (dictionary->slots[at]) return (int32_t)(uint32_t)dictionary->slots[at] - 1;
    if (!PV_RESERVE(dictionary->offsets, dictionary->capacity, dictionary->count + 2)) return -1;
    dictionary->offsets[dictionary->count] = (int64_t)dictionary->bytes.size;
    pv_buffer_add(&dictionary->bytes, text.data, text.size);
    if (dictionary->bytes.failed) return -1;
    dictionary->offsets[++dictionary->count] = (int64_t)dictionary->bytes.size;
    dictionary->slots[at] = hash << 32 | dictionary->count;
    return (int32_t)dictionary->count - 1;
}

const pv_column *pv_dictionary_column(pv_dictionary *dictionary) {
    static const int64_t no_entries[1];
    dictionary->column =
        (pv_column){.storage = PV_LARGE_UTF8,
                    .width = 1,
                    .length = dictionary->count,
                    .values = pv_buffer_string(&dictionary->bytes),
                    .offsets = dictionary->count ? dictionary->offsets : no_entries};
    return &dictionary->column;
}

void pv_dictionary_seal(pv_dictionary *dictionary) {
    free(dictionary->slots);
    dictionary->slots = NULL;
    dictionary->slot_count = 0;
}

void pv_dictionary_clear(pv_dictionary *dictionary) {
    if (dictionary->count) memset(dictionary->slots, 0, dictionary->slot_count * sizeof(uint64_t));
    dictionary->count = 0;
    pv_buffer_clear(&dictionary->bytes);
}

void pv_dictionary_free(pv_dictionary *dictionary) {
    pv_buffer_free(&dictionary->bytes);
    free(dictionary->offsets);
    free(dictionary->slots);
    *dictionary = (pv_dictionary){0};
}
