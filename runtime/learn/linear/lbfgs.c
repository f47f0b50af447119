// L-BFGS (Nocedal and Wright, chapter 7), started at each step from a measured Hessian and not from
// a multiple of the identity. The Hessian is measured again whenever the steps since have cost as
// much as that does.
#include <math.h>
#include <string.h>

#include "runtime/learn/linear/logistic.h"

enum { MEMORY = 8, MOST_ITERATIONS = 5000, MOST_BACKTRACKS = 40 };
#define ARMIJO 1e-4

// A past step, the change in the gradient over it, and their product. Both are stored negated.
typedef struct pair {
    double *s, *y, sy;
} pair;

struct pv_lbfgs {
    const pv_kernels *kernels;
    pv_curvature *curvature;
    bool is_logistic;
    size_t size;
    double floor;            // added to the value before the tolerance is taken of it
    double step_cost, spent; // in multiplications; spent since the last measurement
    double *x, *gradient, *direction, *next_x, *next_gradient;
    pair pairs[MEMORY]; // the newest first
};

pv_lbfgs *pv_lbfgs_new(const pv_examples *examples, double c, pv_lbfgs_function kind, pv_pool *pool,
                       pv_arena *arena) {
    pv_lbfgs *self = PV_NEW(arena, pv_lbfgs, 1);
    if (!self) return NULL;
    const pv_feature_shape *shape = &examples->shape;
    const pv_features *features = &examples->features;
    size_t entries = features->starts[features->rows] - features->starts[0];
    size_t size = pv_linear_height(shape) * shape->labels;
    double step_cost = 2.0 * (double)(entries + features->rows * (shape->dense + 10)) *
                           (double)pv_examples_width(examples) +
                       8.0 * MEMORY * (double)size;
    *self = (pv_lbfgs){.kernels = pv_kernels_best(),
                       .curvature = pv_curvature_new(examples, c, pool, arena),
                       .is_logistic = kind != PV_LBFGS_SIMILAR,
                       .size = size,
                       .floor = fmin(c, 1),
                       .step_cost = kind == PV_LBFGS_SAMPLED ? INFINITY : step_cost,
                       .spent = INFINITY,
                       .x = PV_NEW(arena, double, size),
                       .gradient = PV_NEW(arena, double, size),
                       .direction = PV_NEW(arena, double, size),
                       .next_x = PV_NEW(arena, double, size),
                       .next_gradient = PV_NEW(arena, double, size)};
    for (size_t i = 0; i < MEMORY; i++)
        self->pairs[i] = (pair){PV_NEW(arena, double, size), PV_NEW(arena, double, size), 0};
    return arena->failed ? NULL : self;
}

const pv_curvature *pv_lbfgs_curvature(const pv_lbfgs *self) {
    return self->curvature;
}

// Sets the direction, which is to be subtracted, and returns the slope down it. With `scaled`, the
// measured Hessian is first corrected along the newest pair.
static double two_loop_recursion(pv_lbfgs *self, size_t pair_count, bool scaled) {
    const pv_kernels *kernels = self->kernels;
    const pair *pairs = self->pairs;
    size_t size = self->size;
    double alpha[MEMORY], gamma = 1, *q = self->direction;
    if (scaled && pair_count) {
        memcpy(q, pairs->y, size * sizeof *q);
        pv_curvature_solve(self->curvature, q);
        gamma = pairs->sy / kernels->dot(pairs->y, q, size);
    }
    memcpy(q, self->gradient, size * sizeof *q);
    for (size_t i = 0; i < pair_count; i++) {
        alpha[i] = kernels->dot(pairs[i].s, q, size) / pairs[i].sy;
        kernels->add(-alpha[i], pairs[i].y, size, q);
    }
    pv_curvature_solve(self->curvature, q);
    if (gamma != 1) kernels->add(gamma - 1, q, size, q);
    for (size_t i = pair_count; i-- > 0;) {
        double beta = kernels->dot(pairs[i].y, q, size) / pairs[i].sy;
        kernels->add(alpha[i] - beta, pairs[i].s, size, q);
    }
    return kernels->dot(self->gradient, q, size);
}

// Backtracks until Armijo's condition holds. Leaves the new point and gradient in `next_`.
static bool line_search(pv_lbfgs *self, pv_smooth_function *function, void *context, double slope,
                        double *value) {
    double length = 1;
    for (size_t i = 0; i < MOST_BACKTRACKS && length * slope > 1e-15 * fabs(*value); i++) {
        memcpy(self->next_x, self->x, self->size * sizeof *self->x);
        self->kernels->add(-length, self->direction, self->size, self->next_x);
        double found = function(context, self->next_x, self->next_gradient);
        if (found <= *value - ARMIJO * length * slope) {
            *value = found;
            return true;
        }
        double parabola = length * slope / (2 * (found - *value + length * slope));
        length *= parabola > 0.1 ? fmin(parabola, 0.5) : 0.1;
    }
    return false;
}

pv_status pv_lbfgs_minimise(pv_lbfgs *self, pv_smooth_function *function, void *context,
                            double *matrix, double tolerance, size_t most_iterations,
                            const pv_job *job, pv_fit_result *result, pv_error *err) {
    if (tolerance == 0) tolerance = PV_LBFGS_TOLERANCE;
    if (most_iterations == 0) most_iterations = MOST_ITERATIONS;
    bool full = pv_curvature_is_full(self->curvature), trusted = full && self->is_logistic;
    size_t size = self->size, pair_count = 0, calm = 0;
    memcpy(self->x, matrix, size * sizeof *matrix);
    double value = function(context, self->x, self->gradient), steepest = 0;
    *result = (pv_fit_result){0};
    while (result->iterations < most_iterations) {
        bool fresh = self->spent >= pv_curvature_cost(self->curvature);
        if (fresh) {
            pv_curvature_measure(self->curvature, self->x);
            self->spent = 0;
            // Older pairs only blur a Hessian that is whole and right.
            if (trusted && pair_count > 2) pair_count = 2;
        }
        double slope = two_loop_recursion(self, pair_count, !trusted);
        double enough = tolerance * (fabs(value) + self->floor);
        calm = fabs(slope) <= enough ? calm + 1 : 0;
        result->converged = calm >= (trusted ? 1 : full ? 2 : 5);
        if (result->converged) break;
        if (!line_search(self, function, context, slope, &value)) {
            result->converged = fabs(slope) <= 100 * enough;
            if (result->converged || (fresh && pair_count == 0)) break;
            pair_count = 0;
            self->spent = INFINITY;
            continue;
        }

        // The old point's memory becomes the newest pair, and the pair that is dropped is reused.
        pair newest = {self->x, self->gradient, 0}, spare = newest;
        self->x = self->next_x;
        self->gradient = self->next_gradient;
        self->kernels->add(-1, self->x, size, newest.s);
        self->kernels->add(-1, self->gradient, size, newest.y);
        newest.sy = self->kernels->dot(newest.s, newest.y, size);
        if (newest.sy > 0) { // The function need not be convex.
            spare = self->pairs[MEMORY - 1];
            memmove(self->pairs + 1, self->pairs, (MEMORY - 1) * sizeof *self->pairs);
            self->pairs[0] = newest;
            if (pair_count < MEMORY) pair_count++;
        }
        self->next_x = spare.s;
        self->next_gradient = spare.y;

        self->spent += self->step_cost;
        result->iterations++;
        steepest = fmax(steepest, slope);
        double done = slope > enough ? log(steepest / slope) / log(steepest / enough) : 1;
        PV_TRY(pv_job_progress(job, err, "training", done, "objective %.6g", value));
    }
    result->objective = value;
    memcpy(matrix, self->x, size * sizeof *matrix);
    return PV_OK;
}
