// Multinomial logistic regression through the masks.
//   minimise  |W|^2 / 2 + C * sum over i of weight[i] * loss[i]
//   loss[i] = log(sum over allowed k of exp h(x[i], k)) - h(x[i], y[i]),  intercepts unpenalised
// L-BFGS, started at each step from a measured Hessian and not from a multiple of the identity. The
// Hessian is measured again whenever the steps since have cost as much as that does. An iteration
// takes O(entries * allowed labels). It stops when a step promises almost nothing.
//
// A caller's loss takes the place of loss[i]. It must not change when one number is added to all of
// a row's scores, which holds for any function of the probabilities or the margins.
#include <math.h>
#include <string.h>

#include "runtime/learn/linear/curvature.h"
#include "runtime/learn/linear/objective.h"

enum { MEMORY = 8, MOST_ITERATIONS = 5000, MOST_BACKTRACKS = 40 };
static const double DEFAULT_TOLERANCE = 1e-9;

// A past step, and how the gradient changed over it.
typedef struct lesson {
    double *step, *change;
    double bend; // their product
} lesson;

typedef struct solver {
    const pv_kernels *kernels;
    pv_objective *objective;
    pv_curvature *curvature;
    size_t size;
    double value, *point, *gradient;
    double *direction, *next_point, *next_gradient;
    lesson lessons[MEMORY]; // the newest first
    size_t lesson_count;
    double scale; // corrects the measured Hessian along the newest lesson
} solver;

static void swap(double **a, double **b) {
    double *held = *a;
    *a = *b;
    *b = held;
}

// The two-loop recursion. Returns the slope down the direction, which is to be subtracted.
static double find_direction(solver *s) {
    double shares[MEMORY];
    memcpy(s->direction, s->gradient, s->size * sizeof *s->direction);
    for (size_t i = 0; i < s->lesson_count; i++) {
        const lesson *past = &s->lessons[i];
        shares[i] = s->kernels->dot(past->step, s->direction, s->size) / past->bend;
        s->kernels->add(-shares[i], past->change, s->size, s->direction);
    }
    pv_curvature_solve(s->curvature, s->direction);
    if (s->scale != 1) s->kernels->add(s->scale - 1, s->direction, s->size, s->direction);
    for (size_t i = s->lesson_count; i-- > 0;) {
        const lesson *past = &s->lessons[i];
        double back = s->kernels->dot(past->change, s->direction, s->size) / past->bend;
        s->kernels->add(shares[i] - back, past->step, s->size, s->direction);
    }
    return s->kernels->dot(s->gradient, s->direction, s->size);
}

// Backtracks until the value falls enough. Leaves the new point and gradient in `next_`.
static bool search_line(solver *s, double slope) {
    double length = 1;
    for (size_t tries = 0; tries < MOST_BACKTRACKS && length * slope > 1e-15 * fabs(s->value); tries++) {
        memcpy(s->next_point, s->point, s->size * sizeof *s->point);
        s->kernels->add(-length, s->direction, s->size, s->next_point);
        double value = pv_objective_evaluate(s->objective, s->next_point, s->next_gradient);
        if (value <= s->value - 1e-4 * length * slope) {
            s->value = value;
            return true;
        }
        double parabola = length * slope / (2 * (value - s->value + length * slope));
        length *= parabola > 0.1 ? fmin(parabola, 0.5) : 0.1;
    }
    return false;
}

// Moves to the point that the search found. The old point's memory becomes the newest lesson.
static void take_step(solver *s) {
    swap(&s->point, &s->next_point);
    swap(&s->gradient, &s->next_gradient);
    s->kernels->add(-1, s->point, s->size, s->next_point);
    s->kernels->add(-1, s->gradient, s->size, s->next_gradient);
    double bend = s->kernels->dot(s->next_point, s->next_gradient, s->size);
    if (!(bend > 0)) return; // A caller's loss need not be convex.

    lesson newest = s->lessons[MEMORY - 1];
    memmove(s->lessons + 1, s->lessons, (MEMORY - 1) * sizeof *s->lessons);
    swap(&newest.step, &s->next_point);
    swap(&newest.change, &s->next_gradient);
    newest.bend = bend;
    s->lessons[0] = newest;
    if (s->lesson_count < MEMORY) s->lesson_count++;
}

static void rescale(solver *s) {
    s->scale = 1;
    if (s->lesson_count == 0) return;
    const lesson *newest = &s->lessons[0];
    memcpy(s->direction, newest->change, s->size * sizeof *s->direction);
    pv_curvature_solve(s->curvature, s->direction);
    s->scale = newest->bend / s->kernels->dot(newest->change, s->direction, s->size);
}

#include <stdio.h>
#include <stdlib.h>
static pv_status minimise(solver *s, double tolerance, double floor, const pv_job *job,
                          pv_fit_result *result, pv_error *err) {
    bool full = pv_curvature_is_full(s->curvature);
    double step_cost = pv_objective_cost(s->objective) + 8.0 * MEMORY * (double)s->size;
    double spent = INFINITY, first_promise = 0;
    size_t calm = 0;
    s->value = pv_objective_evaluate(s->objective, s->point, s->gradient);
    while (result->iterations < MOST_ITERATIONS) {
        bool fresh = spent >= pv_curvature_cost(s->curvature);
        if (fresh) {
            pv_curvature_measure(s->curvature, s->point);
            spent = 0;
        }
        if (full) s->scale = 1; else rescale(s);
        double slope = find_direction(s), enough = tolerance * (fabs(s->value) + floor);
        if (getenv("PV_TRACE")) fprintf(stderr, "%zu %.9f slope %g fresh %d scale %g t %.4f\n", result->iterations, s->value, slope, fresh, s->scale, fmod(pv_now(), 100));
        calm = fabs(slope) <= enough ? calm + 1 : 0;
        result->converged = calm >= (full ? 1 : 5);
        if (result->converged) break;
        if (!search_line(s, slope)) {
            result->converged = fabs(slope) <= 100 * enough;
            if (result->converged || (fresh && s->lesson_count == 0)) break;
            s->lesson_count = 0;
            spent = INFINITY;
            continue;
        }
        take_step(s);
        spent += step_cost;
        result->iterations++;
        first_promise = fmax(first_promise, slope);
        double done = slope > enough ? log(first_promise / slope) / log(first_promise / enough) : 1;
        PV_TRY(pv_job_progress(job, err, "training", done, "objective %.6g", s->value));
    }
    result->objective = s->value;
    return PV_OK;
}

static pv_status solve(const pv_examples *examples, const pv_fit_options *options,
                       const pv_job *job, pv_arena *scratch, double **matrix, pv_fit_result *result,
                       pv_error *err) {
    double c = options->c > 0 ? options->c : 1;
    pv_pool *pool = job ? job->pool : NULL;
    solver s = {.kernels = pv_kernels_best(),
                .objective = pv_objective_new(examples, c, options->loss, pool, scratch),
                .curvature = pv_curvature_new(examples, c, pool, scratch),
                .size = pv_linear_height(&examples->shape) * examples->shape.labels};
    double **vectors[] = {&s.point, &s.gradient, &s.direction, &s.next_point, &s.next_gradient};
    for (size_t i = 0; i < PV_COUNT(vectors); i++) *vectors[i] = PV_NEW(scratch, double, s.size);
    for (size_t i = 0; i < MEMORY; i++)
        s.lessons[i] = (lesson){PV_NEW(scratch, double, s.size), PV_NEW(scratch, double, s.size), 0};
    if (scratch->failed) return pv_fail_memory(err);

    if (options->start) pv_linear_matrix(options->start, s.point);
    double tolerance = options->tolerance > 0 ? options->tolerance : DEFAULT_TOLERANCE;
    PV_TRY(minimise(&s, tolerance, fmin(c, 1), job, result, err));
    *matrix = s.point;
    return PV_OK;
}

static pv_status fit(const pv_examples *examples, const pv_fit_options *options, const pv_job *job,
                     pv_arena *arena, void **weights, pv_fit_result *result, pv_error *err) {
    pv_arena scratch = {0};
    double *matrix = NULL;
    *result = (pv_fit_result){0};
    pv_status status = solve(examples, options, job, &scratch, &matrix, result, err);
    if (status == PV_OK) status = pv_linear_new(&examples->shape, matrix, arena, weights, err);
    pv_arena_free(&scratch);
    return status;
}

const pv_learner pv_learner_logistic = {.name = "logistic", .fit = fit, PV_LINEAR_METHODS};
