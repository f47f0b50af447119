// Arranges a forest in lanes.
#include "runtime/learn/trees/lanes.h"

#include <stdlib.h>

#include "runtime/base/cpu.h"
#include "runtime/base/mask.h"

enum { CATEGORY_BITS = 7 }; // The eighth is the sign.

// A split, keyed so that those which can share a lane sort together.
typedef struct use {
    uint32_t column, gap_goes_right;
    float threshold;
    uint32_t node;
} use;

static int compare_uses(const void *left, const void *right) {
    const use *a = left, *b = right;
    if (a->column != b->column) return a->column < b->column ? -1 : 1;
    if (a->gap_goes_right != b->gap_goes_right) return a->gap_goes_right ? 1 : -1;
    return (a->threshold > b->threshold) - (a->threshold < b->threshold);
}

// Each of these two fills one lane from the first of `count` uses, and returns how many it took.
static size_t fill_number_lane(pv_lane *lane, const use *uses, size_t count, pv_lane_split *by_node,
                               pv_arena *arena) {
    float pivots[PV_LANE_GROUP + PV_LANE_THRESHOLDS + 1], *thresholds = pivots + PV_LANE_GROUP;
    for (size_t i = 0; i < PV_COUNT(pivots); i++) pivots[i] = INFINITY;
    size_t taken = 0, distinct = 0;
    for (; taken < count && uses[taken].gap_goes_right == uses->gap_goes_right; taken++) {
        if (!distinct || uses[taken].threshold != thresholds[distinct - 1]) {
            if (distinct == PV_LANE_THRESHOLDS) break;
            thresholds[distinct++] = uses[taken].threshold;
        }
        by_node[uses[taken].node] =
            (pv_lane_split){.mask = -1, .threshold = (int8_t)((int)distinct - 1 + INT8_MIN)};
    }
    lane->groups = distinct / PV_LANE_GROUP + 1;
    for (size_t i = 0; i < lane->groups; i++) pivots[i] = thresholds[(i + 1) * PV_LANE_GROUP - 1];
    const float *kept =
        pv_arena_copy(arena, pivots, (1 + lane->groups) * sizeof(float[PV_LANE_GROUP]));
    if (kept) lane->thresholds = kept + PV_LANE_GROUP;
    lane->gap = uses->gap_goes_right ? INT8_MAX : INT8_MIN;
    lane->absent = INT8_MIN;
    for (size_t i = 0; thresholds[i] < 0; i++) lane->absent++;
    return taken;
}

static size_t fill_category_lane(const pv_forest *forest, pv_lane *lane, const use *uses,
                                 size_t count, pv_lane_split *by_node, pv_arena *arena) {
    size_t values = forest->columns[lane->column].count;
    size_t taken = count < CATEGORY_BITS ? count : CATEGORY_BITS;
    lane->by_code = PV_NEW(arena, int8_t, (values / PV_LANE_GROUP + 1) * PV_LANE_GROUP);
    for (size_t i = 0; lane->by_code && i < taken; i++) {
        const pv_forest_node *node = &forest->nodes[uses[i].node];
        int8_t bit = (int8_t)(1 << i);
        by_node[uses[i].node] = (pv_lane_split){.mask = bit};
        for (size_t code = 0; code <= values; code++)
            if (code < values ? pv_mask_has(forest->words + node->at, code) : node->gap_goes_right)
                lane->by_code[code] = (int8_t)(lane->by_code[code] | bit);
    }
    return taken;
}

static void make_lanes(const pv_forest *forest, pv_lanes *out, use *uses, pv_lane_split *by_node,
                       pv_arena *arena) {
    size_t count = 0, next = 0;
    for (const pv_forest_tree *tree = forest->trees; tree != forest->trees + forest->tree_count;
         tree++) {
        for (uint32_t i = tree->first; i < tree->first + tree->count; i++) {
            const pv_forest_node *node = &forest->nodes[i];
            if (!node->left) continue;
            bool has_gaps = forest->columns[node->column].gap != PV_FOREST_NONE;
            uses[count++] =
                (use){node->column, has_gaps && node->gap_goes_right, node->threshold, i};
        }
    }
    qsort(uses, count, sizeof *uses, compare_uses);
    for (uint32_t column = 0; column < forest->column_count; column++) {
        bool is_category = forest->columns[column].kind == PV_FOREST_CATEGORY;
        size_t end = next, codes = out->code_count;
        while (end < count && uses[end].column == column) end++;
        if (is_category && next < end) out->code_count += PV_LANE_ROWS;
        while (next < end) {
            pv_lane *lane = PV_PUSH(arena, out->lanes, out->count);
            if (!lane) return;
            *lane = (pv_lane){column, .codes = codes};
            size_t taken =
                is_category
                    ? fill_category_lane(forest, lane, uses + next, end - next, by_node, arena)
                    : fill_number_lane(lane, uses + next, end - next, by_node, arena);
            for (; taken; taken--)
                by_node[uses[next++].node].bytes = (uint32_t)(out->count - 1) * PV_LANE_ROWS;
        }
        out->starts[column + 1] = (uint32_t)out->count;
    }
}

// What one tree is being written to.
typedef struct layout {
    const pv_forest *forest;
    const pv_lane_split *by_node;
    uint32_t first;
    size_t count, stride; // of a leaf's values
    pv_lane_split *splits;
    float *values;
    size_t leaves;
    bool has_categories;
} layout;

static void lay_out(layout *self, uint32_t at) {
    const pv_forest_node *node = &self->forest->nodes[at];
    if (!node->left) {
        memcpy(self->values + self->leaves++ * self->stride, self->forest->values + node->at,
               self->count * sizeof(float));
        return;
    }
    pv_lane_split *split = self->splits++;
    *split = self->by_node[at];
    self->has_categories |= split->mask != -1;
    split->leftmost = (uint8_t)self->leaves;
    lay_out(self, self->first + node->left);
    split->right = (uint8_t)self->leaves;
    lay_out(self, self->first + node->left + 1);
}

bool pv_forest_make_lanes(pv_forest *forest, pv_arena *arena) {
    size_t labels = forest->shape.labels, width = labels;
    forest->lanes = NULL;
    if (forest->node_count > UINT32_MAX / PV_LANE_ROWS) return true;
    for (size_t i = 0; i < forest->tree_count; i++) {
        if (forest->trees[i].count >= 2 * PV_LANE_LEAVES) return true;
        if (forest->trees[i].label == PV_FOREST_NONE)
            width = (labels + PV_LANE_FLOATS - 1) / PV_LANE_FLOATS * PV_LANE_FLOATS;
    }
    pv_arena scratch = {0};
    use *uses = PV_NEW(&scratch, use, forest->node_count);
    pv_lane_split *by_node = PV_NEW(&scratch, pv_lane_split, forest->node_count);
    pv_lanes made = {.starts = PV_NEW(arena, uint32_t, forest->column_count + 1),
                     .trees = PV_NEW(arena, pv_lane_tree, forest->tree_count),
                     .width = width,
                     .kernels = &pv_lanes_portable};
#if defined(__x86_64__)
    if (pv_cpu_best() >= PV_CPU_AVX2) made.kernels = &pv_lanes_avx2;
#endif
    arena->failed |= scratch.failed;
    if (!arena->failed) make_lanes(forest, &made, uses, by_node, arena);
    for (size_t i = 0; i < forest->tree_count && !arena->failed; i++) {
        const pv_forest_tree *tree = &forest->trees[i];
        bool whole = tree->label == PV_FOREST_NONE;
        size_t splits = tree->count / 2;
        layout to = {forest, by_node, tree->first, whole ? labels : 1, .stride = whole ? width : 1};
        to.splits = PV_NEW(arena, pv_lane_split, splits);
        to.values = PV_NEW(arena, float, (splits + 1) * to.stride);
        made.trees[i] = (pv_lane_tree){to.splits, splits, tree->label, .values = to.values};
        if (!arena->failed) lay_out(&to, tree->first);
        made.trees[i].has_categories = to.has_categories;
    }
    pv_arena_free(&scratch);
    forest->lanes = arena->failed ? NULL : pv_arena_copy(arena, &made, sizeof made);
    return !arena->failed;
}
