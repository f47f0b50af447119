// The methods that label one connected part. Each says first whether the part has its shape.
#ifndef PV_BATCH_SOLVERS_SOLVERS_H
#define PV_BATCH_SOLVERS_SOLVERS_H

#include "runtime/batch/model/part.h"

typedef struct pv_solving {
    const pv_job *job;
    pv_error *err;
    uint32_t methods_off; // as in pv_batch_problem
    // On the clock of pv_now, or 0 for none. CBC stops improving a labelling at the first, and
    // every method gives up at the second.
    double settle_by, deadline;
    bool needs_proof; // CBC may not stop at a labelling that is only very near the best
    pv_buffer *why;   // if not NULL, gets the reason when no labelling obeys, where one is known
    size_t parts[PV_METHOD_COUNT];
} pv_solving;

typedef enum pv_finding { PV_UNSUITED, PV_NONE_OBEYS, PV_FOUND } pv_finding;

// How far a labelling may be from the best. Both are 0 when it is proved best.
typedef struct pv_gap {
    double score;
    double rank; // a share of the changed rows and infinite scores that it costs
} pv_gap;

// Comes in as PV_UNSUITED, with room for a label for each unit.
typedef struct pv_solution {
    pv_finding finding;
    int32_t *labels;
    pv_gap doubt;
} pv_solution;

// No unit's mask is empty. Scratch space comes from the arena.
typedef pv_status pv_part_solver(const pv_part *part, pv_solving *search, pv_arena *arena,
                                 pv_solution *answer);

pv_part_solver pv_solve_viterbi, pv_solve_assignment, pv_solve_flow, pv_solve_enumeration,
    pv_solve_cbc;

// Reports progress. Fails if the caller cancels or the deadline has passed.
pv_status pv_solving_tick(const pv_solving *search, double done);
pv_status pv_solving_out_of_time(const pv_solving *search);

// A nest is a tree of sets of cells, nested or disjoint, in which caps only count units.
// Between `low` and `high` units have a cell in this set. Node 0 holds every cell, and parents come
// before their children.
typedef struct pv_nest_node {
    uint32_t parent;
    int64_t low, high;
    size_t cells;
} pv_nest_node;

typedef struct pv_nest {
    pv_nest_node *nodes;
    size_t count;      // 0 if the part does not have this shape
    uint32_t *node_of; // by cell: the smallest set that holds it
} pv_nest;

// False when memory runs out.
bool pv_nest_find(const pv_part *part, pv_arena *arena, pv_nest *nest);

// These append words for why a part has no obeying labelling.
// "row 7", or "rows 3, 7 and 9", cut short when there are many.
void pv_clue_rows(const pv_part *part, const pv_unit *unit, pv_buffer *why);
// "`a`", or "`a`, `b` or `c`", likewise.
void pv_clue_labels(const pv_part *part, const uint32_t *mask, pv_buffer *why);
// For a unit whose mask is empty.
void pv_clue_empty_unit(const pv_part *part, const pv_unit *unit, pv_buffer *why);
// For any part: a cap that no labelling meets even alone, or else all the limits.
void pv_clue_caps(const pv_part *part, pv_arena *arena, pv_buffer *why);

#endif
