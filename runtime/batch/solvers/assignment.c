// Labels a part in which each label may be used once.
//   maximise    sum over units of value(u, y[u])
//   subject to  y[u] is in u's mask, and no two units share a label
// Shortest augmenting paths on the dense matrix, after Jonker and Volgenant, so the answer is
// exact. With n units and K labels it takes O(n^2 K) time at worst.
#include <math.h>
#include <string.h>

#include "runtime/batch/solvers/solvers.h"

// Each placed unit holds a label of highest value less price. Unless every label must be used, a
// free label's price is 0.
typedef struct matching {
    size_t units, labels;
    const double **values; // minus infinity where forbidden
    double *price;
    int32_t *label_of, *holder; // negative when there is none
    // For one search. A settled label has an infinite `open_price` and `distance`.
    double *open_price, *distance, *settled_at;
    int32_t *reached_from, *settled;
} matching;

static bool has_shape(const pv_part *part, const pv_nest *nest) {
    if (part->type_count != 1 || nest->count != part->labels + 1 || part->unit_count > part->labels)
        return false;
    int64_t highest_low = part->unit_count == part->labels;
    for (const pv_nest_node *node = nest->nodes + 1; node < nest->nodes + nest->count; node++)
        if (node->cells != 1 || node->high != 1 || node->low > highest_low) return false;
    return true;
}

static void give(matching *m, int32_t unit, int32_t label) {
    m->label_of[unit] = label;
    m->holder[label] = unit;
}

// Prices each label at its highest value, which places most units. False if nobody may take one.
static bool reduce_columns(matching *m) {
    int32_t *best_unit = m->reached_from;
    for (size_t label = 0; label < m->labels; label++) m->price[label] = -INFINITY;
    for (size_t unit = 0; unit < m->units; unit++) {
        const double *values = m->values[unit];
        for (size_t label = 0; label < m->labels; label++) {
            if (values[label] <= m->price[label]) continue;
            m->price[label] = values[label];
            best_unit[label] = (int32_t)unit;
        }
    }
    for (size_t label = 0; label < m->labels; label++) {
        if (m->price[label] == -INFINITY) return false;
        if (m->label_of[best_unit[label]] < 0) give(m, best_unit[label], (int32_t)label);
    }
    return true;
}

// The unit takes its best label and raises the price until its second best is as good. Returns the
// unit that it displaced, or a negative number. It stays out if it cannot raise a taken label.
static int32_t bid(matching *m, int32_t unit) {
    const double *values = m->values[unit];
    double first = -INFINITY, second = -INFINITY;
    int32_t best = -1;
    for (size_t label = 0; label < m->labels; label++) {
        double gain = values[label] - m->price[label];
        if (gain <= second) continue;
        second = gain > first ? first : gain;
        best = gain > first ? (int32_t)label : best;
        first = gain > first ? gain : first;
    }
    if (second == -INFINITY || (first == second && m->holder[best] >= 0)) return -1;
    int32_t displaced = m->holder[best];
    if (displaced >= 0) m->label_of[displaced] = -1;
    m->price[best] += first - second;
    give(m, unit, best);
    return displaced;
}

// A bid costs one step of a search and is worth several at first, but bidding wars can be endless.
static void reduce_rows(matching *m) {
    enum { ROUNDS = 2, BIDS_IN_A_ROW = 8 };
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t unit = 0; unit < m->units; unit++) {
            int32_t bidder = m->label_of[unit] < 0 ? (int32_t)unit : -1;
            for (size_t bids = 0; bidder >= 0 && bids < BIDS_IN_A_ROW; bids++)
                bidder = bid(m, bidder);
        }
    }
}

// Relaxes the paths through a unit, and returns the nearest open label, a free one among equals.
static int32_t scan(matching *m, int32_t unit, double base) {
    const double *values = m->values[unit], *price = m->open_price;
    double *distance = m->distance, least = INFINITY;
    int32_t nearest = -1;
    for (size_t label = 0, count = m->labels; label < count; label++) {
        double through = base + (price[label] - values[label]), known = distance[label];
        if (through < known) {
            known = distance[label] = through;
            m->reached_from[label] = unit;
        }
        if (known <= least && (known < least || m->holder[label] < 0)) {
            least = known;
            nearest = (int32_t)label;
        }
    }
    return least < INFINITY ? nearest : -1;
}

// False if no chain of moves ends at a free label.
static bool augment(matching *m, int32_t newcomer) {
    memcpy(m->open_price, m->price, m->labels * sizeof *m->price);
    for (size_t label = 0; label < m->labels; label++) m->distance[label] = INFINITY;
    size_t settled = 0;
    int32_t label = scan(m, newcomer, 0);
    while (label >= 0 && m->holder[label] >= 0) {
        int32_t unit = m->holder[label];
        double base = m->distance[label] + (m->values[unit][label] - m->price[label]);
        m->settled_at[settled] = m->distance[label];
        m->settled[settled++] = label;
        m->open_price[label] = m->distance[label] = INFINITY;
        label = scan(m, unit, base);
    }
    if (label < 0) return false;
    for (size_t i = 0; i < settled; i++)
        m->price[m->settled[i]] += m->distance[label] - m->settled_at[i];
    while (label >= 0) {
        int32_t unit = m->reached_from[label], left = m->label_of[unit];
        give(m, unit, label);
        label = left;
    }
    return true;
}

pv_status pv_solve_assignment(const pv_part *part, pv_solving *search, pv_arena *arena,
                              pv_solution *answer) {
    pv_nest nest;
    // The flow can say why nothing obeys.
    if (part->type_count != 1 || part->unit_count > part->labels || search->why) return PV_OK;
    if (!pv_nest_find(part, arena, &nest)) return pv_fail_memory(search->err);
    if (!has_shape(part, &nest)) return PV_OK;
    size_t units = part->unit_count, labels = part->labels;
    matching m = {units,
                  labels,
                  .values = PV_NEW(arena, const double *, units),
                  .price = PV_NEW(arena, double, labels),
                  .label_of = answer->labels,
                  .holder = PV_NEW(arena, int32_t, labels),
                  .open_price = PV_NEW(arena, double, labels),
                  .distance = PV_NEW(arena, double, labels),
                  .settled_at = PV_NEW(arena, double, labels),
                  .reached_from = PV_NEW(arena, int32_t, labels),
                  .settled = PV_NEW(arena, int32_t, labels)};
    for (size_t unit = 0; m.values && unit < units; unit++) {
        const pv_unit *own = &part->units[unit];
        double *masked =
            pv_mask_count(own->mask, part->words) < labels ? PV_NEW(arena, double, labels) : NULL;
        for (size_t label = 0; masked && label < labels; label++)
            masked[label] = pv_mask_has(own->mask, label) ? own->values[label] : -INFINITY;
        m.values[unit] = masked ? masked : own->values;
    }
    if (arena->failed) return pv_fail_memory(search->err);
    memset(m.label_of, 0xff, units * sizeof *m.label_of);
    memset(m.holder, 0xff, labels * sizeof *m.holder);

    answer->finding = PV_NONE_OBEYS;
    if (units == labels && !reduce_columns(&m)) return PV_OK;
    reduce_rows(&m);
    for (size_t unit = 0; unit < units; unit++) {
        if (unit % 64 == 63) PV_TRY(pv_solving_tick(search, (double)unit / (double)units));
        if (m.label_of[unit] < 0 && !augment(&m, (int32_t)unit)) return PV_OK;
    }
    answer->finding = PV_FOUND;
    return PV_OK;
}
