// Cuts in double precision, for trees that compare in single. A number's feature is above a cut's
// threshold exactly when the number is above the cut.
#ifndef PV_LEARN_ENCODING_CUTS_H
#define PV_LEARN_ENCODING_CUTS_H

#include <string.h>

#include "runtime/base/arena.h"

enum { PV_CUTS_FILTER_BITS = 14 };

typedef struct pv_cuts {
    double *at; // finite, and rising
    size_t count;
    // pv_cuts_index sets the rest. A threshold is its cut's nearest float, and only a number that
    // rounds to one needs mending. Where floats cannot keep the cuts apart, features are ranks.
    bool by_rank;
    uint64_t *filter; // a bit for the hash of each threshold
} pv_cuts;

// False if they are not finite and rising, or memory runs out.
bool pv_cuts_index(pv_cuts *cuts, pv_arena *arena);
// `cut` is one of them.
float pv_cuts_threshold(const pv_cuts *cuts, double cut);
// The feature of a number whose nearest float is `rounded`.
float pv_cuts_mend(const pv_cuts *cuts, double number, float rounded);

static inline uint32_t pv_cuts_hash(float rounded) {
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return (bits << 1) * 0x9E3779B1U >> (32 - PV_CUTS_FILTER_BITS); // -0 is 0
}

// False for most numbers, whose feature is then `rounded`.
static inline bool pv_cuts_may_mend(const pv_cuts *cuts, float rounded) {
    uint32_t hash = pv_cuts_hash(rounded);
    return cuts->filter[hash / 64] >> hash % 64 & 1;
}

#endif
