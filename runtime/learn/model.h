// A trained model: its feature encoding, weights, training record and rules.
#ifndef PV_LEARN_MODEL_H
#define PV_LEARN_MODEL_H

#include <jansson.h>
#include <proviso/proviso.h>

#include "runtime/base/label_lists.h"
#include "runtime/learn/encoding/encoding.h"
#include "runtime/rules/program.h"

// As pv_model_read, from memory. `name` is for messages. The model keeps nothing of `bytes`.
pv_status pv_model_decode(const char *name, pv_text bytes, pv_model **out, pv_error *err);
// Appends to `out`.
pv_status pv_model_encode(const pv_model *model, pv_buffer *out, pv_error *err);
// The same, obeying `program`. `former` is as pv_model_former_program is to give it.
pv_status pv_model_encode_under(const pv_model *model, const pv_program *program,
                                const pv_program *former, pv_buffer *out, pv_error *err);
// Whether the file starts as a model does.
bool pv_model_is_at(const char *path);

// The rules that it obeys. From a file of format 1 they are not yet lowered.
const pv_program *pv_model_program(const pv_model *model);
// Those that it was trained under, if it was saved under others; else NULL.
const pv_program *pv_model_former_program(const pv_model *model);
// Its rules on the interpreter, which needs no compiler. The caller frees `*out`.
pv_status pv_model_rules(const pv_model *model, pv_rules **out, pv_error *err);
const pv_encoding *pv_model_encoding(const pv_model *model);
// How it was trained: all that `train --json` prints but the times. Borrowed. It comes from the
// file, so any key may be absent or of any type.
const json_t *pv_model_record(const pv_model *model);
// Whether it was trained through its rules, and so knows nothing of what they decide.
bool pv_model_learnt_through_rules(const pv_model *model);
// Whether its outputs need pv_scorer_correct.
bool pv_model_has_correction(const pv_model *model);
// A model scores the values of pv_truth, which here are called its labels. This fails, saying how
// they differ, unless the program has them in the same order.
pv_status pv_model_check_labels(const pv_model *model, const pv_program *program, pv_error *err);
// The model with its labels in the program's order, and its columns read as the program's inputs
// are. It borrows both. Fails unless they have the same labels.
pv_status pv_model_view(const pv_model *model, const pv_program *program, pv_model **out,
                        pv_error *err);
// What a view was made of, or else the model itself.
const pv_model *pv_model_original(const pv_model *model);
// For each label of a view, its position in the original. NULL if they agree.
const uint32_t *pv_model_label_order(const pv_model *model);
// Whether that sum of pv_scorer_digest is the training data's.
bool pv_model_was_trained_on(const pv_model *model, uint64_t digest);

// Adds the fields that the model needs, and reuses those already there that read the same.
pv_status pv_model_bind(const pv_model *model, pv_fields *fields, const pv_binding **out,
                        pv_error *err);

// Whether its learner can say what drove a score.
bool pv_model_has_factors(const pv_model *model);
// A new object with each column's share, or a JSON null if it cannot say. NULL when memory runs
// out.
json_t *pv_model_importances(const pv_model *model);

// One thread's scratch space for scoring. It borrows the model and the binding.
typedef struct pv_scorer pv_scorer;

pv_status pv_scorer_new(const pv_model *model, const pv_binding *binding, pv_scorer **out,
                        pv_error *err);
// The table's arrays must stay where they are until the next bind, and its text unchanged. Numbers
// and codes may change, so a server can bind a table of one row once. Binding allocates only for
// more text than the scorer has had before, and the calls below never do.
pv_status pv_scorer_bind(pv_scorer *scorer, const pv_table *table, pv_error *err);
// The best allowed label of each of `count` rows from `first`, or PV_NO_LABEL. `masks` and `labels`
// start at row `first`. Rows with one allowed label are not scored.
void pv_scorer_choose(pv_scorer *scorer, size_t first, size_t count, const uint32_t *masks,
                      int32_t *labels);
// Fills rows by labels. With `masks`, forbidden labels get minus infinity. NULL scores them all,
// but under costs a truth that was never recorded gets minus infinity.
void pv_scorer_score(pv_scorer *scorer, size_t first, size_t count, const uint32_t *masks,
                     double *scores);
// The same for the labels in lists that start at row `first`, laid out as those are. False if the
// learner needs masks.
bool pv_scorer_score_listed(pv_scorer *scorer, size_t first, size_t count,
                            const pv_label_lists *lists, double *scores);
// Adds the model's correction, if it has one, to base scores: rows by the program's labels, with no
// mask. `probabilities` are rows by truths, or NULL where the base scores are their logits.
void pv_scorer_correct(pv_scorer *scorer, size_t first, size_t count, const double *probabilities,
                       double *scores);

// A question about one row: why one of the program's labels scores more than another.
typedef struct pv_factor_query {
    pv_contrast contrast;
    const double *probabilities; // by truth, with no mask; needed only with a correction
    const double
        *stakes; // by truth: the cost of `against` less that of `label`; NULL with no costs
} pv_factor_query;

// Splits that margin into a part for each column of the encoding, and the `base` that a usual row
// has. What outside scores add to the margin is in neither.
pv_status pv_scorer_factors(pv_scorer *scorer, size_t row, pv_factor_query query, double *by_column,
                            double *base, pv_error *err);
// What some rows add to a data set's fingerprint, which is the sum of these over all its rows, in
// any order. It covers the features and `truth`, which starts at row `first`. Rows whose truth is
// negative add nothing. It also raises `*largest_norm` to the length of the longest row, and gives
// in `hashes` one of each such row's features alone.
uint64_t pv_scorer_digest(pv_scorer *scorer, size_t first, size_t count, const int32_t *truth,
                          uint64_t *hashes, double *largest_norm);
void pv_scorer_free(pv_scorer *scorer);

#endif
