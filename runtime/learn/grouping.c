// A counting sort of rows by mask.
#include "runtime/learn/grouping.h"

#include <string.h>

#include "runtime/base/mask.h"

static size_t hash_mask(const uint32_t *mask, size_t words) {
    uint64_t sum = mask[words - 1], pair;
    for (size_t word = 0; word + 1 < words; word += 2) {
        memcpy(&pair, mask + word, sizeof pair);
        sum = (sum << 7 | sum >> 57) + pair;
    }
    return (size_t)((sum ^ sum >> 32) * 0x9e3779b97f4a7c15U >> 40);
}

static bool same_mask(const uint32_t *a, const uint32_t *b, size_t words) {
    return a[0] == b[0] && (words == 1 || memcmp(a, b, words * sizeof *a) == 0);
}

void pv_group_by_mask(pv_mask_grouping *grouping, const uint32_t *masks, size_t words,
                      const uint32_t *rows, size_t count, uint16_t *groups, uint32_t *out) {
    size_t slot_count = 2, found = 0;
    while (slot_count < 2 * count && slot_count < 2 * PV_MOST_GROUPS) slot_count *= 2;
    memset(grouping->slots, 0, slot_count * sizeof *grouping->slots);
    memset(grouping->places, 0, (slot_count / 2 + 1) * sizeof *grouping->places);

    for (size_t i = 0; i < count; i++) {
        const uint32_t *mask = masks + rows[i] * words;
        size_t slot = hash_mask(mask, words) & (slot_count - 1);
        while (grouping->slots[slot] &&
               !same_mask(mask, masks + grouping->firsts[grouping->slots[slot] - 1] * words, words))
            slot = (slot + 1) & (slot_count - 1);
        if (!grouping->slots[slot] && found < PV_MOST_GROUPS) {
            grouping->firsts[found] = rows[i];
            grouping->slots[slot] = (uint16_t)++found;
        }
        groups[i] = grouping->slots[slot] ? grouping->slots[slot] - 1 : PV_MOST_GROUPS;
        grouping->places[groups[i]]++;
    }

    uint32_t place = 0;
    for (size_t group = 0; group <= found; group++) {
        uint32_t size = grouping->places[group];
        grouping->places[group] = place;
        place += size;
    }
    for (size_t i = 0; i < count; i++) out[grouping->places[groups[i]]++] = rows[i];
}

size_t pv_mask_run(const uint32_t *masks, size_t words, size_t count) {
    size_t run = 1;
    while (run < count && same_mask(masks, masks + run * words, words)) run++;
    return run;
}

size_t pv_mask_list(const uint32_t *mask, size_t labels, uint32_t *list) {
    size_t count = 0;
    for (; !mask && count < labels; count++) list[count] = (uint32_t)count;
    for (size_t word = 0; mask && word < pv_mask_words(labels); word++) {
        for (uint32_t bits = mask[word]; bits; bits &= bits - 1)
            list[count++] = (uint32_t)(32 * word) + (uint32_t)__builtin_ctz(bits);
    }
    return count;
}
