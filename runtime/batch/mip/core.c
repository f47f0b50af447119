// Cuts a smaller program out of the matrix, and reads its solution back.
#include <float.h>
#include <math.h>

#include "runtime/batch/mip/mip.h"

enum { LEAST_TALLIED = 4 }; // choices in a cell

typedef struct cutter {
    const pv_matrix *matrix;
    const uint32_t *base;
    const bool *open;
    pv_core *core;
    double *settled, *rise;       // by row: what settled units add, and the most that the rest can
    bool *movable;                // by row
    int *cell_sizes, *tally_rows; // by cell
    int elements, tallies;
} cutter;

static bool is_kept(const cutter *c, size_t unit, size_t choice) {
    return !c->open || c->open[choice] || choice == c->base[unit];
}

static bool is_settled(const cutter *c, size_t unit) {
    size_t kept = 0;
    for (size_t choice = c->matrix->first_choice[unit]; choice < c->matrix->first_choice[unit + 1];
         choice++)
        kept += is_kept(c, unit, choice);
    return kept == 1;
}

static void count_column(cutter *c, size_t column, double low, double high) {
    const pv_matrix *matrix = c->matrix;
    for (int at = matrix->starts[column]; at < matrix->starts[column + 1]; at++) {
        c->rise[matrix->indexes[at]] += fmax(matrix->values[at] * low, matrix->values[at] * high);
        c->movable[matrix->indexes[at]] = true;
    }
    c->elements += matrix->starts[column + 1] - matrix->starts[column] + 3;
    c->core->columns++;
    if (c->open && column < matrix->choices && matrix->cell_of[column] != PV_NONE)
        c->tallies += ++c->cell_sizes[matrix->cell_of[column]] == LEAST_TALLIED;
}

static int add_row(pv_core *core, double low, double high) {
    core->row_low[core->rows] = low;
    core->row_high[core->rows] = high;
    return core->rows++;
}

// `unit_row` is negative for an end.
static void add_column(cutter *c, size_t column, int unit_row) {
    const pv_matrix *matrix = c->matrix;
    pv_core *core = c->core;
    int index = core->columns++, count = core->starts[index];
    for (int at = matrix->starts[column]; at < matrix->starts[column + 1]; at++) {
        if (core->row_for[matrix->indexes[at]] < 0) continue;
        core->indexes[count] = core->row_for[matrix->indexes[at]];
        core->values[count++] = matrix->values[at];
    }
    core->column_of[index] = (uint32_t)column;
    if (unit_row >= 0) {
        uint32_t cell = matrix->cell_of[column];
        if (cell != PV_NONE && c->tally_rows[cell] >= 0) {
            core->indexes[count] = c->tally_rows[cell];
            core->values[count++] = 1;
        }
        core->indexes[count] = unit_row;
        core->values[count++] = 1;
        core->column_high[index] = 1;
        core->costs[index] = matrix->costs[column];
    } else {
        core->column_low[index] = matrix->ends[column - matrix->choices].low;
        core->column_high[index] = matrix->ends[column - matrix->choices].high;
    }
    core->starts[index + 1] = count;
}

bool pv_core_cut(const pv_matrix *matrix, const uint32_t *base, const bool *open, pv_arena *arena,
                 pv_core *core) {
    *core = (pv_core){.row_for = PV_NEW(arena, int, matrix->rows)};
    cutter c = {matrix,
                base,
                open,
                core,
                .settled = PV_NEW(arena, double, matrix->rows),
                .rise = PV_NEW(arena, double, matrix->rows),
                .movable = PV_NEW(arena, bool, matrix->rows),
                .cell_sizes = PV_NEW(arena, int, matrix->cells),
                .tally_rows = PV_NEW(arena, int, matrix->cells)};
    if (arena->failed) return false;

    for (size_t unit = 0; unit < matrix->units; unit++) {
        uint32_t held = base[unit];
        if (is_settled(&c, unit)) {
            core->settled_cost += matrix->costs[held];
            for (int at = matrix->starts[held]; at < matrix->starts[held + 1]; at++)
                c.settled[matrix->indexes[at]] += matrix->values[at];
            continue;
        }
        for (size_t choice = matrix->first_choice[unit]; choice < matrix->first_choice[unit + 1];
             choice++)
            if (is_kept(&c, unit, choice)) count_column(&c, choice, 0, 1);
    }
    core->choices = core->columns;
    for (size_t end = 0; end < matrix->columns - matrix->choices; end++)
        count_column(&c, matrix->choices + end, matrix->ends[end].low, matrix->ends[end].high);

    size_t columns = (size_t)core->columns + (size_t)c.tallies, rows = matrix->rows + columns;
    core->starts = PV_NEW(arena, int, columns + 1);
    core->indexes = PV_NEW(arena, int, (size_t)c.elements);
    core->values = PV_NEW(arena, double, (size_t)c.elements);
    core->column_low = PV_NEW(arena, double, columns);
    core->column_high = PV_NEW(arena, double, columns);
    core->costs = PV_NEW(arena, double, columns);
    core->column_of = PV_NEW(arena, uint32_t, columns);
    core->row_low = PV_NEW(arena, double, rows);
    core->row_high = PV_NEW(arena, double, rows);
    if (arena->failed) return false;

    for (size_t row = 0; row < matrix->rows; row++) {
        double room = matrix->most[row] - c.settled[row];
        bool matters = c.movable[row] && c.rise[row] > room;
        core->row_for[row] = matters ? add_row(core, -DBL_MAX, room) : -1;
        core->hopeless |= !c.movable[row] && room < -1e-7;
    }
    for (size_t cell = 0; cell < matrix->cells; cell++)
        c.tally_rows[cell] = c.cell_sizes[cell] >= LEAST_TALLIED ? add_row(core, 0, 0) : -1;

    core->columns = 0;
    for (size_t unit = 0; unit < matrix->units; unit++) {
        if (is_settled(&c, unit)) continue;
        int row = add_row(core, 1, 1);
        for (size_t choice = matrix->first_choice[unit]; choice < matrix->first_choice[unit + 1];
             choice++)
            if (is_kept(&c, unit, choice)) add_column(&c, choice, row);
    }
    for (size_t column = matrix->choices; column < matrix->columns; column++)
        add_column(&c, column, -1);

    core->first_tally = core->columns;
    for (size_t cell = 0; cell < matrix->cells; cell++) {
        if (c.tally_rows[cell] < 0) continue;
        int index = core->columns++, at = core->starts[index];
        core->indexes[at] = c.tally_rows[cell];
        core->values[at] = -1;
        core->starts[index + 1] = at + 1;
        core->column_high[index] = c.cell_sizes[cell];
    }

    return true;
}

void pv_core_read(const pv_matrix *matrix, const pv_core *core, const double *solution,
                  uint32_t *chosen) {
    size_t unit = 0;
    double heaviest = -INFINITY;
    for (int column = 0; column < core->choices; column++) {
        for (; core->column_of[column] >= matrix->first_choice[unit + 1]; unit++)
            heaviest = -INFINITY;
        if (solution[column] <= heaviest) continue;
        heaviest = solution[column];
        chosen[unit] = core->column_of[column];
    }
}
