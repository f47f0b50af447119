// Gradient boosting, a round at a time. The same seed gives the same trees at any thread count.
#ifndef PV_TREES_BOOSTER_H
#define PV_TREES_BOOSTER_H

#include "runtime/learn/trees/bins.h"

enum { PV_DEFAULT_LEAVES = 31, PV_BOOSTER_TILE = 256 };

typedef struct pv_booster pv_booster;

extern const struct pv_follower pv_trees_follower;

// A loss in place of the log loss, whose splits are the best and not drawn. From the scores of up
// to PV_BOOSTER_TILE examples, it fills their gradients and hessians, with any weights applied. All
// three are rows by labels. Threads call it at once.
typedef void pv_booster_slopes(void *context, size_t worker, size_t first, size_t count,
                               const double *scores, double *gradients, double *hessians);

// What a booster borrows.
typedef struct pv_boosting {
    const pv_examples *examples;   // Under a loss of the caller's, their labels may be negative.
    const pv_fit_options *options; // for `leaves`, `depth`, `seed` and `validation`
    const pv_binned *bins;         // from pv_binned_new, with the same two
    const uint8_t *held;           // by example: nonzero for one not to learn from; may be NULL
    pv_pool *pool;
    // From pv_forest_new, when it gets its base here, or a copy of one that was boosted. It grows
    // in place, and needs finishing before it scores.
    pv_forest *forest;
    pv_arena *forest_arena;
} pv_boosting;

// It lives in the arena. NULL when memory runs out.
pv_booster *pv_booster_new(const pv_boosting *given, pv_arena *arena);
// Adds one tree. `slopes` may be NULL. False when memory runs out.
bool pv_booster_round(pv_booster *self, pv_booster_slopes *slopes, void *context, double rate);
// Fills rows by labels, with no mask.
void pv_booster_scores(const pv_booster *self, size_t first, size_t count, double *scores);

// A weighted sum of log losses, and its first two derivatives by the shrink.
typedef struct pv_shrunk_loss {
    double value, slope, curvature;
} pv_shrunk_loss;

static inline void pv_shrunk_loss_add(pv_shrunk_loss *sum, pv_shrunk_loss more) {
    sum->value += more.value;
    sum->slope += more.slope;
    sum->curvature += more.curvature;
}

// Over the held and validation rows, or else those that it learns from, with the trees' values
// times `shrink`.
pv_shrunk_loss pv_booster_loss(pv_booster *self, bool held, double shrink);

#endif
