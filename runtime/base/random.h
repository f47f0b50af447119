// A seeded generator (SplitMix64), the same on every machine. Starts as `pv_random r = {seed}`.
#ifndef PV_BASE_RANDOM_H
#define PV_BASE_RANDOM_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

typedef struct pv_random {
    uint64_t state;
} pv_random;

static inline uint64_t pv_random_bits(pv_random *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

// In 0 to bound - 1.
static inline uint32_t pv_random_below(pv_random *random, uint32_t bound) {
    return (uint32_t)(((pv_random_bits(random) >> 32) * bound) >> 32);
}

// In [0, 1).
static inline double pv_random_uniform(pv_random *random) {
    return (double)(pv_random_bits(random) >> 11) * 0x1p-53;
}

// Standard normal, by Box and Muller.
static inline double pv_random_normal(pv_random *random) {
    double radius = sqrt(-2 * log(1 - pv_random_uniform(random)));
    return radius * cos(6.283185307179586 * pv_random_uniform(random));
}

static inline void pv_random_shuffle(pv_random *random, uint32_t *items, size_t count) {
    for (size_t left = count; left > 1; left--) {
        uint32_t pick = pv_random_below(random, (uint32_t)left);
        uint32_t item = items[pick];
        items[pick] = items[left - 1];
        items[left - 1] = item;
    }
}

#endif
