// Labels a part that has no links, and in which one cap decides: a multiple-choice knapsack.
//   maximise    sum over units of value(u, y[u])
//   subject to  y[u] is in u's mask, and sum over units of amount(u, y[u]) <= most
// The linear relaxation gives a base labelling and a price. Units then join a dynamic program in
// order of how little a change costs them at that price. A state is a change in the two totals, and
// is dropped when another beats it in both, or when its bound is no better than the best so far.
// It ends when no state is left, so the answer is exact; few units have joined by then, as a rule.
// After Pisinger, "A minimal algorithm for the multiple-choice knapsack problem".
#include <float.h>
#include <math.h>

#include "runtime/base/memory.h"
#include "runtime/batch/solvers/solvers.h"

enum { MOST_CAPS = 4, MOST_WORK = 20000000, MOST_CHANGES = 2000000, WORK_PER_TICK = 65536 };

// A step along a unit's upper hull of (amount, value).
typedef struct upgrade {
    double slope;
    uint32_t unit;
    int32_t label;
} upgrade;

// A unit that may leave the base. The slopes cover it and all the units after it.
typedef struct candidate {
    double least_loss;             // at the price
    double gain_slope, loss_slope; // the most value gained for more amount; the least lost for less
    uint32_t unit;
} candidate;

typedef struct change {
    uint32_t previous, unit;
    int32_t label;
} change;

typedef struct state {
    double amount, value; // less the base's
    uint32_t last_change;
} state;

// By rising amount, and so by rising value.
typedef struct frontier {
    state *items;
    size_t count, capacity;
} frontier;

typedef struct knapsack {
    const pv_part *part;
    pv_solving *search;
    pv_arena *arena;
    double *amounts; // by cell
    int32_t *labels; // the base
    double room, price, rounding;
    frontier states, merged, spare;
    change *changes;
    size_t change_count, change_capacity;
    state best;
} knapsack;

static const double *amounts_of(const knapsack *k, size_t unit) {
    return k->amounts + pv_unit_cell(k->part, unit, 0);
}

static int steeper_first(const void *left, const void *right) {
    const upgrade *a = left, *b = right;
    if (a->slope != b->slope) return a->slope > b->slope ? -1 : 1;
    return (a->unit > b->unit) - (a->unit < b->unit);
}

static int cheaper_first(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    if (a->least_loss != b->least_loss) return a->least_loss < b->least_loss ? -1 : 1;
    return (a->unit > b->unit) - (a->unit < b->unit);
}

// Starts each unit at its least amount, and takes the steepest upgrades while they fit. False when
// memory runs out.
static bool relax(knapsack *k, double most) {
    const pv_part *part = k->part;
    upgrade *upgrades = NULL;
    size_t count = 0;
    long double room = most;
    for (uint32_t index = 0; index < part->unit_count; index++) {
        const pv_unit *unit = &part->units[index];
        const double *amounts = amounts_of(k, index), *values = unit->values;
        int32_t at = PV_NO_LABEL;
        PV_EACH_LABEL (label, unit->mask, part->words)
            if (at < 0 || amounts[label] < amounts[at] ||
                (amounts[label] == amounts[at] && values[label] > values[at]))
                at = label;
        k->labels[index] = at;
        room -= amounts[at];
        for (double ceiling = INFINITY;;) {
            upgrade next = {0, index, PV_NO_LABEL};
            PV_EACH_LABEL (label, unit->mask, part->words) {
                if (amounts[label] <= amounts[at]) continue;
                double slope = (values[label] - values[at]) / (amounts[label] - amounts[at]);
                if (slope > next.slope) next = (upgrade){slope, index, label};
            }
            if (next.label < 0) break;
            next.slope = fmin(next.slope, ceiling); // so that a unit's upgrades sort in their order
            ceiling = next.slope * (1 - DBL_EPSILON);
            at = next.label;
            if (!PV_PUSH(k->arena, upgrades, count)) return false;
            upgrades[count - 1] = next;
        }
    }
    if (count) qsort(upgrades, count, sizeof *upgrades, steeper_first);
    k->price = 0;
    for (size_t i = 0; i < count && k->price == 0; i++) {
        const double *amounts = amounts_of(k, upgrades[i].unit);
        double more = amounts[upgrades[i].label] - amounts[k->labels[upgrades[i].unit]];
        if (more > room) {
            k->price = upgrades[i].slope;
        } else {
            room -= more;
            k->labels[upgrades[i].unit] = upgrades[i].label;
        }
    }
    k->room = (double)room;
    return true;
}

static state move_of(const knapsack *k, uint32_t unit, int32_t label) {
    const double *amounts = amounts_of(k, unit), *values = k->part->units[unit].values;
    int32_t base = k->labels[unit];
    return (state){amounts[label] - amounts[base], .value = values[label] - values[base]};
}

// Lists the units that could be in a better labelling than the base, and one more as an end mark.
static size_t list_candidates(knapsack *k, candidate *candidates) {
    size_t count = 0;
    k->rounding = 0;
    for (uint32_t unit = 0; unit < k->part->unit_count; unit++) {
        candidate made = {INFINITY, 0, INFINITY, unit};
        PV_EACH_LABEL (label, k->part->units[unit].mask, k->part->words) {
            state move = move_of(k, unit, label);
            double loss = k->price * move.amount - move.value;
            if (move.amount == 0 || loss >= k->price * k->room) continue;
            made.least_loss = fmin(made.least_loss, loss);
            if (move.amount > 0) made.gain_slope = fmax(made.gain_slope, move.value / move.amount);
            if (move.amount < 0) made.loss_slope = fmin(made.loss_slope, move.value / move.amount);
            k->rounding = fmax(k->rounding, 4 * DBL_EPSILON * fabs(move.value));
        }
        if (made.least_loss < INFINITY) candidates[count++] = made;
    }
    qsort(candidates, count, sizeof *candidates, cheaper_first);
    candidates[count] = (candidate){INFINITY, 0, INFINITY, PV_NONE};
    for (candidate *at = candidates + count; at > candidates; at--) {
        at[-1].gain_slope = fmax(at[-1].gain_slope, at->gain_slope);
        at[-1].loss_slope = fmin(at[-1].loss_slope, at->loss_slope);
    }
    return count;
}

// Whether changing the units from `next` on might make the state better than the best.
static bool has_promise(const knapsack *k, state at, const candidate *next) {
    double room = k->room - at.amount, needed = k->best.value + k->rounding - at.value;
    return k->price * room - next->least_loss > needed &&
           (room >= 0 ? next->gain_slope : next->loss_slope) * room > needed;
}

// Merges into `merged` each state with this change made. False when memory runs out.
static bool branch(knapsack *k, uint32_t unit, int32_t label, const candidate *next) {
    frontier *from = &k->merged;
    state move = move_of(k, unit, label);
    if (!PV_RESERVE(k->spare.items, k->spare.capacity, from->count + k->states.count) ||
        !PV_RESERVE(k->changes, k->change_capacity, k->change_count + k->states.count))
        return false;
    frontier to = {k->spare.items, 0, k->spare.capacity};
    double highest = -INFINITY;
    for (size_t old = 0, moved = 0; old < from->count || moved < k->states.count;) {
        state at = {INFINITY, .value = 0};
        if (moved < k->states.count) {
            at = k->states.items[moved];
            at.amount += move.amount;
            at.value += move.value;
        }
        bool is_new = old == from->count || at.amount < from->items[old].amount ||
                      (at.amount == from->items[old].amount && at.value > from->items[old].value);
        moved += is_new;
        if (!is_new) at = from->items[old++];
        if (at.value <= highest) continue;
        highest = at.value;
        bool is_best = at.amount <= k->room && at.value > k->best.value + k->rounding;
        bool is_kept = has_promise(k, at, next);
        if (is_new && (is_best || is_kept)) {
            k->changes[k->change_count] = (change){at.last_change, unit, label};
            at.last_change = (uint32_t)k->change_count++;
        }
        if (is_best) k->best = at;
        if (is_kept) to.items[to.count++] = at;
    }
    k->spare = *from;
    *from = to;
    return true;
}

static pv_status pack(knapsack *k, candidate *candidates, bool *finished) {
    size_t count = list_candidates(k, candidates), work = 0, ticked = 0;
    k->best = (state){.last_change = PV_NONE};
    k->change_count = 0;
    if (!PV_RESERVE(k->states.items, k->states.capacity, 1)) return pv_fail_memory(k->search->err);
    k->states.items[0] = k->best;
    k->states.count = 1;
    *finished = false;
    for (const candidate *at = candidates; at < candidates + count && k->states.count; at++) {
        if (!PV_RESERVE(k->merged.items, k->merged.capacity, k->states.count))
            return pv_fail_memory(k->search->err);
        k->merged.count = 0;
        for (size_t i = 0; i < k->states.count; i++)
            if (has_promise(k, k->states.items[i], at + 1))
                k->merged.items[k->merged.count++] = k->states.items[i];
        PV_EACH_LABEL (label, k->part->units[at->unit].mask, k->part->words) {
            state move = move_of(k, at->unit, label);
            if (move.amount == 0 ||
                move.value + k->price * (k->room - move.amount) <= k->best.value)
                continue;
            if (!branch(k, at->unit, label, at + 1)) return pv_fail_memory(k->search->err);
            work += k->states.count + k->merged.count;
            if (work > MOST_WORK || k->change_count > MOST_CHANGES) return PV_OK;
        }
        frontier done = k->states;
        k->states = k->merged;
        k->merged = done;
        if (work < ticked + WORK_PER_TICK) continue;
        ticked = work;
        PV_TRY(pv_solving_tick(k->search, -1));
    }
    for (uint32_t at = k->best.last_change; at != PV_NONE; at = k->changes[at].previous)
        k->labels[k->changes[at].unit] = k->changes[at].label;
    *finished = true;
    return PV_OK;
}

// The best labelling under one cap is the best under them all, if it meets the others.
static pv_status try_each_cap(knapsack *k, pv_solution *answer) {
    const pv_part *part = k->part;
    size_t cells = part->type_count * part->labels;
    k->amounts = PV_NEW(k->arena, double, cells);
    int32_t *tally = PV_NEW(k->arena, int32_t, cells);
    candidate *candidates = PV_NEW(k->arena, candidate, part->unit_count + 1);
    if (k->arena->failed) return pv_fail_memory(k->search->err);
    for (const pv_cap *cap = part->caps; cap < part->caps + part->cap_count; cap++) {
        if (cap->form_count > 1) continue;
        memset(k->amounts, 0, cells * sizeof *k->amounts);
        for (size_t i = 0; i < cap->forms->count; i++) {
            pv_coefficient entry = cap->forms->entries[i];
            k->amounts[pv_cell_index(part, entry.type, (int32_t)entry.label)] = entry.amount;
        }
        if (!relax(k, cap->most + pv_cap_slack(cap, 0))) return pv_fail_memory(k->search->err);
        if (k->room < 0) {
            pv_part_tally(part, k->labels, 1, tally);
            if (!pv_cap_holds(part, cap, tally)) answer->finding = PV_NONE_OBEYS;
            return PV_OK;
        }
        bool finished = true;
        if (k->price > 0) PV_TRY(pack(k, candidates, &finished));
        if (!finished || !pv_part_holds(part, k->labels, tally)) continue;
        answer->finding = PV_FOUND;
        break;
    }
    return PV_OK;
}

pv_status pv_solve_knapsack(const pv_part *part, pv_solving *search, pv_arena *arena,
                            pv_solution *answer) {
    if (part->link_count || part->cap_count > MOST_CAPS) return PV_OK;
    knapsack k = {part, search, arena, .labels = answer->labels};
    pv_status status = try_each_cap(&k, answer);
    free(k.states.items);
    free(k.merged.items);
    free(k.spare.items);
    free(k.changes);
    return status;
}
