// The headers of NumPy's .npy files and of IDX files, as MNIST's are.
#ifndef PV_DATA_ARRAY_HEADER_H
#define PV_DATA_ARRAY_HEADER_H

#include "runtime/data/bytes/stream.h"

enum { PV_MOST_DIMENSIONS = 8 };

typedef struct pv_array_header {
    char kind;        // NumPy's: f, i, u, b for bool, U for UTF-32 text, S for bytes
    size_t item_size; // in bytes
    bool big_endian, by_columns;
    size_t dimensions, sizes[PV_MOST_DIMENSIONS];
    size_t width; // items a row
} pv_array_header;

// Leaves the stream at the first item.
pv_status pv_array_header_read(pv_stream *stream, pv_array_header *out, pv_error *err);

#endif
