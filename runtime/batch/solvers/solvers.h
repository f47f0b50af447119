// The methods that label one connected part. Each says first whether the part has its shape.
#ifndef PV_BATCH_SOLVERS_SOLVERS_H
#define PV_BATCH_SOLVERS_SOLVERS_H

#include <math.h>
#include <string.h>

#include "runtime/base/random.h"
#include "runtime/batch/model/part.h"

typedef enum pv_effort {
    PV_EFFORT_FULL,
    PV_EFFORT_QUICK, // all but CBC
    PV_EFFORT_EXACT, // only the exact methods
    PV_EFFORT_ANY,   // only single moves, to the first labelling that obeys
} pv_effort;

typedef struct pv_solving {
    const pv_job *job;
    pv_error *err;
    uint32_t methods_off; // as in pv_batch_problem
    pv_effort effort;
    // On the clock of pv_now, or 0 for none. A search stops improving a labelling at the first, and
    // stops looking for one at the second.
    double settle_by, deadline;
    bool is_timed;      // the user set those
    bool needs_proof;   // a search may not stop at a labelling that is only very near the best
    pv_buffer *why;     // if not NULL, gets the reason when no labelling obeys, where one is known
    const char *detail; // for progress, or NULL
    size_t parts[PV_METHOD_COUNT];
} pv_solving;

// A copy in which neither time is 0.
pv_solving pv_solving_with_times(const pv_solving *search);
// Leaves it this share of the time until `settle_by`.
void pv_solving_share(pv_solving *search, double share);
// Shares the time among tasks that come one after another, by their sizes.
typedef struct pv_schedule {
    double settle_by; // for them all, or 0
    double left, done, start;
} pv_schedule;

// The `settle_by` of the next task.
double pv_schedule_next(pv_schedule *schedule, double size);
// Both report progress, and fail if the caller cancels. The second also fails past the deadline.
pv_status pv_solving_show(const pv_solving *search, double done);
pv_status pv_solving_tick(const pv_solving *search, double done);
pv_status pv_solving_out_of_time(const pv_solving *search);

typedef enum pv_finding { PV_UNSUITED, PV_NONE_OBEYS, PV_FOUND } pv_finding;

// How far a labelling may be from the best. Both are 0 when it is proved best.
typedef struct pv_gap {
    double score;
    double rank; // a share of what it loses in rank
} pv_gap;

static inline bool pv_gap_is_open(pv_gap gap) {
    return gap.score > 0 || gap.rank > 0;
}

// Of two parts together.
static inline pv_gap pv_gap_plus(pv_gap a, pv_gap b) {
    return (pv_gap){a.score + b.score, fmax(a.rank, b.rank)};
}

// Comes in as PV_UNSUITED, with room for a label for each unit.
typedef struct pv_solution {
    pv_finding finding;
    int32_t *labels;
    pv_gap doubt;
    bool pieces_left;      // from pv_solve_pieces: it stopped before the last
    uint32_t troubled_row; // from pv_solve_pieces, when none obeys: a row of the piece at fault
} pv_solution;

// No unit's mask is empty. Scratch space comes from the arena.
typedef pv_status pv_part_solver(const pv_part *part, pv_solving *search, pv_arena *arena,
                                 pv_solution *answer);

pv_part_solver pv_solve_viterbi, pv_solve_assignment, pv_solve_flow, pv_solve_knapsack,
    pv_solve_elimination, pv_solve_cut, pv_solve_enumeration;

// Enumeration that looks only for labellings above `to_beat`, and goes on for longer. `prices` are
// by form, and tighten its bounds.
pv_status pv_enumerate(const pv_part *part, const double *prices, double to_beat,
                       pv_solving *search, pv_arena *arena, pv_solution *answer);

enum { PV_LARGEST_TABLE = 1 << 16 };

typedef struct pv_elimination {
    double largest_table, most_entries; // for one unit with its own labels; for all, without
    pv_random *random; // if not NULL, draws units to hold at the obeying labels that come in
} pv_elimination;

// `*exact` says whether no unit was held.
pv_status pv_eliminate(const pv_part *part, const pv_elimination *limits, pv_solving *search,
                       pv_solution *answer, bool *exact);

// An order of the labels in which, under each link, a later place at one end needs no earlier a
// place at the other, and nothing else is forbidden.
typedef struct pv_ladder {
    int32_t *label_at; // by place; NULL if the part has no such order
    // By link: for each place of `a`, the first that `b` may then have; and the same from `b` to
    // `a`.
    const uint32_t **needs;
} pv_ladder;

// False when memory runs out.
bool pv_ladder_find(const pv_part *part, pv_arena *arena, pv_ladder *ladder);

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
// The first cap that no labelling meets even alone, or NULL. `*least` gets the least that it can
// total.
const pv_cap *pv_clue_hopeless_cap(const pv_part *part, pv_arena *arena, double *least);
// For any part: a cap that no labelling meets even alone, or else all the limits.
void pv_clue_caps(const pv_part *part, pv_arena *arena, pv_buffer *why);

#endif
