// What the training data shows of each column: all that an encoding is learnt from.
#ifndef PV_LEARN_ENCODING_SUMMARY_H
#define PV_LEARN_ENCODING_SUMMARY_H

#include "runtime/base/job.h"
#include "runtime/learn/encoding/encoding.h"
#include "runtime/rules/program.h"

enum {
    PV_MOST_CATEGORY_VALUES = 1000, // An undeclared column with more is text.
    PV_LEAST_SHARED = 5,            // rows that share a value which is stored as text
};

// One number's spread over the rows. The mean, and the squares about it, are of number * unit.
typedef struct pv_moments {
    double least, most, mean, squares;
    double unit; // a power of two that keeps the squares finite and above zero
    uint64_t known;
    // Cells so far from the others that they are left out of all the above, and the first of them.
    uint64_t wild;
    double first_wild;
} pv_moments;

// Counts that tell an id from a measurement. Those of several shards add up.
typedef struct pv_id_signs {
    uint64_t known, repeats;                 // cells, and those that repeat an earlier one
    uint64_t fractions, rises, falls, steps; // among numbers, from one cell to the next
    uint64_t spaced;                         // different texts with a space inside
} pv_id_signs;

typedef struct pv_token_count {
    uint64_t hash, uses; // The hash is first, so that pv_compare_u64 orders these by it.
} pv_token_count;

typedef struct pv_column_summary {
    pv_feature_column column; // its `input`, `declared` and `has_gaps`
    pv_moments *moments;      // for numbers: one for each
    pv_token_count *tokens;   // for text and lists, and an undeclared category: by rising hash
    size_t token_count;
    uint64_t *uses; // for an undeclared category: the rows that have each value
    pv_id_signs signs;
    bool vouched; // It is a feature even if it looks like an id.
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

// suspects.c. Fills `signs`, for a column whose moments are known. False when memory runs out.
bool pv_summary_count_signs(pv_column_summary *summary, const pv_column *cells, const uint8_t *bad);
bool pv_summary_looks_like_an_id(const pv_column_summary *summary);
// Whether a rule computes with the input, or puts its values in order.
bool pv_rules_measure(const pv_program *program, size_t input);
// Refuses an undeclared column that would be numbers or dates but for a few cells.
pv_status pv_refuse_stray_cell(const char *header, const pv_column *cells, const uint8_t *bad,
                               pv_error *err);

// The encoding of the columns that are not empty and not ids. It borrows from the summary. `fields`
// may be NULL; it comes with an item for each column of the summary, and is left with those kept.
pv_status pv_encoding_settle(const pv_summary *summary, size_t labels, bool scale,
                             const pv_job *job, size_t *fields, pv_arena *arena, pv_encoding *out,
                             pv_error *err);

#endif
