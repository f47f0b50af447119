// Local search with penalties. Each pass gives each unit the label that is best once broken links
// and caps are paid for. What mending them earns starts small and doubles with each pass, so the
// cheapest moves are made first, while breaking what holds never pays. From then on, whatever stays
// broken weighs more and more, until a move that breaks something else is worth it.
//
// With prices, the search also stays near the priced labelling: it pays for what it uses of a cap,
// less and less as the passes go on.
#include <float.h>

#include "runtime/base/memory.h"
#include "runtime/batch/search/search.h"

// A form as the moves see it: a total that should lie in a range.
typedef struct form_state {
    double total, low, high, price;
    double unit;      // a typical amount
    double violation; // at `total`
    double weight;
} form_state;

typedef struct walker {
    pv_contest *contest;
    const pv_part *part;
    pv_random random;
    pv_buckets ends;
    form_state *states;
    double *scratch; // two for each form
    int32_t *labels;
    uint32_t *link_weights;
    uint32_t *clashes; // units by labels: the weight of the links that would be broken
    uint32_t *places;  // by label, in the order that the links keep
    bool *violated;    // by type: it adds to a form that is out of range
    uint32_t *stack;
    bool *stacked;
    size_t stack_count;
    double reward, penalty; // for a unit of violation less, and more
    bool keeps_links;       // they keep an order and hold, so one that breaks would be hard to mend
    bool rising;            // which way a unit with no rows leans in this pass
} walker;

// Being out of range at all counts as half a typical amount.
static double violation_at(const form_state *state, double total) {
    double beyond = fmax(total - state->high, state->low - total) / state->unit;
    return beyond > 1e-9 ? 0.5 + beyond : 0;
}

static double cost_at(const walker *w, const form_state *state, double total) {
    double more = violation_at(state, total) - state->violation;
    if (state->price == 0) return state->weight * more * (more > 0 ? w->penalty : w->reward);
    double past = state->price > 0 ? total - state->high : state->low - total,
           price = fabs(state->price);
    if (past < 0) price = fmax(0, price - w->reward / state->unit);
    return state->weight * more * w->reward + price * past;
}

// Gives the forms of one spread the range in which they are least out, for these limits.
static void place_window(walker *w, const pv_cap *cap, form_state *states, size_t count,
                         double room) {
    for (size_t i = 0; i < count; i++) {
        w->scratch[2 * i] = states[i].total;
        w->scratch[2 * i + 1] = cap->high_weight * states[i].total - room;
    }
    qsort(w->scratch, 2 * count, sizeof *w->scratch, pv_compare_doubles);
    double between = w->reward < w->penalty ? 0.5 : pv_random_uniform(&w->random);
    double low = w->scratch[count - 1] + between * (w->scratch[count] - w->scratch[count - 1]);
    if (cap->whole && !cap->is_ratio) low = round(low);
    if (cap->is_ratio) low = fmax(low, 0);
    for (size_t i = 0; i < count; i++) {
        states[i].low = low;
        states[i].high = cap->high_weight > 0 ? (low + room) / cap->high_weight : DBL_MAX;
    }
}

static size_t spread_size(const pv_cap *cap, size_t first) {
    size_t end = first;
    while (end < cap->form_count && cap->forms[end].spread == cap->forms[first].spread) end++;
    return end - first;
}

static double spread_width(const form_state *states, size_t count) {
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        low = fmin(low, states[i].total);
        high = fmax(high, states[i].total);
    }
    return high - low + 1e-9 * states->unit;
}

// The spreads share what the first form leaves, by their widths.
static void set_ranges(walker *w, const pv_cap *cap, form_state *states) {
    double most = cap->most, widths = 0;
    if (!cap->whole && most != 0) most -= 4e-9 * states[cap->form_count - 1].unit;
    for (size_t first = 1; first < cap->form_count; first += spread_size(cap, first))
        widths += spread_width(states + first, spread_size(cap, first));
    double room = fmax(0, most - states->total);
    states->low = -INFINITY;
    states->high = widths == 0          ? most
                   : !cap->forms->count ? INFINITY
                                        : fmin(states->total, most - widths);
    for (size_t first = 1, size; first < cap->form_count; first += size) {
        size = spread_size(cap, first);
        place_window(w, cap, states + first, size,
                     room * (spread_width(states + first, size) / widths));
    }
}

static void add_clashes(walker *w, const pv_link *link, uint32_t unit, uint32_t weight) {
    const uint32_t *allowed = pv_link_allows(w->part, link, unit, w->labels[unit]);
    uint32_t *clashes = w->clashes + pv_link_other(link, unit) * w->part->labels;
    for (size_t label = 0; label < w->part->labels; label++)
        clashes[label] += pv_mask_has(allowed, label) ? 0 : weight;
}

static void weigh_link(walker *w, size_t index) {
    const pv_link *link = &w->part->links[index];
    w->link_weights[index]++;
    add_clashes(w, link, link->a, 1);
    add_clashes(w, link, link->b, 1);
}

// Readies a pass, and returns how much is broken. `stuck` makes that weigh more.
static double prepare_pass(walker *w, bool stuck) {
    const pv_part *part = w->part;
    double broken = 0;
    memset(w->violated, 0, part->type_count * sizeof *w->violated);
    form_state *state = w->states;
    for (const pv_cap *cap = part->caps; cap != part->caps + part->cap_count; cap++) {
        set_ranges(w, cap, state);
        for (const pv_form *form = cap->forms; form < cap->forms + cap->form_count;
             form++, state++) {
            state->violation = violation_at(state, state->total);
            if (state->violation == 0) continue;
            broken += state->violation;
            state->weight += stuck;
            for (size_t i = 0; i < form->count; i++) w->violated[form->entries[i].type] = true;
        }
    }
    for (size_t link = 0; link < part->link_count; link++) {
        if (pv_link_holds(part, &part->links[link], w->labels)) continue;
        broken++;
        if (stuck) weigh_link(w, link);
    }
    return broken;
}

static void shift(walker *w, size_t unit, double sign) {
    const pv_touches *touches = &w->contest->touches;
    const size_t *start = touches->starts + pv_unit_cell(w->part, unit, w->labels[unit]);
    for (size_t i = start[0]; i < start[1]; i++)
        w->states[touches->items[i].form].total += sign * touches->items[i].amount;
}

// What the label would gain. The unit's amounts are out of the totals.
static double gain_of(const walker *w, size_t unit, int32_t label) {
    const pv_touches *touches = &w->contest->touches;
    const size_t *start = touches->starts + pv_unit_cell(w->part, unit, label);
    double gain = w->part->units[unit].values[label];
    for (size_t i = start[0]; i < start[1]; i++) {
        const form_state *state = &w->states[touches->items[i].form];
        gain -= cost_at(w, state, state->total + touches->items[i].amount) -
                cost_at(w, state, state->total);
    }
    if (!w->clashes) return gain;
    const uint32_t *clashes = w->clashes + unit * w->part->labels;
    double more = (double)clashes[label] - clashes[w->labels[unit]];
    if (more > 0 && w->keeps_links) return -INFINITY;
    return gain - more * (more > 0 ? w->penalty : w->reward);
}

static void update_violations(walker *w, size_t unit, int32_t label) {
    const pv_touches *touches = &w->contest->touches;
    const size_t *start = touches->starts + pv_unit_cell(w->part, unit, label);
    for (size_t i = start[0]; i < start[1]; i++) {
        form_state *state = &w->states[touches->items[i].form];
        state->violation = violation_at(state, state->total);
    }
}

static void relink(walker *w, uint32_t unit, bool adds) {
    for (size_t i = 0; i < pv_bucket_size(&w->ends, unit); i++) {
        size_t index = pv_bucket_items(&w->ends, unit)[i] / 2;
        const pv_link *link = &w->part->links[index];
        add_clashes(w, link, unit, adds ? w->link_weights[index] : -w->link_weights[index]);
        uint32_t other = pv_link_other(link, unit);
        if (!w->stacked[other]) w->stack[w->stack_count++] = other;
        w->stacked[other] = true;
    }
}

// A unit with no rows loses nothing by any label, so it leans as far one way as it can. That makes
// room for its neighbours. Returns whether a unit with rows moved.
static bool visit(walker *w, uint32_t index) {
    const pv_unit *unit = &w->part->units[index];
    int32_t now = w->labels[index], best = now;
    shift(w, index, -1);
    double most = gain_of(w, index, now) + (unit->row_count ? 1e-9 * w->contest->typical : 0);
    PV_EACH_LABEL (label, unit->mask, w->part->words) {
        if (label == now) continue;
        double gain = gain_of(w, index, label);
        bool leans = !unit->row_count && (w->places[label] > w->places[best]) == w->rising;
        if (gain < most || (gain == most && !leans)) continue;
        most = gain;
        best = label;
    }
    if (best != now) relink(w, index, false);
    w->labels[index] = best;
    shift(w, index, 1);
    if (best == now) return false;
    relink(w, index, true);
    update_violations(w, index, now);
    update_violations(w, index, best);
    return unit->row_count;
}

// After a move the unit's neighbours are visited at once, so that a change can run along a chain.
static pv_status pass(walker *w, bool visits_all, size_t *moves) {
    const pv_part *part = w->part;
    size_t units = part->unit_count, visits = 0;
    size_t start = pv_random_below(&w->random, (uint32_t)units);
    *moves = 0;
    w->rising = !w->rising;
    for (size_t step = 0; step < units; step++) {
        size_t index = start + step - (start + step < units ? 0 : units);
        const pv_unit *unit = &part->units[index];
        bool clashes = w->clashes && w->clashes[index * part->labels + (size_t)w->labels[index]];
        if (!visits_all && !clashes && unit->row_count && !w->violated[unit->type]) continue;
        for (w->stack[w->stack_count++] = (uint32_t)index; w->stack_count;) {
            uint32_t next = w->stack[--w->stack_count];
            w->stacked[next] = false;
            if (visits > 16 * units) continue;
            *moves += visit(w, next);
            if (++visits % 65536 == 0) PV_TRY(pv_solving_show(&w->contest->search, -1));
        }
    }
    return PV_OK;
}

static bool start_walk(walker *w, const double *prices, pv_arena *arena) {
    const pv_part *part = w->part;
    size_t units = part->unit_count, form_count = w->contest->touches.form_count;
    w->states = PV_NEW(arena, form_state, form_count);
    w->scratch = PV_NEW(arena, double, 2 * form_count);
    w->link_weights = PV_NEW(arena, uint32_t, part->link_count);
    if (part->link_count) w->clashes = PV_NEW(arena, uint32_t, units * part->labels);
    w->places = PV_NEW(arena, uint32_t, part->labels);
    w->violated = PV_NEW(arena, bool, part->type_count);
    w->stack = PV_NEW(arena, uint32_t, units + 1);
    w->stacked = PV_NEW(arena, bool, units);
    pv_ladder ladder;
    if (arena->failed || !pv_part_link_ends(part, arena, &w->ends) ||
        !pv_ladder_find(part, arena, &ladder))
        return false;
    for (uint32_t place = 0; place < part->labels; place++)
        w->places[ladder.label_at ? (uint32_t)ladder.label_at[place] : place] = place;
    for (size_t cap = 0, form = 0; cap < part->cap_count; cap++)
        for (size_t i = 0; i < part->caps[cap].form_count; i++, form++)
            w->states[form] = (form_state){
                .price = prices && (i || part->caps[cap].form_count == 1) ? prices[form] : 0,
                .unit = pv_form_typical(&part->caps[cap].forms[i]),
                .weight = 1};
    for (size_t unit = 0; unit < units; unit++) {
        if (!pv_mask_has(part->units[unit].mask, (size_t)w->labels[unit]))
            w->labels[unit] = pv_unit_best(part, &part->units[unit], NULL);
        shift(w, unit, 1);
    }
    w->keeps_links = ladder.label_at;
    for (size_t link = 0; link < part->link_count; link++) {
        weigh_link(w, link);
        w->keeps_links &= pv_link_holds(part, &part->links[link], w->labels);
    }
    return true;
}

static pv_status walk(walker *w, bool priced) {
    enum { SURE_PASSES = 6, POLISHES = 4 };
    pv_contest *contest = w->contest;
    bool any_will_do = contest->tolerance == INFINITY;
    size_t patience = w->part->unit_count < 1000 ? 50 : 400;
    double until = pv_contest_time_after(contest, 0.3), fewest = INFINITY;
    w->penalty = 2 * contest->widest;
    w->reward = contest->typical / (priced ? 4096 : 128);
    for (size_t stuck = 0, idle = 0, polishes = 0, moves = 1;;) {
        double now = pv_now();
        bool late = now > until, at_top = w->reward >= w->penalty;
        double broken = prepare_pass(w, stuck > 0);
        if (broken == 0) {
            if (!pv_contest_offer(contest, w->labels) || any_will_do) return PV_OK;
            contest->has_walked = true;
            if (at_top && (!moves || polishes++ == POLISHES)) return PV_OK;
        } else if (at_top) {
            idle = broken < fewest ? 0 : idle + 1;
            fewest = fmin(fewest, broken);
            // For a first labelling it goes on while it gains, even a little past the deadline.
            if (!contest->has_walked)
                late &= idle > 3 || (stuck > 5 * SURE_PASSES && now > contest->search.deadline);
            if (idle > patience || (++stuck > SURE_PASSES && late)) return PV_OK;
        }
        if (contest->has_walked && now > contest->search.settle_by) return PV_OK;
        w->reward = fmin(w->penalty, w->reward * (late ? 8 : 2));
        PV_TRY(pass(w, broken == 0 || (priced && !at_top), &moves));
        moves += !at_top;
        PV_TRY(pv_solving_show(&contest->search, -1));
    }
}

pv_status pv_search_moves(pv_contest *contest, int32_t *labels, const double *prices) {
    pv_arena arena = {0};
    walker w = {contest, &contest->part, .random = {1}, .labels = labels};
    pv_status status =
        start_walk(&w, prices, &arena) ? walk(&w, prices) : pv_fail_memory(contest->search.err);
    pv_arena_free(&arena);
    return status;
}
