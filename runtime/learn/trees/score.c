// A forest's scores: a block of rows at a time through its lanes, or a few rows by walking.
#include "runtime/learn/trees/lanes_body.h"

enum { MOST_WALKED_ROWS = 4, CACHE_LINE = 64 };

const pv_lane_kernels pv_lanes_portable = {fill_numbers, fill_codes, add_trees};

// Scratch is a block's lanes, sums and codes; or one row's cells.
size_t pv_forest_scratch_size(const void *weights, size_t rows) {
    const pv_forest *forest = weights;
    const pv_lanes *lanes = forest->lanes;
    size_t size = forest->column_count * sizeof(float);
    if (!lanes || rows <= MOST_WALKED_ROWS) return size;
    return size + CACHE_LINE + PV_LANE_ROWS * (lanes->count + lanes->width * sizeof(float)) +
           lanes->code_count * sizeof(uint32_t);
}

static void walk(const pv_forest *forest, const float *cells, float *scores) {
    size_t labels = forest->shape.labels;
    memcpy(scores, forest->base, labels * sizeof *scores);
    for (size_t i = 0; i < forest->tree_count; i++) {
        const pv_forest_tree *tree = &forest->trees[i];
        const pv_forest_node *root = &forest->nodes[tree->first], *node = root;
        while (node->left) node = root + node->left + pv_forest_goes_right(forest, node, cells);
        if (tree->label != PV_FOREST_NONE) {
            scores[tree->label] += forest->values[node->at];
            continue;
        }
        for (size_t label = 0; label < labels; label++)
            scores[label] += forest->values[node->at + label];
    }
}

// A category may have hundreds of lanes. So its codes are gathered first, and each lane is then
// filled in one go.
static void fill_lanes(const pv_forest *forest, const pv_features *block, uint32_t *codes,
                       int8_t *bytes) {
    const pv_lanes *lanes = forest->lanes;
    for (size_t i = 0; i < lanes->count; i++) {
        const pv_lane *lane = &lanes->lanes[i];
        const pv_forest_column column = forest->columns[lane->column];
        int8_t *out = bytes + i * PV_LANE_ROWS;
        if (column.kind == PV_FOREST_NUMBER)
            lanes->kernels->fill_numbers(lane, block->dense + column.first, forest->shape.dense,
                                         block->rows, out);
        else if (column.kind == PV_FOREST_SPARSE)
            memset(out, lane->absent, PV_LANE_ROWS);
        else if (i == lanes->starts[lane->column])
            for (size_t row = 0; row < PV_LANE_ROWS; row++) codes[lane->codes + row] = column.count;
    }
    for (size_t row = 0; row < block->rows; row++) {
        for (size_t entry = block->starts[row]; entry < block->starts[row + 1]; entry++) {
            uint32_t index = block->indexes[entry];
            int32_t which = forest->column_of_sparse[index];
            if (which == PV_FOREST_NONE) continue;
            const pv_forest_column *column = &forest->columns[which];
            bool is_gap = (int32_t)index == column->gap;
            size_t i = lanes->starts[which], end = lanes->starts[which + 1];
            if (column->kind == PV_FOREST_CATEGORY) {
                if (i < end)
                    codes[lanes->lanes[i].codes + row] =
                        is_gap ? column->count : index - column->first;
                continue;
            }
            float value = (float)pv_features_value(block, entry);
            for (int8_t *out = bytes + i * PV_LANE_ROWS + row; i < end; i++, out += PV_LANE_ROWS) {
                if (is_gap)
                    *out = lanes->lanes[i].gap;
                else
                    lanes->kernels->fill_numbers(&lanes->lanes[i], &value, 0, 1, out);
            }
        }
    }
    for (size_t i = 0; lanes->code_count && i < lanes->count; i++) {
        const pv_lane *lane = &lanes->lanes[i];
        if (lane->by_code)
            lanes->kernels->fill_codes(lane->by_code, forest->columns[lane->column].count + 1,
                                       codes + lane->codes, bytes + i * PV_LANE_ROWS);
    }
}

void pv_forest_score(const void *weights, const pv_features *features, const uint32_t *masks,
                     void *scratch, float *scores) {
    (void)masks; // Finding the leaves is most of the work, and is the same for all labels.
    const pv_forest *forest = weights;
    const pv_lanes *lanes = forest->lanes;
    size_t labels = forest->shape.labels, row = 0;
    while (lanes && features->rows - row > MOST_WALKED_ROWS) {
        int8_t *bytes = (int8_t *)scratch + -(uintptr_t)scratch % CACHE_LINE;
        float *sums = (float *)(bytes + lanes->count * PV_LANE_ROWS);
        size_t left = features->rows - row, count = left < PV_LANE_ROWS ? left : PV_LANE_ROWS;
        pv_features block = pv_features_slice(features, forest->shape.dense, row, count);
        fill_lanes(forest, &block, (uint32_t *)(sums + PV_LANE_ROWS * lanes->width), bytes);
        for (size_t i = 0; i < count; i++)
            for (size_t at = 0; at < lanes->width; at++)
                sums[i * lanes->width + at] = at < labels ? forest->base[at] : 0;
        lanes->kernels->add_trees(lanes, forest->tree_count, bytes, count, sums);
        for (size_t i = 0; i < count; i++, row++)
            for (size_t label = 0; label < labels; label++)
                scores[row * labels + label] = sums[i * lanes->width + label];
    }
    for (; row < features->rows; row++) {
        pv_forest_cells(forest, features, row, scratch);
        walk(forest, scratch, scores + row * labels);
    }
}
