// L-BFGS, started at each step from a measured Hessian and not from a multiple of the identity. The
// Hessian is measured again whenever the steps since have cost as much as that does.
#include "runtime/learn/linear/descent.h"

#include <math.h>
#include <string.h>

#include "runtime/learn/linear/curvature.h"

enum { MEMORY = 8, MOST_ITERATIONS = 5000, MOST_BACKTRACKS = 40 };
static const double DEFAULT_TOLERANCE = 1e-8;

// A past step, and how the gradient changed over it.
typedef struct lesson {
    double *step, *change;
    double bend; // their product
} lesson;

struct pv_descent {
    const pv_kernels *kernels;
    pv_smooth_function *function;
    void *context;
    pv_curvature *curvature;
    bool is_logistic;
    size_t size;
    double floor;            // added to the value before the tolerance is taken of it
    double step_cost, spent; // in multiplications; spent since the last measurement
    double value, *point, *gradient;
    double *direction, *next_point, *next_gradient;
    lesson lessons[MEMORY]; // the newest first
    size_t lesson_count;
    double scale; // corrects the measured Hessian along the newest lesson
};

static void swap(double **a, double **b) {
    double *held = *a;
    *a = *b;
    *b = held;
}

// The two-loop recursion. Returns the slope down the direction, which is to be subtracted.
static double find_direction(pv_descent *s) {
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
static bool search_line(pv_descent *s, double slope) {
    double length = 1;
    for (size_t tries = 0; tries < MOST_BACKTRACKS && length * slope > 1e-15 * fabs(s->value);
         tries++) {
        memcpy(s->next_point, s->point, s->size * sizeof *s->point);
        s->kernels->add(-length, s->direction, s->size, s->next_point);
        double value = s->function(s->context, s->next_point, s->next_gradient);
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
static void take_step(pv_descent *s) {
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

static void rescale(pv_descent *s) {
    s->scale = 1;
    if (s->lesson_count == 0) return;
    const lesson *newest = &s->lessons[0];
    memcpy(s->direction, newest->change, s->size * sizeof *s->direction);
    pv_curvature_solve(s->curvature, s->direction);
    s->scale = newest->bend / s->kernels->dot(newest->change, s->direction, s->size);
}

static pv_status minimise(pv_descent *s, double tolerance, size_t most_iterations,
                          const pv_job *job, pv_fit_result *result, pv_error *err) {
    bool full = pv_curvature_is_full(s->curvature);
    double first_promise = 0;
    size_t calm = 0;
    s->value = s->function(s->context, s->point, s->gradient);
    while (result->iterations < most_iterations) {
        bool fresh = s->spent >= pv_curvature_cost(s->curvature);
        if (fresh) {
            pv_curvature_measure(s->curvature, s->point);
            s->spent = 0;
            // Older lessons only blur a Hessian that is whole and right.
            if (full && s->is_logistic && s->lesson_count > 2) s->lesson_count = 2;
        }
        if (!full || !s->is_logistic) rescale(s);
        double slope = find_direction(s), enough = tolerance * (fabs(s->value) + s->floor);
        calm = fabs(slope) <= enough ? calm + 1 : 0;
        result->converged = calm >= (!full ? 5 : s->is_logistic ? 1 : 2);
        if (result->converged) break;
        if (!search_line(s, slope)) {
            result->converged = fabs(slope) <= 100 * enough;
            if (result->converged || (fresh && s->lesson_count == 0)) break;
            s->lesson_count = 0;
            s->spent = INFINITY;
            continue;
        }
        take_step(s);
        s->spent += s->step_cost;
        result->iterations++;
        first_promise = fmax(first_promise, slope);
        double done = slope > enough ? log(first_promise / slope) / log(first_promise / enough) : 1;
        PV_TRY(pv_job_progress(job, err, "training", done, "objective %.6g", s->value));
    }
    result->objective = s->value;
    return PV_OK;
}

pv_descent *pv_descent_new(const pv_examples *examples, double c, pv_pool *pool, pv_arena *arena) {
    pv_descent *s = PV_NEW(arena, pv_descent, 1);
    if (!s) return NULL;
    const pv_feature_shape *shape = &examples->shape;
    const pv_features *features = &examples->features;
    size_t entries = features->starts[features->rows] - features->starts[0];
    *s = (pv_descent){.kernels = pv_kernels_best(),
                      .curvature = pv_curvature_new(examples, c, pool, arena),
                      .size = pv_linear_height(shape) * shape->labels,
                      .floor = fmin(c, 1),
                      .spent = INFINITY,
                      .scale = 1};
    s->step_cost = 2.0 * (double)(entries + features->rows * (shape->dense + 10)) *
                       (double)pv_label_stride(shape->labels) +
                   8.0 * MEMORY * (double)s->size;
    double **vectors[] = {&s->point, &s->gradient, &s->direction, &s->next_point,
                          &s->next_gradient};
    for (size_t i = 0; i < PV_COUNT(vectors); i++) *vectors[i] = PV_NEW(arena, double, s->size);
    for (size_t i = 0; i < MEMORY; i++)
        s->lessons[i] = (lesson){PV_NEW(arena, double, s->size), PV_NEW(arena, double, s->size), 0};
    return arena->failed ? NULL : s;
}

void pv_descent_expect_logistic(pv_descent *descent) {
    descent->is_logistic = true;
}

void pv_descent_expect_slow_steps(pv_descent *descent) {
    descent->step_cost = INFINITY;
}

pv_status pv_descent_run(pv_descent *descent, pv_smooth_function *function, void *context,
                         double *matrix, double tolerance, size_t most_iterations,
                         const pv_job *job, pv_fit_result *result, pv_error *err) {
    descent->function = function;
    descent->context = context;
    descent->lesson_count = 0;
    *result = (pv_fit_result){0};
    memcpy(descent->point, matrix, descent->size * sizeof *matrix);
    PV_TRY(minimise(descent, tolerance > 0 ? tolerance : DEFAULT_TOLERANCE,
                    most_iterations ? most_iterations : MOST_ITERATIONS, job, result, err));
    memcpy(matrix, descent->point, descent->size * sizeof *matrix);
    return PV_OK;
}
