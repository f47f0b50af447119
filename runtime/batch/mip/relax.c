// Prices a matrix's rows, and turns the prices into a bound and reduced costs.
#include "runtime/batch/mip/mip.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "runtime/base/job.h"

enum { MANY_UNITS = 2000, UNITS_PER_ROW = 40, FEW_ROWS = 400 };

// The unit's cheapest choice under the prices. Adds its priced cost to `total`.
static uint32_t best_response(const pv_matrix *matrix, size_t unit, const double *prices,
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

// What the rows and the ends add to the bound under these prices.
static double dual_offset(const pv_matrix *matrix, const double *prices) {
    double offset = 0;
    for (size_t row = 0; row < matrix->rows; row++) offset -= prices[row] * matrix->most[row];
    for (size_t end = 0; end < matrix->columns - matrix->choices; end++) {
        double cost = pv_matrix_priced(matrix, matrix->choices + end, prices);
        offset += cost * (cost > 0 ? matrix->ends[end].low : matrix->ends[end].high);
    }
    return offset;
}

// No labelling costs more.
static double highest_cost(const pv_matrix *matrix) {
    double total = 0;
    for (size_t unit = 0, choice = 0; unit < matrix->units; unit++) {
        double most = 0;
        for (; choice < matrix->first_choice[unit + 1]; choice++)
            most = fmax(most, matrix->costs[choice]);
        total += most;
    }
    return total;
}

// A matrix with many units and few rows is relaxed by Dantzig-Wolfe decomposition.
// The units are cut into blocks. A small master program mixes whole labellings of each block, and
// its prices suggest the next. A round is one pass over the matrix, and some tens of rounds do
// what the simplex method would need a pivot for each moved unit to do.
enum { BLOCKS = 128, MOST_ROUNDS = 2000 };

// A block's labelling is its response to the prices of some round.
typedef struct proposal {
    uint32_t block, round;
} proposal;

// Its columns are the ends, then a slack with a penalty for each row, then the proposals.
typedef struct master {
    const pv_coin *coin;
    const pv_matrix *matrix;
    pv_arena *arena;
    Clp_Simplex *model;
    size_t first_slack, first_proposal;
    double penalty;
    proposal *proposals;
    size_t proposal_count;
    double **prices; // by round
    size_t rounds;
    double block_prices[BLOCKS];
    double *totals; // by row
    // The columns to add next.
    int count, starts[BLOCKS + 1], *indexes;
    double costs[BLOCKS], *values;
} master;

static size_t block_start(const master *m, size_t block) {
    return m->matrix->units * block / BLOCKS;
}

static bool start_master(master *m) {
    const pv_matrix *matrix = m->matrix;
    size_t rows = matrix->rows + BLOCKS;
    double *low = PV_NEW(m->arena, double, rows), *high = PV_NEW(m->arena, double, rows);
    m->totals = PV_NEW(m->arena, double, matrix->rows);
    m->indexes = PV_NEW(m->arena, int, (matrix->rows + 1) * BLOCKS);
    m->values = PV_NEW(m->arena, double, (matrix->rows + 1) * BLOCKS);
    if (m->arena->failed) return false;
    for (size_t row = 0; row < rows; row++) {
        low[row] = row < matrix->rows ? -DBL_MAX : 1;
        high[row] = row < matrix->rows ? matrix->most[row] : 1;
    }
    for (size_t block = 0; block < BLOCKS; block++) m->block_prices[block] = INFINITY;
    m->first_slack = matrix->columns - matrix->choices;
    m->first_proposal = m->first_slack + matrix->rows;
    m->coin->Clp_setLogLevel(m->model, 0);
    m->coin->Clp_loadProblem(m->model, 0, (int)rows, &(int){0}, NULL, NULL, NULL, NULL, NULL, low,
                             high);
    for (size_t column = matrix->choices; column < matrix->columns; column++) {
        const pv_end *end = &matrix->ends[column - matrix->choices];
        int first = matrix->starts[column];
        m->coin->Clp_addColumns(m->model, 1, &end->low, &end->high, &(double){0},
                                (int[]){0, matrix->starts[column + 1] - first},
                                matrix->indexes + first, matrix->values + first);
    }
    for (int row = 0; (size_t)row < matrix->rows; row++)
        m->coin->Clp_addColumns(m->model, 1, &(double){0}, &(double){DBL_MAX}, &m->penalty,
                                (int[]){0, 1}, &row, &(double){-1});
    return true;
}

// Returns the block's least priced cost, and proposes that labelling if the master would gain.
static double propose(master *m, uint32_t block, const double *prices) {
    const pv_matrix *matrix = m->matrix;
    double priced = 0, cost = 0;
    memset(m->totals, 0, matrix->rows * sizeof *m->totals);
    for (size_t unit = block_start(m, block); unit < block_start(m, block + 1); unit++) {
        uint32_t choice = best_response(matrix, unit, prices, &priced);
        cost += matrix->costs[choice];
        for (int at = matrix->starts[choice]; at < matrix->starts[choice + 1]; at++)
            m->totals[matrix->indexes[at]] += matrix->values[at];
    }
    if (priced >= m->block_prices[block] - 1e-6 - 1e-11 * fabs(priced)) return priced;
    proposal *added = PV_PUSH(m->arena, m->proposals, m->proposal_count);
    if (added) *added = (proposal){block, (uint32_t)m->rounds - 1};
    int at = m->starts[m->count];
    for (size_t row = 0; row <= matrix->rows; row++) {
        m->indexes[at] = (int)(row < matrix->rows ? row : row + block);
        m->values[at] = row < matrix->rows ? m->totals[row] : 1;
        at += m->values[at] != 0;
    }
    m->costs[m->count++] = cost;
    m->starts[m->count] = at;
    return priced;
}

static void solve_master(master *m, double *prices) {
    double zeros[BLOCKS] = {0}, highs[BLOCKS];
    for (size_t block = 0; block < BLOCKS; block++) highs[block] = DBL_MAX;
    if (m->count)
        m->coin->Clp_addColumns(m->model, m->count, zeros, highs, m->costs, m->starts, m->indexes,
                                m->values);
    m->count = 0;
    m->coin->Clp_primal(m->model, 0);
    const double *duals = m->coin->Clp_getRowPrice(m->model);
    for (size_t row = 0; row < m->matrix->rows; row++) prices[row] = fmax(0, -duals[row]);
    memcpy(m->block_prices, duals + m->matrix->rows, sizeof m->block_prices);
}

// Each proposal labels a run of its block's units, as long as its weight in the master.
static void mix_base(const master *m, size_t proposals, uint32_t *base) {
    const double *weights = m->coin->Clp_getColSolution(m->model) + m->first_proposal;
    double used[BLOCKS] = {0};
    for (size_t i = 0; i < proposals; i++) {
        if (weights[i] <= 0) continue;
        size_t block = m->proposals[i].block, first = block_start(m, block);
        double size = (double)(block_start(m, block + 1) - first);
        size_t from = first + (size_t)round(fmin(used[block], 1) * size);
        used[block] += weights[i];
        size_t to = first + (size_t)round(fmin(used[block], 1) * size);
        for (size_t unit = from; unit < to; unit++)
            base[unit] =
                best_response(m->matrix, unit, m->prices[m->proposals[i].round], &(double){0});
    }
}

static bool generate_columns(master *m, double until, pv_relaxation *relaxed) {
    size_t rows = m->matrix->rows, solved = 0;
    double ceiling = highest_cost(m->matrix), best = -INFINITY;
    double highest_penalty = 1e8 * m->penalty, *prices = PV_NEW(m->arena, double, rows);
    while (prices && PV_PUSH(m->arena, m->prices, m->rounds)) {
        m->prices[m->rounds - 1] = prices;
        double bound = dual_offset(m->matrix, prices);
        for (uint32_t block = 0; block < BLOCKS; block++) bound += propose(m, block, prices);
        if (bound > best) memcpy(relaxed->prices, prices, rows * sizeof *prices);
        best = fmax(best, bound);
        if (best > 1.01 * ceiling + 2 || m->rounds == MOST_ROUNDS || pv_now() > until) break;
        if (!m->count) {
            const double *solution = m->coin->Clp_getColSolution(m->model);
            size_t column = m->first_slack;
            while (column < m->first_proposal && solution[column] <= 1e-7) column++;
            if (column == m->first_proposal || m->penalty >= highest_penalty) break;
            m->penalty *= 100; // Some row is still broken.
            for (column = m->first_slack; column < m->first_proposal; column++)
                m->coin->Clp_objective(m->model)[column] = m->penalty;
        }
        prices = PV_NEW(m->arena, double, rows);
        if (m->arena->failed) return false;
        solve_master(m, prices);
        solved = m->proposal_count;
    }
    if (m->arena->failed) return false;
    if (solved) mix_base(m, solved, relaxed->base);
    return true;
}

static bool relax_by_blocks(const pv_coin *coin, const pv_matrix *matrix, double until,
                            pv_relaxation *relaxed, pv_arena *arena) {
    master m = {coin, matrix, arena, coin->Clp_newModel(),
                .penalty = 1 + 10 * highest_cost(matrix) / (double)matrix->units};
    bool done = start_master(&m) && generate_columns(&m, until, relaxed);
    coin->Clp_deleteModel(m.model);
    return done;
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
        relaxed->base[unit] = best_response(matrix, unit, relaxed->prices, &(double){0});
    bool by_blocks = matrix->units >= MANY_UNITS && matrix->rows <= FEW_ROWS &&
                     matrix->rows * UNITS_PER_ROW <= matrix->units;
    pv_arena arena = {0};
    bool done = (by_blocks ? relax_by_blocks : relax_whole)(coin, matrix, until, relaxed, &arena);
    pv_arena_free(&arena);
    if (!done || relaxed->bound == INFINITY) return done;

    long double bound = dual_offset(matrix, relaxed->prices);
    for (size_t unit = 0, choice = 0; unit < matrix->units; unit++) {
        double least = 0;
        best_response(matrix, unit, relaxed->prices, &least);
        for (; choice < matrix->first_choice[unit + 1]; choice++)
            relaxed->reduced[choice] = pv_matrix_priced(matrix, choice, relaxed->prices) - least;
        bound += least;
    }
    relaxed->bound = bound > 1.001 * highest_cost(matrix) + 1 ? INFINITY : (double)bound;
    return true;
}
