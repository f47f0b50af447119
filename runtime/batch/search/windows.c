// Branch and bound for a `gap` or `ratio` over many groups, or small ones. All the groups' values
// must lie in one window, and once that is placed each group has limits of its own, and is easy
// alone.
//
// A node gives each such cap a range that is wider than its window. If the best labelling in those
// ranges has values from `least` to `greatest` that are too far apart, then for a `cut` between
//   either every value is at least the cut, or none is more than a window above it
// and neither branch holds that labelling. Small groups have few possible values, which rules out
// most places for a window at once.
#include "runtime/batch/search/search.h"
#include "runtime/batch/solvers/moves.h"

enum { FEW_GROUPS = 8, SMALL_GROUP = 300, NODES_PER_DIVE = 4, MOST_NARROWINGS = 200 };

typedef struct range {
    double low, high;
} range;

typedef struct window {
    const pv_cap *cap;
    size_t first_form; // of its spread, among all the part's
    pv_cap *limits;    // a ceiling and then a floor for each group, in whole amounts if they can be
} window;

typedef struct brancher {
    pv_contest *contest;
    pv_arena arena;
    pv_part relaxed;
    window *windows;
    size_t window_count;
    range **nodes; // each has a range for each window
    size_t node_count;
    pv_heap queue;    // of nodes, by their parents' bounds, negated
    double abandoned; // the highest bound among the nodes that were closed without a proof
    double *totals;
    int32_t *labels;
} brancher;

// Prices do better on a few large groups.
static bool has_window(const pv_part *part, const pv_cap *cap) {
    size_t groups = cap->form_count - 1;
    return (groups > FEW_GROUPS || part->unit_count < SMALL_GROUP * groups) && !cap->forms->count &&
           cap->high_weight > 0 && cap->forms[1].spread == cap->forms[cap->form_count - 1].spread;
}

bool pv_windows_suit(const pv_part *part) {
    for (size_t cap = 0; cap < part->cap_count; cap++)
        if (has_window(part, &part->caps[cap])) return true;
    return false;
}

static double lowest_under(const pv_cap *cap, double greatest) {
    return cap->high_weight * greatest - cap->most;
}

static double highest_over(const pv_cap *cap, double least) {
    return (least + cap->most) / cap->high_weight;
}

// The limit's `most` for a value of at most `value`. It errs toward allowing more.
static double most_for(const pv_cap *limit, double value) {
    double most = fmax(-1e15, fmin(value / limit->unit, 1e15));
    most += 1e-13 * fabs(most);
    return limit->whole ? floor(most + 1e-13) : most;
}

static bool make_limits(brancher *b, window *made, const uint32_t *type_sizes) {
    for (size_t index = 1; index < made->cap->form_count; index++) {
        for (int sign = 1; sign >= -1; sign -= 2) {
            pv_cap *limit = &b->relaxed.caps[b->relaxed.cap_count++];
            pv_form *form = pv_arena_copy(&b->arena, &made->cap->forms[index], sizeof *form);
            if (form)
                form->entries =
                    pv_arena_copy(&b->arena, form->entries, form->count * sizeof *form->entries);
            if (b->arena.failed) return false;
            for (size_t i = 0; i < form->count; i++) form->entries[i].amount *= sign;
            form->spread = 0;
            *limit = (pv_cap){form, 1, .high_weight = 1, .row = made->cap->row, .unit = 1};
            pv_cap_tidy(limit, type_sizes, false, made->cap->exact);
        }
    }
    return true;
}

static bool start(brancher *b) {
    const pv_part *part = &b->contest->part;
    size_t forms = b->contest->touches.form_count;
    uint32_t *type_sizes = pv_part_type_sizes(part, &b->arena);
    b->relaxed = *part;
    b->relaxed.caps = PV_NEW(&b->arena, pv_cap, 2 * forms);
    b->relaxed.cap_count = 0;
    b->windows = PV_NEW(&b->arena, window, part->cap_count);
    b->totals = PV_NEW(&b->arena, double, forms);
    b->labels = PV_NEW(&b->arena, int32_t, part->unit_count);
    if (b->arena.failed) return false;
    for (size_t index = 0, form = 0; index < part->cap_count;
         form += part->caps[index++].form_count) {
        const pv_cap *cap = &part->caps[index];
        if (has_window(part, cap)) {
            window *made = &b->windows[b->window_count++];
            *made = (window){cap, form + 1, b->relaxed.caps + b->relaxed.cap_count};
            if (!make_limits(b, made, type_sizes)) return false;
        } else {
            b->relaxed.caps[b->relaxed.cap_count++] = *cap;
        }
    }
    return true;
}

// Sets the groups' limits. If one group cannot be as low as the range, no other can be more than a
// window below it, and so on. False if that leaves nothing.
static bool impose(const window *w, range *at) {
    size_t groups = w->cap->form_count - 1;
    for (size_t round = 0;; round++) {
        range reach = {INFINITY, -INFINITY}; // the lowest ceiling, and the highest floor
        for (pv_cap *limit = w->limits; limit < w->limits + 2 * groups; limit += 2) {
            limit[0].most = most_for(limit, at->high);
            limit[1].most = most_for(limit + 1, -at->low);
            if (limit[0].most < -limit[1].most) return false;
            reach.low = fmin(reach.low, limit[0].most * limit[0].unit);
            reach.high = fmax(reach.high, -limit[1].most * limit[1].unit);
        }
        range next = {fmax(at->low, lowest_under(w->cap, reach.high)),
                      fmin(at->high, highest_over(w->cap, reach.low))};
        if (round == MOST_NARROWINGS || (next.low == at->low && next.high == at->high)) return true;
        *at = next;
    }
}

// Lowers `*bound` to what the ranges allow. `*found` says whether `labels` lies in them.
static pv_status solve_node(brancher *b, range *ranges, double *bound, bool *found) {
    pv_solution answer = {PV_FOUND, .labels = b->labels};
    for (size_t i = 0; i < b->window_count; i++)
        if (!impose(&b->windows[i], &ranges[i])) answer.finding = PV_NONE_OBEYS;
    if (answer.finding == PV_FOUND)
        PV_TRY(pv_solve_within(b->contest, &b->relaxed, PV_EFFORT_QUICK, &answer));
    *found = answer.finding == PV_FOUND;
    if (answer.finding == PV_NONE_OBEYS) *bound = -INFINITY;
    if (*found) *bound = fmin(*bound, pv_part_value(&b->relaxed, b->labels) + answer.doubt.score);
    return PV_OK;
}

static range *add_node(brancher *b, const range *ranges, double bound) {
    range *copy = pv_arena_copy(&b->arena, ranges, b->window_count * sizeof *ranges);
    if (!copy || !PV_PUSH(&b->arena, b->nodes, b->node_count)) return NULL;
    pv_heap_push(&b->queue, &b->arena, (pv_priced){-bound, (uint32_t)b->node_count - 1});
    return b->nodes[b->node_count - 1] = copy;
}

// Puts each window in the middle of its values. Returns the one that they overflow most, if any.
static size_t centre_windows(brancher *b, range *centred) {
    size_t worst = PV_NONE;
    double most = 0;
    pv_touches_total(&b->contest->part, &b->contest->touches, b->labels, b->totals);
    for (size_t index = 0; index < b->window_count; index++) {
        const window *w = &b->windows[index];
        double least = INFINITY, greatest = -INFINITY;
        for (size_t group = 0; group + 1 < w->cap->form_count; group++) {
            least = fmin(least, b->totals[w->first_form + group]);
            greatest = fmax(greatest, b->totals[w->first_form + group]);
        }
        double overflow = lowest_under(w->cap, greatest) - least, cut = least + overflow / 2;
        centred[index] = (range){cut, highest_over(w->cap, cut)};
        overflow /= fmax(fabs(least), fabs(greatest));
        if (!(overflow > fmax(most, 5e-13))) continue;
        most = overflow;
        worst = index;
    }
    return worst;
}

static pv_status branch(brancher *b) {
    pv_contest *contest = b->contest;
    range *centred = start(b) ? PV_NEW(&b->arena, range, b->window_count) : NULL;
    for (size_t i = 0; centred && i < b->window_count; i++)
        centred[i] = (range){b->windows[i].cap->is_ratio ? 0 : -1e300, 1e300};
    if (!centred || !add_node(b, centred, 0)) return pv_fail_memory(contest->search.err);

    // CBC has the better chance of a proof where the groups are few.
    size_t most_nodes = b->windows->cap->form_count > FEW_GROUPS + 1 ? 20000 : 200;
    double until = pv_contest_time_after(contest, most_nodes > 200 ? 0.8 : 0.5);
    for (size_t count = 0; b->queue.count && !b->arena.failed; count++) {
        pv_contest_bound(contest,
                         fmax(fmax(b->abandoned, contest->value), -b->queue.entries[0].cost));
        PV_TRY(pv_solving_show(&contest->search, -1));
        if (pv_contest_is_settled(contest) || count == most_nodes || pv_now() > until ||
            (count > most_nodes / 10 && pv_contest_is_near(contest)))
            return PV_OK;
        pv_priced top = pv_heap_pop(&b->queue);
        range *ranges = b->nodes[top.item];
        double bound = -top.cost;
        bool found;
        if (bound <= contest->value) continue;
        PV_TRY(solve_node(b, ranges, &bound, &found));
        size_t worst =
            found && !pv_contest_offer(contest, b->labels) ? centre_windows(b, centred) : PV_NONE;
        if (worst == PV_NONE) b->abandoned = fmax(b->abandoned, bound);
        if (worst == PV_NONE || bound <= contest->value) continue;
        range *above = add_node(b, ranges, bound), *below = add_node(b, ranges, bound);
        if (!above || !below) break;
        above[worst].low = centred[worst].low;
        below[worst].high = centred[worst].high;
        if (count % NODES_PER_DIVE) continue;
        PV_TRY(solve_node(b, centred, &bound, &found));
        if (found) pv_contest_offer(contest, b->labels);
    }
    if (b->arena.failed) return pv_fail_memory(contest->search.err);
    pv_contest_bound(contest, fmax(b->abandoned, contest->value));
    return PV_OK;
}

pv_status pv_search_windows(pv_contest *contest) {
    brancher b = {contest, .abandoned = -INFINITY};
    pv_status status = branch(&b);
    pv_arena_free(&b.arena);
    return status;
}
