// Search by neighbourhoods: some units that share rows are set free, the rest keep their labels,
// and CBC solves that small program. It grows while CBC finishes in few nodes, and shrinks if not.
#include <string.h>

#include "runtime/batch/mip/mip.h"

enum { FIRST_SIZE = 60, LEAST_SIZE = 20, MOST_SIZE = 2000, NODES = 50, DRAWS = 8 };

typedef struct neighbourhood {
    pv_mip *mip;
    pv_random random;
    pv_buckets rows;   // the matrix's elements, by row
    uint32_t *unit_of; // by element; PV_NONE for an end
    uint32_t *units;   // those set free, in the order found
    size_t count, size;
    uint32_t *unit_round, *row_round, round; // when each was last taken in
} neighbourhood;

static void take(neighbourhood *n, uint32_t unit) {
    if (unit == PV_NONE || n->unit_round[unit] == n->round || n->count == n->size) return;
    n->unit_round[unit] = n->round;
    n->units[n->count++] = unit;
}

// The least that the unit's reduced cost rises by if it moves.
static double margin(const neighbourhood *n, uint32_t unit) {
    const pv_mip *mip = n->mip;
    const double *costs = mip->is_relaxed ? mip->relaxed.reduced : mip->matrix.costs;
    double least = INFINITY;
    if (unit == PV_NONE) return least;
    for (uint32_t at = mip->matrix.first_choice[unit]; at < mip->matrix.first_choice[unit + 1];
         at++)
        if (at != mip->incumbent[unit])
            least = fmin(least, costs[at] - costs[mip->incumbent[unit]]);
    return least;
}

// Takes all the units of a short row. Of a long one it takes a few that are near the margin.
static void take_from(neighbourhood *n, size_t row) {
    const uint32_t *elements = pv_bucket_items(&n->rows, row);
    uint32_t length = (uint32_t)pv_bucket_size(&n->rows, row);
    if (length <= 2 * n->size) {
        for (size_t i = 0; i < length && n->row_round[row] != n->round; i++)
            take(n, n->unit_of[elements[i]]);
        n->row_round[row] = n->round;
        return;
    }
    uint32_t best = PV_NONE;
    for (size_t draw = 0; draw < DRAWS; draw++) {
        uint32_t unit = n->unit_of[elements[pv_random_below(&n->random, length)]];
        if (margin(n, unit) < margin(n, best)) best = unit;
    }
    take(n, best);
}

static void open_neighbourhood(neighbourhood *n) {
    const pv_matrix *matrix = &n->mip->matrix;
    memset(n->mip->open, 0, matrix->choices * sizeof *n->mip->open);
    n->round++;
    n->count = 0;
    for (size_t next = 0; next < n->size; next++) {
        while (next == n->count) take(n, pv_random_below(&n->random, (uint32_t)matrix->units));
        uint32_t unit = n->units[next];
        for (uint32_t at = matrix->first_choice[unit]; at < matrix->first_choice[unit + 1]; at++) {
            n->mip->open[at] = true;
            for (int i = matrix->starts[at]; i < matrix->starts[at + 1] && n->count < n->size; i++)
                take_from(n, (size_t)matrix->indexes[i]);
        }
    }
}

static pv_status improve(neighbourhood *n, pv_arena *arena, double until) {
    pv_mip *mip = n->mip;
    const pv_matrix *matrix = &mip->matrix;
    size_t elements = (size_t)matrix->starts[matrix->columns];
    n->unit_of = PV_NEW(arena, uint32_t, elements);
    n->units = PV_NEW(arena, uint32_t, matrix->units);
    n->unit_round = PV_NEW(arena, uint32_t, matrix->units);
    n->row_round = PV_NEW(arena, uint32_t, matrix->rows);
    if (arena->failed || !pv_buckets_fill(&n->rows, arena, (const uint32_t *)matrix->indexes,
                                          elements, matrix->rows))
        return pv_fail_memory(&mip->order->report->error);
    for (size_t unit = 0, at = 0; at < elements; at++) {
        while (unit < matrix->units && at >= (size_t)matrix->starts[matrix->first_choice[unit + 1]])
            unit++;
        n->unit_of[at] = unit < matrix->units ? (uint32_t)unit : PV_NONE;
    }
    size_t most = matrix->units / 2 < MOST_SIZE ? matrix->units / 2 : MOST_SIZE;
    n->size = FIRST_SIZE < most ? FIRST_SIZE : most;
    // It stops when each unit has been free a few times for nothing.
    for (size_t idle = 0; n->size >= LEAST_SIZE && idle < 4 * matrix->units; idle += n->size) {
        double before = mip->contest->value, now = pv_now(), bound;
        if (now > until || pv_contest_is_near(mip->contest)) break;
        open_neighbourhood(n);
        pv_cbc_limits effort = {.seconds = until - now, .nodes = NODES, .light = true};
        PV_TRY(pv_mip_solve_core(mip, mip->incumbent, effort, &bound));
        if (mip->contest->value > before) idle = 0;
        bool proved = bound >= pv_mip_cutoff(mip);
        n->size = proved ? n->size + n->size / 4 : n->size - n->size / 4;
        n->size = n->size > most ? most : n->size < LEAST_SIZE ? LEAST_SIZE : n->size;
    }
    return PV_OK;
}

pv_status pv_mip_improve(pv_mip *mip, double until) {
    pv_arena arena = {0};
    pv_status status = improve(&(neighbourhood){mip, .random = {1}}, &arena, until);
    pv_arena_free(&arena);
    return status;
}
