// A first rule file for a data set: its labels and inputs, and no rules yet.
#ifndef PV_COMPILER_STARTER_H
#define PV_COMPILER_STARTER_H

#include "runtime/data/source.h"

// Reads all of the source, and appends a file that compiles and accepts every row of it.
pv_status pv_starter_write(pv_source *source, const char *label, const pv_job *job, pv_buffer *out,
                           pv_error *err);

#endif
