// To limits, two rows are alike if some few expressions have the same values on both. This lists
// the kinds of row that there can be. It may list too many, but never too few.
#ifndef PV_PROVE_CHECK_PROFILES_H
#define PV_PROVE_CHECK_PROFILES_H

#include "compiler/prove/prover.h"

// One value, NaN for unknown, unless the expression has too many to tell apart.
typedef struct pv_trait {
    double low, high;
} pv_trait;

typedef struct pv_profile {
    int32_t label; // of one such row
    const pv_trait *traits;
} pv_profile;

// Starts as {0}, and lives in the prover's `goals`.
typedef struct pv_profiles {
    pv_node_id *nodes;
    size_t node_count;
    uint32_t *columns; // by node: 1 + its place in `nodes`, or 0
    bool by_label;     // rows with different labels are never alike
    bool fallbacks;    // rows with no allowed label count too
    pv_profile *items;
    size_t count;
} pv_profiles;

void pv_profiles_watch(pv_prover *prover, pv_profiles *profiles, pv_node_id node);
// Of rows whose labels the marked rules allow. False if there are too many, or time ran out.
bool pv_profiles_list(pv_prover *prover, pv_profiles *profiles, const bool *rules, double deadline);

static inline pv_trait pv_profile_trait(const pv_profiles *profiles, size_t profile,
                                        pv_node_id node) {
    return profiles->items[profile].traits[profiles->columns[node] - 1];
}

#endif
