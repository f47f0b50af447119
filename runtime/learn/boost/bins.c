// Cuts dense features into bins of about equal counts, and picks the sparse ones that get a slot.
#include "runtime/learn/boost/boost.h"

#include <stdlib.h>

#include "runtime/base/random.h"

enum { SAMPLE_ROWS = 32768, TILE_ROWS = 1024, LEAST_BINS = 16, MOST_SLOTS = 8192 };
// What a histogram should hold at most for each kind of feature.
enum { DENSE_FLOATS = 1 << 19, SPARSE_FLOATS = 1 << 21 };

typedef struct binning {
    const pv_features *features;
    pv_bins *bins;
    size_t most_bins, sample_size;
    uint32_t *sample; // rows
    float *values;    // the sample's, for each worker
} binning;

static size_t clamp(size_t value, size_t least, size_t most) {
    return value < least ? least : value > most ? most : value;
}

static int compare_floats(const void *left, const void *right) {
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

static int compare_numbers(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static float between(float low, float high) {
    float middle = low / 2 + high / 2;
    return middle >= low && middle < high ? middle : low;
}

// Each bin takes its share of the values that are left, so that one very common value does not
// use up the bins of the others.
static size_t cut_sorted(const float *values, size_t count, size_t most_bins, float *edges) {
    size_t changes = 0, edge_count = 0, first = 0;
    for (size_t at = 1; at < count; at++) changes += values[at] != values[at - 1];
    for (size_t at = 1; at < count; at++) {
        if (values[at] == values[at - 1]) continue;
        size_t bins_left = most_bins - edge_count;
        if (changes-- >= bins_left && (at - first) * bins_left < count - first) continue;
        edges[edge_count++] = between(values[at - 1], values[at]);
        first = at;
    }
    return edge_count + 1;
}

// Leaves the number of bins in `firsts`, one place on.
static void find_edges(void *context, size_t feature, size_t worker) {
    const binning *work = context;
    pv_bins *bins = work->bins;
    float *values = work->values + worker * work->sample_size;
    for (size_t at = 0; at < work->sample_size; at++) {
        float value = work->features->dense[work->sample[at] * bins->dense + feature];
        values[at] = isnan(value) ? -INFINITY : value;
    }
    qsort(values, work->sample_size, sizeof *values, compare_floats);
    bins->firsts[feature + 1] = (uint32_t)cut_sorted(values, work->sample_size, work->most_bins,
                                                     bins->edges + feature * PV_MOST_BINS);
}

static uint8_t find_bin(const float *edges, size_t bin_count, float value) {
    size_t bin = 0;
    for (size_t left = bin_count; left > 1; left -= left / 2)
        bin += value > edges[bin + left / 2 - 1] ? left / 2 : 0;
    return (uint8_t)bin;
}

static void bin_tile(void *context, size_t tile, size_t worker) {
    (void)worker;
    const binning *work = context;
    const pv_bins *bins = work->bins;
    size_t end = clamp((tile + 1) * TILE_ROWS, 0, work->features->rows);
    for (size_t row = tile * TILE_ROWS; row < end; row++)
        for (size_t feature = 0; feature < bins->dense; feature++)
            bins->of_rows[row * bins->dense + feature] =
                find_bin(bins->edges + feature * PV_MOST_BINS,
                         bins->firsts[feature + 1] - bins->firsts[feature],
                         work->features->dense[row * bins->dense + feature]);
}

static bool bin_dense(const pv_features *features, size_t width, pv_pool *pool, pv_arena *arena,
                      pv_bins *bins) {
    size_t rows = features->rows;
    binning work = {
        .features = features,
        .bins = bins,
        .most_bins = clamp(DENSE_FLOATS / (bins->dense * width + 1), LEAST_BINS, PV_MOST_BINS),
        .sample_size = clamp(rows, 0, SAMPLE_ROWS),
    };
    work.sample = PV_NEW(arena, uint32_t, work.sample_size);
    work.values = PV_NEW(arena, float, pv_pool_size(pool) * work.sample_size);
    bins->firsts = PV_NEW(arena, uint32_t, bins->dense + 1);
    bins->edges = pv_arena_alloc(arena, bins->dense, PV_MOST_BINS * sizeof(float));
    bins->of_rows = pv_arena_alloc(arena, rows, bins->dense);
    if (arena->failed) return false;
    pv_random random = {0};
    for (size_t at = 0; at < work.sample_size; at++) {
        size_t first = at * rows / work.sample_size, end = (at + 1) * rows / work.sample_size;
        work.sample[at] = (uint32_t)first + pv_random_below(&random, (uint32_t)(end - first));
    }
    pv_pool_run(pool, bins->dense, find_edges, &work);
    for (size_t feature = 0; feature < bins->dense; feature++)
        bins->firsts[feature + 1] += bins->firsts[feature];
    pv_pool_run(pool, (rows + TILE_ROWS - 1) / TILE_ROWS, bin_tile, &work);
    return true;
}

// Turns each sparse feature's count into its slot plus one, or into 0.
static bool choose_slots(uint32_t *counts, size_t sparse, size_t most, pv_arena *arena,
                         pv_bins *bins) {
    uint32_t *seen = PV_NEW(arena, uint32_t, sparse);
    bins->sparse_indexes = PV_NEW(arena, uint32_t, most);
    if (arena->failed) return false;
    size_t seen_count = 0, ties = 0;
    for (size_t index = 0; index < sparse; index++)
        if (counts[index]) seen[seen_count++] = counts[index];
    qsort(seen, seen_count, sizeof *seen, compare_numbers);
    size_t first = seen_count > most ? seen_count - most : 0;
    uint32_t least = seen_count ? seen[first] : 1;
    while (first + ties < seen_count && seen[first + ties] == least) ties++;
    for (size_t index = 0; index < sparse; index++) {
        bool tied = counts[index] == least && ties > 0, kept = tied || counts[index] > least;
        ties -= tied;
        if (kept) bins->sparse_indexes[bins->slot_count++] = (uint32_t)index;
        counts[index] = kept ? (uint32_t)bins->slot_count : 0;
    }
    return true;
}

static size_t sort_distinct(uint32_t *slots, size_t count) {
    size_t kept = 1;
    while (kept < count && slots[kept - 1] < slots[kept]) kept++;
    if (kept >= count) return count;
    qsort(slots, count, sizeof *slots, compare_numbers);
    kept = 1;
    for (size_t at = 1; at < count; at++)
        if (slots[at] != slots[kept - 1]) slots[kept++] = slots[at];
    return kept;
}

static bool bin_sparse(const pv_features *features, size_t sparse, size_t width, pv_arena *arena,
                       pv_bins *bins) {
    size_t first = features->starts[0], end = features->starts[features->rows];
    uint32_t *places = PV_NEW(arena, uint32_t, sparse);
    bins->starts = PV_NEW(arena, size_t, features->rows + 1);
    bins->slots = PV_NEW(arena, uint32_t, end - first);
    if (arena->failed) return false;
    for (size_t entry = first; entry < end; entry++) places[features->indexes[entry]]++;
    size_t most = clamp(SPARSE_FLOATS / width, MOST_SLOTS / 8, MOST_SLOTS);
    if (!choose_slots(places, sparse, most, arena, bins)) return false;
    for (size_t row = 0; row < features->rows; row++) {
        uint32_t *slots = bins->slots + bins->starts[row];
        size_t count = 0;
        for (size_t entry = features->starts[row]; entry < features->starts[row + 1]; entry++)
            if (places[features->indexes[entry]] && pv_features_value(features, entry) > 0)
                slots[count++] = places[features->indexes[entry]] - 1;
        bins->starts[row + 1] = bins->starts[row] + sort_distinct(slots, count);
    }
    return true;
}

pv_status pv_bins_make(const pv_examples *examples, size_t width, pv_pool *pool, pv_arena *arena,
                       pv_bins *bins, pv_error *err) {
    *bins = (pv_bins){.dense = examples->shape.dense};
    if (!bin_dense(&examples->features, width, pool, arena, bins) ||
        !bin_sparse(&examples->features, examples->shape.sparse, width, arena, bins))
        return pv_fail_memory(err);
    return PV_OK;
}
