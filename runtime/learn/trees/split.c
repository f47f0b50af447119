// Every kind of split is a scan along bins in some order: a number's own, with its gaps at either
// end, or a category's by their steps (Fisher, 1958).
//
// The split is not the best, but is drawn with odds of exp(gain / temperature), by adding Gumbel
// jitter. Where the rows show a threshold clearly it is found. Where they do not, the trees scatter
// their cuts, and their sum is smooth.
#include "runtime/learn/trees/split.h"

#include <string.h>

#include "runtime/base/mask.h"
#include "runtime/base/random.h"

#define COLUMN_SHARE 0.5 // that a leaf tries, as in Breiman's forests
// Sorting a category finds a gain in noise too: this much of the noise for each value.
#define SORTING_COST 0.6F

typedef struct search {
    const pv_growth *growth;
    const pv_leaf *leaf;
    pv_bin_scan scan;
    float unsplit; // the leaf's own worth
    double share;  // of the columns, that it tries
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

static bool is_unordered(const pv_binned_column *column) {
    return column->bin_of_code && !column->direction;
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
        worths[i] = weight > growth->least && weight < most ? 0 : -INFINITY;
        for (size_t k = 0; k < growth->outputs && isfinite(worths[i]); k++)
            worths[i] += steps_of(growth, self->leaf, left, k, direction, steps);
    }
}

// Tries each run of bins from the start of `order` as the left side.
static void try_order(search *self, size_t column, const int32_t *slots, const uint8_t *order,
                      size_t count, int direction, float cost) {
    const pv_growth *growth = self->growth;
    float worths[PV_COLUMN_BINS + PV_GROWTH_PAD], merits[PV_COLUMN_BINS + PV_GROWTH_PAD];
    if (growth->bins->ordered)
        scan_in_order(self, slots, order, count, direction, worths);
    else
        growth->kernels->scan(&self->scan, slots, order, count, worths);
    for (size_t i = 0; i < PV_GROWTH_PAD; i++) worths[count + i] = -INFINITY;
    size_t start = pv_random_below(&(pv_random){~self->leaf->seed + column}, PV_JITTER_STARTS);
    float temperature = growth->temperature, unsplit = self->unsplit + cost;
    float top = growth->kernels->jitter(worths, count, unsplit, growth->jitter + start, temperature,
                                        merits);
    if (top == -INFINITY) return;
    // A column's cuts share its chance, so that it is not favoured for having many.
    float merit = top - temperature * logf((float)count);
    if (self->best->gain > 0 && merit <= self->best->merit) return;
    size_t last = 0;
    while (merits[last] != top) last++;
    *self->best = (pv_split){worths[last] - unsplit, merit, (uint32_t)column, {0}};
    memset(self->best->right, 0xff, sizeof self->best->right);
    for (size_t i = 0; i <= last; i++) pv_mask_clear(self->best->right, order[i]);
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
    try_order(self, column, slots, order, count - 1, 0,
              SORTING_COST * fmaxf(filled - 2, 0) * growth->noise);
}

// `rising` lists the bins to cut after, but for the gap's.
static void try_column(search *self, size_t index, const uint8_t *rising, size_t count) {
    const pv_growth *growth = self->growth;
    const pv_binned_column *column = &growth->bins->columns[index];
    size_t lanes = 2 * growth->stride, gap = column->count - 1;
    const int32_t *slots = self->leaf->histogram + growth->bins->first_slots[index] * lanes;
    if (is_unordered(column)) {
        if (gap) try_category(self, index, slots, column->count);
        return;
    }
    try_order(self, index, slots, rising, count, column->direction, 0);
    if (count < 2 || weight_of(growth, slots + gap * lanes) == 0) return;
    uint8_t order[PV_COLUMN_BINS] = {(uint8_t)gap};
    memcpy(order + 1, rising, count);
    try_order(self, index, slots, order, count, column->direction, 0);
}

static void try_word(search *self, size_t column) {
    const pv_growth *growth = self->growth;
    const int32_t *sums =
        self->leaf->histogram + pv_binned_slot(growth->bins, column) * 2 * growth->stride;
    if (weight_of(growth, sums) > growth->least)
        try_order(self, column, sums, &(uint8_t){0}, 1, 0, 0);
}

static search search_of(const pv_growth *growth, const pv_leaf *leaf, int32_t *room,
                        pv_split *best) {
    const pv_binned *bins = growth->bins;
    search self = {growth,
                   leaf,
                   {growth->stride, leaf->sums, room, growth->l2, growth->least},
                   .share = COLUMN_SHARE + 1 / (double)(bins->width + bins->word_count),
                   .best = best};
    for (size_t k = 0; k < growth->outputs; k++) {
        float hessian = (float)leaf->sums[k] + growth->l2;
        float gradient = (float)leaf->sums[growth->stride + k];
        float step = bins->ordered ? pv_leaf_step(leaf, k, hessian, gradient) : -gradient / hessian;
        self.unsplit += worth_of(step, hessian, gradient);
    }
    return self;
}

static bool is_tried(const search *self, size_t column) {
    return pv_random_uniform(&(pv_random){self->leaf->seed + column}) <= self->share;
}

void pv_split_find(const pv_growth *growth, const pv_leaf *leaf, size_t first, size_t end,
                   int32_t *room, pv_split *best) {
    search self = search_of(growth, leaf, room, best);
    uint8_t rising[PV_COLUMN_BINS];
    for (size_t bin = 0; bin < PV_COLUMN_BINS; bin++) rising[bin] = (uint8_t)bin;
    for (size_t i = first; i < end; i++) {
        if (!is_tried(&self, i)) continue;
        if (i < growth->bins->width)
            try_column(&self, i, rising, growth->bins->columns[i].count - 1);
        else
            try_word(&self, i);
    }
}

// Only the filled bins have been given a side. The cut goes anywhere among the empty ones between.
static void place_cut(const search *self, const uint8_t *filled, size_t count, size_t gap) {
    uint32_t *right = self->best->right;
    size_t left = 0;
    while (left < count && !pv_mask_has(right, filled[left])) left++;
    if (!left) return;
    uint32_t room = (uint32_t)(left < count ? filled[left] : gap) - filled[left - 1];
    size_t last = filled[left - 1] + pv_random_below(&(pv_random){-self->leaf->seed}, room);
    for (size_t bin = 0; bin <= last; bin++) pv_mask_clear(right, bin);
}

static void try_column_by_rows(search *self, const pv_leaf_rows *rows, size_t index) {
    const pv_binned *bins = self->growth->bins;
    size_t lanes = 2 * self->growth->stride, gap = bins->columns[index].count - 1, count = 0;
    int32_t *slots = self->leaf->histogram + bins->first_slots[index] * lanes;
    uint32_t met[PV_COLUMN_BINS / 32] = {0};
    self->growth->kernels->tally_column(bins->by_column + index * bins->rows, rows->slopes,
                                        self->growth->stride, rows->rows, rows->count, slots, met);
    uint8_t filled[PV_COLUMN_BINS];
    PV_EACH_LABEL (bin, met, PV_COUNT(met)) filled[count++] = (uint8_t)bin;
    size_t known = count - pv_mask_has(met, gap);
    if (count > 1) try_column(self, index, filled, known);
    if (self->best->gain > 0 && self->best->column == index && !is_unordered(&bins->columns[index]))
        place_cut(self, filled, known, gap);
    self->growth->kernels->clear(slots, self->growth->stride, filled, count);
}

static void try_words_by_rows(search *self, const pv_leaf_rows *rows) {
    const pv_binned *bins = self->growth->bins;
    size_t lanes = 2 * self->growth->stride;
    for (int tallied = 0; tallied < 2; tallied++) {
        for (const uint32_t *row = rows->rows; row < rows->rows + rows->count; row++) {
            for (size_t at = bins->starts[*row]; at < bins->starts[*row + 1]; at++) {
                size_t column = bins->width + bins->entries[at] - bins->first_slots[bins->width];
                int32_t *sums = self->leaf->histogram + bins->entries[at] * lanes;
                if (!is_tried(self, column)) continue;
                if (tallied) {
                    try_word(self, column);
                    memset(sums, 0, lanes * sizeof *sums);
                } else {
                    self->growth->kernels->add(sums, rows->slopes + *row * lanes, lanes);
                }
            }
        }
    }
}

void pv_split_find_by_rows(const pv_growth *growth, const pv_leaf *leaf, const pv_leaf_rows *rows,
                           int32_t *room, pv_split *best, int32_t *right_sums) {
    const pv_binned *bins = growth->bins;
    size_t lanes = 2 * growth->stride;
    if (weight_of(growth, leaf->sums) <= 2 * growth->least) return;
    search self = search_of(growth, leaf, room, best);
    for (size_t i = 0; i < bins->width; i++)
        if (is_tried(&self, i)) try_column_by_rows(&self, rows, i);
    if (bins->starts) try_words_by_rows(&self, rows);
    if (best->gain == 0) return;
    memset(right_sums, 0, lanes * sizeof *right_sums);
    for (const uint32_t *row = rows->rows; row < rows->rows + rows->count; row++)
        if (pv_mask_has(best->right, pv_binned_at(bins, *row, best->column)))
            growth->kernels->add(right_sums, rows->slopes + *row * lanes, lanes);
}

void pv_split_sums(const pv_growth *growth, const pv_leaf *leaf, const pv_split *split,
                   int32_t *sums) {
    const pv_binned *bins = growth->bins;
    size_t lanes = 2 * growth->stride;
    if (split->column >= bins->width) {
        size_t slot = pv_binned_slot(bins, split->column);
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
