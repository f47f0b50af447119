// Looks for a pair of rows that breaks a `for rows` statement, without trying every pair.
//
// Each value that the condition reads from one labelled row is a coordinate. Given a set of rows
// for `a` and one for `b`, interval arithmetic on their coordinates often shows that the condition
// holds for all their pairs: they are far apart, say, or all have one label. Otherwise the larger
// set is halved. Only small sets are tried pair by pair. Where the condition searches a table, the
// table's rows that may still match are whittled down along with the sets.
#include <math.h>

#include "runtime/base/names.h"
#include "runtime/batch/check/check.h"

enum { FEW_PAIRS = 9, MOST_ELEMENTS = 16, MOST_HALVINGS = 160, MOST_SEARCHES = 8 };

// The known values lie in low..high, which is empty when none is known. Conditions are 0 and 1.
typedef struct range {
    double low, high;
    bool unknown; // some values may be
    bool fixed;   // it is the same for every pair
} range;

static const range nothing = {INFINITY, -INFINITY, false, false};
static const range anything = {-INFINITY, INFINITY, true, false};

typedef struct coordinate {
    double *values; // by row; NaN where unknown
    bool reads_label;
} coordinate;

// Some of a group's rows, for one slot.
typedef struct set {
    uint32_t *rows;
    uint32_t count;
    uint32_t halvings, turn; // `turn` is the coordinate to halve it on next
    range *ranges;           // by coordinate
    struct set *halves;      // NULL until they are needed
} set;

// A node of the condition. Its arguments are earlier steps.
typedef struct step {
    pv_node_id node;
    enum { CONSTANT, COORDINATE, DISTANCE, CELL, SEARCH, OPERATION, OPAQUE } kind;
    uint32_t args[3];
    size_t slot;
    size_t first[2], count; // its coordinates, in each slot
    bool partial;           // a distance that has more numbers than coordinates
    double *cells;          // of a field, by row of its table
    size_t search;          // its place among the checker's
    range range;
} step;

// An `any` over a table that reads both rows.
typedef struct table_search {
    uint32_t *steps; // those that read its variable
    size_t step_count;
    uint32_t *rows; // of the table; those that may match come first
    size_t row_count;
} table_search;

struct pv_pair_checker {
    step *steps;
    size_t step_count;
    coordinate *coordinates[2];
    size_t coordinate_count[2];
    table_search searches[MOST_SEARCHES];
    size_t search_count;
    bool labels_wait; // the condition reads a distance, or searches a table
    uint32_t *sets[2];
    pv_arena set_arena; // for one group
};

typedef struct planner {
    pv_pair_checker *checker;
    const pv_trial *trial;
    pv_names planned; // nodes, numbered as their steps are
    pv_names texts;   // texts become numbers that are equal when they are
    bool failed;
} planner;

static double number_text(planner *p, pv_text text) {
    if (!text.data) return NAN;
    int32_t number = pv_names_add(&p->texts, text.data, text.size);
    p->failed |= number < 0;
    return number;
}

static double value_at(planner *p, pv_node_id node, const pv_point *at) {
    pv_evaluator *evaluator = p->trial->layout->evaluator;
    pv_type type = p->trial->layout->program->nodes[node].type;
    if (type == PV_TYPE_BOOL) return pv_evaluate_condition(evaluator, node, at);
    if (type == PV_TYPE_NUMBER) return pv_evaluate_number(evaluator, node, at);
    return number_text(p, pv_evaluate_text(evaluator, node, at));
}

// Shares `values` if it is given.
static double *add_coordinate(planner *p, size_t slot, double *values) {
    pv_pair_checker *checker = p->checker;
    pv_arena *arena = p->trial->arena;
    if (!values) values = PV_NEW(arena, double, p->trial->layout->rows);
    coordinate *added = PV_PUSH(arena, checker->coordinates[slot], checker->coordinate_count[slot]);
    if (!added) return NULL;
    return added->values = values;
}

static void plan_coordinate(planner *p, step *made) {
    made->kind = COORDINATE;
    made->first[made->slot] = p->checker->coordinate_count[made->slot];
    double *values = add_coordinate(p, made->slot, NULL);
    if (!values) return;
    p->checker->coordinates[made->slot][made->first[made->slot]].reads_label =
        p->trial->layout->program->nodes[made->node].reads &
        (PV_READS_LABEL | PV_READS_SECOND_LABEL);
    for (uint32_t row = 0; row < p->trial->layout->rows; row++) {
        pv_point at = pv_trial_point(p->trial, row, row);
        if (p->trial->labels[row] >= 0) values[row] = value_at(p, made->node, &at);
    }
}

static void plan_distance(planner *p, step *made, const pv_set *inputs) {
    const pv_layout *layout = p->trial->layout;
    made->kind = DISTANCE;
    p->checker->labels_wait = true;
    for (size_t slot = 0; slot < 2; slot++) made->first[slot] = p->checker->coordinate_count[slot];
    double *first = NULL;
    for (size_t member = 0; member < inputs->count; member++) {
        size_t input = (size_t)inputs->members[member];
        for (size_t element = 0; element < layout->program->inputs[input].width; element++) {
            made->partial = made->count == MOST_ELEMENTS;
            if (made->partial) break;
            double *values = add_coordinate(p, 0, NULL);
            if (!values || !add_coordinate(p, 1, values)) return;
            for (size_t row = 0; row < layout->rows; row++)
                values[row] = pv_column_element(&layout->table->columns[input], row, element);
            if (made->count++ == 0) first = values;
        }
    }
    // A number beyond the coordinates may be missing, and a row's distance to itself tells.
    for (uint32_t row = 0; made->partial && first && row < layout->rows; row++) {
        pv_point at = {.rows = {row, row}};
        if (p->trial->labels[row] >= 0 && isnan(value_at(p, made->node, &at))) first[row] = NAN;
    }
}

static range range_of(double value) {
    return isnan(value) ? (range){INFINITY, -INFINITY, true, true}
                        : (range){value, value, false, true};
}

static void plan_cells(planner *p, step *made, const pv_node *node) {
    const pv_program *program = p->trial->layout->program;
    const pv_lookup *table = &program->lookups[node->refs[0]];
    const pv_lookup_field *field = &table->fields[node->refs[1]];
    made->kind = CELL;
    made->cells = field->numbers;
    if (field->type == PV_TYPE_NUMBER) return;
    made->cells = PV_NEW(p->trial->arena, double, table->rows);
    for (size_t row = 0; made->cells && row < table->rows; row++)
        made->cells[row] =
            number_text(p, field->strings[row] == PV_NONE ? (pv_text){0}
                                                          : program->strings[field->strings[row]]);
}

// Lists the steps below this one that read the search's variable, arguments first. False if one
// reads another variable.
static bool list_steps(planner *p, table_search *search, uint32_t index, const pv_node *any) {
    const step *at = &p->checker->steps[index];
    const pv_node *node = &p->trial->layout->program->nodes[at->node];
    if (!node->variables) return true;
    if (node->variables != 1U << any->refs[0] || search->step_count > 100 ||
        (at->kind == CELL && node->refs[0] != any->refs[1]))
        return false;
    for (size_t arg = 0; at->kind == OPERATION && arg < pv_ops[node->op].arity; arg++)
        if (!list_steps(p, search, at->args[arg], any)) return false;
    uint32_t *added = PV_PUSH(p->trial->arena, search->steps, search->step_count);
    if (added) *added = index;
    return added;
}

static void plan_search(planner *p, step *made, const pv_node *node) {
    pv_pair_checker *checker = p->checker;
    table_search search = {.row_count = p->trial->layout->program->lookups[node->refs[1]].rows};
    if (p->failed || checker->search_count == MOST_SEARCHES ||
        !list_steps(p, &search, made->args[0], node))
        return;
    search.rows = PV_NEW(p->trial->arena, uint32_t, search.row_count);
    for (uint32_t row = 0; search.rows && row < search.row_count; row++) search.rows[row] = row;
    made->kind = SEARCH;
    checker->labels_wait = true;
    checker->searches[made->search = checker->search_count++] = search;
}

static uint32_t plan(planner *p, pv_node_id id) {
    int32_t known = pv_names_find(&p->planned, &id, sizeof id);
    if (known >= 0 || p->failed) return known < 0 ? 0 : (uint32_t)known;
    const pv_program *program = p->trial->layout->program;
    const pv_node *node = &program->nodes[id];
    bool reads_a = node->reads & (PV_READS_ROW | PV_READS_LABEL);
    bool reads_b = node->reads & (PV_READS_SECOND_ROW | PV_READS_SECOND_LABEL);
    bool has_value = !node->variables && node->type != PV_TYPE_LIST;
    step made = {.node = id, .kind = OPERATION, .slot = reads_b, .range = anything};
    if (!node->reads) {
        made.kind = CONSTANT;
        made.range.fixed = true;
        if (has_value) made.range = range_of(value_at(p, id, &(pv_point){0}));
        if (node->op == PV_OP_FIELD && node->type != PV_TYPE_LIST &&
            program->nodes[node->args[0]].op == PV_OP_ROW)
            plan_cells(p, &made, node);
    } else if (has_value && reads_a != reads_b) {
        plan_coordinate(p, &made);
    } else if (node->op == PV_OP_ROW_DISTANCE) {
        plan_distance(p, &made, &program->sets[node->refs[0]]);
    } else if (pv_ops[node->op].arity == 0) {
        made.kind = OPAQUE;
    } else {
        for (size_t arg = 0; arg < pv_ops[node->op].arity; arg++)
            made.args[arg] = plan(p, node->args[arg]);
        if (node->op == PV_OP_ANY_ROW && has_value) plan_search(p, &made, node);
    }
    step *added = PV_PUSH(p->trial->arena, p->checker->steps, p->checker->step_count);
    int32_t number = pv_names_add(&p->planned, &id, sizeof id);
    p->failed |= p->trial->arena->failed || number < 0;
    if (p->failed) return 0;
    *added = made;
    return (uint32_t)number;
}

pv_pair_checker *pv_pair_checker_new(const pv_trial *trial) {
    pv_pair_checker *checker = PV_NEW(trial->arena, pv_pair_checker, 1);
    if (!checker) return NULL;
    planner p = {.checker = checker, .trial = trial};
    plan(&p, trial->statement->condition);
    for (size_t slot = 0; slot < 2; slot++)
        checker->sets[slot] = PV_NEW(trial->arena, uint32_t, trial->layout->rows);
    pv_names_free(&p.planned);
    pv_names_free(&p.texts);
    trial->arena->failed |= p.failed;
    return trial->arena->failed ? NULL : checker;
}

static range truth(bool surely, bool possibly) {
    return (range){surely, possibly, false, false};
}

// Rounding keeps order, so the ends of a result come from the ends of its arguments.
static range number_between(double low, double high, bool unknown) {
    return isfinite(low) && isfinite(high) ? (range){low, high, unknown, false} : anything;
}

static range product_of(range a, range b) {
    double ends[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    if (!isfinite(ends[0] + ends[1] + ends[2] + ends[3])) return anything;
    return number_between(fmin(fmin(ends[0], ends[1]), fmin(ends[2], ends[3])),
                          fmax(fmax(ends[0], ends[1]), fmax(ends[2], ends[3])),
                          a.unknown || b.unknown);
}

static range operate(pv_op op, range a, range b, range c) {
    bool known = !a.unknown && !b.unknown;
    bool apart = a.high < b.low || b.high < a.low;
    bool one_value = a.low == a.high && b.low == b.high && a.low == b.low;
    switch (op) {
    case PV_OP_NOT: return truth(a.high <= 0, a.low <= 0);
    case PV_OP_AND: return truth(a.low > 0 && b.low > 0, a.high > 0 && b.high > 0);
    case PV_OP_OR: return truth(a.low > 0 || b.low > 0, a.high > 0 || b.high > 0);
    case PV_OP_KNOWN: return truth(!a.unknown, a.low <= a.high);
    case PV_OP_LESS: return truth(known && a.high < b.low, a.low < b.high);
    case PV_OP_AT_MOST: return truth(known && a.high <= b.low, a.low <= b.high);
    case PV_OP_EQUAL:
    case PV_OP_TEXT_EQUAL: return truth(known && one_value, !apart);
    case PV_OP_UNEQUAL: return truth(known && apart, !one_value);
    case PV_OP_ADD: return number_between(a.low + b.low, a.high + b.high, !known);
    case PV_OP_SUBTRACT: return number_between(a.low - b.high, a.high - b.low, !known);
    case PV_OP_MULTIPLY: return product_of(a, b);
    case PV_OP_SELECT:
        if (a.low > 0 || a.high <= 0) return a.low > 0 ? b : c;
        return number_between(fmin(b.low, c.low), fmax(b.high, c.high), b.unknown || c.unknown);
    case PV_OP_NEGATE: return number_between(-a.high, -a.low, a.unknown);
    case PV_OP_ABS:
        return number_between(fmax(0, fmax(a.low, -a.high)), fmax(-a.low, a.high), a.unknown);
    default: return anything;
    }
}

static double larger(double a, double b) {
    return a > b ? a : b;
}

static range distance_range(set *const sets[2], const step *at) {
    double near = 0, far = 0;
    bool unknown = false;
    for (size_t i = 0; i < at->count; i++) {
        range a = sets[0]->ranges[at->first[0] + i];
        range b = sets[1]->ranges[at->first[1] + i];
        double least = larger(0, larger(a.low - b.high, b.low - a.high));
        double most = larger(a.high - b.low, b.high - a.low);
        near += least * least;
        far += most * most;
        unknown |= a.unknown || b.unknown;
    }
    // The evaluator may round differently.
    range found = number_between(sqrt(near) * (1 - 1e-12), sqrt(far) * (1 + 1e-12), unknown);
    if (at->partial) found.high = INFINITY;
    return found;
}

static range operation_range(const pv_pair_checker *checker, const pv_trial *trial, const step *at,
                             const pv_point *sample) {
    const pv_node *node = &trial->layout->program->nodes[at->node];
    bool fixed = true;
    for (size_t arg = 0; arg < pv_ops[node->op].arity; arg++)
        fixed &= checker->steps[at->args[arg]].range.fixed;
    if (fixed && !node->variables && node->type == PV_TYPE_BOOL)
        return range_of(pv_evaluate_condition(trial->layout->evaluator, at->node, sample));
    if (fixed && !node->variables && node->type == PV_TYPE_NUMBER)
        return range_of(pv_evaluate_number(trial->layout->evaluator, at->node, sample));
    range found = operate(node->op, checker->steps[at->args[0]].range,
                          checker->steps[at->args[1]].range, checker->steps[at->args[2]].range);
    found.fixed = fixed;
    return found;
}

// Of the first `count` rows of the table, puts first those that may match, and returns how many.
static size_t whittle(pv_pair_checker *checker, const pv_trial *trial, const step *any,
                      size_t count) {
    const table_search *search = &checker->searches[any->search];
    step *steps = checker->steps;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = search->rows[i];
        for (size_t k = 0; k < search->step_count; k++) {
            step *at = &steps[search->steps[k]];
            if (at->kind == CELL) at->range = range_of(at->cells[row]);
            if (at->kind == OPERATION)
                at->range =
                    operate(trial->layout->program->nodes[at->node].op, steps[at->args[0]].range,
                            steps[at->args[1]].range, steps[at->args[2]].range);
        }
        if (steps[any->args[0]].range.high <= 0) continue;
        search->rows[i] = search->rows[kept];
        search->rows[kept++] = row;
    }
    // A later search may share these steps.
    for (size_t k = 0; k < search->step_count; k++)
        if (steps[search->steps[k]].kind != CONSTANT) steps[search->steps[k]].range = anything;
    return kept;
}

// `matches` has, for each search, how many of its table's rows may match.
static bool surely_holds(pv_pair_checker *checker, const pv_trial *trial, set *const sets[2],
                         size_t *matches) {
    pv_point sample = pv_trial_point(trial, sets[0]->rows[0], sets[1]->rows[0]);
    for (step *at = checker->steps; at < checker->steps + checker->step_count; at++) {
        if (at->kind == COORDINATE) at->range = sets[at->slot]->ranges[at->first[at->slot]];
        if (at->kind == DISTANCE) at->range = distance_range(sets, at);
        if (at->kind == OPERATION) at->range = operation_range(checker, trial, at, &sample);
        if (at->kind != SEARCH) continue;
        size_t *count = &matches[at->search];
        if (*count <= (size_t)sets[0]->count * sets[1]->count)
            *count = whittle(checker, trial, at, *count);
        at->range = truth(false, *count > 0);
    }
    return checker->steps[checker->step_count - 1].range.low > 0;
}

static bool make_set(pv_pair_checker *checker, size_t slot, set *made) {
    made->ranges = PV_NEW(&checker->set_arena, range, checker->coordinate_count[slot]);
    for (size_t index = 0; made->ranges && index < checker->coordinate_count[slot]; index++) {
        const double *values = checker->coordinates[slot][index].values;
        range found = nothing;
        for (size_t i = 0; i < made->count; i++) {
            double value = values[made->rows[i]];
            found.low = value < found.low ? value : found.low;
            found.high = value > found.high ? value : found.high;
            found.unknown |= isnan(value);
        }
        found.fixed = found.unknown ? found.low > found.high : found.low == found.high;
        made->ranges[index] = found;
    }
    return made->ranges;
}

// The next coordinate that varies, or PV_NONE. Labels wait, since rows that lie far apart are
// cleared whatever their labels are.
static uint32_t choose_axis(const pv_pair_checker *checker, size_t slot, const set *whole) {
    uint32_t axes = (uint32_t)checker->coordinate_count[slot], waiting = PV_NONE;
    for (uint32_t tried = 0; tried < axes; tried++) {
        uint32_t axis = (whole->turn + tried) % axes;
        if (whole->ranges[axis].fixed) continue;
        if (!checker->labels_wait || !checker->coordinates[slot][axis].reads_label) return axis;
        waiting = axis;
    }
    return waiting;
}

// Splits off the unknowns of a coordinate, or else its lower values. A set is halved only once.
static bool halve(pv_pair_checker *checker, size_t slot, set *whole) {
    if (whole->halves) return true;
    uint32_t axis = choose_axis(checker, slot, whole);
    if (axis == PV_NONE || whole->halvings == MOST_HALVINGS) return false;
    range spread = whole->ranges[axis];
    double middle = spread.low / 2 + spread.high / 2;
    if (middle >= spread.high || middle < spread.low) middle = spread.low;
    if (spread.unknown) middle = INFINITY;
    uint32_t below = 0;
    for (size_t i = 0; i < whole->count; i++) {
        uint32_t row = whole->rows[i];
        if (!(checker->coordinates[slot][axis].values[row] <= middle)) continue;
        whole->rows[i] = whole->rows[below];
        whole->rows[below++] = row;
    }
    set *halves = PV_NEW(&checker->set_arena, set, 2);
    if (!halves) return false;
    halves[0] = (set){whole->rows, below, whole->halvings + 1, .turn = axis + 1};
    halves[1] = halves[0];
    halves[1].rows += below;
    halves[1].count = whole->count - below;
    if (make_set(checker, slot, halves) && make_set(checker, slot, halves + 1))
        whole->halves = halves;
    return whole->halves;
}

static bool try_each_pair(const pv_trial *trial, set *const sets[2], uint32_t pair[2]) {
    for (size_t i = 0; i < sets[0]->count; i++) {
        for (size_t j = 0; j < sets[1]->count; j++) {
            pair[0] = sets[0]->rows[i];
            pair[1] = sets[1]->rows[j];
            if (pair[0] != pair[1] && !pv_trial_holds(trial, pair[0], pair[1])) return true;
        }
    }
    return false;
}

static bool search(pv_pair_checker *checker, const pv_trial *trial, set *const sets[2],
                   const size_t *matched, uint32_t pair[2]) {
    size_t matches[MOST_SEARCHES];
    for (size_t i = 0; i < checker->search_count; i++)
        matches[i] = matched ? matched[i] : checker->searches[i].row_count;
    if (checker->set_arena.failed || surely_holds(checker, trial, sets, matches)) return false;
    if ((size_t)sets[0]->count * sets[1]->count <= FEW_PAIRS)
        return try_each_pair(trial, sets, pair);
    size_t slot = sets[1]->count > sets[0]->count;
    if (!halve(checker, slot, sets[slot])) {
        slot = !slot;
        if (!halve(checker, slot, sets[slot])) return try_each_pair(trial, sets, pair);
    }
    for (size_t half = 0; half < 2; half++) {
        set *next[2] = {sets[0], sets[1]};
        next[slot] = &sets[slot]->halves[half];
        if (search(checker, trial, next, matches, pair)) return true;
    }
    return false;
}

bool pv_pair_find_broken(pv_pair_checker *checker, const pv_trial *trial, uint32_t pair[2]) {
    set all[2];
    for (size_t slot = 0; slot < 2; slot++) {
        all[slot] = (set){.rows = checker->sets[slot], .count = (uint32_t)trial->count};
        for (size_t i = 0; i < trial->count; i++) all[slot].rows[i] = trial->rows[i];
        make_set(checker, slot, &all[slot]);
    }
    bool found = search(checker, trial, (set *[]){&all[0], &all[1]}, NULL, pair);
    trial->why->failed |= checker->set_arena.failed;
    pv_arena_free(&checker->set_arena);
    return found;
}
