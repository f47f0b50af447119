// The check of a labelling, straight from the IR. It shares with the solvers only what defines the
// problem (the evaluator, the layout and the reading of fractions), so their mistakes cannot hide.
#ifndef PV_BATCH_CHECK_CHECK_H
#define PV_BATCH_CHECK_CHECK_H

#include "runtime/batch/layout.h"

// As pv_batch_check. A handler that fails ends the check with its status.
pv_status pv_check_labelling(const pv_layout *layout, const int32_t *labels,
                             pv_breach_handler *handler, void *context, pv_error *err);

// The same, but a ceiling may be passed by rows that are `fixed`, which may be NULL, and those of
// earlier calls, as long as no other row adds to it. What pv_check_fixed finds is no breach.
pv_status pv_check_additions(const pv_layout *layout, const int32_t *labels, const int32_t *fixed,
                             pv_breach_handler *handler, void *context, pv_error *err);

// The same as the first, where only fixed rows have labels: the breaches that no labels for the
// other rows could mend. It leaves out limits and `distinct`.
pv_status pv_check_fixed(const pv_layout *layout, const int32_t *labels, pv_breach_handler *handler,
                         void *context, pv_error *err);

// One statement, and the rows of one of its groups that take part.
typedef struct pv_trial {
    const pv_layout *layout;
    const int32_t *labels;
    const pv_statement *statement;
    const pv_scope *scope;
    const uint32_t *rows;
    size_t count;
    pv_arena *arena; // lasts for the statement
    pv_buffer *why;  // left empty when the statement holds
    // For pv_check_additions: those of the rows that are not fixed. Otherwise NULL.
    const uint32_t *added;
    size_t added_count;
    const int32_t *fixed; // likewise; may be NULL even then
} pv_trial;

// Each `new` prepares for one statement, in the trial's arena. NULL when memory runs out.
typedef struct pv_limit_checker pv_limit_checker;
pv_limit_checker *pv_limit_checker_new(const pv_trial *trial);
void pv_limit_check(pv_limit_checker *checker, const pv_trial *trial);

typedef struct pv_pair_checker pv_pair_checker;
pv_pair_checker *pv_pair_checker_new(const pv_trial *trial);
// Finds two of the group's rows that break the statement, if any do.
bool pv_pair_find_broken(pv_pair_checker *checker, const pv_trial *trial, uint32_t pair[2]);

static inline pv_point pv_trial_point(const pv_trial *trial, uint32_t a, uint32_t b) {
    return (pv_point){.rows = {a, b}, .labels = {trial->labels[a], trial->labels[b]}};
}

static inline bool pv_trial_holds(const pv_trial *trial, uint32_t a, uint32_t b) {
    if (a != b && trial->fixed && trial->fixed[a] >= 0 && trial->fixed[b] >= 0) return true;
    pv_point at = pv_trial_point(trial, a, b);
    return pv_evaluate_condition(trial->layout->evaluator, trial->statement->condition, &at);
}

#endif
