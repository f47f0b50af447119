// The best labelling of a part so far, and the bound that none can beat. Every step of a search,
// CBC's included, only offers it more of each.
#ifndef PV_BATCH_SEARCH_CONTEST_H
#define PV_BATCH_SEARCH_CONTEST_H

#include "runtime/batch/solvers/solvers.h"

// Values count from each unit's best, so none is above 0. It must not move once it is open.
typedef struct pv_contest {
    pv_part part;
    pv_solving search; // its times are never 0
    pv_touches touches;
    int32_t *best, *tally;
    double value; // of `best`; minus infinity until a labelling obeys
    double bound; // minus infinity once none can

    double offset;          // the total score that a value of 0 stands for
    double worst;           // no labelling has a lower value
    double typical, widest; // of what a unit's labels differ by; above 0
    double scale;           // a power of two that brings the usual loss near 100
    bool whole;             // every value is a whole number
    double tolerance;       // a gap, as a share of the total, that is not worth a long search
    bool has_walked;        // single moves have led to a labelling that obeys
    char detail[48];        // for progress
} pv_contest;

// False when memory runs out.
bool pv_contest_open(pv_contest *contest, const pv_part *part, const pv_solving *search,
                     pv_arena *arena);
// Keeps the labelling if it obeys and is the best so far. Returns whether it obeys.
bool pv_contest_offer(pv_contest *contest, const int32_t *labels);
void pv_contest_bound(pv_contest *contest, double bound);

static inline bool pv_contest_has_best(const pv_contest *contest) {
    return contest->value > -INFINITY;
}

// A labelling counts as better only by this much.
double pv_contest_least_gain(const pv_contest *contest);
// 0 if the best is proved so.
double pv_contest_gap(const pv_contest *contest);
// Whether the best is proved so, or none can obey.
bool pv_contest_is_settled(const pv_contest *contest);
// The gap that is within the tolerance.
double pv_contest_near_enough(const pv_contest *contest);
bool pv_contest_is_near(const pv_contest *contest);
// CBC seldom closes such a gap, so the time is better spent on finding labellings.
bool pv_contest_is_wide(const pv_contest *contest);
// When this share of the time that is left for improving will have passed.
double pv_contest_time_after(const pv_contest *contest, double share);

#endif
