// Which rows each batch statement covers: the batches, the groups, and their order. It does not
// depend on labels, so it holds the rows that take no part too.
#ifndef PV_BATCH_LAYOUT_H
#define PV_BATCH_LAYOUT_H

#include "runtime/batch/batch.h"
#include "runtime/batch/groups.h"

// One way to divide the rows. Statements with the same keys share it.
typedef struct pv_grouping {
    uint32_t *group_of; // by row
    pv_buckets groups;
    size_t index; // below the layout's `grouping_count`
} pv_grouping;

typedef struct pv_scope {
    const pv_grouping *per;  // the batches when there is no `per`; NULL unless a batch statement
    const pv_buckets *order; // the same groups, each in the statement's order
    const pv_grouping **by;  // for each term of a limit; NULL where it has no `by`
} pv_scope;

// Starts as {0}. Its evaluator is for one thread.
typedef struct pv_layout {
    pv_arena arena;
    const pv_rules *rules;
    const pv_program *program;
    const pv_table *table;
    pv_evaluator *evaluator;
    size_t rows, labels, words;
    size_t batch_size;
    const pv_grouping *batches;
    pv_scope *scopes; // by statement
    size_t grouping_count;
    const pv_earlier *const *const *earlier; // as in pv_batch_problem; its owner may set it
} pv_layout;

// Never NULL.
static inline const pv_earlier *pv_layout_earlier(const pv_layout *layout,
                                                  const pv_statement *statement, size_t row) {
    static const pv_earlier nothing = {.labels = NULL};
    const pv_earlier *const *by_row =
        layout->earlier ? layout->earlier[statement - layout->program->statements] : NULL;
    return by_row && by_row[row] ? by_row[row] : &nothing;
}

// Enough to evaluate nodes: no batches or scopes. Free the layout whatever these return.
pv_status pv_layout_bind(const pv_batch *batch, pv_layout *layout, pv_error *err);
pv_status pv_layout_build(const pv_batch *batch, pv_layout *layout, pv_error *err);
void pv_layout_free(pv_layout *layout);

// Appends the statement's group that holds this row: `site = north`, `rows 1 to 500`, or nothing
// for a whole file.
void pv_layout_describe_group(const pv_layout *layout, const pv_statement *statement, size_t row,
                              pv_buffer *out);
// The same after " where " or " in ".
void pv_layout_locate_group(const pv_layout *layout, const pv_statement *statement, size_t row,
                            pv_buffer *out);
// Appends the statement as it was written, on one line, with what its `for` stood at.
void pv_layout_quote(const pv_layout *layout, const pv_statement *statement, pv_buffer *out);

// A row as users count them.
static inline uint64_t pv_layout_row_number(const pv_layout *layout, size_t row) {
    return layout->table->first_row + row + 1;
}

// Clusters are the sets of rows that overlapping groups join. No batch rule reaches from one to
// another, so each is labelled by itself. Rows with negative labels are in none. False when memory
// runs out.
bool pv_clusters_find(const pv_layout *layout, const int32_t *labels, pv_arena *arena,
                      pv_grouping *clusters);

#endif
