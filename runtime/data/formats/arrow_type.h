// Arrow's types, as far as cells can be made of them.
#ifndef PV_DATA_ARROW_TYPE_H
#define PV_DATA_ARROW_TYPE_H

#include <proviso/arrow.h>

#include "runtime/data/cells/cells.h"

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
    PV_ARROW_UNION,
} pv_arrow_kind;

typedef struct pv_arrow_type {
    pv_arrow_kind kind;
    pv_storage storage; // of the numbers, text, codes or a list's offsets
    int64_t size;       // a decimal's bytes, a fixed list's or union's items, a date's ticks a day
    int64_t shift;      // a decimal's scale, or the minutes by which a time zone is ahead of UTC
    const struct pv_arrow_type *inner; // a dictionary's values, a list's items, a union's members
    int8_t *members;                   // for each of a union's type ids, its child, or -1
    bool zoned, zone_varies;     // a timestamp in a zone; one with summer time, which prints as UTC
    bool dense;                  // a union with offsets
    bool is_json, is_unreadable; // text that holds JSON, or that tells of a cell left out
    uint32_t shape[3];           // of a tensor with two or three dimensions
    const char *name, *advice;   // for PV_ARROW_OTHER: what it is, and what to do about it
} pv_arrow_type;

// NULL when memory runs out.
const pv_arrow_type *pv_arrow_type_parse(const struct ArrowSchema *schema, pv_arena *arena);
// Whether the array has the buffers and children that its type calls for.
bool pv_arrow_fits(const pv_arrow_type *type, const struct ArrowArray *array);

// Starts with `out` and `scratch` set.
typedef struct pv_arrow_printer {
    pv_buffer *out, *scratch;
    const char *fault; // what makes no sense in the array, or NULL
} pv_arrow_printer;

// Appends a row's cell.
pv_cell_kind pv_arrow_print(pv_arrow_printer *self, const pv_arrow_type *type,
                            const struct ArrowArray *array, size_t row);

static inline const uint8_t *pv_arrow_validity(const struct ArrowArray *array) {
    return array->null_count && array->n_buffers ? array->buffers[0] : NULL;
}

#endif
