// Labels a small part of any shape, for which starting CBC would cost more than the search.
// Depth first, best label first, leaving each branch that cannot beat the best labelling so far or
// meet some cap. The answer is exact. After a fixed amount of work the part is left to others.
#include <math.h>
#include <string.h>

#include "runtime/batch/solvers/solvers.h"

enum {
    MOST_UNITS = 128,
    MOST_FORMS = 512,
    MOST_CHOICES = 8192,
    FIRST_WORK = 20000,
    MOST_WORK = 2000000,
    WORK_PER_TICK = 50000
};

typedef struct branching {
    const pv_part *part;
    pv_touches touches;
    pv_buckets ends;
    size_t forms;
    pv_solving *search;
    pv_status status;
    double *prices;   // by cell
    double allowance; // the most that an obeying labelling can pay at those prices
    int32_t
        *choices; // units by labels: the allowed ones, best at those prices first, then negatives
    double *priced_rest; // by depth: as `best_rest`, less prices
    // By depth, and the last three then by form: what the units from there on can add at best, at
    // least and at most, and what those before it have added.
    double *best_rest, *low_rest, *high_rest, *totals;
    double *low, *high, *slack; // by form, by form and by cap
    int32_t *labels, *tally, *best_labels;
    double best;
    size_t work, most_work, ticked;
} branching;

static void bound_forms(branching *w, size_t depth) {
    double *low = w->low_rest + depth * w->forms, *high = w->high_rest + depth * w->forms;
    for (size_t form = 0; form < w->forms; form++) {
        low[form] = INFINITY;
        high[form] = -INFINITY;
    }
    PV_EACH_LABEL (label, w->part->units[depth].mask, w->part->words) {
        memset(w->low, 0, w->forms * sizeof *w->low);
        pv_touches_add(&w->touches, pv_unit_cell(w->part, depth, label), 1, w->low);
        for (size_t form = 0; form < w->forms; form++) {
            low[form] = w->low[form] < low[form] ? w->low[form] : low[form];
            high[form] = w->low[form] > high[form] ? w->low[form] : high[form];
        }
    }
    for (size_t form = 0; form < w->forms; form++) {
        low[form] += low[w->forms + form];
        high[form] += high[w->forms + form];
    }
}

static bool links_allow(branching *w, size_t depth) {
    const uint32_t *ends = pv_bucket_items(&w->ends, depth);
    for (size_t i = 0; i < pv_bucket_size(&w->ends, depth); i++, w->work++) {
        const pv_link *link = &w->part->links[ends[i] / 2];
        if (link->a <= depth && link->b <= depth && !pv_link_holds(w->part, link, w->labels))
            return false;
    }
    return true;
}

static bool caps_allow(branching *w, size_t depth) {
    size_t next = (depth + 1) * w->forms;
    memcpy(w->totals + next, w->totals + depth * w->forms, w->forms * sizeof *w->totals);
    pv_touches_add(&w->touches, pv_unit_cell(w->part, depth, w->labels[depth]), 1,
                   w->totals + next);
    for (size_t form = 0; form < w->forms; form++) {
        w->low[form] = w->totals[next + form] + w->low_rest[next + form];
        w->high[form] = w->totals[next + form] + w->high_rest[next + form];
    }
    w->work += w->forms;
    for (size_t index = 0, form = 0; index < w->part->cap_count; index++) {
        const pv_cap *cap = &w->part->caps[index];
        if (pv_cap_least(cap, w->low + form, w->high + form) > cap->most + w->slack[index])
            return false;
        form += cap->form_count;
    }
    return true;
}

static void branch(branching *w, size_t depth, double value, double paid) {
    const pv_part *part = w->part;
    if (depth == part->unit_count) {
        w->work += part->unit_count * (w->forms + 1);
        if (!pv_part_holds(part, w->labels, w->tally)) return;
        w->best = value;
        memcpy(w->best_labels, w->labels, part->unit_count * sizeof *w->labels);
        return;
    }
    if (w->work > w->ticked + WORK_PER_TICK) {
        w->ticked = w->work;
        w->status = pv_solving_tick(w->search, -1);
        if (w->status != PV_OK) w->most_work = 0;
    }
    const double *values = part->units[depth].values;
    const double *prices = w->prices + pv_unit_cell(part, depth, 0);
    for (const int32_t *label = w->choices + depth * (part->labels + 1); *label >= 0; label++) {
        double next = value + values[*label], next_paid = paid + prices[*label];
        w->work += 4;
        if (w->work > w->most_work ||
            next + (w->allowance - next_paid) + w->priced_rest[depth + 1] <= w->best)
            return;
        w->labels[depth] = *label;
        if (next + w->best_rest[depth + 1] > w->best && links_allow(w, depth) &&
            caps_allow(w, depth))
            branch(w, depth + 1, next, next_paid);
    }
}

// Keeps the prices of the caps that are one form, and finds what they allow.
static bool set_prices(branching *w, const double *prices, pv_arena *arena) {
    const pv_part *part = w->part;
    double *kept = PV_NEW(arena, double, w->forms);
    for (size_t cap = 0, form = 0; kept && cap < part->cap_count;
         form += part->caps[cap++].form_count) {
        const pv_cap *at = &part->caps[cap];
        if (at->form_count > 1) continue;
        kept[form] = prices[form];
        w->allowance += prices[form] * (at->most + 1e-10 * pv_form_typical(at->forms));
    }
    if (kept) pv_touches_price(part, &w->touches, kept, w->prices);
    return kept;
}

pv_status pv_enumerate(const pv_part *part, const double *prices, double to_beat,
                       pv_solving *search, pv_arena *arena, pv_solution *answer) {
    size_t units = part->unit_count, forms = 0;
    for (size_t cap = 0; cap < part->cap_count; cap++) forms += part->caps[cap].form_count;
    if (units > MOST_UNITS || forms > MOST_FORMS || units * part->labels > MOST_CHOICES)
        return PV_OK;
    branching w = {.part = part,
                   .forms = forms,
                   .search = search,
                   .prices = PV_NEW(arena, double, part->type_count * part->labels),
                   .choices = PV_NEW(arena, int32_t, units * (part->labels + 1)),
                   .priced_rest = PV_NEW(arena, double, units + 1),
                   .best_rest = PV_NEW(arena, double, units + 1),
                   .low_rest = PV_NEW(arena, double, (units + 1) * forms),
                   .high_rest = PV_NEW(arena, double, (units + 1) * forms),
                   .totals = PV_NEW(arena, double, (units + 1) * forms),
                   .low = PV_NEW(arena, double, forms),
                   .high = PV_NEW(arena, double, forms),
                   .slack = PV_NEW(arena, double, part->cap_count),
                   .labels = PV_NEW(arena, int32_t, units),
                   .tally = PV_NEW(arena, int32_t, part->type_count * part->labels),
                   .best_labels = answer->labels,
                   .best = to_beat,
                   .most_work = prices || !part->cap_count ? MOST_WORK : FIRST_WORK};
    // With caps, a search finds prices and tries again.
    if (search->effort == PV_EFFORT_EXACT) w.most_work = MOST_WORK / 5;
    if (arena->failed || !pv_part_touches(part, arena, &w.touches) ||
        !pv_part_link_ends(part, arena, &w.ends) || (prices && !set_prices(&w, prices, arena)))
        return pv_fail_memory(search->err);
    for (size_t depth = units; depth-- > 0;) {
        const pv_unit *unit = &part->units[depth];
        const double *values = unit->values, *own = w.prices + pv_cell_index(part, unit->type, 0);
        int32_t *choices = w.choices + depth * (part->labels + 1);
        size_t count = 0;
        PV_EACH_LABEL (label, unit->mask, part->words) {
            size_t at = count++;
            for (; at > 0 &&
                   values[choices[at - 1]] - own[choices[at - 1]] < values[label] - own[label];
                 at--)
                choices[at] = choices[at - 1];
            choices[at] = label;
        }
        choices[count] = PV_NO_LABEL;
        w.priced_rest[depth] = w.priced_rest[depth + 1] + values[choices[0]] - own[choices[0]];
        w.best_rest[depth] = w.best_rest[depth + 1] + values[pv_unit_best(part, unit, NULL)];
        bound_forms(&w, depth);
    }
    // Pruning allows for rounding. Whole labellings get the strict test.
    for (size_t cap = 0, form = 0; cap < part->cap_count; cap++)
        for (size_t i = 0; i < part->caps[cap].form_count; i++, form++)
            w.slack[cap] += 1e-10 * (fabs(w.low_rest[form]) + fabs(w.high_rest[form]));
    branch(&w, 0, 0, 0);
    if (w.work <= w.most_work) answer->finding = w.best > to_beat ? PV_FOUND : PV_NONE_OBEYS;
    return w.status;
}

pv_status pv_solve_enumeration(const pv_part *part, pv_solving *search, pv_arena *arena,
                               pv_solution *answer) {
    return pv_enumerate(part, NULL, -INFINITY, search, arena, answer);
}
