// Labels a small part of any shape, for which starting CBC would cost more than the search.
// Depth first, best label first, leaving each branch that cannot beat the best labelling so far or
// meet some cap. The answer is exact. After a fixed amount of work the part is left to CBC.
#include <math.h>
#include <string.h>

#include "runtime/batch/solvers/solvers.h"

enum { MOST_UNITS = 128, MOST_FORMS = 512, MOST_CHOICES = 8192, MOST_WORK = 2000000 };

typedef struct branching {
    const pv_part *part;
    pv_touches touches;
    pv_buckets ends;
    size_t forms;
    int32_t *choices; // units by labels: the allowed ones, best first, then negatives
    // By depth, and the last three then by form: what the units from there on can add at best, at
    // least and at most, and what those before it have added.
    double *best_rest, *low_rest, *high_rest, *totals;
    double *low, *high, *slack; // by form, by form and by cap
    int32_t *labels, *tally, *best_labels;
    double best;
    size_t work;
} branching;

static void add_amounts(const branching *w, size_t depth, int32_t label, double *totals) {
    const size_t *start =
        w->touches.starts + pv_cell_index(w->part, w->part->units[depth].type, label);
    for (size_t i = start[0]; i < start[1]; i++)
        totals[w->touches.items[i].form] += w->touches.items[i].amount;
}

static void bound_forms(branching *w, size_t depth) {
    double *low = w->low_rest + depth * w->forms, *high = w->high_rest + depth * w->forms;
    for (size_t form = 0; form < w->forms; form++) {
        low[form] = INFINITY;
        high[form] = -INFINITY;
    }
    PV_EACH_LABEL (label, w->part->units[depth].mask, w->part->words) {
        memset(w->low, 0, w->forms * sizeof *w->low);
        add_amounts(w, depth, label, w->low);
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
    add_amounts(w, depth, w->labels[depth], w->totals + next);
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

static void try_labelling(branching *w, double value) {
    bool obeys = true;
    pv_part_tally(w->part, w->labels, 1, w->tally);
    for (size_t cap = 0; cap < w->part->cap_count && obeys; cap++)
        obeys = pv_cap_holds(w->part, &w->part->caps[cap], w->tally);
    pv_part_tally(w->part, w->labels, -1, w->tally);
    w->work += w->part->unit_count * (w->forms + 1);
    if (!obeys) return;
    w->best = value;
    memcpy(w->best_labels, w->labels, w->part->unit_count * sizeof *w->labels);
}

static void branch(branching *w, size_t depth, double value) {
    if (depth == w->part->unit_count) {
        try_labelling(w, value);
        return;
    }
    const double *values = w->part->units[depth].values;
    for (const int32_t *label = w->choices + depth * (w->part->labels + 1); *label >= 0; label++) {
        w->work += 4;
        if (w->work > MOST_WORK || value + values[*label] + w->best_rest[depth + 1] <= w->best)
            return;
        w->labels[depth] = *label;
        if (links_allow(w, depth) && caps_allow(w, depth))
            branch(w, depth + 1, value + values[*label]);
    }
}

pv_status pv_solve_enumeration(const pv_part *part, pv_solving *search, pv_arena *arena,
                               pv_solution *answer) {
    size_t units = part->unit_count, forms = 0;
    for (size_t cap = 0; cap < part->cap_count; cap++) forms += part->caps[cap].form_count;
    if (units > MOST_UNITS || forms > MOST_FORMS || units * part->labels > MOST_CHOICES)
        return PV_OK;
    branching w = {.part = part,
                   .forms = forms,
                   .choices = PV_NEW(arena, int32_t, units * (part->labels + 1)),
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
                   .best = -INFINITY};
    if (arena->failed || !pv_part_touches(part, arena, &w.touches) ||
        !pv_part_link_ends(part, arena, &w.ends))
        return pv_fail_memory(search->err);
    for (size_t depth = units; depth-- > 0;) {
        const pv_unit *unit = &part->units[depth];
        int32_t *choices = w.choices + depth * (part->labels + 1);
        size_t count = 0;
        PV_EACH_LABEL (label, unit->mask, part->words) {
            size_t at = count++;
            for (; at > 0 && unit->values[choices[at - 1]] < unit->values[label]; at--)
                choices[at] = choices[at - 1];
            choices[at] = label;
        }
        choices[count] = PV_NO_LABEL;
        w.best_rest[depth] = w.best_rest[depth + 1] + unit->values[choices[0]];
        bound_forms(&w, depth);
    }
    // Pruning allows for rounding. Whole labellings get the strict test.
    for (size_t cap = 0, form = 0; cap < part->cap_count; cap++)
        for (size_t i = 0; i < part->caps[cap].form_count; i++, form++)
            w.slack[cap] += 1e-10 * (fabs(w.low_rest[form]) + fabs(w.high_rest[form]));
    branch(&w, 0, 0);
    if (w.work <= MOST_WORK) answer->finding = w.best > -INFINITY ? PV_FOUND : PV_NONE_OBEYS;
    return PV_OK;
}
