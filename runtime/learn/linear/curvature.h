// An estimate of the logistic objective's Hessian that is cheap to solve with: a preconditioner.
#ifndef PV_LEARN_LINEAR_CURVATURE_H
#define PV_LEARN_LINEAR_CURVATURE_H

#include "runtime/learn/linear/weights.h"

typedef struct pv_curvature pv_curvature;

// For each example, the rows that it stands for if it is sampled: its chance is 1 over that. `part`
// is the share of all the data that these are. Returns NULL when memory runs out.
float *pv_curvature_shares(const pv_examples *examples, double part, pv_arena *arena);

// It lives in the arena and borrows the rest. Returns NULL when memory runs out.
pv_curvature *pv_curvature_new(const pv_examples *examples, double c, pv_pool *pool,
                               pv_arena *arena);
// Whether it has every entry of the Hessian, and not just the diagonal.
bool pv_curvature_is_full(const pv_curvature *curvature);
// Roughly the multiplications in one measurement.
double pv_curvature_cost(const pv_curvature *curvature);

void pv_curvature_measure(pv_curvature *curvature, const double *matrix);
// Multiplies a matrix shaped like the weights by the inverse of the last measurement.
void pv_curvature_solve(const pv_curvature *curvature, double *matrix);

#endif
