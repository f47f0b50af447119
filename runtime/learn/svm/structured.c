// The structured svm, whose labellings obey the batch rules.
// With h(y) the total score of a group's labelling y, and d(y) how many of its rows are wrong:
//   minimise  1/2 |W|^2 + C sum over groups of max over obeying y of [d(y) + h(y) - h(truth)]
// In the dual each group shares a weight of C among its labellings, and W is the weighted sum of
// the features of the truth less those of each labelling. A step moves weight from a group's least
// violating labelling to its most violating one, as far as helps. The batch solvers find new
// labellings; passes in between work on those already found. It stops on the duality gap.

#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/base/random.h"
#include "runtime/batch/label.h"
#include "runtime/learn/svm/structured.h"

enum { MOST_PASSES = 500, CACHED_PASSES = 4, STEPS_PER_VISIT = 4 };

static const double tolerance = 1e-3;

typedef struct candidate {
    double weight, value; // `value` is d + h when the group was last scored
    int32_t *labels;
} candidate;

typedef struct group {
    const uint32_t *rows;
    size_t size;
    double c;
    candidate *candidates;
    size_t count, capacity;
} group;

typedef struct trainer {
    const pv_grouped_examples *problem;
    const pv_examples *rows;
    size_t labels;
    pv_solving search;
    pv_arena arena;
    group *groups;
    uint32_t *order;
    double *weights, *direction; // `direction` is all 0 between steps
    double *scores;              // rows by labels, with 1 added to each wrong label
    int32_t *found;              // by row
    double weighted_wrong;       // the dual's linear term
} trainer;

// Where a feature's weights start in the matrix, and its value in some row.
typedef struct feature {
    size_t offset;
    double value;
} feature;

// Counts the constant 1.
static size_t feature_count(const trainer *t, size_t row) {
    const size_t *starts = t->rows->features.starts;
    return t->rows->shape.dense + 1 + starts[row + 1] - starts[row];
}

static inline feature feature_at(const trainer *t, size_t row, size_t index) {
    const pv_features *features = &t->rows->features;
    size_t dense = t->rows->shape.dense;
    if (index < dense) return (feature){index * t->labels, features->dense[row * dense + index]};
    if (index == dense) return (feature){(dense + t->rows->shape.sparse) * t->labels, 1};
    size_t entry = features->starts[row] + index - dense - 1;
    return (feature){(dense + features->indexes[entry]) * t->labels,
                     pv_features_value(features, entry)};
}

static void score_row(trainer *t, size_t row) {
    double *restrict scores = t->scores + row * t->labels;
    for (size_t label = 0; label < t->labels; label++) scores[label] = 1;
    scores[t->rows->truth[row]] = 0;
    for (size_t index = 0, count = feature_count(t, row); index < count; index++) {
        feature each = feature_at(t, row, index);
        for (size_t label = 0; label < t->labels; label++)
            scores[label] += each.value * t->weights[each.offset + label];
    }
}

static void value_candidate(const trainer *t, const group *g, candidate *one) {
    one->value = 0;
    for (size_t i = 0; i < g->size; i++)
        one->value += t->scores[g->rows[i] * t->labels + (size_t)one->labels[i]];
}

// Rows on which the candidates all agree cannot tell them apart, so `all` is only for the solver.
static void score_group(trainer *t, const group *g, bool all) {
    for (size_t i = 0; i < g->size; i++) {
        bool disputed = all;
        for (size_t other = 1; other < g->count && !disputed; other++)
            disputed = g->candidates[other].labels[i] != g->candidates->labels[i];
        if (disputed) score_row(t, g->rows[i]);
    }
    for (size_t i = 0; i < g->count; i++) value_candidate(t, g, &g->candidates[i]);
}

// Takes the labels from an array by row, unless the group has them. False when memory runs out.
static bool add_candidate(const trainer *t, group *g, const int32_t *by_row, double weight) {
    for (const candidate *known = g->candidates; known != g->candidates + g->count; known++) {
        size_t same = 0;
        while (same < g->size && known->labels[same] == by_row[g->rows[same]]) same++;
        if (same == g->size) return true;
    }
    if (!PV_RESERVE(g->candidates, g->capacity, g->count + 1)) return false;
    candidate added = {weight, 0, pv_alloc(g->size, sizeof *added.labels)};
    if (!added.labels) return false;
    for (size_t i = 0; i < g->size; i++) added.labels[i] = by_row[g->rows[i]];
    value_candidate(t, g, &added);
    g->candidates[g->count++] = added;
    return true;
}

// Adds `amount` times the features of `to` less those of `from`.
static void add_difference(const trainer *t, const group *g, const int32_t *from, const int32_t *to,
                           double amount, double *matrix) {
    for (size_t i = 0; i < g->size; i++) {
        size_t count = from[i] == to[i] ? 0 : feature_count(t, g->rows[i]);
        for (size_t index = 0; index < count; index++) {
            feature each = feature_at(t, g->rows[i], index);
            matrix[each.offset + (size_t)to[i]] += amount * each.value;
            matrix[each.offset + (size_t)from[i]] -= amount * each.value;
        }
    }
}

static double square_distance(trainer *t, const group *g, const int32_t *from, const int32_t *to) {
    add_difference(t, g, from, to, 1, t->direction);
    double total = 0;
    for (size_t i = 0; i < g->size; i++) {
        size_t count = from[i] == to[i] ? 0 : feature_count(t, g->rows[i]);
        for (size_t index = 0; index < count; index++) {
            double *weights = t->direction + feature_at(t, g->rows[i], index).offset;
            total += weights[from[i]] * weights[from[i]] + weights[to[i]] * weights[to[i]];
            weights[from[i]] = weights[to[i]] = 0;
        }
    }
    return total;
}

// False if the group's weight is already where it should be.
static bool step(trainer *t, group *g) {
    candidate *to = g->candidates, *from = NULL;
    for (candidate *one = g->candidates; one < g->candidates + g->count; one++) {
        if (one->value > to->value) to = one;
        if (one->weight > 0 && (!from || one->value < from->value)) from = one;
    }
    if (!from || to->value - from->value < 1e-9) return false;
    double distance = square_distance(t, g, from->labels, to->labels);
    double amount = fmin(from->weight, (to->value - from->value) / distance);
    add_difference(t, g, from->labels, to->labels, -amount, t->weights);
    from->weight -= amount;
    to->weight += amount;
    for (size_t i = 0; i < g->size; i++) {
        int32_t truth = t->rows->truth[g->rows[i]];
        t->weighted_wrong += amount * ((to->labels[i] != truth) - (from->labels[i] != truth));
    }
    return true;
}

static void improve(trainer *t, group *g) {
    for (size_t steps = 1; step(t, g) && steps < STEPS_PER_VISIT && g->count > 2; steps++)
        score_group(t, g, false);
}

static void drop_idle(group *g) {
    size_t kept = 0;
    for (size_t i = 0; i < g->count; i++) {
        if (g->candidates[i].weight > 0) {
            g->candidates[kept++] = g->candidates[i];
        } else {
            free(g->candidates[i].labels);
        }
    }
    g->count = kept;
}

// Adds the most violating labelling to the group's candidates. Adds the group's part of the loss to
// `loss`, and its part of the duality gap to `gap`.
static pv_status add_most_violating(trainer *t, group *g, double *loss, double *gap) {
    drop_idle(g);
    score_group(t, g, true);
    pv_request request = {g->rows, g->size, t->rows->masks, .scores = t->scores};
    pv_labelling labelling = {.labels = t->found};
    if (t->problem->time_limit > 0) t->search.deadline = pv_now() + t->problem->time_limit;
    PV_TRY(pv_label_cluster(t->problem->catalog, &request, &t->search, &labelling));
    if (!labelling.found)
        return PV_OK; // The truth obeys, but only by the checker's rounding slack.
    if (!add_candidate(t, g, t->found, 0)) return pv_fail_memory(t->search.err);
    double most = -INFINITY, mixed = 0, truth = 0;
    for (const candidate *one = g->candidates; one < g->candidates + g->count; one++) {
        most = fmax(most, one->value);
        mixed += one->weight * one->value;
    }
    for (const uint32_t *row = g->rows; row < g->rows + g->size; row++)
        truth += t->scores[*row * t->labels + (size_t)t->rows->truth[*row]];
    *loss += g->c * fmax(0, most - truth);
    *gap += g->c * most - mixed;
    return PV_OK;
}

static double half_square_norm(const trainer *t) {
    double total = 0;
    for (size_t i = 0, size = pv_linear_height(&t->rows->shape) * t->labels; i < size; i++)
        total += t->weights[i] * t->weights[i];
    return total / 2;
}

// Unless it `learns`, the weights stand still, and so the loss and the gap are exact.
static pv_status pass(trainer *t, bool learns, double *loss, double *gap) {
    *loss = *gap = 0;
    double ticked = pv_now();
    for (size_t i = 0; i < t->problem->groups->count; i++) {
        group *g = &t->groups[t->order[i]];
        PV_TRY(add_most_violating(t, g, loss, gap));
        if (learns) improve(t, g);
        if (pv_now() < ticked + 0.2) continue;
        ticked = pv_now();
        PV_TRY(pv_job_progress(t->search.job, t->search.err, "training", -1, "group %zu of %zu",
                               i + 1, t->problem->groups->count));
    }
    return PV_OK;
}

static void cached_pass(trainer *t) {
    for (size_t i = 0; i < t->problem->groups->count; i++) {
        group *g = &t->groups[t->order[i]];
        if (g->count < 2) continue;
        score_group(t, g, false);
        improve(t, g);
    }
}

static bool start_groups(trainer *t, double c) {
    for (size_t index = 0; index < t->problem->groups->count; index++) {
        group *g = &t->groups[index];
        g->rows = pv_bucket_items(t->problem->groups, index);
        g->size = pv_bucket_size(t->problem->groups, index);
        double weight = 0;
        for (size_t i = 0; i < g->size; i++) weight += pv_examples_weight(t->rows, g->rows[i]);
        g->c = c * weight / (double)g->size;
        t->order[index] = (uint32_t)index;
        if (!add_candidate(t, g, t->rows->truth, g->c)) return false;
    }
    return true;
}

static pv_status minimise(trainer *t, const pv_fit_options *options, pv_fit_result *result) {
    size_t groups = t->problem->groups->count, rows = t->rows->features.rows;
    t->groups = PV_NEW(&t->arena, group, groups);
    t->order = PV_NEW(&t->arena, uint32_t, groups);
    t->weights = PV_NEW(&t->arena, double, pv_linear_size(&t->rows->shape));
    t->direction = PV_NEW(&t->arena, double, pv_linear_size(&t->rows->shape));
    t->scores = PV_NEW(&t->arena, double, rows * t->labels);
    t->found = PV_NEW(&t->arena, int32_t, rows);
    if (t->arena.failed || !start_groups(t, pv_fit_c(options)))
        return pv_fail_memory(t->search.err);

    double loss, gap;
    pv_random random = {options->seed};
    *result = (pv_fit_result){0};
    while (!result->converged && result->iterations < MOST_PASSES) {
        result->iterations++;
        pv_random_shuffle(&random, t->order, groups);
        PV_TRY(pass(t, true, &loss, &gap));
        for (size_t i = 0; i < CACHED_PASSES; i++) {
            pv_random_shuffle(&random, t->order, groups);
            cached_pass(t);
        }
        double dual = t->weighted_wrong - half_square_norm(t);
        PV_TRY(pv_job_progress(t->search.job, t->search.err, "training", -1,
                               "pass %zu, objective at least %.6g", result->iterations, dual));
        if (gap > tolerance * dual && result->iterations < MOST_PASSES) continue;
        PV_TRY(pass(t, false, &loss, &gap));
        result->objective = half_square_norm(t) + loss;
        result->converged = result->objective - dual <= tolerance * result->objective;
    }
    return PV_OK;
}

pv_status pv_svm_fit_groups(const pv_grouped_examples *problem, const pv_fit_options *options,
                            const pv_job *job, pv_arena *arena, void **weights,
                            pv_fit_result *result, pv_error *err) {
    trainer t = {problem, &problem->rows, problem->rows.shape.labels,
                 .search = {.job = job, .err = err}};
    pv_status status = minimise(&t, options, result);
    if (status == PV_OK)
        status = pv_linear_new(&problem->rows.shape, t.weights, arena, weights, err);
    for (size_t index = 0; t.groups && index < problem->groups->count; index++) {
        for (size_t i = 0; i < t.groups[index].count; i++)
            free(t.groups[index].candidates[i].labels);
        free(t.groups[index].candidates);
    }
    pv_arena_free(&t.arena);
    return status;
}
