// A part as an integer program.
//   minimise    costs . x
//   subject to  A x <= most, and each unit takes exactly one of its choices
// A choice is a column for a unit and an allowed label. After those come the ends: the largest and
// the smallest form of each `gap` and `ratio`.
#ifndef PV_BATCH_MIP_MATRIX_H
#define PV_BATCH_MIP_MATRIX_H

#include "runtime/batch/model/part.h"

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
    // By choice: how far its rank and its score are below the unit's highest.
    double *rank_costs, *score_costs;
    const double *costs; // one of the two; ends cost nothing
    int *starts, *indexes;
    double *values, *most;
    // Row c is cap c. This one totals `rank_costs`, or is PV_NONE if they are all 0.
    uint32_t rank_row;
} pv_matrix;

pv_status pv_matrix_build(const pv_part *part, pv_arena *arena, pv_matrix *matrix, pv_error *err);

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

#endif
