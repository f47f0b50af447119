// Deciding one tile of rows under the row rules: the step that decide.c runs on each worker.
#ifndef PV_DECIDE_TILE_H
#define PV_DECIDE_TILE_H

#include "runtime/decide/former.h"
#include "runtime/learn/encoding/deriver.h"
#include "runtime/objective/avoid.h"
#include "runtime/objective/stakes.h"
#include "runtime/rules/evaluate.h"
#include "runtime/rules/lister.h"

// What is the same for every tile of a run.
typedef struct pv_tile_plan {
    const pv_decider *decider;
    const pv_program *program;
    const pv_binding *binding;
    pv_scores scores;
    const pv_job *job;
    const char *data_name; // NULL for a row that a host gives
    size_t labels, truths, words;
    size_t tile_rows; // the most
    size_t fixed_field, id_field, former_fields;
    bool compares_former;
    unsigned wants;
    bool skip_bad_rows;
    bool repairs; // batch rules follow, and it is they that judge fixed rows
    bool has_costs, has_avoids;
} pv_tile_plan;

// All that follows from the decider. It borrows that.
pv_tile_plan pv_tile_plan_for(const pv_decider *decider, unsigned wants);

// One worker's means of deciding. Starts as {0}. Those that the plan has no use for stay NULL.
typedef struct pv_tile_tools {
    const pv_tile_plan *plan;
    pv_masker *masker;
    pv_lister *lister;
    pv_scorer *scorer;
    pv_stakes *stakes;
    pv_avoider *avoider;
    pv_evaluator *evaluator;
    pv_deriver *deriver; // run on the table
    pv_former former;
    uint32_t *choices;      // a tile's masks, with only the least avoided labels
    uint64_t first_skipped; // of the rows that could be read and were bad all the same, or 0
    pv_error why_skipped;
    double *listed_scores;
    size_t listed_capacity, listed_rows; // rows of the last tile, if it had lists
} pv_tile_tools;

pv_status pv_tile_tools_bind(pv_tile_tools *tools, const pv_tile_plan *plan, const pv_table *table,
                             pv_error *err);
void pv_tile_tools_free(pv_tile_tools *tools);

// Arrays for this many rows, as the plan needs them. Check the arena afterwards.
pv_decisions pv_decisions_new(const pv_tile_plan *plan, size_t rows, pv_arena *arena);
// Some rows of `all`, in place.
pv_decisions pv_decisions_slice(const pv_tile_plan *plan, const pv_decisions *all, size_t first,
                                size_t count);

// The outcome that the column of earlier decisions gives a row of the tile, or PV_NOT_RECORDED.
int32_t pv_tile_fixed(const pv_decisions *tile, size_t row);

// Fills the tile's arrays.
pv_status pv_tile_decide(pv_tile_tools *tools, pv_decisions *tile, pv_error *err);
// A row's outcome. Where only masks are made, its first allowed label stands for one.
int32_t pv_tile_outcome(const pv_decisions *tile, size_t row);
// Adds the tile to the report's counts, after checking that no label in it is forbidden.
pv_status pv_tile_count(const pv_decisions *tile, pv_decide_report *report, pv_error *err);

#endif
