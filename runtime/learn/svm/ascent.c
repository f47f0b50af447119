// Coordinate ascent on the dual, a row at a time.
#include <math.h>

#include "runtime/learn/svm/solver.h"

static double score_label(const pv_svm *s, const pv_tile *row, size_t label) {
    const double *weights = s->by_label + label * s->height, *sparse = weights + row->dense;
    double sum = sparse[row->sparse];
    if (row->dense) sum += s->kernels->dot(weights, row->numbers, row->dense);
    for (size_t at = row->starts[0]; at < row->starts[1]; at++)
        sum += sparse[row->indexes[at]] * (row->values ? row->values[at] : 1);
    return sum;
}

static void add_row(const pv_svm *s, const pv_tile *row, size_t label, double factor) {
    double *weights = s->by_label + label * s->height, *sparse = weights + row->dense;
    sparse[row->sparse] += factor;
    if (row->dense) s->kernels->add(factor, row->numbers, row->dense, weights);
    for (size_t at = row->starts[0]; at < row->starts[1]; at++)
        sparse[row->indexes[at]] += factor * (row->values ? row->values[at] : 1);
}

// The level above which the targets add up to `total`, by Michelot's method.
static double find_level(const double *targets, size_t count, double total) {
    double level = -INFINITY;
    for (size_t before = count + 1;;) {
        double sum = -total;
        size_t above = 0;
        for (size_t i = 0; i < count; i++) {
            sum += targets[i] > level ? targets[i] : 0;
            above += targets[i] > level;
        }
        if (above >= before || !above) return level;
        level = sum / (double)above;
        before = above;
    }
}

// Moves one row's shares to their best, and returns the row's gap as it was before.
static double move_row(pv_svm *s, pv_svm_mover *own) {
    const pv_examples *examples = s->examples;
    pv_tile row = pv_linear_tile(s->kernels, &examples->shape, &examples->features, own->row, 1,
                                 s->workspaces->numbers);
    pv_svm_share *shares = own->shares;
    double *targets = s->targets, top = -INFINITY, gap = 0;
    for (size_t i = 0; i < own->count; i++) {
        targets[i] = score_label(s, &row, shares[i].label) -
                     (shares[i].label == (uint32_t)examples->truth[own->row]);
        top = targets[i] > top ? targets[i] : top;
    }
    for (size_t i = 0; i < own->count; i++) {
        gap += shares[i].amount * (top - targets[i]);
        targets[i] = shares[i].amount - (top - targets[i]) * own->reach;
    }
    double level = find_level(targets, own->count, pv_svm_budget(s, own->row));
    for (size_t i = own->count; i-- > 0;) {
        double amount = targets[i] > level ? targets[i] - level : 0;
        if (amount != shares[i].amount) {
            add_row(s, &row, shares[i].label, (shares[i].amount - amount) * s->give);
            shares[i].amount = amount;
        } else if (amount == 0) {
            pv_svm_share settled = shares[i];
            shares[i] = shares[--own->count];
            shares[own->count] = settled;
        }
    }
    return gap;
}

// Rows come in random order, so on large data each would wait for memory.
static inline __attribute__((always_inline)) void fetch_ahead(const pv_svm *s, size_t place) {
    enum { AHEAD = 8 };
    if (place + AHEAD >= s->mover_count) return;
    const pv_features *features = &s->examples->features;
    const pv_svm_mover *far = &s->movers[place + AHEAD];
    size_t dense = s->examples->shape.dense;
    __builtin_prefetch(far->shares);
    __builtin_prefetch(features->dense + far->row * dense);
    __builtin_prefetch(features->dense + (far->row + 1) * dense);
    __builtin_prefetch(features->starts + far->row);
    __builtin_prefetch(s->examples->truth + far->row);
    __builtin_prefetch(features->indexes + features->starts[s->movers[place + AHEAD / 2].row]);
}

double pv_svm_ascend(pv_svm *s) {
    double gap = 0;
    size_t kept = 0;
    for (size_t left = s->mover_count; left > 1; left--) {
        size_t pick = pv_random_below(&s->random, (uint32_t)left);
        pv_svm_mover picked = s->movers[pick];
        s->movers[pick] = s->movers[left - 1];
        s->movers[left - 1] = picked;
    }
    for (size_t i = 0; i < s->mover_count; i++) {
        pv_svm_mover own = s->movers[i];
        fetch_ahead(s, i);
        gap += move_row(s, &own);
        if (own.count > 1) s->movers[kept++] = own;
    }
    s->mover_count = kept;
    return gap;
}
