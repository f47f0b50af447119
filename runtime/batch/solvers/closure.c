// Picard's reduction to a minimum cut. A positive weight is a surplus and a negative one a lack,
// and arcs carry any amount. Surplus is pushed toward lack, as in Goldberg and Tarjan's method. The
// nodes that can reach no lack are a closed set at any time, and the heaviest once they hold all
// the surplus that is left.
#include "runtime/batch/solvers/closure.h"

// An arc, as one of its ends sees it.
typedef struct arc_end {
    uint32_t other, twin;
    double flow;
} arc_end;

typedef struct vertex {
    uint32_t first_out, first_in; // its ends, up to the next node's
    uint32_t next_end;            // none before it leads down
} vertex;

typedef struct network {
    pv_closure *graph;
    vertex *nodes;
    arc_end *ends;
    bool *forced;
    // By node: at most the number of steps to a lack, and `stranded` if there is none.
    uint32_t *heights, stranded;
    uint32_t *queue; // a ring of the nodes with a surplus to push
    size_t front, waiting;
} network;

static void index_arcs(network *net) {
    const pv_closure *graph = net->graph;
    vertex *nodes = net->nodes;
    for (size_t arc = 0; arc < graph->arc_count; arc++) {
        nodes[graph->tails[arc]].first_out++;
        nodes[graph->heads[arc]].first_in++;
    }
    for (uint32_t node = 0, total = 0; node <= graph->node_count; node++) {
        nodes[node].first_out = total += nodes[node].first_out;
        nodes[node].first_in = total += nodes[node].first_in;
    }
    for (size_t arc = graph->arc_count; arc-- > 0;) {
        uint32_t tail = graph->tails[arc], head = graph->heads[arc];
        uint32_t out = --nodes[tail].first_out, in = --nodes[head].first_in;
        net->ends[out] = (arc_end){head, in, 0};
        net->ends[in] = (arc_end){tail, out, 0};
    }
}

// Settles the first `count` nodes of the queue, and all that they lead to if they are chosen, or
// else all that lead to them.
static void force(network *net, size_t count, bool chosen) {
    for (size_t next = 0; next < count; next++) {
        const vertex *at = &net->nodes[net->queue[next]];
        net->graph->chosen[net->queue[next]] = chosen;
        for (size_t i = chosen ? at->first_out : at->first_in;
             i < (chosen ? at->first_in : at[1].first_out); i++) {
            uint32_t other = net->ends[i].other;
            if (!net->forced[other]) net->queue[count++] = other;
            net->forced[other] = true;
        }
    }
}

// Makes the heights exact, by a search backwards from each lack, and queues the surpluses from the
// highest. A node that is stranded stays so, and is chosen.
static void measure_heights(network *net) {
    const pv_closure *graph = net->graph;
    size_t count = 0;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        bool lacks = !net->forced[node] && graph->weights[node] < 0;
        net->heights[node] = lacks ? 0 : net->stranded;
        if (lacks) net->queue[count++] = node;
    }
    for (size_t next = 0; next < count; next++) {
        vertex *at = &net->nodes[net->queue[next]];
        uint32_t above = net->heights[net->queue[next]] + 1;
        at->next_end = at->first_out;
        for (size_t i = at->first_out; i < at[1].first_out; i++) {
            uint32_t other = net->ends[i].other;
            if ((i < at->first_in && net->ends[i].flow == 0) ||
                net->heights[other] != net->stranded || net->forced[other])
                continue;
            net->heights[other] = above;
            net->queue[count++] = other;
        }
    }
    net->front = net->waiting = 0;
    for (size_t i = 0; i < count; i++)
        if (graph->weights[net->queue[i]] > 0) net->queue[net->waiting++] = net->queue[i];
    for (size_t low = 0, high = net->waiting; low + 1 < high; low++) {
        uint32_t node = net->queue[low];
        net->queue[low] = net->queue[--high];
        net->queue[high] = node;
    }
}

// Pushes the node's surplus one step down, along its arcs or back against their flow, and lifts it
// when it cannot. Returns about how many ends it looked at.
static size_t discharge(network *net, uint32_t node) {
    double *surplus = net->graph->weights;
    vertex *at = &net->nodes[node];
    size_t end = at[1].first_out, work = 4;
    while (net->heights[node] < net->stranded) {
        for (; at->next_end < end; at->next_end++) {
            arc_end *arc = &net->ends[at->next_end];
            bool is_out = at->next_end < at->first_in;
            if ((!is_out && arc->flow == 0) || net->heights[arc->other] + 1 != net->heights[node])
                continue;
            double amount = is_out || surplus[node] < arc->flow ? surplus[node] : arc->flow;
            net->ends[arc->twin].flow = arc->flow += is_out ? amount : -amount;
            surplus[node] -= amount;
            if (surplus[arc->other] <= 0 && surplus[arc->other] + amount > 0)
                net->queue[(net->front + net->waiting++) % net->stranded] = arc->other;
            surplus[arc->other] += amount;
            if (surplus[node] == 0) return work;
        }
        uint32_t lowest = net->stranded - 1;
        for (size_t i = at->first_out; i < end; i++)
            if ((i < at->first_in || net->ends[i].flow > 0) &&
                net->heights[net->ends[i].other] < lowest)
                lowest = net->heights[net->ends[i].other];
        net->heights[node] = lowest + 1;
        at->next_end = at->first_out;
        work += end - at->first_out;
    }
    return work;
}

pv_status pv_closure_solve(pv_closure *graph, pv_solving *search, pv_arena *arena,
                           pv_solution *answer) {
    size_t count = graph->node_count;
    network net = {graph,
                   PV_NEW(arena, vertex, count + 1),
                   PV_NEW(arena, arc_end, 2 * graph->arc_count),
                   PV_NEW(arena, bool, count),
                   PV_NEW(arena, uint32_t, count),
                   (uint32_t)count,
                   .queue = PV_NEW(arena, uint32_t, count)};
    if (arena->failed) return pv_fail_memory(search->err);
    index_arcs(&net);
    answer->finding = PV_NONE_OBEYS;
    for (uint32_t node = PV_ALWAYS; node <= PV_NEVER; node++) {
        if (net.forced[node]) return PV_OK;
        net.forced[net.queue[0] = node] = true;
        force(&net, 1, node == PV_ALWAYS);
    }
    answer->finding = PV_FOUND;

    pv_status status = PV_OK;
    size_t per_measure = (count + graph->arc_count) / 4;
    for (measure_heights(&net); net.waiting && status == PV_OK; measure_heights(&net)) {
        for (size_t work = 0; net.waiting && work < per_measure;) {
            uint32_t node = net.queue[net.front];
            net.front = (net.front + 1) % count;
            net.waiting--;
            work += discharge(&net, node);
        }
        if (count > 4096) status = pv_solving_tick(search, -1);
    }
    for (size_t node = 0; node < count; node++) {
        if (net.forced[node]) continue;
        graph->chosen[node] = net.heights[node] == net.stranded;
        if (!graph->chosen[node]) answer->doubt.score += fmax(0, graph->weights[node]);
    }
    return status == PV_ERROR_LIMIT ? PV_OK : status;
}
