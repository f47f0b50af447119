// The path that every output takes: rows, masks, scores, costs, the best allowed label that is
// least avoided, batch repair. Decisions go to a sink a tile at a time. Without batch rules, they
// stream in constant memory.
#ifndef PV_DECIDE_DECIDE_H
#define PV_DECIDE_DECIDE_H

#include <jansson.h>

#include "runtime/batch/batch.h"
#include "runtime/decide/listing.h"
#include "runtime/decide/scores.h"
#include "runtime/learn/model.h"
#include "runtime/ledger/ledger.h"
#include "runtime/objective/outcome.h"

// The statistical rules, measured on what came out. Starts as {0}.
typedef struct pv_measurement {
    const int32_t *outcomes; // for a sink that has its own: it sets them in `whole`
    json_t *expectations;    // NULL where there are none; the caller releases them
    bool missed;             // by more than chance
} pv_measurement;

// Who decides, and how. With neither a model nor scores, only masks are made, unless `by_rules`.
typedef struct pv_decider {
    const pv_rules *rules;
    const pv_model *model;
    const pv_rules *former_rules; // from pv_former_rules_new, when `rules` stand in; or NULL
    bool allow_looser;
    bool by_rules; // a row gets the one label that the rules leave, or else PV_OPEN
    pv_scores scores;
    pv_repair repair;
    size_t batch_size;
    double time_limit, started;  // seconds for all the work, counted from that pv_now()
    const char *fixed;           // a column of earlier decisions, or NULL
    const pv_ledger *ledger;     // those of earlier calls, or NULL
    pv_measurement *measurement; // to be filled in, or NULL
} pv_decider;

// Rows `first` to `first + count - 1` of a table. The arrays start at row `first`.
typedef struct pv_decisions {
    const pv_table *table;
    size_t first, count;
    const struct pv_tile_tools *tools; // bound to the table
    uint32_t *masks;                   // empty for a bad row
    uint8_t *bad;
    const pv_label_lists *lists; // the masks again, if the rules listed them; or NULL
    int32_t *labels;     // the outcomes; this and all below are NULL where only masks are made
    int32_t *unrepaired; // the same before the batch rules
    int32_t *preferred;  // with PV_WANT_PREFERRED: the best of all labels; PV_OPEN with no scores
    double *scores;      // with PV_WANT_SCORES; higher is better; read only the allowed ones
    double *probabilities, *costs; // under `cost`: by truth, and the expected ones by label
    uint16_t *avoided;             // under `avoid`: as pv_avoider_count fills it
    const pv_move *moves;          // with PV_WANT_MOVES; their rows count from the table's start
    size_t move_count;
    const pv_repeat *repeats;  // with a ledger
    const pv_binding *binding; // the model's, for the table
    pv_buffer *text;           // the worker's own, for the sink's lines
} pv_decisions;

enum {
    PV_WANT_SCORES = 1,
    PV_WANT_PREFERRED = 2,
    PV_WANT_MOVES = 4,
    PV_WANT_WHOLE = 8,      // hold all rows in memory, as batch rules do, and call `whole`
    PV_WANT_IN_ORDER = 16,  // one tile at a time, in order, with a `commit` after each
    PV_WANT_VALUES = 32,    // the tools' evaluator
    PV_WANT_FACTORS = 64,   // the tools' deriver
    PV_WANT_UNJUDGED = 128, // a row that only the rules find bad is skipped, whatever the options
};

// Any callback may be NULL.
typedef struct pv_sink {
    unsigned wants;
    // Runs on many workers at once.
    pv_status (*work)(void *context, size_t worker, const pv_decisions *tile, pv_error *err);
    // Follows one or more tiles of that worker, in file order and never two at once.
    pv_status (*commit)(void *context, size_t worker, pv_error *err);
    // Gets all the rows at once, last, if they were held in memory.
    pv_status (*whole)(void *context, const pv_decisions *all, pv_error *err);
    void *context;
    // Gets the heading, and the tiles' text in file order. The heading goes out with the first
    // lines, so an early failure prints nothing.
    pv_listing listing;
    pv_text heading;
} pv_sink;

typedef struct pv_decide_report {
    uint64_t rows, repaired, fallback, bad;
    uint64_t none;        // no allowed label and no fallback
    uint64_t infeasible;  // no labelling obeys
    uint64_t withheld;    // those of them whose earlier decision cannot stand
    uint64_t open;        // the rules alone leave a choice
    uint64_t first_unmet; // the first row of those three kinds, from 1, or 0
    uint64_t avoided;     // the output goes against an `avoid`
    bool conflicts;       // the batch rules could not be kept with a label for every row
    double total_score;   // only with PV_WANT_SCORES or batch rules; a cost, for costs
    bool optimal;
    double gap;
    double read_seconds, solve_seconds, write_seconds;
} pv_decide_report;

// `fields` must start with the program's inputs, as pv_decide_fields leaves it, and may go on with
// whatever the sink reads. Conflicts among batch rules go to the job as remarks.
pv_status pv_decide(const pv_decider *decider, pv_source *source, pv_fields *fields,
                    const pv_sink *sink, const pv_job *job, pv_decide_report *report,
                    pv_error *err);

// The program's inputs, without reading those that only `expect` needs.
pv_fields pv_decide_fields(const pv_program *program);

// The most rows in a tile.
size_t pv_decide_tile_rows(const pv_program *program);

static inline bool pv_decider_has_scores(const pv_decider *decider) {
    return decider->model || decider->scores.values;
}

static inline bool pv_decider_gives_labels(const pv_decider *decider) {
    return decider->by_rules || pv_decider_has_scores(decider);
}

// One row's probability for each of pv_truth's values. Without costs, that is the softmax over the
// allowed labels. A bad row's are 0.
void pv_decide_probabilities(const pv_program *program, const pv_decisions *tile, size_t row,
                             double *out);

json_t *pv_decide_report_json(const pv_decide_report *report);

// ---- masks.c

// The labels that the row rules allow, as `row,allowed`.
pv_status pv_masks_write(const pv_rules *rules, pv_source *source, pv_listing listing,
                         const pv_job *job, pv_decide_report *report, pv_error *err);
json_t *pv_masks_report_json(const pv_rules *rules, const pv_decide_report *report);

#endif
