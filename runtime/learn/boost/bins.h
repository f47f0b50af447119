// Training rows as histograms see them. A dense feature's values fall into up to 256 bins. Each of
// the commonest sparse features has one bin, its slot, for the rows that have it.
#ifndef PV_BOOST_BINS_H
#define PV_BOOST_BINS_H

#include "runtime/learn/learner.h"

enum { PV_MOST_BINS = 256 };

typedef struct pv_bins {
    size_t dense, slot_count;
    // The dense features' bins come first, feature f's from firsts[f]; then, from firsts[dense],
    // the slots.
    uint32_t *firsts;
    float *edges;     // PV_MOST_BINS for each feature: the largest value of each bin but the last
    uint8_t *of_rows; // rows by dense features
    uint32_t *sparse_indexes; // of each slot, rising
    // Row i's slots, rising, are slots[starts[i]] to slots[starts[i + 1] - 1].
    size_t *starts;
    uint32_t *slots;
} pv_bins;

// A bin will hold `width` floats; with very many, there are fewer bins. All lives in the arena.
pv_status pv_bins_make(const pv_examples *examples, size_t width, pv_pool *pool, pv_arena *arena,
                       pv_bins *bins, pv_error *err);

// Columns are the dense features, then the slots. A slot's column is 1 or 0.
static inline unsigned pv_bins_at(const pv_bins *bins, size_t row, size_t column) {
    if (column < bins->dense) return bins->of_rows[row * bins->dense + column];
    unsigned found = 0;
    for (size_t entry = bins->starts[row]; entry < bins->starts[row + 1]; entry++)
        found |= bins->slots[entry] == column - bins->dense;
    return found;
}

// Where a column's bins start. One past the last column gives the number of bins.
static inline size_t pv_bins_first(const pv_bins *bins, size_t column) {
    return column < bins->dense ? bins->firsts[column]
                                : bins->firsts[bins->dense] + column - bins->dense;
}

#endif
