// Runs the C compiler on a program.
#ifndef PV_BACKEND_TOOLCHAIN_H
#define PV_BACKEND_TOOLCHAIN_H

#include "runtime/base/job.h"
#include "runtime/rules/program.h"

#define PV_WORK_PREFIX "proviso-build-"

// Appends a sealed shared object to `out`, working in a new folder under `parent`, which it
// removes. PV_ERROR_MISSING if there is no C compiler. `job` may be NULL.
pv_status pv_toolchain_build(const pv_program *program, const char *parent, const pv_job *job,
                             pv_buffer *out, pv_error *err);

// As pv_file_write, without waiting for the disk.
pv_status pv_write_work_file(const char *path, pv_text bytes, pv_error *err);

// Removes a folder and the files directly in it.
void pv_remove_folder(const char *path);

// TMPDIR, or /tmp.
const char *pv_temporary_folder(void);

#endif
