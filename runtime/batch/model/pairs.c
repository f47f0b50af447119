// Finds the pairs of rows that break a condition. A k-d tree holds the rows as `b`. Each row then
// descends it as `a`, past the boxes that a sieve clears and those whose rows are all in its set.
//
// The sieve is the condition reduced to the comparisons that a box can settle. Whatever else the
// condition holds settles nothing, so the sieve errs only toward looking closer.
#include <math.h>
#include <string.h>

#include "runtime/base/names.h"
#include "runtime/batch/model/build.h"
#include "runtime/batch/sets.h"

enum { MOST_AXES = 24, MOST_TESTS = 200 };

// The known values lie in low..high, which is empty if there are none.
typedef struct span {
    double low, high;
    bool gaps; // some values are unknown
} span;

typedef struct pair_sieve {
    double *axes[2][MOST_AXES]; // by slot; each is by position, and NaN where unknown
    size_t axis_count[2];
    struct sieve_test {
        uint8_t kind, left, right;
        uint8_t first[2], count; // its axes
        bool negated;
        double number;
    } tests[MOST_TESTS];
    size_t test_count;
    uint8_t root;
} pair_sieve;

enum { MOST_COORDINATES = 12 };

typedef struct sieve_test test;

// Test 0 is UNSETTLED. Those from CONSTANT on are numbers.
enum { UNSETTLED, BOTH, EITHER, KNOWN, LESS, AT_MOST, EQUAL, UNEQUAL, FLAG };
enum { CONSTANT = FLAG + 1, AXIS, SUM, DIFFERENCE, PRODUCT, LESSER, MAGNITUDE, DISTANCE };

typedef struct planner {
    pair_sieve *sieve;
    const pv_layout *layout;
    const uint32_t *rows;
    size_t count;
    const int32_t *labels;
    bool any_labels; // the sieve must hold whatever they are
    pv_arena *arena;
    pv_names texts; // numbered, so that equal texts are equal numbers
    size_t steps;
    bool failed;
} planner;

static uint8_t add_test(planner *p, test made) {
    if (p->sieve->test_count == MOST_TESTS) return 0;
    p->sieve->tests[p->sieve->test_count] = made;
    return (uint8_t)p->sieve->test_count++;
}

static double value_of(planner *p, pv_node_id id, size_t position) {
    pv_evaluator *evaluator = p->layout->evaluator;
    pv_point at = {.rows = {p->rows[position], p->rows[position]}, .labels = {0, 1}};
    if (p->labels) at.labels[0] = at.labels[1] = p->labels[position];
    switch (p->layout->program->nodes[id].type) {
    case PV_TYPE_BOOL: return pv_evaluate_condition(evaluator, id, &at);
    case PV_TYPE_NUMBER: return pv_evaluate_number(evaluator, id, &at);
    default: break;
    }
    pv_text text = pv_evaluate_text(evaluator, id, &at);
    int32_t number = text.data ? pv_names_add(&p->texts, text.data, text.size) : 0;
    p->failed |= number < 0;
    return text.data ? (double)number : NAN;
}

static uint8_t plan_axis(planner *p, pv_node_id id, uint8_t slot) {
    pair_sieve *sieve = p->sieve;
    double *values = PV_NEW(p->arena, double, p->count);
    if (!values) return 0;
    for (size_t i = 0; i < p->count; i++) values[i] = value_of(p, id, i);
    size_t axis = 0, *count = &sieve->axis_count[slot];
    while (axis < *count && memcmp((const void *)sieve->axes[slot][axis], (const void *)values,
                                   p->count * sizeof *values) != 0)
        axis++;
    if (axis == MOST_AXES) return 0;
    if (axis == *count) sieve->axes[slot][(*count)++] = values;
    return add_test(p, (test){.kind = AXIS, .left = slot, .first = {(uint8_t)axis}});
}

// The first few coordinates bound a distance from below.
static uint8_t plan_distance(planner *p, pv_node_id id) {
    pair_sieve *sieve = p->sieve;
    const pv_program *program = p->layout->program;
    for (size_t known = 0; known < sieve->test_count; known++)
        if (sieve->tests[known].kind == DISTANCE && sieve->tests[known].number == id)
            return (uint8_t)known;
    test made = {.kind = DISTANCE,
                 .first = {(uint8_t)sieve->axis_count[0], (uint8_t)sieve->axis_count[1]},
                 .number = id};
    const pv_set *inputs = &program->sets[program->nodes[id].refs[0]];
    for (size_t member = 0; member < inputs->count; member++) {
        size_t input = (size_t)inputs->members[member];
        const pv_column *column = &p->layout->table->columns[input];
        for (size_t element = 0; element < program->inputs[input].width; element++) {
            if (made.count == MOST_COORDINATES || sieve->axis_count[0] == MOST_AXES ||
                sieve->axis_count[1] == MOST_AXES)
                break;
            double *values = PV_NEW(p->arena, double, p->count);
            if (!values) return 0;
            for (size_t i = 0; i < p->count; i++) {
                bool unknown = !made.count && isnan(value_of(p, id, i)); // from the row to itself
                values[i] = unknown ? NAN : pv_column_element(column, p->rows[i], element);
            }
            for (size_t slot = 0; slot < 2; slot++)
                sieve->axes[slot][sieve->axis_count[slot]++] = values;
            made.count++;
        }
    }
    return made.count ? add_test(p, made) : 0;
}

static bool reads_both(const pv_node *node) {
    return (node->reads & (PV_READS_ROW | PV_READS_LABEL)) &&
           (node->reads & (PV_READS_SECOND_ROW | PV_READS_SECOND_LABEL));
}

static uint8_t plan_number(planner *p, pv_node_id id) {
    const pv_node *node = &p->layout->program->nodes[id];
    if (node->type == PV_TYPE_LIST || ++p->steps > 1000) return 0;
    if (p->any_labels && pv_node_reads_label(p->layout->program, id)) return 0;
    if (!node->reads || (!p->labels && node->op == PV_OP_LABEL))
        return add_test(p, (test){.kind = CONSTANT, .number = value_of(p, id, 0)});
    if (!reads_both(node))
        return plan_axis(p, id, !(node->reads & (PV_READS_ROW | PV_READS_LABEL)));
    if (node->op == PV_OP_ROW_DISTANCE) return plan_distance(p, id);
    const pv_node *choice = &p->layout->program->nodes[node->args[0]];
    if (pv_node_is_slack(p->layout->program, node)) node = choice;
    static const uint8_t kinds[PV_OP_COUNT] = {[PV_OP_ADD] = SUM,
                                               [PV_OP_SUBTRACT] = DIFFERENCE,
                                               [PV_OP_MULTIPLY] = PRODUCT,
                                               [PV_OP_LESS] = LESSER,
                                               [PV_OP_ABS] = MAGNITUDE};
    test made = {.kind = kinds[node->op]};
    if (made.kind == UNSETTLED || (made.kind == LESSER && node != choice)) return 0;
    made.left = plan_number(p, node->args[0]);
    if (made.kind != MAGNITUDE) made.right = plan_number(p, node->args[1]);
    return add_test(p, made);
}

static uint8_t plan_condition(planner *p, pv_node_id id, bool negated) {
    const pv_node *node = &p->layout->program->nodes[id];
    if (++p->steps > 1000) return 0;
    test made = {.negated = negated};
    bool is_mixed = p->any_labels && pv_node_reads_label(p->layout->program, id);
    switch (reads_both(node) || is_mixed ? node->op : PV_OP_TRUE) {
    case PV_OP_TRUE:
        made.kind = FLAG;
        made.left = plan_number(p, id);
        return add_test(p, made);
    case PV_OP_NOT: return plan_condition(p, node->args[0], !negated);
    case PV_OP_AND:
    case PV_OP_OR:
        made.kind = (node->op == PV_OP_AND) != negated ? BOTH : EITHER;
        made.left = plan_condition(p, node->args[0], negated);
        made.right = plan_condition(p, node->args[1], negated);
        return add_test(p, made);
    case PV_OP_KNOWN: made.kind = KNOWN; break;
    case PV_OP_LESS: made.kind = LESS; break;
    case PV_OP_AT_MOST: made.kind = AT_MOST; break;
    case PV_OP_UNEQUAL: made.kind = UNEQUAL; break;
    case PV_OP_EQUAL:
    case PV_OP_TEXT_EQUAL: made.kind = EQUAL; break;
    default: return 0;
    }
    made.left = plan_number(p, node->args[0]);
    if (made.kind != KNOWN) made.right = plan_number(p, node->args[1]);
    return add_test(p, made);
}

// A search that joins sets gives every `a` label 0 and every `b` label 1.
static bool plan_sieve(pair_sieve *sieve, const pv_pair_search *search) {
    *sieve = (pair_sieve){.test_count = 1};
    planner p = {sieve,
                 search->layout,
                 search->rows,
                 search->count,
                 search->labels,
                 !search->labels && !search->parents,
                 .arena = search->arena};
    sieve->root = plan_condition(&p, search->condition, false);
    pv_names_free(&p.texts);
    return !p.failed && !p.arena->failed;
}

static span span_of(double value) {
    return isnan(value) ? (span){INFINITY, -INFINITY, true} : (span){value, value, false};
}

static span distance_span(const pair_sieve *sieve, const test *at, size_t a, const span *box) {
    double least = 0, most = 0;
    bool gaps = false;
    for (size_t i = 0; i < at->count; i++) {
        double from = sieve->axes[0][at->first[0] + i][a];
        const span *to = &box[at->first[1] + i];
        double below = to->low - from, above = from - to->high;
        double apart = below > 0 ? below : above > 0 ? above : 0;
        least += apart * apart;
        most += below * below + above * above;
        gaps |= to->gaps;
    }
    // The evaluator may round differently, and a distance that overflows is unknown.
    return (span){sqrt(least) * (1 - 1e-12), INFINITY, gaps || !(most < 1e300)};
}

static span number_span(const pair_sieve *sieve, uint8_t index, size_t a, const span *box) {
    static const span anything = {-INFINITY, INFINITY, true};
    const test *at = &sieve->tests[index];
    switch (at->kind) {
    case CONSTANT: return span_of(at->number);
    case AXIS: return at->left ? box[at->first[0]] : span_of(sieve->axes[0][at->first[0]][a]);
    case DISTANCE: return distance_span(sieve, at, a, box);
    case SUM:
    case DIFFERENCE:
    case PRODUCT:
    case LESSER: {
        span x = number_span(sieve, at->left, a, box), y = number_span(sieve, at->right, a, box);
        span found = {x.low - y.high, x.high - y.low, x.gaps || y.gaps};
        if (at->kind == SUM) found = (span){x.low + y.low, x.high + y.high, found.gaps};
        if (at->kind == PRODUCT) {
            if (x.low < 0 || y.low < 0) return anything;
            found = (span){x.low * y.low, x.high * y.high, found.gaps};
        }
        // Where the first is unknown, the second is taken.
        if (at->kind == LESSER)
            found = (span){fmin(x.low, y.low), x.gaps ? y.high : fmin(x.high, y.high), y.gaps};
        return isfinite(found.low) && isfinite(found.high) ? found : anything;
    }
    case MAGNITUDE: {
        span x = number_span(sieve, at->left, a, box);
        return (span){fmax(0, fmax(x.low, -x.high)), fmax(-x.low, x.high), x.gaps};
    }
    default: return anything;
    }
}

// A comparison is false on an unknown, so its negation needs only the known values.
static bool passes(const pair_sieve *sieve, uint8_t index, size_t a, const span *box) {
    const test *at = &sieve->tests[index];
    if (at->kind == UNSETTLED) return false;
    if (at->kind == BOTH || at->kind == EITHER) {
        bool first = passes(sieve, at->left, a, box);
        return first == (at->kind == EITHER) ? first : passes(sieve, at->right, a, box);
    }
    span x = number_span(sieve, at->left, a, box);
    if (at->kind == FLAG) return at->negated ? x.high <= 0 : x.low > 0;
    if (at->kind == KNOWN) return at->negated ? x.low > x.high : !x.gaps;
    span y = number_span(sieve, at->right, a, box);
    if (!at->negated && (x.gaps || y.gaps)) return false;
    if (at->kind == LESS) return at->negated ? x.low >= y.high : x.high < y.low;
    if (at->kind == AT_MOST) return at->negated ? x.low > y.high : x.high <= y.low;
    if ((at->kind == EQUAL) == at->negated) return x.high < y.low || y.high < x.low;
    return x.low == x.high && y.low == y.high && x.low == y.low;
}

enum { LEAF_ROWS = 6, FEW_ROWS = 12, PAIRS_PER_ROW = 4 };

typedef struct box {
    uint32_t first, count; // in `order`
    uint32_t upper;        // the second half, or 0 for a leaf; the first half is the next box
    bool united;           // its rows are known to be in one set
    span *spans;
} box;

typedef struct tree {
    pv_pair_search *search;
    pair_sieve sieve;
    uint32_t *order;
    box *boxes;
    size_t box_count;
    uint32_t a;
    size_t wanted; // how many more broken pairs to list for `a`
} tree;

static void measure(const tree *t, const uint32_t *items, size_t count, span *spans) {
    for (size_t axis = 0; axis < t->sieve.axis_count[1]; axis++) {
        span found = {INFINITY, -INFINITY, false};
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

static bool varies(span values) {
    return values.gaps ? values.low <= values.high : values.low < values.high;
}

static bool grow(tree *t, uint32_t first, uint32_t count, size_t turn) {
    size_t axes = t->sieve.axis_count[1], index = t->box_count;
    span *spans = PV_NEW(t->search->arena, span, axes);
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
        (pv_request_excuses(search->request, search->rows[a]) &&
         pv_request_excuses(search->request, search->rows[b])))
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
    span point[MOST_AXES];
    measure(t, &b, 1, point);
    if (!passes(&t->sieve, t->sieve.root, t->a, point) && pv_pair_try(t->search, t->a, b))
        t->wanted -= t->wanted > 0;
}

// `place` is where `a` stands in the order. Its own half goes first, so near pairs are met first.
static void descend(tree *t, size_t index, size_t place) {
    box *at = &t->boxes[index];
    const uint32_t *items = t->order + at->first;
    if (!t->wanted || (at->united && together(t->search, t->a, items[0]))) return;
    if (passes(&t->sieve, t->sieve.root, t->a, at->spans)) return;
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
        !t.order || (search->count > FEW_ROWS && !plan_sieve(&t.sieve, search));
    if (search->arena->failed || !grow(&t, 0, (uint32_t)search->count, 0)) return;
    for (size_t place = 0; place < search->count && !search->stopped; place++) {
        t.a = t.order[place];
        t.wanted = search->labels && search->count > FEW_ROWS ? PAIRS_PER_ROW : SIZE_MAX;
        descend(&t, 0, place);
    }
}
