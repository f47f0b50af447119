// Shows that nothing obeys from a few units whose links to one another cannot all hold, such as
// four that must differ under three labels. A relaxation of the whole part seldom sees that.
#include "runtime/batch/search/search.h"

enum { MOST_SEEDS = 8, FIRST_SIZE = 6, MOST_SIZE = 48 };

typedef struct knot {
    const pv_part *whole;
    pv_buckets ends;
    pv_part part;
    uint32_t *place; // by unit of the whole: one more than its place in the knot, or 0
    uint32_t *ties;  // by unit of the whole: its links to the knot
} knot;

// Adds the unit and its links to the knot. Returns the unit outside that has the most, or PV_NONE.
static uint32_t tie_in(knot *k, uint32_t unit) {
    k->part.units[k->part.unit_count] = k->whole->units[unit];
    k->place[unit] = (uint32_t)++k->part.unit_count;
    for (size_t i = 0; i < pv_bucket_size(&k->ends, unit); i++) {
        pv_link link = *pv_link_at(k->whole, &k->ends, unit, i);
        uint32_t other = pv_link_other(&link, unit);
        k->ties[other]++;
        if (!k->place[other]) continue;
        link.a = k->place[link.a] - 1;
        link.b = k->place[link.b] - 1;
        k->part.links[k->part.link_count++] = link;
    }
    uint32_t next = PV_NONE;
    for (uint32_t other = 0; other < k->whole->unit_count; other++)
        if (!k->place[other] && k->ties[other] > (next == PV_NONE ? 0 : k->ties[next]))
            next = other;
    return next;
}

pv_status pv_search_knots(pv_contest *contest, const int32_t *labels, pv_arena *arena) {
    const pv_part *whole = &contest->part;
    knot k = {whole, .part = *whole, .place = PV_NEW(arena, uint32_t, whole->unit_count),
              .ties = PV_NEW(arena, uint32_t, whole->unit_count)};
    k.part.units = PV_NEW(arena, pv_unit, MOST_SIZE);
    k.part.links = PV_NEW(arena, pv_link, whole->link_count);
    k.part.cap_count = 0;
    pv_solution answer = {.labels = PV_NEW(arena, int32_t, MOST_SIZE)};
    if (arena->failed || !pv_part_link_ends(whole, arena, &k.ends))
        return pv_fail_memory(contest->search.err);
    for (size_t link = 0, seeds = 0; link < whole->link_count && seeds < MOST_SEEDS; link++) {
        if (pv_link_holds(whole, &whole->links[link], labels)) continue;
        seeds++;
        memset(k.place, 0, whole->unit_count * sizeof *k.place);
        memset(k.ties, 0, whole->unit_count * sizeof *k.ties);
        k.part.unit_count = k.part.link_count = 0;
        tie_in(&k, whole->links[link].a);
        uint32_t next = whole->links[link].b;
        for (size_t size = FIRST_SIZE; size <= MOST_SIZE && next != PV_NONE; size *= 2) {
            while (k.part.unit_count < size && next != PV_NONE) next = tie_in(&k, next);
            PV_TRY(pv_solve_within(contest, &k.part, PV_EFFORT_EXACT, &answer));
            if (answer.finding != PV_NONE_OBEYS) continue;
            pv_contest_bound(contest, -INFINITY);
            return PV_OK;
        }
    }
    return PV_OK;
}
