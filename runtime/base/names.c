// Open addressing with linear probing. A slot holds the top half of a key's hash above its number
// plus one, so most misses never touch the key, and growing needs no hashing.
#include "runtime/base/names.h"

#include "runtime/base/memory.h"
#include "runtime/base/text.h"

static uint64_t mix(uint64_t bits) {
    __uint128_t product = (__uint128_t)bits * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// Up to seven bytes as a little-endian number. The loads overlap, since a loop of so many lengths
// would be mispredicted.
static uint64_t last_word(const unsigned char *at, size_t size) {
    if (!size) return 0;
    if (size < 4)
        return at[0] | (uint64_t)at[size / 2] << 8 * (size / 2) |
               (uint64_t)at[size - 1] << 8 * (size - 1);
    uint32_t low, high;
    memcpy(&low, at, 4);
    memcpy(&high, at + size - 4, 4);
    return low | (uint64_t)high << 8 * (size - 4);
}

uint64_t pv_hash(const void *bytes, size_t size) {
    const unsigned char *at = bytes;
    uint64_t hash = mix(size + 0x243f6a8885a308d3U), word;
    for (; size >= 8; at += 8, size -= 8) {
        memcpy(&word, at, 8);
        hash = mix(hash ^ word);
    }
    return mix(mix(hash ^ last_word(at, size)));
}

// The slot that holds the key, or the empty one where it belongs.
static uint64_t *find_slot(const pv_names *names, pv_text key, uint64_t tag) {
    for (size_t at = tag;; at++) {
        uint64_t *slot = &names->slots[at & (names->slot_count - 1)];
        if (!*slot) return slot;
        if (*slot >> 32 == tag && pv_text_equal(names->items[(uint32_t)*slot - 1], key))
            return slot;
    }
}

static bool grow_slots(pv_names *names) {
    size_t count = names->slot_count ? 2 * names->slot_count : 16;
    uint64_t *slots = pv_alloc(count, sizeof *slots);
    if (!slots) return false;
    for (size_t old = 0; old < names->slot_count; old++) {
        if (!names->slots[old]) continue;
        size_t at = names->slots[old] >> 32;
        while (slots[at & (count - 1)]) at++;
        slots[at & (count - 1)] = names->slots[old];
    }
    free(names->slots);
    names->slots = slots;
    names->slot_count = count;
    return true;
}

int32_t pv_names_add(pv_names *names, const void *key, size_t size) {
    if (2 * names->count >= names->slot_count && !grow_slots(names)) return -1;
    uint64_t tag = pv_hash(key, size) >> 32;
    uint64_t *slot = find_slot(names, (pv_text){key, size}, tag);
    if (*slot) return (int32_t)((uint32_t)*slot - 1);
    if (names->count == INT32_MAX || !PV_RESERVE(names->items, names->capacity, names->count + 1))
        return -1;
    const char *copy = pv_arena_copy(&names->arena, key, size);
    if (!copy) return -1;
    names->items[names->count++] = (pv_text){copy, size};
    *slot = tag << 32 | names->count;
    return (int32_t)names->count - 1;
}

int32_t pv_names_find(const pv_names *names, const void *key, size_t size) {
    if (!names->count) return -1;
    uint64_t slot = *find_slot(names, (pv_text){key, size}, pv_hash(key, size) >> 32);
    return slot ? (int32_t)((uint32_t)slot - 1) : -1;
}

void pv_names_free(pv_names *names) {
    free(names->items);
    free(names->slots);
    pv_arena_free(&names->arena);
    *names = (pv_names){0};
}
