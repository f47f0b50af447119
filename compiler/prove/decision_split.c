// The solver takes minutes over thousands of bounds on a few values, which is what a decision table
// is. So the goal is written as `and`, `or` and `not` over such bounds and over formulas that are
// left whole. As in a k-d tree, the range of the most used value is then cut at one of its bounds,
// and each half keeps only what that leaves undecided. The solver sees just the regions in which
// no bound is left and the goal is not yet false. For rows that tile the space, n rows take about
// n log n steps.
#include "compiler/prove/decision_split.h"

#include <math.h>

#include "runtime/base/job.h"
#include "runtime/base/memory.h"

enum { LEAST_ROWS = 24, MOST_TERMS = 1 << 23, MOST_MEMBERS = 256 };
enum { NO, YES }; // the first two terms

// Arguments come before their users.
typedef struct term {
    enum { CONSTANT, BOUND, FORMULA, NOT, AND, OR } kind;
    uint32_t a, b; // the arguments, or in `a` a bound or a formula
} term;

// A value that a table tests, or with no `value.term` whether one is known, as 0 or 1.
typedef struct axis {
    pv_symbolic value;
    double low, high; // in the region at hand
    size_t uses;
} axis;

typedef struct bound {
    uint32_t axis;
    double low, high;
} bound;

typedef struct splitter {
    pv_coder *coder;
    pv_arena arena;
    double deadline;
    pv_region_search *search;
    void *context;
    pv_random random;
    bool *tested[2]; // by side and node: whether some table's row reads it
    pv_names nodes, axis_keys, formulas_tried;
    uint32_t *node_terms;
    axis *axes;
    bound *bounds;
    pv_formula *formulas;
    pv_sat *verdicts; // of those tried
    size_t node_count, axis_count, bound_count, formula_count, verdict_count;
    term *terms; // the goal, and after it what is left of it in each region down to this one
    uint32_t *moved;
    size_t count, capacity, moved_capacity, steps;
    bool stopped;
} splitter;

static uint32_t add_term(splitter *self, term added) {
    self->stopped |= self->count == MOST_TERMS || self->arena.failed;
    if (!self->stopped && self->count == self->capacity &&
        !PV_RESERVE(self->terms, self->capacity, self->count + 1))
        self->stopped = self->arena.failed = true;
    if (self->stopped) return NO;
    self->terms[self->count] = added;
    return (uint32_t)self->count++;
}

static uint32_t join(splitter *self, term joint) {
    uint32_t decisive = joint.kind == OR;
    if (joint.kind == NOT) return joint.a <= YES ? !joint.a : add_term(self, joint);
    if (joint.a == decisive || joint.b == decisive) return decisive;
    if (joint.a <= YES || joint.a == joint.b) return joint.b;
    return joint.b <= YES ? joint.a : add_term(self, joint);
}

static uint32_t add_formula(splitter *self, pv_formula formula) {
    const pv_solver *solver = &self->coder->solver;
    if (formula == solver->yes || formula == solver->no) return formula == solver->yes;
    pv_formula *added = PV_PUSH(&self->arena, self->formulas, self->formula_count);
    if (added) *added = formula;
    return add_term(self, (term){FORMULA, (uint32_t)self->formula_count - 1, 0});
}

static double step_from(const axis *along, double number, double towards) {
    double next = nextafter(number, towards);
    return !along->value.whole ? next : towards > 0 ? ceil(next) : floor(next);
}

static uint32_t add_bound(splitter *self, pv_symbolic value, double low, double high) {
    const void *key[] = {value.known, value.term};
    int32_t number = pv_names_add(&self->axis_keys, key, sizeof key);
    self->arena.failed |= number < 0;
    if ((size_t)number == self->axis_count && PV_PUSH(&self->arena, self->axes, self->axis_count))
        self->axes[number] = (axis){value, value.low, value.high, 0};
    bound *added = PV_PUSH(&self->arena, self->bounds, self->bound_count);
    if (added)
        *added = (bound){(uint32_t)number, value.whole ? ceil(low) : low,
                         value.whole ? floor(high) : high};
    if (added && added->low > added->high) return NO;
    return add_term(self, (term){BOUND, (uint32_t)self->bound_count - 1, 0});
}

static uint32_t add_known(splitter *self, pv_formula known) {
    const pv_solver *solver = &self->coder->solver;
    if (known == solver->yes || known == solver->no) return known == solver->yes;
    return add_bound(self, (pv_symbolic){.known = known, .high = 1, .whole = true}, 1, 1);
}

// The term for a test of a table's value against constants, or PV_NONE for any other.
static uint32_t add_test(splitter *self, const pv_node *node, const bool *tested) {
    pv_coder *coder = self->coder;
    const pv_program *program = pv_coder_program(coder);
    bool compares = pv_op_is(node->op, PV_CLASS_COMPARISON) || node->op == PV_OP_TEXT_EQUAL;
    const pv_set *set = node->op == PV_OP_IN_SET ? &program->sets[node->refs[0]] : NULL;
    if (!compares && node->op != PV_OP_KNOWN && !(set && set->count <= MOST_MEMBERS))
        return PV_NONE;
    bool second = compares && !program->nodes[node->args[0]].reads;
    pv_node_id subject = node->args[second];
    if (!tested[subject] || program->nodes[subject].type == PV_TYPE_LIST ||
        (compares && program->nodes[node->args[!second]].reads))
        return PV_NONE;
    pv_symbolic value = pv_encode_value(coder, subject), other = {0};
    if (node->op == PV_OP_KNOWN) return add_known(self, value.known);
    if (compares) other = pv_encode_value(coder, node->args[!second]);
    if (!value.term || (compares && (other.term || other.known != coder->solver.yes)))
        return PV_NONE;
    double low = other.low, high = other.low;
    if (node->op == PV_OP_TEXT_EQUAL) pv_coder_mention(coder, other);
    if (node->op == PV_OP_LESS) low = high = nextafter(low, second ? INFINITY : -INFINITY);
    if (node->op == PV_OP_LESS || node->op == PV_OP_AT_MOST) {
        low = second ? low : -INFINITY;
        high = second ? INFINITY : high;
    }
    uint32_t inside = set ? NO : add_bound(self, value, low, high);
    for (size_t i = 0; set && i < set->count; i++)
        inside = join(self,
                      (term){OR, inside, add_bound(self, value, set->members[i], set->members[i])});
    if (node->op == PV_OP_UNEQUAL) inside = join(self, (term){NOT, inside, 0});
    return join(self, (term){AND, add_known(self, value.known), inside});
}

static uint32_t add_node(splitter *self, const pv_goal *at, pv_node_id id) {
    if (id <= PV_NODE_TRUE || self->stopped) return id == PV_NODE_TRUE;
    const pv_node *node = &self->coder->space->sides[at->side].program->nodes[id];
    uint32_t key[] = {id, at->side, at->blanked,
                      node->reads & PV_READS_LABEL ? (uint32_t)at->label : 0};
    int32_t number = pv_names_add(&self->nodes, key, sizeof key);
    if (number >= 0 && (size_t)number < self->node_count) return self->node_terms[number];
    if (number < 0 || !PV_PUSH(&self->arena, self->node_terms, self->node_count)) {
        self->stopped = self->arena.failed = true;
        return NO;
    }
    uint32_t made;
    if (node->op == PV_OP_NOT || node->op == PV_OP_AND || node->op == PV_OP_OR) {
        term joint = {node->op == PV_OP_NOT   ? NOT
                      : node->op == PV_OP_AND ? AND
                                              : OR,
                      add_node(self, at, node->args[0]), 0};
        if (joint.kind != NOT) joint.b = add_node(self, at, node->args[1]);
        made = join(self, joint);
    } else {
        pv_coder_move(self->coder, at->side, at->blanked, at->label);
        made = add_test(self, node, self->tested[at->side]);
        if (made == PV_NONE) made = add_formula(self, pv_encode_condition(self->coder, id));
    }
    return self->node_terms[number] = made;
}

static uint32_t add_rules(splitter *self, const pv_goal *goal) {
    const pv_program *program = self->coder->space->sides[goal->side].program;
    uint32_t all = YES;
    for (size_t i = 0; i < program->statement_count && all != NO; i++) {
        const pv_statement *statement = &program->statements[i];
        bool counts = goal->kind == PV_GOAL_RULE ? statement->rule == goal->index
                                                 : !goal->among || goal->among[statement->rule];
        if (counts && statement->kind == PV_STATEMENT_ROW)
            all = join(self, (term){AND, all, add_node(self, goal, statement->condition)});
    }
    return all;
}

static uint32_t add_goal(splitter *self, const pv_goal *goal) {
    uint32_t made = goal->kind == PV_GOAL_ALL;
    self->stopped |= ++self->steps % 1024 == 0 && pv_now() >= self->deadline;
    if (goal->kind == PV_GOAL_NODE) {
        made = add_node(self, goal, goal->index);
    } else if (goal->kind == PV_GOAL_RULE || goal->kind == PV_GOAL_ALLOWED) {
        made = add_rules(self, goal);
    } else if (goal->kind == PV_GOAL_KNOWN) {
        made = add_known(self, self->coder->cells[goal->index].value.known);
    } else if (goal->kind == PV_GOAL_ALL || goal->kind == PV_GOAL_ANY) {
        for (size_t i = 0; i < goal->part_count && !self->stopped; i++)
            made = join(self, (term){goal->kind == PV_GOAL_ALL ? AND : OR, made,
                                     add_goal(self, &goal->parts[i])});
    } else {
        return add_formula(self, pv_encode_goal(self->coder, goal));
    }
    return goal->negated ? join(self, (term){NOT, made, 0}) : made;
}

static uint32_t settle_bound(splitter *self, term own) {
    const bound *test = &self->bounds[own.a];
    const axis *along = &self->axes[test->axis];
    if (along->high < test->low || along->low > test->high) return NO;
    return along->low >= test->low && along->high <= test->high ? YES : add_term(self, own);
}

// Appends what is undecided of the terms from `first` to `root`, and returns its root.
static uint32_t simplify(splitter *self, uint32_t first, uint32_t root) {
    if (!PV_RESERVE(self->moved, self->moved_capacity, (size_t)root + 1))
        self->stopped = self->arena.failed = true;
    if (self->stopped) return NO;
    uint32_t *moved = self->moved;
    memset(moved + first, 0, (root - first) * sizeof *moved);
    moved[root] = true; // First it says which terms the root needs.
    for (uint32_t at = root; at >= first; at--) {
        term own = self->terms[at];
        if (moved[at] && own.kind >= NOT)
            moved[own.a] = moved[own.kind == NOT ? own.a : own.b] = true;
    }
    for (uint32_t at = first; at <= root; at++) {
        term own = self->terms[at];
        if (!moved[at]) continue;
        if (own.kind >= NOT)
            moved[at] =
                join(self, (term){own.kind, moved[own.a], own.kind == NOT ? 0 : moved[own.b]});
        else
            moved[at] = own.kind == BOUND ? settle_bound(self, own) : add_term(self, own);
    }
    self->steps += root - first;
    return moved[root];
}

// A bound on the most used axis, drawn at random, or NULL. It leaves in `moved` how often each term
// is used.
static const bound *choose_bound(splitter *self, uint32_t first, uint32_t root) {
    uint32_t *uses = self->moved, best = PV_NONE, seen = 0;
    memset(uses + first, 0, (root - first) * sizeof *uses);
    uses[root] = 1;
    for (size_t i = 0; i < self->axis_count; i++) self->axes[i].uses = 0;
    for (uint32_t at = root; at >= first; at--) {
        term own = self->terms[at];
        if (!uses[at] || own.kind == FORMULA) continue;
        if (own.kind >= NOT) uses[own.a]++;
        if (own.kind > NOT) uses[own.b]++;
        if (own.kind != BOUND) continue;
        uint32_t along = self->bounds[own.a].axis;
        self->axes[along].uses += uses[at];
        if (best == PV_NONE || self->axes[along].uses > self->axes[best].uses) best = along;
    }
    const bound *chosen = NULL;
    for (uint32_t at = first; at <= root; at++) {
        term own = self->terms[at];
        if (uses[at] && own.kind == BOUND && self->bounds[own.a].axis == best &&
            pv_random_below(&self->random, ++seen) == 0)
            chosen = &self->bounds[own.a];
    }
    return chosen;
}

// Of terms that hold no bound, once choose_bound has marked those that count.
static pv_formula encode_rest(splitter *self, uint32_t first, uint32_t root) {
    pv_solver *solver = &self->coder->solver;
    pv_formula *made = pv_alloc(root - first + 1, sizeof *made), whole = solver->no;
    self->arena.failed |= !made;
    for (uint32_t at = first; made && at <= root; at++) {
        term own = self->terms[at];
        if (!self->moved[at]) continue;
        whole = made[at - first] = own.kind == FORMULA ? self->formulas[own.a]
                                   : own.kind == NOT   ? pv_z3_not(solver, made[own.a - first])
                                   : own.kind == AND
                                       ? pv_z3_and(solver, made[own.a - first], made[own.b - first])
                                       : pv_z3_or(solver, made[own.a - first], made[own.b - first]);
    }
    free(made);
    return whole;
}

// A value that is unknown lies in every region.
static pv_formula encode_region(splitter *self) {
    pv_solver *solver = &self->coder->solver;
    pv_junction all = {0};
    for (const axis *along = self->axes; along < self->axes + self->axis_count; along++) {
        pv_symbolic value = along->value;
        if (along->low == value.low && along->high == value.high) continue;
        pv_junction_add(
            solver, &all,
            value.term   ? pv_z3_implies(solver, value.known,
                                         pv_is_within(self->coder, value, along->low, along->high))
            : along->low ? value.known
                         : pv_z3_not(solver, value.known));
    }
    return pv_junction_end(solver, &all);
}

// Many regions leave the same formula, and if that is impossible anywhere one answer serves them.
static pv_sat search_region(splitter *self, pv_formula rest) {
    pv_solver *solver = &self->coder->solver;
    int32_t number = pv_names_add(&self->formulas_tried, &rest, sizeof rest);
    self->arena.failed |= number < 0;
    if ((size_t)number == self->verdict_count &&
        PV_PUSH(&self->arena, self->verdicts, self->verdict_count))
        self->verdicts[number] =
            rest == solver->yes ? PV_SAT : pv_solver_check(solver, rest, self->deadline);
    if (self->arena.failed || pv_now() >= self->deadline) return PV_UNDECIDED;
    if (self->verdicts[number] == PV_UNSAT) return PV_UNSAT;
    return self->search(self->context, pv_z3_and(solver, rest, encode_region(self)));
}

static pv_sat split(splitter *self, uint32_t outer_first, uint32_t outer_root) {
    enum { STEPS_BETWEEN_LOOKS = 1 << 16 };
    if (self->steps > STEPS_BETWEEN_LOOKS) {
        self->steps = 0;
        self->stopped |= pv_now() >= self->deadline;
    }
    uint32_t first = (uint32_t)self->count;
    uint32_t root = outer_root <= YES ? outer_root : simplify(self, outer_first, outer_root);
    if (!PV_RESERVE(self->moved, self->moved_capacity, self->count))
        self->stopped = self->arena.failed = true;
    if (self->stopped) return PV_UNDECIDED;
    const bound *cut = root > YES ? choose_bound(self, first, root) : NULL;
    pv_sat verdict = PV_UNSAT;
    if (cut) {
        axis *along = &self->axes[cut->axis], whole = *along;
        double last = cut->low > whole.low ? step_from(along, cut->low, -INFINITY) : cut->high;
        along->high = last;
        verdict = split(self, first, root);
        along->low = step_from(along, last, INFINITY);
        along->high = whole.high;
        if (verdict == PV_UNSAT) verdict = split(self, first, root);
        along->low = whole.low;
    } else if (root != NO) {
        verdict = search_region(self, root == YES ? self->coder->solver.yes
                                                  : encode_rest(self, first, root));
    }
    self->count = first;
    return verdict;
}

static size_t count_table_rows(const pv_space *space) {
    size_t rows = 0;
    for (size_t side = 0; side < space->side_count; side++) {
        const pv_program *program = space->sides[side].program;
        for (size_t i = 0; i < program->decision_table_count; i++)
            rows += program->decision_tables[i].rows;
    }
    return rows;
}

static bool *mark_tested(const pv_program *program, pv_arena *arena) {
    bool *tested = PV_NEW(arena, bool, program->node_count);
    for (size_t i = 0; tested && i < program->decision_table_count; i++) {
        const pv_decision_table *table = &program->decision_tables[i];
        for (size_t row = 0; row < table->rows; row++) tested[table->matches[row]] = true;
    }
    for (size_t id = program->node_count; tested && id--;) {
        const pv_node *node = &program->nodes[id];
        for (size_t i = 0; tested[id] && i < pv_ops[node->op].arity; i++)
            tested[node->args[i]] = true;
    }
    return tested;
}

// How many of the program's statements, or of a table's rows, the goal speaks of.
static size_t weigh(const pv_space *space, const pv_goal *goal) {
    size_t weight =
        goal->kind == PV_GOAL_ALLOWED ? space->sides[goal->side].program->statement_count : 1;
    for (size_t i = 0; i < goal->part_count && weight < LEAST_ROWS; i++)
        weight += weigh(space, &goal->parts[i]);
    return weight;
}

pv_sat pv_split_and_search(pv_coder *coder, const pv_goal *goal, double deadline,
                           pv_region_search *search, void *context) {
    const pv_space *space = coder->space;
    if (count_table_rows(space) < LEAST_ROWS || weigh(space, goal) < LEAST_ROWS)
        return PV_UNDECIDED;
    splitter self = {.coder = coder, .deadline = deadline, .search = search, .context = context};
    for (size_t side = 0; side < space->side_count; side++)
        self.tested[side] = mark_tested(space->sides[side].program, &self.arena);
    add_term(&self, (term){CONSTANT, NO, 0});
    add_term(&self, (term){CONSTANT, YES, 0});
    uint32_t root = self.stopped ? NO : add_goal(&self, goal);
    self.stopped |= coder->late;
    pv_sat verdict = split(&self, YES + 1, root);
    coder->arena.failed |= self.arena.failed;
    if (pv_coder_failed(coder) || (verdict == PV_UNSAT && coder->late)) verdict = PV_UNDECIDED;
    pv_names_free(&self.nodes);
    pv_names_free(&self.axis_keys);
    pv_names_free(&self.formulas_tried);
    free(self.terms);
    free(self.moved);
    pv_arena_free(&self.arena);
    return verdict;
}
