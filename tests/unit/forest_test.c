// Random forests: their lanes against a walk, and their factors against Shapley's own formula.
#include <criterion/criterion.h>

#include "runtime/base/random.h"
#include "runtime/learn/trees/lanes.h"

enum {
    LABELS = 3,
    ROWS = 301,
    COLUMNS = 5,
    VALUES = 40,
    DENSE = 3,
    GAP = 0,
    WORD = 1,
    FIRST_VALUE = 2
};

static pv_arena arena;
static pv_random draws;

static uint32_t below(uint32_t count) {
    return (uint32_t)pv_random_below(&draws, count);
}

static float cell(void) {
    return (float)below(1000) / 250 - 2;
}

static void draw_tree(pv_forest *forest, size_t leaves, int32_t label) {
    pv_forest_tree tree = {(uint32_t)forest->node_count, 2 * (uint32_t)leaves - 1, label};
    *PV_PUSH(&arena, forest->trees, forest->tree_count) = tree;
    for (size_t i = 0; i < tree.count; i++) PV_PUSH(&arena, forest->nodes, forest->node_count);
    pv_forest_node *nodes = forest->nodes + tree.first;
    for (uint32_t count = 1; count < tree.count;) {
        pv_forest_node *node = &nodes[below(count)];
        if (node->left) continue;
        *node =
            (pv_forest_node){count, below(COLUMNS), below(50) ? cell() : INFINITY,
                             pv_forest_add_words(forest, 2, &arena), .gap_goes_right = below(2)};
        for (size_t i = 0; i < 2; i++) forest->words[node->at + i] = below(UINT32_MAX);
        count += 2;
    }
    for (pv_forest_node *node = nodes + tree.count; node-- > nodes;) {
        node->cover = node->left ? nodes[node->left].cover + nodes[node->left + 1].cover
                                 : (float)(1 + below(9));
        if (node->left) continue;
        node->at = pv_forest_add_values(forest, LABELS, &arena);
        for (size_t i = 0; i < LABELS; i++) forest->values[node->at + i] = cell();
    }
}

static pv_forest *draw_forest(size_t trees, size_t most_leaves) {
    pv_forest *forest = pv_forest_new(
        &(pv_feature_shape){LABELS, DENSE, .sparse = FIRST_VALUE + VALUES}, NULL, &arena);
    pv_error err;
    forest->columns[1].gap = GAP;
    *PV_PUSH(&arena, forest->columns, forest->column_count) =
        (pv_forest_column){PV_FOREST_SPARSE, WORD, 1, PV_FOREST_NONE};
    *PV_PUSH(&arena, forest->columns, forest->column_count) =
        (pv_forest_column){PV_FOREST_CATEGORY, FIRST_VALUE, VALUES, PV_FOREST_NONE};
    for (size_t i = 0; i < LABELS; i++) forest->base[i] = cell();
    for (size_t i = 0; i < trees; i++)
        draw_tree(forest, i ? 1 + below((uint32_t)most_leaves) : most_leaves,
                  (int32_t)below(LABELS + 1) - 1);
    cr_assert_eq(pv_forest_finish(forest, &arena, &err), PV_OK);
    return forest;
}

static pv_features draw_rows(void) {
    pv_features rows = {ROWS, PV_NEW(&arena, float, ROWS *DENSE), PV_NEW(&arena, size_t, ROWS + 1),
                        PV_NEW(&arena, uint32_t, 3 * ROWS), PV_NEW(&arena, float, 3 * ROWS)};
    for (size_t row = 0, at = 0; row < ROWS; rows.starts[++row] = at) {
        for (size_t i = 0; i < DENSE; i++) rows.dense[row * DENSE + i] = cell();
        const uint32_t indexes[] = {GAP, WORD, FIRST_VALUE + below(VALUES)};
        for (size_t i = 0; i < 3; i++) {
            rows.indexes[at] = indexes[i];
            rows.values[at] = indexes[i] == WORD ? (float)(1 + below(2)) : 1;
            at += below(3) != 0;
        }
    }
    return rows;
}

static float *score(const pv_forest *forest, const pv_features *rows) {
    float *scores = PV_NEW(&arena, float, rows->rows *LABELS);
    pv_forest_score(forest, rows, NULL,
                    PV_NEW(&arena, char, pv_forest_scratch_size(forest, rows->rows)), scores);
    return scores;
}

Test(forest, lanes_give_the_bits_of_a_walk) {
    static const size_t most_leaves[] = {1, 2, 31, 256, 257};
    pv_features rows = draw_rows();
    for (size_t i = 0; i < PV_COUNT(most_leaves); i++) {
        pv_forest *forest = draw_forest(60, most_leaves[i]), walked = *forest;
        walked.lanes = NULL;
        cr_assert_eq(forest->lanes != NULL, most_leaves[i] <= PV_LANE_LEAVES);
        float *expected = score(&walked, &rows);
        cr_assert_arr_eq(score(forest, &rows), expected, sizeof(float[ROWS][LABELS]));
        if (forest->lanes) ((pv_lanes *)forest->lanes)->kernels = &pv_lanes_portable;
        cr_assert_arr_eq(score(forest, &rows), expected, sizeof(float[ROWS][LABELS]));
    }
    pv_arena_free(&arena);
}

// A label's expected score under a node, when only the columns in `known` are.
static double expected(const pv_forest *forest, const pv_forest_tree *tree, uint32_t at,
                       const float *cells, unsigned known, int32_t label) {
    const pv_forest_node *nodes = forest->nodes + tree->first, *node = nodes + at;
    if (!node->left && tree->label == PV_FOREST_NONE)
        return forest->values[node->at + (uint32_t)label];
    if (!node->left) return tree->label == label ? forest->values[node->at] : 0;
    if (known >> node->column & 1)
        return expected(forest, tree, node->left + pv_forest_goes_right(forest, node, cells), cells,
                        known, label);
    double sum = 0;
    for (uint32_t child = node->left; child < node->left + 2; child++)
        sum += nodes[child].cover * expected(forest, tree, child, cells, known, label);
    return sum / node->cover;
}

Test(forest, factors_are_shapley_values) {
    static const double factorials[] = {1, 1, 2, 6, 24, 120};
    static const size_t features[COLUMNS] = {0, 1, 2, DENSE + WORD, DENSE + FIRST_VALUE};
    pv_forest *forest = draw_forest(12, 40);
    pv_features rows = draw_rows();
    for (size_t row = 0; row < 20; row++) {
        float cells[COLUMNS];
        double worth[1 << COLUMNS], found[DENSE + FIRST_VALUE + VALUES] = {0};
        pv_forest_cells(forest, &rows, row, cells);
        for (unsigned known = 0; known < 1 << COLUMNS; known++) {
            worth[known] = (double)forest->base[2] - forest->base[0];
            for (const pv_forest_tree *tree = forest->trees;
                 tree < forest->trees + forest->tree_count; tree++)
                worth[known] += expected(forest, tree, 0, cells, known, 2) -
                                expected(forest, tree, 0, cells, known, 0);
        }
        pv_features one = pv_features_slice(&rows, DENSE, row, 1);
        double base = pv_forest_factors(forest, NULL, &one, (pv_contrast){2, 0}, found, &arena);
        cr_assert_float_eq(base, worth[0], 1e-10);
        for (unsigned column = 0; column < COLUMNS; column++) {
            double shapley = 0;
            for (unsigned known = 0; known < 1 << COLUMNS; known++) {
                int size = __builtin_popcount(known);
                if (known >> column & 1) continue;
                shapley += factorials[size] * factorials[COLUMNS - 1 - size] / factorials[COLUMNS] *
                           (worth[known | 1U << column] - worth[known]);
            }
            cr_assert_float_eq(found[features[column]], shapley, 1e-10);
        }
    }
    pv_arena_free(&arena);
}
