// Finds the cuts that real outputs break. A gap among n groups stands for n^2 cuts, so only the
// pairs that have been seen too far apart get one, as in a cutting-plane method.
#include "runtime/objective/cuts.h"

#include <string.h>

enum { MOST_CUTS = 1024, WANTED_ROWS = 5 }; // for one check; in a cell that could be empty
enum { EXTREME_GROUPS = 8 };

// What the real value of a cut would be, had it these ends.
static double excess_at(const pv_lagrangian *self, size_t number, double sign,
                        const pv_ends *ends) {
    const pv_constraint *check = &self->study->checks[number];
    const pv_demand *demand = &self->demands[number];
    double sum = -check->bound, error = 0;
    for (size_t i = 0; i < check->span_count; i++) {
        error = hypot(error, check->spans[i].factor * pv_span_error(self->study, &check->spans[i],
                                                                    ends[i], demand->errors));
        sum += check->spans[i].factor * pv_span_value(&check->spans[i],
                                                      pv_cell_value(self->study, ends[i].top),
                                                      pv_cell_value(self->study, ends[i].bottom));
    }
    return sign * sum + demand->tightening + demand->margin + error;
}

static pv_cut *new_cut(pv_lagrangian *self, size_t number) {
    pv_arena *arena = &self->study->arena;
    pv_demand *demand = &self->demands[number];
    pv_cut_entry *entries = PV_NEW(arena, pv_cut_entry, 2 * self->study->checks[number].span_count);
    pv_cut *cut = entries ? PV_PUSH(arena, demand->cuts, demand->cut_count) : NULL;
    if (cut) *cut = (pv_cut){.entries = entries, .trust = 1, .rho_factor = 1};
    return cut;
}

static void add_cut(pv_lagrangian *self, size_t number, double sign, const pv_ends *ends) {
    const pv_demand *demand = &self->demands[number];
    size_t size = self->study->checks[number].span_count * sizeof *ends;
    for (size_t i = 0; i < demand->cut_count; i++) {
        const pv_cut *cut = &demand->cuts[i];
        if (cut->ends && cut->sign == sign && memcmp(cut->ends, ends, size) == 0) return;
    }
    pv_ends *copy = pv_arena_copy(&self->study->arena, ends, size);
    pv_cut *cut = copy ? new_cut(self, number) : NULL;
    if (!cut) return;
    cut->sign = sign;
    cut->ends = copy;
}

// A share that is given a label has no value if no row gets that label.
static void keep_filled(pv_lagrangian *self, size_t number, uint32_t cell) {
    const pv_demand *demand = &self->demands[number];
    for (size_t i = 0; i < demand->cut_count; i++)
        if (!demand->cuts[i].ends && demand->cuts[i].entries->cell == cell) return;
    pv_cut *cut = new_cut(self, number);
    if (!cut) return;
    cut->entries[0] = (pv_cut_entry){cell, -1 / self->rows};
    cut->entry_count = 1;
}

// Beside the two ends of a gap or ratio: the two the other way round, and each other group that is
// too far from an end.
static void add_pairs(pv_lagrangian *self, size_t number, size_t term, pv_ends *ends) {
    const pv_constraint *check = &self->study->checks[number];
    const pv_term_span *span = &check->spans[term];
    pv_ends own = ends[term];
    ends[term] = (pv_ends){own.bottom, own.top};
    add_cut(self, number, check->sign, ends);
    for (uint32_t i = 0; i < 2 * span->cell_count && self->demands[number].cut_count < MOST_CUTS;
         i++) {
        uint32_t cell = span->first_cell + i / 2;
        ends[term] = i % 2 ? (pv_ends){own.top, cell} : (pv_ends){cell, own.bottom};
        if (ends[term].top != ends[term].bottom && excess_at(self, number, check->sign, ends) > 0)
            add_cut(self, number, check->sign, ends);
    }
    ends[term] = own;
}

// Puts the cell among the groups with the highest `sign` times their value, the highest first.
static void offer_extreme(const pv_study *study, uint32_t cell, double sign, uint32_t *extremes) {
    double own = sign * pv_cell_value(study, cell);
    for (size_t i = EXTREME_GROUPS; i-- > 0 && isfinite(own);) {
        if (extremes[i] != PV_NONE && sign * pv_cell_value(study, extremes[i]) >= own) break;
        if (i + 1 < EXTREME_GROUPS) extremes[i + 1] = extremes[i];
        extremes[i] = cell;
    }
}

// Among many groups, those next to the ends are the likeliest to take their places.
static void add_extreme_pairs(pv_lagrangian *self, size_t number, size_t term, pv_ends *ends) {
    const pv_constraint *check = &self->study->checks[number];
    const pv_term_span *span = &check->spans[term];
    pv_ends own = ends[term];
    uint32_t tops[EXTREME_GROUPS], bottoms[EXTREME_GROUPS];
    for (size_t i = 0; i < EXTREME_GROUPS; i++) tops[i] = bottoms[i] = PV_NONE;
    for (uint32_t cell = span->first_cell; cell < span->first_cell + span->cell_count; cell++) {
        offer_extreme(self->study, cell, 1, tops);
        offer_extreme(self->study, cell, -1, bottoms);
    }
    for (size_t i = 0; i < (size_t)EXTREME_GROUPS * EXTREME_GROUPS; i++) {
        ends[term] = (pv_ends){tops[i / EXTREME_GROUPS], bottoms[i % EXTREME_GROUPS]};
        if (ends[term].top != PV_NONE && ends[term].bottom != PV_NONE &&
            ends[term].top != ends[term].bottom && excess_at(self, number, check->sign, ends) > 0)
            add_cut(self, number, check->sign, ends);
    }
    ends[term] = own;
}

// Makes room for cuts that matter.
static void drop_idle_cuts(pv_lagrangian *self, pv_demand *demand) {
    const pv_cut *cuts = demand->cuts, *end = cuts + demand->cut_count;
    demand->cuts = NULL;
    demand->cut_count = 0;
    for (const pv_cut *cut = cuts; cut < end; cut++) {
        pv_cut *kept = cut->multiplier > 0
                           ? PV_PUSH(&self->study->arena, demand->cuts, demand->cut_count)
                           : NULL;
        if (kept) *kept = *cut;
    }
}

void pv_cuts_find(pv_lagrangian *self, size_t number) {
    pv_study *study = self->study;
    const pv_constraint *check = &study->checks[number];
    pv_ends *ends = PV_NEW(&study->arena, pv_ends, check->span_count);
    if (!ends) return;
    if (self->demands[number].cut_count >= MOST_CUTS / 2)
        drop_idle_cuts(self, &self->demands[number]);
    for (size_t i = 0; i < check->span_count; i++) {
        uint32_t first = check->spans[i].first_cell;
        ends[i] = pv_span_worst_ends(study, &check->spans[i], self->demands[number].errors);
        if (ends[i].top != PV_NONE) continue;
        ends[i] = (pv_ends){first, first};
        keep_filled(self, number, first);
    }
    add_cut(self, number, check->sign, ends);
    if (pv_constraint_is_equality(check)) add_cut(self, number, -1, ends);
    for (size_t i = 0; i < check->span_count; i++) {
        if (ends[i].top == ends[i].bottom) continue;
        if (check->spans[i].cell_count > PV_MANY_GROUPS) add_extreme_pairs(self, number, i, ends);
        add_pairs(self, number, i, ends);
    }
}

double pv_lagrangian_excess(const pv_lagrangian *self, size_t check, const pv_cut *cut) {
    if (cut->ends) return excess_at(self, check, cut->sign, cut->ends);
    return (WANTED_ROWS - self->study->tallies[cut->entries->cell].rows) / self->rows;
}
