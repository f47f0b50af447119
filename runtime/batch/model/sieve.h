// A `for rows` condition reduced to the comparisons that a box of rows can settle. Whatever else
// the condition holds settles nothing, so the sieve errs only toward looking closer.
#ifndef PV_BATCH_MODEL_SIEVE_H
#define PV_BATCH_MODEL_SIEVE_H

#include "runtime/batch/model/build.h"

enum { PV_MOST_AXES = 24, PV_MOST_SIEVE_TESTS = 200 };

// The known values lie in low..high, which is empty if there are none.
typedef struct pv_interval {
    double low, high;
    bool gaps; // some values are unknown
} pv_interval;

// One that is {0} settles nothing.
typedef struct pv_sieve {
    double *axes[2][PV_MOST_AXES]; // by slot; each is by position, and NaN where unknown
    size_t axis_count[2];
    struct pv_sieve_test {
        uint8_t kind, left, right;
        uint8_t first[2], count; // its axes
        bool negated;
        double number;
    } tests[PV_MOST_SIEVE_TESTS];
    size_t test_count;
    uint8_t root;
} pv_sieve;

// A search that joins sets gives every `a` label 0 and every `b` label 1. False when memory runs
// out.
bool pv_sieve_plan(pv_sieve *sieve, const pv_pair_search *search);
// Whether the condition surely holds for the row at position `a`, with any `b` in the box. That has
// a span for each axis of `b`.
bool pv_sieve_passes(const pv_sieve *sieve, size_t a, const pv_interval *box);

#endif
