// The Hessian's entry for weights (a, k) and (b, l) is the penalty's plus
//   C times the sum over rows of  x[a] x[b] * p[k] ([k = l] - p[l]),
// which is a gradient sum with pairs of features for features and pairs of labels for labels, so
// the same kernel adds it up. A small model keeps it whole and factors it by Cholesky. A large one
// keeps the diagonal, of features centred for each label so that they do not fight its intercept.
// Rows are sampled: the more surely the rarer their categories or label, or the longer they are.
// A long run of them with one mask pairs only its allowed labels.
#include "runtime/learn/linear/logistic.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "runtime/base/mask.h"
#include "runtime/base/random.h"
#include "runtime/kernels/blas.h"
#include "runtime/learn/grouping.h"

enum {
    MOST_FULL_WEIGHTS = 1500,
    LEAST_LAPACK_WEIGHTS = 400, // for fewer, loading OpenBLAS takes longer than it saves
    PARTS = 4,
    TILE_ROWS = 16,
    LEAST_SAMPLE = 500, // rows wanted of each category and label
    LEAST_REUSE = 8,    // how often a packed sum must be added to, to be worth unpacking
};

// Sampled rows. A packed run has one mask, and its sums have a column for each allowed pair.
typedef struct run {
    size_t first, end, stride;
    bool packed;
} run;

typedef struct part {
    run *runs;
    size_t run_count;
    double *sums;
} part;

typedef struct workspace {
    double *numbers, *probabilities, *hessians, *products, *packed;
    size_t *starts;
    uint32_t *indexes, *labels;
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
    size_t dense_pairs, feature_pairs, pair_stride, widest_packed, most_entries;
    uint32_t *sample;
    float *shares; // how many rows each sampled one stands for
    size_t sample_count;
    part parts[PARTS]; // the first ends with the sums of all
    double *padded;
    double *factor; // square, with its lower triangle in use; or the diagonal's inverse
    double *means;  // for the diagonal: of each feature, as each label's Hessian weighs the rows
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

float *pv_curvature_shares(const pv_examples *examples, double portion, pv_arena *arena) {
    const pv_features *features = &examples->features;
    size_t rows = features->rows, dense = examples->shape.dense;
    uint32_t *seen = PV_NEW(arena, uint32_t, examples->shape.sparse);
    uint32_t *recorded = PV_NEW(arena, uint32_t, examples->shape.labels);
    float *shares = PV_NEW(arena, float, rows);
    if (arena->failed) return NULL;
    double wanted = portion * (LEAST_SAMPLE + 20.0 * (double)dense), typical = 0;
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
    for (size_t row = 0; row < rows && !arena->failed; row++) {
        if (pv_random_uniform(&random) * curvature->shares[row] >= 1) continue;
        curvature->sample[curvature->sample_count] = (uint32_t)row;
        curvature->shares[curvature->sample_count++] = curvature->shares[row];
    }
}

static const uint32_t *mask_of(const pv_curvature *curvature, size_t sampled) {
    return pv_examples_mask(curvature->examples, curvature->sample[sampled]);
}

// The rows from `first` that share its mask, packed if that saves work. It counts their cost.
static run plan_run(pv_curvature *curvature, size_t first, size_t end) {
    size_t words = pv_mask_words(curvature->examples->shape.labels), pairs = 0, next = first;
    for (; next < end; next++) {
        if (curvature->full && memcmp(mask_of(curvature, first), mask_of(curvature, next),
                                      words * sizeof(uint32_t)) != 0)
            break;
        size_t entries = count_sparse_pairs(curvature, curvature->sample[next]);
        if (entries > curvature->most_entries) curvature->most_entries = entries;
        pairs += curvature->dense_pairs + 3 * entries + 20;
    }
    run own = {first, next, curvature->pair_stride, false};
    size_t width = pv_examples_width(curvature->examples);
    if (curvature->full) {
        width = pv_label_stride(pair(0, pv_mask_count(mask_of(curvature, first), words)));
        own.packed = pairs * (own.stride - width) > LEAST_REUSE * curvature->feature_pairs * width;
        if (own.packed) own.stride = width;
        if (own.packed && width > curvature->widest_packed) curvature->widest_packed = width;
        width = own.stride;
    }
    curvature->cost += (double)pairs * (double)(width + 8);
    return own;
}

static part new_part(pv_curvature *curvature, size_t first, size_t end, pv_arena *arena) {
    part out = {.sums = PV_NEW(arena, double, curvature->feature_pairs * curvature->pair_stride)};
    while (first < end && !arena->failed) {
        run next = plan_run(curvature, first, end);
        first = next.end;
        if (!next.packed && out.run_count && !out.runs[out.run_count - 1].packed) {
            out.runs[out.run_count - 1].end = next.end;
            continue;
        }
        run *added = PV_PUSH(arena, out.runs, out.run_count);
        if (added) *added = next;
    }
    return out;
}

static workspace new_workspace(const pv_curvature *curvature, pv_arena *arena) {
    return (workspace){
        .numbers = PV_NEW(arena, double, curvature->examples->shape.dense),
        .probabilities = PV_NEW(arena, double, curvature->stride),
        .hessians = PV_NEW(arena, double, TILE_ROWS * curvature->pair_stride),
        .products = PV_NEW(arena, double, TILE_ROWS * curvature->dense_pairs),
        .packed = PV_NEW(arena, double, curvature->feature_pairs * curvature->widest_packed),
        .labels = PV_NEW(arena, uint32_t, curvature->examples->shape.labels),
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
        curvature->parts[i] = new_part(curvature, curvature->sample_count * i / PARTS,
                                       curvature->sample_count * (i + 1) / PARTS, arena);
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

static double weight_of(const pv_curvature *curvature, size_t sampled) {
    return curvature->c * curvature->shares[sampled] *
           pv_examples_weight(curvature->examples, curvature->sample[sampled]);
}

// The second derivatives of one row's loss by the scores of the workspace's `count` labels.
static void row_hessian(const pv_curvature *curvature, const pv_tile *row, size_t sampled,
                        const workspace *space, size_t count, double *hessians) {
    double top, total, *probabilities = space->probabilities;
    curvature->kernels->forward(row, curvature->padded, curvature->stride, probabilities);
    pv_scores_mask(probabilities, mask_of(curvature, sampled), curvature->examples->shape.labels);
    curvature->kernels->softmax(probabilities, 1, curvature->stride, &top, &total);
    double weight = weight_of(curvature, sampled);
    for (size_t l = 0; l < count; l++) {
        probabilities[l] = probabilities[space->labels[l]];
        double scaled = weight * probabilities[l];
        for (size_t k = 0; curvature->full && k < l; k++) *hessians++ = -scaled * probabilities[k];
        *hessians++ = scaled * (1 - probabilities[l]);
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

// The diagonal's sums for a row that has a list. `hessians` is scratch.
static void add_listed_row(const pv_curvature *curvature, const pv_tile *row, size_t sampled,
                           double *hessians, double *sums) {
    const pv_examples *examples = curvature->examples;
    size_t example = curvature->sample[sampled], stride = curvature->stride;
    size_t count = pv_listed_count(examples->lists, example);
    const uint32_t *labels = pv_listed_labels(examples->lists, example);
    size_t entries = row->dense + row->starts[1] - row->starts[0], last = curvature->height - 1;
    for (size_t i = 0; i < count; i++) hessians[i] = curvature->padded[last * stride + labels[i]];
    for (size_t entry = 0, feature; entry < entries; entry++) {
        double value = entry_of(row, entry, &feature);
        for (size_t i = 0; i < count; i++)
            hessians[i] += value * curvature->padded[feature * stride + labels[i]];
    }
    double top, total;
    for (size_t i = count; i < pv_label_stride(count); i++) hessians[i] = -INFINITY;
    curvature->kernels->softmax(hessians, 1, pv_label_stride(count), &top, &total);
    double weight = weight_of(curvature, sampled);
    for (size_t i = 0; i < count; i++) {
        hessians[i] *= weight * (1 - hessians[i]);
        sums[2 * last * stride + labels[i]] += hessians[i];
    }
    for (size_t entry = 0, feature; entry < entries; entry++) {
        double value = entry_of(row, entry, &feature), *squares = sums + 2 * feature * stride;
        for (size_t i = 0; i < count; i++) {
            squares[labels[i]] += value * value * hessians[i];
            squares[stride + labels[i]] += value * hessians[i];
        }
    }
}

static void sum_run(const pv_curvature *curvature, const run *rows, const workspace *space,
                    size_t label_count, double *sums) {
    const pv_examples *examples = curvature->examples;
    pv_tile pairs = {0,
                     curvature->dense_pairs,
                     curvature->feature_pairs - curvature->dense_pairs - 1,
                     space->products,
                     space->starts,
                     space->indexes,
                     space->values};
    for (size_t i = rows->first; i < rows->end; i++) {
        pv_tile row = pv_linear_tile(curvature->kernels, &examples->shape, &examples->features,
                                     curvature->sample[i], 1, space->numbers);
        if (examples->lists) {
            add_listed_row(curvature, &row, i, space->probabilities, sums);
            continue;
        }
        row_hessian(curvature, &row, i, space, label_count,
                    space->hessians + pairs.rows * rows->stride);
        pair_row(curvature, &row, space, pairs.rows++);
        if (pairs.rows < TILE_ROWS && i + 1 < rows->end) continue;
        curvature->kernels->backward(&pairs, space->hessians, rows->stride, sums);
        pairs.rows = 0;
    }
}

static void sum_packed(const pv_curvature *curvature, const run *rows, const workspace *space,
                       double *sums) {
    size_t count = pv_mask_list(mask_of(curvature, rows->first), curvature->examples->shape.labels,
                                space->labels);
    memset(space->packed, 0, curvature->feature_pairs * rows->stride * sizeof *sums);
    sum_run(curvature, rows, space, count, space->packed);
    for (size_t i = 0; i < curvature->feature_pairs; i++, sums += curvature->pair_stride) {
        const double *packed = space->packed + i * rows->stride;
        for (size_t l = 0; l < count; l++)
            for (size_t k = 0; k <= l; k++)
                sums[pair(space->labels[k], space->labels[l])] += *packed++;
    }
}

// No one reads the padding of sums, so what an earlier run left in that of `hessians` does no harm.
static void sum_part(void *context, size_t task, size_t worker) {
    const pv_curvature *curvature = context;
    const part *own = &curvature->parts[task];
    const workspace *space = &curvature->workspaces[worker];
    size_t labels = curvature->examples->shape.labels;
    memset(own->sums, 0, curvature->feature_pairs * curvature->pair_stride * sizeof *own->sums);
    for (size_t i = 0; i < own->run_count; i++) {
        if (own->runs[i].packed) {
            sum_packed(curvature, &own->runs[i], space, own->sums);
            continue;
        }
        for (size_t k = 0; k < labels; k++) space->labels[k] = (uint32_t)k;
        sum_run(curvature, &own->runs[i], space, labels, own->sums);
    }
}

// Intercepts have no penalty, but need a little curvature when no row gives them any.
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
            row[j] = curvature->parts->sums[pair(a, b) * curvature->pair_stride + any_pair(k, l)];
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
    const double *totals = curvature->parts->sums + 2 * last * stride;
    double *intercepts = curvature->factor + last * labels;
    for (size_t k = 0; k < labels; k++) intercepts[k] = 1 / (totals[k] + penalty(curvature, last));
    for (size_t feature = 0; feature < last; feature++) {
        const double *squares = curvature->parts->sums + 2 * feature * stride,
                     *sums = squares + stride;
        for (size_t k = 0; k < labels; k++) {
            double mean = curvature->means[feature * labels + k] = sums[k] * intercepts[k];
            double centred = squares[k] - mean * sums[k];
            curvature->factor[feature * labels + k] = 1 / (1 + (centred > 0 ? centred : 0));
        }
    }
}

void pv_curvature_measure(pv_curvature *curvature, const double *matrix) {
    pv_pad_weights(&curvature->examples->shape, matrix, curvature->padded);
    pv_pool_run(curvature->pool, PARTS, sum_part, curvature);
    for (size_t i = 1; i < PARTS; i++) {
        curvature->kernels->add(1, curvature->parts[i].sums,
                                curvature->feature_pairs * curvature->pair_stride,
                                curvature->parts->sums);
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
