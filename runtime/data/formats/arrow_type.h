// Arrow's types, as far as cells can be made of them.
#ifndef PV_DATA_ARROW_TYPE_H
#define PV_DATA_ARROW_TYPE_H

#include <proviso/arrow.h>

#include "runtime/base/buffer.h"

typedef enum pv_arrow_kind {
    PV_ARROW_OTHER,
    PV_ARROW_NULL,
    PV_ARROW_NUMBER, // or bool
    PV_ARROW_HALF,
    PV_ARROW_DECIMAL,
    PV_ARROW_TEXT,
    PV_ARROW_TEXT_VIEW,
    PV_ARROW_DATE, // or timestamp
    PV_ARROW_DICTIONARY,
    PV_ARROW_LIST,
    PV_ARROW_FIXED_LIST,
} pv_arrow_kind;

typedef struct pv_arrow_type {
    pv_arrow_kind kind;
    pv_storage storage; // of the numbers, text, codes or a list's offsets
    int64_t size;       // a decimal's bytes, a fixed list's items, or a date's ticks a day
    int64_t shift;      // a decimal's scale, or the ticks by which a time zone is ahead of UTC
    const struct pv_arrow_type *inner; // a dictionary's values, or a list's items
    const char *advice;                // for PV_ARROW_OTHER: what to do about it
} pv_arrow_type;

// NULL when memory runs out.
const pv_arrow_type *pv_arrow_type_parse(const struct ArrowSchema *schema, pv_arena *arena);
// Whether the array has the buffers and children that its type calls for.
bool pv_arrow_fits(const pv_arrow_type *type, const struct ArrowArray *array);
// Appends a cell as a file would hold it. False if its indexes or offsets make no sense.
bool pv_arrow_print(const pv_arrow_type *type, const struct ArrowArray *array, size_t row,
                    pv_buffer *out);

static inline const uint8_t *pv_arrow_validity(const struct ArrowArray *array) {
    return array->null_count && array->n_buffers ? array->buffers[0] : NULL;
}

#endif
