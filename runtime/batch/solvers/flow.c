// Labels a part whose caps count units in nested or disjoint sets of cells.
//   maximise    sum over units of value(u, y[u])
//   subject to  y[u] is in u's mask, and each set holds between `low` and `high` units
// A min-cost flow whose nodes are the sets, not the units. Each unit starts at its best label under
// some prices, and each surplus then moves along a shortest path of units to a set that lacks one.
// These are successive shortest paths, so the answer is exact. With K sets that each hold many
// units, one path takes O(K^2 + K log n) time.
#include <math.h>

#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "runtime/batch/solvers/moves.h"
#include "runtime/batch/solvers/solvers.h"

typedef struct flow_node {
    uint32_t parent;
    int64_t low, high;
    int64_t flow;    // the units that it passes on to its parent
    int64_t surplus; // those that it holds or receives, less `flow`
    double price;    // above its parent's only if `flow` is `high`, and below only if it is `low`
    bool is_hub;     // it has very many children, or is above one that has
    // In the search in hand: how it was reached, by a unit's move or else along the tree.
    double distance;
    bool settled;
    uint32_t from, unit;
    int32_t label;
} flow_node;

// Every unit always has a label of highest value less price, and only the counts may be off.
typedef struct network {
    const pv_part *part;
    const pv_nest *nest;
    pv_solving *search;
    pv_arena *arena;
    pv_buckets children, cells; // by node
    flow_node *nodes;
    pv_moves moves;
    pv_heap queue;
    uint32_t *touched;
    size_t touched_count;
} network;

static void relax(network *net, uint32_t from, uint32_t to, pv_priced move, int32_t label) {
    flow_node *start = &net->nodes[from], *end = &net->nodes[to];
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
    const flow_node *at = &net->nodes[index];
    if (index && at->flow < at->high) relax(net, index, at->parent, along_tree, 0);
    for (size_t i = 0; i < pv_bucket_size(&net->children, index); i++) {
        uint32_t child = pv_bucket_items(&net->children, index)[i];
        if (net->nodes[child].flow > net->nodes[child].low) relax(net, index, child, along_tree, 0);
    }
    size_t labels = net->part->labels;
    for (size_t i = 0; i < pv_bucket_size(&net->cells, index); i++) {
        uint32_t cell = pv_bucket_items(&net->cells, index)[i];
        if (!net->moves.cells[cell].count) continue;
        const pv_priced *moves = pv_moves_from(&net->moves, cell);
        const uint32_t *node_of = net->nest->node_of + cell / labels * labels;
        for (size_t label = 0; label < labels; label++)
            if (moves[label].cost < INFINITY)
                relax(net, index, node_of[label], moves[label], (int32_t)label);
    }
}

// Dijkstra's search for the nearest node that lacks a unit. PV_NONE if there is none within reach.
static uint32_t shortest_path(network *net, uint32_t source, bool to_hubs) {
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

static void augment(network *net, uint32_t source, uint32_t sink) {
    flow_node *nodes = net->nodes;
    for (const uint32_t *index = net->touched; index < net->touched + net->touched_count; index++)
        if (nodes[*index].settled)
            nodes[*index].price += nodes[sink].distance - nodes[*index].distance;
    int64_t amount = nodes[source].surplus;
    if (nodes[sink].surplus < 0) amount = least(amount, -nodes[sink].surplus);
    for (const flow_node *at = &nodes[sink]; at != &nodes[source]; at = &nodes[at->from]) {
        const flow_node *from = &nodes[at->from];
        amount = least(amount, at->unit != PV_NONE      ? 1
                               : at->parent == at->from ? at->flow - at->low
                                                        : from->high - from->flow);
    }
    for (flow_node *at = &nodes[sink]; at != &nodes[source]; at = &nodes[at->from]) {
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

// Puts each unit at its best label under the prices, which may be any. False when memory runs out.
static bool place_units(network *net, int32_t *labels) {
    const pv_part *part = net->part;
    double *prices = PV_NEW(net->arena, double, part->type_count * part->labels);
    if (!prices) return false;
    for (size_t cell = 0; cell < part->type_count * part->labels; cell++)
        prices[cell] = net->nodes[net->nest->node_of[cell]].price;
    for (size_t index = 0; index < part->unit_count; index++) {
        const pv_unit *unit = &part->units[index];
        labels[index] = pv_unit_best(part, unit, prices + pv_cell_index(part, unit->type, 0));
        net->nodes[net->nest->node_of[pv_cell_index(part, unit->type, labels[index])]].surplus++;
    }
    for (flow_node *at = net->nodes + net->nest->count - 1; at > net->nodes; at--) {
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

// Gives it the nest's bounds, scaled to its share of the units, and prices of 0.
static bool make_nodes(network *net) {
    const pv_nest *nest = net->nest;
    double share = (double)net->part->unit_count / (double)nest->nodes[0].high;
    net->nodes = PV_NEW(net->arena, flow_node, nest->count);
    net->queue = (pv_heap){0};
    net->touched_count = 0;
    for (size_t index = 0; net->nodes && index < nest->count; index++) {
        const pv_nest_node *set = &nest->nodes[index];
        net->nodes[index] = (flow_node){.parent = index ? set->parent : PV_NONE,
                                        .low = (int64_t)floor((double)set->low * share),
                                        .high = (int64_t)ceil((double)set->high * share),
                                        .distance = INFINITY};
    }
    return net->nodes;
}

// Sends every surplus to where there is a lack; or with `to_hubs`, only as far as a hub, whose
// price then stays. If some surplus cannot go, the nodes within its reach are left `settled`.
static pv_status balance(network *net, bool to_hubs, bool *balanced) {
    double paths = 0, sent = 0;
    size_t work = 0;
    for (size_t index = 0; index < net->nest->count; index++)
        paths += fmax(0, (double)net->nodes[index].surplus);
    *balanced = false;
    for (uint32_t source = (uint32_t)net->nest->count; source-- > 0;) {
        while (net->nodes[source].surplus > 0 && !(to_hubs && net->nodes[source].is_hub)) {
            uint32_t sink = shortest_path(net, source, to_hubs);
            if (sink != PV_NONE && !net->arena->failed) augment(net, source, sink);
            if (net->arena->failed) return pv_fail_memory(net->search->err);
            if (sink == PV_NONE) return PV_OK;
            sent++;
            work += net->touched_count;
            if (work < 65536) continue;
            work = 0;
            PV_TRY(pv_solving_tick(net->search, fmin(1, sent / paths)));
        }
    }
    *balanced = true;
    return PV_OK;
}

// Prices for a flow to start from. Any give the exact answer; good ones leave few paths to find.
// Where each set holds many units, a sample's prices are good. Where a few hubs each hold very many
// small sets, a path through a hub is dear, so the hubs' prices are tuned by trial.

enum {
    SAMPLE_STEP = 16,
    LEAST_SAMPLE_PER_SET = 32,
    HUB_CHILDREN = 64,
    MOST_TRIALS = 150,
    MISFITS_PER_HUB = 4, // few enough to leave to the paths
};

static pv_status run_flow(network *net, int32_t *labels, bool *balanced);

static pv_status borrow_prices(network *net) {
    pv_part part = *net->part;
    part.unit_count /= SAMPLE_STEP;
    part.units = PV_NEW(net->arena, pv_unit, part.unit_count);
    int32_t *labels = PV_NEW(net->arena, int32_t, part.unit_count);
    if (!part.units || !labels) return pv_fail_memory(net->search->err);
    pv_random random = {1};
    for (size_t i = 0; i < part.unit_count; i++)
        part.units[i] = net->part->units[i * SAMPLE_STEP + pv_random_below(&random, SAMPLE_STEP)];
    network sample = *net;
    sample.part = &part;
    bool found;
    PV_TRY(run_flow(&sample, labels, &found));
    for (size_t index = 1; found && index < net->nest->count; index++) {
        const flow_node *at = &sample.nodes[index];
        double markup = at->price - sample.nodes[at->parent].price;
        bool binds = markup > 0 ? at->flow == at->high : at->flow == at->low;
        net->nodes[index].price = net->nodes[at->parent].price + (binds ? markup : 0);
    }
    return PV_OK;
}

// A hub's price above its parent's. The step grows while its sign holds, and halves when it turns.
typedef struct hub_price {
    double markup, best_markup, step;
    bool has_turned;
} hub_price;

// Returns how many there are besides the root.
static size_t mark_hubs(network *net) {
    size_t count = 0;
    for (size_t index = net->nest->count - 1; index > 0; index--) {
        flow_node *at = &net->nodes[index];
        at->is_hub |= pv_bucket_size(&net->children, index) >= HUB_CHILDREN;
        net->nodes[at->parent].is_hub |= at->is_hub;
        count += at->is_hub;
    }
    return count;
}

// A fraction of what a unit's scores typically differ by.
static double first_step(const pv_part *part) {
    double total = 0, count = 0;
    for (size_t index = 0; index < part->unit_count; index += 1 + part->unit_count / 256) {
        const pv_unit *unit = &part->units[index];
        double best = pv_unit_worth(part, unit, pv_unit_best(part, unit, NULL)).score;
        PV_EACH_LABEL (label, unit->mask, part->words) {
            total += fabs(best - pv_unit_worth(part, unit, label).score);
            count++;
        }
    }
    return total / count / 8;
}

static void set_prices(network *net, const hub_price *hub_prices) {
    for (size_t index = 1; index < net->nest->count; index++)
        net->nodes[index].price =
            net->nodes[net->nodes[index].parent].price + hub_prices[index].markup;
}

static void step_price(hub_price *d, int64_t surplus, double first) {
    if (!surplus) return;
    bool turns = d->step * (double)surplus < 0;
    d->has_turned |= turns;
    double size = d->step == 0 ? first : fabs(d->step) * (turns ? 0.5 : d->has_turned ? 1.2 : 2);
    d->step = copysign(size, (double)surplus);
    d->markup = d->markup * (d->markup + d->step) < 0 ? 0 : d->markup + d->step;
}

// Balances the small sets under these prices, and counts the units by which the hubs are then off.
static pv_status try_prices(network *trial, const network *net, const hub_price *hub_prices,
                            int32_t *labels, int64_t *misfits) {
    if (!make_nodes(trial)) return pv_fail_memory(net->search->err);
    mark_hubs(trial);
    set_prices(trial, hub_prices);
    if (!place_units(trial, labels)) return pv_fail_memory(net->search->err);
    bool balanced;
    PV_TRY(balance(trial, true, &balanced));
    *misfits = 0;
    for (size_t index = net->nest->count - 1; balanced && index > 0; index--) {
        flow_node *at = &trial->nodes[index];
        if (!at->is_hub) continue;
        int64_t held = at->flow + at->surplus, wanted = at->flow;
        if (hub_prices[index].markup == 0)
            wanted = held < at->low ? at->low : held > at->high ? at->high : held;
        trial->nodes[at->parent].surplus += at->surplus;
        at->surplus = held - wanted;
        *misfits += at->surplus < 0 ? -at->surplus : at->surplus;
    }
    return PV_OK;
}

static pv_status tune_hubs(network *net, size_t hubs, int32_t *labels) {
    size_t count = net->nest->count;
    hub_price *hub_prices = PV_NEW(net->arena, hub_price, count);
    if (!hub_prices) return pv_fail_memory(net->search->err);
    double first = first_step(net->part);
    int64_t fewest = INT64_MAX;
    for (size_t round = 0;
         round < MOST_TRIALS && fewest > (int64_t)(hubs * MISFITS_PER_HUB + round); round++) {
        pv_arena arena = {0};
        network trial = *net;
        trial.arena = &arena;
        int64_t misfits = 0;
        pv_status status = try_prices(&trial, net, hub_prices, labels, &misfits);
        for (size_t index = 1; status == PV_OK && index < count; index++) {
            if (misfits < fewest) hub_prices[index].best_markup = hub_prices[index].markup;
            if (trial.nodes[index].is_hub)
                step_price(&hub_prices[index], trial.nodes[index].surplus, first);
        }
        pv_arena_free(&arena);
        PV_TRY(status);
        fewest = misfits < fewest ? misfits : fewest;
    }
    for (size_t index = 1; index < count; index++)
        hub_prices[index].markup = hub_prices[index].best_markup;
    set_prices(net, hub_prices);
    return PV_OK;
}

static pv_status run_flow(network *net, int32_t *labels, bool *balanced) {
    if (!make_nodes(net)) return pv_fail_memory(net->search->err);
    size_t hubs = mark_hubs(net);
    if (net->part->unit_count / SAMPLE_STEP >= LEAST_SAMPLE_PER_SET * net->nest->count) {
        PV_TRY(borrow_prices(net));
    } else if (hubs) {
        PV_TRY(tune_hubs(net, hubs, labels));
    }
    if (!place_units(net, labels)) return pv_fail_memory(net->search->err);
    if (hubs) PV_TRY(balance(net, true, balanced));
    return balance(net, false, balanced);
}

// The failed search cut the nodes in two. On the side without the root, either more units are stuck
// than may pass, or too few can arrive.
static void explain_cut(const network *net, uint32_t *mask, pv_buffer *why) {
    const flow_node *nodes = net->nodes;
    bool too_few = nodes[0].settled;
    int64_t limit = 0, units = 0, passed = 0;
    for (size_t index = 1; index < net->nest->count; index++) {
        const flow_node *at = &nodes[index];
        if (at->settled == nodes[at->parent].settled) continue;
        if (at->settled != too_few)
            limit += at->flow;
        else
            passed += at->flow;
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

pv_status pv_solve_flow(const pv_part *part, pv_solving *search, pv_arena *arena,
                        pv_solution *answer) {
    pv_nest nest;
    size_t cells = part->type_count * part->labels;
    if (cells >= PV_NONE) return PV_OK;
    if (!pv_nest_find(part, arena, &nest)) return pv_fail_memory(search->err);
    if (!nest.count) return PV_OK;
    answer->finding = PV_NONE_OBEYS;
    for (const pv_nest_node *set = nest.nodes; set < nest.nodes + nest.count; set++) {
        if (set->low <= set->high) continue;
        if (search->why && set->high >= 0 && set->high <= (int64_t)part->unit_count)
            pv_buffer_printf(search->why, "one count must be at least %s and at most %s",
                             pv_show_count((uint64_t)set->low).text,
                             pv_show_count((uint64_t)set->high).text);
        return PV_OK;
    }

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
    PV_TRY(run_flow(&net, answer->labels, &found));
    if (found) answer->finding = PV_FOUND;
    if (!found && search->why) explain_cut(&net, mask, search->why);
    return PV_OK;
}
