// A quick, one-sided test of a condition on pairs. Each row gives some numbers as `a` and some as
// `b`. From one `a`, and a box around many `b`, the sieve may show that all those pairs hold.
#ifndef PV_BATCH_MODEL_SIEVE_H
#define PV_BATCH_MODEL_SIEVE_H

#include "runtime/batch/layout.h"

enum { PV_SIEVE_AXES = 24, PV_SIEVE_TESTS = 64 };

// The known values lie in low..high, which is empty if there are none.
typedef struct pv_span {
    double low, high;
    bool gaps; // some values are unknown
} pv_span;

typedef struct pv_sieve {
    double *axes[2][PV_SIEVE_AXES]; // by slot; each is by position, and NaN where unknown
    size_t axis_count[2];
    struct pv_sieve_test {
        uint8_t kind, left, right;
        uint8_t first[2], count; // its axes
        bool negated;
        double number;
    } tests[PV_SIEVE_TESTS];
    size_t test_count;
    uint8_t root;
} pv_sieve;

// `labels` is by position in `rows`; NULL gives every `a` label 0 and every `b` label 1. False when
// memory runs out.
bool pv_sieve_plan(pv_sieve *sieve, const pv_layout *layout, pv_node_id condition,
                   const uint32_t *rows, size_t count, const int32_t *labels, pv_arena *arena);
// `box` has a span for each axis of `b`.
bool pv_sieve_clears(const pv_sieve *sieve, size_t a, const pv_span *box);

#endif
