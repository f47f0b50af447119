// The batches of an Arrow stream, held so that any number of sources can read them.
#ifndef PV_DATA_FORMATS_ARROW_STREAM_H
#define PV_DATA_FORMATS_ARROW_STREAM_H

#include "runtime/data/source.h"

// Starts as {0}.
typedef struct pv_arrow_batches {
    struct ArrowSchema schema;
    struct ArrowArray *items;
    size_t count;
} pv_arrow_batches;

// Release `*out` whatever comes back, and before the arena is freed. The stream itself is left for
// the caller to release.
pv_status pv_arrow_batches_drain(struct ArrowArrayStream *stream, pv_arena *arena,
                                 pv_arrow_batches *out, pv_error *err);
void pv_arrow_batches_release(pv_arrow_batches *batches);

// It borrows them.
pv_status pv_source_open_arrow_batches(const char *name, const pv_arrow_batches *batches,
                                       const pv_read_options *options, pv_source **out,
                                       pv_error *err);

#endif
