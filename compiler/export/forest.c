// A forest as bit masks, so that a row takes no branch that depends on its path (after QuickScorer:
// Lucchese and others, 2015).
//
// Each leaf of the forest is a bit. A cell's *rank* says which way it goes at every split on it,
// and so which leaves it leaves open. After all the cells, one leaf of each tree is left. The
// leaves go in blocks, each with a mask for each rank of each cell that its trees read.
//
// Thresholds are carried back through the features' scaling, so they apply to the cells as they
// are.
#include <stdlib.h>

#include "compiler/export/exporter.h"
#include "runtime/base/memory.h"

enum { MOST_LEVELS = 32, BLOCK_WORDS = 4, BLOCK_LEAVES = 64 * BLOCK_WORDS };

typedef struct leaf_bits {
    uint64_t words[BLOCK_WORDS];
} leaf_bits;

// A cell's rank is 0 if it is NaN, and else one more than the thresholds that it is above.
typedef struct ranked_cell {
    double *thresholds;
    size_t count;
    bool is_read;
    size_t place; // among those that are
} ranked_cell;

// What a feature is made from.
typedef struct origin {
    size_t cell;
    const pv_feature_column *column;
    size_t item; // its number or its value; for the gap's marker, `count`
} origin;

typedef struct split {
    const pv_forest_node *node;
    origin from;
    double threshold;          // on the cell, if it is a number
    size_t first, middle, end; // the bits of its leaves, on the left and on the right
} split;

typedef struct arranger {
    pv_exporter *exporter;
    const pv_forest *forest;
    pv_arena *arena;
    origin *origins; // by feature, the dense ones first
    ranked_cell *cells;
    split *splits;
    size_t split_count;
    bool by_label, whole; // whether its trees add to different labels; or each to all
    size_t leaves;
    uint32_t *labels; // by leaf
    float *values;
    size_t label_count, value_count;
} arranger;

static void find_origins(arranger *self) {
    const pv_exporter *exporter = self->exporter;
    const pv_encoding *encoding = exporter->encoding;
    for (size_t i = 0; i < encoding->column_count; i++) {
        const pv_feature_column *column = &encoding->columns[i];
        bool is_dense = column->kind == PV_FEATURE_NUMBERS;
        origin *own = self->origins + (is_dense ? 0 : encoding->shape.dense) + column->first;
        for (size_t item = 0; item < column->count; item++)
            own[item] = (origin){exporter->column_cells[i] + (is_dense ? item : 0), column, item};
        if (column->has_gaps)
            self->origins[encoding->shape.dense + column->gap] =
                (origin){exporter->gap_cells[i], column, column->count};
    }
}

// The doubles, numbered in their order.
static double double_at(int64_t place) {
    uint64_t bits = place < 0 ? (uint64_t)-place | UINT64_C(1) << 63 : (uint64_t)place;
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

// The greatest number whose feature is not above the threshold.
static double threshold_on_cell(const pv_encoding *encoding, origin from, float threshold) {
    int64_t high = INT64_C(0x7ff0000000000000), low = -high; // the infinities
    while (low + 1 < high) {
        int64_t middle = low + (int64_t)(((uint64_t)high - (uint64_t)low) / 2);
        if (pv_encoding_number(encoding, from.column, from.item, double_at(middle)) > threshold)
            high = middle;
        else
            low = middle;
    }
    return double_at(low);
}

static void add_threshold(arranger *self, size_t cell, double threshold) {
    ranked_cell *own = &self->cells[cell];
    if (PV_PUSH(self->arena, own->thresholds, own->count))
        own->thresholds[own->count - 1] = threshold;
}

// `values` is NULL for a bit that only fills a gap.
static void add_leaf(arranger *self, const pv_forest_tree *tree, const float *values) {
    size_t width = self->whole ? self->forest->shape.labels : 1;
    for (size_t k = 0; k < width && PV_PUSH(self->arena, self->values, self->value_count); k++) {
        bool own = tree->label == PV_FOREST_NONE || !self->whole || (size_t)tree->label == k;
        if (values && own)
            self->values[self->value_count - 1] = values[tree->label == PV_FOREST_NONE ? k : 0];
    }
    if (PV_PUSH(self->arena, self->labels, self->label_count) && !self->whole)
        self->labels[self->label_count - 1] = (uint32_t)tree->label;
    self->leaves++;
}

static void add_node(arranger *self, const pv_forest_tree *tree, size_t at) {
    const pv_forest *forest = self->forest;
    const pv_forest_node *node = &forest->nodes[tree->first + at];
    if (!node->left) {
        add_leaf(self, tree, forest->values + node->at);
        return;
    }
    const pv_forest_column *column = &forest->columns[node->column];
    bool is_number = column->kind == PV_FOREST_NUMBER;
    // A category with no values has only its gap.
    size_t feature = !column->count ? (size_t)column->gap : column->first;
    split own = {node, self->origins[(is_number ? 0 : forest->shape.dense) + feature],
                 .first = self->leaves};
    if (is_number) {
        own.threshold = threshold_on_cell(self->exporter->encoding, own.from, node->threshold);
        add_threshold(self, own.from.cell, own.threshold);
    }
    ranked_cell *cell = &self->cells[own.from.cell];
    for (size_t value = 0; !cell->is_read && own.from.column->kind == PV_FEATURE_ONE_HOT &&
                           value < own.from.column->count;
         value++)
        add_threshold(self, own.from.cell, (double)value);
    cell->is_read = true;
    add_node(self, tree, node->left);
    own.middle = self->leaves;
    add_node(self, tree, node->left + 1);
    own.end = self->leaves;
    if (PV_PUSH(self->arena, self->splits, self->split_count))
        self->splits[self->split_count - 1] = own;
}

static bool goes_right(const arranger *self, const split *own, size_t rank) {
    const pv_forest_node *node = own->node;
    const pv_forest_column *column = &self->forest->columns[node->column];
    const ranked_cell *cell = &self->cells[own->from.cell];
    bool missing = rank == 0;
    size_t above = rank - 1; // For a category, that is its position.
    if (column->kind == PV_FOREST_SPARSE) {
        bool present =
            own->from.item == own->from.column->count ? missing : above == own->from.item;
        return (float)present > node->threshold;
    }
    if (column->kind == PV_FOREST_CATEGORY)
        return above < column->count ? pv_mask_has(self->forest->words + node->at, above)
                                     : node->gap_goes_right;
    if (!missing) return above && cell->thresholds[above - 1] >= own->threshold;
    if (column->gap != PV_FOREST_NONE) return node->gap_goes_right;
    return pv_encoding_number(self->exporter->encoding, own->from.column, own->from.item, NAN) >
           node->threshold;
}

// The bits from `first` up to `end` that lie in the block.
static leaf_bits bits_between(size_t block, size_t first, size_t end) {
    leaf_bits bits = {{0}};
    size_t start = block * BLOCK_LEAVES;
    for (size_t bit = first > start ? first - start : 0; start + bit < end && bit < BLOCK_LEAVES;
         bit++)
        bits.words[bit / 64] |= UINT64_C(1) << bit % 64;
    return bits;
}

// The output's arrays. The cells that splits read have places, and a use is one of them in one
// block.
typedef struct tables {
    uint32_t *cells, *firsts, *use_ends, *map_firsts; // by place; `firsts` is in the thresholds
    double *thresholds;
    leaf_bits *starts;    // by block: the bits that are leaves
    uint32_t *use_blocks; // by use
    uint32_t *maps;       // for each place, ranks by uses: the number of a mask
    size_t places, threshold_count, uses, map_count;
    size_t searched[MOST_LEVELS]; // by level: how many cells, from the first, have that one
    pv_names masks;
} tables;

static void sort_thresholds(ranked_cell *cell) {
    if (!cell->count) return;
    qsort(cell->thresholds, cell->count, sizeof(double), pv_compare_doubles);
    size_t distinct = 1;
    for (size_t at = 1; at < cell->count; at++)
        if (cell->thresholds[at] != cell->thresholds[distinct - 1])
            cell->thresholds[distinct++] = cell->thresholds[at];
    cell->count = distinct;
}

// The cells' binary searches go side by side, a level at a time, since each step of one waits for
// the step before. So the deepest come first, and each is padded to fill its levels.
static void rank_cells(arranger *self, tables *out) {
    for (size_t i = 0; i < self->exporter->cell_count; i++) sort_thresholds(&self->cells[i]);
    for (size_t levels = MOST_LEVELS; levels--;) {
        out->searched[levels] = out->places;
        size_t room = ((size_t)1 << levels) - 1;
        for (size_t i = 0; i < self->exporter->cell_count; i++) {
            ranked_cell *cell = &self->cells[i];
            if (!cell->is_read || cell->count > room || (room && cell->count <= room / 2)) continue;
            cell->place = out->places++;
            out->cells[cell->place] = (uint32_t)i;
            out->firsts[cell->place] = (uint32_t)out->threshold_count;
            for (size_t at = 0; at < room; at++)
                out->thresholds[out->threshold_count++] =
                    at < cell->count ? cell->thresholds[at] : INFINITY;
        }
    }
}

// One split in one block.
typedef struct visit {
    size_t place, block;
    const split *split;
} visit;

static int compare_visits(const void *left, const void *right) {
    const visit *a = left, *b = right;
    if (a->place != b->place) return a->place < b->place ? -1 : 1;
    return (a->block > b->block) - (a->block < b->block);
}

static void close_leaves(const arranger *self, const visit *at, size_t ranks, leaf_bits *open) {
    const split *own = at->split;
    leaf_bits left = bits_between(at->block, own->first, own->middle);
    leaf_bits right = bits_between(at->block, own->middle, own->end);
    for (size_t rank = 0; rank < ranks; rank++) {
        const leaf_bits *closed = goes_right(self, own, rank) ? &left : &right;
        for (size_t word = 0; word < BLOCK_WORDS; word++)
            open[rank].words[word] &= ~closed->words[word];
    }
}

// The visits are all those of one cell. A rank's masks are listed together, as a row reads them.
static void map_cell(arranger *self, const visit *at, const visit *end, tables *out) {
    size_t place = at->place, ranks = self->cells[out->cells[place]].count + 2, uses = 1;
    for (const visit *next = at + 1; next < end; next++) uses += next->block != next[-1].block;
    size_t first = out->map_count;
    for (size_t i = 0; i < ranks * uses; i++) PV_PUSH(self->arena, out->maps, out->map_count);
    leaf_bits *open = PV_NEW(self->arena, leaf_bits, ranks);
    for (size_t use = 0; use < uses && !self->arena->failed; use++) {
        size_t block = at->block;
        out->use_blocks[out->uses++] = (uint32_t)block;
        for (size_t rank = 0; rank < ranks; rank++) open[rank] = out->starts[block];
        for (; at < end && at->block == block; at++) close_leaves(self, at, ranks, open);
        for (size_t rank = 0; rank < ranks; rank++) {
            int32_t number = pv_names_add(&out->masks, &open[rank], sizeof *open);
            self->arena->failed |= number < 0;
            out->maps[first + rank * uses + use] = (uint32_t)number;
        }
    }
    out->map_firsts[place] = (uint32_t)first;
    out->use_ends[place] = (uint32_t)out->uses;
}

static void make_masks(arranger *self, tables *out) {
    visit *visits = NULL;
    size_t count = 0;
    for (size_t i = 0; i < self->split_count; i++) {
        const split *own = &self->splits[i];
        for (size_t block = own->first / BLOCK_LEAVES; block * BLOCK_LEAVES < own->end; block++)
            if (PV_PUSH(self->arena, visits, count))
                visits[count - 1] = (visit){self->cells[own->from.cell].place, block, own};
    }
    out->use_blocks = PV_NEW(self->arena, uint32_t, count);
    if (count) qsort(visits, count, sizeof *visits, compare_visits);
    for (size_t at = 0, end = 0; at < count && !self->arena->failed; at = end) {
        while (end < count && visits[end].place == visits[at].place) end++;
        map_cell(self, visits + at, visits + end, out);
    }
}

// Small trees start at a multiple of their size, so that each word holds as many of them, and the
// loop over its bits is foreseen. Where leaves have many values, that is not worth the room.
static size_t alignment_of(const arranger *self, const pv_forest_tree *tree) {
    size_t alignment = 1;
    while (!self->whole && alignment < 64 && 2 * alignment <= tree->count) alignment *= 2;
    return alignment;
}

static size_t arrange(arranger *self, tables *out) {
    const pv_forest *forest = self->forest;
    size_t *firsts = PV_NEW(self->arena, size_t, forest->tree_count);
    if (self->arena->failed) return 0;
    find_origins(self);
    for (size_t i = 0; i < forest->tree_count; i++) {
        self->whole |= forest->trees[i].label == PV_FOREST_NONE;
        self->by_label |= forest->trees[i].label != forest->trees->label;
    }
    for (size_t i = 0; i < forest->tree_count && !self->arena->failed; i++) {
        const pv_forest_tree *tree = &forest->trees[i];
        while (self->leaves % alignment_of(self, tree)) add_leaf(self, tree, NULL);
        firsts[i] = self->leaves;
        add_node(self, tree, 0);
    }
    size_t blocks = (self->leaves + BLOCK_LEAVES - 1) / BLOCK_LEAVES,
           cells = self->exporter->cell_count, thresholds = 0;
    for (size_t i = 0; i < cells; i++) thresholds += 2 * self->cells[i].count;
    *out = (tables){.cells = PV_NEW(self->arena, uint32_t, cells),
                    .firsts = PV_NEW(self->arena, uint32_t, cells),
                    .use_ends = PV_NEW(self->arena, uint32_t, cells),
                    .map_firsts = PV_NEW(self->arena, uint32_t, cells),
                    .thresholds = PV_NEW(self->arena, double, thresholds),
                    .starts = PV_NEW(self->arena, leaf_bits, blocks)};
    if (self->arena->failed) return 0;
    for (size_t i = 0; i < forest->tree_count; i++)
        for (size_t bit = firsts[i]; bit <= firsts[i] + forest->trees[i].count / 2; bit++)
            out->starts[bit / BLOCK_LEAVES].words[bit % BLOCK_LEAVES / 64] |= UINT64_C(1)
                                                                              << bit % 64;
    rank_cells(self, out);
    make_masks(self, out);
    return blocks;
}

static void write_ranks(pv_exporter *exporter, const tables *made) {
    const char *cells = pv_export_array(exporter, "cells", PV_C_INDEX, made->cells, made->places);
    pv_export_line(exporter, "uint32_t ranks[%zu] = {0};", made->places);
    if (made->threshold_count) {
        const char *firsts =
            pv_export_array(exporter, "firsts", PV_C_INDEX, made->firsts, made->searched[0]);
        const char *thresholds = pv_export_array(exporter, "thresholds", PV_C_DOUBLE,
                                                 made->thresholds, made->threshold_count);
        for (size_t level = MOST_LEVELS; level--;) {
            if (!made->searched[level]) continue;
            pv_export_line(exporter, "for (size_t i = 0; i < %zu; i++) {", made->searched[level]);
            pv_export_line(
                exporter,
                "ranks[i] += (uint32_t)(%s[(size_t)%s[i] + ranks[i] + %zu] < x[%s[i]]) << %zu;",
                thresholds, firsts, ((size_t)1 << level) - 1, cells, level);
            pv_export_line(exporter, "}");
        }
    }
    pv_export_line(exporter, "for (size_t i = 0; i < %zu; i++) ranks[i] += !isnan(x[%s[i]]);",
                   made->places, cells);
}

static void write_masking(pv_exporter *exporter, const tables *made) {
    leaf_bits *all = PV_NEW(&exporter->arena, leaf_bits, made->masks.count);
    for (size_t i = 0; all && i < made->masks.count; i++)
        memcpy(&all[i], made->masks.items[i].data, sizeof *all);
    const char *ends =
        pv_export_array(exporter, "use_ends", PV_C_INDEX, made->use_ends, made->places);
    const char *blocks =
        pv_export_array(exporter, "use_blocks", PV_C_INDEX, made->use_blocks, made->uses);
    const char *firsts =
        pv_export_array(exporter, "map_firsts", PV_C_INDEX, made->map_firsts, made->places);
    const char *maps = pv_export_array(exporter, "maps", PV_C_INDEX, made->maps, made->map_count);
    const char *masks =
        pv_export_array(exporter, "masks", PV_C_BITS, all, BLOCK_WORDS * made->masks.count);
    pv_export_line(exporter, "for (size_t i = 0, use = 0; i < %zu; i++) {", made->places);
    pv_export_line(exporter,
                   "for (size_t at = %s[i] + ranks[i] * (%s[i] - use); use < %s[i]; use++, at++) {",
                   firsts, ends, ends);
    pv_export_line(exporter, "const uint64_t *mask = %s + %d * (size_t)%s[at];", masks, BLOCK_WORDS,
                   maps);
    pv_export_line(exporter, "uint64_t *block = open + %d * (size_t)%s[use];", BLOCK_WORDS, blocks);
    pv_export_line(exporter, "for (int word = 0; word < %d; word++) block[word] &= mask[word];",
                   BLOCK_WORDS);
    pv_export_line(exporter, "}");
    pv_export_line(exporter, "}");
}

static void write_leaves(const arranger *self, const tables *made, size_t words,
                         const char *scores) {
    pv_exporter *exporter = self->exporter;
    size_t labels = self->forest->shape.labels;
    pv_export_line(exporter, "uint64_t open[%zu];", words);
    pv_export_line(exporter, "for (size_t word = 0; word < %zu; word++) open[word] = %s[word];",
                   words, pv_export_array(exporter, "leaves", PV_C_BITS, made->starts, words));
    if (made->places) {
        write_ranks(exporter, made);
        write_masking(exporter, made);
    }
    const char *values =
        pv_export_array(exporter, "values", PV_C_FLOAT, self->values, self->value_count);
    pv_export_line(exporter, "for (size_t word = 0; word < %zu; word++) {", words);
    pv_export_line(exporter, "for (uint64_t bits = open[word]; bits; bits &= bits - 1) {");
    pv_export_line(exporter, "const size_t leaf = 64 * word + pv_lowest_bit(bits);");
    if (self->whole)
        pv_export_line(exporter, "for (size_t k = 0; k < %zu; k++) %s[k] += %s[leaf * %zu + k];",
                       labels, scores, values, labels);
    else if (self->by_label)
        pv_export_line(exporter, "%s[%s[leaf]] += %s[leaf];", scores,
                       pv_export_array(exporter, "labels", PV_C_INDEX, self->labels, self->leaves),
                       values);
    else
        pv_export_line(exporter, "%s[%d] += %s[leaf];", scores, self->forest->trees->label, values);
    pv_export_line(exporter, "}");
    pv_export_line(exporter, "}");
}

void pv_export_forest(pv_exporter *self, const pv_forest *forest, const char *scores) {
    pv_arena *arena = &self->arena;
    arranger own = {self, forest, arena,
                    PV_NEW(arena, origin, forest->shape.dense + forest->shape.sparse),
                    .cells = PV_NEW(arena, ranked_cell, self->cell_count)};
    tables made = {0};
    size_t blocks = arrange(&own, &made);
    if (!arena->failed) {
        pv_export_line(
            self, "for (size_t k = 0; k < %zu; k++) %s[k] = %s[k];", forest->shape.labels, scores,
            pv_export_array(self, "base", PV_C_FLOAT, forest->base, forest->shape.labels));
        pv_export_line(self, "{");
        if (blocks) write_leaves(&own, &made, blocks * BLOCK_WORDS, scores);
        pv_export_line(self, "}");
    }
    pv_names_free(&made.masks);
}
