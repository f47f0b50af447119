// The logistic objective of a linear model, its curvature, and its minimisation. Whatever a `new`
// returns lives in the arena and borrows the rest, and is NULL when memory runs out.
#ifndef PV_LEARN_LINEAR_LOGISTIC_H
#define PV_LEARN_LINEAR_LOGISTIC_H

#include "runtime/learn/linear/weights.h"

extern const struct pv_follower pv_logistic_follower;

// Copies a matrix of weights to rows of `stride`, whose padding scores minus infinity.
void pv_pad_weights(const pv_feature_shape *shape, const double *matrix, double *padded);

// The padded labels that work on a usual example covers.
static inline size_t pv_examples_width(const pv_examples *examples) {
    size_t rows = examples->features.rows;
    return pv_label_stride(examples->lists && rows ? examples->lists->starts[rows] / rows
                                                   : examples->shape.labels);
}

// ---- The objective and its gradient, in one threaded pass over the examples

typedef struct pv_logistic pv_logistic;

pv_logistic *pv_logistic_new(const pv_examples *examples, double c, pv_pool *pool, pv_arena *arena);
// The value at a matrix of weights. The result has the same bits at any number of threads.
double pv_logistic_evaluate(pv_logistic *objective, const double *matrix, double *gradient);

// ---- An estimate of its Hessian that is cheap to solve with: a preconditioner

typedef struct pv_curvature pv_curvature;

// For each example, the rows that it stands for if it is sampled: its chance is 1 over that.
// `portion` is the share of all the data that these are. Returns NULL when memory runs out.
float *pv_curvature_shares(const pv_examples *examples, double portion, pv_arena *arena);

pv_curvature *pv_curvature_new(const pv_examples *examples, double c, pv_pool *pool,
                               pv_arena *arena);
// Whether it has every entry of the Hessian, and not just the diagonal.
bool pv_curvature_is_full(const pv_curvature *curvature);
// Roughly the multiplications in one measurement.
double pv_curvature_cost(const pv_curvature *curvature);
void pv_curvature_measure(pv_curvature *curvature, const double *matrix);
// Multiplies a matrix shaped like the weights by the inverse of the last measurement.
void pv_curvature_solve(const pv_curvature *curvature, double *matrix);

// ---- L-BFGS, for a smooth function whose curvature is near that of some examples' objective

typedef struct pv_lbfgs pv_lbfgs;

#define PV_LBFGS_TOLERANCE 1e-8 // the default

typedef enum pv_lbfgs_function {
    PV_LBFGS_SIMILAR,  // It need not be convex.
    PV_LBFGS_LOGISTIC, // It is that very objective, so the measured curvature can be trusted.
    PV_LBFGS_SAMPLED,  // Likewise, over far more rows, so that is worth measuring at every step.
} pv_lbfgs_function;

pv_lbfgs *pv_lbfgs_new(const pv_examples *examples, double c, pv_lbfgs_function kind, pv_pool *pool,
                       pv_arena *arena);

// Moves `matrix` downhill until a step promises less than `tolerance` of the value. Zero asks for
// the default tolerance or limit. It may be called again with another function, and then keeps the
// curvature that it has measured. Apart from the penalty |W|^2 / 2, the function must not change
// when one number is added to all of a row's scores.
pv_status pv_lbfgs_minimise(pv_lbfgs *self, pv_smooth_function *function, void *context,
                            double *matrix, double tolerance, size_t most_iterations,
                            const pv_job *job, pv_fit_result *result, pv_error *err);
// As last measured, once it has minimised something.
const pv_curvature *pv_lbfgs_curvature(const pv_lbfgs *self);

// ---- The same, among the weights that keep an order

typedef struct pv_ordering pv_ordering;

// NULL also if the options have no directions, so check the arena.
pv_ordering *pv_ordering_new(const pv_fit_options *options, pv_arena *arena);
// With a NULL order, this is pv_lbfgs_minimise. The weights that it leaves keep the order exactly,
// also if it stopped short. A later call goes on from its multipliers.
pv_status pv_ordering_minimise(pv_ordering *self, pv_lbfgs *lbfgs, pv_smooth_function *function,
                               void *context, double *matrix, double tolerance,
                               size_t most_iterations, const pv_job *job, pv_fit_result *result,
                               pv_error *err);

#endif
