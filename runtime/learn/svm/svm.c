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

#include "runtime/base/memory.h"
#include "runtime/learn/svm/solver.h"

enum { MOST_ROUNDS = 2000, LEAST_ROUND_MOVES = 20000, PATIENCE = 10 };
static const double TOLERANCE = 1e-5; // of the gap, as a share of the objective

// Moves the anchor past the weights, by Nesterov's momentum, unless they have turned back. Returns
// half the square of the distance from the weights to those that the shares stand for.
static double move_anchor(pv_svm *s, double pull) {
    size_t size = s->labels * s->height;
    double give = 1 / (1 + pull), turn = 0, distance = 0;
    for (size_t i = 0; i < size; i++)
        turn += (s->anchor[i] - s->by_label[i]) * (s->by_label[i] - s->former[i]);
    double momentum = turn > 0 || pull != s->pull ? 0 : (1 - sqrt(give)) / (1 + sqrt(give));
    for (size_t i = 0; i < size; i++) {
        double weight = s->by_label[i], shared = weight + s->pull * (weight - s->anchor[i]);
        s->anchor[i] = weight + momentum * (weight - s->former[i]);
        s->former[i] = weight;
        s->by_label[i] = s->anchor[i] + give * (shared - s->anchor[i]);
        distance += (shared - s->by_label[i]) * (shared - s->by_label[i]) / 2;
    }
    s->pull = pull;
    s->give = give;
    return distance;
}

static void keep_best(pv_svm *s) {
    for (size_t j = 0; j < s->height; j++)
        memcpy(s->best + j * s->labels, s->by_feature + j * s->stride, s->labels * sizeof *s->best);
}

static pv_status close_gap(pv_svm *s, const pv_job *job, pv_fit_result *result, pv_error *err) {
    double objective, gap, dual = 0;
    size_t idle = 0; // rounds since either bound improved
    *result = (pv_fit_result){.objective = INFINITY};
    for (;; result->iterations++) {
        bool stalled = ++idle % PATIENCE == 0;
        double distance = move_anchor(s, stalled ? s->pull / 2 : s->pull);
        if (!pv_svm_survey(s, &objective, &gap)) return pv_fail_memory(err);
        if (objective < result->objective) {
            result->objective = objective;
            keep_best(s);
            idle = 0;
        }
        if (objective - gap - distance > dual) dual = objective - gap - distance, idle = 0;
        double left = result->objective > dual ? 1 - dual / result->objective : 0;
        result->converged = left <= TOLERANCE;
        if (result->converged) return PV_OK;
        if (result->iterations == MOST_ROUNDS) {
            pv_job_remark(job, PV_LEVEL_WARNING,
                          "svm stopped with a duality gap of %.2g%% of its objective; a lower --c, "
                          "or scaled features, make the problem easier",
                          100 * left);
            return PV_OK;
        }
        for (size_t work = 0; s->mover_count && work < 2 * s->rows + LEAST_ROUND_MOVES;) {
            work += s->mover_count;
            PV_TRY(pv_job_progress(job, err, "training", log(left) / log(TOLERANCE),
                                   "objective %.6g", result->objective));
            if (pv_svm_ascend(s) <= gap / 10) break;
        }
    }
}

// At first each row's whole budget is on its recorded label, so all weights are 0.
static bool start(pv_svm *s, pv_arena *arena) {
    s->by_label = PV_NEW(arena, double, s->labels * s->height);
    s->by_feature = PV_NEW(arena, double, s->height * s->stride);
    s->best = PV_NEW(arena, double, s->height * s->labels);
    s->anchor = PV_NEW(arena, double, s->labels * s->height);
    s->former = PV_NEW(arena, double, s->labels * s->height);
    for (size_t row = 0; row < s->rows; row++)
        s->pull += pv_svm_budget(s, row) *
                   pv_features_square_norm(&s->examples->features, s->examples->shape.dense, row) /
                   (double)s->rows;
    s->give = 1 / (1 + s->pull);
    s->counts = PV_NEW(arena, uint32_t, s->rows);
    s->movers = PV_NEW(arena, pv_svm_mover, s->rows);
    s->targets = PV_NEW(arena, double, s->labels);
    s->workspaces = PV_NEW(arena, pv_svm_workspace, pv_pool_size(s->pool));
    for (size_t i = 0; i < pv_pool_size(s->pool) && !arena->failed; i++) {
        s->workspaces[i] =
            (pv_svm_workspace){PV_NEW(arena, double, s->tile_rows * s->examples->shape.dense),
                               PV_NEW(arena, double, s->tile_rows * s->stride)};
    }
    if (arena->failed) return false;
    for (size_t number = 0; number < PV_SVM_PARTS; number++) {
        pv_svm_share_list *list = &s->parts[number].shares;
        size_t first = pv_svm_part_start(s, number), end = pv_svm_part_start(s, number + 1);
        if (!PV_RESERVE(list->items, list->capacity, end - first + 1)) return false;
        for (size_t row = first; row < end; row++) {
            s->counts[row] = 1;
            list->items[list->count++] =
                (pv_svm_share){pv_svm_budget(s, row), (uint32_t)s->examples->truth[row]};
        }
    }
    return true;
}

static pv_status fit(const pv_examples *examples, const pv_fit_options *options, const pv_job *job,
                     pv_arena *arena, void **weights, pv_fit_result *result, pv_error *err) {
    const pv_feature_shape *shape = &examples->shape;
    pv_arena scratch = {0};
    pv_svm s = {.examples = examples,
                .kernels = pv_kernels_best(),
                .pool = job ? job->pool : NULL,
                .c = pv_fit_c(options),
                .rows = examples->features.rows,
                .labels = shape->labels,
                .height = pv_linear_height(shape),
                .stride = pv_label_stride(shape->labels),
                .tile_rows = pv_linear_tile_rows(shape),
                .random = {options->seed}};
    pv_status status = start(&s, &scratch) ? close_gap(&s, job, result, err) : pv_fail_memory(err);
    if (status == PV_OK) status = pv_linear_new(shape, s.best, arena, weights, err);
    for (pv_svm_part *each = s.parts; each < s.parts + PV_SVM_PARTS; each++) {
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
                                   .fit_groups = pv_svm_fit_groups};
