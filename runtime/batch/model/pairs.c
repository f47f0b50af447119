// Finds the pairs of rows that break a condition. A k-d tree holds the rows as `b`. Each row then
// descends it as `a`, past the boxes that a sieve clears and those whose rows are all in its set.
#include <math.h>

#include "runtime/batch/model/sieve.h"
#include "runtime/batch/sets.h"

enum { LEAF_ROWS = 6, FEW_ROWS = 12, PAIRS_PER_ROW = 4 };

typedef struct box {
    uint32_t first, count; // in `order`
    uint32_t upper;        // the second half, or 0 for a leaf; the first half is the next box
    bool united;           // its rows are known to be in one set
    pv_interval *spans;
} box;

typedef struct tree {
    pv_pair_search *search;
    pv_sieve sieve;
    uint32_t *order;
    box *boxes;
    size_t box_count;
    uint32_t a;
    size_t wanted; // how many more broken pairs to list for `a`
} tree;

static void measure(const tree *t, const uint32_t *items, size_t count, pv_interval *spans) {
    for (size_t axis = 0; axis < t->sieve.axis_count[1]; axis++) {
        pv_interval found = {INFINITY, -INFINITY, false};
        for (size_t i = 0; i < count; i++) {
            double value = t->sieve.axes[1][axis][items[i]];
            found.low = value < found.low ? value : found.low;
            found.high = value > found.high ? value : found.high;
            found.gaps |= isnan(value);
        }
        spans[axis] = found;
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

static bool varies(pv_interval values) {
    return values.gaps ? values.low <= values.high : values.low < values.high;
}

static bool grow(tree *t, uint32_t first, uint32_t count, size_t turn) {
    size_t axes = t->sieve.axis_count[1], index = t->box_count;
    pv_interval *spans = PV_NEW(t->search->arena, pv_interval, axes);
    if (!spans || !PV_PUSH(t->search->arena, t->boxes, t->box_count)) return false;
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

static bool together(const pv_pair_search *search, uint32_t a, uint32_t b) {
    return search->parents && pv_sets_find(search->parents, a) == pv_sets_find(search->parents, b);
}

bool pv_pair_try(pv_pair_search *search, uint32_t a, uint32_t b) {
    if (a == b || search->stopped ||
        pv_request_excuses_pair(search->request, search->rows[a], search->rows[b]))
        return false;
    pv_point at = {.rows = {search->rows[a], search->rows[b]}, .labels = {0, 1}};
    for (size_t slot = 0; search->labels && slot < 2; slot++)
        at.labels[slot] = search->labels[slot ? b : a];
    if ((search->labels || search->parents) &&
        pv_evaluate_condition(search->layout->evaluator, search->condition, &at))
        return false;
    if (search->parents)
        pv_sets_join(search->parents, a, b);
    else
        search->stopped = !search->found(search->context, search->rows[a], search->rows[b]);
    return !search->parents;
}

static void try_pair(tree *t, uint32_t b) {
    if (together(t->search, t->a, b)) return;
    pv_interval point[PV_MOST_AXES];
    measure(t, &b, 1, point);
    if (!pv_sieve_passes(&t->sieve, t->a, point) && pv_pair_try(t->search, t->a, b))
        t->wanted -= t->wanted > 0;
}

// `place` is where `a` stands in the order. Its own half goes first, so near pairs are met first.
static void descend(tree *t, size_t index, size_t place) {
    box *at = &t->boxes[index];
    const uint32_t *items = t->order + at->first;
    if (!t->wanted || (at->united && together(t->search, t->a, items[0]))) return;
    if (pv_sieve_passes(&t->sieve, t->a, at->spans)) return;
    if (at->upper) {
        const box *upper = &t->boxes[at->upper];
        bool upper_first = place >= upper->first;
        descend(t, upper_first ? at->upper : index + 1, place);
        descend(t, upper_first ? index + 1 : at->upper, place);
        at->united =
            at[1].united && upper->united && together(t->search, items[0], t->order[upper->first]);
        return;
    }
    for (size_t i = 0; i < at->count; i++) try_pair(t, items[i]);
    at->united = t->search->parents;
    for (size_t i = 1; i < at->count && at->united; i++)
        at->united = together(t->search, items[0], items[i]);
}

void pv_pairs_search(pv_pair_search *search) {
    if (search->count < 2 || (search->count > FEW_ROWS && pv_pairs_from_tables(search))) return;
    tree t = {search, .order = pv_sets_new(search->arena, search->count)};
    search->arena->failed |=
        !t.order || (search->count > FEW_ROWS && !pv_sieve_plan(&t.sieve, search));
    if (search->arena->failed || !grow(&t, 0, (uint32_t)search->count, 0)) return;
    for (size_t place = 0; place < search->count && !search->stopped; place++) {
        t.a = t.order[place];
        t.wanted = search->labels && search->count > FEW_ROWS ? PAIRS_PER_ROW : SIZE_MAX;
        descend(&t, 0, place);
    }
}
