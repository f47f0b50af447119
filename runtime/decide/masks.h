// Writes the labels that the row rules allow, for each row of some data.
#ifndef PV_DECIDE_MASKS_H
#define PV_DECIDE_MASKS_H

#include "runtime/base/file.h"
#include "runtime/decide/decide.h"

typedef enum pv_mask_format {
    PV_MASKS_CSV, // row,allowed
    PV_MASKS_NPY, // a NumPy bool array, rows by labels; the output cannot be a pipe
} pv_mask_format;

// With a NULL output it only counts. The caller commits the output.
pv_status pv_masks_write(const pv_rules *rules, pv_source *source, pv_mask_format format,
                         pv_output *output, const pv_job *job, pv_decide_report *report,
                         pv_error *err);

json_t *pv_masks_report_json(const pv_rules *rules, const pv_decide_report *report);

#endif
