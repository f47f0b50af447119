// How columns become features. It is learnt from the training data and stored in the model.
#ifndef PV_LEARN_ENCODING_ENCODING_H
#define PV_LEARN_ENCODING_ENCODING_H

#include <jansson.h>

#include "runtime/data/table.h"
#include "runtime/kernels/kernels.h"
#include "runtime/learn/encoding/cuts.h"
#include "runtime/learn/encoding/tokens.h"
#include "runtime/learn/features.h"
#include "runtime/rules/rules.h"

typedef enum pv_feature_kind {
    PV_FEATURE_NUMBERS, // dense: a number, date, vector or image
    PV_FEATURE_ONE_HOT, // sparse: a category or bool
    PV_FEATURE_TOKENS,  // sparse: a text or list
} pv_feature_kind;

typedef struct pv_feature_column {
    pv_input input;
    bool declared; // If not, an unseen value of a category is all zeros and not a bad row.
    bool has_gaps; // Training saw missing cells, so a sparse feature marks them.
    pv_vocabulary vocabulary;
    // For an undeclared category: the largest share of rows with new values that training makes
    // plausible, and whether it makes none so. A share of 0 sets no limit.
    double most_new;
    bool closed;
    // Where training met wild cells: for each number, the least and the most that it counts as.
    double *clips;
    pv_cuts *cuts;    // for each number, where imported trees need them
    uint32_t derived; // Which `feature` makes it, from 1. With 0 it is a column of the data.
    pv_runs runs;     // that feature's, once the encoding has its rules
    // The rest follow from those.
    pv_feature_kind kind;
    uint32_t first, count; // its features, among the dense or the sparse ones
    uint32_t gap;          // the marker's place among the sparse ones
} pv_feature_column;

// Lives in an arena.
typedef struct pv_encoding {
    pv_feature_shape shape;
    pv_feature_column *columns; // an image comes first
    size_t column_count;
    pv_scaling scaling; // by dense feature: (number - centre) * factor
    // These are NULL unless a column is derived, and are not stored.
    const pv_rules *rules;
    pv_input *sources; // for each input of those rules; `header` is NULL if no feature reads it
} pv_encoding;

// Lends the encoding the rules that derive its columns. Fails if they do not fit.
pv_status pv_encoding_attach(pv_encoding *encoding, const pv_rules *rules, pv_arena *arena,
                             pv_error *err);

static inline size_t pv_encoding_source_count(const pv_encoding *encoding) {
    return encoding->rules ? pv_rules_program(encoding->rules)->input_count : 0;
}

pv_feature_kind pv_feature_kind_of(const pv_input *input);

// Numbers the features and fills in the shape, but for its labels. False if they are too many.
bool pv_encoding_lay_out(pv_encoding *encoding);

// The feature for one number of a column, or for NaN. It never falls as the number grows. The
// encoder takes the same steps for many at once.
float pv_encoding_number(const pv_encoding *encoding, const pv_feature_column *column, size_t item,
                         double number);

// A bound on the length of a row's features, the constant 1 included, from declared ranges.
// Infinite if some column has none.
double pv_encoding_norm_bound(const pv_encoding *encoding);

// For each column: `name`, `type`, `encoding`, `features`, `gaps` and `declared`.
json_t *pv_encoding_json(const pv_encoding *encoding);

// Lists of texts, as a model stores them. After reading, check the cursor and the arena.
void pv_texts_write(const pv_text *texts, size_t count, pv_buffer *out);
pv_text *pv_texts_read(pv_cursor *cursor, pv_arena *arena, size_t *count);

// Reading is false for damaged bytes, and when memory runs out.
void pv_feature_column_write(const pv_feature_column *column, pv_buffer *out);
bool pv_feature_column_read(pv_cursor *cursor, pv_arena *arena, pv_feature_column *out);

void pv_encoding_write(const pv_encoding *encoding, pv_buffer *out);
// The bytes are not trusted.
pv_status pv_encoding_read(pv_cursor *cursor, size_t labels, pv_arena *arena, pv_encoding *out,
                           pv_error *err);

// Which of a table's columns feed which features.
typedef struct pv_binding {
    size_t *fields;  // for each column of the encoding; SIZE_MAX for a derived one
    size_t *sources; // as pv_deriver_run takes them
} pv_binding;

// Whether one of its columns has exactly this header.
bool pv_encoding_reads(const pv_encoding *encoding, const char *header);
// Adds the fields that the encoding needs, and reuses those already there that read the same. The
// binding lives in the fields' arena.
pv_status pv_encoding_bind(const pv_encoding *encoding, pv_fields *fields, const pv_binding **out,
                           pv_error *err);

#endif
