// Loads CBC, and hands it a core with tolerances far tighter than its own.
#include <locale.h>
#include <math.h>
#include <stdio.h>

#include "runtime/base/job.h"
#include "runtime/base/library.h"
#include "runtime/batch/mip/mip.h"

#define SYMBOL(name) {#name, offsetof(pv_coin, name)},

pv_status pv_coin_load(pv_coin *coin, pv_error *err) {
    static const char *const files[] = {"libCbcSolver.so.3", "libCbcSolver.so.3.1",
                                        "libCbcSolver.so", NULL};
    static const pv_imported symbols[] = {PV_COIN_FUNCTIONS(SYMBOL)};
    static const pv_library library = {"solving these batch rules", "coinor-libcbc-dev", files,
                                       symbols, PV_COUNT(symbols)};
    static const pv_imported threads = {"blas_cpu_number", offsetof(pv_coin, blas_threads)};
    PV_TRY(pv_library_load(&library, coin, err));
    pv_library optional = library;
    optional.symbols = &threads;
    optional.symbol_count = 1;
    if (pv_library_load(&optional, coin, &(pv_error){0}) != PV_OK) coin->blas_threads = NULL;
    return PV_OK;
}

static void set_number(const pv_coin *coin, Cbc_Model *model, const char *name, double value) {
    char text[40];
    snprintf(text, sizeof text, "%.17g", value);
    coin->Cbc_setParameter(model, name, text);
}

bool pv_branch(const pv_coin *coin, const pv_matrix *matrix, const pv_core *core,
               const pv_cbc_limits *effort, uint32_t *chosen, double *bound) {
    Cbc_Model *model = coin->Cbc_newModel();
    coin->Cbc_loadProblem(model, core->columns, core->rows, core->starts, core->indexes,
                          core->values, core->column_low, core->column_high, core->costs,
                          core->row_low, core->row_high);
    for (int column = 0; column < core->columns; column++)
        if (column < core->choices || column >= core->first_tally ||
            matrix->ends[column - core->choices].whole)
            coin->Cbc_setInteger(model, column);

    setlocale(LC_ALL, "C"); // The host's may write decimal commas, and this is a child process.
    coin->Cbc_setParameter(model, "logLevel", "0");
    coin->Cbc_setParameter(model, "timeMode", "elapsed");
    coin->Cbc_setParameter(model, "preprocess", "off");
    coin->Cbc_setParameter(model, "costStrategy", "01last"); // tallies first
    set_number(coin, model, "seconds", fmin(fmax(effort->seconds, 0.01), 1e9));
    set_number(coin, model, "integerTolerance", 1e-9);
    set_number(coin, model, "increment", 1e-7);
    set_number(coin, model, "allowableGap", fmin(effort->near_enough, 1e19));
    if (effort->nodes) set_number(coin, model, "maxNodes", effort->nodes);
    if (effort->first_will_do) set_number(coin, model, "maxSolutions", 1);
    if (effort->cutoff < INFINITY)
        set_number(coin, model, "cutoff", effort->cutoff - core->settled_cost);
    if (effort->cutoff < INFINITY) coin->Cbc_setParameter(model, "feasibilityPump", "off");
    if (effort->light) set_number(coin, model, "passCuts", 3);
    if (effort->plain) {
        coin->Cbc_setParameter(model, "cutsOnOff", "off");
        coin->Cbc_setParameter(model, "heuristicsOnOff", "off");
        coin->Cbc_setParameter(model, "presolve", "off");
    }

    double start = pv_now();
    coin->Cbc_solve(model);
    // CBC can take a simplex run that its clock cut short for a proof.
    bool in_time = pv_now() - start < effort->seconds;
    const double *solution = coin->Cbc_bestSolution(model);
    if (solution) pv_core_read(matrix, core, solution, chosen);

    *bound = coin->Cbc_getBestPossibleObjValue(model);
    if (!(fabs(*bound) < 1e30)) *bound = -INFINITY;
    if (coin->Cbc_isProvenInfeasible(model)) {
        *bound = in_time ? INFINITY : -INFINITY;
    } else if (solution && coin->Cbc_isProvenOptimal(model)) {
        *bound = in_time ? coin->Cbc_getObjValue(model) - effort->near_enough : -INFINITY;
    }
    *bound += core->settled_cost;
    coin->Cbc_deleteModel(model);
    return solution != NULL;
}
