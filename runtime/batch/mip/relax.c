// Prices a matrix's rows, and turns the prices into a bound and reduced costs.
#include "runtime/batch/mip/relax.h"

#include <math.h>
#include <string.h>

#include "runtime/base/job.h"

enum { MANY_UNITS = 2000, UNITS_PER_ROW = 40, FEW_ROWS = 400 };

uint32_t pv_relax_respond(const pv_matrix *matrix, size_t unit, const double *prices,
                          double *total) {
    uint32_t best = matrix->first_choice[unit];
    double least = INFINITY;
    for (uint32_t choice = best; choice < matrix->first_choice[unit + 1]; choice++) {
        double cost = pv_matrix_priced(matrix, choice, prices);
        best = cost < least ? choice : best;
        least = cost < least ? cost : least;
    }
    *total += least;
    return best;
}

double pv_relax_offset(const pv_matrix *matrix, const double *prices) {
    double offset = 0;
    for (size_t row = 0; row < matrix->rows; row++) offset -= prices[row] * matrix->most[row];
    for (size_t end = 0; end < matrix->columns - matrix->choices; end++) {
        double cost = pv_matrix_priced(matrix, matrix->choices + end, prices);
        offset += cost * (cost > 0 ? matrix->ends[end].low : matrix->ends[end].high);
    }
    return offset;
}

double pv_relax_ceiling(const pv_matrix *matrix) {
    double total = 0;
    for (size_t unit = 0, choice = 0; unit < matrix->units; unit++) {
        double most = 0;
        for (; choice < matrix->first_choice[unit + 1]; choice++)
            most = fmax(most, matrix->costs[choice]);
        total += most;
    }
    return total;
}

static bool relax_whole(const pv_coin *coin, const pv_matrix *matrix, double until,
                        pv_relaxation *relaxed, pv_arena *arena) {
    pv_core core;
    if (!pv_core_cut(matrix, relaxed->base, NULL, arena, &core)) return false;
    if (core.hopeless) relaxed->bound = INFINITY;
    if (core.hopeless || !core.choices) return true;
    Clp_Simplex *model = coin->Clp_newModel();
    coin->Clp_setLogLevel(model, 0);
    coin->Clp_setMaximumSeconds(model, fmax(until - pv_now(), 0.01));
    coin->Clp_loadProblem(model, core.columns, core.rows, core.starts, core.indexes, core.values,
                          core.column_low, core.column_high, core.costs, core.row_low,
                          core.row_high);
    coin->Clp_initialSolve(model);
    enum { OPTIMAL, INFEASIBLE };
    int status = coin->Clp_status(model);
    if (status == INFEASIBLE) relaxed->bound = INFINITY;
    if (status == OPTIMAL) {
        const double *duals = coin->Clp_getRowPrice(model);
        for (size_t row = 0; row < matrix->rows; row++)
            if (core.row_for[row] >= 0) relaxed->prices[row] = fmax(0, -duals[core.row_for[row]]);
        pv_core_read(matrix, &core, coin->Clp_getColSolution(model), relaxed->base);
    }
    coin->Clp_deleteModel(model);
    return true;
}

bool pv_relax(const pv_coin *coin, const pv_matrix *matrix, double until, pv_relaxation *relaxed) {
    memset(relaxed->prices, 0, matrix->rows * sizeof *relaxed->prices);
    relaxed->bound = 0;
    for (size_t unit = 0; unit < matrix->units; unit++)
        relaxed->base[unit] = pv_relax_respond(matrix, unit, relaxed->prices, &(double){0});
    bool by_blocks = matrix->units >= MANY_UNITS && matrix->rows <= FEW_ROWS &&
                     matrix->rows * UNITS_PER_ROW <= matrix->units;
    pv_arena arena = {0};
    bool done =
        (by_blocks ? pv_relax_by_blocks : relax_whole)(coin, matrix, until, relaxed, &arena);
    pv_arena_free(&arena);
    if (!done || relaxed->bound == INFINITY) return done;

    long double bound = pv_relax_offset(matrix, relaxed->prices);
    for (size_t unit = 0, choice = 0; unit < matrix->units; unit++) {
        double least = 0;
        pv_relax_respond(matrix, unit, relaxed->prices, &least);
        for (; choice < matrix->first_choice[unit + 1]; choice++)
            relaxed->reduced[choice] = pv_matrix_priced(matrix, choice, relaxed->prices) - least;
        bound += least;
    }
    relaxed->bound = bound > 1.001 * pv_relax_ceiling(matrix) + 1 ? INFINITY : (double)bound;
    return true;
}
