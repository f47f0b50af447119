// The flow network of a nest. Its nodes are the sets; units pass between them by changing label.
// Every unit always has a label of highest value less price, and only the counts may be off.
#ifndef PV_BATCH_SOLVERS_NETWORK_H
#define PV_BATCH_SOLVERS_NETWORK_H

#include "runtime/batch/solvers/moves.h"
#include "runtime/batch/solvers/nest.h"
#include "runtime/batch/solvers/solvers.h"

typedef struct pv_flow_node {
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
} pv_flow_node;

typedef struct pv_flow {
    const pv_part *part;
    const pv_nest *nest;
    pv_search *search;
    pv_arena *arena;
    pv_buckets children, cells; // by node
    pv_flow_node *nodes;
    pv_moves moves;
    pv_heap queue;
    uint32_t *touched;
    size_t touched_count;
} pv_flow;

// Gives it the nest's bounds, scaled to its share of the units, and prices of 0. This and the next
// return false when memory runs out.
bool pv_flow_make_nodes(pv_flow *net);
// Puts each unit at its best label under the prices, which may be any.
bool pv_flow_place_units(pv_flow *net, int32_t *labels);
// Sends every surplus to where there is a lack; or with `to_hubs`, only as far as a hub, whose
// price then stays. If some surplus cannot go, the nodes within its reach are left `settled`.
pv_status pv_flow_balance(pv_flow *net, bool to_hubs, bool *balanced);

// Makes the nodes, finds good prices to start from, and balances.
pv_status pv_flow_run(pv_flow *net, int32_t *labels, bool *balanced);

#endif
