// Searches an integer program for its optimum, in the child process.
//
// CBC is given only a core: each unit's choice in the relaxation, and the other choices of least
// reduced cost. A choice whose reduced cost is above the gap between the best labelling so far and
// the relaxation is in no better labelling. So the core grows until it holds all the others, and
// its optimum is then the whole program's.
#include <stdlib.h>

#include "runtime/batch/mip/mip.h"

enum {
    FIRST_CORE = 600, // choices besides the base
    LARGE_CORE = 5000,
    QUICK_NODES = 200,
    PROOF_NODES = 20000,
    PROOF_CORE = 200, // a larger core that is near enough gets fewer nodes
    MOST_TIGHTENINGS = 4,
};

static void publish(pv_mip *mip) {
    const pv_matrix *matrix = &mip->matrix;
    pv_mip_report *report = mip->order->report;
    report->bound = mip->contest->bound;
    if (!pv_contest_has_best(mip->contest)) return;
    int spare = report->slot == 1;
    memcpy(report->labels + (size_t)spare * matrix->units, mip->contest->best,
           matrix->units * sizeof *report->labels);
    report->slot = spare + 1;
    for (size_t unit = 0; unit < matrix->units; unit++) {
        uint32_t choice = matrix->first_choice[unit];
        while (matrix->label_of[choice] != mip->contest->best[unit]) choice++;
        mip->incumbent[unit] = choice;
    }
}

static void raise_bound(pv_mip *mip, double cost) {
    pv_contest_bound(mip->contest, -cost / mip->contest->scale);
    mip->order->report->bound = mip->contest->bound;
}

double pv_mip_cutoff(const pv_mip *mip) {
    return -(mip->contest->value + pv_contest_least_gain(mip->contest)) * mip->contest->scale;
}

static bool offer(pv_mip *mip, const uint32_t *chosen) {
    for (size_t unit = 0; unit < mip->matrix.units; unit++)
        mip->labels[unit] = mip->matrix.label_of[chosen[unit]];
    bool obeys = pv_contest_offer(mip->contest, mip->labels);
    if (obeys) publish(mip);
    return obeys;
}

// CBC accepts a total that is over its limit by a rounding tolerance. False if that cannot be why
// the last labelling was refused.
static bool tighten(pv_mip *mip) {
    const pv_part *part = &mip->contest->part;
    size_t cap = pv_part_broken_cap(part, mip->labels, mip->contest->tally);
    if (cap == part->cap_count || mip->tightenings[cap] == MOST_TIGHTENINGS) return false;
    mip->matrix.most[cap] -= 1e-6 * pow(10, mip->tightenings[cap]++);
    return true;
}

pv_status pv_mip_solve_core(pv_mip *mip, const uint32_t *base, pv_cbc_limits effort,
                            double *bound) {
    effort.cutoff = pv_mip_cutoff(mip);
    effort.plain = mip->order->plain;
    for (;;) {
        pv_arena arena = {0};
        pv_core core;
        bool cut = pv_core_cut(&mip->matrix, base, mip->open, &arena, &core), found = false;
        *bound = INFINITY;
        memcpy(mip->chosen, base, mip->matrix.units * sizeof *mip->chosen);
        if (cut && core.choices && !core.hopeless)
            found = pv_branch(&mip->order->coin, &mip->matrix, &core, &effort, mip->chosen, bound);
        pv_arena_free(&arena);
        if (!cut) return pv_fail_memory(&mip->order->report->error);
        if (!found || offer(mip, mip->chosen)) return PV_OK;
        if (!tighten(mip))
            return pv_fail(&mip->order->report->error, PV_ERROR_LIMIT,
                           "CBC cannot meet the batch rules to the precision that they need");
    }
}

// Equal reduced costs go in a scrambled order, so that a core of ties is a fair sample.
static int cheaper_first(const void *left, const void *right, void *reduced) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    double first = ((const double *)reduced)[a], second = ((const double *)reduced)[b];
    if (fabs(first) > 1e-7 || fabs(second) > 1e-7)
        if (first != second) return first < second ? -1 : 1;
    uint64_t x = pv_random_bits(&(pv_random){a}), y = pv_random_bits(&(pv_random){b});
    return (x > y) - (x < y);
}

static bool relax(pv_mip *mip) {
    const pv_matrix *matrix = &mip->matrix;
    const pv_solving *times = &mip->contest->search;
    pv_relaxation *relaxed = &mip->relaxed;
    if (matrix->choices - matrix->units > FIRST_CORE) {
        double end = pv_contest_has_best(mip->contest) ? times->settle_by : times->deadline;
        if (!pv_relax(&mip->order->coin, matrix, (pv_now() + end) / 2, relaxed)) return false;
        mip->is_relaxed = true;
    } else {
        memcpy(relaxed->base, matrix->first_choice, matrix->units * sizeof *relaxed->base);
    }
    raise_bound(mip, relaxed->bound);
    if (relaxed->bound == INFINITY) return true;
    offer(mip, relaxed->base);
    for (uint32_t unit = 0, choice = 0; unit < matrix->units; unit++)
        for (; choice < matrix->first_choice[unit + 1]; choice++)
            if (choice != relaxed->base[unit]) mip->queue[mip->queue_count++] = choice;
    qsort_r(mip->queue, mip->queue_count, sizeof *mip->queue, cheaper_first, relaxed->reduced);
    return true;
}

// Opens up to `size` choices that might improve on the best. Returns how many; no labelling that
// uses another costs less than `*outside`.
static size_t open_core(pv_mip *mip, size_t size, double *outside) {
    memset(mip->open, 0, mip->matrix.choices * sizeof *mip->open);
    *outside = INFINITY;
    double cutoff = pv_mip_cutoff(mip);
    for (size_t count = 0; count < mip->queue_count; count++) {
        double least = mip->relaxed.bound + mip->relaxed.reduced[mip->queue[count]];
        if (least > cutoff) return count;
        if (count == size) {
            *outside = least;
            return count;
        }
        mip->open[mip->queue[count]] = true;
    }
    return mip->queue_count;
}

// A core that is not yet whole gets a quick search. The whole one gets a quick search, then a fair
// try at a proof, and then all the time there is, unless the gap is by then too small to matter.
// Neighbourhoods come before the first step that may take long.
static pv_status minimise(pv_mip *mip) {
    pv_contest *contest = mip->contest;
    const pv_solving *times = &contest->search;
    if (pv_mip_is_large(contest) && pv_contest_has_best(contest)) {
        PV_TRY(pv_mip_improve(mip, pv_contest_time_after(contest, 0.5)));
        if (pv_contest_is_near(contest)) return PV_OK;
    }
    if (!relax(mip)) return pv_fail_memory(&mip->order->report->error);
    if (mip->relaxed.bound == INFINITY) return PV_OK;
    int nodes = QUICK_NODES;
    bool improved = false;
    for (size_t size = FIRST_CORE; !pv_contest_is_settled(contest);) {
        double now = pv_now(), outside, bound;
        bool late = now >= times->settle_by, has_best = pv_contest_has_best(contest);
        if (late && (has_best || now >= times->deadline)) break;
        size_t count = open_core(mip, size, &outside);
        bool near = pv_contest_is_near(contest),
             is_long = nodes != QUICK_NODES || count > LARGE_CORE;
        if (near && (!nodes || count > LARGE_CORE)) break;
        if (has_best && !near && is_long && !improved) {
            improved = true;
            PV_TRY(pv_mip_improve(mip,
                                  pv_contest_time_after(contest, count > LARGE_CORE ? 0.9 : 0.4)));
            continue;
        }
        // CBC needs a while to stop and hand over what it has.
        pv_cbc_limits effort = {
            .seconds = 0.9 * ((late ? times->deadline : times->settle_by) - now),
            .nodes = nodes,
            .first_will_do = late,
            .near_enough = nodes ? 0 : 0.99 * pv_contest_near_enough(contest) * contest->scale};
        if (near && nodes == PROOF_NODES && count > PROOF_CORE)
            effort.nodes = (int)((size_t)PROOF_NODES * PROOF_CORE / count);
        PV_TRY(pv_mip_solve_core(mip, mip->relaxed.base, effort, &bound));
        raise_bound(mip, fmin(fmin(bound, outside), -contest->value * contest->scale));
        if (outside < INFINITY) {
            size *= 4;
        } else if (nodes) {
            nodes = nodes == QUICK_NODES ? PROOF_NODES : 0;
        } else if (pv_contest_has_best(contest) || late) {
            break;
        }
    }
    return PV_OK;
}

static pv_status search(pv_mip *mip, pv_arena *arena) {
    const pv_matrix *matrix = &mip->matrix;
    pv_error *err = &mip->order->report->error;
    PV_TRY(pv_matrix_build(&mip->contest->part, mip->contest->scale, arena, &mip->matrix, err));
    mip->relaxed = (pv_relaxation){.prices = PV_NEW(arena, double, matrix->rows),
                                   .reduced = PV_NEW(arena, double, matrix->choices),
                                   .base = PV_NEW(arena, uint32_t, matrix->units)};
    mip->queue = PV_NEW(arena, uint32_t, matrix->choices);
    mip->open = PV_NEW(arena, bool, matrix->choices);
    mip->chosen = PV_NEW(arena, uint32_t, matrix->units);
    mip->incumbent = PV_NEW(arena, uint32_t, matrix->units);
    mip->labels = PV_NEW(arena, int32_t, matrix->units);
    mip->tightenings = PV_NEW(arena, uint8_t, mip->contest->part.cap_count);
    if (arena->failed) return pv_fail_memory(err);
    publish(mip);
    return minimise(mip);
}

void pv_mip_search(const pv_mip_order *order) {
    pv_arena arena = {0};
    // Clp's small factorisations crawl on threads, and OpenBLAS's own setter would start some.
    if (order->coin.blas_threads) *order->coin.blas_threads = 1;
    search(&(pv_mip){order, .contest = order->contest}, &arena);
    order->report->finished = true;
    pv_arena_free(&arena);
}
