// Labels a part that has no caps, and whose links only keep an order: under each, a later label at
// one end asks for no earlier a label at the other. `a.label >= b.label` is such a link.
//   maximise    sum over units of value(u, y[u])
//   subject to  y[u] is in u's mask, and each link allows the labels at its ends
// A node says that a unit's label is at or after some place, and weighs what that step gains. Links
// become arcs between nodes, and the best labelling is the heaviest closed set. The answer is
// exact.
#include "runtime/base/memory.h"
#include "runtime/batch/solvers/closure.h"

typedef struct cutter {
    const pv_part *part;
    pv_ladder ladder;
    uint32_t *node_at; // units by places, and one more: the node for "at or after"
    pv_closure graph;
    size_t tail_capacity, head_capacity;
} cutter;

static uint32_t *nodes_of(const cutter *c, size_t unit) {
    return c->node_at + unit * (c->part->labels + 1);
}

static bool add_arc(cutter *c, uint32_t tail, uint32_t head) {
    pv_closure *graph = &c->graph;
    if (head == PV_ALWAYS || tail == PV_NEVER) return true;
    if (!PV_RESERVE(graph->tails, c->tail_capacity, graph->arc_count + 1) ||
        !PV_RESERVE(graph->heads, c->head_capacity, graph->arc_count + 1))
        return false;
    graph->tails[graph->arc_count] = tail;
    graph->heads[graph->arc_count++] = head;
    return true;
}

static bool add_unit(cutter *c, size_t index) {
    const pv_unit *unit = &c->part->units[index];
    uint32_t *nodes = nodes_of(c, index), node = PV_ALWAYS;
    size_t filled = 0;
    for (size_t place = 0; place < c->part->labels; place++) {
        int32_t label = c->ladder.label_at[place];
        if (!pv_mask_has(unit->mask, (size_t)label)) continue;
        if (filled) {
            uint32_t below = node;
            node = (uint32_t)c->graph.node_count++;
            c->graph.weights[node] =
                unit->values[label] - unit->values[c->ladder.label_at[filled - 1]];
            if (!add_arc(c, node, below)) return false;
        }
        while (filled <= place) nodes[filled++] = node;
    }
    while (filled <= c->part->labels) nodes[filled++] = PV_NEVER;
    return true;
}

static bool add_link(cutter *c, size_t index) {
    const pv_link *link = &c->part->links[index];
    for (size_t side = 0, labels = c->part->labels; side < 2; side++) {
        const uint32_t *near = nodes_of(c, side ? link->b : link->a);
        const uint32_t *far = nodes_of(c, side ? link->a : link->b);
        const uint32_t *needs = c->ladder.needs[index] + side * labels;
        uint32_t last = PV_ALWAYS;
        for (size_t place = 0; place < labels; place++) {
            if (far[needs[place]] == last) continue;
            last = far[needs[place]];
            if (!add_arc(c, near[place], last)) return false;
        }
    }
    return true;
}

static pv_status solve(cutter *c, pv_solving *search, pv_arena *arena, pv_solution *answer) {
    const pv_part *part = c->part;
    size_t cells = part->unit_count * (part->labels + 1);
    c->node_at = PV_NEW(arena, uint32_t, cells);
    c->graph = (pv_closure){.node_count = 2,
                            .weights = PV_NEW(arena, double, cells),
                            .chosen = PV_NEW(arena, bool, cells)};
    bool built = !arena->failed;
    for (size_t unit = 0; unit < part->unit_count && built; unit++) built = add_unit(c, unit);
    for (size_t link = 0; link < part->link_count && built; link++) built = add_link(c, link);
    if (!built) return pv_fail_memory(search->err);
    PV_TRY(pv_closure_solve(&c->graph, search, arena, answer));
    // The doubt is in values, and a labelling that is not the best may have lost rank.
    if (answer->doubt.score > 0 && part->per_rank > 0) answer->doubt.rank = 1;
    for (size_t unit = 0; unit < part->unit_count && answer->finding == PV_FOUND; unit++) {
        size_t place = 0;
        while (c->graph.chosen[nodes_of(c, unit)[place + 1]]) place++;
        answer->labels[unit] = c->ladder.label_at[place];
    }
    return PV_OK;
}

pv_status pv_solve_cut(const pv_part *part, pv_solving *search, pv_arena *arena,
                       pv_solution *answer) {
    enum { MOST_ARCS = 1 << 27 };
    if (part->cap_count || (part->unit_count + part->link_count) * part->labels > MOST_ARCS)
        return PV_OK;
    cutter c = {.part = part};
    if (!pv_ladder_find(part, arena, &c.ladder)) return pv_fail_memory(search->err);
    if (!c.ladder.label_at) return PV_OK;
    pv_status status = solve(&c, search, arena, answer);
    free(c.graph.tails);
    free(c.graph.heads);
    return status;
}
