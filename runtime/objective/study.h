// A program's statistical rules, laid out over data. Each limit is a check in each of its `per`
// groups. A check adds up spans, one for each aggregate, and a span has a cell for each `by` group.
#ifndef PV_OBJECTIVE_STUDY_H
#define PV_OBJECTIVE_STUDY_H

#include "runtime/data/source.h"
#include "runtime/learn/learner.h"
#include "runtime/objective/amount.h"

typedef struct pv_aggregate {
    pv_amount amount;
    uint32_t first_cell;
    uint32_t *cells; // each row's, from the first; NULL when there is only one
    // What bounds on a mean take the amounts' range to be. Losses are `clipped` to it. If it is
    // `assumed`, nothing promises it, and it widens to take in what is seen.
    double least, most;
    bool clipped, assumed;
    // For a ceiling on `worst` alone, in training: each row's multiplier, times the rows fitted.
    double *row_multipliers;
} pv_aggregate;

typedef struct pv_cell {
    pv_aggregate *aggregate;
    uint32_t check;
    uint32_t row; // one of its own, if it has any
    pv_side side;
    bool occupied;  // Some row of the sample is in it, whatever the model says.
    pv_addend push; // under attack: the slopes of what the attacker raises
} pv_cell;

typedef struct pv_span {
    pv_aggregate *aggregate;
    double factor;
    uint32_t first_cell, cell_count;
} pv_span;

typedef struct pv_check {
    const pv_statement *statement;
    pv_sample *sample;
    const char *group; // "site = north", or NULL
    double bound;
    double sign; // 1 if it is a ceiling or an equality, and -1 for a floor
    pv_span *spans;
    size_t span_count;
} pv_check;

// A cell's real outputs, over the rows under study.
typedef struct pv_tally {
    double rows, sum;
    double lines; // rows of the file, which under swap are fewer
    double clipped_sum, clipped_squares;
    double least, most;
    uint32_t worst_row, last_line;
    size_t unknown; // rows left out
} pv_tally;

typedef struct pv_study {
    pv_arena arena;
    const pv_rules *rules;
    const pv_program *program;
    const pv_encoding *encoding;
    const pv_job *job;
    size_t labels, words;
    pv_sample **samples; // the caller's data first, and each base before its copies
    size_t sample_count;
    struct pv_side_file *files;
    size_t file_count;
    pv_check *checks;
    size_t check_count;
    pv_cell *cells;
    pv_tally *tallies; // for each cell
    size_t cell_count;
    size_t scratch;      // what an answer needs
    pv_answer **answers; // for each worker
} pv_study;

typedef struct pv_study_options {
    const pv_read_options *read; // for the files after `on`
    pv_split split;
    bool files_optional; // one that cannot be opened is a warning, and has no rows
} pv_study_options;

// The study borrows all its arguments, and must stay where it is. The caller frees it whether or
// not the call succeeds.
pv_status pv_study_prepare(pv_study *study, const pv_rules *rules, const pv_encoding *encoding,
                           const pv_labelled *data, const pv_study_options *options,
                           const pv_job *job, pv_error *err);
void pv_study_free(pv_study *study);

// Puts the rows between two marks under study, in every sample.
void pv_study_select(pv_study *study, pv_row_mark from, pv_row_mark to);

// Scores the rows under study as `predict` would, attacking in full where a rule says so, and
// tallies them.
pv_status pv_study_measure(pv_study *study, const pv_learner *learner, const void *weights,
                           pv_error *err);
// Tallies the scores that the samples already hold.
void pv_study_tally(pv_study *study);
void pv_study_tally_sample(pv_study *study, const pv_sample *sample);

static inline pv_pool *pv_study_pool(const pv_study *study) {
    return study->job ? study->job->pool : NULL;
}

static inline size_t pv_cell_of(const pv_aggregate *aggregate, size_t row) {
    return aggregate->first_cell + (aggregate->cells ? aggregate->cells[row] : 0);
}

static inline pv_scored pv_scored_row(const pv_study *study, const pv_sample *sample, size_t row) {
    return (pv_scored){sample->scores + row * study->labels, sample->masks + row * study->words};
}

// Reads the scores that the sample holds for a row.
static inline void pv_study_read(const pv_study *study, const pv_sample *sample, size_t row,
                                 double sharpness, pv_answer *answer) {
    pv_answer_read(answer, sample->needs, sharpness, pv_scored_row(study, sample, row),
                   pv_scored_row(study, sample->base, pv_sample_origin(sample, row)),
                   sample->truth[row]);
}

static inline bool pv_study_has_attack(const pv_study *study) {
    for (size_t i = 0; i < study->sample_count; i++)
        if (study->samples[i]->perturbation.kind == PV_PERTURB_ATTACK) return true;
    return false;
}

#endif
