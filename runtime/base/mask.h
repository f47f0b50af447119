// A row's mask: label k is allowed when bit k % 32 of word k / 32 is set. Padding bits are 0.
#ifndef PV_BASE_MASK_H
#define PV_BASE_MASK_H

#include <proviso/outcome.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t pv_mask_words(size_t labels) {
    return (labels + 31) / 32;
}

static inline bool pv_mask_has(const uint32_t *mask, size_t label) {
    return (mask[label / 32] >> (label % 32)) & 1U;
}

static inline void pv_mask_set(uint32_t *mask, size_t label) {
    mask[label / 32] |= 1U << (label % 32);
}

static inline void pv_mask_clear(uint32_t *mask, size_t label) {
    mask[label / 32] &= ~(1U << (label % 32));
}

static inline void pv_mask_fill(uint32_t *mask, size_t labels) {
    for (size_t word = 0; word < labels / 32; word++) mask[word] = UINT32_MAX;
    if (labels % 32) mask[labels / 32] = (1U << (labels % 32)) - 1;
}

static inline size_t pv_mask_count(const uint32_t *mask, size_t words) {
    size_t count = 0;
    for (size_t word = 0; word < words; word++) count += (size_t)__builtin_popcount(mask[word]);
    return count;
}

// The first allowed label at or after `from`, or PV_NO_LABEL.
static inline int32_t pv_mask_next(const uint32_t *mask, size_t words, size_t from) {
    uint32_t keep = UINT32_MAX << (from % 32);
    for (size_t word = from / 32; word < words; word++, keep = UINT32_MAX) {
        uint32_t bits = mask[word] & keep;
        if (bits) return (int32_t)(word * 32) + __builtin_ctz(bits);
    }
    return PV_NO_LABEL;
}

// Runs the statement that follows with `label` as each allowed label, in order.
#define PV_EACH_LABEL(label, mask, words)                                                          \
    for (int32_t label = pv_mask_next(mask, words, 0); (label) >= 0;                               \
         (label) = pv_mask_next(mask, words, (size_t)(label) + 1))

#endif
