// Labels a part whose caps count units in nested or disjoint sets of cells.
//   maximise    sum over units of value(u, y[u])
//   subject to  y[u] is in u's mask, and each set holds between `low` and `high` units
// A min-cost flow whose nodes are the sets, not the units. Each unit starts at its best label under
// some prices, and each surplus then moves along a shortest path of units to a set that lacks one.
// The answer is exact.
#include "runtime/base/text.h"
#include "runtime/batch/solvers/clues.h"
#include "runtime/batch/solvers/network.h"

// The failed search cut the nodes in two. On the side without the root, either more units are stuck
// than may pass, or too few can arrive.
static void explain_cut(const pv_flow *net, uint32_t *mask, pv_buffer *why) {
    const pv_flow_node *nodes = net->nodes;
    bool too_few = nodes[0].settled;
    int64_t limit = 0, units = 0, passed = 0;
    for (size_t index = 1; index < net->nest->count; index++) {
        const pv_flow_node *at = &nodes[index];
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

    pv_flow net = {part, &nest, search, arena, .touched = PV_NEW(arena, uint32_t, nest.count)};
    uint32_t *parents = PV_NEW(arena, uint32_t, nest.count);
    uint32_t *mask = PV_NEW(arena, uint32_t, part->words);
    if (arena->failed) return pv_fail_memory(search->err);
    for (size_t index = 0; index < nest.count; index++)
        parents[index] = index ? nest.nodes[index].parent : PV_NONE;
    if (!pv_buckets_fill(&net.children, arena, parents, nest.count, nest.count) ||
        !pv_buckets_fill(&net.cells, arena, nest.node_of, cells, nest.count))
        return pv_fail_memory(search->err);
    bool found;
    PV_TRY(pv_flow_run(&net, answer->labels, &found));
    if (found) answer->finding = PV_FOUND;
    if (!found && search->why) explain_cut(&net, mask, search->why);
    return PV_OK;
}
