// Deciding one tile of rows under the row rules: the step that decide.c runs on each worker.
#ifndef PV_DECIDE_TILE_H
#define PV_DECIDE_TILE_H

#include "runtime/decide/former.h"

// What is the same for every tile of a run.
typedef struct pv_tile_plan {
    const pv_decider *decider;
    const pv_program *program;
    const pv_binding *binding;
    pv_scores scores;
    const pv_job *job;
    const char *data_name;
    size_t labels, words;
    size_t fixed_field, former_fields;
    bool compares_former;
    unsigned wants;
    bool skip_bad_rows;
    bool repairs; // batch rules follow, and it is they that judge fixed rows
} pv_tile_plan;

// One worker's means of deciding. Starts as {0}.
typedef struct pv_tile_tools {
    pv_masker *masker;
    pv_scorer *scorer;
    pv_former former;
} pv_tile_tools;

pv_status pv_tile_tools_bind(pv_tile_tools *tools, const pv_tile_plan *plan, const pv_table *table,
                             pv_error *err);
void pv_tile_tools_free(pv_tile_tools *tools);

// Arrays for this many rows, as the plan needs them. Check the arena afterwards.
pv_decisions pv_decisions_new(const pv_tile_plan *plan, size_t rows, pv_arena *arena);
// Some rows of `all`, in place.
pv_decisions pv_decisions_slice(const pv_tile_plan *plan, const pv_decisions *all, size_t first,
                                size_t count);

// Fills the tile's arrays.
pv_status pv_tile_decide(const pv_tile_plan *plan, pv_tile_tools *tools, pv_decisions *tile,
                         pv_error *err);
// Adds the tile to the report's counts, after checking that no label in it is forbidden.
pv_status pv_tile_count(const pv_tile_plan *plan, const pv_decisions *tile,
                        pv_decide_report *report, pv_error *err);

#endif
