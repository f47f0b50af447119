// The Hessian's entry for weights (a, k) and (b, l) is the penalty's plus
//   C times the sum over rows of  x[a] x[b] * p[k] ([k = l] - p[l]),
// which is a gradient sum with pairs of features for features and pairs of labels for labels, so
// the same kernel adds it up. A small model keeps it whole and factors it by Cholesky. A large one
// keeps the diagonal, of features centred for each label so that they do not fight its intercept.
// Rows are sampled: the more surely the rarer their categories or label, or the longer they are.
#include "runtime/learn/linear/logistic.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "runtime/base/mask.h"
#include "runtime/base/random.h"
#include "runtime/kernels/blas.h"

enum {
    MOST_FULL_WEIGHTS = 1500,
    LEAST_LAPACK_WEIGHTS = 400, // for fewer, loading OpenBLAS takes longer than it saves
    PARTS = 4,
    TILE_ROWS = 16,
    LEAST_SAMPLE = 500, // rows wanted of each category and label
};

typedef struct workspace {
    double *numbers, *probabilities, *bends, *products;
    size_t *starts;
    uint32_t *indexes;
    float *values;
} workspace;

struct pv_curvature {
    const pv_examples *examples;
    const pv_kernels *kernels;
    pv_pool *pool;
    bool full;
    double c, cost;
    size_t height, size, stride;
    // Sums have a row for each pair of features, dense pairs first, and a column for each pair of
    // labels. For the diagonal, a label pairs with itself, and a feature with itself and then
    // with 1.
    size_t dense_pairs, feature_pairs, pair_stride, most_entries;
    uint32_t *sample;
    float *shares; // how many rows each sampled one stands for
    size_t sample_count;
    double *padded, *sums[PARTS];
    double *factor; // square, with its lower triangle in use; or the diagonal's inverse
    double *means;  // for the diagonal: of each feature, as each label's bends weigh the rows
    workspace *workspaces;
};

// For a <= b.
static size_t pair(size_t a, size_t b) {
    return b * (b + 1) / 2 + a;
}

static size_t any_pair(size_t a, size_t b) {
    return a < b ? pair(a, b) : pair(b, a);
}

static size_t count_sparse_pairs(const pv_curvature *curvature, size_t row) {
    const pv_examples *examples = curvature->examples;
    size_t entries = examples->features.starts[row + 1] - examples->features.starts[row];
    if (!curvature->full) return 2 * entries;
    size_t dense = examples->shape.dense;
    return pair(0, dense + entries + 1) - 1 - pair(0, dense);
}

float *pv_curvature_shares(const pv_examples *examples, double part, pv_arena *arena) {
    const pv_features *features = &examples->features;
    size_t rows = features->rows, dense = examples->shape.dense;
    uint32_t *seen = PV_NEW(arena, uint32_t, examples->shape.sparse);
    uint32_t *recorded = PV_NEW(arena, uint32_t, examples->shape.labels);
    float *shares = PV_NEW(arena, float, rows);
    if (arena->failed) return NULL;
    double wanted = part * (LEAST_SAMPLE + 20.0 * (double)dense), typical = 0;
    for (size_t row = 0; row < rows; row++) {
        recorded[examples->truth[row]]++;
        shares[row] = (float)fmin(pv_features_square_norm(features, dense, row), FLT_MAX);
        typical += shares[row] / (double)rows;
    }
    for (size_t at = features->starts[0]; at < features->starts[rows]; at++)
        seen[features->indexes[at]]++;
    for (size_t row = 0; row < rows; row++) {
        uint32_t rarest = recorded[examples->truth[row]];
        for (size_t at = features->starts[row]; at < features->starts[row + 1]; at++)
            rarest = seen[features->indexes[at]] < rarest ? seen[features->indexes[at]] : rarest;
        double share = rarest / (shares[row] > typical ? wanted * shares[row] / typical : wanted);
        shares[row] = share > 1 ? (float)share : 1;
    }
    return shares;
}

static void draw_sample(pv_curvature *curvature, pv_arena *arena) {
    size_t rows = curvature->examples->features.rows;
    curvature->shares = pv_curvature_shares(curvature->examples, 1, arena);
    curvature->sample = PV_NEW(arena, uint32_t, rows);
    pv_random random = {0};
    size_t width =
        curvature->full ? curvature->pair_stride : pv_examples_width(curvature->examples);
    for (size_t row = 0; row < rows && !arena->failed; row++) {
        if (pv_random_uniform(&random) * curvature->shares[row] >= 1) continue;
        curvature->sample[curvature->sample_count] = (uint32_t)row;
        curvature->shares[curvature->sample_count++] = curvature->shares[row];
        size_t entries = count_sparse_pairs(curvature, row);
        if (entries > curvature->most_entries) curvature->most_entries = entries;
        curvature->cost +=
            (double)(curvature->dense_pairs + 3 * entries + 20) * (double)(width + 8);
    }
}

static workspace new_workspace(const pv_curvature *curvature, pv_arena *arena) {
    return (workspace){
        .numbers = PV_NEW(arena, double, curvature->examples->shape.dense),
        .probabilities = PV_NEW(arena, double, curvature->stride),
        .bends = PV_NEW(arena, double, TILE_ROWS * curvature->pair_stride),
        .products = PV_NEW(arena, double, TILE_ROWS * curvature->dense_pairs),
        .starts = PV_NEW(arena, size_t, TILE_ROWS + 1),
        .indexes = PV_NEW(arena, uint32_t, TILE_ROWS * curvature->most_entries),
        .values = PV_NEW(arena, float, TILE_ROWS * curvature->most_entries),
    };
}

pv_curvature *pv_curvature_new(const pv_examples *examples, double c, pv_pool *pool,
                               pv_arena *arena) {
    pv_curvature *curvature = PV_NEW(arena, pv_curvature, 1);
    if (!curvature) return NULL;
    const pv_feature_shape *shape = &examples->shape;
    size_t height = pv_linear_height(shape), size = height * shape->labels;
    bool full = size <= MOST_FULL_WEIGHTS;
    *curvature = (pv_curvature){
        .examples = examples,
        .kernels = pv_kernels_best(),
        .pool = pool,
        .full = full,
        .c = c,
        .cost = full ? pow((double)size, 3) / (size < LEAST_LAPACK_WEIGHTS ? 2 : 8)
                     : 20.0 * (double)size,
        .height = height,
        .size = size,
        .stride = pv_label_stride(shape->labels),
        .dense_pairs = full ? pair(0, shape->dense) : 2 * shape->dense,
        .feature_pairs = full ? pair(0, height) : 2 * height - 1,
        .pair_stride = pv_label_stride(full ? pair(0, shape->labels) : shape->labels),
    };
    draw_sample(curvature, arena);
    curvature->padded = PV_NEW(arena, double, height * curvature->stride);
    curvature->factor = PV_NEW(arena, double, full ? size *size : size);
    curvature->means = PV_NEW(arena, double, full ? 0 : size);
    for (size_t i = 0; i < PARTS; i++)
        curvature->sums[i] =
            PV_NEW(arena, double, curvature->feature_pairs * curvature->pair_stride);
    curvature->workspaces = PV_NEW(arena, workspace, pv_pool_size(pool));
    for (size_t i = 0; i < pv_pool_size(pool) && !arena->failed; i++)
        curvature->workspaces[i] = new_workspace(curvature, arena);
    return arena->failed ? NULL : curvature;
}

bool pv_curvature_is_full(const pv_curvature *curvature) {
    return curvature->full;
}

double pv_curvature_cost(const pv_curvature *curvature) {
    return curvature->cost;
}

// The second derivatives of one row's loss by its scores.
static void bend_row(const pv_curvature *curvature, const pv_tile *row, size_t sampled,
                     double *probabilities, double *bends) {
    const pv_examples *examples = curvature->examples;
    size_t labels = examples->shape.labels, example = curvature->sample[sampled];
    double top, total;
    curvature->kernels->forward(row, curvature->padded, curvature->stride, probabilities);
    pv_scores_mask(probabilities, examples->masks + example * pv_mask_words(labels), labels);
    curvature->kernels->softmax(probabilities, 1, curvature->stride, &top, &total);
    double weight = curvature->c * curvature->shares[sampled] *
                    (examples->weights ? examples->weights[example] : 1);
    for (size_t l = 0; l < labels; l++) {
        double scaled = weight * probabilities[l];
        for (size_t k = 0; curvature->full && k < l; k++) *bends++ = -scaled * probabilities[k];
        *bends++ = scaled * (1 - probabilities[l]);
    }
}

// Appends the row's products of features to a tile, as its row `slot`.
static void pair_row(const pv_curvature *curvature, const pv_tile *row, const workspace *space,
                     size_t slot) {
    double *products = space->products + slot * curvature->dense_pairs;
    for (size_t b = 0; b < row->dense; b++) {
        for (size_t a = curvature->full ? 0 : b; a <= b; a++)
            *products++ = row->numbers[a] * row->numbers[b];
        if (!curvature->full) *products++ = row->numbers[b];
    }
    size_t next = space->starts[slot], first = row->starts[0], end = row->starts[1];
    for (size_t at = first; !curvature->full && at < end; at++, next += 2) {
        float value = row->values ? row->values[at] : 1;
        space->indexes[next] = 2 * row->indexes[at];
        space->values[next] = value * value;
        space->indexes[next + 1] = 2 * row->indexes[at] + 1;
        space->values[next + 1] = value;
    }
    // The constant feature follows the sparse ones. The kernel adds its pair with itself.
    for (size_t at = first; curvature->full && at <= end; at++) {
        size_t b = row->dense + (at < end ? row->indexes[at] : row->sparse);
        float value = at < end && row->values ? row->values[at] : 1;
        for (size_t a = 0; a < row->dense; a++, next++) {
            space->indexes[next] = (uint32_t)(pair(a, b) - curvature->dense_pairs);
            space->values[next] = value * (float)row->numbers[a];
        }
        for (size_t other = first; other <= at && other < end; other++, next++) {
            size_t a = row->dense + row->indexes[other];
            space->indexes[next] = (uint32_t)(any_pair(a, b) - curvature->dense_pairs);
            space->values[next] = value * (row->values ? row->values[other] : 1);
        }
    }
    space->starts[slot + 1] = next;
}

// The value of one of a row's dense features, or after those of a sparse one, and which that is.
static double entry_of(const pv_tile *row, size_t entry, size_t *feature) {
    size_t at = row->starts[0] + entry - row->dense;
    *feature = entry < row->dense ? entry : row->dense + row->indexes[at];
    return entry < row->dense ? row->numbers[entry] : row->values ? row->values[at] : 1;
}

// The diagonal's sums for a row that has a list. `bends` is scratch.
static void add_listed_row(const pv_curvature *curvature, const pv_tile *row, size_t sampled,
                           double *bends, double *sums) {
    const pv_examples *examples = curvature->examples;
    size_t example = curvature->sample[sampled], stride = curvature->stride;
    size_t count = pv_listed_count(examples->lists, example);
    const uint32_t *labels = pv_listed_labels(examples->lists, example);
    size_t entries = row->dense + row->starts[1] - row->starts[0], last = curvature->height - 1;
    for (size_t i = 0; i < count; i++) bends[i] = curvature->padded[last * stride + labels[i]];
    for (size_t entry = 0, feature; entry < entries; entry++) {
        double value = entry_of(row, entry, &feature);
        for (size_t i = 0; i < count; i++)
            bends[i] += value * curvature->padded[feature * stride + labels[i]];
    }
    double top, total;
    for (size_t i = count; i < pv_label_stride(count); i++) bends[i] = -INFINITY;
    curvature->kernels->softmax(bends, 1, pv_label_stride(count), &top, &total);
    double weight = curvature->c * curvature->shares[sampled] *
                    (examples->weights ? examples->weights[example] : 1);
    for (size_t i = 0; i < count; i++) {
        bends[i] *= weight * (1 - bends[i]);
        sums[2 * last * stride + labels[i]] += bends[i];
    }
    for (size_t entry = 0, feature; entry < entries; entry++) {
        double value = entry_of(row, entry, &feature), *squares = sums + 2 * feature * stride;
        for (size_t i = 0; i < count; i++) {
            squares[labels[i]] += value * value * bends[i];
            squares[stride + labels[i]] += value * bends[i];
        }
    }
}

static void sum_part(void *context, size_t task, size_t worker) {
    const pv_curvature *curvature = context;
    const pv_examples *examples = curvature->examples;
    const workspace *space = &curvature->workspaces[worker];
    double *sums = curvature->sums[task];
    memset(sums, 0, curvature->feature_pairs * curvature->pair_stride * sizeof *sums);
    pv_tile pairs = {0,
                     curvature->dense_pairs,
                     curvature->feature_pairs - curvature->dense_pairs - 1,
                     space->products,
                     space->starts,
                     space->indexes,
                     space->values};
    size_t end = curvature->sample_count * (task + 1) / PARTS;
    for (size_t i = curvature->sample_count * task / PARTS; i < end; i++) {
        pv_tile row = pv_linear_tile(curvature->kernels, &examples->shape, &examples->features,
                                     curvature->sample[i], 1, space->numbers);
        if (examples->lists) {
            add_listed_row(curvature, &row, i, space->probabilities, sums);
            continue;
        }
        bend_row(curvature, &row, i, space->probabilities,
                 space->bends + pairs.rows * curvature->pair_stride);
        pair_row(curvature, &row, space, pairs.rows++);
        if (pairs.rows < TILE_ROWS && i + 1 < end) continue;
        curvature->kernels->backward(&pairs, space->bends, curvature->pair_stride, sums);
        pairs.rows = 0;
    }
}

// Intercepts have no penalty, but need a little curvature when no row bends them.
static double penalty(const pv_curvature *curvature, size_t feature) {
    return feature + 1 < curvature->height ? 1 : 1e-9 * curvature->c;
}

// The lower triangle of the Hessian, with its diagonal raised by a share of itself.
static void lay_out(pv_curvature *curvature, double damping) {
    size_t labels = curvature->examples->shape.labels;
    for (size_t i = 0; i < curvature->size; i++) {
        double *row = curvature->factor + i * curvature->size;
        size_t b = i / labels, l = i % labels;
        for (size_t j = 0, a = 0, k = 0; j <= i; j++) {
            row[j] = curvature->sums[0][pair(a, b) * curvature->pair_stride + any_pair(k, l)];
            if (++k == labels) k = 0, a++;
        }
        row[i] += damping * row[i] + penalty(curvature, b);
    }
}

// Cholesky, in place. Fails if rounding leaves no pivot.
static bool factorise(pv_curvature *curvature, const pv_blas *blas) {
    size_t size = curvature->size;
    if (blas->dpotrf) {
        blasint order = (blasint)size, failure;
        blas->dpotrf("U", &order, curvature->factor, &order, &failure, 1);
        return failure == 0;
    }
    for (size_t i = 0; i < size; i++) {
        double *row = curvature->factor + i * size;
        for (size_t j = 0; j <= i; j++) {
            const double *above = curvature->factor + j * size;
            double entry = row[j] - curvature->kernels->dot(row, above, j);
            if (j == i && !(entry > 0)) return false;
            row[j] = j == i ? sqrt(entry) : entry / above[j];
        }
    }
    return true;
}

static void invert_whole(pv_curvature *curvature) {
    pv_blas blas = {0};
    if (curvature->size >= LEAST_LAPACK_WEIGHTS) pv_blas_try(&blas);
    for (int power = -9; power <= 3; power += 3) {
        lay_out(curvature, pow(10, power));
        if (factorise(curvature, &blas)) break;
    }
    pv_blas_release(&blas);
}

static void invert_diagonal(pv_curvature *curvature) {
    size_t labels = curvature->examples->shape.labels, stride = curvature->stride;
    size_t last = curvature->height - 1;
    const double *totals = curvature->sums[0] + 2 * last * stride;
    double *intercepts = curvature->factor + last * labels;
    for (size_t k = 0; k < labels; k++) intercepts[k] = 1 / (totals[k] + penalty(curvature, last));
    for (size_t feature = 0; feature < last; feature++) {
        const double *squares = curvature->sums[0] + 2 * feature * stride, *sums = squares + stride;
        for (size_t k = 0; k < labels; k++) {
            double mean = curvature->means[feature * labels + k] = sums[k] * intercepts[k];
            double bend = squares[k] - mean * sums[k];
            curvature->factor[feature * labels + k] = 1 / (1 + (bend > 0 ? bend : 0));
        }
    }
}

void pv_curvature_measure(pv_curvature *curvature, const double *matrix) {
    pv_pad_weights(&curvature->examples->shape, matrix, curvature->padded);
    pv_pool_run(curvature->pool, PARTS, sum_part, curvature);
    for (size_t i = 1; i < PARTS; i++) {
        curvature->kernels->add(1, curvature->sums[i],
                                curvature->feature_pairs * curvature->pair_stride,
                                curvature->sums[0]);
    }
    (curvature->full ? invert_whole : invert_diagonal)(curvature);
}

static void solve_full(const pv_curvature *curvature, double *vector) {
    for (size_t i = 0; i < curvature->size; i++) {
        const double *row = curvature->factor + i * curvature->size;
        vector[i] = (vector[i] - curvature->kernels->dot(row, vector, i)) / row[i];
    }
    for (size_t i = curvature->size; i-- > 0;) {
        const double *row = curvature->factor + i * curvature->size;
        vector[i] /= row[i];
        curvature->kernels->add(-vector[i], row, i, vector);
    }
}

// Adding one number to a feature's weight for every label changes no probability, so at the optimum
// those weights sum to 0. The diagonal cannot see that flat direction, so steps are kept out of it.
static void divide_row(const pv_curvature *curvature, const double *inverse, double *row) {
    size_t labels = curvature->examples->shape.labels;
    double total = 0;
    for (size_t k = 0; k < labels; k++) total += inverse[k];
    double shift = curvature->kernels->dot(inverse, row, labels) / total;
    for (size_t k = 0; k < labels; k++) row[k] = (row[k] - shift) * inverse[k];
}

static void solve_diagonal(const pv_curvature *curvature, double *matrix) {
    size_t labels = curvature->examples->shape.labels, last = curvature->size - labels;
    double *intercepts = matrix + last, *slopes = curvature->workspaces->probabilities;
    memcpy(slopes, intercepts, labels * sizeof *slopes);
    divide_row(curvature, curvature->factor + last, intercepts);
    for (size_t at = 0; at < last; at += labels) {
        const double *means = curvature->means + at;
        for (size_t k = 0; k < labels; k++) matrix[at + k] -= means[k] * slopes[k];
        divide_row(curvature, curvature->factor + at, matrix + at);
        for (size_t k = 0; k < labels; k++) intercepts[k] -= means[k] * matrix[at + k];
    }
}

void pv_curvature_solve(const pv_curvature *curvature, double *matrix) {
    (curvature->full ? solve_full : solve_diagonal)(curvature, matrix);
}
