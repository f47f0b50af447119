// Rules and a model as one C99 file with its header, which need only the maths library.
#ifndef PV_EXPORT_EXPORT_H
#define PV_EXPORT_EXPORT_H

#include "runtime/base/job.h"
#include "runtime/learn/model.h"
#include "runtime/rules/rules.h"

// How both files start.
#define PV_EXPORT_BANNER "// Exported by Proviso "

typedef struct pv_export_request {
    const pv_rules *rules;
    const pv_model *model;
    const char *stem; // the files' name, without its folder or ending
    bool unseen_is_missing;
    const pv_job *job; // for warnings
} pv_export_request;

// Appends to both buffers. `*report` is a new object with `name` and `columns`, or NULL if memory
// ran out. What cannot be exported is refused by name.
pv_status pv_export(const pv_export_request *request, pv_buffer *source, pv_buffer *header,
                    json_t **report, pv_error *err);

#endif
