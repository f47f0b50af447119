// The bytes of a forest, and the walk down its trees.
#include "runtime/learn/boost/boost.h"

#include <math.h>
#include <string.h>

#include "runtime/base/mask.h"

enum { BLOCK_ROWS = 64, CACHE_LINE = 64, LEAST_NODE_BYTES = 8, MOST_STEP = 64 };

// A leaf is its own child, and nothing is above its threshold, so a walk needs no branch.
typedef struct node {
    uint32_t child, column;
    float threshold;
    uint32_t leaf;
} node;

typedef struct tree {
    node *nodes;
    size_t depth;
    float *values; // leaves by width
} tree;

typedef struct forest {
    pv_feature_shape shape;
    const pv_boost_kernels *kernels;
    size_t width;
    tree *trees;
    size_t tree_count;
    // Columns are the dense features, one that stays unread, then the sparse ones that trees use.
    uint32_t *sparse_columns; // counted from the unread one
    size_t column_count;
    const void *bytes;
    size_t size;
} forest;

static void write_float(pv_buffer *out, float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    pv_buffer_u32(out, bits);
}

static float read_float(pv_cursor *cursor) {
    uint32_t bits = pv_cursor_u32(cursor);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Nodes come before their children. Rows with more than a split's threshold go to the node after
// its child. Sparse features follow the dense ones, and count as 1 or 0. A leaf has a bit for each
// label.
void pv_voters_write_tree(pv_buffer *out, const pv_tree *grown, const pv_bins *bins,
                          const float *votes, size_t width, size_t labels, float step) {
    pv_buffer_u64(out, grown->node_count);
    write_float(out, step);
    for (const pv_tree_node *at = grown->nodes; at < grown->nodes + grown->node_count; at++) {
        pv_buffer_u32(out, at->child);
        if (at->child && at->column < bins->dense) {
            pv_buffer_u32(out, at->column);
            write_float(out, bins->edges[(size_t)at->column * PV_MOST_BINS + at->cut]);
        } else if (at->child) {
            pv_buffer_u32(out,
                          (uint32_t)bins->dense + bins->sparse_indexes[at->column - bins->dense]);
            write_float(out, 0);
        } else {
            for (size_t first = 0; first < labels; first += 32) {
                uint32_t word = 0;
                for (size_t label = first; label < labels && label < first + 32; label++)
                    word |= (uint32_t)(votes[label] > 0) << (label - first);
                pv_buffer_u32(out, word);
            }
            votes += width;
        }
    }
}

void pv_voters_encode(const void *weights, pv_buffer *out) {
    const forest *self = weights;
    pv_buffer_add(out, self->bytes, self->size);
}

static bool read_split(pv_cursor *cursor, forest *self, node *split) {
    size_t feature = pv_cursor_u32(cursor), dense = self->shape.dense;
    split->threshold = read_float(cursor);
    if (feature >= dense + self->shape.sparse || isnan(split->threshold)) return false;
    split->column = (uint32_t)feature;
    if (feature < dense) return true;
    uint32_t *column = &self->sparse_columns[feature - dense];
    if (!*column) *column = (uint32_t)(self->column_count++ - dense);
    split->column = (uint32_t)dense + *column;
    return true;
}

static void read_votes(pv_cursor *cursor, size_t labels, float step, float *values) {
    uint32_t word = 0;
    for (size_t label = 0; label < labels; label++, word >>= 1) {
        if (label % 32 == 0) word = pv_cursor_u32(cursor);
        values[label] = word & 1 ? 2 * step : -2 * step;
    }
}

// Until a node is read, its `leaf` holds its depth, which is 0 if it has no parent yet.
static bool adopt(tree *plant, size_t count, size_t at, uint32_t child) {
    uint32_t depth = plant->nodes[at].leaf + 1;
    if (child <= at || child >= count - 1 || depth > PV_MOST_TREE_DEPTH) return false;
    if (plant->nodes[child].leaf || plant->nodes[child + 1].leaf) return false;
    plant->nodes[child].leaf = plant->nodes[child + 1].leaf = depth;
    plant->nodes[at].child = child;
    if (depth > plant->depth) plant->depth = depth;
    return true;
}

static bool read_tree(pv_cursor *cursor, forest *self, size_t count, pv_arena *arena) {
    float step = read_float(cursor);
    size_t most_leaves = (count + 1) / 2, leaves = 0;
    size_t leaf_bytes = sizeof(uint32_t) * pv_mask_words(self->shape.labels);
    if (!(step > 0 && step <= MOST_STEP) || most_leaves * leaf_bytes > cursor->left) return false;
    tree *plant = PV_PUSH(arena, self->trees, self->tree_count);
    if (!plant) return false;
    plant->nodes = PV_NEW(arena, node, count);
    plant->values = pv_arena_alloc(arena, most_leaves, self->width * sizeof(float));
    if (!plant->nodes || !plant->values) return false;
    for (size_t at = 0; at < count; at++) {
        if (at > 0 && !plant->nodes[at].leaf) return false;
        uint32_t child = pv_cursor_u32(cursor);
        if (child) {
            if (!adopt(plant, count, at, child) || !read_split(cursor, self, &plant->nodes[at]))
                return false;
            continue;
        }
        if (leaves == most_leaves) return false;
        read_votes(cursor, self->shape.labels, step, plant->values + leaves * self->width);
        plant->nodes[at] = (node){(uint32_t)at, 0, INFINITY, (uint32_t)leaves++};
    }
    return !cursor->failed;
}

pv_status pv_voters_decode(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                           void **weights, pv_error *err) {
    *weights = NULL;
    const char *start = cursor->at;
    if (pv_cursor_u32(cursor) != PV_VOTERS_VERSION)
        return pv_fail(err, PV_ERROR_FORMAT, "the trees are damaged, or from a newer release");
    forest *self = PV_NEW(arena, forest, 1);
    if (!self) return pv_fail_memory(err);
    self->shape = *shape;
    self->kernels = pv_boost_kernels_for(pv_cpu_best(), shape->labels);
    self->width = pv_boost_width(self->kernels, shape->labels);
    self->sparse_columns = PV_NEW(arena, uint32_t, shape->sparse);
    self->column_count = shape->dense + 1;
    bool sound = !arena->failed;
    for (size_t count; sound && (count = pv_cursor_count(cursor, LEAST_NODE_BYTES));)
        sound = read_tree(cursor, self, count, arena);
    if (arena->failed) return pv_fail_memory(err);
    if (!sound || cursor->failed)
        return pv_fail(err, PV_ERROR_FORMAT, "a tree is damaged, or does not fit the features");
    self->size = (size_t)(cursor->at - start);
    self->bytes = pv_arena_copy(arena, start, self->size);
    if (!self->bytes) return pv_fail_memory(err);
    *weights = self;
    return PV_OK;
}

static size_t block_rows(size_t rows) {
    return rows < BLOCK_ROWS ? rows : BLOCK_ROWS;
}

size_t pv_voters_scratch_size(const void *weights, size_t rows) {
    const forest *self = weights;
    return block_rows(rows) * (self->width + self->column_count) * sizeof(float) + CACHE_LINE;
}

static void fill_columns(const forest *self, const pv_features *features, size_t row,
                         float *columns) {
    size_t dense = self->shape.dense;
    if (dense) memcpy(columns, features->dense + row * dense, dense * sizeof(float));
    memset(columns + dense, 0, (self->column_count - dense) * sizeof(float));
    for (size_t entry = features->starts[row]; entry < features->starts[row + 1]; entry++)
        if (pv_features_value(features, entry) > 0)
            columns[dense + self->sparse_columns[features->indexes[entry]]] = 1;
}

// The rows go down side by side, so that the CPU overlaps their loads.
static void find_leaves(const tree *plant, const float *columns, size_t column_count, size_t rows,
                        uint32_t *places) {
    const node *nodes = plant->nodes, root = nodes[0];
    for (size_t row = 0; row < rows; row++)
        places[row] = root.child + (columns[row * column_count + root.column] > root.threshold);
    for (size_t level = 1; level < plant->depth; level++) {
        for (size_t row = 0; row < rows; row++) {
            const node *at = &nodes[places[row]];
            places[row] = at->child + (columns[row * column_count + at->column] > at->threshold);
        }
    }
    for (size_t row = 0; row < rows; row++) places[row] = nodes[places[row]].leaf;
}

void pv_voters_score(const void *weights, const pv_features *features, const uint32_t *masks,
                     void *scratch, float *scores) {
    (void)masks; // The walk is most of the work, and is the same for all labels.
    const forest *self = weights;
    size_t labels = self->shape.labels;
    float *sums = (float *)((char *)scratch + (-(uintptr_t)scratch) % CACHE_LINE);
    float *columns = sums + block_rows(features->rows) * self->width;
    uint32_t leaves[BLOCK_ROWS];
    for (size_t first = 0; first < features->rows; first += BLOCK_ROWS) {
        size_t rows = block_rows(features->rows - first);
        for (size_t row = 0; row < rows; row++)
            fill_columns(self, features, first + row, columns + row * self->column_count);
        memset(sums, 0, rows * self->width * sizeof(float));
        for (size_t at = 0; at < self->tree_count; at++) {
            find_leaves(&self->trees[at], columns, self->column_count, rows, leaves);
            self->kernels->add_picked(sums, self->trees[at].values, leaves, rows, self->width);
        }
        for (size_t row = 0; row < rows; row++)
            memcpy(scores + (first + row) * labels, sums + row * self->width,
                   labels * sizeof(float));
    }
}
