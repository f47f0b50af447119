// The logistic objective and its gradient, in one threaded pass over the examples.
#ifndef PV_LEARN_LINEAR_OBJECTIVE_H
#define PV_LEARN_LINEAR_OBJECTIVE_H

#include "runtime/learn/linear/weights.h"

typedef struct pv_objective pv_objective;

// It lives in the arena and borrows the rest. Returns NULL when memory runs out.
pv_objective *pv_objective_new(const pv_examples *examples, double c, pv_pool *pool,
                               pv_arena *arena);

// The value at a matrix of weights. The result has the same bits at any number of threads.
double pv_objective_evaluate(pv_objective *objective, const double *matrix, double *gradient);

// Copies a matrix of weights to rows of `stride`, whose padding scores minus infinity.
void pv_pad_weights(const pv_feature_shape *shape, const double *matrix, double *padded);

#endif
