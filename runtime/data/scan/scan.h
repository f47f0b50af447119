// What a load needs of a scan, beyond the public table.
#ifndef PV_DATA_SCAN_H
#define PV_DATA_SCAN_H

#include "runtime/data/scan/reading.h"

// Every chunk that a scan hands out is the first member of one of these.
typedef struct pv_chunk {
    pv_table table;
    pv_reading *readings; // for each field
    pv_piece piece;
    uint64_t first_line; // lines of the file that come before the piece
} pv_chunk;

// Fills `err` with the problem and its place, and returns its status.
pv_status pv_chunk_report(const pv_chunk *chunk, const pv_source *source, const pv_problem *problem,
                          pv_error *err);

#endif
