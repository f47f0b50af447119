// Labels a part that has no caps and whose links form a tree, as a chain of neighbours does.
//   maximise    sum over units of value(u, y[u])
//   subject to  y[u] is in u's mask, and each link allows the labels at its ends
// Viterbi from the leaves up, so the answer is exact. With n units and K labels it takes O(n K^2)
// time at worst and O(n K) memory.
#include <math.h>
#include <string.h>

#include "runtime/batch/solvers/solvers.h"

typedef struct tree {
    const pv_part *part;
    pv_buckets ends;
    uint32_t *parent;
    double *best;      // units by labels: the most that the unit and those below it can then get
    uint32_t *allowed; // scratch for one mask
} tree;

static uint32_t far_end(const tree *t, uint32_t end) {
    const pv_link *link = &t->part->links[end / 2];
    return end % 2 ? link->a : link->b;
}

// The labels that the unit may have when its parent has this one.
static const uint32_t *allowed_under(const tree *t, uint32_t unit, int32_t label) {
    const uint32_t *allowed = NULL, *ends = pv_bucket_items(&t->ends, unit);
    for (size_t i = 0, count = pv_bucket_size(&t->ends, unit); i < count; i++) {
        if (far_end(t, ends[i]) != t->parent[unit]) continue;
        const uint32_t *more =
            pv_link_allows(t->part, &t->part->links[ends[i] / 2], t->parent[unit], label);
        for (size_t word = 0; allowed && word < t->part->words; word++)
            t->allowed[word] = allowed[word] & more[word];
        allowed = allowed ? t->allowed : more;
    }
    return allowed;
}

static int32_t best_among(const tree *t, uint32_t unit, const uint32_t *mask) {
    const double *best = t->best + unit * t->part->labels;
    int32_t found = PV_NO_LABEL;
    double most = -INFINITY;
    PV_EACH_LABEL (label, mask, t->part->words) {
        found = best[label] > most ? label : found;
        most = best[label] > most ? best[label] : most;
    }
    return found;
}

pv_status pv_solve_viterbi(const pv_part *part, pv_solving *search, pv_arena *arena,
                           pv_solution *answer) {
    if (part->cap_count) return PV_OK;
    size_t units = part->unit_count, labels = part->labels;
    uint32_t *order = PV_NEW(arena, uint32_t, units); // parents come before their children
    tree t = {part, .parent = PV_NEW(arena, uint32_t, units),
              .allowed = PV_NEW(arena, uint32_t, part->words)};
    if (arena->failed || !pv_part_link_ends(part, arena, &t.ends))
        return pv_fail_memory(search->err);

    // Breadth first from unit 0. Two links between the same units are no cycle.
    memset(t.parent + 1, 0xff, (units - 1) * sizeof *t.parent);
    for (size_t next = 0, count = 1; next < count; next++) {
        uint32_t unit = order[next];
        for (size_t i = 0; i < pv_bucket_size(&t.ends, unit); i++) {
            uint32_t other = far_end(&t, pv_bucket_items(&t.ends, unit)[i]);
            if (t.parent[other] == PV_NONE) {
                t.parent[other] = unit;
                order[count++] = other;
            }
            if (t.parent[other] != unit && t.parent[unit] != other) return PV_OK;
        }
    }
    double *best = t.best = PV_NEW(arena, double, units *labels);
    if (!best) return pv_fail_memory(search->err);
    for (const pv_unit *unit = part->units; unit < part->units + units; unit++)
        for (size_t label = 0; label < labels; label++)
            *best++ = pv_mask_has(unit->mask, label) ? unit->values[label] : -INFINITY;

    // Totals are kept relative to each unit's best, so that they stay precise on a long chain.
    for (size_t i = units - 1; i > 0; i--) {
        if (i % 65536 == 0) PV_TRY(pv_solving_tick(search, 1 - (double)i / (double)units));
        uint32_t unit = order[i];
        double *own = t.best + unit * labels, *parent = t.best + t.parent[unit] * labels;
        int32_t favourite = best_among(&t, unit, part->units[unit].mask);
        bool possible = false;
        for (size_t label = 0; label < labels; label++) {
            if (parent[label] == -INFINITY) continue;
            const uint32_t *allowed = allowed_under(&t, unit, (int32_t)label);
            int32_t choice =
                pv_mask_has(allowed, (size_t)favourite) ? favourite : best_among(&t, unit, allowed);
            parent[label] += choice < 0 ? -INFINITY : own[choice] - own[favourite];
            possible |= choice >= 0;
        }
        if (possible) continue;
        answer->finding = PV_NONE_OBEYS;
        if (!search->why) return PV_OK;
        pv_buffer_puts(search->why, "no label that is left for ");
        pv_clue_rows(part, &part->units[t.parent[unit]], search->why);
        pv_buffer_puts(search->why, " fits one that is left for ");
        pv_clue_rows(part, &part->units[unit], search->why);
        return PV_OK;
    }
    int32_t *y = answer->labels;
    y[0] = best_among(&t, 0, part->units[0].mask);
    for (const uint32_t *unit = order + 1; unit < order + units; unit++)
        y[*unit] = best_among(&t, *unit, allowed_under(&t, *unit, y[t.parent[*unit]]));
    answer->finding = PV_FOUND;
    return PV_OK;
}
