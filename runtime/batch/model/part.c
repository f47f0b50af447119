// Values and judges labellings of a part, and indexes its links and caps.
#include <math.h>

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
        tally[pv_cell_index(part, part->units[unit].type, labels[unit])] += step;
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
    if (cap->whole && !cap->is_ratio) return total <= cap->most;
    // Half the slack is left for what the solvers and the checker round differently.
    double slack = pv_rounding_slack(cap->exact || cap->whole, (double)size + fabs(cap->most));
    return total - cap->most <= slack / 2;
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
                if (touches->items) touches->items[start[1]++] = (pv_touch){number, entry.amount};
                if (!touches->items) start[2]++;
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

// Models mask a label with the lowest float as often as with minus infinity.
static bool is_infinite(double score) {
    return !(fabs(score) < 1e30);
}

static const double *row_scores(const pv_part *part, uint32_t row) {
    return part->request->scores + row * part->labels;
}

pv_worth pv_unit_worth(const pv_part *part, const pv_unit *unit, int32_t label) {
    const pv_request *request = part->request;
    pv_worth worth = {0};
    for (size_t i = 0; request->scores && i < unit->row_count; i++) {
        double score = row_scores(part, unit->rows[i])[label];
        if (is_infinite(score)) {
            worth.rank += score > 0 ? 1 : -1;
        } else {
            worth.score += score;
        }
        if (request->keep && request->keep[unit->rows[i]] != label) worth.rank -= part->change_rank;
    }
    return worth;
}

static bool has_infinite(const pv_part *part, uint32_t row, const uint32_t *mask) {
    const double *scores = row_scores(part, row);
    bool found = false;
    for (size_t label = 0; label < part->labels; label++)
        if (is_infinite(scores[label])) found |= pv_mask_has(mask, label);
    return found;
}

// More than the finite scores of any two labellings can differ by.
static double rank_value(const pv_part *part) {
    double spread = 0;
    for (const pv_unit *unit = part->units; unit < part->units + part->unit_count; unit++) {
        double low = INFINITY, high = -INFINITY;
        PV_EACH_LABEL (label, unit->mask, part->words) {
            double score = pv_unit_worth(part, unit, label).score;
            low = score < low ? score : low;
            high = score > high ? score : high;
        }
        if (low <= high) spread += high - low + 1e-6 * fmax(fabs(low), fabs(high));
    }
    return spread > 0 ? 2 * spread : 1;
}

bool pv_part_set_values(pv_part *part, pv_arena *arena) {
    const pv_request *request = part->request;
    const double *zeros = PV_NEW(arena, double, part->labels);
    size_t infinite_rows = 0, own_values = 0;
    for (pv_unit *unit = part->units; unit < part->units + part->unit_count; unit++) {
        unit->values = zeros;
        if (!request->scores || !unit->row_count) continue;
        size_t infinite = 0;
        for (size_t i = 0; i < unit->row_count; i++)
            infinite += has_infinite(part, unit->rows[i], unit->mask);
        infinite_rows += infinite;
        bool as_given = unit->row_count == 1 && !infinite && !request->keep;
        unit->values = as_given ? row_scores(part, unit->rows[0]) : NULL;
        own_values += !as_given;
    }
    double *values = PV_NEW(arena, double, own_values * part->labels);
    if (!zeros || !values) return false;
    part->change_rank = 2 * (double)infinite_rows + 1;
    double per_rank = infinite_rows || (request->keep && own_values) ? rank_value(part) : 0;
    for (pv_unit *unit = part->units; own_values && unit < part->units + part->unit_count; unit++) {
        if (unit->values) continue;
        PV_EACH_LABEL (label, unit->mask, part->words) {
            pv_worth worth = pv_unit_worth(part, unit, label);
            values[label] = worth.score + worth.rank * per_rank;
        }
        unit->values = values;
        values += part->labels;
    }
    return true;
}

static inline double net_value(const pv_unit *unit, const double *prices, size_t label) {
    if (!pv_mask_has(unit->mask, label)) return -INFINITY;
    return prices ? unit->values[label] - prices[label] : unit->values[label];
}

// Two passes, since neither then needs a branch that depends on the scores.
int32_t pv_unit_best(const pv_part *part, const pv_unit *unit, const double *prices) {
    double most = -INFINITY;
    for (size_t label = 0; label < part->labels; label++) {
        double value = net_value(unit, prices, label);
        most = value > most ? value : most;
    }
    int32_t best = PV_NO_LABEL;
    for (int32_t label = (int32_t)part->labels; most > -INFINITY && label-- > 0;)
        best = net_value(unit, prices, (size_t)label) >= most ? label : best;
    return best;
}
