// Puts rows with the same mask next to each other, so that work on their labels can be shared.
#ifndef PV_LEARN_GROUPING_H
#define PV_LEARN_GROUPING_H

#include <stddef.h>
#include <stdint.h>

// Rows with yet other masks come last, ungrouped.
enum { PV_MOST_GROUPS = 4096 };

// Scratch space.
typedef struct pv_mask_grouping {
    uint16_t slots[2 * PV_MOST_GROUPS];
    uint32_t firsts[PV_MOST_GROUPS], places[PV_MOST_GROUPS + 1];
} pv_mask_grouping;

// Writes `rows` to `out`, each group in its old order. `groups` is scratch space for `count`.
void pv_group_by_mask(pv_mask_grouping *grouping, const uint32_t *masks, size_t words,
                      const uint32_t *rows, size_t count, uint16_t *groups, uint32_t *out);

// How many of `count` masks equal the first, before one does not.
size_t pv_mask_run(const uint32_t *masks, size_t words, size_t count);

// Writes the allowed labels in order, and returns their number. A NULL mask allows all.
size_t pv_mask_list(const uint32_t *mask, size_t labels, uint32_t *list);

#endif
