// The objective on a few rows at a time, for a model that is trained elsewhere. The penalty needs
// sums over all the rows. Each is estimated as its last measurement plus the change in real outputs
// since then on the latest minibatches, so a limit pushes back as soon as the model drifts.
#ifndef PV_OBJECTIVE_MINIBATCH_H
#define PV_OBJECTIVE_MINIBATCH_H

#include "runtime/objective/lagrangian.h"

typedef struct pv_minibatches {
    pv_lagrangian *lagrangian;
    bool anchored;
    double *measured;                  // the scores at the last measurement
    pv_addend *anchors, *fresh, *sums; // by cell: then, by this minibatch, and on average
} pv_minibatches;

// It all lives in the study's arena.
pv_status pv_minibatches_start(pv_minibatches *self, pv_lagrangian *lagrangian, pv_error *err);
// Takes the scores and the sums at which the lagrangian was just anchored.
void pv_minibatches_anchor(pv_minibatches *self);

// `rows` are the first sample's, or PV_NONE for one that counts for nothing. Returns the sum of
// their losses, and fills `gradient` with that of the losses plus `*penalty`. With `learns`, the
// scores are taken for the model's own from now on.
double pv_minibatches_evaluate(pv_minibatches *self, const uint32_t *rows, size_t count,
                               const double *scores, bool learns, double *penalty,
                               double *gradient);

#endif
