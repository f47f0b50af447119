// Trains `logistic` on data that is split into shards, on any number of machines. The host moves
// bytes between these calls, each time the bytes of a result. They last only for one training run
// under one release. Give every call the same options. Statistical rules are refused.
//
//   each shard                       combined by pv_shards_merge    one machine
//   pv_shard_summarise               a summary                      pv_shards_start
//   pv_shard_encode, kept in place
//   pv_shard_sample                  a sample                       pv_shards_descend, which asks
//   pv_shard_slope                   a slope                          for each slope
//   pv_shard_tally                   a tally                        pv_shards_finish
#ifndef PROVISO_SHARDS_H
#define PROVISO_SHARDS_H

#include <proviso/proviso.h>

#ifdef __cplusplus
extern "C" {
#endif

// Two summaries, samples, slopes or tallies as one. They may be merged in any order.
pv_status pv_shards_merge(pv_text first, pv_text second, const pv_options *options, pv_result **out,
                          pv_error *err);

// What the shard's columns hold. `earlier` is empty, unless pv_shards_start asked for a second try.
pv_status pv_shard_summarise(const pv_rules *rules, const pv_data *data, pv_text earlier,
                             const pv_options *options, pv_result **out, pv_error *err);
// A model with its features settled and no weights. If the shards took a column for different types
// there is none, and the report is not met: summarise again, with this summary as `earlier`.
pv_status pv_shards_start(const pv_rules *rules, pv_text summary, const pv_options *options,
                          pv_model **out, pv_result **report, pv_error *err);

// The shard's examples: the features, masks and labels of the rows that have a gradient.
pv_status pv_shard_encode(const pv_model *model, const pv_rules *rules, const pv_data *data,
                          const pv_options *options, pv_result **out, pv_error *err);
// A few of them. The whole sample is small enough for one machine, and guides the descent.
pv_status pv_shard_sample(const pv_model *model, pv_text examples, const pv_options *options,
                          pv_result **out, pv_error *err);
// Their loss and its gradient at these weights.
pv_status pv_shard_slope(pv_text examples, pv_text weights, const pv_options *options,
                         pv_result **out, pv_error *err);

// Sets `*slope` to all the shards' slopes at these weights, merged. Its bytes must last until the
// next call. Returning false ends the descent with PV_ERROR_CANCELLED.
typedef bool pv_slope_source(void *context, const pv_text *weights, pv_text *slope);
// A copy of the started model, with the best weights.
pv_status pv_shards_descend(const pv_model *model, const pv_rules *rules, pv_text sample,
                            pv_slope_source *source, void *context, const pv_options *options,
                            pv_model **out, pv_result **report, pv_error *err);

// The shard's counts and margins under the descended model.
pv_status pv_shard_tally(const pv_model *model, const pv_rules *rules, const pv_data *data,
                         const pv_options *options, pv_result **out, pv_error *err);
// A copy of that model with its training record: an ordinary model.
pv_status pv_shards_finish(const pv_model *model, const pv_rules *rules, pv_text tally,
                           const pv_options *options, pv_model **out, pv_result **report,
                           pv_error *err);

#ifdef __cplusplus
}
#endif

#endif
