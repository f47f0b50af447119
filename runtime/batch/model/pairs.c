// A k-d tree holds the rows as `b`. Each row then descends it as `a`, past the boxes that the sieve
// clears and those whose rows are all in its set already.
#include "runtime/batch/model/pairs.h"

#include <math.h>

#include "runtime/batch/model/sieve.h"
#include "runtime/batch/sets.h"

enum { LEAF_ROWS = 6, FEW_ROWS = 12, PAIRS_PER_ROW = 4 };

typedef struct box {
    uint32_t first, count; // in `order`
    uint32_t upper;        // the second half, or 0 for a leaf; the first half is the next box
    bool united;           // its rows are known to be in one set
    pv_span *spans;
} box;

typedef struct tree {
    const pv_layout *layout;
    pv_node_id condition;
    const uint32_t *rows;
    size_t count;
    const int32_t *labels;
    uint32_t *parents;
    pv_pair_list *pairs;
    pv_arena *arena;

    pv_sieve sieve;
    uint32_t *order;
    box *boxes;
    size_t box_count;
    uint32_t a;
    size_t wanted; // how many more broken pairs to list for `a`
} tree;

static void measure(const tree *t, const uint32_t *items, size_t count, pv_span *spans) {
    for (size_t axis = 0; axis < t->sieve.axis_count[1]; axis++) {
        pv_span span = {INFINITY, -INFINITY, false};
        for (size_t i = 0; i < count; i++) {
            double value = t->sieve.axes[1][axis][items[i]];
            span.low = value < span.low ? value : span.low;
            span.high = value > span.high ? value : span.high;
            span.gaps |= isnan(value);
        }
        spans[axis] = span;
    }
}

static double sort_key(const double *values, uint32_t item) {
    return isnan(values[item]) ? INFINITY : values[item];
}

static void swap(uint32_t *items, size_t i, size_t j) {
    uint32_t item = items[i];
    items[i] = items[j];
    items[j] = item;
}

// Orders the items about their median, and returns the nearest place between two different values.
static size_t cut_near_median(const double *values, uint32_t *items, size_t count) {
    size_t middle = count / 2, from = 0, to = count;
    for (size_t draw = count;;) {
        draw = draw * 6364136223846793005U + 1;
        double pivot = sort_key(values, items[from + (draw >> 33) % (to - from)]);
        size_t below = from, above = to;
        for (size_t i = from; i < above;) {
            double key = sort_key(values, items[i]);
            if (key < pivot) swap(items, i, below++);
            if (key > pivot) swap(items, i, --above);
            i += key <= pivot;
        }
        if (middle < below) {
            to = below;
        } else if (middle >= above) {
            from = above;
        } else {
            return below > 0 && (above == count || middle - below <= above - middle) ? below
                                                                                     : above;
        }
    }
}

static bool varies(pv_span span) {
    return span.gaps ? span.low <= span.high : span.low < span.high;
}

static bool grow(tree *t, uint32_t first, uint32_t count, size_t turn) {
    size_t axes = t->sieve.axis_count[1], index = t->box_count;
    pv_span *spans = PV_NEW(t->arena, pv_span, axes);
    if (!spans || !PV_PUSH(t->arena, t->boxes, t->box_count)) return false;
    t->boxes[index] = (box){.first = first, .count = count, .spans = spans};
    measure(t, t->order + first, count, spans);
    if (count <= LEAF_ROWS) return true;
    size_t tried = 0;
    while (tried < axes && !varies(spans[(turn + tried) % axes])) tried++;
    uint32_t cut = count / 2;
    if (tried < axes)
        cut = (uint32_t)cut_near_median(t->sieve.axes[1][(turn + tried) % axes], t->order + first,
                                        count);
    if (!grow(t, first, cut, turn + tried + 1)) return false;
    t->boxes[index].upper = (uint32_t)t->box_count;
    return grow(t, first + cut, count - cut, turn + tried + 1);
}

static bool together(const tree *t, uint32_t a, uint32_t b) {
    return t->parents && pv_sets_find(t->parents, a) == pv_sets_find(t->parents, b);
}

static void try_pair(tree *t, uint32_t b) {
    if (t->a == b || together(t, t->a, b)) return;
    pv_span point[PV_SIEVE_AXES];
    measure(t, &b, 1, point);
    if (pv_sieve_clears(&t->sieve, t->a, point)) return;
    pv_point at = {.rows = {t->rows[t->a], t->rows[b]}, .labels = {0, 1}};
    for (size_t slot = 0; t->labels && slot < 2; slot++)
        at.labels[slot] = t->labels[slot ? b : t->a];
    if (pv_evaluate_condition(t->layout->evaluator, t->condition, &at)) return;
    if (t->parents) {
        pv_sets_join(t->parents, t->a, b);
        return;
    }
    struct pv_pair *pair = PV_PUSH(t->arena, t->pairs->items, t->pairs->count);
    if (pair) *pair = (struct pv_pair){t->rows[t->a], t->rows[b]};
    t->wanted -= t->wanted > 0;
}

// `place` is where `a` stands in the order. Its own half goes first, so near pairs are met first.
static void descend(tree *t, size_t index, size_t place) {
    box *at = &t->boxes[index];
    const uint32_t *items = t->order + at->first;
    if (!t->wanted || (at->united && together(t, t->a, items[0]))) return;
    if (pv_sieve_clears(&t->sieve, t->a, at->spans)) return;
    if (at->upper) {
        const box *upper = &t->boxes[at->upper];
        bool upper_first = place >= upper->first;
        descend(t, upper_first ? at->upper : index + 1, place);
        descend(t, upper_first ? index + 1 : at->upper, place);
        at->united = at[1].united && upper->united && together(t, items[0], t->order[upper->first]);
        return;
    }
    for (size_t i = 0; i < at->count; i++) try_pair(t, items[i]);
    at->united = t->parents;
    for (size_t i = 1; i < at->count && at->united; i++)
        at->united = together(t, items[0], items[i]);
}

static bool search(tree *t) {
    if (t->count < 2) return true;
    t->order = pv_sets_new(t->arena, t->count);
    if (!t->order) return false;
    if (t->count > FEW_ROWS &&
        !pv_sieve_plan(&t->sieve, t->layout, t->condition, t->rows, t->count, t->labels, t->arena))
        return false;
    if (!grow(t, 0, (uint32_t)t->count, 0)) return false;
    for (size_t place = 0; place < t->count; place++) {
        t->a = t->order[place];
        t->wanted = t->count > FEW_ROWS ? PAIRS_PER_ROW : FEW_ROWS;
        descend(t, 0, place);
    }
    return !t->arena->failed;
}

bool pv_pairs_join(const pv_layout *layout, pv_node_id condition, const uint32_t *rows,
                   size_t count, uint32_t *parents, pv_arena *arena) {
    return search(&(tree){layout, condition, rows, count, .parents = parents, .arena = arena});
}

bool pv_pairs_find_broken(const pv_layout *layout, pv_node_id condition, const uint32_t *rows,
                          size_t count, const int32_t *labels, pv_pair_list *pairs,
                          pv_arena *arena) {
    return search(&(tree){layout, condition, rows, count, labels, .pairs = pairs, .arena = arena});
}
