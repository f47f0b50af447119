// The bytes of boost's weights: a version, and then a forest.
//
// Version 1 had a layout of its own. Each tree is its count of nodes, its step, and its nodes, each
// before its children; a count of 0 ends the trees. A split is its first child, its feature and its
// threshold, and sparse features follow the dense ones. A leaf is 0, and a bit for each label's
// vote.
#include "runtime/learn/boost/boost.h"

#include <string.h>

enum { VERSION = 2, LEAST_NODE_BYTES = 8, MOST_STEP = 64 };

static float read_float(pv_cursor *cursor) {
    uint32_t bits = pv_cursor_u32(cursor);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// `columns` has the forest's column for each sparse feature, plus 1.
static bool read_tree(pv_cursor *cursor, size_t count, pv_forest *forest, uint32_t *columns,
                      pv_arena *arena) {
    const pv_feature_shape *shape = &forest->shape;
    float step = read_float(cursor);
    if (!(step > 0 && step <= MOST_STEP)) return false;
    pv_forest_node *nodes = pv_forest_add_tree(forest, count, PV_FOREST_NONE, arena);
    for (size_t i = 0; i < count && !arena->failed && !cursor->failed; i++) {
        if ((nodes[i].left = pv_cursor_u32(cursor))) {
            uint32_t feature = pv_cursor_u32(cursor), sparse = feature - (uint32_t)shape->dense;
            if (feature >= shape->dense + shape->sparse) return false;
            nodes[i].column = feature < shape->dense
                                  ? feature
                                  : pv_forest_word_column(forest, sparse, &columns[sparse], arena);
            nodes[i].threshold = read_float(cursor);
            continue;
        }
        nodes[i].at = pv_forest_add_values(forest, shape->labels, arena);
        for (uint32_t label = 0, votes = 0; label < shape->labels && !arena->failed; label++) {
            if (label % 32 == 0) votes = pv_cursor_u32(cursor);
            forest->values[nodes[i].at + label] = votes >> label % 32 & 1 ? 2 * step : -2 * step;
        }
    }
    return !arena->failed && !cursor->failed;
}

void pv_boost_encode(const void *weights, pv_buffer *out) {
    pv_buffer_u32(out, VERSION);
    pv_forest_encode(weights, out);
}

pv_status pv_boost_decode(pv_cursor *cursor, const pv_feature_shape *shape, pv_arena *arena,
                          void **weights, pv_error *err) {
    *weights = NULL;
    uint32_t version = pv_cursor_u32(cursor);
    if (version == VERSION) return pv_forest_decode(cursor, shape, arena, weights, err);
    if (version != 1)
        return pv_fail(err, PV_ERROR_FORMAT, "the trees are damaged, or from a newer release");
    pv_forest *forest = pv_forest_new(shape, NULL, arena);
    uint32_t *columns = PV_NEW(arena, uint32_t, shape->sparse);
    bool sound = !arena->failed;
    for (size_t count; sound && (count = pv_cursor_count(cursor, LEAST_NODE_BYTES));)
        sound = read_tree(cursor, count, forest, columns, arena);
    if (arena->failed) return pv_fail_memory(err);
    if (!sound || cursor->failed)
        return pv_fail(err, PV_ERROR_FORMAT, "a tree is damaged, or does not fit the features");
    PV_TRY(pv_forest_finish(forest, arena, err));
    *weights = forest;
    return PV_OK;
}
