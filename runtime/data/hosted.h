// Sources over columns that a host already holds. A cell means what it would in a file: the number
// 3 is the category value `3`, text is parsed for a number or a date, and a null is missing.
// `name` is for messages. Everything passed in is borrowed, and must outlive the source.
#ifndef PV_DATA_HOSTED_H
#define PV_DATA_HOSTED_H

#include <proviso/arrow.h>

#include "runtime/data/source.h"

// A struct array, with a child for each column. Neither it nor its schema is released.
pv_status pv_source_open_arrow(const char *name, const struct ArrowSchema *schema,
                               const struct ArrowArray *array, const pv_read_options *options,
                               pv_source **out, pv_error *err);

// A stream of struct arrays. This call drains it, and the source holds its batches until it is
// freed. The stream itself is left for the caller to release.
pv_status pv_source_open_arrow_stream(const char *name, struct ArrowArrayStream *stream,
                                      const pv_read_options *options, pv_source **out,
                                      pv_error *err);

// Plain columns of equal length. Numbers read as a date are days since 1970-01-01.
pv_status pv_source_open_columns(const char *name, const char *const *names,
                                 const pv_column *columns, size_t count,
                                 const pv_read_options *options, pv_source **out, pv_error *err);

#endif
