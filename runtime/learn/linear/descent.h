// Minimises a smooth function of a linear model's weights that bends about as the logistic
// objective of some examples does.
#ifndef PV_LEARN_LINEAR_DESCENT_H
#define PV_LEARN_LINEAR_DESCENT_H

#include "runtime/learn/linear/weights.h"

typedef struct pv_descent pv_descent;

// The value at a matrix of weights, on the objective's scale. It fills `gradient`. Apart from the
// penalty |W|^2 / 2, it must not change when one number is added to all of a row's scores, which
// holds for any function of the probabilities or the margins. It need not be convex.
typedef double pv_smooth_function(void *context, const double *matrix, double *gradient);

// It lives in the arena and borrows the rest. Returns NULL when memory runs out.
pv_descent *pv_descent_new(const pv_examples *examples, double c, pv_pool *pool, pv_arena *arena);

// Promises that the function is that very objective, so the measured curvature can be trusted.
void pv_descent_expect_logistic(pv_descent *descent);
// Says that a value costs far more than the examples suggest, so the curvature is worth measuring
// at every step.
void pv_descent_expect_slow_steps(pv_descent *descent);

// Moves `matrix` downhill until a step promises less than `tolerance` of the value. Zero asks for
// the default tolerance or limit. It may be called again with another function, and then keeps the
// curvature that it has measured.
pv_status pv_descent_run(pv_descent *descent, pv_smooth_function *function, void *context,
                         double *matrix, double tolerance, size_t most_iterations,
                         const pv_job *job, pv_fit_result *result, pv_error *err);

#endif
