// Starts a part whose links keep an order and whose caps ask for a spread of labels. Any labelling
// that rises along the order obeys the links, so the units are lined up and cut into runs.
#include "runtime/batch/search/search.h"

typedef struct lineup {
    const pv_part *part;
    pv_ladder ladder;
    pv_buckets ends;
    uint32_t *waiting, *queue; // by unit
    bool *queued;
} lineup;

// The unit at the link's far end, if that must keep up with this end as it goes up, or else down.
static uint32_t follower(const lineup *l, uint32_t end, bool upward) {
    const pv_link *link = &l->part->links[end / 2];
    size_t labels = l->part->labels, side = upward ? end % 2 : !(end % 2);
    if (l->ladder.needs[end / 2][side * labels + labels - 1] == 0) return PV_NONE;
    return end % 2 ? link->a : link->b;
}

// The longest chain that leads to each unit. A cycle is entered where it was last reached.
static void measure_depths(lineup *l, bool upward, double *depths) {
    size_t units = l->part->unit_count, count = 0;
    memset(l->waiting, 0, units * sizeof *l->waiting);
    for (uint32_t end = 0; end < 2 * l->part->link_count; end++)
        if (follower(l, end, upward) != PV_NONE) l->waiting[follower(l, end, upward)]++;
    for (uint32_t unit = 0; unit < units; unit++) {
        l->queued[unit] = !l->waiting[unit];
        if (l->queued[unit]) l->queue[count++] = unit;
    }
    for (uint32_t next = 0, unseen = 0, reached = PV_NONE; next < units; next++) {
        if (next == count) {
            while (l->queued[unseen]) unseen++;
            if (reached == PV_NONE || l->queued[reached]) reached = unseen;
            l->queued[l->queue[count++] = reached] = true;
        }
        uint32_t unit = l->queue[next];
        for (size_t i = 0; i < pv_bucket_size(&l->ends, unit); i++) {
            uint32_t other = follower(l, pv_bucket_items(&l->ends, unit)[i], upward);
            if (other == PV_NONE || l->queued[other]) continue;
            depths[other] = fmax(depths[other], depths[unit] + 1);
            if (--l->waiting[other] == 0)
                l->queued[l->queue[count++] = other] = true;
            else if (reached == PV_NONE || l->queued[reached] || depths[other] <= depths[reached])
                reached = other;
        }
    }
}

pv_status pv_search_quantiles(pv_contest *contest, const int32_t *example, pv_arena *arena) {
    const pv_part *part = &contest->part;
    size_t units = part->unit_count;
    lineup l = {.part = part};
    if (!pv_ladder_find(part, arena, &l.ladder)) return pv_fail_memory(contest->search.err);
    if (!l.ladder.label_at) return PV_OK;
    l.waiting = PV_NEW(arena, uint32_t, units);
    l.queue = PV_NEW(arena, uint32_t, units);
    l.queued = PV_NEW(arena, bool, units);
    double *heights = PV_NEW(arena, double, units), *above = PV_NEW(arena, double, units);
    double *shares = PV_NEW(arena, double, part->labels), rows = 0;
    int32_t *labels = PV_NEW(arena, int32_t, units);
    if (arena->failed || !pv_part_link_ends(part, arena, &l.ends))
        return pv_fail_memory(contest->search.err);
    measure_depths(&l, true, heights);
    measure_depths(&l, false, above);
    for (size_t unit = 0; unit < units; unit++) {
        heights[unit] = (heights[unit] + 1) / (heights[unit] + above[unit] + 2);
        rows += part->units[unit].row_count;
        if (example) shares[example[unit]] += part->units[unit].row_count;
    }
    pv_sort_by_key(l.queue, units, heights);
    for (size_t even = !example; even < 2 && !contest->has_walked; even++) {
        double room = 0;
        for (size_t i = 0, next = 0; i < units; i++) {
            for (; room <= 0 && next < part->labels; next++)
                room += even ? rows / (double)part->labels : shares[l.ladder.label_at[next]];
            labels[l.queue[i]] = l.ladder.label_at[next - 1];
            room -= part->units[l.queue[i]].row_count;
        }
        PV_TRY(pv_search_moves(contest, labels, NULL));
    }
    return PV_OK;
}
