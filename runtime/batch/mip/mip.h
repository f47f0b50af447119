// A part as an integer program.
//   minimise    costs . x
//   subject to  A x <= most, and each unit takes exactly one of its choices
// A choice is a column for a unit and an allowed label. After those come the ends: the largest and
// the smallest form of each `gap` and `ratio`.
#ifndef PV_BATCH_MIP_MIP_H
#define PV_BATCH_MIP_MIP_H

#include <coin/Cbc_C_Interface.h>
#include <coin/Clp_C_Interface.h>
#include <stdatomic.h>

#include "runtime/base/error.h"
#include "runtime/base/job.h"
#include "runtime/batch/search/contest.h"

typedef struct pv_end {
    double low, high;
    bool whole;
} pv_end;

typedef struct pv_matrix {
    size_t units, choices, columns, rows;
    uint32_t *first_choice; // by unit, and one more
    int32_t *label_of;      // by choice
    uint32_t *cell_of;      // by choice; PV_NONE if no cap reads its cell
    size_t cells;
    pv_end *ends;
    double *costs; // by choice; ends cost nothing
    int *starts, *indexes;
    double *values, *most; // row c is cap c
} pv_matrix;

// The costs are the part's values, none above 0, times minus `scale`.
pv_status pv_matrix_build(const pv_part *part, double scale, pv_arena *arena, pv_matrix *matrix,
                          pv_error *err);

// The column's cost plus its rows' prices.
static inline double pv_matrix_priced(const pv_matrix *matrix, size_t column,
                                      const double *prices) {
    double cost = column < matrix->choices ? matrix->costs[column] : 0;
    for (int at = matrix->starts[column]; at < matrix->starts[column + 1]; at++)
        cost += matrix->values[at] * prices[matrix->indexes[at]];
    return cost;
}

// The program over some of the choices, as CBC and Clp take it. A unit left with one choice is
// settled and has no column, and a row that can no longer break is dropped. After the choices and
// the ends come tallies: whole numbers that count the units in a cell. Branching on one of those
// settles at once what branching on alike units would go through one by one.
typedef struct pv_core {
    int columns, choices, first_tally, rows;
    int *starts, *indexes;
    double *values, *column_low, *column_high, *costs, *row_low, *row_high;
    uint32_t *column_of; // in the matrix, by column
    int *row_for;        // by row of the matrix; negative if dropped
    double settled_cost;
    bool hopeless; // some row breaks whatever is chosen
} pv_core;

// `base` is a choice for each unit, and is always kept. `open` says which others are; NULL keeps
// them all, and makes no tallies. False when memory runs out.
bool pv_core_cut(const pv_matrix *matrix, const uint32_t *base, const bool *open, pv_arena *arena,
                 pv_core *core);
// Moves each unit that has columns to the choice with the most weight in this solution.
void pv_core_read(const pv_matrix *matrix, const pv_core *core, const double *solution,
                  uint32_t *chosen);

// CBC and its simplex solver Clp, loaded on first use. Call them only in a child process.

// clang-format off
#define PV_COIN_FUNCTIONS(X) \
    X(Cbc_newModel) X(Cbc_deleteModel) X(Cbc_loadProblem) \
    X(Cbc_setInteger) X(Cbc_setParameter) X(Cbc_solve) \
    X(Cbc_bestSolution) X(Cbc_isProvenOptimal) X(Cbc_isProvenInfeasible) \
    X(Cbc_getBestPossibleObjValue) X(Cbc_getObjValue) X(Clp_newModel) \
    X(Clp_deleteModel) X(Clp_loadProblem) X(Clp_addColumns) \
    X(Clp_setLogLevel) X(Clp_setMaximumSeconds) X(Clp_initialSolve) \
    X(Clp_primal) X(Clp_status) X(Clp_objective) \
    X(Clp_getObjValue) X(Clp_getRowPrice) X(Clp_getColSolution)
// clang-format on

typedef struct pv_coin {
#define PV_COIN_MEMBER(name) __typeof__(name) *(name);
    PV_COIN_FUNCTIONS(PV_COIN_MEMBER)
#undef PV_COIN_MEMBER
    int *blas_threads; // NULL unless Clp is linked to OpenBLAS
} pv_coin;

pv_status pv_coin_load(pv_coin *coin, pv_error *err);

// The linear relaxation of a matrix. Its prices bound every labelling's cost from below:
//   cost >= bound + the sum of the reduced costs of its choices
// That is worked out here from the prices alone, so it holds however roughly they were found.

// The caller gives each array its room.
typedef struct pv_relaxation {
    double bound;    // infinite if not even the relaxation has a solution
    double *prices;  // by row, none negative
    double *reduced; // by choice
    uint32_t *base;  // by unit: a choice, which together come near the relaxed solution
} pv_relaxation;

// Stops early at `until`, on the clock of pv_now. False when memory runs out.
bool pv_relax(const pv_coin *coin, const pv_matrix *matrix, double until, pv_relaxation *relaxed);

typedef struct pv_cbc_limits {
    double seconds;
    int nodes;          // 0 for any number
    bool first_will_do; // stop at the first solution
    double cutoff;      // only cheaper solutions count
    double near_enough; // stop when no solution can be cheaper by more than this
    bool light;         // with few cuts, for one of many small programs
    bool plain;         // without the parts of CBC that are likeliest to abort
} pv_cbc_limits;

// One run of branch and cut. Returns whether it found a solution, and then changes `chosen` to it.
// No solution of the core that beats the cutoff costs less than `*bound`.
bool pv_branch(const pv_coin *coin, const pv_matrix *matrix, const pv_core *core,
               const pv_cbc_limits *effort, uint32_t *chosen, double *bound);

// In shared memory. The child may die at any moment, so it writes a labelling to the slot that is
// not current, and then switches.
typedef struct pv_mip_report {
    atomic_int slot; // 1 or 2; 0 until a labelling obeys
    atomic_bool finished;
    _Atomic double bound; // as the contest has it
    pv_error error;       // its status is PV_OK unless the search failed
    int32_t labels[];     // two slots by units
} pv_mip_report;

typedef struct pv_mip_order {
    pv_coin coin;
    pv_contest *contest;
    bool plain; // as in pv_cbc_limits
    pv_mip_report *report;
} pv_mip_order;

// Whether the relaxation would take long: it has many units, and too many rows to go by blocks.
static inline bool pv_mip_is_large(const pv_contest *contest) {
    const pv_part *part = &contest->part;
    return part->unit_count > 10000 && part->link_count + contest->touches.form_count > 400;
}

// Searches for the part's best labelling, in the child process.
void pv_mip_search(const pv_mip_order *order);

// That search's state.
typedef struct pv_mip {
    const pv_mip_order *order;
    pv_contest *contest; // the child's own copy
    pv_matrix matrix;
    pv_relaxation relaxed;
    bool is_relaxed;
    uint32_t *queue; // the choices outside the base, by rising reduced cost
    size_t queue_count;
    bool *open;                   // by choice
    uint32_t *chosen, *incumbent; // by unit; the second is the contest's best
    int32_t *labels;
    uint8_t *tightenings; // by cap
} pv_mip;

// Only a labelling that costs less is better than the best.
double pv_mip_cutoff(const pv_mip *mip);
// Solves the core of the open choices around `base`, and reports what it finds. `*bound` is as from
// pv_branch.
pv_status pv_mip_solve_core(pv_mip *mip, const uint32_t *base, pv_cbc_limits effort, double *bound);
// Improves the best labelling, which must exist, a neighbourhood at a time.
pv_status pv_mip_improve(pv_mip *mip, double until);

#endif
