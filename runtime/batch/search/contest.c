// Keeps the best labelling and the bound of a search, and says when they are near enough.
#include "runtime/batch/search/contest.h"

#include <stdio.h>
#include <string.h>

// A caller who gives the time wants it used for longer.
static const double default_tolerance = 1e-4, timed_tolerance = 1e-6;

bool pv_contest_open(pv_contest *contest, const pv_part *part, const pv_solving *search,
                     pv_arena *arena) {
    size_t units = part->unit_count;
    *contest = (pv_contest){*part,
                            *search,
                            .best = PV_NEW(arena, int32_t, units),
                            .tally = PV_NEW(arena, int32_t, part->type_count * part->labels),
                            .value = -INFINITY,
                            .whole = true,
                            .detail = "no labelling yet"};
    if (!search->detail) contest->search.detail = contest->detail;
    contest->search.why = NULL;
    contest->part.per_rank = 0;
    if (!search->needs_proof)
        contest->tolerance = search->is_timed ? timed_tolerance : default_tolerance;
    double *values = pv_part_own_values(&contest->part, arena), logs = 0, losses = 0, movable = 0;
    if (!values || !pv_part_touches(part, arena, &contest->touches)) return false;
    for (const pv_unit *unit = part->units; unit < part->units + units; unit++) {
        double best = unit->values[pv_unit_best(part, unit, NULL)], spread = 0;
        PV_EACH_LABEL (label, unit->mask, part->words) {
            double loss = best - unit->values[label];
            values[label] = -loss;
            spread = loss > spread ? loss : spread;
            logs += loss > 0 ? logb(loss) : 0;
            losses += loss > 0;
            contest->whole &= loss == floor(loss);
        }
        values += part->labels;
        movable += spread > 0;
        contest->offset += best;
        contest->worst -= spread;
        contest->widest = fmax(contest->widest, spread);
    }
    if (movable == 0) contest->widest = 1;
    contest->typical = movable ? -contest->worst / movable : 1;
    // CBC's tolerances are absolute, so no loss is brought above 1e12.
    double exponent = losses ? fmin(7 - logs / losses, 39 - logb(contest->widest)) : 0;
    contest->scale = exp2(floor(fmax(-900, fmin(900, exponent))));
    return true;
}

static void describe(pv_contest *contest) {
    if (!pv_contest_has_best(contest)) return;
    double share = pv_contest_gap(contest) / fabs(contest->offset + contest->value);
    snprintf(contest->detail, sizeof contest->detail, "within %.2g%% of the best",
             100 * (share < 1 ? share : 1));
}

bool pv_contest_offer(pv_contest *contest, const int32_t *labels) {
    if (!pv_part_holds(&contest->part, labels, contest->tally)) return false;
    double value = pv_part_value(&contest->part, labels);
    if (value <= contest->value) return true;
    contest->value = value;
    memcpy(contest->best, labels, contest->part.unit_count * sizeof *labels);
    describe(contest);
    return true;
}

void pv_contest_bound(pv_contest *contest, double bound) {
    if (contest->whole && isfinite(bound)) bound = floor(bound + 1e-4 + 1e-12 * fabs(bound));
    if (bound < (1 + 1e-6) * contest->worst - 1e-6 * contest->widest) bound = -INFINITY;
    // Only a solver's rounding can put it far below a labelling that obeys, and it then shows
    // nothing.
    if (bound < (1 + 1e-6) * contest->value - 1e-6 * contest->widest) return;
    contest->bound = fmin(contest->bound, bound);
    describe(contest);
}

double pv_contest_least_gain(const pv_contest *contest) {
    double size = pv_contest_has_best(contest) ? -contest->value : 0;
    return fmax(contest->whole ? 0.999 : 0, 1e-6 / contest->scale + 1e-12 * size);
}

double pv_contest_gap(const pv_contest *contest) {
    double gap = contest->bound - contest->value;
    return gap < 1.0005 * pv_contest_least_gain(contest) ? 0 : gap;
}

bool pv_contest_is_settled(const pv_contest *contest) {
    return contest->bound == -INFINITY || pv_contest_gap(contest) == 0;
}

double pv_contest_near_enough(const pv_contest *contest) {
    if (!pv_contest_has_best(contest)) return 0;
    return contest->tolerance * fabs(contest->offset + contest->value);
}

bool pv_contest_is_near(const pv_contest *contest) {
    return pv_contest_is_settled(contest) ||
           pv_contest_gap(contest) <= pv_contest_near_enough(contest);
}

bool pv_contest_is_wide(const pv_contest *contest) {
    return pv_contest_has_best(contest) && !pv_contest_is_near(contest) &&
           pv_contest_gap(contest) > -0.01 * contest->value;
}

double pv_contest_time_after(const pv_contest *contest, double share) {
    double now = pv_now();
    return now + share * (contest->search.settle_by - now);
}
