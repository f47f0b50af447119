// What the training data shows of each column: all that an encoding is learnt from.
#ifndef PV_LEARN_ENCODING_SUMMARY_H
#define PV_LEARN_ENCODING_SUMMARY_H

#include "runtime/base/job.h"
#include "runtime/learn/encoding/encoding.h"

// An undeclared column with more values than this is text.
enum { PV_MOST_CATEGORY_VALUES = 1000 };

// One number's spread over the rows. The mean, and the squares about it, are of number * unit.
typedef struct pv_moments {
    double least, most, mean, squares;
    double unit; // a power of two that keeps the squares finite and above zero
    uint64_t known;
} pv_moments;

typedef struct pv_token_count {
    uint64_t hash, uses;
} pv_token_count;

typedef struct pv_column_summary {
    pv_feature_column column; // its `input`, `declared` and `has_gaps`
    pv_moments *moments;      // for numbers: one for each
    pv_token_count *tokens;   // for text and lists, and an undeclared category: by rising hash
    size_t token_count;
} pv_column_summary;

// Lives in an arena.
typedef struct pv_summary {
    size_t rows; // that are not bad
    pv_column_summary *columns;
    size_t column_count;
} pv_summary;

// Takes a summary with its `input` and `declared`, and fills in the rest. An undeclared text of few
// values turns into a category, and `cells` is rewritten as if it had been declared so. False when
// memory runs out.
bool pv_summarise_column(pv_column_summary *summary, pv_column *cells, const pv_table *table,
                         pv_arena *arena);
// Whether an undeclared column has no known cell.
bool pv_summary_is_empty(const pv_column_summary *summary);
// The order of an undeclared category's values, for qsort.
int pv_summary_value_order(const void *left, const void *right);

// The encoding of the columns that are not empty. It borrows from the summary.
pv_status pv_encoding_settle(const pv_summary *summary, size_t labels, bool scale,
                             const pv_job *job, pv_arena *arena, pv_encoding *out, pv_error *err);

#endif
