// Second choices: how many `avoid` statements each label goes against.
#ifndef PV_OBJECTIVE_AVOID_H
#define PV_OBJECTIVE_AVOID_H

#include "runtime/rules/rules.h"

// For one thread. It borrows the rules. It counts without allocating.
typedef struct pv_avoider pv_avoider;

pv_status pv_avoider_new(const pv_rules *rules, pv_avoider **out, pv_error *err);
// As pv_masker_bind.
pv_status pv_avoider_bind(pv_avoider *avoider, const pv_column *columns, pv_error *err);
// As pv_masker_new_for_avoids makes it.
pv_masker *pv_avoider_masker(const pv_avoider *avoider);

// Fills `avoided`, rows by labels, for the labels in `masks`. Sets `bad` for a row that it cannot
// judge. The arrays start at row `first`.
pv_status pv_avoider_count(pv_avoider *avoider, size_t first, size_t count, const uint32_t *masks,
                           uint16_t *avoided, uint8_t *bad, pv_error *err);
// Leaves in one row's mask only the labels with the least count.
void pv_mask_keep_least(uint32_t *mask, size_t words, const uint16_t *avoided);
// Both of those. It empties the mask of a row that it cannot judge.
pv_status pv_avoider_narrow(pv_avoider *avoider, size_t first, size_t count, uint32_t *masks,
                            pv_error *err);
void pv_avoider_free(pv_avoider *avoider);

#endif
