// Works out how a delimited file is laid out, from its first records.
#ifndef PV_DATA_LAYOUT_H
#define PV_DATA_LAYOUT_H

#include "runtime/data/formats/delimited.h"

typedef struct pv_layout {
    pv_dialect dialect;
    size_t header; // which record it is; in a file with none, which is the first row
    size_t width;  // cells in most records
} pv_layout;

// `delimiter` is 0 to detect it. `named` counts the names given for a file with no header, or is 0.
pv_status pv_layout_detect(const pv_reader_kernels *kernels, pv_piece *sample, char delimiter,
                           size_t named, pv_layout *out, pv_error *err);

#endif
