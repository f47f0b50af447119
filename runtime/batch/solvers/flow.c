// Labels a part whose caps count units in nested or disjoint sets of cells.
//   maximise    sum over units of value(u, y[u])
//   subject to  y[u] is in u's mask, and each set holds between `low` and `high` units
// A min-cost flow whose nodes are the sets, not the units. Each unit starts at its best label under
// some prices, and each surplus then moves along a shortest path of units to a set that lacks one.
// Any starting prices give the exact answer; those of a sample leave few units to move. With K sets
// that each hold many units, a path takes O(K^2 + K log n) time.
#include <math.h>

#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "runtime/batch/solvers/clues.h"
#include "runtime/batch/solvers/moves.h"
#include "runtime/batch/solvers/nest.h"
#include "runtime/batch/solvers/solvers.h"

enum { SAMPLE_STEP = 16, LEAST_SAMPLE_PER_SET = 32 };

typedef struct node {
    uint32_t parent;
    int64_t low, high;
    int64_t flow;    // the units that it passes on to its parent
    int64_t surplus; // those that it holds or receives, less `flow`
    double price;    // above its parent's only if `flow` is `high`, and below only if it is `low`
    // In the search in hand: how it was reached, by a unit's move or else along the tree.
    double distance;
    bool settled;
    uint32_t from, unit;
    int32_t label;
} node;

typedef struct network {
    const pv_part *part;
    const pv_nest *nest;
    pv_search *search;
    pv_arena *arena;
    pv_buckets children, cells; // by node
    node *nodes;
    pv_moves moves;
    pv_heap queue;
    uint32_t *touched;
    size_t touched_count;
} network;

static void reach(network *net, uint32_t from, uint32_t to, pv_priced move, int32_t label) {
    node *start = &net->nodes[from], *end = &net->nodes[to];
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

static void expand(network *net, uint32_t index) {
    static const pv_priced along_tree = {0, PV_NONE};
    const node *at = &net->nodes[index];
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
static uint32_t find_lack(network *net, uint32_t source) {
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
        if (net->nodes[index].surplus < 0) return index;
        if (net->nodes[index].settled) continue;
        net->nodes[index].settled = true;
        expand(net, index);
    }
    return PV_NONE;
}

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static void send(network *net, uint32_t source, uint32_t sink) {
    node *nodes = net->nodes;
    for (const uint32_t *index = net->touched; index < net->touched + net->touched_count; index++)
        if (nodes[*index].settled)
            nodes[*index].price += nodes[sink].distance - nodes[*index].distance;
    int64_t amount = least(nodes[source].surplus, -nodes[sink].surplus);
    for (const node *at = &nodes[sink]; at != &nodes[source]; at = &nodes[at->from]) {
        const node *from = &nodes[at->from];
        amount = least(amount, at->unit != PV_NONE      ? 1
                               : at->parent == at->from ? at->flow - at->low
                                                        : from->high - from->flow);
    }
    for (node *at = &nodes[sink]; at != &nodes[source]; at = &nodes[at->from]) {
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

// Puts each unit at its best label under the prices. False when memory runs out.
static bool place_units(network *net, int32_t *labels) {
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
    for (node *at = net->nodes + net->nest->count - 1; at > net->nodes; at--) {
        double markup = at->price - net->nodes[at->parent].price;
        at->flow = markup > 0                          ? at->high
                   : markup < 0 || at->surplus < at->low ? at->low
                                                       : least(at->surplus, at->high);
        at->surplus -= at->flow;
        net->nodes[at->parent].surplus += at->flow;
    }
    net->nodes[0].surplus -= (int64_t)part->unit_count;
    return pv_moves_start(&net->moves, part, labels, net->arena);
}

// Gives `net` the nest's bounds, scaled to its share of the units. False when memory runs out.
static bool make_nodes(network *net) {
    const pv_nest *nest = net->nest;
    double share = (double)net->part->unit_count / (double)nest->nodes[0].high;
    net->nodes = PV_NEW(net->arena, node, nest->count);
    for (size_t index = 0; net->nodes && index < nest->count; index++) {
        const pv_nest_node *set = &nest->nodes[index];
        net->nodes[index] = (node){.parent = index ? set->parent : PV_NONE,
                                   .low = (int64_t)floor((double)set->low * share),
                                   .high = (int64_t)ceil((double)set->high * share),
                                   .distance = INFINITY};
    }
    return net->nodes;
}

static pv_status run(network *net, int32_t *labels, bool *found);

static pv_status borrow_prices(network *net) {
    pv_part part = *net->part;
    part.unit_count /= SAMPLE_STEP;
    if (part.unit_count < LEAST_SAMPLE_PER_SET * net->nest->count) return PV_OK;
    part.units = PV_NEW(net->arena, pv_unit, part.unit_count);
    int32_t *labels = PV_NEW(net->arena, int32_t, part.unit_count);
    if (!part.units || !labels) return pv_fail_memory(net->search->err);
    pv_random random = {1};
    for (size_t i = 0; i < part.unit_count; i++)
        part.units[i] = net->part->units[i * SAMPLE_STEP + pv_random_below(&random, SAMPLE_STEP)];
    network sample = *net;
    sample.part = &part;
    bool found;
    PV_TRY(run(&sample, labels, &found));
    for (size_t index = 1; found && index < net->nest->count; index++) {
        const node *at = &sample.nodes[index];
        double markup = at->price - sample.nodes[at->parent].price;
        bool binds = markup > 0 ? at->flow == at->high : at->flow == at->low;
        net->nodes[index].price = net->nodes[at->parent].price + (binds ? markup : 0);
    }
    return PV_OK;
}

static pv_status run(network *net, int32_t *labels, bool *found) {
    pv_error *err = net->search->err;
    if (!make_nodes(net)) return pv_fail_memory(err);
    PV_TRY(borrow_prices(net));
    if (!place_units(net, labels)) return pv_fail_memory(err);
    double paths = 0, sent = 0;
    size_t work = 0;
    for (size_t index = 0; index < net->nest->count; index++)
        paths += fmax(0, (double)net->nodes[index].surplus);
    *found = false;
    for (uint32_t source = (uint32_t)net->nest->count; source-- > 0;) {
        while (net->nodes[source].surplus > 0) {
            uint32_t sink = find_lack(net, source);
            if (net->arena->failed) return pv_fail_memory(err);
            if (sink == PV_NONE) return PV_OK;
            send(net, source, sink);
            if (net->arena->failed) return pv_fail_memory(err);
            sent++;
            work += net->touched_count;
            if (work < 65536) continue;
            work = 0;
            PV_TRY(pv_search_tick(net->search, sent / paths));
        }
    }
    *found = true;
    return PV_OK;
}

// The failed search cut the nodes in two. On the side without the root, either more units are stuck
// than may pass, or too few can arrive.
static void explain_cut(const network *net, uint32_t *mask, pv_buffer *why) {
    const node *nodes = net->nodes;
    bool too_few = nodes[0].settled;
    int64_t limit = 0, units = 0, passed = 0;
    for (size_t index = 1; index < net->nest->count; index++) {
        const node *at = &nodes[index];
        if (at->settled == nodes[at->parent].settled) continue;
        *(at->settled != too_few ? &limit : &passed) += at->flow;
    }
    for (size_t cell = 0; cell < net->part->type_count * net->part->labels; cell++) {
        if (nodes[net->nest->node_of[cell]].settled == too_few) continue;
        units += net->moves.cells[cell].count;
        pv_mask_set(mask, cell % net->part->labels);
    }
    pv_shown rows = pv_show_counted((uint64_t)(units + passed), "row");
    if (!pv_mask_count(mask, net->part->words)) {
        pv_buffer_printf(why, "the limits ask for %s where they allow %s",
                         pv_show_counted((uint64_t)(too_few ? limit : passed), "row").text,
                         pv_show_count((uint64_t)(too_few ? passed : limit)).text);
    } else if (too_few) {
        pv_buffer_printf(why, "the limits ask for %s with ",
                         pv_show_counted((uint64_t)limit, "row").text);
        pv_clue_labels(net->part, mask, why);
        pv_buffer_printf(why, ", and only %s can be found", rows.text);
    } else {
        bool any = pv_mask_count(mask, net->part->words) == net->part->labels;
        pv_buffer_printf(why, "%s must have %s", rows.text, any ? "a label" : "");
        if (!any) pv_clue_labels(net->part, mask, why);
        pv_buffer_printf(why, ", and the limits leave room for %s",
                         pv_show_count((uint64_t)limit).text);
    }
}

static bool bounds_clash(const pv_part *part, const pv_nest *nest, pv_buffer *why) {
    for (const pv_nest_node *set = nest->nodes; set < nest->nodes + nest->count; set++) {
        if (set->low <= set->high) continue;
        if (why && set->high >= 0 && set->high <= (int64_t)part->unit_count) {
            pv_buffer_printf(why, "one count must be at least %s and at most %s",
                             pv_show_count((uint64_t)set->low).text,
                             pv_show_count((uint64_t)set->high).text);
        }
        return true;
    }
    return false;
}

pv_status pv_solve_flow(const pv_part *part, pv_search *search, pv_arena *arena,
                        pv_answer *answer) {
    pv_nest nest;
    size_t cells = part->type_count * part->labels;
    if (cells >= PV_NONE) return PV_OK;
    if (!pv_nest_find(part, arena, &nest)) return pv_fail_memory(search->err);
    if (!nest.count) return PV_OK;
    answer->finding = PV_NONE_OBEYS;
    if (bounds_clash(part, &nest, search->why)) return PV_OK;

    network net = {part, &nest, search, arena, .touched = PV_NEW(arena, uint32_t, nest.count)};
    uint32_t *parents = PV_NEW(arena, uint32_t, nest.count);
    uint32_t *mask = PV_NEW(arena, uint32_t, part->words);
    if (arena->failed) return pv_fail_memory(search->err);
    for (size_t index = 0; index < nest.count; index++)
        parents[index] = index ? nest.nodes[index].parent : PV_NONE;
    if (!pv_buckets_fill(&net.children, arena, parents, nest.count, nest.count) ||
        !pv_buckets_fill(&net.cells, arena, nest.node_of, cells, nest.count))
        return pv_fail_memory(search->err);
    bool found;
    PV_TRY(run(&net, answer->labels, &found));
    if (found) answer->finding = PV_FOUND;
    if (!found && search->why) explain_cut(&net, mask, search->why);
    return PV_OK;
}
