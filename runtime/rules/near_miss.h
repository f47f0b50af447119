// Why the rules found a row bad, though its cells could be read.
#ifndef PV_RULES_NEAR_MISS_H
#define PV_RULES_NEAR_MISS_H

#include "runtime/base/text.h"
#include "runtime/rules/rules.h"

typedef enum pv_near_miss_kind {
    PV_MISS_WORD,  // `Warfarin 3mg` for `warfarin`
    PV_MISS_CODE,  // `N18.4` for `N18`
    PV_MISS_MARKS, // `St John’s wort` for `St John's wort`
    PV_MISS_SPLIT, // `Insulin` and then `human`, for `Insulin, human`
} pv_near_miss_kind;

typedef struct pv_near_miss {
    pv_near_miss_kind kind;
    const pv_input *input;
    pv_shown item, name;
} pv_near_miss;

// Finds up to `most` of them in a bound row.
pv_status pv_masker_near_misses(pv_masker *masker, size_t row, pv_near_miss *found, size_t most,
                                size_t *count, pv_error *err);

// What is wrong, and how to mend it. Each is a clause that lives in the arena, or NULL.
const char *pv_near_miss_fault(const pv_near_miss *miss, pv_arena *arena);
const char *pv_near_miss_mend(const pv_near_miss *miss, pv_arena *arena);

// For a row that pv_masker_run found bad and the reader did not: PV_ERROR_DATA, and the cause. With
// a `data_name`, the message also says that this is row `number` there, and how to go on.
pv_status pv_masker_fail_row(pv_masker *masker, size_t row, const char *data_name, uint64_t number,
                             pv_error *err);

#endif
