// Keeps a number on its side of each cut when it is rounded to a float.
#include "runtime/learn/encoding/cuts.h"

#include <math.h>

#include "runtime/kernels/kernels.h"

enum { FILTER_WORDS = (1 << PV_CUTS_FILTER_BITS) / 64, MOST_CUTS = 1 << 24 };

bool pv_cuts_index(pv_cuts *cuts, pv_arena *arena) {
    if (!cuts->count) return true;
    if (cuts->count > MOST_CUTS || !(cuts->filter = PV_NEW(arena, uint64_t, FILTER_WORDS)))
        return false;
    for (size_t i = 0; i < cuts->count; i++) {
        if (!isfinite(cuts->at[i]) || (i && cuts->at[i] <= cuts->at[i - 1])) return false;
        cuts->by_rank |= fabs(cuts->at[i]) > PV_FEATURE_LIMIT / 2;
        if (cuts->by_rank) continue;
        cuts->by_rank = i && (float)cuts->at[i] <= (float)cuts->at[i - 1];
        uint32_t hash = pv_cuts_hash((float)cuts->at[i]);
        cuts->filter[hash / 64] |= UINT64_C(1) << hash % 64;
    }
    if (cuts->by_rank) memset(cuts->filter, 0xFF, FILTER_WORDS * sizeof *cuts->filter);
    return true;
}

// How many cuts are below the number.
static size_t rank_of(const pv_cuts *cuts, double number) {
    size_t low = 0;
    for (size_t left = cuts->count; left > 1; left -= left / 2)
        low += cuts->at[low + left / 2 - 1] < number ? left / 2 : 0;
    return low + (cuts->at[low] < number);
}

float pv_cuts_threshold(const pv_cuts *cuts, double cut) {
    return cuts->by_rank ? (float)rank_of(cuts, cut) : (float)cut;
}

float pv_cuts_mend(const pv_cuts *cuts, double number, float rounded) {
    size_t rank = rank_of(cuts, number);
    if (cuts->by_rank) return (float)rank;
    return rank && (float)cuts->at[rank - 1] == rounded ? nextafterf(rounded, INFINITY) : rounded;
}
