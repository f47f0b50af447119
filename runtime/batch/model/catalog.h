// What each batch statement says of a row or a pair of rows under every label. It is worked out
// once for each kind of row, and kept from one cluster to the next.
#ifndef PV_BATCH_MODEL_CATALOG_H
#define PV_BATCH_MODEL_CATALOG_H

#include "runtime/batch/model/kinds.h"
#include "runtime/limits/limits.h"

// What a row adds to an aggregate if it has this label.
typedef struct pv_amount {
    uint32_t label;
    double low, high;
} pv_amount;

typedef struct pv_profile {
    pv_amount *amounts; // leaves out labels that add nothing, and so cannot move the aggregate
    size_t count;
    bool given; // whether the row counts, where `given` does not read the label
} pv_profile;

typedef struct pv_catalog {
    const pv_layout *layout;
    pv_arena arena;
    uint32_t *statements; // the batch statements
    size_t statement_count;
    bool *only_agrees;  // by statement: two rows that break it would not if their labels were equal
    uint32_t *position; // by row: its place in the cluster in hand, or PV_NONE
    bool *seen;         // by group: scratch, all false between uses
    // All that limits and `distinct` can tell about a row.
    pv_kinds cap_kinds;
    const pv_grouping **cap_groupings;
    size_t cap_grouping_count;

    struct pv_memo **memos; // by statement: one for each term, or one for its condition
    pv_names tables;
    uint32_t *draft; // of a table
} pv_catalog;

// Free the catalog whatever this returns.
pv_status pv_catalog_open(const pv_layout *layout, pv_catalog *catalog, pv_error *err);
void pv_catalog_free(pv_catalog *catalog);

// These two return NULL when memory runs out.
const pv_profile *pv_catalog_profile(pv_catalog *catalog, size_t statement, size_t term,
                                     uint32_t row);
// The labels under which the statement's condition holds for the row.
const uint32_t *pv_catalog_mask(pv_catalog *catalog, size_t statement, uint32_t row);
// The table of a link from row a to row b, or NULL if they may have any labels.
pv_status pv_catalog_table(pv_catalog *catalog, size_t index, uint32_t a, uint32_t b,
                           const uint32_t **table, pv_error *err);

static inline bool pv_node_reads_label(const pv_program *program, pv_node_id node) {
    return node != PV_NONE &&
           (program->nodes[node].reads & (PV_READS_LABEL | PV_READS_SECOND_LABEL));
}

#endif
