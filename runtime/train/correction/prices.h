// Learning a correction: the kinds of row that a limit tells apart, and the search for its prices.
#ifndef PV_TRAIN_PRICES_H
#define PV_TRAIN_PRICES_H

#include "runtime/learn/follow.h"
#include "runtime/train/repair.h"
#include "runtime/train/train.h"

// What a search fits when its experiment has `bases`. Its weights are a pv_correction.
extern const pv_learner pv_learner_correction;

// Numbers the rows under study from 0, by place, so that rows of one kind are in one of the
// aggregate's cells and add about the same to it. PV_ERROR_LIMIT past PV_MOST_KINDS.
pv_status pv_row_kinds_find(const pv_study *study, const pv_aggregate *aggregate, int32_t *kinds,
                            size_t *count, pv_error *err);
// Trees that tell those kinds from the features. They go in the arena.
pv_status pv_row_kinds_learn(const pv_experiment *experiment, const pv_sample *sample,
                             const int32_t *kinds, size_t count, uint64_t seed, pv_arena *arena,
                             const void **trees, pv_error *err);

// If the batch rules are quotas that allow it, has the experiment measure its first sample after
// them. That sample must hold scores, and `self` must stay where it is.
pv_status pv_quotas_start(pv_study_batch *self, pv_experiment *experiment,
                          const pv_train_options *options, pv_error *err);

#endif
