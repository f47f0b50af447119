// An outside model's scores: which label each column is for, and what kind of number they hold.
#ifndef PV_DECIDE_SCORES_H
#define PV_DECIDE_SCORES_H

#include "runtime/data/source.h"
#include "runtime/rules/program.h"

typedef enum pv_score_kind {
    PV_SCORES_LOGITS,
    PV_SCORES_PROBABILITIES,
    PV_SCORES_COSTS,
} pv_score_kind;

typedef struct pv_scores {
    const double *values; // rows by pv_truth's values; NaN for an empty cell
    size_t rows;
    pv_score_kind kind;
    const char *name;  // for messages
    size_t empty_rows; // of a file
} pv_scores;

// What the caller says of the scores, and where the ones that are made will live.
typedef struct pv_scores_request {
    const pv_input *label;      // pv_truth
    bool are_truths;            // of a `truth` line, and so not labels
    bool meet_costs;            // so they must give probabilities, and a table may leave some out
    bool sizes_matter;          // and not only their order within a row
    const char *const *classes; // the label of each column that has no name
    size_t class_count;
    const pv_score_kind *kind; // NULL for probabilities where they are such, and otherwise logits
    const pv_job *job;
    pv_arena *arena;
} pv_scores_request;

// From rows of `width` numbers, which it may borrow. Unless the labels are declared in sorted
// order, as libraries have their classes, it needs `classes`. A label that they lack gets the worst
// score.
pv_status pv_scores_take(const pv_scores_request *request, const char *name, const double *values,
                         size_t rows, size_t width, pv_scores *out, pv_error *err);
// From such an array, or from a table with a column for each label: LABEL or p_LABEL.
pv_status pv_scores_read(const pv_scores_request *request, pv_source *source, pv_scores *out,
                         pv_error *err);
// An empty row of a file is a row with no scores, unless leaving it out is what makes them `rows`.
void pv_scores_drop_padding(pv_scores *scores, size_t labels, size_t rows, pv_arena *arena);

// Fails if there are scores, and not for this many rows.
pv_status pv_scores_check_rows(const pv_scores *scores, uint64_t rows, const char *data_name,
                               pv_error *err);
// One row's, on the scale that is summed and maximised. PV_ERROR_DATA, with only the cause, if they
// make the row bad.
pv_status pv_scores_row(const pv_scores *scores, const pv_program *program, size_t row, double *out,
                        pv_error *err);

// What messages call the thing that a column is for.
const char *pv_scores_noun(const pv_scores_request *request);
// Whether each row that has scores adds up to 1, as far as rounding allows.
bool pv_scores_are_probabilities(const double *values, size_t rows, size_t width);
bool pv_scores_are_empty(const double *row, size_t width);

// Scores and predictions are matched to the data by position, so one that was sorted must not pass.
// `rows` is its `row` column, as inferred.
pv_status pv_check_row_order(const pv_column *rows, const char *name, pv_error *err);

#endif
