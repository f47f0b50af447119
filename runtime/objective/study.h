// A program's statistical rules, laid out over data. Each limit is a check in each of its `per`
// groups. A check adds up spans, one for each aggregate, and a span has a cell for each `by` group.
// The caller fills in scores, and a study never learns what made them.
#ifndef PV_OBJECTIVE_STUDY_H
#define PV_OBJECTIVE_STUDY_H

#include <jansson.h>

#include "runtime/base/job.h"
#include "runtime/base/text.h"
#include "runtime/data/table.h"
#include "runtime/limits/limits.h"
#include "runtime/objective/amount.h"
#include "runtime/rules/evaluate.h"

// How batch rules tie outputs together. {0} for rows that are independent.
typedef struct pv_dependence {
    size_t largest; // rows in the largest set that is labelled together
    bool displaces; // A row changes no output but its own and the one that it displaces.
} pv_dependence;

// Whether it limits one count or share, so that a row that comes in displaces at most one other.
bool pv_statement_is_quota(const pv_program *program, const pv_statement *statement);

// Data in memory. Its table starts with the program's inputs, training-only ones included.
typedef struct pv_dataset {
    const char *name;
    const char *path; // as written after `on`, or NULL
    const pv_table *table;
    const int32_t *truth; // for each row: a truth, PV_NO_LABEL, PV_NOT_RECORDED or PV_BAD_ROW
    // May be NULL. The outcomes that were delivered, to be measured in place of the best scores'.
    const int32_t *outputs;
    pv_dependence dependence;    // of those outputs
    const double *probabilities; // rows by truths: what scores were weighed from, under costs
} pv_dataset;

// Places in a sample's rows. Training learns from those before PV_MARK_FITTED. Under --confidence
// the next steer it, and the last give the verdict.
typedef enum pv_row_mark {
    PV_MARK_START,
    PV_MARK_FITTED,
    PV_MARK_STEERING,
    PV_MARK_END,
} pv_row_mark;

typedef struct pv_row_split {
    bool shuffled;
    uint64_t seed;
    double steering, verdict; // the shares of rows that are set aside
    bool joins_copies;        // Rows that were copied stay together, and count as one draw.
} pv_row_split;

// The rows of a data set that are not bad, or a perturbed copy of them.
typedef struct pv_sample {
    pv_dataset data;
    size_t index;           // among the study's samples
    struct pv_sample *base; // the data as recorded, which may be this
    pv_perturbation perturbation;
    size_t rows, marks[PV_MARK_END + 1];
    // The rows under study are those from `first` to `end`, but for a fold that is held out.
    size_t first, end, fold_first, fold_end;

    // Under attack or noise these are the base's own, and rows are moved as they are scored.
    pv_table table;
    pv_evaluator *evaluator; // bound to the table
    uint32_t *lines;         // each row's place in its file, from 0
    int32_t *truth;

    // If rows were copied: each row's hash, rising, and the size of a row's set of copies on
    // average.
    uint64_t *hashes;
    double repeats;

    // Under swap: each row's row in the base, and where each base row's copies start.
    uint32_t *origins, *copies;
    size_t most_copies;
    // With very many values it holds one block of each row's copies at a time, and between
    // measurements the first. Training takes its slopes from that block, and its values from all.
    size_t block, block_count;
    double copies_each; // that a held one stands for

    uint32_t *masks;
    uint32_t *candidates; // what `avoid` leaves of those; NULL without it
    // A model's own scores, rows by truths. They are `scores` too, unless those come of costs or of
    // a correction.
    double *beliefs;
    struct pv_stakes *stakes;  // under costs; bound to the table
    double *scores, *gradient; // rows by labels, with no mask
    double *hessian;           // likewise; NULL until a caller who wants it makes room
    unsigned needs;            // what rules read of its answers: PV_NEEDS_CHOICE and the like
    struct pv_aggregate **aggregates;
    size_t aggregate_count;
} pv_sample;

typedef struct pv_aggregate {
    pv_amount amount;
    uint32_t first_cell;
    uint32_t *cells; // each row's, from the first; NULL when there is only one
    // What bounds on a mean take the amounts' range to be. Losses are `clipped` to it. If it is
    // `assumed`, nothing promises it, and it widens to take in what is seen.
    double least, most;
    bool clipped, assumed;
} pv_aggregate;

typedef struct pv_group_cell {
    pv_aggregate *aggregate;
    uint32_t check;
    uint32_t row; // one of its own, if it has any
    pv_side side;
    bool occupied;  // Some row of the sample is in it, whatever the model says.
    pv_addend push; // under attack: the slopes of what the attacker raises
} pv_group_cell;

typedef struct pv_term_span {
    pv_aggregate *aggregate;
    double factor;
    uint32_t first_cell, cell_count;
} pv_term_span;

typedef struct pv_constraint {
    const pv_statement *statement;
    pv_sample *sample;
    const char *group; // "site = north", or NULL
    double bound;
    double sign; // 1 if it is a ceiling or an equality, and -1 for a floor
    pv_term_span *spans;
    size_t span_count;
} pv_constraint;

// A cell's real outputs, over the rows under study.
typedef struct pv_tally {
    double rows, sum, size; // `size` adds up the magnitudes
    double lines;           // rows of the file, which under swap are fewer
    double clipped_sum, clipped_squares;
    double least, most;
    uint32_t worst_row, last_line;
    size_t unknown; // rows left out
} pv_tally;

typedef struct pv_study {
    pv_arena arena;
    const pv_rules *rules;
    const pv_program *program;
    const pv_job *job;
    size_t labels, truths;       // scores and beliefs for each row
    size_t words;                // of a mask
    const uint32_t *every_truth; // under costs, a mask that allows them all; else NULL
    const char *const *unjudged; // by statement: why it has no checks, or NULL; may be NULL
    pv_sample **samples;         // the caller's data first, and each base before its copies
    size_t sample_count;
    pv_constraint *checks;
    size_t check_count;
    pv_group_cell *cells;
    pv_tally *tallies; // for each cell
    size_t cell_count;
    size_t scratch;          // what an answer needs
    pv_row_answer **answers; // for each worker
} pv_study;

// ---- Laying out

// Why scores for the caller's own rows are not enough to measure the limit, or NULL if they are.
const char *pv_limit_needs_model(const pv_limit *limit);

// Why the other rules keep its rows from being moved by `attack` or `noise`, or NULL.
const char *pv_limit_cannot_move(const pv_program *program, const pv_limit *limit);
// What amounts and conditions read: PV_READS_ROW and the like.
unsigned pv_term_reads(const pv_program *program, const pv_term *term);
unsigned pv_limit_reads(const pv_program *program, const pv_limit *limit);
// As pv_node_mark_inputs, for those and for the groups' keys.
bool pv_expectation_mark_inputs(const pv_program *program, const pv_statement *statement,
                                bool *read);

// What there is to measure limits by.
typedef enum pv_means { PV_BY_LABELS, PV_BY_SCORES, PV_BY_MODEL } pv_means;

// By statement: why it cannot be measured so on that data, or NULL. Check the arena.
const char **pv_limits_find_unjudged(const pv_program *program, const pv_dataset *data,
                                     pv_means means, pv_arena *arena);

// `data` is the caller's own, and then a set for each path after `on`. `unjudged` may be NULL. The
// study borrows that, the rules, the job, the tables' dictionaries and the outputs, and must stay
// where it is. Free it whether or not this succeeds.
pv_status pv_study_prepare(pv_study *study, const pv_rules *rules, const pv_dataset *data,
                           size_t count, pv_row_split split, const char *const *unjudged,
                           const pv_job *job, pv_error *err);
void pv_study_free(pv_study *study);

// These add a sample to the study.
pv_status pv_sample_take(pv_study *study, const pv_dataset *data, pv_row_split split,
                         pv_error *err);
pv_status pv_sample_perturb(pv_study *study, pv_sample *base, pv_perturbation perturbation,
                            pv_error *err);

// Puts another block of copies in a swapped sample's table, and masks them.
pv_status pv_sample_load_block(const pv_study *study, pv_sample *sample, size_t block,
                               pv_error *err);
// Whether the row is a copy at all, as the last block may not be full.
bool pv_sample_is_copy(const pv_study *study, const pv_sample *sample, size_t row);

// Under costs, sets the scores of the rows under study from their beliefs.
pv_status pv_sample_weigh(const pv_study *study, pv_sample *sample, pv_error *err);

// Copies the listed rows into the arena, sharing dictionaries. False when memory runs out.
bool pv_table_gather(const pv_table *table, const uint32_t *rows, size_t count, pv_arena *arena,
                     pv_table *out);

// One of `count` equal parts of the rows. {0} is no part at all.
typedef struct pv_row_fold {
    size_t index, count;
} pv_row_fold;

// These put rows under study, in every sample: those between two marks; those that are fitted
// while a fold is held out; and that fold alone.
void pv_study_select(pv_study *study, pv_row_mark from, pv_row_mark to);
void pv_study_select_fitted(pv_study *study, pv_row_fold held_out);
void pv_study_select_fold(pv_study *study, pv_row_fold fold);

static inline size_t pv_sample_count(const pv_sample *sample) {
    size_t held = sample->end > sample->fold_first ? sample->fold_end - sample->fold_first : 0;
    return sample->end - sample->first - held;
}

// The row at a place among those under study.
static inline size_t pv_sample_row(const pv_sample *sample, size_t place) {
    size_t row = sample->first + place;
    return row < sample->fold_first ? row : row + (sample->fold_end - sample->fold_first);
}

// How many of the rows from a place on, and short of the place `end`, lie together; up to `most`.
static inline size_t pv_sample_run(const pv_sample *sample, size_t place, size_t end, size_t most) {
    if (sample->first + place < sample->fold_first && sample->first + end > sample->fold_first)
        end = sample->fold_first - sample->first;
    return end - place < most ? end - place : most;
}

static inline size_t pv_sample_origin(const pv_sample *sample, size_t row) {
    return sample->origins ? sample->origins[row] : row;
}

// The first of a base row's copies.
static inline size_t pv_sample_copy(const pv_sample *sample, size_t origin) {
    return sample->copies ? sample->copies[origin] : origin;
}

static inline bool pv_sample_moves(const pv_sample *sample) {
    return sample->perturbation.kind == PV_PERTURB_ATTACK ||
           sample->perturbation.kind == PV_PERTURB_NOISE;
}

static inline bool pv_study_has_attack(const pv_study *study) {
    for (size_t i = 0; i < study->sample_count; i++)
        if (study->samples[i]->perturbation.kind == PV_PERTURB_ATTACK) return true;
    return false;
}

static inline pv_pool *pv_study_pool(const pv_study *study) {
    return study->job ? study->job->pool : NULL;
}

static inline size_t pv_cell_of(const pv_aggregate *aggregate, size_t row) {
    return aggregate->first_cell + (aggregate->cells ? aggregate->cells[row] : 0);
}

static inline const pv_term *pv_cell_term(const pv_group_cell *cell) {
    return cell->aggregate->amount.term;
}

static inline const pv_term *pv_span_term(const pv_term_span *span) {
    return span->aggregate->amount.term;
}

static inline pv_scored pv_scored_row(const pv_study *study, const pv_sample *sample, size_t row) {
    const double *scores = sample->scores + row * study->labels;
    const uint32_t *mask = sample->masks + row * study->words;
    const uint32_t *left = sample->candidates ? sample->candidates + row * study->words : NULL;
    if (!study->every_truth) return (pv_scored){scores, mask, NULL, left};
    return (pv_scored){sample->beliefs + row * study->truths, study->every_truth, scores,
                       left ? left : mask};
}

// Reads the scores that the sample holds for a row.
static inline void pv_study_read(const pv_study *study, const pv_sample *sample, size_t row,
                                 double sharpness, pv_row_answer *answer) {
    pv_answer_read(answer, sample->needs, sharpness, pv_scored_row(study, sample, row),
                   pv_scored_row(study, sample->base, pv_sample_origin(sample, row)),
                   sample->truth[row]);
}

// ---- Values, from the tallies. A value over no rows is NaN.

// Tallies the scores that the samples hold.
void pv_study_tally(pv_study *study);
void pv_study_tally_sample(pv_study *study, const pv_sample *sample);
// Adds the tally of other rows.
void pv_tally_add(pv_tally *total, const pv_tally *part);

// A count or sum over the rows under study is scaled up to stand for them all.
double pv_cell_value(const pv_study *study, size_t cell);

// A span's cells with the largest and the smallest value, or PV_NONE when none has one.
typedef struct pv_ends {
    uint32_t top, bottom;
} pv_ends;
pv_ends pv_span_ends(const pv_study *study, const pv_term_span *span);
// A span's value, without its factor, if those were the values of its ends.
double pv_span_value(const pv_term_span *span, double top, double bottom);

double pv_constraint_value(const pv_study *study, const pv_constraint *check);
// Whether its value is at least this far inside its limit.
bool pv_constraint_is_met(const pv_study *study, const pv_constraint *check, double tightening);
// Whether another value, such as a bound, meets the limit.
bool pv_constraint_admits(const pv_constraint *check, double value);

static inline double pv_constraint_excess(const pv_constraint *check, double value) {
    return pv_limit_excess(check->statement->limit, value, check->bound);
}

// An `==`, which no sample can show for new rows.
static inline bool pv_constraint_is_equality(const pv_constraint *check) {
    return check->statement->limit->relation == PV_EXACTLY;
}

static inline bool pv_constraint_is_worst(const pv_constraint *check) {
    return check->statement->limit->terms->measure == PV_MEASURE_WORST;
}

// How far its limit is from the best value that any model could have; infinite if that is unknown.
double pv_constraint_room(const pv_constraint *check);
// How far it may be tightened. At the very end of its room, only a constant model meets a limit.
static inline double pv_constraint_usable_room(const pv_constraint *check) {
    return 0.9 * pv_constraint_room(check);
}
// Whether no rows and no model could break it, as with a share of at most 100%.
bool pv_constraint_always_holds(const pv_constraint *check);
// A size in its own units, above 0: that of its limit, or else of its amounts.
double pv_constraint_scale(const pv_constraint *check);
// Whether it is made of shares, and so is written as a percentage.
bool pv_constraint_is_share(const pv_constraint *check);
// The rule's name, and the group if it has one.
pv_shown pv_show_constraint(const pv_study *study, const pv_constraint *check);
// Its limit with another bound, or its own: "<= 5%".
pv_shown pv_show_limit(const pv_constraint *check, double bound);

// ---- What the tallies show of true values, if the rows were drawn independently and the model
// never saw them. Shares get Clopper-Pearson bounds, and means empirical Bernstein bounds.

// An end is infinite where nothing bounds it, as above a `worst`.
typedef struct pv_confidence_interval {
    double lower, upper;
} pv_confidence_interval;

// Holds the true value with probability at least 1 - delta, which is shared among its cells' ends.
pv_confidence_interval pv_constraint_interval(const pv_study *study, const pv_constraint *check,
                                              double delta);
// Whether its bounds rest on a range of amounts that nothing promises. They then show nothing,
// since a rare huge amount could break it.
bool pv_constraint_assumes_range(const pv_constraint *check);
// A one-sided bound, on the side that the limit is: had there been `growth` times the rows, with
// the same values. The groups of a gap or ratio are independent, so their bounds' widths add as
// squares (Newcombe's method), which is far tighter than sharing delta out. A `worst` is taken at
// its value.
double pv_constraint_bound(const pv_study *study, const pv_constraint *check, double delta,
                           double growth);

// Roughly the standard error of a value.
double pv_cell_error(const pv_study *study, size_t cell);
double pv_constraint_error(const pv_study *study, const pv_constraint *check);

// Raises each cell's entry to how far its true value may be from the one measured, on one side and
// with 95% confidence: 1.645 standard errors, more for few rows, and 0 for a `worst`.
void pv_study_raise_errors(const pv_study *study, double *errors);
// These take such errors, or NULL for none. The first is the error of a span with those ends,
// without its factor. The second finds the ends whose value and error together are worst for a
// limit.
double pv_span_error(const pv_study *study, const pv_term_span *span, pv_ends ends,
                     const double *errors);
pv_ends pv_span_worst_ends(const pv_study *study, const pv_term_span *span, const double *errors);
// How far inside its limit the check's value must be, so that no pair of groups may be outside.
double pv_constraint_allowance(const pv_study *study, const pv_constraint *check,
                               const double *errors);

// ---- Verdicts

// A new object for one check, or NULL when memory runs out:
//   rule, reason, group, text   `group` is null or as "site = north"; `text` is the statement
//   value, op, limit, met       `value` is null over no rows
//   share                       whether to write the figures as percentages
//   rows, rows_unknown          those that were counted, and those left out for an unknown
//   under, on                   "attack", "noise", "swap" or null; and the other file, or null
//   highest, lowest             for a gap or ratio: each end's `group`, `value`, `share` and `rows`
//   worst_row                   for `worst`, from 1
json_t *pv_constraint_json(const pv_study *study, const pv_constraint *check);

// A new array of those, for every check. `*met` says whether each is met on the groups that the
// data has; where one is `absent`, the check's own `met` is not true. A rule that is not judged has
// `rule`, `reason`, `text`, a null `value` and `met`, and why in `unjudged`. The job is told of
// both. With a `delta` above 0, all the true values lie between `lower` and `upper` with
// probability 1 - delta, an end being null where nothing bounds it. `met` is then true only if the
// whole interval meets the limit, false if none of it does, and else null. `clipped_at` is the B at
// which losses were cut, or null; and `range_assumed` says that a bound takes the amounts seen as
// their range.
json_t *pv_study_verdicts(const pv_study *study, double delta, bool *met);

// Measures the statistical rules with no model: on `data->outputs`, and on `scores` (logits for
// each of its table's rows) unless that is NULL. A column that the data lacks has no rows.
// Each verdict also has `missed`: whether it is broken by more than chance, at 95%. It tells the
// job of those, and `*missed` says whether there are any.
pv_status pv_expectations_measure(const pv_rules *rules, const pv_dataset *data,
                                  const double *scores, const pv_job *job, json_t **out,
                                  bool *missed, pv_error *err);

// The same measurement, with the verdicts of pv_study_verdicts.
pv_status pv_expectations_of_scores(const pv_rules *rules, const pv_dataset *data,
                                    const double *scores, double delta, const pv_job *job,
                                    json_t **out, bool *met, pv_error *err);

// Warns of rows that were left out for an unknown.
void pv_study_warn_of_unknowns(const pv_study *study);

// Appends a group that the check's limit speaks of and the data lacks, if there is one. A
// statement's first check also answers for its `per` groups.
void pv_constraint_absent_group(const pv_study *study, const pv_constraint *check, pv_buffer *out);

#endif
