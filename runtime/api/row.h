// What a server needs of a pv_row beyond <proviso/proviso.h>.
#ifndef PV_API_ROW_H
#define PV_API_ROW_H

#include <proviso/proviso.h>

#include "runtime/base/buffer.h"

// As pv_row_predict, and appends the JSON line that `predict` would write. The row must have been
// made with the option "why", perhaps with "proba" and "reasons", and without "keep". After a
// failure `out` may hold part of a line.
pv_status pv_row_write_line(pv_row *row, const pv_row_cell *cells, size_t count, int32_t *outcome,
                            pv_buffer *out, pv_error *err);

#endif
