// Holds each kernel set that this CPU runs to the portable one, on seeded inputs of many sizes. It
// needs only libc, so that it cross-compiles. Arrays have exact sizes, so sanitizers see overruns.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/mask.h"
#include "runtime/base/random.h"
#include "runtime/kernels/kernels.h"

enum { TRIALS = 400, MOST_ARRAYS = 32 };

typedef struct trial {
    const pv_kernels *sets[2]; // the one on trial, then the oracle
    pv_random random;
    void *arrays[MOST_ARRAYS];
    size_t array_count, failures;
} trial;

static size_t below(trial *t, uint32_t bound) {
    return pv_random_below(&t->random, bound);
}

static void *take(trial *t, size_t count, size_t size) {
    void *array = t->arrays[t->array_count++] = calloc(count ? count : 1, size);
    if (!array) abort();
    return array;
}

static double *draw_doubles(trial *t, size_t count) {
    double *numbers = take(t, count, sizeof *numbers);
    for (size_t i = 0; i < count; i++) numbers[i] = pv_random_normal(&t->random);
    return numbers;
}

static float *draw_floats(trial *t, size_t count) {
    float *numbers = take(t, count, sizeof *numbers);
    for (size_t i = 0; i < count; i++) numbers[i] = (float)pv_random_normal(&t->random);
    return numbers;
}

static double *copy_of(trial *t, const double *numbers, size_t count) {
    return memcpy(take(t, count, sizeof *numbers), numbers, count * sizeof *numbers);
}

static void expect(trial *t, const char *what, double got, double wanted, double tolerance) {
    if (got == wanted || fabs(got - wanted) <= tolerance * (1 + fabs(wanted))) return;
    if (t->failures++ < 10)
        printf("%s %s: got %.17g, wanted %.17g\n", t->sets[0]->name, what, got, wanted);
}

static void expect_all(trial *t, const char *what, double *const *results, size_t count) {
    for (size_t i = 0; i < count; i++) expect(t, what, results[0][i], results[1][i], 1e-12);
}

static double awkward(trial *t) {
    static const double numbers[] = {NAN, INFINITY, -INFINITY, 0, 1, 1, 1e30, -1e30};
    return numbers[below(t, sizeof numbers / sizeof *numbers)];
}

static void try_scale(trial *t) {
    size_t count = below(t, 70);
    pv_scaling scaling = {draw_doubles(t, count), draw_doubles(t, count), draw_doubles(t, count)};
    double *doubles = draw_doubles(t, count);
    float *floats = draw_floats(t, count);
    uint8_t *bytes = take(t, count, 1);
    for (size_t i = 0; i < count; i++) {
        bytes[i] = (uint8_t)below(t, 256);
        if (!below(t, 40)) floats[i] = (float)(doubles[i] = awkward(t));
    }
    const void *inputs[] = {doubles, floats, bytes};
    const pv_storage storages[] = {PV_FLOAT64, PV_FLOAT32, PV_UINT8};
    float *out[] = {draw_floats(t, count), draw_floats(t, count)};
    for (size_t form = 0; form < 3; form++) {
        for (size_t s = 0; s < 2; s++)
            t->sets[s]->scale(&scaling, inputs[form], storages[form], count, out[s]);
        for (size_t i = 0; i < count; i++) expect(t, "scale", out[0][i], out[1][i], 0);
    }
}

static void try_vectors(trial *t) {
    size_t count = below(t, 90);
    double *a = draw_doubles(t, count), *b = draw_doubles(t, count), *wide = draw_doubles(t, count);
    double *sums[] = {copy_of(t, b, count), copy_of(t, b, count)};
    float *narrow = draw_floats(t, count);
    expect(t, "dot", t->sets[0]->dot(a, b, count), t->sets[1]->dot(a, b, count), 1e-12);
    for (size_t s = 0; s < 2; s++) t->sets[s]->add(-0.7, a, count, sums[s]);
    expect_all(t, "add", sums, count);
    t->sets[0]->narrow(a, count, narrow);
    t->sets[0]->widen(narrow, count, wide);
    for (size_t i = 0; i < count; i++) expect(t, "narrow and widen", wide[i], (float)a[i], 0);
}

static pv_tile draw_tile(trial *t) {
    pv_tile tile = {.rows = 1 + below(t, 30), .dense = below(t, 20), .sparse = below(t, 9)};
    size_t *starts = take(t, tile.rows + 1, sizeof *starts);
    for (size_t row = 0; row < tile.rows; row++)
        starts[row + 1] = starts[row] + (tile.sparse ? below(t, 4) : 0);
    uint32_t *indexes = take(t, starts[tile.rows], sizeof *indexes);
    for (size_t at = 0; at < starts[tile.rows]; at++) indexes[at] = below(t, tile.sparse);
    tile.numbers = draw_doubles(t, tile.rows * tile.dense);
    tile.starts = starts;
    tile.indexes = indexes;
    tile.values = below(t, 2) ? draw_floats(t, starts[tile.rows]) : NULL;
    return tile;
}

static void try_products(trial *t) {
    pv_tile tile = draw_tile(t);
    size_t stride = pv_label_stride(1 + below(t, below(t, 2) ? 8 : 80));
    size_t size = (tile.dense + tile.sparse + 1) * stride, cells = tile.rows * stride;
    double *weights = draw_doubles(t, size), *slopes = draw_doubles(t, cells);
    double *scores[] = {draw_doubles(t, cells), draw_doubles(t, cells)};
    double *sums[] = {copy_of(t, weights, size), copy_of(t, weights, size)};
    for (size_t s = 0; s < 2; s++) {
        t->sets[s]->forward(&tile, weights, stride, scores[s]);
        t->sets[s]->backward(&tile, slopes, stride, sums[s]);
    }
    expect_all(t, "forward", scores, cells);
    expect_all(t, "backward", sums, size);
    tile.rows = 1;
    t->sets[0]->forward(&tile, weights, stride, scores[1]);
    for (size_t k = 0; k < stride; k++) expect(t, "forward alone", scores[1][k], scores[0][k], 0);
}

static void try_softmax(trial *t) {
    size_t rows = 1 + below(t, 20), stride = pv_label_stride(1 + below(t, below(t, 2) ? 8 : 40));
    double *given = draw_doubles(t, rows * stride), spread = pow(10, (double)below(t, 4));
    for (size_t i = 0; i < rows * stride; i++)
        given[i] =
            i % stride != i / stride % stride && !below(t, 3) ? -INFINITY : given[i] * spread;
    double *scores[] = {copy_of(t, given, rows * stride), copy_of(t, given, rows * stride)};
    double *tops[] = {draw_doubles(t, rows), draw_doubles(t, rows)};
    double *totals[] = {draw_doubles(t, rows), draw_doubles(t, rows)};
    for (size_t s = 0; s < 2; s++) t->sets[s]->softmax(scores[s], rows, stride, tops[s], totals[s]);
    expect_all(t, "softmax", scores, rows * stride);
    expect_all(t, "softmax's top", tops, rows);
    expect_all(t, "softmax's total", totals, rows);
    for (size_t i = 0; i < rows * stride; i++)
        if (given[i] == -INFINITY) expect(t, "a forbidden probability", scores[0][i], 0, 0);
}

static void try_listed(trial *t) {
    size_t rows = 1 + below(t, 14), width = 1 + below(t, 70), count = 1 + below(t, 14), all = 20;
    float *features = draw_floats(t, rows * width), *weights = draw_floats(t, all * width), alone;
    float *scores[] = {draw_floats(t, rows * count), draw_floats(t, rows * count)};
    uint32_t *labels = take(t, count, sizeof *labels);
    for (size_t i = 0; i < count; i++) labels[i] = below(t, all);
    for (size_t s = 0; s < 2; s++)
        t->sets[s]->score_listed(features, rows, weights, width, labels, count, scores[s], count);
    for (size_t i = 0; i < rows * count; i++) {
        expect(t, "score_listed", scores[0][i], scores[1][i], 1e-4);
        t->sets[0]->score_listed(features + i / count * width, 1, weights, width,
                                 labels + i % count, 1, &alone, 1);
        expect(t, "score_listed alone", alone, scores[0][i], 0);
    }
}

static void try_choose(trial *t) {
    size_t rows = 1 + below(t, 20), labels = 1 + below(t, below(t, 2) ? 9 : 100);
    size_t stride = labels + below(t, 3), words = pv_mask_words(labels), rarity = 1 + below(t, 9);
    float *scores = draw_floats(t, rows * stride + PV_SCORE_SLACK);
    uint32_t *masks = below(t, 4) ? take(t, rows * words, sizeof *masks) : NULL;
    int32_t *chosen[] = {take(t, rows, sizeof(int32_t)), take(t, rows, sizeof(int32_t))};
    for (size_t i = 0; i < rows * stride; i++)
        if (!below(t, rarity)) scores[i] = (float)awkward(t);
    for (size_t i = 0; masks && i < rows * labels; i++)
        if (!below(t, 1 + i / labels % 6)) pv_mask_set(masks + i / labels * words, i % labels);
    for (size_t s = 0; s < 2; s++)
        t->sets[s]->choose(scores, rows, labels, stride, masks, chosen[s]);
    for (size_t row = 0; row < rows; row++) {
        int32_t label = chosen[0][row];
        expect(t, "choose", label, chosen[1][row], 0);
        if (masks && label >= 0)
            expect(t, "choose's mask", pv_mask_has(masks + row * words, (size_t)label), 1, 0);
    }
}

int main(void) {
    static void (*const tries[])(trial *) = {try_scale,   try_vectors, try_products,
                                             try_softmax, try_listed,  try_choose};
    size_t failures = 0, count = sizeof tries / sizeof *tries;
    for (const pv_kernels *const *set = pv_kernel_sets; *set; set++) {
        if ((*set)->needs > pv_cpu_best()) {
            printf("%s: not on this CPU\n", (*set)->name);
            continue;
        }
        trial t = {.sets = {*set, &pv_kernels_portable}, .random = {1}};
        for (size_t i = 0; i < TRIALS * count; i++) {
            tries[i % count](&t);
            while (t.array_count) free(t.arrays[--t.array_count]);
        }
        printf("%s: %zu trials, %zu differences\n", (*set)->name, TRIALS * count, t.failures);
        failures += t.failures;
    }
    return failures != 0;
}
