// Each tile of rows is scored, masked, turned into probabilities and added to the gradient while it
// is in cache. The rows are cut into parts by their number alone, and the parts' sums are added in
// order, so threads change nothing. A long run of rows with one mask works on a packed copy of the
// allowed labels' weights, so forbidden labels cost it nothing.
#include "runtime/learn/linear/logistic.h"

#include <math.h>
#include <string.h>

#include "runtime/base/mask.h"
#include "runtime/kernels/blas.h"
#include "runtime/learn/grouping.h"

enum {
    MOST_PARTS = 32,
    LEAST_PART_ROWS = 512,
    LEAST_REUSE = 8, // how often a copy of a weight must be used to be worth making
    // Dense features times labels from which OpenBLAS does the products. On an AVX-512 Xeon it
    // drew level with our kernels at 256 by 80, and was twice as fast at 256 by 1,000.
    LEAST_BLAS_WEIGHTS = 20000,
    BLAS_ROWS = 64,
    MOST_BLAS_LABELS = 8192, // so that a tile's totals can be multiplied together
    LISTED_TILE_ROWS = 32,   // likewise, with up to a million labels
    SUM_BLOCK = 256,         // features that one task adds up
};

typedef struct run {
    size_t first, count;
    bool packed;
} run;

typedef struct part {
    run *runs;
    size_t run_count;
    double *sums, loss;
} part;

typedef struct workspace {
    double *numbers, *scores, *tops, *totals, *owns;
    double *weights, *sums;  // packed
    uint32_t *list, *places; // from a packed column to its label, and back
} workspace;

// The labels that a run works on.
typedef struct panel {
    const double *weights;
    double *sums;
    size_t stride;
    const uint32_t *places; // NULL when not packed
} panel;

struct pv_logistic {
    const pv_examples *examples;
    const pv_kernels *kernels;
    pv_blas blas; // held during an evaluation, if the products are large
    pv_pool *pool;
    double c;
    size_t height, stride, words, tile_rows, widest_packed;
    part *parts;
    size_t part_count;
    workspace *workspaces;
    double *padded, *gradient;
    const double *matrix;
};

void pv_pad_weights(const pv_feature_shape *shape, const double *matrix, double *padded) {
    size_t labels = shape->labels, stride = pv_label_stride(labels);
    size_t last = pv_linear_height(shape) - 1;
    for (size_t feature = 0; feature <= last; feature++)
        memcpy(padded + feature * stride, matrix + feature * labels, labels * sizeof *matrix);
    for (size_t k = labels; k < stride; k++) padded[last * stride + k] = -INFINITY;
}

// Weights that these rows read, for each label.
static size_t count_entries(const pv_examples *examples, size_t first, size_t count) {
    const size_t *starts = examples->features.starts;
    return count * (examples->shape.dense + 1) + starts[first + count] - starts[first];
}

// Rows from `first` that allow the same labels, and how many those are.
static size_t find_run(const pv_logistic *objective, size_t first, size_t end, size_t *allowed) {
    const pv_label_lists *lists = objective->examples->lists;
    if (!lists) {
        const uint32_t *mask = objective->examples->masks + first * objective->words;
        *allowed = pv_mask_count(mask, objective->words);
        return pv_mask_run(mask, objective->words, end - first);
    }
    size_t next = first + 1;
    *allowed = pv_listed_count(lists, first);
    while (next < end && pv_listed_count(lists, next) == *allowed &&
           memcmp(pv_listed_labels(lists, first), pv_listed_labels(lists, next),
                  *allowed * sizeof *lists->labels) == 0)
        next++;
    return next - first;
}

static void plan_runs(pv_logistic *objective, size_t first, size_t end, part *out,
                      pv_arena *arena) {
    const pv_examples *examples = objective->examples;
    for (size_t count; first < end; first += count) {
        size_t allowed;
        count = find_run(objective, first, end, &allowed);
        size_t width = pv_label_stride(allowed), entries = count_entries(examples, first, count);
        bool packed = examples->lists ||
                      (width < objective->stride && entries * (objective->stride - width) >=
                                                        LEAST_REUSE * objective->height * width);
        if (packed && width > objective->widest_packed) objective->widest_packed = width;
        if (!packed && out->run_count && !out->runs[out->run_count - 1].packed) {
            out->runs[out->run_count - 1].count += count;
            continue;
        }
        run *added = PV_PUSH(arena, out->runs, out->run_count);
        if (added) *added = (run){first, count, packed};
    }
}

static bool is_large(const pv_feature_shape *shape, size_t stride) {
    return shape->dense * stride >= LEAST_BLAS_WEIGHTS && shape->labels <= MOST_BLAS_LABELS;
}

static size_t count_parts(const pv_logistic *objective) {
    size_t rows = objective->examples->features.rows, parts = 1;
    size_t reuse = count_entries(objective->examples, 0, rows) / objective->height;
    reuse = reuse * pv_examples_width(objective->examples) / objective->stride;
    while (parts < MOST_PARTS && rows >= 2 * parts * LEAST_PART_ROWS &&
           (parts == 1 || reuse >= 4 * parts * LEAST_REUSE))
        parts *= 2;
    return parts;
}

static workspace new_workspace(const pv_logistic *objective, pv_arena *arena) {
    const pv_feature_shape *shape = &objective->examples->shape;
    size_t rows = objective->tile_rows, packed = objective->height * objective->widest_packed;
    size_t widest = objective->examples->lists ? objective->widest_packed : objective->stride;
    return (workspace){
        .numbers = PV_NEW(arena, double, rows * shape->dense),
        .scores = PV_NEW(arena, double, rows *widest),
        .tops = PV_NEW(arena, double, rows),
        .totals = PV_NEW(arena, double, rows),
        .owns = PV_NEW(arena, double, rows),
        .weights = PV_NEW(arena, double, packed),
        .sums = PV_NEW(arena, double, packed),
        .list = PV_NEW(arena, uint32_t, shape->labels),
        .places = PV_NEW(arena, uint32_t, shape->labels),
    };
}

pv_logistic *pv_logistic_new(const pv_examples *examples, double c, pv_pool *pool,
                             pv_arena *arena) {
    pv_logistic *objective = PV_NEW(arena, pv_logistic, 1);
    if (!objective) return NULL;
    const pv_feature_shape *shape = &examples->shape;
    *objective = (pv_logistic){.examples = examples,
                               .kernels = pv_kernels_best(),
                               .pool = pool,
                               .c = c,
                               .height = pv_linear_height(shape),
                               .stride = pv_label_stride(shape->labels),
                               .words = pv_mask_words(shape->labels),
                               .tile_rows = pv_linear_tile_rows(shape)};
    if (is_large(shape, objective->stride)) objective->tile_rows = BLAS_ROWS;
    if (examples->lists) objective->tile_rows = LISTED_TILE_ROWS;
    size_t rows = examples->features.rows, size = objective->height * objective->stride;
    size_t parts = objective->part_count = count_parts(objective);
    objective->parts = PV_NEW(arena, part, parts);
    objective->padded = PV_NEW(arena, double, size);
    objective->workspaces = PV_NEW(arena, workspace, pv_pool_size(pool));
    for (size_t i = 0; i < parts && !arena->failed; i++) {
        objective->parts[i].sums = PV_NEW(arena, double, size);
        plan_runs(objective, rows * i / parts, rows * (i + 1) / parts, &objective->parts[i], arena);
    }
    for (size_t i = 0; i < pv_pool_size(pool) && !arena->failed; i++)
        objective->workspaces[i] = new_workspace(objective, arena);
    return arena->failed ? NULL : objective;
}

// Returns a tile's weighted loss, and replaces its scores with their unweighted slopes.
static double cross_entropy(const pv_logistic *objective, const panel *labels, size_t first,
                            size_t count, const workspace *space) {
    const int32_t *truth = objective->examples->truth + first;
    const double *weights = objective->examples->weights;
    const uint32_t *places = labels->places;
    size_t stride = labels->stride;
    for (size_t row = 0; row < count; row++)
        space->owns[row] =
            space->scores[row * stride + (places ? places[truth[row]] : (size_t)truth[row])];
    objective->kernels->softmax(space->scores, count, stride, space->tops, space->totals);

    // A total is at most the number of labels, so a tile's product cannot overflow.
    double loss = 0, product = 1;
    for (size_t row = 0; row < count; row++) {
        space->scores[row * stride + (places ? places[truth[row]] : (size_t)truth[row])] -= 1;
        double behind = space->tops[row] - space->owns[row];
        loss += weights ? weights[first + row] * (behind + log(space->totals[row])) : behind;
        product *= space->totals[row];
    }
    return weights ? loss : loss + log(product);
}

static void mask_tile(const pv_logistic *objective, size_t first, size_t count, double *scores) {
    const pv_examples *examples = objective->examples;
    for (size_t row = first; row < first + count; row++, scores += objective->stride)
        pv_scores_mask(scores, examples->masks + row * objective->words, examples->shape.labels);
}

static bool uses_blas(const pv_logistic *objective, const panel *labels) {
    return objective->blas.dgemm && is_large(&objective->examples->shape, labels->stride);
}

// With OpenBLAS, the kernels are left the sparse features and the intercepts.
static void forward(const pv_logistic *objective, pv_tile tile, const panel *labels,
                    double *scores) {
    blasint dense = uses_blas(objective, labels) ? (blasint)tile.dense : 0,
            stride = (blasint)labels->stride;
    tile.dense -= (size_t)dense;
    objective->kernels->forward(&tile, labels->weights + dense * labels->stride, labels->stride,
                                scores);
    if (!dense) return;
    objective->blas.dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (blasint)tile.rows, stride,
                          dense, 1, tile.numbers, dense, labels->weights, stride, 1, scores,
                          stride);
}

static void backward(const pv_logistic *objective, pv_tile tile, const panel *labels,
                     const double *slopes) {
    blasint dense = uses_blas(objective, labels) ? (blasint)tile.dense : 0,
            stride = (blasint)labels->stride;
    tile.dense -= (size_t)dense;
    objective->kernels->backward(&tile, slopes, labels->stride,
                                 labels->sums + dense * labels->stride);
    if (!dense) return;
    objective->blas.dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, dense, stride,
                          (blasint)tile.rows, 1, tile.numbers, dense, slopes, stride, 1,
                          labels->sums, stride);
}

static double sweep(const pv_logistic *objective, size_t worker, const run *rows,
                    const panel *labels) {
    const pv_examples *examples = objective->examples;
    const workspace *space = &objective->workspaces[worker];
    double loss = 0;
    for (size_t first = rows->first, end = first + rows->count, count; first < end;
         first += count) {
        count = end - first < objective->tile_rows ? end - first : objective->tile_rows;
        pv_tile tile = pv_linear_tile(objective->kernels, &examples->shape, &examples->features,
                                      first, count, space->numbers);
        forward(objective, tile, labels, space->scores);
        if (!rows->packed) mask_tile(objective, first, count, space->scores);
        loss += cross_entropy(objective, labels, first, count, space);
        for (size_t row = 0; examples->weights && row < count; row++) {
            for (size_t k = 0; k < labels->stride; k++)
                space->scores[row * labels->stride + k] *= examples->weights[first + row];
        }
        backward(objective, tile, labels, space->scores);
    }
    return loss;
}

static double sweep_packed(const pv_logistic *objective, size_t worker, const run *rows,
                           double *sums) {
    const pv_examples *examples = objective->examples;
    const workspace *space = &objective->workspaces[worker];
    size_t count;
    if (examples->lists) {
        count = pv_listed_count(examples->lists, rows->first);
        memcpy(space->list, pv_listed_labels(examples->lists, rows->first),
               count * sizeof *space->list);
    } else {
        count = pv_mask_list(examples->masks + rows->first * objective->words,
                             examples->shape.labels, space->list);
    }
    size_t stride = pv_label_stride(count), height = objective->height;
    for (size_t i = 0; i < count; i++) space->places[space->list[i]] = (uint32_t)i;
    for (size_t feature = 0; feature < height; feature++) {
        const double *from = objective->padded + feature * objective->stride;
        double *to = space->weights + feature * stride;
        for (size_t i = 0; i < count; i++) to[i] = from[space->list[i]];
        for (size_t i = count; i < stride; i++) to[i] = feature + 1 < height ? 0 : -INFINITY;
    }
    memset(space->sums, 0, height * stride * sizeof *space->sums);

    panel labels = {space->weights, space->sums, stride, space->places};
    double loss = sweep(objective, worker, rows, &labels);
    for (size_t feature = 0; feature < height; feature++, sums += objective->stride) {
        for (size_t i = 0; i < count; i++)
            sums[space->list[i]] += space->sums[feature * stride + i];
    }
    return loss;
}

static void sweep_part(void *context, size_t task, size_t worker) {
    const pv_logistic *objective = context;
    part *own = &objective->parts[task];
    memset(own->sums, 0, objective->height * objective->stride * sizeof *own->sums);
    panel all = {objective->padded, own->sums, objective->stride, NULL};
    double loss = 0;
    for (size_t i = 0; i < own->run_count; i++) {
        const run *rows = &own->runs[i];
        loss += rows->packed ? sweep_packed(objective, worker, rows, own->sums)
                             : sweep(objective, worker, rows, &all);
    }
    own->loss = loss;
}

static void add_parts(void *context, size_t task, size_t worker) {
    const pv_logistic *objective = context;
    size_t labels = objective->examples->shape.labels, first = task * SUM_BLOCK;
    (void)worker;
    for (size_t feature = first; feature < first + SUM_BLOCK && feature < objective->height;
         feature++) {
        double *gradient = objective->gradient + feature * labels;
        if (feature + 1 < objective->height)
            memcpy(gradient, objective->matrix + feature * labels, labels * sizeof *gradient);
        else
            memset(gradient, 0, labels * sizeof *gradient);
        for (size_t i = 0; i < objective->part_count; i++) {
            const double *sums = objective->parts[i].sums + feature * objective->stride;
            objective->kernels->add(objective->c, sums, labels, gradient);
        }
    }
}

double pv_logistic_evaluate(pv_logistic *objective, const double *matrix, double *gradient) {
    const pv_feature_shape *shape = &objective->examples->shape;
    pv_pad_weights(shape, matrix, objective->padded);
    objective->matrix = matrix;
    objective->gradient = gradient;
    if (is_large(shape, objective->stride)) pv_blas_try(&objective->blas);
    pv_pool_run(objective->pool, objective->part_count, sweep_part, objective);
    pv_blas_release(&objective->blas);
    pv_pool_run(objective->pool, (objective->height + SUM_BLOCK - 1) / SUM_BLOCK, add_parts,
                objective);
    double loss = 0;
    for (size_t i = 0; i < objective->part_count; i++) loss += objective->parts[i].loss;
    size_t penalised = (objective->height - 1) * shape->labels;
    return objective->kernels->dot(matrix, matrix, penalised) / 2 + objective->c * loss;
}
