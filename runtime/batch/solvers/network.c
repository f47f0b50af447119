// Successive shortest paths. With K sets that each hold many units, one takes O(K^2 + K log n)
// time.
#include "runtime/batch/solvers/network.h"

#include <math.h>

static void reach(pv_flow *net, uint32_t from, uint32_t to, pv_priced move, int32_t label) {
    pv_flow_node *start = &net->nodes[from], *end = &net->nodes[to];
    double step = move.cost + (end->price - start->price);
    double distance = start->distance + (step > 0 ? step : 0); // below 0 only by rounding
    if (end->settled || distance >= end->distance) return;
    if (end->distance == INFINITY) net->touched[net->touched_count++] = to;
    end->distance = distance;
    end->from = from;
    end->unit = move.item;
    end->label = label;
    pv_heap_push(&net->queue, net->arena, (pv_priced){distance, to});
}

static void expand(pv_flow *net, uint32_t index) {
    static const pv_priced along_tree = {0, PV_NONE};
    const pv_flow_node *at = &net->nodes[index];
    if (index && at->flow < at->high) reach(net, index, at->parent, along_tree, 0);
    for (size_t i = 0; i < pv_bucket_size(&net->children, index); i++) {
        uint32_t child = pv_bucket_items(&net->children, index)[i];
        if (net->nodes[child].flow > net->nodes[child].low) reach(net, index, child, along_tree, 0);
    }
    size_t labels = net->part->labels;
    for (size_t i = 0; i < pv_bucket_size(&net->cells, index); i++) {
        uint32_t cell = pv_bucket_items(&net->cells, index)[i];
        if (!net->moves.cells[cell].count) continue;
        const pv_priced *moves = pv_moves_from(&net->moves, cell);
        const uint32_t *node_of = net->nest->node_of + cell / labels * labels;
        for (size_t label = 0; label < labels; label++)
            if (moves[label].cost < INFINITY)
                reach(net, index, node_of[label], moves[label], (int32_t)label);
    }
}

// Dijkstra's search for the nearest node that lacks a unit. PV_NONE if there is none in reach.
static uint32_t find_lack(pv_flow *net, uint32_t source, bool to_hubs) {
    for (size_t i = 0; i < net->touched_count; i++) {
        net->nodes[net->touched[i]].distance = INFINITY;
        net->nodes[net->touched[i]].settled = false;
    }
    net->touched[0] = source;
    net->touched_count = 1;
    net->nodes[source].distance = 0;
    net->queue.count = 0;
    pv_heap_push(&net->queue, net->arena, (pv_priced){0, source});
    while (net->queue.count) {
        uint32_t index = pv_heap_pop(&net->queue).item;
        if (net->nodes[index].surplus < 0 || (to_hubs && net->nodes[index].is_hub)) return index;
        if (net->nodes[index].settled) continue;
        net->nodes[index].settled = true;
        expand(net, index);
    }
    return PV_NONE;
}

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static void send(pv_flow *net, uint32_t source, uint32_t sink) {
    pv_flow_node *nodes = net->nodes;
    for (const uint32_t *index = net->touched; index < net->touched + net->touched_count; index++)
        if (nodes[*index].settled)
            nodes[*index].price += nodes[sink].distance - nodes[*index].distance;
    int64_t amount = nodes[source].surplus;
    if (nodes[sink].surplus < 0) amount = least(amount, -nodes[sink].surplus);
    for (const pv_flow_node *at = &nodes[sink]; at != &nodes[source]; at = &nodes[at->from]) {
        const pv_flow_node *from = &nodes[at->from];
        amount = least(amount, at->unit != PV_NONE      ? 1
                               : at->parent == at->from ? at->flow - at->low
                                                        : from->high - from->flow);
    }
    for (pv_flow_node *at = &nodes[sink]; at != &nodes[source]; at = &nodes[at->from]) {
        if (at->unit != PV_NONE) {
            pv_moves_make(&net->moves, at->unit, at->label);
        } else if (at->parent == at->from) {
            at->flow -= amount;
        } else {
            nodes[at->from].flow += amount;
        }
    }
    nodes[source].surplus -= amount;
    nodes[sink].surplus += amount;
}

bool pv_flow_place_units(pv_flow *net, int32_t *labels) {
    const pv_part *part = net->part;
    double *prices = PV_NEW(net->arena, double, part->type_count * part->labels);
    if (!prices) return false;
    for (size_t cell = 0; cell < part->type_count * part->labels; cell++)
        prices[cell] = net->nodes[net->nest->node_of[cell]].price;
    for (size_t index = 0; index < part->unit_count; index++) {
        const pv_unit *unit = &part->units[index];
        labels[index] = pv_unit_best(part, unit, prices + pv_cell(part, unit->type, 0));
        net->nodes[net->nest->node_of[pv_cell(part, unit->type, labels[index])]].surplus++;
    }
    for (pv_flow_node *at = net->nodes + net->nest->count - 1; at > net->nodes; at--) {
        double markup = at->price - net->nodes[at->parent].price;
        at->flow = markup > 0                            ? at->high
                   : markup < 0 || at->surplus < at->low ? at->low
                                                         : least(at->surplus, at->high);
        at->surplus -= at->flow;
        net->nodes[at->parent].surplus += at->flow;
    }
    net->nodes[0].surplus -= (int64_t)part->unit_count;
    return pv_moves_start(&net->moves, part, labels, net->arena);
}

bool pv_flow_make_nodes(pv_flow *net) {
    const pv_nest *nest = net->nest;
    double share = (double)net->part->unit_count / (double)nest->nodes[0].high;
    net->nodes = PV_NEW(net->arena, pv_flow_node, nest->count);
    net->queue = (pv_heap){0};
    net->touched_count = 0;
    for (size_t index = 0; net->nodes && index < nest->count; index++) {
        const pv_nest_node *set = &nest->nodes[index];
        net->nodes[index] = (pv_flow_node){.parent = index ? set->parent : PV_NONE,
                                           .low = (int64_t)floor((double)set->low * share),
                                           .high = (int64_t)ceil((double)set->high * share),
                                           .distance = INFINITY};
    }
    return net->nodes;
}

pv_status pv_flow_balance(pv_flow *net, bool to_hubs, bool *balanced) {
    double paths = 0, sent = 0;
    size_t work = 0;
    for (size_t index = 0; index < net->nest->count; index++)
        paths += fmax(0, (double)net->nodes[index].surplus);
    *balanced = false;
    for (uint32_t source = (uint32_t)net->nest->count; source-- > 0;) {
        while (net->nodes[source].surplus > 0 && !(to_hubs && net->nodes[source].is_hub)) {
            uint32_t sink = find_lack(net, source, to_hubs);
            if (sink != PV_NONE && !net->arena->failed) send(net, source, sink);
            if (net->arena->failed) return pv_fail_memory(net->search->err);
            if (sink == PV_NONE) return PV_OK;
            sent++;
            work += net->touched_count;
            if (work < 65536) continue;
            work = 0;
            PV_TRY(pv_search_tick(net->search, fmin(1, sent / paths)));
        }
    }
    *balanced = true;
    return PV_OK;
}
