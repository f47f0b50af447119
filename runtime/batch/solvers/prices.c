// Prices for a flow to start from. Any give the exact answer; good ones leave few paths to find.
// Where each set holds many units, a sample's prices are good. Where a few hubs each hold very many
// small sets, a path through a hub is dear, so the hubs' prices are tuned by trial.
#include <math.h>

#include "runtime/base/random.h"
#include "runtime/batch/solvers/network.h"

enum {
    SAMPLE_STEP = 16,
    LEAST_SAMPLE_PER_SET = 32,
    HUB_CHILDREN = 64,
    MOST_TRIALS = 150,
    MISFITS_PER_HUB = 4, // few enough to leave to the paths
};

static pv_status borrow_prices(pv_flow *net) {
    pv_part part = *net->part;
    part.unit_count /= SAMPLE_STEP;
    part.units = PV_NEW(net->arena, pv_unit, part.unit_count);
    int32_t *labels = PV_NEW(net->arena, int32_t, part.unit_count);
    if (!part.units || !labels) return pv_fail_memory(net->search->err);
    pv_random random = {1};
    for (size_t i = 0; i < part.unit_count; i++)
        part.units[i] = net->part->units[i * SAMPLE_STEP + pv_random_below(&random, SAMPLE_STEP)];
    pv_flow sample = *net;
    sample.part = &part;
    bool found;
    PV_TRY(pv_flow_run(&sample, labels, &found));
    for (size_t index = 1; found && index < net->nest->count; index++) {
        const pv_flow_node *at = &sample.nodes[index];
        double markup = at->price - sample.nodes[at->parent].price;
        bool binds = markup > 0 ? at->flow == at->high : at->flow == at->low;
        net->nodes[index].price = net->nodes[at->parent].price + (binds ? markup : 0);
    }
    return PV_OK;
}

// A hub's price above its parent's. The step grows while its sign holds, and halves when it turns.
typedef struct dial {
    double markup, best_markup, step;
    bool has_turned;
} dial;

// Returns how many there are besides the root.
static size_t mark_hubs(pv_flow *net) {
    size_t count = 0;
    for (size_t index = net->nest->count - 1; index > 0; index--) {
        pv_flow_node *at = &net->nodes[index];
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

static void set_prices(pv_flow *net, const dial *dials) {
    for (size_t index = 1; index < net->nest->count; index++)
        net->nodes[index].price = net->nodes[net->nodes[index].parent].price + dials[index].markup;
}

static void turn(dial *d, int64_t surplus, double first) {
    if (!surplus) return;
    bool turns = d->step * (double)surplus < 0;
    d->has_turned |= turns;
    double size = d->step == 0 ? first : fabs(d->step) * (turns ? 0.5 : d->has_turned ? 1.2 : 2);
    d->step = copysign(size, (double)surplus);
    d->markup = d->markup * (d->markup + d->step) < 0 ? 0 : d->markup + d->step;
}

// Balances the small sets under these prices, and counts the units by which the hubs are then off.
static pv_status try_prices(pv_flow *trial, const pv_flow *net, const dial *dials, int32_t *labels,
                            int64_t *misfits) {
    if (!pv_flow_make_nodes(trial)) return pv_fail_memory(net->search->err);
    mark_hubs(trial);
    set_prices(trial, dials);
    if (!pv_flow_place_units(trial, labels)) return pv_fail_memory(net->search->err);
    bool balanced;
    PV_TRY(pv_flow_balance(trial, true, &balanced));
    *misfits = 0;
    for (size_t index = net->nest->count - 1; balanced && index > 0; index--) {
        pv_flow_node *at = &trial->nodes[index];
        if (!at->is_hub) continue;
        int64_t held = at->flow + at->surplus, wanted = at->flow;
        if (dials[index].markup == 0)
            wanted = held < at->low ? at->low : held > at->high ? at->high : held;
        trial->nodes[at->parent].surplus += at->surplus;
        at->surplus = held - wanted;
        *misfits += at->surplus < 0 ? -at->surplus : at->surplus;
    }
    return PV_OK;
}

static pv_status tune_hubs(pv_flow *net, size_t hubs, int32_t *labels) {
    size_t count = net->nest->count;
    dial *dials = PV_NEW(net->arena, dial, count);
    if (!dials) return pv_fail_memory(net->search->err);
    double first = first_step(net->part);
    int64_t fewest = INT64_MAX;
    for (size_t round = 0;
         round < MOST_TRIALS && fewest > (int64_t)(hubs * MISFITS_PER_HUB + round); round++) {
        pv_arena arena = {0};
        pv_flow trial = *net;
        trial.arena = &arena;
        int64_t misfits = 0;
        pv_status status = try_prices(&trial, net, dials, labels, &misfits);
        for (size_t index = 1; status == PV_OK && index < count; index++) {
            if (misfits < fewest) dials[index].best_markup = dials[index].markup;
            if (trial.nodes[index].is_hub) turn(&dials[index], trial.nodes[index].surplus, first);
        }
        pv_arena_free(&arena);
        PV_TRY(status);
        fewest = misfits < fewest ? misfits : fewest;
    }
    for (size_t index = 1; index < count; index++) dials[index].markup = dials[index].best_markup;
    set_prices(net, dials);
    return PV_OK;
}

pv_status pv_flow_run(pv_flow *net, int32_t *labels, bool *balanced) {
    if (!pv_flow_make_nodes(net)) return pv_fail_memory(net->search->err);
    size_t hubs = mark_hubs(net);
    if (net->part->unit_count / SAMPLE_STEP >= LEAST_SAMPLE_PER_SET * net->nest->count) {
        PV_TRY(borrow_prices(net));
    } else if (hubs) {
        PV_TRY(tune_hubs(net, hubs, labels));
    }
    if (!pv_flow_place_units(net, labels)) return pv_fail_memory(net->search->err);
    if (hubs) PV_TRY(pv_flow_balance(net, true, balanced));
    return pv_flow_balance(net, false, balanced);
}
