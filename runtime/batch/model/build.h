// Turns a cluster's rows and rules into a part. A rule `for rows` that neither merges rows nor
// orders them is left open at first, and gains links later.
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

// Starts with its first five members set. Free it whatever the calls return.
typedef struct pv_build {
    pv_catalog *catalog;
    const pv_request *request;
    bool wants_notes;
    pv_error *err;
    bool skips_orders; // leaves them open too, so that the two ways can be compared

    pv_arena arena;
    pv_part part;
    uint32_t *unit_of; // by position in the cluster
    pv_note *notes;
    size_t note_count;
    struct pv_group_list *groups;   // by grouping
    size_t spare_count;             // units with no rows that are yet to follow the others
    struct pv_open_group *open;     // groups under `for rows` whose pairs may lack links
    size_t open_groups, sure_links; // the latter were made without looking at labels
} pv_build;

pv_status pv_build_part(pv_build *build);
// Adds what rules `for rows` ask of some pairs that these labels of the units break. If it adds
// nothing, none is broken.
pv_status pv_build_broken_pairs(pv_build *build, const int32_t *labels, bool *added);
// Leaves no group open, unless the pairs are too many or it is past `until`, which may be 0. Either
// way, the links that pv_build_broken_pairs made are gone.
pv_status pv_build_all_pairs(pv_build *build, double until);
void pv_build_free(pv_build *build);

// A step of pv_build_part: the units' types, and then the caps.
pv_status pv_build_caps(pv_build *build);
// Makes all the links of a `for rows` statement among these rows, in rising order, if it orders
// them. Running out of memory shows in the arena.
bool pv_build_order_links(pv_build *build, uint32_t statement, const uint32_t *rows, size_t count);

static inline void pv_build_link(pv_build *build, pv_link link) {
    pv_link *added = PV_PUSH(&build->arena, build->part.links, build->part.link_count);
    if (added) *added = link;
}

static inline uint32_t pv_build_spare_unit(pv_build *build) {
    return (uint32_t)(build->part.unit_count + build->spare_count++);
}

static inline const pv_statement *pv_build_statement(const pv_build *build, size_t index) {
    const pv_statement *statement = &build->catalog->layout->program->statements[index];
    const bool *off = build->request->rules_off;
    if (build->request->caps_only && !pv_statement_makes_caps(statement)) return NULL;
    return off && off[statement->rule] ? NULL : statement;
}

static inline uint32_t pv_build_unit_of(const pv_build *build, uint32_t row) {
    return build->unit_of[build->catalog->position[row]];
}

// A search for the pairs of a group's rows that a `for rows` condition is false for.
typedef struct pv_pair_search {
    const pv_layout *layout;
    pv_node_id condition;
    const uint32_t *rows;
    size_t count;
    pv_arena *arena; // shows when memory runs out
    // With `labels`, `found` gets a few broken pairs for each row that is first in any. With
    // `parents`, the sets of each pair that may not have different labels are joined. With neither,
    // `found` gets every pair that some labels may break, and maybe others. Both are by position.
    const int32_t *labels;
    uint32_t *parents;
    bool (*found)(void *context, uint32_t a, uint32_t b); // rows of the table; false stops it
    void *context;
    const pv_request *request; // for the pairs that it excuses
    bool stopped;
} pv_pair_search;

// Does not try every pair, where the condition gives it a way.
void pv_pairs_search(pv_pair_search *search);
// Its steps. The first tries the rows at two positions, and says whether they went to `found`. The
// second returns false unless tables list the pairs, and so it has tried them all.
bool pv_pair_try(pv_pair_search *search, uint32_t a, uint32_t b);
bool pv_pairs_from_tables(pv_pair_search *search);

#endif
