// Building a forest, checking it, and its bytes.
#include "runtime/learn/trees/forest.h"

#include "runtime/base/mask.h"
#include "runtime/learn/trees/lanes.h"

enum { VERSION = 1 };

pv_forest *pv_forest_new(const pv_feature_shape *shape, const pv_encoding *encoding,
                         pv_arena *arena) {
    pv_forest *forest = PV_NEW(arena, pv_forest, 1);
    if (!forest) return NULL;
    *forest = (pv_forest){*shape, .base = PV_NEW(arena, float, shape->labels)};
    for (uint32_t i = 0; i < shape->dense; i++) {
        pv_forest_column *added = PV_PUSH(arena, forest->columns, forest->column_count);
        if (!added) return NULL;
        *added = (pv_forest_column){PV_FOREST_NUMBER, i, 1, PV_FOREST_NONE};
    }
    for (size_t i = 0; encoding && i < encoding->column_count; i++) {
        const pv_feature_column *column = &encoding->columns[i];
        // A vector's marker does not say which of its numbers is missing.
        if (column->kind == PV_FEATURE_NUMBERS && column->count == 1 && column->has_gaps)
            forest->columns[column->first].gap = (int32_t)column->gap;
        if (column->kind != PV_FEATURE_ONE_HOT) continue;
        pv_forest_column *added = PV_PUSH(arena, forest->columns, forest->column_count);
        if (!added) return NULL;
        *added = (pv_forest_column){PV_FOREST_CATEGORY, column->first, column->count,
                                    column->has_gaps ? (int32_t)column->gap : PV_FOREST_NONE};
    }
    return arena->failed ? NULL : forest;
}

uint32_t pv_forest_add_values(pv_forest *forest, size_t count, pv_arena *arena) {
    size_t at = forest->value_count;
    for (size_t i = 0; i < count; i++) PV_PUSH(arena, forest->values, forest->value_count);
    return (uint32_t)at;
}

uint32_t pv_forest_add_words(pv_forest *forest, size_t count, pv_arena *arena) {
    size_t at = forest->word_count;
    for (size_t i = 0; i < count; i++) PV_PUSH(arena, forest->words, forest->word_count);
    return (uint32_t)at;
}

pv_forest_node *pv_forest_add_tree(pv_forest *forest, size_t count, int32_t label,
                                   pv_arena *arena) {
    size_t first = forest->node_count;
    for (size_t i = 0; i < count; i++) PV_PUSH(arena, forest->nodes, forest->node_count);
    pv_forest_tree *tree = PV_PUSH(arena, forest->trees, forest->tree_count);
    if (arena->failed) return NULL;
    *tree = (pv_forest_tree){(uint32_t)first, (uint32_t)count, label};
    return forest->nodes + first;
}

uint32_t pv_forest_word_column(pv_forest *forest, uint32_t feature, uint32_t *known,
                               pv_arena *arena) {
    if (!*known && PV_PUSH(arena, forest->columns, forest->column_count)) {
        *known = (uint32_t)forest->column_count;
        forest->columns[*known - 1] =
            (pv_forest_column){PV_FOREST_SPARSE, feature, 1, PV_FOREST_NONE};
    }
    return *known - 1;
}

// Every member of each of these is 32 bits wide.
#define ARRAYS(X)                                                                                  \
    X(columns, column_count)                                                                       \
    X(trees, tree_count) X(nodes, node_count) X(words, word_count) X(values, value_count)

pv_forest *pv_forest_copy(const pv_forest *forest, pv_arena *arena) {
    pv_forest *copy = PV_NEW(arena, pv_forest, 1);
    if (!copy) return NULL;
    *copy = (pv_forest){forest->shape, .base = pv_arena_copy(arena, forest->base,
                                                             forest->shape.labels * sizeof(float))};
#define COPY(items, count)                                                                         \
    for (size_t i = 0; i < forest->count && PV_PUSH(arena, copy->items, copy->count); i++)         \
        copy->items[i] = forest->items[i];
    ARRAYS(COPY)
    return arena->failed ? NULL : copy;
}

// No score, nor any sum on the way to one, is further from 0.
static double reach(const pv_forest *forest, double factor) {
    double sum = 0;
    for (size_t k = 0; k < forest->shape.labels; k++) sum = fmax(sum, fabsf(forest->base[k]));
    for (size_t i = 0; i < forest->tree_count; i++) {
        const pv_forest_tree *tree = &forest->trees[i];
        const pv_forest_node *nodes = forest->nodes + tree->first;
        float largest = 0;
        for (const pv_forest_node *node = nodes; node < nodes + tree->count; node++)
            for (size_t k = 0; !node->left && k < pv_forest_width(forest, tree); k++)
                largest = fmaxf(largest, fabsf(forest->values[node->at + k]));
        sum += factor * largest;
    }
    return sum;
}

// What keeps the order is each label's rise over the one before, so it is those that are rounded.
static void round_rises(float *values, size_t count, double factor, double grain) {
    double before = 0, sum = 0;
    for (size_t k = 0; k < count; k++) {
        sum += rint(factor * (values[k] - before) / grain) * grain;
        before = values[k];
        values[k] = (float)sum;
    }
}

void *pv_forest_rescale(const void *weights, double scale, const double *offsets, bool ordered,
                        pv_arena *arena) {
    pv_forest *copy = pv_forest_copy(weights, arena);
    if (!copy) return NULL;
    for (size_t k = 0; k < copy->shape.labels; k++)
        copy->base[k] = (float)(scale * copy->base[k] + (offsets ? offsets[k] : 0));
    if (ordered) {
        // A float holds 2^24 grains. Half of them are left for what the rounding adds.
        double grain = fmax(PV_ORDERED_GRAIN, ldexp(1, ilogb(reach(copy, scale) + 1) + 1 - 23));
        size_t width = copy->tree_count ? pv_forest_width(copy, copy->trees) : 1;
        round_rises(copy->base, copy->shape.labels, 1, grain);
        for (size_t at = 0; at < copy->value_count; at += width)
            round_rises(copy->values + at, width, scale, grain);
    } else {
        for (size_t at = 0; at < copy->value_count; at++) copy->values[at] *= (float)scale;
    }
    return pv_forest_finish(copy, arena, &(pv_error){0}) == PV_OK ? copy : NULL;
}

static bool claim(pv_forest *forest, size_t first, size_t count, size_t column) {
    if (first + count > forest->shape.sparse) return false;
    for (size_t i = first; i < first + count; i++) {
        if (forest->column_of_sparse[i] != PV_FOREST_NONE) return false;
        forest->column_of_sparse[i] = (int32_t)column;
    }
    return true;
}

static bool map_columns(pv_forest *forest) {
    for (size_t i = 0; i < forest->shape.sparse; i++) forest->column_of_sparse[i] = PV_FOREST_NONE;
    for (size_t i = 0; i < forest->column_count; i++) {
        const pv_forest_column *column = &forest->columns[i];
        bool sound = column->kind == PV_FOREST_NUMBER
                         ? column->first < forest->shape.dense
                         : column->kind <= PV_FOREST_SPARSE && column->count < 1U << 24 &&
                               (column->kind == PV_FOREST_CATEGORY || column->count == 1) &&
                               claim(forest, column->first, column->count, i);
        if (!sound ||
            (column->gap != PV_FOREST_NONE && !claim(forest, (uint32_t)column->gap, 1, i)))
            return false;
    }
    return true;
}

// `depths` is zeros, for each of its nodes. A node that no parent has reached keeps its 0.
static bool is_tree(const pv_forest *forest, const pv_forest_tree *tree, uint16_t *depths) {
    size_t width = pv_forest_width(forest, tree);
    if (tree->label < PV_FOREST_NONE || tree->label >= (int64_t)forest->shape.labels) return false;
    depths[0] = 1;
    for (size_t i = 0; i < tree->count; i++) {
        const pv_forest_node *node = &forest->nodes[tree->first + i];
        if (!depths[i] || !(node->cover >= 0 && isfinite(node->cover) && isfinite(node->gain)))
            return false;
        if (!node->left) {
            if (node->at + width > forest->value_count) return false;
            continue;
        }
        if (node->left <= i || node->left >= tree->count - 1 || depths[node->left] ||
            depths[node->left + 1] || depths[i] > PV_FOREST_DEEPEST ||
            node->column >= forest->column_count || node->gap_goes_right > 1 ||
            isnan(node->threshold))
            return false;
        const pv_forest_column *column = &forest->columns[node->column];
        if (column->kind == PV_FOREST_CATEGORY &&
            node->at + pv_mask_words(column->count) > forest->word_count)
            return false;
        depths[node->left] = depths[node->left + 1] = depths[i] + 1;
    }
    return true;
}

pv_status pv_forest_finish(pv_forest *forest, pv_arena *arena, pv_error *err) {
    pv_arena scratch = {0};
    uint16_t *depths = PV_NEW(&scratch, uint16_t, forest->node_count);
    if (!forest->column_of_sparse)
        forest->column_of_sparse = PV_NEW(arena, int32_t, forest->shape.sparse);
    bool failed = !depths || arena->failed, sound = !failed && map_columns(forest);
    size_t next = 0; // Trees take their nodes in turn.
    for (const pv_forest_tree *tree = forest->trees;
         sound && tree != forest->trees + forest->tree_count; tree++) {
        sound = tree->first == next && tree->count && tree->count <= forest->node_count - next &&
                is_tree(forest, tree, depths + next);
        next += tree->count;
    }
    for (size_t i = 0; i < forest->value_count; i++) sound &= isfinite(forest->values[i]) != 0;
    for (size_t i = 0; sound && i < forest->shape.labels; i++) sound = isfinite(forest->base[i]);
    pv_arena_free(&scratch);
    if (failed || (sound && !pv_forest_make_lanes(forest, arena))) return pv_fail_memory(err);
    return sound ? PV_OK
                 : pv_fail(err, PV_ERROR_FORMAT, "a tree is damaged, or does not fit the features");
}

void pv_forest_encode(const void *weights, pv_buffer *out) {
    const pv_forest *forest = weights;
    pv_buffer_u32(out, VERSION);
    pv_buffer_add(out, forest->base, forest->shape.labels * sizeof(float));
#define WRITE(items, count)                                                                        \
    pv_buffer_u64(out, forest->count);                                                             \
    if (forest->count) pv_buffer_add(out, forest->items, forest->count * sizeof *forest->items);
    ARRAYS(WRITE)
}

pv_status pv_forest_decode(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                           void **weights, pv_error *err) {
    *weights = NULL;
    if (pv_cursor_u32(cursor) != VERSION)
        return pv_fail(err, PV_ERROR_FORMAT, "the trees are damaged, or from a newer release");
    pv_forest *forest = PV_NEW(arena, pv_forest, 1);
    if (!forest) return pv_fail_memory(err);
    *forest =
        (pv_forest){*shape, .base = pv_cursor_array(cursor, arena, shape->labels, sizeof(float))};
#define READ(items, count)                                                                         \
    forest->count = pv_cursor_count(cursor, sizeof *forest->items);                                \
    forest->items = pv_cursor_array(cursor, arena, forest->count, sizeof *forest->items);
    ARRAYS(READ)
    if (arena->failed) return pv_fail_memory(err);
    if (cursor->failed) return pv_fail(err, PV_ERROR_FORMAT, "the trees are cut short");
    PV_TRY(pv_forest_finish(forest, arena, err));
    *weights = forest;
    return PV_OK;
}

void pv_forest_cells(const pv_forest *forest, const pv_features *features, size_t row,
                     float *cells) {
    for (size_t i = 0; i < forest->column_count; i++) {
        const pv_forest_column *column = &forest->columns[i];
        cells[i] = column->kind == PV_FOREST_NUMBER
                       ? features->dense[row * forest->shape.dense + column->first]
                   : column->kind == PV_FOREST_CATEGORY ? NAN
                                                        : 0;
    }
    for (size_t entry = features->starts[row]; entry < features->starts[row + 1]; entry++) {
        uint32_t index = features->indexes[entry];
        int32_t i = forest->column_of_sparse[index];
        if (i == PV_FOREST_NONE) continue;
        const pv_forest_column *column = &forest->columns[i];
        cells[i] = (int32_t)index == column->gap        ? NAN
                   : column->kind == PV_FOREST_CATEGORY ? (float)(index - column->first)
                                                        : (float)pv_features_value(features, entry);
    }
}
