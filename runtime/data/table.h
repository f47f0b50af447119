// The columns that a job asks of its data, and the rows that it gets back.
#ifndef PV_DATA_TABLE_H
#define PV_DATA_TABLE_H

#include "runtime/base/buffer.h"
#include "runtime/base/column.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"

enum {
    PV_FIELD_INFER = 1,         // numbers or dates if every cell is one, else text; load only
    PV_FIELD_OPEN = 2,          // a category that reads other values as PV_CODE_UNSEEN
    PV_FIELD_IF_PRESENT = 4,    // data without this column gives a column of no rows
    PV_FIELD_SKIP = 8,          // not read at all, and so a column of no rows
    PV_FIELD_INFINITE = 16,     // a number that may be infinite, such as a score
    PV_FIELD_LEARNT = 256,      // an open category whose values are those that a model saw
    PV_FIELD_CLOSED = 512,      // one in which another value makes its row bad
    PV_FIELD_LOOKED_UP = 1024,  // a column of a lookup table that rules may read
    PV_FIELD_DECLARED = 32,     // rules read it, so a cell must have its type's very structure
    PV_FIELD_AS_TRAINED = 2048, // declared so in training, and perhaps otherwise since
};

enum { PV_CODE_MISSING = -1, PV_CODE_UNSEEN = -2 };

// One column to read. Cells that break `input` make their row bad. Two fields may read one column.
typedef struct pv_field {
    pv_input input; // its strings are borrowed
    uint32_t flags;
    double most_new; // for PV_FIELD_LEARNT: the share of other values that is plausible, or 0
} pv_field;

// Starts as {0}. Jobs put the program's inputs first, so a table's columns go straight to a masker.
typedef struct pv_fields {
    pv_arena arena; // `failed` says whether any add ran out of memory
    pv_field *items;
    size_t count;
} pv_fields;

// Returns the new field's position.
size_t pv_fields_add(pv_fields *fields, const pv_input *input, uint32_t flags);
// Adds each of a program's inputs, with `training_flags` on those that only `expect` reads.
void pv_fields_add_inputs(pv_fields *fields, const pv_input *inputs, size_t count,
                          uint32_t training_flags);
void pv_fields_free(pv_fields *fields);

// An optional input of this type with no range, for a column that no rule declares.
pv_input pv_input_plain(const char *header, pv_input_type type);

// What a PV_FIELD_INFER column turned out to hold. Rows count from 1, and 0 means none.
typedef struct pv_inferred {
    pv_input_type type; // PV_INPUT_NUMBER, PV_INPUT_DATE, PV_INPUT_DATETIME or PV_INPUT_TEXT
    // In a text column: how many cells are numbers, the first that is, and the first that is
    // neither a number nor missing.
    size_t numbers, first_number, first_text;
    bool codes;         // digits that are no amounts, such as 007, so none counts as a number
    bool lists, nested; // some cell came as a list; one that no `list` input would take
    bool items_blurred; // the texts do not show where some list's items end
} pv_inferred;

// A column for each field, with no offset or validity bits, in one form for each type:
//
//   number, integer, dates  PV_FLOAT64, NaN where missing
//   bool, category          PV_INT32: 0 or 1, or the value's position; negative where missing
//   text                    PV_INT32 codes into a PV_LARGE_UTF8 dictionary of the cells as they
//                           were written, missing markers included; negative for an empty cell
//   list                    PV_INT32 codes into a PV_LARGE_LIST dictionary; negative where missing
//   vector, image           PV_FLOAT64, PV_FLOAT32 or PV_UINT8, `width` numbers a row
//
// The cell that made a row bad reads as missing.
typedef struct pv_table {
    pv_column *columns;
    size_t column_count;
    size_t rows;
    uint64_t first_row; // rows of the data that come before these
    uint8_t *bad;       // 1 for each bad row
    size_t bad_count;
    const pv_inferred *inferred;    // for each field, after a load
    struct pv_table_memory *memory; // what pv_table_free releases
} pv_table;

// For tables from pv_source_load. Accepts NULL.
void pv_table_free(pv_table *table);

static inline const double *pv_column_numbers(const pv_column *column) {
    return column->values;
}

static inline const int32_t *pv_column_codes(const pv_column *column) {
    return column->values;
}

// An entry of a text column's dictionary. No NUL follows it.
static inline pv_text pv_column_entry(const pv_column *column, int32_t code) {
    return pv_column_text(column->dictionary, (size_t)code);
}

// The dictionary of these texts, or packed lists. NULL when memory runs out.
const pv_column *pv_dictionary_make(const pv_names *entries, bool lists, pv_arena *arena);
// Appends an entry of a list column's dictionary, packed.
void pv_column_pack(const pv_column *column, int32_t code, pv_buffer *out);

// Number `index` of a vector's row, as it is stored.
static inline double pv_column_element(const pv_column *column, size_t row, size_t index) {
    size_t at = row * column->width + index;
    if (column->storage == PV_UINT8) return ((const uint8_t *)column->values)[at];
    if (column->storage == PV_FLOAT32) return ((const float *)column->values)[at];
    return ((const double *)column->values)[at];
}

// A number, date or moment.
pv_shown pv_show_typed(pv_input_type type, double value);
// Appends a cell as a message would quote it: `12`, `north`, `"nsaid"`, `missing`.
void pv_cell_describe(const pv_input *input, const pv_column *column, size_t row, pv_buffer *out);

#endif
