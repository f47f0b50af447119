// Finds a cell among the declared values of a category or a `list of`.
#ifndef PV_DATA_VALUES_H
#define PV_DATA_VALUES_H

#include "runtime/base/buffer.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"
#include "runtime/data/cells/spelling.h"

// Keys, each with the position of the value that it stands for.
typedef struct pv_value_keys {
    pv_names keys;
    int32_t *positions; // -1 for a key that two values share
} pv_value_keys;

// Starts as {0}. Safe from many threads once built.
typedef struct pv_values {
    bool exact, level;     // see pv_text_normalise
    pv_value_keys texts;   // folded, unless exact
    pv_value_keys numbers; // the values that are numbers, so that `3.0` finds `3`
    int32_t truths[2];     // where the values are a no and a yes, their positions; else -1
} pv_values;

// Both use `scratch`, and set its `failed` when memory runs out.
void pv_values_build(pv_values *values, const pv_input *input, pv_buffer *scratch);
// The position of the value with this text, or -1.
int32_t pv_values_find(const pv_values *values, pv_text text, pv_buffer *scratch);
// The position of the value that trimmed text spells another way, or -1.
int32_t pv_values_find_respelt(const pv_values *values, pv_text text, pv_mark mark);
// What a model stores in place of a folded value that it may not keep: `#` and a hash. Stored
// models depend on it, so it must never change.
pv_shown pv_value_disguise(pv_text folded);
// The position of the text's disguise, or -1.
int32_t pv_values_find_disguised(const pv_values *values, pv_text text, pv_buffer *scratch);
void pv_values_free(pv_values *values);

// The position of each text among the input's values, or -1. These give NULL, and fail the arena,
// when memory runs out.
int32_t *pv_values_match(const pv_input *input, const pv_text *texts, size_t count,
                         pv_arena *arena);
// The same for names that a user gives, which may also be respelt, as a cell may.
int32_t *pv_values_match_names(const pv_input *input, const char *const *names, size_t count,
                               pv_arena *arena);

#endif
