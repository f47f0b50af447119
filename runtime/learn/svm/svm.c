// Crammer and Singer's multi-class support vector machine through the masks.
//   minimise  |W|^2 / 2 + sum over i of U[i] * max over allowed k of g(i, k) - g(i, y[i])
//   g(i, k) = [k is not y[i]] + h(x[i], k),  U[i] = C * weight[i],  with a constant feature 1
// In the dual, each row spreads U[i] over its allowed labels as shares b(i, k), and
//   w[k] = sum over i of (U[i] [k = y[i]] - b(i, k)) x[i]
// The duality gap is the sum over rows of  U[i] max g(i, k) - sum over k of b(i, k) g(i, k).
//
// Rounds alternate two steps. A survey scores every row on threads, measures the gap, and lists the
// few labels of each row whose shares could move. Coordinate ascent then works on those alone, a
// row at a time, dropping the ones that settle. Only shares that are listed take memory.
//
// Ascent alone crawls when U |x|^2 is large. So each round adds kappa |W - Y|^2 / 2 to the problem,
// with kappa the mean of U |x|^2, and momentum moves the anchor Y between rounds (Shalev-Shwartz
// and Zhang's accelerated proximal SDCA). The gap that decides when to stop is the true problem's.
// If neither bound improves for a while, kappa is halved, toward plain ascent, which always
// converges.
#include <math.h>
#include <string.h>

#include "runtime/base/mask.h"
#include "runtime/base/memory.h"
#include "runtime/base/random.h"
#include "runtime/learn/svm/structured.h"

enum { PARTS = 16, MOST_ADDED = 4, MOST_ROUNDS = 2000, LEAST_ROUND_MOVES = 20000, PATIENCE = 10 };
static const double TOLERANCE = 1e-5; // of the gap, as a share of the objective

typedef struct share {
    double amount;
    uint32_t label;
} share;

typedef struct share_list {
    share *items;
    size_t count, capacity;
} share_list;

// Some rows in a run. Their shares stand row after row.
typedef struct part {
    _Alignas(64) share_list shares;
    share_list spare;
    double loss, gap;
    bool failed;
} part;

// A row whose first `count` shares are still moving.
typedef struct active_row {
    share *shares;
    uint32_t row, count;
    double reach; // (1 + kappa) / |x|^2
} active_row;

typedef struct workspace {
    double *numbers, *scores;
} workspace;

typedef struct solver {
    const pv_examples *examples;
    const pv_kernels *kernels;
    pv_pool *pool;
    double c;
    size_t rows, labels, height, stride, tile_rows;
    double *by_label;        // the weights, a row for each label
    double *by_feature;      // a padded transpose, for surveys
    double *anchor, *former; // laid out likewise: Y, and the weights of the round before
    double kappa, damping;   // the second is 1 / (1 + kappa)
    double *best;            // the matrix with the lowest objective so far
    uint32_t *counts;        // of each row's shares
    part parts[PARTS];
    workspace *workspaces;
    active_row *active;
    size_t active_count;
    double *targets;
    pv_random random;
} solver;

static double budget(const solver *s, size_t row) {
    return s->c * pv_examples_weight(s->examples, row);
}

static size_t part_start(const solver *s, size_t number) {
    return s->rows * number / PARTS;
}

// ---- The survey

// Lists the labels that hold a share, then the highest of those that would gain one. `gains` is
// g(row, k), masked, and is used up.
static size_t survey_row(const solver *s, size_t row, double *gains, const share *old,
                         share *listed, part *sums) {
    double own = gains[s->examples->truth[row]], least = INFINITY, top = -INFINITY, held = 0;
    size_t count = 0;
    for (size_t i = 0; i < s->counts[row]; i++) {
        if (old[i].amount == 0) continue;
        double gain = gains[old[i].label];
        gains[old[i].label] = -INFINITY;
        least = gain < least ? gain : least;
        top = gain > top ? gain : top;
        held += old[i].amount * (gain - own);
        listed[count++] = old[i];
    }
    for (size_t added = 0; added < MOST_ADDED; added++) {
        size_t best = s->labels;
        double gain = least;
        for (size_t k = 0; k < s->labels; k++)
            if (gains[k] > gain) gain = gains[best = k];
        if (best == s->labels) break;
        gains[best] = -INFINITY;
        top = gain > top ? gain : top;
        listed[count++] = (share){0, (uint32_t)best};
    }
    double loss = budget(s, row) * (top - own);
    sums->loss += loss;
    sums->gap += loss - held;
    return count;
}

static void survey_part(void *context, size_t task, size_t worker) {
    solver *s = context;
    const pv_examples *examples = s->examples;
    const workspace *space = &s->workspaces[worker];
    part *own = &s->parts[task];
    size_t first = part_start(s, task), end = part_start(s, task + 1);
    size_t words = pv_mask_words(s->labels), read = 0;
    share_list *fresh = &own->spare;
    own->loss = own->gap = 0;
    own->failed = !PV_RESERVE(fresh->items, fresh->capacity,
                              own->shares.count + MOST_ADDED * (end - first) + 1);
    fresh->count = 0;
    for (size_t count; first < end && !own->failed; first += count) {
        count = end - first < s->tile_rows ? end - first : s->tile_rows;
        pv_tile tile = pv_linear_tile(s->kernels, &examples->shape, &examples->features, first,
                                      count, space->numbers);
        s->kernels->forward(&tile, s->by_feature, s->stride, space->scores);
        for (size_t row = first; row < first + count; row++) {
            double *gains = space->scores + (row - first) * s->stride;
            pv_scores_mask(gains, examples->masks + row * words, s->labels);
            gains[examples->truth[row]] -= 1; // Only differences between gains matter.
            size_t listed = survey_row(s, row, gains, own->shares.items + read,
                                       fresh->items + fresh->count, own);
            read += s->counts[row];
            fresh->count += s->counts[row] = (uint32_t)listed;
        }
    }
    share_list old = own->shares;
    own->shares = *fresh;
    own->spare = old;
}

static void list_active(solver *s) {
    const pv_examples *examples = s->examples;
    s->active_count = 0;
    for (size_t number = 0; number < PARTS; number++) {
        share *shares = s->parts[number].shares.items;
        for (size_t row = part_start(s, number); row < part_start(s, number + 1); row++) {
            if (s->counts[row] > 1) {
                double square =
                    pv_features_square_norm(&examples->features, examples->shape.dense, row);
                s->active[s->active_count++] =
                    (active_row){shares, (uint32_t)row, s->counts[row], (1 + s->kappa) / square};
            }
            shares += s->counts[row];
        }
    }
}

// Lists the active rows, and sets the objective and the sum of the rows' gaps. False when memory
// runs out.
static bool survey(solver *s, double *objective, double *gap) {
    for (size_t k = 0; k < s->labels; k++)
        for (size_t j = 0; j < s->height; j++)
            s->by_feature[j * s->stride + k] = s->by_label[k * s->height + j];
    pv_pool_run(s->pool, PARTS, survey_part, s);
    *objective = s->kernels->dot(s->by_label, s->by_label, s->labels * s->height) / 2;
    *gap = 0;
    for (const part *each = s->parts; each < s->parts + PARTS; each++) {
        if (each->failed) return false;
        *objective += each->loss;
        *gap += each->gap;
    }
    list_active(s);
    return true;
}

// ---- The ascent

static double score_label(const solver *s, const pv_tile *row, size_t label) {
    const double *weights = s->by_label + label * s->height, *sparse = weights + row->dense;
    double sum = sparse[row->sparse];
    if (row->dense) sum += s->kernels->dot(weights, row->numbers, row->dense);
    for (size_t at = row->starts[0]; at < row->starts[1]; at++)
        sum += sparse[row->indexes[at]] * (row->values ? row->values[at] : 1);
    return sum;
}

static void add_row(const solver *s, const pv_tile *row, size_t label, double factor) {
    double *weights = s->by_label + label * s->height, *sparse = weights + row->dense;
    sparse[row->sparse] += factor;
    if (row->dense) s->kernels->add(factor, row->numbers, row->dense, weights);
    for (size_t at = row->starts[0]; at < row->starts[1]; at++)
        sparse[row->indexes[at]] += factor * (row->values ? row->values[at] : 1);
}

// The level above which the targets add up to `total`, by Michelot's method.
static double find_level(const double *targets, size_t count, double total) {
    double level = -INFINITY;
    for (size_t before = count + 1;;) {
        double sum = -total;
        size_t above = 0;
        for (size_t i = 0; i < count; i++) {
            sum += targets[i] > level ? targets[i] : 0;
            above += targets[i] > level;
        }
        if (above >= before || !above) return level;
        level = sum / (double)above;
        before = above;
    }
}

// Moves one row's shares to their best, and returns the row's gap as it was before.
static double move_row(solver *s, active_row *own) {
    const pv_examples *examples = s->examples;
    pv_tile row = pv_linear_tile(s->kernels, &examples->shape, &examples->features, own->row, 1,
                                 s->workspaces->numbers);
    share *shares = own->shares;
    double *targets = s->targets, top = -INFINITY, gap = 0;
    for (size_t i = 0; i < own->count; i++) {
        targets[i] = score_label(s, &row, shares[i].label) -
                     (shares[i].label == (uint32_t)examples->truth[own->row]);
        top = targets[i] > top ? targets[i] : top;
    }
    for (size_t i = 0; i < own->count; i++) {
        gap += shares[i].amount * (top - targets[i]);
        targets[i] = shares[i].amount - (top - targets[i]) * own->reach;
    }
    double level = find_level(targets, own->count, budget(s, own->row));
    for (size_t i = own->count; i-- > 0;) {
        double amount = targets[i] > level ? targets[i] - level : 0;
        if (amount != shares[i].amount) {
            add_row(s, &row, shares[i].label, (shares[i].amount - amount) * s->damping);
            shares[i].amount = amount;
        } else if (amount == 0) {
            share settled = shares[i];
            shares[i] = shares[--own->count];
            shares[own->count] = settled;
        }
    }
    return gap;
}

// Rows come in random order, so on large data each would wait for memory.
static inline __attribute__((always_inline)) void fetch_ahead(const solver *s, size_t place) {
    enum { AHEAD = 8 };
    if (place + AHEAD >= s->active_count) return;
    const pv_features *features = &s->examples->features;
    const active_row *far = &s->active[place + AHEAD];
    size_t dense = s->examples->shape.dense;
    __builtin_prefetch(far->shares);
    __builtin_prefetch(features->dense + far->row * dense);
    __builtin_prefetch(features->dense + (far->row + 1) * dense);
    __builtin_prefetch(features->starts + far->row);
    __builtin_prefetch(s->examples->truth + far->row);
    __builtin_prefetch(features->indexes + features->starts[s->active[place + AHEAD / 2].row]);
}

// One pass over the active rows, in a new random order. Returns the sum of their gaps.
static double ascend(solver *s) {
    double gap = 0;
    size_t kept = 0;
    for (size_t left = s->active_count; left > 1; left--) {
        size_t pick = pv_random_below(&s->random, (uint32_t)left);
        active_row picked = s->active[pick];
        s->active[pick] = s->active[left - 1];
        s->active[left - 1] = picked;
    }
    for (size_t i = 0; i < s->active_count; i++) {
        active_row own = s->active[i];
        fetch_ahead(s, i);
        gap += move_row(s, &own);
        if (own.count > 1) s->active[kept++] = own;
    }
    s->active_count = kept;
    return gap;
}

// ---- The rounds

// Moves the anchor past the weights, by Nesterov's momentum, unless they have turned back. Returns
// half the square of the distance from the weights to those that the shares stand for.
static double move_anchor(solver *s, double kappa) {
    size_t size = s->labels * s->height;
    double damping = 1 / (1 + kappa), turn = 0, distance = 0;
    for (size_t i = 0; i < size; i++)
        turn += (s->anchor[i] - s->by_label[i]) * (s->by_label[i] - s->former[i]);
    double momentum = turn > 0 || kappa != s->kappa ? 0 : (1 - sqrt(damping)) / (1 + sqrt(damping));
    for (size_t i = 0; i < size; i++) {
        double weight = s->by_label[i], shared = weight + s->kappa * (weight - s->anchor[i]);
        s->anchor[i] = weight + momentum * (weight - s->former[i]);
        s->former[i] = weight;
        s->by_label[i] = s->anchor[i] + damping * (shared - s->anchor[i]);
        distance += (shared - s->by_label[i]) * (shared - s->by_label[i]) / 2;
    }
    s->kappa = kappa;
    s->damping = damping;
    return distance;
}

static void keep_best(solver *s) {
    for (size_t j = 0; j < s->height; j++)
        memcpy(s->best + j * s->labels, s->by_feature + j * s->stride, s->labels * sizeof *s->best);
}

static pv_status close_gap(solver *s, const pv_job *job, pv_fit_result *result, pv_error *err) {
    double objective, gap, dual = 0, blind = 0;
    size_t idle = 0; // rounds since either bound improved
    *result = (pv_fit_result){.objective = INFINITY};
    for (;; result->iterations++) {
        bool stalled = ++idle % PATIENCE == 0;
        double distance = move_anchor(s, stalled ? s->kappa / 2 : s->kappa);
        if (!survey(s, &objective, &gap)) return pv_fail_memory(err);
        if (objective < result->objective) {
            result->objective = objective;
            keep_best(s);
            idle = 0;
        }
        if (objective - gap - distance > dual) dual = objective - gap - distance, idle = 0;
        double left = result->objective > dual ? 1 - dual / result->objective : 0;
        result->converged = left <= TOLERANCE;
        if (result->converged) return PV_OK;
        if (result->iterations == 0) blind = objective;
        if (result->iterations == MOST_ROUNDS) {
            result->diverged = left > 0.5 && result->objective > 0.9 * blind;
            pv_job_remark(job, PV_LEVEL_WARNING,
                          "svm stopped with a duality gap of %.2g%% of its objective; a lower --c, "
                          "or scaled features, make the problem easier",
                          100 * left);
            return PV_OK;
        }
        for (size_t work = 0; s->active_count && work < 2 * s->rows + LEAST_ROUND_MOVES;) {
            work += s->active_count;
            PV_TRY(pv_job_progress(job, err, "training", log(left) / log(TOLERANCE),
                                   "objective %.6g", result->objective));
            if (ascend(s) <= gap / 10) break;
        }
    }
}

// At first each row's whole budget is on its recorded label, so all weights are 0.
static bool start(solver *s, pv_arena *arena) {
    s->by_label = PV_NEW(arena, double, s->labels * s->height);
    s->by_feature = PV_NEW(arena, double, s->height * s->stride);
    s->best = PV_NEW(arena, double, s->height * s->labels);
    s->anchor = PV_NEW(arena, double, s->labels * s->height);
    s->former = PV_NEW(arena, double, s->labels * s->height);
    for (size_t row = 0; row < s->rows; row++)
        s->kappa += budget(s, row) *
                    pv_features_square_norm(&s->examples->features, s->examples->shape.dense, row) /
                    (double)s->rows;
    s->damping = 1 / (1 + s->kappa);
    s->counts = PV_NEW(arena, uint32_t, s->rows);
    s->active = PV_NEW(arena, active_row, s->rows);
    s->targets = PV_NEW(arena, double, s->labels);
    s->workspaces = PV_NEW(arena, workspace, pv_pool_size(s->pool));
    for (size_t i = 0; i < pv_pool_size(s->pool) && !arena->failed; i++) {
        s->workspaces[i] =
            (workspace){PV_NEW(arena, double, s->tile_rows * s->examples->shape.dense),
                        PV_NEW(arena, double, s->tile_rows * s->stride)};
    }
    if (arena->failed) return false;
    for (size_t number = 0; number < PARTS; number++) {
        share_list *list = &s->parts[number].shares;
        size_t first = part_start(s, number), end = part_start(s, number + 1);
        if (!PV_RESERVE(list->items, list->capacity, end - first + 1)) return false;
        for (size_t row = first; row < end; row++) {
            s->counts[row] = 1;
            list->items[list->count++] = (share){budget(s, row), (uint32_t)s->examples->truth[row]};
        }
    }
    return true;
}

static pv_status fit(const pv_examples *examples, const pv_fit_options *options, const pv_job *job,
                     pv_arena *arena, void **weights, pv_fit_result *result, pv_error *err) {
    const pv_feature_shape *shape = &examples->shape;
    pv_arena scratch = {0};
    solver s = {.examples = examples,
                .kernels = pv_kernels_best(),
                .pool = job->pool,
                .c = pv_fit_c(options),
                .rows = examples->features.rows,
                .labels = shape->labels,
                .height = pv_linear_height(shape),
                .stride = pv_label_stride(shape->labels),
                .tile_rows = pv_linear_tile_rows(shape),
                .random = {options->seed}};
    pv_status status = start(&s, &scratch) ? close_gap(&s, job, result, err) : pv_fail_memory(err);
    if (status == PV_OK) status = pv_linear_new(shape, s.best, arena, weights, err);
    for (part *each = s.parts; each < s.parts + PARTS; each++) {
        free(each->shares.items);
        free(each->spare.items);
    }
    pv_arena_free(&scratch);
    return status;
}

const pv_learner pv_learner_svm = {.name = "svm",
                                   .options = "c=1",
                                   .fit = fit,
                                   PV_LINEAR_METHODS,
                                   .gives_margins = true,
                                   .fit_groups = pv_svm_fit_groups};
