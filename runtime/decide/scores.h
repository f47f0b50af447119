// An outside model's scores.
#ifndef PV_DECIDE_SCORES_H
#define PV_DECIDE_SCORES_H

#include "runtime/data/source.h"

// Reads a table with a column for each label (LABEL or p_LABEL; the latter first if
// `probabilities`), or an .npy of rows by labels. The caller frees `*scores`, which is rows by
// labels. NaN and infinities pass through, and an empty cell is NaN.
pv_status pv_scores_read(pv_source *source, const pv_input *label, bool probabilities,
                         const pv_job *job, double **scores, size_t *rows, pv_error *err);

#endif
