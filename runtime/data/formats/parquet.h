// Parquet, through the functions that a host has provided.
#ifndef PV_DATA_PARQUET_H
#define PV_DATA_PARQUET_H

#include <proviso/parquet.h>

#include "runtime/data/source.h"

// NULL if the host has provided none.
const pv_parquet *pv_parquet_provided(void);

// Whether the file is Parquet, and the host can read that.
bool pv_parquet_can_open(const char *path);
pv_status pv_parquet_open(const char *path, const pv_read_options *options, pv_source **out,
                          pv_error *err);

#endif
