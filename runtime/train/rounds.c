// Primal-dual training.
//   minimise    the learner's own objective
//   subject to  each limit, as tightened, holds on the real outputs
// A round reviews the multipliers, lets the learner follow the augmented Lagrangian downhill, and
// measures the outputs. The lowest objective that meets every limit is kept, or else the nearest
// miss. Shares make the problem non-convex, so a run that misses or collapses starts again with
// sharper smoothing. A round costs one `advance` of the learner and one scoring of the rows.
#include "runtime/train/rounds.h"

enum { PATIENCE = 9, MOST_LOOSE_ROUNDS = 4 };

#define FAR 2.0       // tolerances
#define OVERSHOOT 6.0 // likewise

// Whether one model beats another by more than that share of its miss, or of its objective.
static bool beats(pv_standing own, pv_standing other, double by_miss, double by_objective) {
    if (own.miss != other.miss) return own.miss < other.miss * (1 - by_miss);
    return own.objective < other.objective * (1 - by_objective);
}

// Measures the weights that a run starts from, and keeps them unless that was only done roughly.
static pv_status open_run(pv_limit_search *search, pv_error *err) {
    bool rough;
    pv_standing standing;
    PV_TRY(pv_search_measure(search, search->follower->plan, &rough, err));
    if (rough && pv_search_miss(search) == 0) PV_TRY(pv_search_measure(search, false, &rough, err));
    PV_TRY(pv_search_standing(search, &standing, err));
    if (rough) standing.miss = INFINITY;
    // Weights that were gone back to are not the last round's, and need a round of their own.
    if (standing.objective != search->best.objective) PV_TRY(pv_search_add_round(search, err));
    return pv_search_keep(search, standing, err);
}

// Whether the scores that the follower left show a miss, so that the rows need not be scored anew.
static bool misses_by_own_scores(pv_limit_search *search) {
    pv_study *study = search->study;
    if (!search->follower->leaves_scores) return false;
    for (size_t i = 0; i < study->sample_count; i++)
        if (study->samples[i]->block_count > 1) return false; // It has seen only the first block.
    pv_study_tally(study);
    return pv_search_miss(search) > 0;
}

// Runs one round, and keeps its model if that is the best so far. One before the last that is
// planned may be measured only roughly, and then sets no `*now`.
static pv_status run_round(pv_limit_search *search, size_t round, size_t planned, pv_standing *now,
                           pv_error *err) {
    PV_TRY(pv_lagrangian_review(&search->primal.lagrangian, round >= (planned ? planned : 2), err));
    PV_TRY(search->follower->advance(&search->primal, round, err));
    bool early = round + 1 < planned, rough = early && misses_by_own_scores(search);
    if (!rough) PV_TRY(pv_search_measure(search, early, &rough, err));
    if (!search->follower->tuning.exact) pv_lagrangian_commit_rows(&search->primal.lagrangian);
    PV_TRY(pv_search_add_round(search, err));
    if (rough) return PV_OK;
    PV_TRY(pv_search_standing(search, now, err));
    // A direct round ends at the least prices that do, whether or not chance favours others.
    bool solved = search->follower->direct && now->miss == 0;
    return solved || beats(*now, search->best, 1e-3, 0) ? pv_search_keep(search, *now, err) : PV_OK;
}

// Runs rounds until the multipliers settle or progress stops.
static pv_status run_rounds(pv_limit_search *search, pv_error *err) {
    const pv_lagrangian *lagrangian = &search->primal.lagrangian;
    size_t planned = search->follower->plan ? search->follower->plan(&search->primal) : 0, idle = 0,
           loose = 0;
    size_t most = planned + search->most_rounds;
    for (size_t i = 0; i < search->study->check_count; i++)
        if (lagrangian->demands[i].row_multipliers)
            most = planned + PV_MOST_SEARCH_ROUNDS; // They start slowly.
    pv_standing mark = {.miss = INFINITY}, now = mark;
    for (size_t round = 0; round < most && idle < PATIENCE; round++) {
        PV_TRY(run_round(search, round, planned, &now, err));
        if (round + 1 < planned) continue;
        // The first direct round only finds the values at which the next takes its slopes.
        if (now.miss == 0 &&
            (search->follower->direct ? round > 0 : pv_lagrangian_is_settled(lagrangian)))
            break;
        if (now.miss == 0 && planned && ++loose == MOST_LOOSE_ROUNDS) break;
        // Using up the slack is not worth more full attacks, whose values swing between rounds.
        if (now.miss == 0 && planned && pv_study_has_attack(search->study)) break;
        // Near a limit, chance decides a round. Far from one, no progress means none to be had.
        bool far = mark.miss > 0 && pv_lagrangian_distance(lagrangian) > FAR;
        size_t patience = far && search->follower->patience ? search->follower->patience : PATIENCE;
        idle += (PATIENCE + patience - 1) / patience;
        if (beats(now, mark, 0.05, 1e-4)) {
            mark = now;
            idle = 0;
        }
    }
    return PV_OK;
}

// Whether the limits are met by giving up nearly all that the plain model knew.
static bool has_collapsed(const pv_limit_search *search) {
    const pv_standing *best = &search->best, *blind = &search->blind;
    if (best->miss > 0 || search->plain.other_rows == 0) return false;
    return pv_search_is_constant(search) || pv_search_is_less_accurate(search, *best, *blind) ||
           blind->loss - best->loss < 0.15 * (blind->loss - search->plain.loss);
}

// Whether the best model is far inside every limit that has a multiplier.
static bool has_overshot(const pv_limit_search *search) {
    const pv_round *round = &search->rounds[search->best_round];
    bool pressed = false;
    for (size_t i = 0; i < search->study->check_count && search->best.miss == 0; i++) {
        const pv_demand *demand = &search->primal.lagrangian.demands[i];
        if (round->multipliers[i] == 0) continue;
        double inside = -pv_constraint_excess(&search->study->checks[i], round->values[i]);
        if (inside < demand->tightening + OVERSHOOT * demand->tolerance) return false;
        pressed = true;
    }
    return pressed;
}

pv_status pv_search_run(pv_limit_search *search, pv_error *err) {
    PV_TRY(open_run(search, err));
    if (search->best.miss == 0 &&
        (search->follower->plan || pv_lagrangian_is_settled(&search->primal.lagrangian)))
        return PV_OK;
    PV_TRY(run_rounds(search, err));
    if (search->follower->direct) return PV_OK;
    if (search->best.miss > 0) PV_TRY(pv_search_try_shrinking(search, err));
    if (search->primal.lagrangian.held_out.count) // A fold has its sharpness from all the rows.
        return search->best.miss > 0 ? pv_search_try_thresholds(search, err) : PV_OK;
    for (double before = INFINITY; search->best.miss > 0 && search->best.miss < 0.7 * before;) {
        before = search->best.miss;
        if (!pv_lagrangian_sharpen(&search->primal.lagrangian, false)) break;
        PV_TRY(pv_search_go_back(search, err));
        PV_TRY(run_rounds(search, err));
    }
    bool collapsed = has_collapsed(search);
    if (!collapsed && search->best.miss == 0 && !has_overshot(search)) return PV_OK;
    // Shrinking all the scores moves a smoothed value and not the real one, until the outputs flip
    // all at once. The sharper the smoothing, the less that gains, and the more local optima there
    // are.
    while (collapsed && pv_lagrangian_sharpen(&search->primal.lagrangian, true)) {
        PV_TRY(pv_search_go_back(search, err));
        PV_TRY(run_rounds(search, err));
    }
    return pv_search_try_thresholds(search, err);
}
