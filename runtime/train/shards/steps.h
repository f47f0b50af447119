// The steps of training on shards, behind <proviso/shards.h>, which says what each is for. They
// take a training with its rules, options, job and, to read a shard, its source. They allocate in
// its arena, and append their message to `out`. The caller frees `*made` even on failure.
#ifndef PV_TRAIN_SHARDS_STEPS_H
#define PV_TRAIN_SHARDS_STEPS_H

#include <proviso/shards.h>

#include "runtime/train/shards/messages.h"

pv_status pv_step_summarise(pv_training *training, pv_text earlier, pv_buffer *out, pv_error *err);
pv_status pv_step_start(pv_training *training, pv_text summary, pv_model **made, pv_error *err);
pv_status pv_step_encode(pv_training *training, const pv_model *model, pv_buffer *out,
                         pv_error *err);
pv_status pv_step_sample(pv_training *training, const pv_model *model, pv_text examples,
                         pv_buffer *out, pv_error *err);
pv_status pv_step_slope(pv_training *training, pv_text examples, pv_text weights, pv_buffer *out,
                        pv_error *err);
pv_status pv_step_descend(pv_training *training, const pv_model *model, pv_text sample,
                          pv_slope_source *source, void *context, pv_model **made, pv_error *err);
pv_status pv_step_tally(pv_training *training, const pv_model *model, pv_buffer *out,
                        pv_error *err);
pv_status pv_step_finish(pv_training *training, const pv_model *model, pv_text tally,
                         pv_model **made, pv_error *err);

#endif
