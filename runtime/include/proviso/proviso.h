// Proviso's runtime: loads compiled rules and models, trains, predicts and checks.
// Build with `pkg-config --cflags --libs proviso`. To compile rule text, see <proviso/compiler.h>.
//
// A call that can fail returns a status and fills in `*err`. It then leaves its `out` NULL. Nothing
// here prints or exits. Every free function accepts NULL. Rules, models, predictors and data are
// safe to share between threads.
#ifndef PROVISO_PROVISO_H
#define PROVISO_PROVISO_H

#include <proviso/arrow.h>
#include <proviso/column.h>
#include <proviso/outcome.h>
#include <proviso/status.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pv_options pv_options;
typedef struct pv_data pv_data;
typedef struct pv_result pv_result;
typedef struct pv_rules pv_rules;
typedef struct pv_model pv_model;
typedef struct pv_predictor pv_predictor;
typedef struct pv_row pv_row;
typedef struct pv_server pv_server;

// Such as "1.2.3".
const char *pv_version(void);

// ---- Options. Wherever they are taken, NULL means the defaults.

pv_status pv_options_new(pv_options **out, pv_error *err);
// Names and values are the command's, without the dashes: ("learner", "svm"), ("threads", "4"). A
// flag takes "true" or "false". For a list, such as "set" or "classes", each call adds one item. A
// call ignores the options that are not for it. Training warns of one that only other learners
// take.
pv_status pv_options_set(pv_options *options, const char *name, const char *value, pv_error *err);
// For an option of type "data", such as "compare", in place of a path. It borrows the data.
pv_status pv_options_set_data(pv_options *options, const char *name, const pv_data *data,
                              pv_error *err);

// How messages write an option, and what else suits those who read them.
typedef enum pv_audience {
    PV_FOR_C,        // ("bad-rows", "skip")
    PV_FOR_PYTHON,   // bad_rows="skip", and pv_options_set takes such names too
    PV_FOR_COMMAND,  // --bad-rows skip
    PV_FOR_TERMINAL, // the same, and mistakes in rules are shown in colour
} pv_audience;
// For a front end. Unless `command` is NULL, these refuse any option that it does not take.
pv_status pv_options_new_for(const char *command, pv_audience audience, pv_options **out,
                             pv_error *err);
// The table of options: those that pv_options_set would take. The JSON's `options` each have:
//   name, help
//   type         "flag", "choice", "whole", "number", "text", "data", "sizes" (whole numbers joined
//                by commas), "names" or "texts" (each setting adds one item)
//   value        how help shows the value: "N", or the words of a choice as "stop|skip"
//   least, most  for numbers
//   default      as pv_options_set would take it, or null
//   commands     the names of those that take it
//   learners     if only some take it: their names, each with its default or null
// An option whose help differs between commands has an entry for each.
pv_status pv_options_describe(const pv_options *options, pv_result **out, pv_error *err);

// `done` is 0 to 1, or negative when unknown. It may come from any thread, but never two at once.
typedef void pv_progress(void *context, const char *stage, double done, const char *detail);
void pv_options_on_progress(pv_options *options, pv_progress *progress, void *context);
// Gets each remark as it is made, so also those of a call that then fails. `level` is "error",
// "warning" or "note". For a place in a rule file, `shown` quotes the line as a terminal would; it
// is NULL for other remarks. Threads are as for progress.
typedef void pv_remark(void *context, const char *level, const char *message, const char *shown);
void pv_options_on_remark(pv_options *options, pv_remark *remark, void *context);
// Makes the calls that use these options end soon with PV_ERROR_CANCELLED, and all later ones too.
// Safe from any thread, and from a signal handler.
void pv_options_cancel(pv_options *options);
void pv_options_free(pv_options *options);

// ---- Data. Columns are found by name, and mean what they would in a file.

// Any file that the command reads. It is read anew by each call that takes it.
pv_status pv_data_from_file(const char *path, pv_data **out, pv_error *err);
// As the command takes DATA: one such file, or several arrays as NAME=FILE.
pv_status pv_data_from_files(const char *const *paths, size_t count, pv_data **out, pv_error *err);
// These three borrow all that they are given, and release none of it. It must outlive the data.
// A struct array, with a child for each column.
pv_status pv_data_from_arrow(const struct ArrowSchema *schema, const struct ArrowArray *array,
                             pv_data **out, pv_error *err);
// A stream of such arrays. It is read to its end at once, and the data holds its batches.
pv_status pv_data_from_arrow_stream(struct ArrowArrayStream *stream, pv_data **out, pv_error *err);
// Plain arrays of one length.
pv_status pv_data_from_columns(const char *const *names, const pv_column *columns, size_t count,
                               pv_data **out, pv_error *err);
void pv_data_free(pv_data *data);

// ---- Results. What an accessor returns lasts as long as the result, and is NULL, or empty, where
// the call makes no such thing. With "output", a call's rows or bytes go to that file, as
// the command writes them: whole or not at all, or with "-" streamed to standard output.

// What the command of the same name prints with --json, and `remarks`: the warnings and notes, each
// with a `level` and a `message`.
const char *pv_result_json(const pv_result *result);
// False where the command would end with status 1: a requirement is not met.
bool pv_result_met(const pv_result *result);
size_t pv_result_rows(const pv_result *result);
// pv_rules_mask_words words for each row. Label k is allowed when bit k % 32 of word k / 32 is set.
// Calls that choose labels keep them only with "why".
const uint32_t *pv_result_masks(const pv_result *result);
// An outcome for each row; see <proviso/outcome.h>.
const int32_t *pv_result_labels(const pv_result *result);
// With "why": for each row, the label with the best score, allowed or not.
const int32_t *pv_result_preferred(const pv_result *result);
// With "proba": rows by labels, exactly 0 where a label is forbidden. Where the rules have a
// `cost`, rows by the truth's values, whatever is forbidden. The second says how many a row has.
const double *pv_result_probabilities(const pv_result *result);
size_t pv_result_probability_count(const pv_result *result);
// The columns that "why", "reasons" and "keep" would add to a file, in order; NULL past the last.
// Each is PV_LARGE_UTF8, with an empty cell for nothing, or PV_FLOAT64.
const pv_column *pv_result_column(const pv_result *result, size_t index, const char **name);
// A listing, a report or a stored form, as each call says.
pv_text pv_result_bytes(const pv_result *result);
void pv_result_free(pv_result *result);

// ---- Rules

// Loads a shared object from `proviso compile`. That runs its code, so it must be one you trust.
pv_status pv_rules_load(const char *path, pv_rules **out, pv_error *err);
void pv_rules_free(pv_rules *rules);

size_t pv_rules_label_count(const pv_rules *rules);
size_t pv_rules_mask_words(const pv_rules *rules);
// What to output for an outcome: a label or the fallback. Otherwise `data` is NULL.
pv_text pv_rules_outcome_text(const pv_rules *rules, int32_t outcome);
// As `proviso info`. The result's bytes are a stored form for pv_rules_restore.
pv_status pv_rules_info(const pv_rules *rules, pv_result **out, pv_error *err);

// The labels that the row rules allow.
pv_status pv_rules_mask(const pv_rules *rules, const pv_data *data, const pv_options *options,
                        pv_result **out, pv_error *err);
// The labels that obey the row and batch rules, from any model's scores: rows by labels, or with
// NULL `scores` the table or array that the option "scores" gives. An array needs "classes", the
// label of each column, unless the labels are declared in sorted order. Under `truth`, scores are
// for its values in place of the labels.
pv_status pv_rules_enforce(const pv_rules *rules, const pv_data *data, const double *scores,
                           size_t rows, size_t labels, const pv_options *options, pv_result **out,
                           pv_error *err);
// With no model: the label where the row rules and `avoid` leave just one, and otherwise PV_OPEN.
pv_status pv_rules_predict(const pv_rules *rules, const pv_data *data, const pv_options *options,
                           pv_result **out, pv_error *err);
// Checks an outcome for each of `rows` rows. With NULL `labels` it checks the file "predictions",
// or else the data's recorded ones. The result's bytes list the breaches, as CSV.
pv_status pv_rules_verify(const pv_rules *rules, const pv_data *data, const int32_t *labels,
                          size_t rows, const pv_options *options, pv_result **out, pv_error *err);
// Why labels are forbidden on a row, counted from 1 as in every message. Row 0 means the option
// "row". With "scores" it also says what came out.
pv_status pv_rules_explain(const pv_rules *rules, const pv_data *data, uint64_t row,
                           const pv_options *options, pv_result **out, pv_error *err);

// Sets `matched[i]` for each of a table's `count` headers that `name` finds: an input's name, or a
// column's. NULL finds those that no learner may see: the label, and all that the rules hide. It
// then refuses a `hide` that finds none.
pv_status pv_rules_match_columns(const pv_rules *rules, const char *name,
                                 const char *const *headers, size_t count, bool *matched,
                                 pv_error *err);
// The outcomes in the data's label column, as the result's labels. An empty cell is PV_BAD_ROW.
pv_status pv_rules_read_labels(const pv_rules *rules, const pv_data *data,
                               const pv_options *options, pv_result **out, pv_error *err);
// For splitting a batch among machines. The result's bytes are an int64_t for each row, the same
// for any two rows that a batch rule relates. Refuses batch rules with no `per` in common.
pv_status pv_rules_partition(const pv_rules *rules, const pv_data *data, const pv_options *options,
                             pv_result **out, pv_error *err);

// ---- Models

// On success there is a model, even if `pv_result_met(*report)` says that it misses an `expect`.
// With "compare" the report has a `comparison`, and with "output" the model is written there too,
// unless it misses one and there is no "allow-unmet". With "scores" it only corrects those.
pv_status pv_model_train(const pv_rules *rules, const pv_data *data, const pv_options *options,
                         pv_model **out, pv_result **report, pv_error *err);
// A model of LightGBM's text file or XGBoost's JSON at `path`, or of `text` as if it were there
// unless its `data` is NULL. It needs the option "classes". With "output" it is written there too.
pv_status pv_model_import(const pv_rules *rules, const char *path, pv_text text,
                          const pv_options *options, pv_model **out, pv_result **report,
                          pv_error *err);
pv_status pv_model_read(const char *path, pv_model **out, pv_error *err);
pv_status pv_model_from_bytes(const void *bytes, size_t size, pv_model **out, pv_error *err);
// The file appears whole or not at all.
pv_status pv_model_write(const pv_model *model, const char *path, pv_error *err);
// How it was trained, and its `importances`. The result's bytes are those of its file.
pv_status pv_model_info(const pv_model *model, pv_result **out, pv_error *err);
// Whether it only corrects another model's scores, and so needs the option "scores".
bool pv_model_needs_scores(const pv_model *model);
void pv_model_free(pv_model *model);

// ---- Predictors: a model together with rules. Each borrows all that it is made from.

// With NULL `rules` it runs those in the model, on the interpreter. It refuses any others but those
// with their fingerprint, such as `proviso compile MODEL` writes. With a NULL `model`, its calls
// take another model's scores from the option "scores", as do those of a model that was trained
// with it.
pv_status pv_predictor_new(const pv_model *model, const pv_rules *rules, pv_predictor **out,
                           pv_error *err);
// The same model under newer rules with the same labels, in any order: outcomes are positions among
// the newer ones. It refuses rules that hide a column which the model learnt from. Without
// "allow-looser", a call then fails on a row where they allow what training forbade.
pv_status pv_predictor_with_rules(const pv_predictor *predictor, const pv_rules *newer,
                                  pv_predictor **out, pv_error *err);
// The rules that it obeys.
const pv_rules *pv_predictor_rules(const pv_predictor *predictor);
// As pv_model_info, for the file that pv_predictor_write writes.
pv_status pv_predictor_info(const pv_predictor *predictor, pv_result **out, pv_error *err);
// Writes a model that obeys those rules. The file appears whole or not at all.
pv_status pv_predictor_write(const pv_predictor *predictor, const char *path, pv_error *err);
void pv_predictor_free(pv_predictor *predictor);

// Without "allow-unmet", these give PV_ERROR_UNMET for a model that missed an `expect` in training.
// So does the first where newer rules have an `expect` that the model was never trained for.
pv_status pv_predictor_predict(const pv_predictor *predictor, const pv_data *data,
                               const pv_options *options, pv_result **out, pv_error *err);
pv_status pv_predictor_explain(const pv_predictor *predictor, const pv_data *data, uint64_t row,
                               const pv_options *options, pv_result **out, pv_error *err);
pv_status pv_predictor_eval(const pv_predictor *predictor, const pv_data *data,
                            const pv_options *options, pv_result **out, pv_error *err);
// Bounds how often outputs break the `trusted` rules. With NULL for those it draws outputs for a
// reviewer, as "sample" or "bound" asks, and the result's bytes are that CSV.
pv_status pv_predictor_audit(const pv_predictor *predictor, const pv_rules *trusted,
                             const pv_data *data, const pv_options *options, pv_result **out,
                             pv_error *err);
// The same bound from such a sample, once its `ok` column is filled in.
pv_status pv_data_audit(const pv_data *reviewed, const pv_options *options, pv_result **out,
                        pv_error *err);

// ---- A server, as `proviso serve`. It answers on threads of its own, and borrows the predictor
// and the options until it is stopped. It sends only its own troubles to their pv_remark.

pv_status pv_server_start(const pv_predictor *predictor, const pv_options *options, pv_server **out,
                          pv_error *err);
// Such as "http://127.0.0.1:8080".
const char *pv_server_address(const pv_server *server);
// Finishes the requests under way, and frees it.
void pv_server_stop(pv_server *server);

// ---- One row at a time, for servers. A pv_row is one thread's scratch space. Once it is made, its
// calls allocate nothing. It refuses rules that have batch statements.

// One input's value. Only the member for its type is read.
typedef struct pv_row_cell {
    double number;         // number, integer, bool (0 or 1), date (days since 1970); NaN is missing
    pv_text text;          // category, text, list, as a file would have it; NULL `data` is missing
    const double *numbers; // vector, image; NULL is missing
} pv_row_cell;

// `longest_text` is the most bytes that a cell's text may have. The second has no model,
// and predicts as pv_rules_predict does.
pv_status pv_row_new(const pv_predictor *predictor, size_t longest_text, pv_row **out,
                     pv_error *err);
pv_status pv_row_new_for_rules(const pv_rules *rules, size_t longest_text, pv_row **out,
                               pv_error *err);
// As pv_row_new, with the options "allow-unmet", "allow-looser" and "unseen".
pv_status pv_row_new_with(const pv_predictor *predictor, const pv_options *options,
                          size_t longest_text, pv_row **out, pv_error *err);
// The cells that each call takes, in order: the rules' inputs, then the model's other columns.
const pv_input *pv_row_inputs(const pv_row *row, size_t *count);
// A bad row is PV_ERROR_DATA. After any failure the outcome is PV_BAD_ROW and the mask is empty.
pv_status pv_row_predict(pv_row *row, const pv_row_cell *cells, size_t count, int32_t *outcome,
                         pv_error *err);
pv_status pv_row_mask(pv_row *row, const pv_row_cell *cells, size_t count, uint32_t *mask,
                      size_t words, pv_error *err);
void pv_row_free(pv_row *row);

#ifdef __cplusplus
}
#endif

#endif
