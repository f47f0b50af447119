// The steps of training, and the data that they share.
#ifndef PV_TRAIN_TRAINING_H
#define PV_TRAIN_TRAINING_H

#include "runtime/learn/encoding/encoder.h"
#include "runtime/learn/encoding/summary.h"
#include "runtime/learn/model/parts.h"
#include "runtime/train/train.h"

typedef struct pv_row_counts {
    size_t bad, unlabelled, fallback; // rows with no label to learn from
    size_t labelled;                  // all the others
    size_t determined, contradicted;  // among those; a row may be both
    size_t *contradicted_by;          // for each rule
    size_t *first_contradicted_by;    // likewise, from 1; may be NULL
} pv_row_counts;

// The training data, whole and in memory. Arrays go by the table's rows.
typedef struct pv_training {
    const pv_rules *rules;
    const pv_program *program;
    const pv_train_options *options;
    const pv_job *job;
    pv_source *source; // already read; for its name and options
    bool may_list;     // all that follows can do with `lists`
    pv_arena arena;
    pv_table *loaded; // what `table` borrows from
    pv_table table;   // the program's inputs first, training-only ones included
    pv_encoding encoding;
    pv_binding binding;
    pv_encoder *encoder;         // bound to the table
    uint32_t *masks;             // under the row rules, whatever the verifier; empty for a bad row
    const pv_label_lists *lists; // in place of `masks`, or NULL
    uint32_t *recorded;          // under costs: a mask of the truths that some row has
    double *beliefs;             // with outside scores: those, as logits, rows by truths
    int32_t *truth;        // a truth, PV_NO_LABEL for the fallback, PV_BAD_ROW or PV_NOT_RECORDED
    const double *weights; // NULL when all are 1
    pv_row_counts counts;
    struct pv_training *validation; // loaded with this one's encoding, or NULL
} pv_training;

// One fit. Its method sets `model->weights`, in the model's arena, and `result`. It may add to
// `model->record`, and its keys replace those that training would write. Once the model has
// weights, a pv_scorer works on it with the training's table and binding.
typedef struct pv_fitting {
    pv_model *model; // `through_rules` says whether to learn through the rules
    pv_fit_options options;
    pv_fit_result result;
    bool unmet;
} pv_fitting;

// Through the batch rules, where they have groups and the learner can.
bool pv_structured_applies(const pv_training *training, const pv_fitting *fitting);
pv_status pv_fit_structured(const pv_training *training, pv_fitting *fitting, pv_error *err);
// Under the statistical rules, for a learner with a follower. Adds `expectations` and `statistical`
// to the model's record, as pv_search_record describes.
pv_status pv_fit_expectations(const pv_training *training, pv_fitting *fitting, pv_error *err);

// Under costs, or for outside scores: settles what the model believes of each row, and then
// corrects the labels' scores to meet the statistical rules.
pv_status pv_fit_on_base(const pv_training *training, pv_fitting *fitting, pv_error *err);

static inline bool pv_training_has_base(const pv_training *training) {
    return training->options->scores || pv_program_has_costs(training->program);
}

// The learner that the options name.
pv_status pv_training_learner(const pv_training *training, const pv_learner **out, pv_error *err);

// Whether a row weighs something, and leaves a choice between its recorded label and another.
bool pv_training_has_gradient(const pv_training *training, bool through_rules, size_t row);

// The rows that have a gradient, of those for which `wanted` is nonzero (NULL wants all). Rows that
// share a mask come together. Unless `through_rules`, every label is allowed, or under costs every
// recorded truth. It all lives in the arena.
pv_status pv_training_examples(const pv_training *training, bool through_rules,
                               const uint8_t *wanted, pv_arena *arena, pv_examples *out,
                               pv_error *err);

// Reads the data and learns its encoding. It fills in all that follows `arena`, which the caller
// then frees with pv_training_free, whether or not the call succeeds.
pv_status pv_training_load(pv_training *training, pv_error *err);
// The same with an encoding that is already settled, which it borrows.
pv_status pv_training_load_as(pv_training *training, const pv_encoding *encoding, pv_error *err);
// Only reads and summarises. A column that `earlier`, if given, has as text is read as text.
pv_status pv_training_summarise(pv_training *training, const pv_summary *earlier, pv_summary *out,
                                pv_error *err);
void pv_training_free(pv_training *training);
// Fills `masks` and `counts`, and marks in `truth` the rows that the rules cannot judge.
pv_status pv_training_mask(pv_training *training, pv_error *err);
// Its first step: sets `lists` if it may, and if they suit these rows. It has then filled `bad` for
// each row, as the bound masker would.
pv_status pv_training_list(pv_training *training, pv_masker *masker, uint8_t *bad, pv_error *err);
// Puts together the rows that share a list, and returns their lists in that order. Check the arena.
const pv_label_lists *pv_training_group_lists(const pv_training *training, uint32_t *rows,
                                              size_t count, pv_arena *arena);
// Warns of skipped and contradicted rows, unrecorded labels and suspicious features.
pv_status pv_training_warn(const pv_training *training, pv_error *err);
// Only of the rows, which takes only `counts`.
pv_status pv_training_warn_of_rows(const pv_training *training, pv_error *err);

// The grid of margins is fixed before any data is seen, as the bounds require: 1/16 to 128.
enum { PV_MARGIN_COUNT = 12 };

static inline double pv_margin_at(size_t place) {
    return (double)(1U << place) / 16;
}

// How a fitted model does on labelled rows. Starts as {0}.
typedef struct pv_survey {
    double losses[PV_MARGIN_COUNT], largest_norm;
    uint64_t errors, digest;
} pv_survey;

// Adds the training's rows to the survey, the sketch and the model's count of moments.
pv_status pv_training_survey(const pv_training *training, const pv_model *model, pv_survey *total,
                             pv_sketch *sketch, double *moments, pv_error *err);
void pv_survey_add(pv_survey *total, const pv_survey *part);

// Completes the record of a fitted model. For the theory's bounds it holds:
//   rows_labelled, rows_determined, rows_contradicted, errors
//   margins                  `rho`, a fixed grid, and for each the mean margin `loss`
//   weight_norm              the longest label's weights with its intercept; null unless linear
//   feature_norm             a bound on a row's length, with the constant 1
//   feature_norm_assumed     whether that is only the longest seen
pv_status pv_training_record(const pv_training *training, const pv_fitting *fitting,
                             const pv_survey *survey, pv_error *err);

#endif
