#include "runtime/base/memory.h"

#include <string.h>

void *pv_alloc(size_t count, size_t size) {
    return count && size ? calloc(count, size) : calloc(1, 1);
}

void *pv_resize(void *block, size_t count, size_t size) {
    return count && size ? reallocarray(block, count, size) : realloc(block, 1);
}

bool pv_reserve(void *items_at, size_t *capacity, size_t needed, size_t size) {
    if (needed <= *capacity) return true;
    size_t grown = *capacity ? 2 * *capacity : 8;
    if (grown < needed) grown = needed;
    void *items;
    memcpy(&items, items_at, sizeof items);
    items = pv_resize(items, grown, size);
    if (!items) return false;
    memcpy(items_at, &items, sizeof items);
    *capacity = grown;
    return true;
}

int pv_compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}
