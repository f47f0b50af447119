// Limits as linear constraints on how many rows there are of each kind. Any data that obeys the
// limits solves the constraints, so if nothing solves them, no data can obey.
#include <float.h>
#include <math.h>

#include "compiler/prove/check/tally.h"
#include "runtime/limits/limits.h"

enum { MOST_MARKS = 24 };
enum { KEY_TOTAL, KEY_MEAN, KEY_WORST, KEY_PART };

// Some rows: how many of each kind, or NULL for none.
typedef struct group {
    pv_formula *weights;
} group;

typedef struct tally {
    pv_prover *prover;
    pv_solver *solver;
    const pv_tally_question *question;
    pv_row_kinds kinds;
    bool expects;
    pv_formula zero;
    pv_junction facts;
    pv_names keys;            // the lists after `per` that have too many values
    double marks[MOST_MARKS]; // bounds at which a quotient is tied to its two parts
    size_t mark_count;
} tally;

typedef struct aggregate {
    pv_formula total, rows;
} aggregate;

static void demand(tally *self, pv_formula condition, pv_formula consequence) {
    pv_junction_add(self->solver, &self->facts,
                    pv_z3_implies(self->solver, condition, consequence));
}

static pv_formula is_positive(tally *self, pv_formula a) {
    return a == self->zero ? self->solver->no
                           : pv_z3_not(self->solver, pv_z3_at_most(self->solver, a, self->zero));
}

// As the author meant it: 10%, 20% and 70% make one whole.
static pv_formula meant(tally *self, double number) {
    pv_fraction fraction = pv_fraction_of(number);
    if (fraction.bottom <= 1) return pv_z3_numeral(self->solver, number);
    return PV_Z3(self->solver, simplify,
                 pv_z3_over(self->solver, pv_z3_numeral(self->solver, (double)fraction.top),
                            pv_z3_numeral(self->solver, (double)fraction.bottom)));
}

static pv_formula scaled(tally *self, double factor, pv_formula a) {
    if (factor == 0 || a == self->zero) return self->zero;
    return factor == 1 ? a : pv_z3_times(self->solver, meant(self, factor), a);
}

static pv_formula sum(tally *self, pv_formula a, pv_formula b) {
    return a == self->zero ? b : b == self->zero ? a : pv_z3_plus(self->solver, a, b);
}

// The same variable whenever the same is asked; `*made` says whether it is new.
static pv_formula variable(tally *self, uint64_t kind, pv_formula a, uint64_t b, bool *made) {
    uint64_t key[] = {kind, (uintptr_t)a, b, 0};
    pv_symbolic *stored = pv_coder_stored(&self->prover->coder, key, PV_COUNT(key));
    *made = !stored->term;
    bool whole = kind == KEY_PART && !self->expects;
    if (*made)
        stored->term =
            pv_z3_fresh(self->solver, whole ? self->solver->integer : self->solver->real);
    return stored->term;
}

static group new_group(tally *self) {
    return (group){PV_NEW(&self->prover->goals, pv_formula, self->kinds.count)};
}

static pv_formula size_of(tally *self, group rows) {
    pv_formula size = self->zero;
    for (size_t i = 0; i < self->kinds.count; i++) {
        if (rows.weights[i]) size = sum(self, size, rows.weights[i]);
    }
    return size;
}

static bool same_value(pv_value_range a, pv_value_range b) {
    return (isnan(a.low) && isnan(b.low)) || (a.low == b.low && a.high == b.high);
}

// The one value that the node has on all these rows; infinite if it has several.
static double value_on(const tally *self, group rows, pv_node_id node) {
    pv_value_range first = {INFINITY, INFINITY};
    for (size_t i = 0; i < self->kinds.count; i++) {
        if (!rows.weights[i]) continue;
        pv_value_range trait = pv_row_kind_trait(&self->kinds, i, node);
        if (isinf(first.low)) first = trait;
        if (trait.low < trait.high || !same_value(first, trait)) return INFINITY;
    }
    return first.low;
}

static bool is_counted(const tally *self, group rows, size_t kind, const pv_term *term) {
    return rows.weights[kind] &&
           (term->given == PV_NONE || pv_row_kind_trait(&self->kinds, kind, term->given).low == 1);
}

// A limit holds however its unknowns resolve, and so in particular when each is at its least.
static aggregate add_up(tally *self, group rows, const pv_term *term) {
    pv_solver *solver = self->solver;
    aggregate whole = {self->zero, self->zero};
    for (size_t i = 0; i < self->kinds.count; i++) {
        if (!is_counted(self, rows, i, term)) continue;
        pv_formula weight = rows.weights[i];
        pv_value_range amount = pv_row_kind_trait(&self->kinds, i, term->low);
        bool made = false;
        pv_formula part = amount.low == amount.high
                              ? scaled(self, amount.low, weight)
                              : variable(self, KEY_TOTAL, weight, term->low, &made);
        if (made)
            demand(self, pv_z3_equal(solver, weight, self->zero),
                   pv_z3_equal(solver, part, self->zero));
        if (made && amount.low > -DBL_MAX)
            demand(self, solver->yes,
                   pv_z3_at_most(solver, scaled(self, amount.low, weight), part));
        if (made && amount.high < DBL_MAX)
            demand(self, solver->yes,
                   pv_z3_at_most(solver, part, scaled(self, amount.high, weight)));
        whole = (aggregate){sum(self, whole.total, part), sum(self, whole.rows, weight)};
    }
    return whole;
}

// A quotient is not linear, so it is a variable that lies on the right side of each mark.
static pv_formula mean_of(tally *self, aggregate parts) {
    pv_solver *solver = self->solver;
    bool made;
    pv_formula mean = variable(self, KEY_MEAN, parts.total, (uintptr_t)parts.rows, &made);
    for (size_t i = 0; i < self->mark_count && made; i++) {
        pv_formula mark = meant(self, self->marks[i]);
        pv_formula level = scaled(self, self->marks[i], parts.rows);
        demand(self, is_positive(self, parts.rows),
               pv_z3_and(solver,
                         pv_z3_iff(solver, pv_z3_at_most(solver, mean, mark),
                                   pv_z3_at_most(solver, parts.total, level)),
                         pv_z3_iff(solver, pv_z3_at_most(solver, mark, mean),
                                   pv_z3_at_most(solver, level, parts.total))));
    }
    return mean;
}

static pv_formula value_of(tally *self, group rows, const pv_term *term, aggregate parts) {
    pv_solver *solver = self->solver;
    if (pv_term_averages(term)) return mean_of(self, parts);
    if (pv_term_is_total(term)) return parts.total;
    bool made;
    pv_formula worst = variable(self, KEY_WORST, parts.total, (uintptr_t)parts.rows, &made);
    demand(self, is_positive(self, parts.rows), pv_z3_at_most(solver, mean_of(self, parts), worst));
    for (size_t i = 0; i < self->kinds.count; i++) {
        double least = pv_row_kind_trait(&self->kinds, i, term->low).low;
        if (is_counted(self, rows, i, term) && least > -DBL_MAX)
            demand(self, is_positive(self, rows.weights[i]),
                   pv_z3_at_most(solver, meant(self, least), worst));
    }
    return worst;
}

// False if a key has too many values to tell apart.
static bool split(tally *self, group rows, const pv_key *keys, size_t key_count, group **groups,
                  size_t *count) {
    const pv_row_kinds *kinds = &self->kinds;
    pv_arena *arena = &self->prover->goals;
    pv_value_range *values = PV_NEW(arena, pv_value_range, key_count);
    pv_names seen = {0};
    bool few = true;
    for (size_t i = 0; i < kinds->count && few && !arena->failed; i++) {
        if (!rows.weights[i]) continue;
        for (size_t key = 0; key < key_count; key++) {
            values[key] = pv_row_kind_trait(kinds, i, keys[key].node);
            few &= !(values[key].low < values[key].high);
        }
        int32_t number = pv_names_add(&seen, values, key_count * sizeof *values);
        group *added = (size_t)number == *count ? PV_PUSH(arena, *groups, *count) : NULL;
        if (added) *added = new_group(self);
        arena->failed |= number < 0;
        if (!arena->failed) (*groups)[number].weights[i] = rows.weights[i];
    }
    pv_names_free(&seen);
    return few && !arena->failed;
}

// A gap is bounded only from above and a ratio only from below. `ratio` is that bound, or 0.
static pv_formula spread_of(tally *self, group rows, const pv_term *term, double ratio) {
    pv_solver *solver = self->solver;
    pv_formula spread = pv_z3_fresh(solver, solver->real);
    pv_formula least = pv_z3_fresh(solver, solver->real), most = pv_z3_fresh(solver, solver->real);
    demand(self, solver->yes, pv_z3_at_most(solver, least, most));
    if (term->spread == PV_SPREAD_GAP) {
        demand(self, solver->yes, pv_z3_at_most(solver, pv_z3_minus(solver, most, least), spread));
    } else if (pv_term_counts(term)) {
        demand(self, solver->yes, pv_z3_at_most(solver, spread, pv_z3_numeral(solver, 1)));
        demand(self, solver->yes, pv_z3_at_most(solver, scaled(self, ratio, most), least));
    }
    group *groups = NULL;
    size_t count = 0;
    if (!split(self, rows, term->by, term->by_count, &groups, &count)) return spread;
    for (size_t i = 0; i < count; i++) {
        aggregate parts = add_up(self, groups[i], term);
        pv_formula value = value_of(self, groups[i], term, parts);
        demand(self,
               is_positive(self, pv_term_is_total(term) ? size_of(self, groups[i]) : parts.rows),
               pv_z3_and(solver, pv_z3_at_most(solver, least, value),
                         pv_z3_at_most(solver, value, most)));
    }
    return spread;
}

static pv_formula relate(pv_solver *solver, const pv_limit *limit, pv_formula left,
                         pv_formula right) {
    if (limit->relation == PV_EXACTLY) return pv_z3_equal(solver, left, right);
    pv_formula low = pv_limit_is_ceiling(limit) ? left : right;
    pv_formula high = pv_limit_is_ceiling(limit) ? right : left;
    return pv_limit_is_strict(limit) ? pv_z3_not(solver, pv_z3_at_most(solver, high, low))
                                     : pv_z3_at_most(solver, low, high);
}

// Shares and means over the same rows, so that both sides can be multiplied by their number.
static bool is_proportional(const pv_limit *limit) {
    for (const pv_term *term = limit->terms; term < limit->terms + limit->term_count; term++) {
        if (!pv_term_averages(term) || term->spread || term->given != limit->terms->given)
            return false;
    }
    return limit->term_count > 0;
}

static void demand_limit(tally *self, const pv_statement *statement, group rows, bool pooled) {
    pv_solver *solver = self->solver;
    const pv_limit *limit = statement->limit;
    double bound = value_on(self, rows, limit->bound);
    if (value_on(self, rows, statement->condition) != 1 || !isfinite(bound)) return;
    bool proportional = is_proportional(limit);
    pv_formula occurs = is_positive(self, size_of(self, rows)), has_rows = solver->yes;
    pv_formula left = self->zero, right = meant(self, bound);
    for (const pv_term *term = limit->terms; term < limit->terms + limit->term_count; term++) {
        double factor = value_on(self, rows, term->factor);
        if (!isfinite(factor)) return;
        if (term->spread) {
            bool floored =
                limit->term_count == 1 && factor > 0 && bound > 0 && !pv_limit_is_ceiling(limit);
            pv_formula spread = spread_of(self, rows, term, floored ? bound / factor : 0);
            left = sum(self, left, scaled(self, factor, spread));
            continue;
        }
        aggregate parts = add_up(self, rows, term);
        if (pv_term_averages(term))
            has_rows = pv_z3_and(solver, has_rows, is_positive(self, parts.rows));
        if (proportional) right = scaled(self, bound, parts.rows);
        pv_formula value = proportional ? parts.total : value_of(self, rows, term, parts);
        left = sum(self, left, scaled(self, factor, value));
    }
    bool needs_rows =
        pv_limit_needs_rows(statement) || (self->question->needs_rows && !statement->per_count);
    if (needs_rows && !pooled) demand(self, occurs, has_rows);
    demand(self, pv_z3_and(solver, occurs, has_rows), relate(solver, limit, left, right));
}

// `same label` and `distinct label`. Kinds of row come label by label.
static void demand_alike(tally *self, const pv_statement *statement, group rows) {
    pv_solver *solver = self->solver;
    const pv_row_kinds *kinds = &self->kinds;
    pv_formula earlier = self->zero, own = self->zero;
    for (size_t i = 0; i < kinds->count; i++) {
        if (rows.weights[i] && pv_row_kind_trait(kinds, i, statement->condition).low == 1)
            own = sum(self, own, rows.weights[i]);
        if (i + 1 < kinds->count && kinds->items[i + 1].label == kinds->items[i].label) continue;
        if (statement->kind == PV_STATEMENT_DISTINCT) {
            demand(self, solver->yes, pv_z3_at_most(solver, own, pv_z3_numeral(solver, 1)));
        } else {
            demand(self, is_positive(self, own), pv_z3_not(solver, is_positive(self, earlier)));
        }
        earlier = sum(self, earlier, own);
        own = self->zero;
    }
}

static void demand_in(tally *self, const pv_statement *statement, group rows) {
    if (statement->limit)
        demand_limit(self, statement, rows, false);
    else
        demand_alike(self, statement, rows);
}

// Where there is no end of groups, one stands for itself. The others are pooled, and a share or a
// mean that each of them keeps to holds for the pool too.
static void demand_in_open_groups(tally *self, const pv_statement *statement, group all) {
    pv_solver *solver = self->solver;
    group one = new_group(self), others = new_group(self);
    pv_buffer keys = {0};
    for (size_t i = 0; i < statement->per_count; i++) pv_buffer_u32(&keys, statement->per[i].node);
    int32_t name = pv_names_add(&self->keys, pv_buffer_string(&keys), keys.size);
    self->prover->goals.failed |= keys.failed || name < 0;
    pv_buffer_free(&keys);
    if (self->prover->goals.failed) return;
    for (size_t i = 0; i < self->kinds.count; i++) {
        bool made;
        one.weights[i] = variable(self, KEY_PART, all.weights[i], (uint64_t)name, &made);
        others.weights[i] = pv_z3_minus(solver, all.weights[i], one.weights[i]);
        demand(self, solver->yes,
               pv_z3_and(solver, pv_z3_at_most(solver, self->zero, one.weights[i]),
                         pv_z3_at_most(solver, self->zero, others.weights[i])));
    }
    demand(self, solver->yes, is_positive(self, size_of(self, one)));
    demand_in(self, statement, one);
    if (statement->limit && is_proportional(statement->limit))
        demand_limit(self, statement, others, true);
}

static void demand_statement(tally *self, const pv_statement *statement, group all) {
    group *groups = NULL;
    size_t count = 0;
    if (!split(self, all, statement->per, statement->per_count, &groups, &count)) {
        demand_in_open_groups(self, statement, all);
        return;
    }
    for (size_t i = 0; i < count; i++) demand_in(self, statement, groups[i]);
}

static void watch(tally *self, const pv_statement *statement) {
    pv_prover *prover = self->prover;
    pv_row_kinds *kinds = &self->kinds;
    const pv_limit *limit = statement->limit;
    pv_row_kinds_watch(prover, kinds, statement->condition);
    for (size_t i = 0; i < statement->per_count; i++)
        pv_row_kinds_watch(prover, kinds, statement->per[i].node);
    kinds->by_label |= !limit;
    if (!limit) return;
    pv_row_kinds_watch(prover, kinds, limit->bound);
    const pv_node *bound = &prover->space.sides[0].program->nodes[limit->bound];
    if (bound->op == PV_OP_NUMBER && isfinite(bound->number) && self->mark_count < MOST_MARKS) {
        self->marks[self->mark_count++] = bound->number;
        self->mark_count = pv_set_sort(self->marks, self->mark_count).count;
    }
    for (const pv_term *term = limit->terms; term < limit->terms + limit->term_count; term++) {
        pv_node_id nodes[] = {term->factor, term->low, term->given};
        for (size_t i = 0; i < PV_COUNT(nodes); i++) pv_row_kinds_watch(prover, kinds, nodes[i]);
        for (size_t i = 0; i < term->by_count; i++)
            pv_row_kinds_watch(prover, kinds, term->by[i].node);
    }
}

pv_sat pv_tally_solve(pv_prover *prover, const pv_tally_question *question, double deadline) {
    pv_solver *solver = &prover->coder.solver;
    tally self = {prover,          solver,         question, .zero = pv_z3_numeral(solver, 0),
                  .marks = {0, 1}, .mark_count = 2};
    self.expects = self.kinds.fallbacks = question->statements[0]->kind == PV_STATEMENT_EXPECT;
    for (size_t i = 0; i < question->count; i++) {
        if (question->rules[question->statements[i]->rule]) watch(&self, question->statements[i]);
    }
    if (!self.kinds.node_count) return PV_SAT;
    if (!pv_row_kinds_list(prover, &self.kinds, question->rules, deadline)) return PV_UNDECIDED;
    if (!self.kinds.count) return PV_SAT; // No row takes part, which other findings cover.
    group all = new_group(&self);
    if (!all.weights) return PV_UNDECIDED;
    for (size_t i = 0; i < self.kinds.count; i++) {
        all.weights[i] = pv_z3_fresh(solver, self.expects ? solver->real : solver->integer);
        demand(&self, solver->yes, pv_z3_at_most(solver, self.zero, all.weights[i]));
    }
    demand(&self, solver->yes, is_positive(&self, size_of(&self, all)));
    for (size_t i = 0; i < question->count && !pv_prover_stopped(prover); i++) {
        if (question->rules[question->statements[i]->rule])
            demand_statement(&self, question->statements[i], all);
    }
    pv_formula facts = pv_junction_end(solver, &self.facts);
    pv_names_free(&self.keys);
    return pv_prover_stopped(prover) ? PV_UNDECIDED : pv_solver_check(solver, facts, deadline);
}
