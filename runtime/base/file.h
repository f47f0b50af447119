// Reading a whole file, and writing one so that it appears whole or not at all.
#ifndef PV_BASE_FILE_H
#define PV_BASE_FILE_H

#include "runtime/base/buffer.h"

// Appends the file to `out`; "-" is standard input. More than `limit` bytes is PV_ERROR_LIMIT.
pv_status pv_file_read(const char *path, size_t limit, pv_buffer *out, pv_error *err);

// Whether a regular file is there and begins with these bytes, of which there are at most 32.
bool pv_file_starts_with(const char *path, const void *magic, size_t size);

typedef struct pv_output pv_output;

// NULL or "-" is standard output. Until pv_output_commit, an older file at `path` is untouched.
pv_status pv_output_open(const char *path, pv_output **out, pv_error *err);
// Appends to a buffer, which must outlive the output.
pv_status pv_output_open_memory(pv_buffer *buffer, pv_output **out, pv_error *err);
// Unbuffered, so pass large pieces. A closed pipe is PV_ERROR_CANCELLED.
pv_status pv_output_write(pv_output *output, const void *bytes, size_t size, pv_error *err);
// Overwrites bytes already written, for a header that holds a count. Fails on a pipe.
pv_status pv_output_patch(pv_output *output, size_t at, const void *bytes, size_t size,
                          pv_error *err);
pv_status pv_output_commit(pv_output *output, pv_error *err);
// Discards what was not committed.
void pv_output_free(pv_output *output);

// Open, write and commit in one call.
pv_status pv_file_write(const char *path, const void *bytes, size_t size, pv_error *err);

#endif
