// Solves the relaxation of a matrix with many units and few rows, by Dantzig-Wolfe decomposition.
// The units are cut into blocks. A small master program mixes whole labellings of each block, and
// its prices suggest the next. A round is one pass over the matrix, and some tens of rounds do
// what the simplex method would need a pivot for each moved unit to do.
#include <float.h>
#include <math.h>
#include <string.h>

#include "runtime/base/job.h"
#include "runtime/batch/mip/relax.h"

enum { BLOCKS = 128, MOST_ROUNDS = 2000 };

// A block's labelling is its response to the prices of some round.
typedef struct proposal {
    uint32_t block, round;
} proposal;

// Its columns are the ends, then a fine for breaking each row, then the proposals.
typedef struct master {
    const pv_coin *coin;
    const pv_matrix *matrix;
    pv_arena *arena;
    Clp_Simplex *model;
    size_t first_fine, first_proposal;
    double fine;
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

static void add_fixed_columns(master *m) {
    const pv_matrix *matrix = m->matrix;
    for (size_t column = matrix->choices; column < matrix->columns; column++) {
        const pv_end *end = &matrix->ends[column - matrix->choices];
        int first = matrix->starts[column];
        m->coin->Clp_addColumns(m->model, 1, &end->low, &end->high, &(double){0},
                                (int[]){0, matrix->starts[column + 1] - first},
                                matrix->indexes + first, matrix->values + first);
    }
    for (int row = 0; (size_t)row < matrix->rows; row++)
        m->coin->Clp_addColumns(m->model, 1, &(double){0}, &(double){DBL_MAX}, &m->fine,
                                (int[]){0, 1}, &row, &(double){-1});
}

static bool start(master *m) {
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
    m->first_fine = matrix->columns - matrix->choices;
    m->first_proposal = m->first_fine + matrix->rows;
    m->coin->Clp_setLogLevel(m->model, 0);
    m->coin->Clp_loadProblem(m->model, 0, (int)rows, &(int){0}, NULL, NULL, NULL, NULL, NULL, low,
                             high);
    add_fixed_columns(m);
    return true;
}

// Returns the block's least priced cost, and proposes that labelling if the master would gain.
static double propose(master *m, uint32_t block, const double *prices) {
    const pv_matrix *matrix = m->matrix;
    double priced = 0, cost = 0;
    memset(m->totals, 0, matrix->rows * sizeof *m->totals);
    for (size_t unit = block_start(m, block); unit < block_start(m, block + 1); unit++) {
        uint32_t choice = pv_relax_respond(matrix, unit, prices, &priced);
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

static bool pays_fines(const master *m) {
    const double *solution = m->coin->Clp_getColSolution(m->model);
    for (size_t column = m->first_fine; column < m->first_proposal; column++)
        if (solution[column] > 1e-7) return true;
    return false;
}

static void raise_fines(master *m) {
    double *costs = m->coin->Clp_objective(m->model);
    m->fine *= 100;
    for (size_t column = m->first_fine; column < m->first_proposal; column++)
        costs[column] = m->fine;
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
                pv_relax_respond(m->matrix, unit, m->prices[m->proposals[i].round], &(double){0});
    }
}

static bool iterate(master *m, double until, pv_relaxation *relaxed) {
    size_t rows = m->matrix->rows, solved = 0;
    double ceiling = pv_relax_ceiling(m->matrix), best = -INFINITY;
    double highest_fine = 1e8 * m->fine, *prices = PV_NEW(m->arena, double, rows);
    while (prices && PV_PUSH(m->arena, m->prices, m->rounds)) {
        m->prices[m->rounds - 1] = prices;
        double bound = pv_relax_offset(m->matrix, prices);
        for (uint32_t block = 0; block < BLOCKS; block++) bound += propose(m, block, prices);
        if (bound > best) memcpy(relaxed->prices, prices, rows * sizeof *prices);
        best = fmax(best, bound);
        if (best > 1.01 * ceiling + 2 || m->rounds == MOST_ROUNDS || pv_now() > until) break;
        if (!m->count) {
            if (!pays_fines(m) || m->fine >= highest_fine) break;
            raise_fines(m);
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

bool pv_relax_by_blocks(const pv_coin *coin, const pv_matrix *matrix, double until,
                        pv_relaxation *relaxed, pv_arena *arena) {
    master m = {coin, matrix, arena, coin->Clp_newModel(),
                .fine = 1 + 10 * pv_relax_ceiling(matrix) / (double)matrix->units};
    bool done = start(&m) && iterate(&m, until, relaxed);
    coin->Clp_deleteModel(m.model);
    return done;
}
