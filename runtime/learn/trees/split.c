// Every kind of split is a scan along bins in some order: a number's own, with its gaps at either
// end, or a category's by their steps (Fisher, 1958).
#include "runtime/learn/trees/split.h"

#include <string.h>

#include "runtime/base/mask.h"
#include "runtime/base/random.h"

typedef struct search {
    const pv_growth *growth;
    const pv_leaf *leaf;
    pv_bin_scan scan;
    float unsplit; // the leaf's own worth
    pv_split *best;
} search;

// Twice what the step takes off the loss. `hessian` includes the penalty.
static float worth_of(float step, float hessian, float gradient) {
    return -step * (2 * gradient + hessian * step);
}

// Sides whose steps would go against the direction share one step. Returns their worth.
static float steps_of(const pv_growth *growth, const pv_leaf *leaf, const int32_t *left, size_t k,
                      int direction, float steps[2]) {
    size_t at = growth->stride + k;
    float hessians[] = {(float)left[k] + growth->l2, (float)(leaf->sums[k] - left[k]) + growth->l2};
    float gradients[] = {(float)left[at], (float)(leaf->sums[at] - left[at])};
    for (int side = 0; side < 2; side++)
        steps[side] = pv_leaf_step(leaf, k, hessians[side], gradients[side]);
    if ((steps[1] - steps[0]) * (float)direction < 0)
        steps[0] = steps[1] =
            pv_leaf_step(leaf, k, hessians[0] + hessians[1], (float)leaf->sums[at]);
    return worth_of(steps[0], hessians[0], gradients[0]) +
           worth_of(steps[1], hessians[1], gradients[1]);
}

static float weight_of(const pv_growth *growth, const int32_t *sums) {
    int64_t weight = 0;
    for (size_t k = 0; k < growth->outputs; k++) weight += sums[k];
    return (float)weight;
}

// As the kernel's scan, under the leaf's bounds.
static void scan_in_order(const search *self, const int32_t *slots, const uint8_t *order,
                          size_t count, int direction, float *worths) {
    const pv_growth *growth = self->growth;
    size_t lanes = 2 * growth->stride;
    int32_t *left = memset(self->scan.left, 0, lanes * sizeof *left);
    float most = weight_of(growth, self->leaf->sums) - growth->least, steps[2];
    for (size_t i = 0; i < count; i++) {
        growth->kernels->add(left, slots + order[i] * lanes, lanes);
        float weight = weight_of(growth, left);
        worths[i] = 0;
        for (size_t k = 0; k < growth->outputs && weight > growth->least && weight < most; k++)
            worths[i] += steps_of(growth, self->leaf, left, k, direction, steps);
    }
}

// Tries each run of bins from the start of `order` as the left side.
static void try_order(search *self, size_t column, const int32_t *slots, const uint8_t *order,
                      size_t count, int direction, float cost) {
    float worths[PV_COLUMN_BINS + PV_GROWTH_PAD];
    if (self->growth->bins->ordered)
        scan_in_order(self, slots, order, count, direction, worths);
    else
        self->growth->kernels->scan(&self->scan, slots, order, count, worths);
    float top = self->unsplit + cost + self->best->gain;
    size_t first = count;
    for (size_t i = 0; i < count; i++)
        if (__builtin_expect(worths[i] > top, 0)) top = worths[first = i];
    float gain = top - self->unsplit - cost;
    if (first == count || gain <= self->best->gain) return;
    size_t last = first; // Where bins are empty, it cuts midway between those that are not.
    while (last + 1 < count && worths[last + 1] == top) last++;
    *self->best = (pv_split){gain, (uint32_t)column, {0}};
    memset(self->best->right, 0xff, sizeof self->best->right);
    for (size_t i = 0; i <= (first + last) / 2; i++) pv_mask_clear(self->best->right, order[i]);
}

// Of several outputs, the one on which the bins differ most gives the order.
static void try_category(search *self, size_t column, const int32_t *slots, size_t count) {
    const pv_growth *growth = self->growth;
    size_t stride = growth->stride;
    float keys[2][PV_COLUMN_BINS], *best = keys[0], *trial = keys[1], widest = -1;
    for (size_t k = 0; k < growth->outputs; k++) {
        const int32_t *sums = self->leaf->sums + k;
        float mean = (float)sums[stride] / ((float)sums[0] + growth->l2), spread = 0;
        for (size_t bin = 0; bin < count; bin++) {
            sums = slots + 2 * stride * bin + k;
            float excess = (float)sums[stride] - mean * (float)sums[0];
            trial[bin] = excess / ((float)sums[0] + growth->l2);
            spread += trial[bin] * excess;
        }
        if (spread <= widest) continue;
        float *spare = best;
        best = trial, trial = spare, widest = spread;
    }
    uint8_t order[PV_COLUMN_BINS];
    float filled = 0;
    for (size_t bin = 0; bin < count; bin++) {
        size_t at = bin;
        for (; at && best[order[at - 1]] > best[bin]; at--) order[at] = order[at - 1];
        order[at] = (uint8_t)bin;
        filled += best[bin] != 0;
    }
    // Sorting finds a gain in noise too, in proportion to the values that it sorts.
    try_order(self, column, slots, order, count - 1, 0,
              0.25F * fmaxf(filled - 2, 0) * growth->unit);
}

static void try_column(search *self, size_t index, const uint8_t *ascending) {
    const pv_growth *growth = self->growth;
    const pv_binned_column *column = &growth->bins->columns[index];
    size_t lanes = 2 * growth->stride, gap = column->count - 1;
    const int32_t *slots = self->leaf->histogram + growth->bins->first_slots[index] * lanes;
    if (column->bin_of_code && !column->direction) {
        if (gap) try_category(self, index, slots, column->count);
        return;
    }
    try_order(self, index, slots, ascending, gap, column->direction, 0);
    if (gap < 2 || weight_of(growth, slots + gap * lanes) == 0) return;
    uint8_t order[PV_COLUMN_BINS] = {(uint8_t)gap};
    memcpy(order + 1, ascending, gap);
    try_order(self, index, slots, order, gap, column->direction, 0);
}

void pv_split_find(const pv_growth *growth, const pv_leaf *leaf, size_t first, size_t end,
                   int32_t *room, pv_split *best) {
    const pv_binned *bins = growth->bins;
    search self = {
        growth, leaf, {growth->stride, leaf->sums, room, growth->l2, growth->least}, 0, best};
    for (size_t k = 0; k < growth->outputs; k++) {
        float hessian = (float)leaf->sums[k] + growth->l2;
        float gradient = (float)leaf->sums[growth->stride + k];
        self.unsplit +=
            worth_of(bins->ordered ? pv_leaf_step(leaf, k, hessian, gradient) : -gradient / hessian,
                     hessian, gradient);
    }
    uint8_t ascending[PV_COLUMN_BINS];
    for (size_t bin = 0; bin < PV_COLUMN_BINS; bin++) ascending[bin] = (uint8_t)bin;
    // Each leaf tries a random share of the columns, as in Breiman's forests.
    double share = 0.4 + 1 / (double)(bins->width + bins->word_count);
    for (size_t i = first; i < end; i++) {
        if (pv_random_uniform(&(pv_random){leaf->seed + i}) > share) continue;
        if (i < bins->width) {
            try_column(&self, i, ascending);
            continue;
        }
        size_t slot = bins->first_slots[bins->width] + i - bins->width;
        const int32_t *sums = leaf->histogram + slot * 2 * growth->stride;
        if (weight_of(growth, sums) > growth->least) try_order(&self, i, sums, ascending, 1, 0, 0);
    }
}

void pv_split_sums(const pv_growth *growth, const pv_leaf *leaf, const pv_split *split,
                   int32_t *sums) {
    const pv_binned *bins = growth->bins;
    size_t lanes = 2 * growth->stride;
    if (split->column >= bins->width) {
        size_t slot = bins->first_slots[bins->width] + split->column - bins->width;
        memcpy(sums, leaf->histogram + slot * lanes, lanes * sizeof *sums);
        return;
    }
    const int32_t *slots = leaf->histogram + bins->first_slots[split->column] * lanes;
    memset(sums, 0, lanes * sizeof *sums);
    for (size_t bin = 0; bin < bins->columns[split->column].count; bin++)
        if (pv_mask_has(split->right, bin)) growth->kernels->add(sums, slots + bin * lanes, lanes);
}

void pv_split_bound(const pv_growth *growth, const pv_leaf *leaf, const pv_split *split,
                    pv_leaf *left, pv_leaf *right) {
    const pv_binned *bins = growth->bins;
    int direction = split->column < bins->width ? bins->columns[split->column].direction : 0;
    pv_leaf *lower = direction > 0 ? left : right, *upper = direction > 0 ? right : left;
    for (size_t k = 0; k < growth->outputs; k++) {
        left->low[k] = right->low[k] = leaf->low[k];
        left->high[k] = right->high[k] = leaf->high[k];
        if (!direction) continue;
        float steps[2];
        steps_of(growth, leaf, left->sums, k, direction, steps);
        lower->high[k] = upper->low[k] = (steps[0] + steps[1]) / 2;
    }
}
