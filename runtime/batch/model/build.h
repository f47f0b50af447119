// Turns a cluster's rows and rules into a part. Rules `for rows` are left out at first, unless they
// only merge rows, and gain a link for each pair that a labelling is found to break.
#ifndef PV_BATCH_MODEL_BUILD_H
#define PV_BATCH_MODEL_BUILD_H

#include "runtime/batch/layout.h"
#include "runtime/batch/model/catalog.h"
#include "runtime/batch/model/part.h"

// A statement that tied a row to others or narrowed its labels, without a link or cap to show it.
typedef struct pv_note {
    uint32_t row, statement;
    const uint32_t *mask; // the labels that it left; NULL if it merged the row
} pv_note;

// Starts with its first four members set. Free it whatever the calls return.
typedef struct pv_build {
    pv_catalog *catalog;
    const pv_request *request;
    bool wants_notes;
    pv_error *err;

    pv_arena arena;
    pv_part part;
    uint32_t *unit_of; // by position in the cluster
    pv_note *notes;
    size_t note_count;
    struct pv_group_list *groups; // by grouping
} pv_build;

pv_status pv_build_part(pv_build *build);
// Adds what rules `for rows` ask of some pairs that these labels of the units break. If it adds
// nothing, none is broken.
pv_status pv_build_broken_pairs(pv_build *build, const int32_t *labels, bool *added);
void pv_build_free(pv_build *build);

// Steps of pv_build_part: the units' types, and then the caps.
pv_status pv_build_caps(pv_build *build);

static inline const pv_statement *pv_build_statement(const pv_build *build, size_t index) {
    const pv_statement *statement = &build->catalog->layout->program->statements[index];
    const bool *off = build->request->rules_off;
    if (build->request->caps_only && !pv_statement_makes_caps(statement)) return NULL;
    return off && off[statement->rule] ? NULL : statement;
}

static inline pv_unit *pv_build_unit(const pv_build *build, uint32_t row) {
    return &build->part.units[build->unit_of[build->catalog->position[row]]];
}

// These two find the pairs of a group's rows that a `for rows` condition is false for, without
// trying every pair. Both return false when memory runs out.

// Joins the sets, by position in `rows`, of each pair that may not have different labels.
bool pv_pairs_join(const pv_layout *layout, pv_node_id condition, const uint32_t *rows,
                   size_t count, uint32_t *parents, pv_arena *arena);

typedef struct pv_pair_list {
    struct pv_pair {
        uint32_t a, b;
    } * items;
    size_t count;
} pv_pair_list;

// Lists a few broken pairs for each row that is first in any. `labels` is by position in `rows`.
bool pv_pairs_find_broken(const pv_layout *layout, pv_node_id condition, const uint32_t *rows,
                          size_t count, const int32_t *labels, pv_pair_list *pairs,
                          pv_arena *arena);

// Puts a fresh cap into the form that the solvers expect. Sorts and combines its entries, and
// scales it to whole numbers if it can. With `strict` the total had to be below `most`; with
// `exact` it has only counts and shares. Returns false if no labelling can break the cap.
bool pv_cap_tidy(pv_cap *cap, const uint32_t *type_sizes, bool strict, bool exact);

#endif
