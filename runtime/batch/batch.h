// Batch rules: the best labelling that obeys them, and the check of any labelling against them.
#ifndef PV_BATCH_BATCH_H
#define PV_BATCH_BATCH_H

#include "runtime/base/job.h"
#include "runtime/data/table.h"
#include "runtime/limits/limits.h"
#include "runtime/rules/rules.h"

typedef struct pv_batch {
    const pv_rules *rules;
    const pv_table *table; // the program's inputs first
    // Rows in each batch, or 0 for one batch of them all. A batch runs on past this size until no
    // `per` group is left open.
    size_t batch_size;
} pv_batch;

typedef enum pv_repair { PV_REPAIR_SCORE, PV_REPAIR_CHANGES } pv_repair;

// The ways to label an independent part of a batch, cheapest first.
typedef enum pv_method {
    PV_METHOD_OBEYED, // each row keeps its own best label
    PV_METHOD_MERGE,  // each set of rows that must agree takes the label that is best for the set
    PV_METHOD_VITERBI,
    PV_METHOD_ASSIGNMENT,
    PV_METHOD_FLOW,
    PV_METHOD_KNAPSACK,
    PV_METHOD_ELIMINATION,
    PV_METHOD_CUT,
    PV_METHOD_ENUMERATION,
    PV_METHOD_SEARCH, // by prices, windows, single moves and neighbourhoods
    PV_METHOD_CBC,
    PV_METHOD_COUNT
} pv_method;

// What the rows of earlier calls hold in one group. They count as fixed rows do.
typedef struct pv_earlier {
    pv_quantity total;      // of a ceiling on counts and sums: its terms, with their factors
    const uint32_t *labels; // of `distinct` and `same`: a mask of those held, or NULL
} pv_earlier;

// The best labelling has the fewest fallbacks, then goes against the fewest `avoid` statements,
// then changes the fewest rows if `repair` says so, and then has the highest total score.
typedef struct pv_batch_problem {
    pv_batch batch;
    const uint32_t *masks;
    const double *scores; // rows by labels, higher is better; may be infinite; unread if forbidden
    const int32_t *fixed; // a label that the row must keep, or negative; may be NULL
    pv_repair repair;
    // Rows by labels: how many `avoid` statements the label goes against. May be NULL.
    const uint16_t *avoided;
    bool falls_back; // where not every row can have a label, some may get PV_NO_LABEL
    // By statement and then by row: that of the row's group. NULL at any level means nothing.
    const pv_earlier *const *const *earlier;
    // Seconds for the whole call. With 0, only a search is limited, and afresh for each part.
    double time_limit;
    bool blame; // whether to fill `moves`
    // A bit for each method from PV_METHOD_VITERBI on whose parts should go
    // to a later one, so that one solver can be compared with another.
    uint32_t methods_off;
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
    double gap;           // how far the total score may be from the best, as a share of it
    bool gap_counts_rows; // it is instead a share of the fallbacks, avoids or changes
    pv_move *moves;       // by row
    size_t move_count;
    const char **conflicts; // for a person: what could not be met, and why
    size_t conflict_count;
    size_t parts[PV_METHOD_COUNT]; // how many parts each method labelled
} pv_batch_result;

// Marks as PV_BAD_ROW each labelled row whose unknowns a batch rule cannot bound. Unless
// `skip_bad_rows`, the first is PV_ERROR_DATA instead. Call it before solving. It looks at every
// allowed label, or with NULL `masks` only at the one that each row has.
pv_status pv_batch_screen(const pv_batch *batch, const uint32_t *masks, bool skip_bad_rows,
                          int32_t *labels, pv_error *err);

// `labels` comes in as each row's own best, negative for rows that take no part. It goes out
// obeying every rule, re-checked, with PV_INFEASIBLE for the rows of groups that cannot, and for a
// row whose fixed label the row rules forbid. A ceiling that fixed rows already pass stays broken,
// as does a rule that they break by themselves, but no other row adds to it. Any conflict means
// that a requirement is not met, even where every row has a label or the fallback. PV_ERROR_LIMIT
// when time ran out with no labelling.
pv_status pv_batch_solve(const pv_batch_problem *problem, const pv_job *job, int32_t *labels,
                         pv_batch_result *result, pv_error *err);

// Called once for each broken (group, rule) pair. `row` is one of the group's, from 0, and
// `detail` gives the group and the numbers. The row takes part, unless none of its batch does.
typedef pv_status pv_breach_handler(void *context, uint32_t rule, size_t row, const char *detail,
                                    pv_error *err);

// Rows with negative labels take no part.
pv_status pv_batch_check(const pv_batch *batch, const int32_t *labels, pv_breach_handler *handler,
                         void *context, pv_error *err);

// Whether batch rules divide a file into examples: they have `per` groups, or batches have a size.
bool pv_batch_has_groups(const pv_program *program, size_t batch_size);

// Numbers from 0 the tuples, which are labelled independently of each other: the batches when they
// have a size, or else the sets of rows that overlapping groups join. Rows with negative labels get
// PV_NONE in `tuple_of`.
pv_status pv_batch_tuples(const pv_batch *batch, const int32_t *labels, uint32_t *tuple_of,
                          size_t *tuple_count, pv_error *err);

// Fills `other`, for each tuple, with the best obeying labelling that differs from `given`, which
// need not obey; or with PV_INFEASIBLE where there is none. Rows that are negative in `given` take
// no part and stay so. It goes by score whatever the problem's `repair`. The answer is proved best,
// or else the call fails with PV_ERROR_LIMIT.
pv_status pv_batch_runner_up(const pv_batch_problem *problem, const pv_job *job,
                             const int32_t *given, int32_t *other, pv_error *err);

#endif
