// What every public call that makes a result sets up and takes down.
#ifndef PV_API_CALL_H
#define PV_API_CALL_H

#include "runtime/api/options.h"
#include "runtime/data/formats/arrow_stream.h"
#include "runtime/decide/details.h"
#include "runtime/decide/former.h"

typedef struct pv_named_column {
    const char *name;
    pv_column column;
    pv_buffer values, offsets;
} pv_named_column;

struct pv_result {
    size_t rows, probability_count;
    pv_buffer masks, labels, preferred, probabilities, bytes, json;
    pv_named_column *columns; // in the arena
    size_t column_count;
    pv_arena arena;
    bool unmet;
};

struct pv_predictor {
    const pv_model *model;
    const pv_rules *rules;
    // These two only where `rules` stand in for those that the model was trained under.
    const pv_program *trained;
    pv_untrained untrained;
    pv_model *own_model, *view; // all from here on are freed with it, and may be NULL
    pv_rules *own_rules, *own_newer_rules, *former_rules;
};

// A description, from which each call opens a source of its own.
struct pv_data {
    pv_arena arena;
    const char **paths;
    size_t path_count;
    const char *const *names;
    const pv_column *columns;
    size_t column_count;
    const struct ArrowSchema *schema;
    const struct ArrowArray *array;
    pv_arrow_batches *batches; // of a stream; in the arena
};

// It must stay where it was begun.
typedef struct pv_call {
    const pv_options *options; // never NULL
    pv_options defaults;
    pv_job job;
    pv_arena arena;
    const pv_data *data;
    pv_source *source;   // if there is data
    const char **inputs; // the files that it reads
    size_t input_count;
    pv_listing listing; // the output, if opened; the end commits it
    pv_output *parquet; // the file, if the listing only gathers rows for it
    bool streams;       // the work writes to the output; otherwise it gets the result's bytes
    pv_measurement measurement; // the end adds it to the report
    pv_result *result;
    json_t *report; // the call's work sets it; NULL then means that memory ran out
    json_t *remarks, *settings;
} pv_call;

// ---- call.c

// `data` may be NULL. End the call whether or not this succeeds.
pv_status pv_call_begin(pv_call *call, const pv_data *data, const pv_options *options,
                        pv_error *err);
// Hands over the result if `status` is PV_OK, frees all else, and returns the final status. `out`
// may be NULL.
pv_status pv_call_end(pv_call *call, pv_status status, pv_result **out, pv_error *err);
// `shown` is as pv_remark has it.
void pv_call_remark(pv_call *call, pv_level level, const char *message, const char *shown);

// ---- output.c

// Each notes files that the call reads, which its output then must not replace.
void pv_call_reads_file(pv_call *call, const char *path); // which may be NULL
void pv_call_reads_data(pv_call *call, const pv_data *data);
void pv_call_reads_program(pv_call *call, const pv_program *program);
// Has the result's bytes written to `path` at the end, unless it is NULL. Call it before the work,
// so that a mistake in the name costs no time. `endings` are those of the formats that the call
// writes, as ".html .htm". It refuses the ending of any other format.
pv_status pv_call_open_output(pv_call *call, const char *path, const char *endings, pv_error *err);
typedef enum pv_rows { PV_ROWS_OF_TEXT, PV_ROWS_OF_MASKS, PV_ROWS_OF_PREDICTIONS } pv_rows;
// Where rows go: to "output", or nowhere if the command wants only JSON, or to the result's bytes.
pv_status pv_call_open_rows(pv_call *call, pv_rows kind, pv_error *err);
pv_status pv_call_write_parquet(pv_call *call, pv_error *err);
// Whether the name ends so, in any case.
bool pv_path_ends_with(const char *path, const char *ending);

// ---- deciders.c

typedef enum pv_use { PV_TO_EXPLAIN, PV_TO_MEASURE, PV_TO_DECIDE } pv_use;
// Refuses rules with a refuted test, and a model that is not shown to meet its statistical rules.
// `predictor->model` may be NULL.
pv_status pv_call_admit(pv_call *call, const pv_predictor *predictor, pv_use use, pv_error *err);
// With the call's batch options. `predictor->model` may be NULL.
pv_decider pv_call_decider(pv_call *call, const pv_predictor *predictor);
// Those two, and the option "scores". With no scores at all, the rules alone decide.
pv_status pv_call_prepare(pv_call *call, const pv_predictor *predictor, pv_use use, pv_decider *out,
                          pv_error *err);
// The same for eval, certify and audit, which need a model or scores.
pv_status pv_call_decider_to_measure(pv_call *call, const pv_predictor *predictor, pv_decider *out,
                                     pv_error *err);
// Gives the decider the option "ledger", if it is set. `ledger` must last as long as the decider.
// Only PV_TO_DECIDE writes to it.
pv_status pv_call_open_ledger(pv_call *call, pv_use use, pv_decider *decider, pv_ledger *ledger,
                              pv_error *err);

// ---- outside_scores.c and pairing.c

// Gives the decider the option "scores", if it is set. Fails if its model needs them and it is not,
// or has scores of its own and it is.
pv_status pv_call_read_scores(pv_call *call, pv_decider *decider, pv_error *err);
// The same from an array, which it may borrow.
pv_status pv_call_take_scores(pv_call *call, const double *scores, size_t rows, size_t width,
                              pv_decider *decider, pv_error *err);
// Fails if a column shows that the scores or predictions in `paired`, as they were `read`, are not
// in the order of the call's data.
pv_status pv_call_check_pairing(pv_call *call, const pv_data *paired, const pv_source *read,
                                pv_error *err);

// ---- decisions.c and gather.c

// What the options ask to have beside each prediction.
pv_prediction_columns pv_call_columns(const pv_call *call);
// Tells of rows that were skipped or got no label. The latter are not met.
void pv_call_tell_unlabelled(pv_call *call, const pv_decide_report *report);
// The first `feature` that is an expression, which only Proviso's own models see; or NULL.
const pv_feature *pv_first_derived_feature(const pv_program *program);
// Decides the call's data into its result.
pv_status pv_call_gather(pv_call *call, const pv_decider *decider, pv_decide_report *report,
                         pv_error *err);

// ---- training.c and predictors.c

// The options to train with. It warns of those that do nothing.
pv_train_options pv_call_training(pv_call *call);
// A copy of the model's record, as it stands under `program`; `trained` is as a predictor has it.
// NULL when memory runs out.
json_t *pv_record_under(const pv_model *model, const pv_program *program,
                        const pv_program *trained);

// ---- data.c

// The data that an option names, or NULL if it is not given. The call reads it.
const pv_data *pv_call_data(pv_call *call, const pv_data_option *option);
// Whether each call can read it anew: it is no pipe.
bool pv_data_can_be_reread(const pv_data *data);
// A source for one reading. `name` is what messages call data that is no file.
pv_status pv_data_open(const pv_data *data, const char *name, const pv_read_options *options,
                       pv_source **out, pv_error *err);

#endif
