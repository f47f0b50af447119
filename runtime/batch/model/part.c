// Judges labellings of a part, and indexes its links and caps.
#include <math.h>
#include <string.h>

#include "runtime/batch/model/part.h"
#include "runtime/limits/limits.h"

bool pv_part_link_ends(const pv_part *part, pv_arena *arena, pv_buckets *ends) {
    uint32_t *unit_of = PV_NEW(arena, uint32_t, 2 * part->link_count);
    if (!unit_of) return false;
    for (size_t link = 0; link < part->link_count; link++) {
        unit_of[2 * link] = part->links[link].a;
        unit_of[2 * link + 1] = part->links[link].b;
    }
    return pv_buckets_fill(ends, arena, unit_of, 2 * part->link_count, part->unit_count);
}

void pv_part_tally(const pv_part *part, const int32_t *labels, int32_t step, int32_t *tally) {
    for (size_t unit = 0; unit < part->unit_count; unit++)
        tally[pv_unit_cell(part, unit, labels[unit])] += step;
}

// Adds the magnitudes to `size`.
static long double form_total(const pv_part *part, const pv_form *form, const int32_t *tally,
                              long double *size) {
    long double total = 0;
    for (const pv_coefficient *entry = form->entries, *end = entry + form->count; entry != end;
         entry++) {
        int32_t units = tally[pv_cell_index(part, entry->type, (int32_t)entry->label)];
        if (!units) continue;
        total += (long double)entry->amount * units;
        *size += (long double)fabs(entry->amount) * units;
    }
    return total;
}

bool pv_cap_holds(const pv_part *part, const pv_cap *cap, const int32_t *tally) {
    long double size = 0, total = form_total(part, cap->forms, tally, &size);
    for (size_t form = 1; form < cap->form_count;) {
        long double largest = cap->is_ratio ? 0 : -INFINITY, smallest = INFINITY, widest = 0;
        for (uint32_t spread = cap->forms[form].spread;
             form < cap->form_count && cap->forms[form].spread == spread; form++) {
            long double width = 0, one = form_total(part, &cap->forms[form], tally, &width);
            largest = fmaxl(largest, one);
            smallest = fminl(smallest, one);
            widest = fmaxl(widest, width);
        }
        total += cap->high_weight * largest - smallest;
        size += widest;
    }
    return total - cap->most <= pv_cap_slack(cap, (double)size);
}

double pv_cap_slack(const pv_cap *cap, double size) {
    if (cap->whole && !cap->is_ratio) return 0;
    // Half is left for what the solvers and the checker round differently.
    size += fabs(cap->most) + cap->earlier.size;
    return pv_rounding_slack(cap->exact || cap->whole, size) / 2;
}

size_t pv_part_broken_cap(const pv_part *part, const int32_t *labels, int32_t *tally) {
    size_t cap = 0;
    pv_part_tally(part, labels, 1, tally);
    while (cap < part->cap_count && pv_cap_holds(part, &part->caps[cap], tally)) cap++;
    pv_part_tally(part, labels, -1, tally);
    return cap;
}

bool pv_part_holds(const pv_part *part, const int32_t *labels, int32_t *tally) {
    for (size_t link = 0; link < part->link_count; link++)
        if (!pv_link_holds(part, &part->links[link], labels)) return false;
    return pv_part_broken_cap(part, labels, tally) == part->cap_count;
}

uint32_t *pv_part_type_sizes(const pv_part *part, pv_arena *arena) {
    uint32_t *sizes = PV_NEW(arena, uint32_t, part->type_count);
    for (size_t unit = 0; sizes && unit < part->unit_count; unit++) sizes[part->units[unit].type]++;
    return sizes;
}

double pv_form_typical(const pv_form *form) {
    double total = 0;
    for (size_t i = 0; i < form->count; i++) total += fabs(form->entries[i].amount);
    return form->count ? total / (double)form->count : 1;
}

double pv_cap_least(const pv_cap *cap, const double *low, const double *high) {
    double total = low[0];
    for (size_t form = 1; form < cap->form_count;) {
        double largest = cap->is_ratio ? 0 : -INFINITY, smallest = INFINITY;
        for (uint32_t spread = cap->forms[form].spread;
             form < cap->form_count && cap->forms[form].spread == spread; form++) {
            largest = low[form] > largest ? low[form] : largest;
            smallest = high[form] < smallest ? high[form] : smallest;
        }
        double spread = cap->high_weight * largest - smallest;
        total += cap->is_ratio || spread > 0 ? spread : 0;
    }
    return total;
}

// Counts each cell's entries, or with `items` files them.
static void visit_entries(const pv_part *part, pv_touches *touches) {
    uint32_t number = 0;
    for (size_t cap = 0; cap < part->cap_count; cap++) {
        for (size_t index = 0; index < part->caps[cap].form_count; index++, number++) {
            const pv_form *form = &part->caps[cap].forms[index];
            for (size_t i = 0; i < form->count; i++) {
                pv_coefficient entry = form->entries[i];
                size_t *start =
                    touches->starts + pv_cell_index(part, entry.type, (int32_t)entry.label);
                if (touches->items)
                    touches->items[start[1]++] = (pv_touch){number, entry.amount};
                else
                    start[2]++;
            }
        }
    }
    touches->form_count = number;
}

bool pv_part_touches(const pv_part *part, pv_arena *arena, pv_touches *touches) {
    size_t cells = part->type_count * part->labels;
    *touches = (pv_touches){.starts = PV_NEW(arena, size_t, cells + 2)};
    if (!touches->starts) return false;
    visit_entries(part, touches);
    for (size_t cell = 2; cell < cells + 2; cell++)
        touches->starts[cell] += touches->starts[cell - 1];
    touches->items = PV_NEW(arena, pv_touch, touches->starts[cells + 1]);
    if (touches->items) visit_entries(part, touches);
    return touches->items;
}

void pv_touches_total(const pv_part *part, const pv_touches *touches, const int32_t *labels,
                      double *totals) {
    memset(totals, 0, touches->form_count * sizeof *totals);
    for (size_t unit = 0; unit < part->unit_count; unit++)
        pv_touches_add(touches, pv_unit_cell(part, unit, labels[unit]), 1, totals);
}

void pv_touches_price(const pv_part *part, const pv_touches *touches, const double *prices,
                      double *cell_prices) {
    for (size_t cell = 0; cell < part->type_count * part->labels; cell++) {
        cell_prices[cell] = 0;
        for (size_t i = touches->starts[cell]; i < touches->starts[cell + 1]; i++)
            cell_prices[cell] += prices[touches->items[i].form] * touches->items[i].amount;
    }
}
