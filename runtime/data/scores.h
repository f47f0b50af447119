// An outside model's scores, from a file.
#ifndef PV_DATA_SCORES_H
#define PV_DATA_SCORES_H

#include "runtime/data/source.h"

// Reads a table with a column for each label (LABEL or p_LABEL; the latter first if
// `probabilities`), or an .npy of rows by labels. The caller frees `*scores`, which is rows by
// labels. NaN and infinities pass through, and an empty cell is NaN.
pv_status pv_scores_read(const char *path, const pv_input *label, bool probabilities,
                         const pv_read_options *options, const pv_job *job, double **scores,
                         size_t *rows, pv_error *err);

#endif
