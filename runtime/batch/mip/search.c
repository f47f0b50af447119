// Minimises the rank cost, if there is one, and then the score cost at that rank.
//
// CBC is given only a core: each unit's choice in the relaxation, and the other choices of least
// reduced cost. A choice whose reduced cost is above the gap between the best labelling so far and
// the relaxation is in no better labelling. So the core grows until it holds all the others, and
// its optimum is then the whole program's.

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/random.h"
#include "runtime/batch/mip/mip.h"

enum {
    FIRST_CORE = 600, // choices besides the base
    LARGE_CORE = 5000,
    QUICK_NODES = 200,
    PROOF_NODES = 20000,
    PROOF_CORE = 200, // a larger core that is near enough gets fewer nodes
    MOST_TIGHTENINGS = 4,
};

typedef struct mip_search {
    const pv_mip_order *order;
    pv_arena arena;
    pv_matrix matrix;
    pv_relaxation relaxed;
    uint32_t *queue; // the choices outside the base, by rising reduced cost
    size_t queue_count;
    bool *open;
    uint32_t *chosen, *incumbent; // by unit
    int32_t *labels, *tally;
    uint8_t *tightenings; // by cap

    bool on_rank; // which cost is being minimised
    bool has_incumbent;
    double incumbent_cost, bound, settle_by;
    double per_score;  // cost for each unit of score
    bool whole_scores; // they differ only by whole numbers
    double top_score;  // the total score at no cost
    double rank_gap;
} mip_search;

static double total_cost(const mip_search *h, const double *costs, const uint32_t *chosen) {
    long double total = 0;
    for (size_t unit = 0; unit < h->matrix.units; unit++) total += costs[chosen[unit]];
    return (double)total;
}

// A labelling counts as better only by this much. Ranks are whole.
static double least_gain(const mip_search *h) {
    if (h->on_rank) return 0.999;
    return fmax(h->whole_scores ? 0.999 * h->per_score : 0, 1e-6 + 1e-12 * h->incumbent_cost);
}

static bool is_proved(const mip_search *h) {
    return h->has_incumbent ? h->incumbent_cost - h->bound < 1.0005 * least_gain(h)
                            : h->bound == INFINITY;
}

static void publish(const mip_search *h) {
    if (!h->has_incumbent) return;
    pv_mip_report *report = h->order->report;
    int spare = report->slot == 1;
    int32_t *labels = report->labels + (size_t)spare * h->matrix.units;
    for (size_t unit = 0; unit < h->matrix.units; unit++)
        labels[unit] = h->matrix.label_of[h->incumbent[unit]];
    double gap = is_proved(h) ? 0 : h->incumbent_cost - h->bound;
    report->gaps[spare] =
        h->on_rank ? (pv_gap){total_cost(h, h->matrix.score_costs, h->incumbent) / h->per_score,
                              gap > 0 ? gap / h->incumbent_cost : 0}
                   : (pv_gap){gap / h->per_score, h->rank_gap};
    report->slot = spare + 1;
}

// Keeps the labelling if it obeys and is the best so far. Returns a cap that it breaks, or PV_NONE.
static uint32_t consider(mip_search *h, const uint32_t *chosen, bool *obeys) {
    const pv_part *part = h->order->part;
    const pv_matrix *matrix = &h->matrix;
    for (size_t unit = 0; unit < part->unit_count; unit++)
        h->labels[unit] = matrix->label_of[chosen[unit]];
    uint32_t broken = PV_NONE;
    pv_part_tally(part, h->labels, 1, h->tally);
    for (uint32_t cap = 0; cap < part->cap_count && broken == PV_NONE; cap++)
        if (!pv_cap_holds(part, &part->caps[cap], h->tally)) broken = cap;
    pv_part_tally(part, h->labels, -1, h->tally);
    *obeys = broken == PV_NONE &&
             (matrix->rank_row == PV_NONE ||
              total_cost(h, matrix->rank_costs, chosen) <= matrix->most[matrix->rank_row]);
    for (size_t link = 0; link < part->link_count && *obeys; link++)
        *obeys = pv_link_holds(part, &part->links[link], h->labels);
    double cost = total_cost(h, matrix->costs, chosen);
    if (*obeys && cost < h->incumbent_cost) {
        memcpy(h->incumbent, chosen, matrix->units * sizeof *chosen);
        h->incumbent_cost = cost;
        h->has_incumbent = true;
    }
    return broken;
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

static bool prepare(mip_search *h) {
    const pv_matrix *matrix = &h->matrix;
    pv_relaxation *relaxed = &h->relaxed;
    if (matrix->choices - matrix->units > FIRST_CORE) {
        double until = (pv_now() + (h->has_incumbent ? h->settle_by : h->order->deadline)) / 2;
        if (!pv_relax(&h->order->coin, matrix, until, relaxed)) return false;
    } else {
        memcpy(relaxed->base, matrix->first_choice, matrix->units * sizeof *relaxed->base);
        relaxed->bound = 0;
    }
    h->bound = fmax(0, relaxed->bound);
    if (h->bound == INFINITY) return true;
    consider(h, relaxed->base, &(bool){0});
    h->queue_count = 0;
    for (uint32_t unit = 0, choice = 0; unit < matrix->units; unit++)
        for (; choice < matrix->first_choice[unit + 1]; choice++)
            if (choice != relaxed->base[unit]) h->queue[h->queue_count++] = choice;
    qsort_r(h->queue, h->queue_count, sizeof *h->queue, cheaper_first, relaxed->reduced);
    return true;
}

// Opens up to `size` choices that might improve on the best. Returns how many; no labelling that
// uses another costs less than `*outside`.
static size_t open_core(mip_search *h, size_t size, double *outside) {
    memset(h->open, 0, h->matrix.choices * sizeof *h->open);
    *outside = INFINITY;
    for (size_t count = 0; count < h->queue_count; count++) {
        double least = h->relaxed.bound + h->relaxed.reduced[h->queue[count]];
        if (h->has_incumbent && least > h->incumbent_cost - least_gain(h)) return count;
        if (count == size) {
            *outside = least;
            return count;
        }
        h->open[h->queue[count]] = true;
    }
    return h->queue_count;
}

// `*again` if the same core must be solved once more.
static pv_status solve_core(mip_search *h, pv_cbc_limits effort, double outside, bool *again) {
    pv_arena arena = {0};
    pv_core core;
    bool cut = pv_core_cut(&h->matrix, h->relaxed.base, h->open, &arena, &core), found = false;
    double bound = INFINITY;
    memcpy(h->chosen, h->relaxed.base, h->matrix.units * sizeof *h->chosen);
    effort.cutoff = h->has_incumbent ? h->incumbent_cost - least_gain(h) : INFINITY;
    if (cut && core.choices && !core.hopeless)
        found = pv_branch(&h->order->coin, &h->matrix, &core, &effort, h->chosen, &bound);
    pv_arena_free(&arena);
    if (!cut) return pv_fail_memory(&h->order->report->error);
    bool obeys = true;
    uint32_t broken = found ? consider(h, h->chosen, &obeys) : PV_NONE;
    *again = !obeys;
    if (obeys) {
        h->bound = fmax(h->bound, fmin(fmin(bound, outside), h->incumbent_cost));
    } else if (broken == PV_NONE || h->tightenings[broken] == MOST_TIGHTENINGS) {
        return pv_fail(&h->order->report->error, PV_ERROR_LIMIT,
                       "CBC cannot meet the batch rules to the precision that they need");
    } else { // CBC accepts a total that is over its limit by a rounding tolerance.
        h->matrix.most[broken] -= 1e-6 * pow(10, h->tightenings[broken]++);
    }
    return PV_OK;
}

static double near_enough(const mip_search *h) {
    if (h->on_rank || !h->has_incumbent) return 0;
    return h->order->tolerance * fabs(h->top_score * h->per_score - h->incumbent_cost);
}

// A core that is not yet whole gets a quick search. The whole one gets a quick search, then a fair
// try at a proof, and then all the time there is, unless the gap is by then too small to matter.
static pv_status minimise(mip_search *h) {
    h->incumbent_cost = h->has_incumbent ? total_cost(h, h->matrix.costs, h->incumbent) : INFINITY;
    if (!prepare(h)) return pv_fail_memory(&h->order->report->error);
    int nodes = QUICK_NODES;
    for (size_t size = FIRST_CORE; publish(h), !is_proved(h);) {
        double now = pv_now(), outside;
        bool late = now >= h->settle_by;
        if (late && (h->has_incumbent || now >= h->order->deadline)) break;
        size_t count = open_core(h, size, &outside);
        bool near = h->has_incumbent && h->incumbent_cost - h->bound <= near_enough(h);
        if (near && (!nodes || count > LARGE_CORE)) break;
        pv_cbc_limits effort = {.seconds = (late ? h->order->deadline : h->settle_by) - now,
                                .nodes = nodes,
                                .first_will_do = late,
                                .near_enough = nodes ? 0 : 0.99 * near_enough(h),
                                .plain = h->order->plain};
        if (near && nodes == PROOF_NODES && count > PROOF_CORE)
            effort.nodes = (int)((size_t)PROOF_NODES * PROOF_CORE / count);
        bool again;
        PV_TRY(solve_core(h, effort, outside, &again));
        if (again) continue;
        if (outside < INFINITY) {
            size *= 4;
        } else if (nodes) {
            nodes = nodes == QUICK_NODES ? PROOF_NODES : 0;
        } else if (h->has_incumbent || late) {
            publish(h);
            break;
        }
    }
    return PV_OK;
}

// CBC's tolerances are absolute, so a typical cost is brought to 100, and none above 1e12.
static void scale_scores(mip_search *h) {
    pv_matrix *matrix = &h->matrix;
    double logs = 0, count = 0, largest = 0;
    h->whole_scores = true;
    for (size_t choice = 0; choice < matrix->choices; choice++) {
        double cost = matrix->score_costs[choice];
        largest = fmax(largest, cost);
        logs += cost > 0 ? logb(cost) : 0;
        count += cost > 0;
        h->whole_scores &= cost == floor(cost);
    }
    h->per_score =
        count ? exp2(floor(fmax(-900, fmin(900, fmin(7 - logs / count, 39 - logb(largest)))))) : 1;
    for (size_t unit = 0; unit < matrix->units; unit++) {
        uint32_t choice = matrix->first_choice[unit];
        const pv_part *part = h->order->part;
        h->top_score += pv_unit_worth(part, &part->units[unit], matrix->label_of[choice]).score +
                        matrix->score_costs[choice];
    }
    for (size_t choice = 0; choice < matrix->choices; choice++)
        matrix->score_costs[choice] *= h->per_score;
}

static pv_status search(mip_search *h) {
    const pv_part *part = h->order->part;
    pv_matrix *matrix = &h->matrix;
    pv_arena *arena = &h->arena;
    PV_TRY(pv_matrix_build(part, arena, matrix, &h->order->report->error));
    h->relaxed = (pv_relaxation){.prices = PV_NEW(arena, double, matrix->rows),
                                 .reduced = PV_NEW(arena, double, matrix->choices),
                                 .base = PV_NEW(arena, uint32_t, matrix->units)};
    h->queue = PV_NEW(arena, uint32_t, matrix->choices);
    h->open = PV_NEW(arena, bool, matrix->choices);
    h->chosen = PV_NEW(arena, uint32_t, matrix->units);
    h->incumbent = PV_NEW(arena, uint32_t, matrix->units);
    h->labels = PV_NEW(arena, int32_t, matrix->units);
    h->tally = PV_NEW(arena, int32_t, part->type_count * part->labels);
    h->tightenings = PV_NEW(arena, uint8_t, part->cap_count);
    if (arena->failed) return pv_fail_memory(&h->order->report->error);
    scale_scores(h);

    if (matrix->rank_row != PV_NONE) {
        h->on_rank = true;
        h->settle_by = (pv_now() + h->order->settle_by) / 2;
        matrix->costs = matrix->rank_costs;
        PV_TRY(minimise(h));
        if (!h->has_incumbent) return PV_OK;
        h->rank_gap = is_proved(h) ? 0 : 1 - h->bound / h->incumbent_cost;
        matrix->most[matrix->rank_row] = h->incumbent_cost;
    }
    h->on_rank = false;
    h->settle_by = h->order->settle_by;
    matrix->costs = matrix->score_costs;
    return minimise(h);
}

void pv_mip_search(const pv_mip_order *order) {
    mip_search h = {.order = order};
    pv_mip_report *report = h.order->report;
    // Clp's small factorisations crawl on threads, and OpenBLAS's own setter would start some.
    if (h.order->coin.blas_threads) *h.order->coin.blas_threads = 1;
    report->none_obeys = search(&h) == PV_OK && !h.has_incumbent && h.bound == INFINITY;
    report->finished = true;
    pv_arena_free(&h.arena);
}
