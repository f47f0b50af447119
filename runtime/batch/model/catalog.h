// What each batch statement says of a row or a pair of rows under every label. It is worked out
// once for each kind of row, and kept from one cluster to the next.
#ifndef PV_BATCH_MODEL_CATALOG_H
#define PV_BATCH_MODEL_CATALOG_H

#include "runtime/base/names.h"
#include "runtime/batch/layout.h"
#include "runtime/limits/limits.h"

// Rows, or pairs of rows, are of one kind if some nodes cannot tell them apart under any label.
// Starts as {0}.
typedef struct pv_kinds {
    pv_node_id *probes; // the largest parts of the nodes that read a row and no label
    size_t probe_count, probe_capacity;
    pv_names visited, seen;
    pv_buffer signature;
} pv_kinds;

// Makes the kinds tell apart all that this node does. Accepts PV_NONE. False when memory runs out.
bool pv_kinds_watch(pv_kinds *kinds, const pv_program *program, pv_node_id node);
// The kind of the point's rows, numbered from 0 in the order first seen; -1 when memory runs out.
int32_t pv_kinds_find(pv_kinds *kinds, const pv_layout *layout, const pv_point *at);
void pv_kinds_free(pv_kinds *kinds);

// What a row adds to an aggregate if it has this label.
typedef struct pv_label_amount {
    uint32_t label;
    double low, high;
} pv_label_amount;

typedef struct pv_contribution {
    pv_label_amount
        *amounts; // leaves out labels that add nothing, and so cannot move the aggregate
    size_t count;
    bool given; // whether the row counts, where `given` does not read the label
} pv_contribution;

typedef struct pv_catalog {
    const pv_layout *layout;
    // With a fallback there is one label more than in the layout. A row that has it takes no part:
    // it adds to no total, and is in no pair.
    bool has_fallback;
    size_t labels, words;
    pv_arena arena;
    uint32_t *statements; // the batch statements
    size_t statement_count;
    bool is_partial;    // with a fallback, a labelling may obey all these and still break a rule
    bool *only_agrees;  // by statement: two rows that break it would not if their labels were equal
    uint32_t *position; // by row: its place in the cluster in hand, or PV_NONE
    bool *seen;         // by group: scratch, all false between uses
    // All that limits and `distinct` can tell about a row.
    pv_kinds cap_kinds;
    const pv_grouping **cap_groupings;
    size_t cap_grouping_count;

    struct pv_kind_memo **memos; // by statement: one for each term, or one for its condition
    pv_names tables;
    uint32_t *draft; // of a table
} pv_catalog;

// Free the catalog whatever these return.
pv_status pv_catalog_open(const pv_layout *layout, pv_catalog *catalog, pv_error *err);
// Leaves out the limits that are not linear once rows can drop out.
pv_status pv_catalog_open_with_fallback(const pv_layout *layout, pv_catalog *catalog,
                                        pv_error *err);
void pv_catalog_free(pv_catalog *catalog);

// A condition, or its negation.
typedef struct pv_test {
    pv_node_id node;
    bool negated;
} pv_test;

// The table of the labels that pass any of these tests at a point.
const uint32_t *pv_catalog_table_of(pv_catalog *catalog, const pv_test *tests, size_t count,
                                    pv_point at);
// A copy of a table that lasts, and is shared with all that equal it.
const uint32_t *pv_catalog_keep_table(pv_catalog *catalog, const uint32_t *table);
// Those and these two return NULL when memory runs out.
const pv_contribution *pv_catalog_contribution(pv_catalog *catalog, size_t statement, size_t term,
                                               uint32_t row);
// The labels under which the statement's condition holds for the row. The fallback is among them
// for `first` and `last`.
const uint32_t *pv_catalog_mask(pv_catalog *catalog, size_t statement, uint32_t row);
// PV_ERROR_LIMIT if there are too many labels for the statement's links to have tables.
pv_status pv_catalog_afford_tables(const pv_catalog *catalog, size_t index, pv_error *err);
// The table of a link from row a to row b, or NULL if they may have any labels.
pv_status pv_catalog_table(pv_catalog *catalog, size_t index, uint32_t a, uint32_t b,
                           const uint32_t **table, pv_error *err);

// The slack that lowering gives a computed amount is `if a < b then a else b`, for a tiny b.
static inline bool pv_node_is_slack(const pv_program *program, const pv_node *node) {
    const pv_node *choice = &program->nodes[node->args[0]], *most = &program->nodes[node->args[2]];
    return node->op == PV_OP_SELECT && choice->op == PV_OP_LESS &&
           choice->args[0] == node->args[1] && choice->args[1] == node->args[2] &&
           most->op == PV_OP_NUMBER && most->number == 0x1p-10;
}

static inline bool pv_statement_makes_caps(const pv_statement *statement) {
    return statement->limit || statement->kind == PV_STATEMENT_DISTINCT;
}

// Whether the labels decide which rows an average is over.
static inline bool pv_catalog_picks_rows(const pv_catalog *catalog, const pv_term *term) {
    return pv_term_given_moves(catalog->layout->program, term) ||
           (catalog->has_fallback && pv_term_averages(term));
}

static inline bool pv_node_reads_label(const pv_program *program, pv_node_id node) {
    return node != PV_NONE &&
           (program->nodes[node].reads & (PV_READS_LABEL | PV_READS_SECOND_LABEL));
}

#endif
