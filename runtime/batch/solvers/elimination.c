// Labels a part that has no caps and whose links have a small treewidth, by bucket elimination.
//   maximise    sum over units of value(u, y[u])
//   subject to  y[u] is in u's mask, and each link allows the labels at its ends
// A unit is eliminated by tabulating its best label for each labelling of its neighbours, which
// then become neighbours of one another. The unit with the smallest table goes first. The answer is
// exact.
//
// Where the tables would grow too large, some units can be held at given labels. The answer is then
// the best in a neighbourhood of that labelling, which takes in most of a sparse part.
#include <math.h>

#include "runtime/batch/solvers/moves.h"
#include "runtime/batch/solvers/solvers.h"

enum { MOST_NEIGHBOURS = 24, WORK_PER_TICK = 1 << 18 };

typedef struct vertex {
    uint32_t *near; // its neighbours, past and present; once eliminated, those of its table
    size_t near_count;
    int32_t *choices; // its labels
    uint32_t choice_count;
    double size, own_size; // of its table with its own labels, and of those alone, as logarithms
    enum { OPEN, HELD, ELIMINATED } fate;
    uint32_t turn, first_child, next_sibling; // a child's table is added to this unit's
    uint32_t chosen;                          // among `choices`
    size_t stride;                            // in the table that is being added
    double *best;                             // by labelling of `near`, the first changing fastest
    uint16_t *best_choice;
} vertex;

typedef struct eliminator {
    const pv_part *part;
    pv_arena *arena;
    const pv_elimination *limits;
    int32_t *labels;
    pv_buckets ends;
    vertex *vertices;
    pv_heap queue;
    uint32_t *order;
    bool *matters; // by link: some labels of its ends break it
    size_t eliminated;
    double largest_size;
    double *joint, *pair; // scratch
} eliminator;

static void enqueue(eliminator *e, uint32_t unit) {
    if (e->vertices[unit].size < e->largest_size)
        pv_heap_push(&e->queue, e->arena, (pv_priced){e->vertices[unit].size, unit});
}

// Searches the shorter list. The same two are often asked for again, so a hit moves to the front.
static bool are_near(const eliminator *e, uint32_t a, uint32_t b) {
    bool from_a = e->vertices[a].near_count <= e->vertices[b].near_count;
    const vertex *at = &e->vertices[from_a ? a : b];
    for (size_t i = 0; i < at->near_count; i++) {
        if (at->near[i] != (from_a ? b : a)) continue;
        at->near[i] = at->near[0];
        at->near[0] = from_a ? b : a;
        return true;
    }
    return false;
}

static void connect(eliminator *e, uint32_t a, uint32_t b) {
    if (are_near(e, a, b)) return;
    for (size_t side = 0; side < 2; side++) {
        vertex *at = &e->vertices[side ? b : a];
        uint32_t *added = PV_PUSH(e->arena, at->near, at->near_count);
        if (added) *added = side ? a : b;
        at->size += e->vertices[side ? a : b].own_size;
    }
}

static void keep_near(const eliminator *e, vertex *at, bool keeps_eliminated) {
    size_t kept = 0;
    for (size_t i = 0; i < at->near_count; i++) {
        unsigned fate = e->vertices[at->near[i]].fate;
        if (fate == OPEN || (keeps_eliminated && fate == ELIMINATED))
            at->near[kept++] = at->near[i];
    }
    at->near_count = kept;
}

static void take_out(eliminator *e, uint32_t unit, bool held) {
    vertex *at = &e->vertices[unit];
    at->fate = held ? HELD : ELIMINATED;
    keep_near(e, at, false);
    for (size_t i = 0; i < at->near_count; i++) {
        e->vertices[at->near[i]].size -= at->own_size;
        for (size_t j = 0; j < i && !held; j++) connect(e, at->near[i], at->near[j]);
    }
    for (size_t i = 0; i < at->near_count; i++) enqueue(e, at->near[i]);
    if (!held) e->order[at->turn = (uint32_t)e->eliminated++] = unit;
}

static bool can_break(const eliminator *e, const pv_link *link) {
    const uint32_t *far_mask = e->part->units[link->b].mask;
    for (size_t i = 0; i < e->vertices[link->a].choice_count; i++) {
        const uint32_t *allowed =
            pv_link_allows(e->part, link, link->a, e->vertices[link->a].choices[i]);
        for (size_t word = 0; word < e->part->words; word++)
            if (far_mask[word] & ~allowed[word]) return true;
    }
    return false;
}

static bool make_vertices(eliminator *e) {
    const pv_part *part = e->part;
    for (size_t unit = 0; unit < part->unit_count; unit++) {
        vertex *at = &e->vertices[unit];
        const uint32_t *mask = part->units[unit].mask;
        if (unit && memcmp(mask, part->units[unit - 1].mask, part->words * sizeof *mask) == 0 &&
            at[-1].fate == OPEN) {
            *at = at[-1];
            continue;
        }
        at->choices = PV_NEW(e->arena, int32_t, pv_mask_count(mask, part->words));
        if (!at->choices) return false;
        PV_EACH_LABEL (label, mask, part->words) at->choices[at->choice_count++] = label;
        at->size = at->own_size = log2(at->choice_count);
        at->first_child = PV_NONE;
        if (at->choice_count > 1) continue;
        at->fate = HELD;
        e->labels[unit] = at->choices[0];
    }
    for (size_t index = 0; index < part->link_count; index++) {
        const pv_link *link = &part->links[index];
        e->matters[index] = can_break(e, link);
        if (e->matters[index] && e->vertices[link->a].fate == OPEN &&
            e->vertices[link->b].fate == OPEN)
            connect(e, link->a, link->b);
    }
    return !e->arena->failed;
}

// Settles the order. False if the tables would be too large, or memory runs out.
static bool plan(eliminator *e, bool *exact) {
    uint32_t count = (uint32_t)e->part->unit_count, *open = PV_NEW(e->arena, uint32_t, count);
    if (!open || !make_vertices(e)) return false;
    for (uint32_t unit = 0; unit < count; unit++) enqueue(e, open[unit] = unit);
    *exact = true;
    for (double entries = 0; count && !e->arena->failed;) {
        if (e->queue.count) {
            pv_priced top = pv_heap_pop(&e->queue);
            const vertex *at = &e->vertices[top.item];
            if (at->fate != OPEN || at->size != top.cost) continue;
            entries += exp2(at->size) / at->choice_count;
            if (entries > e->limits->most_entries) return false;
            take_out(e, top.item, false);
            continue;
        }
        // Of two units drawn, the more entangled is held.
        pv_random *random = e->limits->random;
        uint32_t place = random ? pv_random_below(random, count) : 0, unit = open[place];
        if (e->vertices[unit].fate != OPEN) {
            open[place] = open[--count];
            continue;
        }
        if (!random) return false;
        uint32_t rival = open[pv_random_below(random, count)];
        if (e->vertices[rival].fate == OPEN && e->vertices[rival].size > e->vertices[unit].size)
            unit = rival;
        take_out(e, unit, true);
        *exact = false;
    }
    return !e->arena->failed;
}

// Adds a table over some of the unit's neighbours and itself, whose strides are set, to the joint.
static void add_table(const eliminator *e, const vertex *at, const double *table) {
    uint32_t digits[MOST_NEIGHBOURS] = {0};
    for (double *joint = e->joint;; joint += at->choice_count) {
        for (size_t own = 0; own < at->choice_count; own++) joint[own] += table[own * at->stride];
        for (size_t i = 0;; i++) {
            if (i == at->near_count) return;
            const vertex *other = &e->vertices[at->near[i]];
            if (++digits[i] < other->choice_count) {
                table += other->stride;
                break;
            }
            table -= other->stride * (digits[i] - 1);
            digits[i] = 0;
        }
    }
}

static void add_links(eliminator *e, uint32_t unit) {
    vertex *at = &e->vertices[unit];
    at->stride = 1;
    for (size_t i = 0; i < pv_bucket_size(&e->ends, unit); i++) {
        const pv_link *link = pv_link_at(e->part, &e->ends, unit, i);
        uint32_t far = pv_link_other(link, unit);
        vertex *other = &e->vertices[far];
        bool held = other->fate == HELD;
        if ((!held && other->turn < at->turn) || !e->matters[link - e->part->links]) continue;
        double *pair = e->pair;
        for (size_t j = 0; j < (held ? 1 : other->choice_count); j++) {
            const uint32_t *allowed =
                pv_link_allows(e->part, link, far, held ? e->labels[far] : other->choices[j]);
            for (size_t own = 0; own < at->choice_count; own++)
                *pair++ = pv_mask_has(allowed, (size_t)at->choices[own]) ? 0 : -INFINITY;
        }
        other->stride = at->choice_count;
        add_table(e, at, e->pair);
        other->stride = 0;
    }
}

static void add_child(eliminator *e, const vertex *at, const vertex *child) {
    for (size_t i = 0, stride = 1; i < child->near_count; i++) {
        e->vertices[child->near[i]].stride = stride;
        stride *= e->vertices[child->near[i]].choice_count;
    }
    add_table(e, at, child->best);
    for (size_t i = 0; i < child->near_count; i++) e->vertices[child->near[i]].stride = 0;
}

// Returns the size of its joint table, or 0 if nothing in it obeys or memory runs out.
static size_t eliminate(eliminator *e, uint32_t unit) {
    vertex *at = &e->vertices[unit], *parent = NULL;
    keep_near(e, at, true);
    size_t entries = 1, width = at->choice_count;
    for (size_t i = 0; i < at->near_count; i++) {
        vertex *other = &e->vertices[at->near[i]];
        entries *= other->choice_count;
        if (!parent || other->turn < parent->turn) parent = other;
    }
    at->best = PV_NEW(e->arena, double, entries);
    at->best_choice = PV_NEW(e->arena, uint16_t, entries);
    if (e->arena->failed) return 0;
    for (size_t own = 0; own < width; own++)
        e->joint[own] = e->part->units[unit].values[at->choices[own]];
    for (size_t i = width; i < entries * width; i++) e->joint[i] = e->joint[i - width];
    add_links(e, unit);
    for (uint32_t child = at->first_child; child != PV_NONE;
         child = e->vertices[child].next_sibling)
        add_child(e, at, &e->vertices[child]);
    at->stride = 0;

    double highest = -INFINITY;
    for (size_t entry = 0; entry < entries; entry++) {
        const double *joint = e->joint + entry * width;
        double most = joint[0];
        size_t best = 0;
        for (size_t own = 1; own < width; own++) { // with no branch on the scores
            best += (own - best) * (joint[own] > most);
            most = joint[own] > most ? joint[own] : most;
        }
        at->best_choice[entry] = (uint16_t)best;
        at->best[entry] = most;
        highest = most > highest ? most : highest;
    }
    if (highest == -INFINITY) return 0;
    // Totals are kept relative to the best, so that they stay precise on a long chain.
    for (size_t entry = 0; entry < entries; entry++) at->best[entry] -= highest;
    if (parent) {
        at->next_sibling = parent->first_child;
        parent->first_child = unit;
    }
    return entries * width;
}

static pv_status solve(eliminator *e, pv_solving *search, pv_solution *answer, bool *exact) {
    const pv_part *part = e->part;
    e->vertices = PV_NEW(e->arena, vertex, part->unit_count);
    e->matters = PV_NEW(e->arena, bool, part->link_count);
    e->order = PV_NEW(e->arena, uint32_t, part->unit_count);
    if (e->arena->failed || !plan(e, exact))
        return e->arena->failed ? pv_fail_memory(search->err) : PV_OK;
    double largest = 0;
    for (size_t i = 0; i < e->eliminated; i++)
        largest = fmax(largest, e->vertices[e->order[i]].size);
    e->joint = PV_NEW(e->arena, double, (size_t)exp2(largest) + 1);
    e->pair = PV_NEW(e->arena, double, (size_t)exp2(largest) + 1);
    if (e->arena->failed || !pv_part_link_ends(part, e->arena, &e->ends))
        return pv_fail_memory(search->err);

    answer->finding = PV_NONE_OBEYS;
    for (const pv_link *link = part->links; link != part->links + part->link_count; link++)
        if (e->vertices[link->a].fate == HELD && e->vertices[link->b].fate == HELD &&
            !pv_link_holds(part, link, e->labels))
            return PV_OK;
    for (size_t i = 0, work = 0; i < e->eliminated; i++) {
        size_t size = eliminate(e, e->order[i]);
        if (!size) return e->arena->failed ? pv_fail_memory(search->err) : PV_OK;
        work += size;
        if (work < WORK_PER_TICK) continue;
        work = 0;
        PV_TRY(pv_solving_tick(search, (double)i / (double)e->eliminated));
    }
    for (size_t i = e->eliminated; i-- > 0;) {
        vertex *at = &e->vertices[e->order[i]];
        size_t entry = 0;
        for (size_t j = at->near_count; j-- > 0;)
            entry = entry * e->vertices[at->near[j]].choice_count + e->vertices[at->near[j]].chosen;
        at->chosen = at->best_choice[entry];
        e->labels[e->order[i]] = at->choices[at->chosen];
    }
    answer->finding = PV_FOUND;
    return PV_OK;
}

pv_status pv_eliminate(const pv_part *part, const pv_elimination *limits, pv_solving *search,
                       pv_solution *answer, bool *exact) {
    pv_arena arena = {0};
    eliminator e = {part, &arena, limits, .labels = answer->labels,
                    .largest_size = log2(limits->largest_table) + 1e-6};
    pv_status status = solve(&e, search, answer, exact);
    pv_arena_free(&arena);
    return status;
}

pv_status pv_solve_elimination(const pv_part *part, pv_solving *search, pv_arena *arena,
                               pv_solution *answer) {
    (void)arena;
    // A graph of treewidth w has fewer than w links for each unit, twins aside.
    if (part->cap_count || part->link_count > 4 * part->unit_count + 64) return PV_OK;
    pv_elimination limits = {PV_LARGEST_TABLE,
                             .most_entries = 16384 + 128.0 * (double)part->unit_count};
    return pv_eliminate(part, &limits, search, answer, &(bool){0});
}
