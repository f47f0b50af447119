// Simulated annealing for a part that has only links. A move gives one unit another label, and each
// neighbour that then clashes takes its best label that clashes with nothing. So every labelling on
// the way obeys, and it crosses the ties on which single moves and neighbourhoods stop.
#include "runtime/batch/search/search.h"

enum { MOST_DISPLACED = 3 };

typedef struct annealer {
    const pv_part *part;
    pv_random random;
    pv_buckets ends;
    int32_t *labels;
    uint32_t *clashes; // units by labels: how many links would be broken
} annealer;

static void count_clashes(annealer *a, uint32_t unit, uint32_t step) {
    const pv_part *part = a->part;
    for (size_t i = 0; i < pv_bucket_size(&a->ends, unit); i++) {
        const pv_link *link = pv_link_at(part, &a->ends, unit, i);
        const uint32_t *allowed = pv_link_allows(part, link, unit, a->labels[unit]);
        uint32_t *clashes = a->clashes + pv_link_other(link, unit) * part->labels;
        for (size_t word = 0; word < part->words; word++) {
            for (uint32_t bits = ~allowed[word]; bits; bits &= bits - 1) {
                size_t label = 32 * word + (size_t)__builtin_ctz(bits);
                if (label >= part->labels) break;
                clashes[label] += step;
            }
        }
    }
}

// Returns what it gains.
static double relabel(annealer *a, uint32_t unit, int32_t label) {
    const double *values = a->part->units[unit].values;
    double gain = values[label] - values[a->labels[unit]];
    count_clashes(a, unit, UINT32_MAX);
    a->labels[unit] = label;
    count_clashes(a, unit, 1);
    return gain;
}

static int32_t best_free(annealer *a, uint32_t index) {
    const pv_unit *unit = &a->part->units[index];
    size_t labels = a->part->labels, start = pv_random_below(&a->random, (uint32_t)labels);
    int32_t best = PV_NO_LABEL;
    for (size_t step = 0; step < labels; step++) {
        size_t label = start + step - (start + step < labels ? 0 : labels);
        if (!a->clashes[index * labels + label] && pv_mask_has(unit->mask, label) &&
            (best < 0 || unit->values[label] > unit->values[best]))
            best = (int32_t)label;
    }
    return best;
}

// Makes the move if it gains at least `least`, and returns what it gained.
static double try_move(annealer *a, uint32_t unit, int32_t label, double least) {
    const pv_part *part = a->part;
    struct {
        uint32_t unit;
        int32_t label;
    } undo[MOST_DISPLACED + 1] = {{unit, a->labels[unit]}};
    size_t changed = 1;
    double gain = relabel(a, unit, label);
    const uint32_t *clashes = &a->clashes[unit * part->labels + (size_t)label];
    for (size_t i = 0; *clashes && i < pv_bucket_size(&a->ends, unit); i++) {
        const pv_link *link = pv_link_at(part, &a->ends, unit, i);
        if (pv_link_holds(part, link, a->labels)) continue;
        uint32_t other = pv_link_other(link, unit);
        int32_t refuge = best_free(a, other);
        if (refuge < 0) break;
        undo[changed].unit = other;
        undo[changed++].label = a->labels[other];
        gain += relabel(a, other, refuge);
    }
    if (!*clashes && gain >= least) return gain;
    while (changed--) relabel(a, undo[changed].unit, undo[changed].label);
    return 0;
}

pv_status pv_search_annealing(pv_contest *contest, pv_arena *arena) {
    const pv_part *part = &contest->part;
    size_t units = part->unit_count;
    annealer a = {part,
                  {1},
                  .labels = pv_arena_copy(arena, contest->best, units * sizeof *contest->best),
                  .clashes = PV_NEW(arena, uint32_t, units * part->labels)};
    if (arena->failed || !pv_part_link_ends(part, arena, &a.ends))
        return pv_fail_memory(contest->search.err);
    for (uint32_t unit = 0; unit < units; unit++) count_clashes(&a, unit, 1);
    double sweeps = fmin(fmin((double)units, 4000), 2e7 / (double)units), value = contest->value;
    double start = pv_now(), time = pv_contest_time_after(contest, 0.6) - start;
    for (double done = 0; done < 1 && time > 0 && !pv_contest_is_settled(contest);) {
        double temperature = contest->typical * 0.16 * (1 - 0.8 * done);
        for (uint32_t unit = 0; unit < units; unit++) {
            uint32_t label = pv_random_below(&a.random, (uint32_t)part->labels);
            const double *values = part->units[unit].values;
            if (!pv_mask_has(part->units[unit].mask, label) || (int32_t)label == a.labels[unit] ||
                a.clashes[unit * part->labels + label] > MOST_DISPLACED)
                continue;
            double least = temperature * log(1 - pv_random_uniform(&a.random));
            if (values[label] - values[a.labels[unit]] >= least)
                value += try_move(&a, unit, (int32_t)label, least);
        }
        if (value > contest->value + pv_contest_least_gain(contest))
            pv_contest_offer(contest, a.labels);
        PV_TRY(pv_solving_show(&contest->search, -1));
        done = fmax(done + 1 / sweeps, (pv_now() - start) / time);
    }
    return pv_search_moves(contest, a.labels, NULL);
}
