// What drove a forest's scores: Shapley values as path-dependent TreeSHAP defines them (Lundberg,
// Erion and Lee, 2018), and each column's gain.
//
// For a leaf of value v, let z_j be the share of the cover that follows its path at the splits on
// column j, and o_j be 1 if the row does and 0 if not. The leaf adds to column i
//   v (o_i - z_i) * the integral over t from 0 to 1 of the product, for j != i, of z_j + t (o_j -
//   z_j)
// since Shapley's weights are Beta integrals. That is a polynomial, so Gauss-Legendre quadrature is
// exact, and it subtracts nothing, so deep trees lose no precision. A leaf under D columns costs
// D^2.
#include "runtime/learn/trees/forest.h"

enum { NEWTON_STEPS = 8 };

typedef struct step {
    uint32_t column;
    double z, o;
} step;

typedef struct explainer {
    const pv_forest *forest;
    const float *cells;
    pv_contrast contrast;
    const pv_forest_tree *tree;
    step *path; // one for each column that the splits above have read
    size_t points;
    double *t, *weight;
    double *by_feature, base;
} explainer;

static size_t feature_of(const pv_forest *forest, uint32_t column) {
    const pv_forest_column *read = &forest->columns[column];
    return read->first + (read->kind == PV_FOREST_NUMBER ? 0 : forest->shape.dense);
}

// The roots of the Legendre polynomial of degree n, and their weights, moved to [0, 1].
static void gauss_legendre(size_t n, double *t, double *weight) {
    for (size_t i = 0; i < n; i++) {
        double x = cos(M_PI * ((double)i + 0.75) / ((double)n + 0.5)), slope = 1;
        for (int round = 0; round < NEWTON_STEPS; round++) {
            double p = 1, before = 0;
            for (size_t degree = 0; degree < n; degree++) {
                double k = (double)degree, next = ((2 * k + 1) * x * p - k * before) / (k + 1);
                before = p;
                p = next;
            }
            slope = (double)n * (x * p - before) / (x * x - 1);
            x -= p / slope;
        }
        t[i] = (1 + x) / 2;
        weight[i] = 1 / ((1 - x * x) * slope * slope);
    }
}

static void add_leaf(explainer *self, const pv_forest_node *leaf, size_t length) {
    const float *values = self->forest->values + leaf->at;
    int32_t label = self->tree->label;
    double value = label == PV_FOREST_NONE
                       ? (double)values[self->contrast.label] - values[self->contrast.against]
                   : (size_t)label == self->contrast.label ? *values
                                                           : -*values;
    const step *path = self->path, *end = path + length;
    double share = 1;
    for (const step *j = path; j < end; j++) share *= j->z;
    self->base += value * share;
    for (size_t k = 0; k < self->points; k++) {
        double t = self->t[k], product = value * self->weight[k];
        for (const step *j = path; j < end; j++) product *= j->z + t * (j->o - j->z);
        for (const step *i = path; i < end && product != 0; i++)
            self->by_feature[feature_of(self->forest, i->column)] +=
                product / (i->z + t * (i->o - i->z)) * (i->o - i->z);
    }
}

static void descend(explainer *self, const pv_forest_node *node, size_t length) {
    if (!node->left) {
        add_leaf(self, node, length);
        return;
    }
    const pv_forest_node *children = &self->forest->nodes[self->tree->first + node->left];
    size_t at = 0, taken = pv_forest_goes_right(self->forest, node, self->cells);
    while (at < length && self->path[at].column != node->column) at++;
    step above = at < length ? self->path[at] : (step){node->column, 1, 1};
    double cover = (double)children[0].cover + children[1].cover;
    for (size_t side = 0; side < 2; side++) {
        self->path[at] =
            (step){node->column, above.z * (cover > 0 ? children[side].cover / cover : 0.5),
                   side == taken ? above.o : 0};
        descend(self, &children[side], length + (at == length));
    }
    self->path[at] = above;
}

static size_t depth_of(const pv_forest_node *root, const pv_forest_node *node) {
    if (!node->left) return 0;
    size_t left = depth_of(root, root + node->left), right = depth_of(root, root + node->left + 1);
    return 1 + (left > right ? left : right);
}

double pv_forest_factors(const void *weights, const pv_usual *usual, const pv_features *row,
                         pv_contrast contrast, double *by_feature, pv_arena *arena) {
    (void)usual; // The covers say what is usual.
    const pv_forest *forest = weights;
    size_t deepest = 0;
    for (size_t i = 0; i < forest->tree_count; i++) {
        const pv_forest_node *root = &forest->nodes[forest->trees[i].first];
        size_t depth = depth_of(root, root);
        if (depth > deepest) deepest = depth;
    }
    size_t longest = deepest < forest->column_count ? deepest : forest->column_count;
    float *cells = PV_NEW(arena, float, forest->column_count);
    explainer self = {forest,
                      cells,
                      contrast,
                      .path = PV_NEW(arena, step, longest),
                      .points = longest / 2 + 1,
                      .base =
                          (double)forest->base[contrast.label] - forest->base[contrast.against]};
    self.by_feature = by_feature;
    self.t = PV_NEW(arena, double, self.points);
    self.weight = PV_NEW(arena, double, self.points);
    if (arena->failed) return NAN;
    gauss_legendre(self.points, self.t, self.weight);
    pv_forest_cells(forest, row, 0, cells);
    for (size_t i = 0; i < forest->tree_count; i++) {
        int32_t label = (self.tree = &forest->trees[i])->label;
        if (label == PV_FOREST_NONE || (size_t)label == contrast.label ||
            (size_t)label == contrast.against)
            descend(&self, &forest->nodes[self.tree->first], 0);
    }
    return self.base;
}

void pv_forest_importances(const void *weights, const pv_encoding *encoding, const pv_usual *usual,
                           double *by_feature, pv_arena *arena) {
    (void)encoding, (void)usual, (void)arena;
    const pv_forest *forest = weights;
    for (const pv_forest_tree *tree = forest->trees; tree != forest->trees + forest->tree_count;
         tree++)
        for (const pv_forest_node *node = &forest->nodes[tree->first];
             node < &forest->nodes[tree->first + tree->count]; node++)
            if (node->left) by_feature[feature_of(forest, node->column)] += fmax(node->gain, 0);
}
