// Comparisons for qsort and bsearch, and the search that bsearch lacks.
#ifndef PV_BASE_ORDER_H
#define PV_BASE_ORDER_H

#include <stddef.h>
#include <stdint.h>

// Each orders its type from least to greatest.
static inline int pv_compare_u32(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static inline int pv_compare_u64(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

// The position of the first sorted item that is not less than the key, or `count`. It takes what
// bsearch does, and likewise calls `compare(key, item)`.
static inline size_t pv_lower_bound(const void *key, const void *items, size_t count, size_t size,
                                    int (*compare)(const void *key, const void *item)) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare(key, (const char *)items + middle * size) > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
