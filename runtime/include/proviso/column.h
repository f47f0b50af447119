// Inputs as rules declare them, and columns as hosts pass them. Part of the stored format of
// compiled rules: layouts and numbers here never change.
#ifndef PROVISO_COLUMN_H
#define PROVISO_COLUMN_H

#include <stddef.h>
#include <stdint.h>

// UTF-8 that may hold any byte. Text that Proviso hands out also ends with a NUL, not counted.
typedef struct pv_text {
    const char *data;
    size_t size;
} pv_text;

typedef enum pv_input_type {
    PV_INPUT_NUMBER = 0,
    PV_INPUT_INTEGER = 1,
    PV_INPUT_BOOL = 2,
    PV_INPUT_DATE = 3, // days since 1970-01-01
    PV_INPUT_CATEGORY = 4,
    PV_INPUT_TEXT = 5,
    PV_INPUT_LIST = 6,
    PV_INPUT_VECTOR = 7,
    PV_INPUT_IMAGE = 8,
    PV_INPUT_DATETIME = 9, // microseconds since 1970-01-01 00:00, in UTC if the cell names a zone
} pv_input_type;

enum {
    PV_INPUT_OPTIONAL = 1,       // a missing value does not make the row bad
    PV_INPUT_EXACT = 2,          // no trimming, normalising, case folding or missing markers
    PV_INPUT_HIDDEN = 4,         // no learner sees it
    PV_INPUT_TRAINING_ONLY = 8,  // hidden and read only by `expect`: evaluators ignore its column
    PV_INPUT_LISTED = 16,        // a list whose items must be among `values`
    PV_INPUT_NULL_IS_EMPTY = 32, // a list for which a null or a blank is empty, and never unknown
    PV_INPUT_WHOLE_DAYS = 64,    // a date that is held against another, so it takes no time of day
    PV_INPUT_IDENTIFIES = 128,   // a number that is tested for equality, so it stays below 2^53
    PV_INPUT_KEEPS_SPACES = 256, // stored in format 1: each kind of space equals only itself
    PV_INPUT_WHOLE = 512,        // a list in which a longer item is another thing
    PV_INPUT_NO_PERCENT = 1024, // a number that rules hold against figures such as 80, so not `95%`
};

typedef struct pv_input {
    const char *name;
    const char *header;    // the data column: `name`, unless declared `from "Header"`
    uint32_t type;         // a pv_input_type
    uint32_t flags;        // PV_INPUT_OPTIONAL and the like
    double low, high;      // the closed range; infinite where none is declared
    uint32_t width;        // numbers in a vector or image; 1 for every other type
    uint32_t shape[3];     // an image's height, width and channels; else see pv_input_alias_count
    const pv_text *values; // a category's values in order, or the items that a list may hold
    size_t value_count;
} pv_input;

// Its aliases follow its `values`. Each is two texts: a spelling, and the value that it means.
static inline size_t pv_input_alias_count(const pv_input *input) {
    return input->type == PV_INPUT_IMAGE ? 0 : input->shape[0];
}

static inline const pv_text *pv_input_aliases(const pv_input *input) {
    return input->values ? input->values + input->value_count : NULL;
}

// Its own marks for a missing value come last, and the top half of `flags` counts them. A mark that
// spells a number also marks that number.
enum { PV_INPUT_MARKS_SHIFT = 16 };

static inline size_t pv_input_mark_count(const pv_input *input) {
    return input->flags >> PV_INPUT_MARKS_SHIFT;
}

static inline const pv_text *pv_input_marks(const pv_input *input) {
    return input->values ? pv_input_aliases(input) + 2 * pv_input_alias_count(input) : NULL;
}

// How many texts `values` points to in all.
static inline size_t pv_input_text_count(const pv_input *input) {
    return input->value_count + 2 * pv_input_alias_count(input) + pv_input_mark_count(input);
}

// How a column's `values` are stored. Each is the Arrow layout of the same name.
typedef enum pv_storage {
    PV_FLOAT64 = 0,
    PV_FLOAT32 = 1,
    PV_INT8 = 2,
    PV_INT16 = 3,
    PV_INT32 = 4,
    PV_INT64 = 5,
    PV_UINT8 = 6,
    PV_UINT16 = 7,
    PV_UINT32 = 8,
    PV_UINT64 = 9,
    PV_BITS = 10,       // Arrow's boolean
    PV_UTF8 = 11,       // bytes, with int32_t `offsets`
    PV_LARGE_UTF8 = 12, // bytes, with int64_t `offsets`
    PV_LIST = 13,       // int32_t `offsets` into the text column that `values` points to
    PV_LARGE_LIST = 14, // the same, with int64_t `offsets`
} pv_storage;

// One column, borrowed from its owner. A cell is null where its validity bit is 0, its number is
// NaN or its code is negative. A null is a missing value.
//
//   number, integer, date, bool   any numeric storage
//   category                      integer positions among the declared values, or text
//   text                          text
//   list                          its items, which are never split; or text, which is
//   vector, image                 any numeric storage, `width` numbers a row
//
// Text is PV_UTF8 or PV_LARGE_UTF8, or integer codes with a `dictionary` of either. Lists may have
// a `dictionary` of lists in the same way.
typedef struct pv_column {
    uint32_t storage; // a pv_storage
    uint32_t width;   // numbers a row; 0 is read as 1
    size_t length;    // rows
    size_t offset;    // rows to skip at the start of `values`, `offsets` and `validity`
    const void *values;
    const void *offsets;
    const uint8_t *validity; // bit i % 8 of byte i / 8; NULL when no cell is null
    const struct pv_column *dictionary;
} pv_column;

#endif
