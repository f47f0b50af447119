// Labels a piece that suits no exact method. Each step runs only while the gap is still open: one
// label for all, prices or windows, single moves, beliefs, annealing, and last CBC.
//
// Ranks would round the scores away, so they are settled first, and the scores then under a cap
// that keeps the rank.
#include "runtime/batch/search/search.h"

#include "runtime/batch/mip/cbc.h"

// Tries giving every unit one label, or its own best where that is not allowed.
static void offer_uniform(pv_contest *contest, int32_t *labels) {
    enum { MOST_WORK = 1 << 24 };
    const pv_part *part = &contest->part;
    size_t size = part->unit_count * part->labels + part->link_count;
    for (size_t label = 0; label < part->labels && (label < 16 || label * size < MOST_WORK);
         label++) {
        pv_part_uniform_labels(part, (int32_t)label, labels);
        pv_contest_offer(contest, labels);
    }
}

// The caps alone often show at once that nothing obeys, or else how common each label should be.
static pv_status start_from_caps(pv_contest *contest, int32_t *labels, pv_arena *arena) {
    pv_part unlinked = contest->part;
    pv_solution answer = {.labels = labels};
    unlinked.link_count = 0;
    PV_TRY(pv_solve_within(contest, &unlinked, PV_EFFORT_EXACT, &answer));
    if (answer.finding == PV_NONE_OBEYS) pv_contest_bound(contest, -INFINITY);
    if (answer.finding == PV_FOUND) pv_contest_bound(contest, pv_part_value(&unlinked, labels));
    if (pv_contest_is_settled(contest)) return PV_OK;
    return pv_search_quantiles(contest, answer.finding == PV_FOUND ? labels : NULL, arena);
}

static pv_status try_heuristics(pv_contest *contest, pv_arena *arena) {
    const pv_part *part = &contest->part;
    int32_t *labels = PV_NEW(arena, int32_t, part->unit_count);
    if (!labels) return pv_fail_memory(contest->search.err);
    offer_uniform(contest, labels);
    pv_pricing pricing = {0};
    if (part->link_count && part->cap_count && !pv_contest_has_best(contest))
        PV_TRY(start_from_caps(contest, labels, arena));
    if (!pv_contest_is_settled(contest) && pv_windows_suit(part))
        PV_TRY(pv_search_windows(contest));
    if (!pv_contest_is_settled(contest) && part->cap_count)
        PV_TRY(pv_search_prices(contest, arena, &pricing));
    if (!pv_contest_is_settled(contest) && pricing.prices)
        PV_TRY(pv_search_moves(contest, pricing.labels, pricing.prices));
    // On many units, one from each unit's own best seldom beats one from the priced labels.
    if (!pv_contest_is_near(contest) && (!contest->has_walked || part->unit_count < 5000)) {
        pv_part_best_labels(part, labels);
        PV_TRY(pv_search_moves(contest, labels, NULL));
    }
    if (!pv_contest_is_near(contest) && !pv_contest_has_best(contest)) {
        PV_TRY(pv_search_knots(contest, labels, arena));
    } else if (!pv_contest_is_near(contest)) {
        memcpy(labels, contest->best, part->unit_count * sizeof *labels);
        PV_TRY(pv_search_moves(contest, labels, NULL));
    }
    if (!pv_contest_is_settled(contest) && !part->cap_count)
        PV_TRY(pv_search_beliefs(contest, arena));
    if (!part->cap_count && pv_contest_is_wide(contest))
        PV_TRY(pv_search_annealing(contest, arena));
    if (pv_contest_is_settled(contest) || !pricing.prices) return PV_OK;

    pv_solving search = contest->search;
    search.deadline = search.settle_by;
    pv_solution answer = {.labels = labels};
    pv_status status = pv_enumerate(part, pricing.prices, contest->value, &search, arena, &answer);
    if (answer.finding == PV_FOUND) pv_contest_offer(contest, labels);
    if (answer.finding != PV_UNSUITED) pv_contest_bound(contest, contest->value);
    return status == PV_ERROR_LIMIT ? PV_OK : status;
}

static pv_status run(pv_contest *contest, pv_solving *search, pv_arena *arena) {
    if (!(search->methods_off >> PV_METHOD_SEARCH & 1)) PV_TRY(try_heuristics(contest, arena));
    bool needs_cbc = !pv_contest_is_settled(contest) && search->effort == PV_EFFORT_FULL &&
                     !(search->methods_off >> PV_METHOD_CBC & 1);
    search->parts[needs_cbc ? PV_METHOD_CBC : PV_METHOD_SEARCH]++;
    return needs_cbc ? pv_search_by_cbc(contest) : PV_OK;
}

// The part with only its ranks for values, or only its scores. False when memory runs out.
static bool take_values(pv_part *part, bool ranks, pv_arena *arena) {
    double *values = pv_part_own_values(part, arena);
    for (size_t unit = 0; values && unit < part->unit_count; unit++, values += part->labels) {
        PV_EACH_LABEL (label, part->units[unit].mask, part->words) {
            pv_worth worth = pv_unit_worth(part, &part->units[unit], label);
            values[label] = ranks ? worth.rank : worth.score;
        }
    }
    return values;
}

// The methods for links alone cannot work under the cap that keeps the rank. So they first run on
// the part's own values, which blend rank and score, and may replace `*labels`.
static pv_status improve_blend(pv_contest *ranks, const pv_part *part, const pv_solving *times,
                               pv_arena *arena, const int32_t **labels) {
    pv_contest blend;
    pv_solving half = *times;
    pv_solving_share(&half, 0.5);
    if (!pv_contest_open(&blend, part, &half, arena)) return pv_fail_memory(times->err);
    pv_contest_offer(&blend, *labels);
    PV_TRY(pv_search_beliefs(&blend, arena));
    pv_contest_offer(ranks, blend.best);
    if (pv_part_value(&ranks->part, blend.best) >= ranks->value) *labels = blend.best;
    return PV_OK;
}

static pv_status run_ranked(pv_contest *contest, const pv_part *part, pv_solving *search,
                            const pv_solving *times, pv_arena *arena, pv_gap *doubt) {
    pv_part ranks = *part, scores = *part;
    pv_solving half = *times;
    pv_solving_share(&half, 0.5);
    if (!take_values(&ranks, true, arena) || !take_values(&scores, false, arena) ||
        !pv_contest_open(contest, &ranks, &half, arena))
        return pv_fail_memory(search->err);
    contest->tolerance = 0;
    PV_TRY(run(contest, search, arena));
    if (!pv_contest_has_best(contest)) return PV_OK;
    const int32_t *first = contest->best;
    if (!part->cap_count && !(search->methods_off >> PV_METHOD_SEARCH & 1))
        PV_TRY(improve_blend(contest, part, times, arena, &first));
    if (!pv_contest_is_settled(contest)) doubt->rank = pv_contest_gap(contest) / -contest->value;
    if (!pv_part_keep_total(&scores, &contest->part, contest->value, arena) ||
        !pv_contest_open(contest, &scores, times, arena))
        return pv_fail_memory(search->err);
    pv_contest_offer(contest, first);
    return run(contest, search, arena);
}

static pv_status find_any(pv_contest *contest, int32_t *labels) {
    contest->tolerance = INFINITY;
    PV_TRY(pv_search_moves(contest, labels, NULL));
    if (!pv_contest_has_best(contest)) offer_uniform(contest, labels);
    return PV_OK;
}

pv_status pv_solve_by_search(const pv_part *part, pv_solving *search, pv_arena *arena,
                             pv_solution *answer) {
    pv_solving times = pv_solving_with_times(search);
    pv_contest contest;
    if (part->per_rank > 0 && search->effort != PV_EFFORT_ANY) {
        PV_TRY(run_ranked(&contest, part, search, &times, arena, &answer->doubt));
    } else {
        if (!pv_contest_open(&contest, part, &times, arena)) return pv_fail_memory(search->err);
        PV_TRY(search->effort == PV_EFFORT_ANY ? find_any(&contest, answer->labels)
                                               : run(&contest, search, arena));
    }
    if (pv_contest_has_best(&contest)) {
        memcpy(answer->labels, contest.best, part->unit_count * sizeof *answer->labels);
        answer->doubt.score = pv_contest_gap(&contest);
        answer->finding = PV_FOUND;
    } else if (contest.bound == -INFINITY) {
        answer->finding = PV_NONE_OBEYS;
    } else if (search->effort == PV_EFFORT_FULL) {
        return pv_solving_out_of_time(search);
    }
    return PV_OK;
}
