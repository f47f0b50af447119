// The bytes of a file, of standard input or of memory, unpacked if they are gzipped. Messages give
// only the cause: the caller adds the file's name.
#ifndef PV_DATA_STREAM_H
#define PV_DATA_STREAM_H

#include "runtime/base/buffer.h"

typedef struct pv_stream pv_stream;

// "-" is standard input. With a NULL path it reads `memory`, which must outlive the stream.
pv_status pv_stream_open(const char *path, pv_text memory, pv_stream **out, pv_error *err);
void pv_stream_free(pv_stream *stream);

// The first few thousand bytes, by which formats are told apart. Reads still start with them.
pv_text pv_stream_head(const pv_stream *stream);
// Gives fewer than `size` bytes only at the end.
pv_status pv_stream_read(pv_stream *stream, void *into, size_t size, size_t *got, pv_error *err);
// How much has been read, from 0 to 1; negative when the size is unknown.
double pv_stream_done(const pv_stream *stream);

#endif
