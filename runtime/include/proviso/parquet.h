// The library knows no Parquet. A host that does, as the Python package does through PyArrow, can
// lend it that: every call then reads such files as data, and writes predictions and masks to a
// name that ends in .parquet or .pq.
#ifndef PROVISO_PARQUET_H
#define PROVISO_PARQUET_H

#include <proviso/proviso.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pv_parquet_rows {
    pv_text text;
    bool json;               // They are JSON Lines, or else CSV.
    const char *data_path;   // the file that they are about, or NULL
    const char *const *kept; // its columns that they have, as text
    size_t kept_count;
} pv_parquet_rows;

// Each is called on the thread that made the call, and on failure fills in `*err`.
typedef struct pv_parquet {
    // Fills `*out`, which the library releases.
    pv_status (*read)(const char *path, struct ArrowArrayStream *out, pv_error *err);
    // Makes a file's bytes. They must last until this thread's next call.
    pv_status (*write)(const pv_parquet_rows *rows, pv_text *out, pv_error *err);
} pv_parquet;

// For the whole process, before any other call. It borrows `functions` for good.
void pv_parquet_provide(const pv_parquet *functions);

#ifdef __cplusplus
}
#endif

#endif
