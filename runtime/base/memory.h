// The heap. All of Proviso's own allocations pass through here, so tests can fail each in turn.
// Memory goes back with free().
#ifndef PV_BASE_MEMORY_H
#define PV_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

// Zeroed. NULL only when memory runs out or the product overflows; a count of 0 succeeds.
void *pv_alloc(size_t count, size_t size);

// As realloc: new space is not zeroed, and on failure `block` is left alone.
void *pv_resize(void *block, size_t count, size_t size);

// Makes room for `needed` items in the array whose pointer is at `items_at`, by doubling.
bool pv_reserve(void *items_at, size_t *capacity, size_t needed, size_t size);
#define PV_RESERVE(items, capacity, needed)                                                        \
    pv_reserve(&(items), &(capacity), needed, sizeof(__typeof__(*(items))))

// For qsort, on doubles that are not NaN.
int pv_compare_doubles(const void *left, const void *right);

#endif
