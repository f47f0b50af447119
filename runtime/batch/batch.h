// Batch rules: the best labelling that obeys them, and the check of any labelling against them.
#ifndef PV_BATCH_BATCH_H
#define PV_BATCH_BATCH_H

#include "runtime/base/job.h"
#include "runtime/data/table.h"
#include "runtime/rules/rules.h"

typedef struct pv_batch {
    const pv_rules *rules;
    const pv_table *table; // the program's inputs first
    size_t batch_size;     // rows in each batch, or 0 for one batch of them all
} pv_batch;

typedef enum pv_repair { PV_REPAIR_SCORE, PV_REPAIR_CHANGES } pv_repair;

typedef struct pv_batch_problem {
    pv_batch batch;
    const uint32_t *masks;
    const double *scores; // rows by labels, higher is better; may be infinite
    const int32_t *fixed; // a label that the row must keep, or negative; may be NULL
    pv_repair repair;
    double time_limit; // seconds, or 0 for the default
    bool blame;        // whether to fill `moves`
} pv_batch_problem;

// A rule that moved a row, or left it with no label.
typedef struct pv_move {
    size_t row;
    uint32_t rule;
} pv_move;

// Starts as {0}. The caller frees its arena.
typedef struct pv_batch_result {
    pv_arena arena;
    bool optimal;
    double gap;     // how far the total score may be from the best, as a share of it
    pv_move *moves; // by row
    size_t move_count;
    const char **conflicts; // for each part with no obeying labelling, why, for a person
    size_t conflict_count;
} pv_batch_result;

// Marks as PV_BAD_ROW each labelled row whose unknowns a batch rule cannot bound. Unless
// `skip_bad_rows`, the first is PV_ERROR_DATA instead. Call it before solving.
pv_status pv_batch_screen(const pv_batch *batch, const uint32_t *masks, bool skip_bad_rows,
                          int32_t *labels, pv_error *err);

// `labels` comes in as each row's own best, negative for rows that take no part. It goes out
// obeying every rule, re-checked, with PV_INFEASIBLE for the rows of parts that cannot.
pv_status pv_batch_solve(const pv_batch_problem *problem, const pv_job *job, int32_t *labels,
                         pv_batch_result *result, pv_error *err);

// Called once for each broken (group, rule) pair. `row` is one of the group's, from 0, and
// `detail` gives the group and the numbers.
typedef pv_status pv_breach_handler(void *context, uint32_t rule, size_t row, const char *detail,
                                    pv_error *err);

// Rows with negative labels take no part.
pv_status pv_batch_check(const pv_batch *batch, const int32_t *labels, pv_breach_handler *handler,
                         void *context, pv_error *err);

#endif
