// Makes a model of another library's trees.
#ifndef PV_IMPORT_IMPORT_H
#define PV_IMPORT_IMPORT_H

#include "runtime/base/job.h"
#include "runtime/learn/model.h"

typedef struct pv_import_options {
    const char *const *classes;  // the label of each of the file's classes
    const char *const *features; // if any, the column of each of its features; a vector is several
    size_t class_count, feature_count;
    size_t rounds; // how many to take, or 0 for those that its library would use
} pv_import_options;

// From LightGBM's text or XGBoost's JSON, which is not trusted. `name` is for messages.
pv_status pv_import(const pv_program *program, const char *name, pv_text bytes,
                    const pv_import_options *options, const pv_job *job, pv_model **out,
                    pv_error *err);

#endif
