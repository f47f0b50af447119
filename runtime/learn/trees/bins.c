// Cuts numbers at their quantiles, and picks the commonest categories and words.
#include "runtime/learn/trees/bins.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/order.h"
#include "runtime/base/random.h"

// The budget is for slots times labels. Wide data gets fewer bins, and text fewer words.
enum { SAMPLE = 1 << 16, TILE = 512, BUDGET = 1 << 19, FEWEST_BINS = 32, FEWEST_WORDS = 2048 };

typedef struct binning {
    pv_binned *bins;
    const pv_examples *examples, *validation;
    const pv_forest *forest;
    size_t most_bins, sample;
    uint32_t *keys; // for each worker, twice the sample
    float *cells;   // for each worker, a row's
} binning;

// Floats as whole numbers in the same order.
static uint32_t key_of(float number) {
    uint32_t bits;
    number += 0.0F; // -0 becomes 0
    memcpy(&bits, &number, sizeof bits);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

static float number_of(uint32_t key) {
    uint32_t bits = key >> 31 ? key & INT32_MAX : ~key;
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static void radix_sort(uint32_t *keys, uint32_t *spare, size_t count) {
    for (int shift = 0; shift < 32; shift += 8) {
        uint32_t places[257] = {0}, *from = shift & 8 ? spare : keys,
                 *to = shift & 8 ? keys : spare;
        for (size_t i = 0; i < count; i++) places[(from[i] >> shift & 255) + 1]++;
        for (size_t digit = 1; digit < 256; digit++) places[digit] += places[digit - 1];
        for (size_t i = 0; i < count; i++) to[places[from[i] >> shift & 255]++] = from[i];
    }
}

// Closes a bin once it has `size` keys. A value that fills a bin has it alone. False if that takes
// too many bins.
static bool cut(const binning *self, const uint32_t *keys, size_t size, pv_binned_column *column) {
    column->count = 2;
    for (size_t i = 1, first = 0; i < self->sample; i++) {
        if (keys[i] == keys[i - 1]) continue;
        bool fills = i + size <= self->sample && keys[i + size - 1] == keys[i];
        if (i - first < size && !fills) continue;
        if (column->count == self->most_bins) return false;
        float below = number_of(keys[i - 1]), above = number_of(keys[i]);
        float middle = below + (above - below) / 2;
        column->edges[column->count++ - 2] = middle < above ? middle : below;
        first = i;
    }
    return true;
}

static void find_edges(void *context, size_t index, size_t worker) {
    const binning *self = context;
    const pv_features *features = &self->examples->features;
    pv_binned_column *column = &self->bins->columns[index];
    uint32_t *keys = self->keys + worker * 2 * self->sample;
    pv_random random = {0};
    for (size_t i = 0; i < self->sample; i++) {
        size_t first = i * features->rows / self->sample;
        size_t span = (i + 1) * features->rows / self->sample - first;
        size_t row = first + pv_random_below(&random, (uint32_t)span);
        keys[i] = key_of(features->dense[row * self->examples->shape.dense + index]);
    }
    radix_sort(keys, keys + self->sample, self->sample);
    for (size_t size = 1; !cut(self, keys, size, column);) size += size / 8 + 1;
    for (size_t i = column->count - 2; i < PV_COLUMN_BINS; i++) column->edges[i] = INFINITY;
}

static int descending(const void *left, const void *right) {
    return -pv_compare_u64(left, right);
}

// Lists up to `most` of the places whose tally is above 1, the commonest first.
static size_t commonest(const uint32_t *tallies, size_t count, size_t most, uint64_t *listed) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (tallies[i] > 1) listed[found++] = (uint64_t)tallies[i] << 32 | i;
    qsort(listed, found, sizeof *listed, descending);
    for (size_t i = 0; i < found; i++) listed[i] &= UINT32_MAX;
    return found < most ? found : most;
}

static void bin_codes(pv_binned_column *column, const uint32_t *tallies, size_t codes,
                      uint64_t *listed) {
    size_t kept = codes < PV_COLUMN_BINS ? codes : PV_COLUMN_BINS - 1;
    if (column->direction) {
        for (size_t i = 0; i < codes; i++) column->bin_of_code[i] = (uint8_t)(i * kept / codes);
    } else {
        kept = commonest(tallies, codes, kept, listed);
        memset(column->bin_of_code, (int)kept, codes);
        for (size_t i = 0; i < kept; i++) column->bin_of_code[listed[i]] = (uint8_t)i;
    }
    column->count = (uint32_t)kept + 1;
}

static const pv_features *features_of(const binning *self, size_t *row) {
    if (*row < self->examples->features.rows) return &self->examples->features;
    *row -= self->examples->features.rows;
    return &self->validation->features;
}

static size_t bin_of(const pv_binned_column *column, float cell) {
    if (isnan(cell)) return column->count - 1;
    if (column->bin_of_code) return column->bin_of_code[(size_t)cell];
    size_t bin = 0;
    _Pragma("GCC unroll 8") for (size_t step = PV_COLUMN_BINS / 2; step; step /= 2) bin +=
        step & -(size_t)(cell > column->edges[bin + step - 1]);
    return bin;
}

static void bin_tile(void *context, size_t tile, size_t worker) {
    const binning *self = context;
    const pv_binned bins = *self->bins;
    float *cells = self->cells + worker * (bins.width + TILE);
    size_t first = tile * TILE, end = first + TILE < bins.rows ? first + TILE : bins.rows;
    for (size_t row = first; row < end; row++) {
        size_t own = row;
        const pv_features *features = features_of(self, &own);
        pv_forest_cells(self->forest, features, own, cells);
        for (size_t i = 0; i < bins.width; i++)
            bins.by_row[row * bins.width + i] = (uint8_t)bin_of(&bins.columns[i], cells[i]);
    }
    for (size_t i = 0; i < bins.width; i++)
        for (size_t row = first; row < end; row++)
            bins.by_column[i * bins.rows + row] = bins.by_row[row * bins.width + i];
}

// It spoils the tallies.
static void list_words(const binning *self, uint32_t *tallies, uint64_t *listed, pv_arena *arena) {
    pv_binned *bins = self->bins;
    const pv_feature_shape *shape = &self->examples->shape;
    for (size_t i = 0; i < shape->sparse; i++)
        if (self->forest->column_of_sparse[i] != PV_FOREST_NONE) tallies[i] = 0;
    bins->word_count =
        commonest(tallies, shape->sparse, FEWEST_WORDS + BUDGET / 8 / shape->labels, listed);
    if (!bins->word_count) return;
    size_t most = self->examples->features.starts[self->examples->features.rows];
    if (self->validation)
        most += self->validation->features.starts[self->validation->features.rows];
    bins->words = PV_NEW(arena, uint32_t, bins->word_count);
    bins->starts = PV_NEW(arena, size_t, bins->rows + 1);
    bins->entries = PV_NEW(arena, uint32_t, most);
    if (arena->failed) return;
    uint32_t *slots = memset(tallies, 0xff, shape->sparse * sizeof *tallies);
    for (size_t i = 0; i < bins->word_count; i++) {
        bins->words[i] = (uint32_t)listed[i];
        slots[listed[i]] = (uint32_t)bins->slots++;
    }
    for (size_t row = 0, count = 0; row < bins->rows; bins->starts[++row] = count) {
        size_t own = row;
        const pv_features *features = features_of(self, &own);
        for (size_t at = features->starts[own]; at < features->starts[own + 1]; at++) {
            uint32_t slot = slots[features->indexes[at]];
            if (slot != UINT32_MAX && pv_features_value(features, at) > 0)
                bins->entries[count++] = slot;
        }
    }
}

// The forest has the dense features as its first columns, and then the categories in their order.
static void direct(pv_binned *bins, const pv_fit_options *options, size_t dense) {
    for (size_t i = 0, category = dense; i < options->encoding->column_count; i++) {
        const pv_feature_column *column = &options->encoding->columns[i];
        size_t at = column->kind == PV_FEATURE_ONE_HOT ? category++ : column->first;
        if (!options->directions[i]) continue;
        bins->columns[at].direction = options->directions[i] > 0 ? 1 : -1;
        bins->ordered = true;
    }
}

static bool fill(binning *self, const pv_fit_options *options, pv_pool *pool, pv_arena *scratch,
                 pv_arena *arena) {
    pv_binned *bins = self->bins;
    const pv_feature_shape *shape = &self->examples->shape;
    const pv_features *features = &self->examples->features;
    size_t width = bins->width = self->forest->column_count;
    size_t most = BUDGET / shape->labels / (width + 1);
    self->most_bins = most > PV_COLUMN_BINS ? PV_COLUMN_BINS
                      : most < FEWEST_BINS  ? FEWEST_BINS
                                            : most;
    self->sample = features->rows < SAMPLE ? features->rows : SAMPLE;
    self->keys = PV_NEW(scratch, uint32_t, pv_pool_size(pool) * 2 * self->sample);
    self->cells = PV_NEW(scratch, float, pv_pool_size(pool) * (width + TILE));
    uint32_t *tallies = PV_NEW(scratch, uint32_t, shape->sparse);
    uint64_t *listed = PV_NEW(scratch, uint64_t, shape->sparse);
    bins->rows = features->rows + (self->validation ? self->validation->features.rows : 0);
    bins->columns = PV_NEW(arena, pv_binned_column, width);
    bins->first_slots = PV_NEW(arena, uint32_t, width + 1);
    bins->by_row = PV_NEW(arena, uint8_t, bins->rows * width);
    bins->by_column = PV_NEW(arena, uint8_t, bins->rows * width);
    if (scratch->failed || arena->failed) return false;
    if (options->directions) direct(bins, options, shape->dense);
    for (size_t at = 0; at < features->starts[features->rows]; at++)
        tallies[features->indexes[at]]++;
    for (size_t i = 0; i < width && !arena->failed; i++) {
        const pv_forest_column *column = &self->forest->columns[i];
        if (column->kind == PV_FOREST_NUMBER)
            bins->columns[i].edges = PV_NEW(arena, float, PV_COLUMN_BINS);
        else if ((bins->columns[i].bin_of_code = PV_NEW(arena, uint8_t, column->count)))
            bin_codes(&bins->columns[i], tallies + column->first, column->count, listed);
    }
    if (arena->failed) return false;
    pv_pool_run(pool, shape->dense, find_edges, self);
    pv_pool_run(pool, (bins->rows + TILE - 1) / TILE, bin_tile, self);
    for (size_t i = 0; i < width; i++)
        bins->first_slots[i + 1] = bins->first_slots[i] + bins->columns[i].count;
    bins->slots = bins->first_slots[width];
    list_words(self, tallies, listed, arena);
    return !arena->failed;
}

pv_binned *pv_binned_new(const pv_examples *examples, const pv_fit_options *options, pv_pool *pool,
                         pv_arena *arena) {
    pv_arena scratch = {0};
    pv_forest *forest = pv_forest_new(&examples->shape, options->encoding, &scratch);
    binning self = {PV_NEW(arena, pv_binned, 1), examples, options->validation, .forest = forest};
    bool filled = self.bins && forest &&
                  pv_forest_finish(forest, &scratch, &(pv_error){0}) == PV_OK &&
                  fill(&self, options, pool, &scratch, arena);
    pv_arena_free(&scratch);
    return filled ? self.bins : NULL;
}

// Each row is written to both sides, so that no branch waits for its cell.
size_t pv_binned_partition(const pv_binned *bins, size_t column, const uint8_t *goes_right,
                           uint32_t *rows, size_t count, uint32_t *spare) {
    size_t right = 0;
    if (column < bins->width) {
        const uint8_t *cells = bins->by_column + column * bins->rows;
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            uint32_t row = rows[i - right] = spare[right] = rows[i];
            right += goes_right[cells[row]];
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            uint32_t row = rows[i - right] = spare[right] = rows[i];
            right += pv_binned_at(bins, row, column);
        }
    }
    memcpy(rows + count - right, spare, right * sizeof *rows);
    return right;
}
