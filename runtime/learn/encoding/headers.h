// Whether two names find the same cells in the data. Each call is false, and fails the arena, when
// memory runs out.
#ifndef PV_LEARN_ENCODING_HEADERS_H
#define PV_LEARN_ENCODING_HEADERS_H

#include "runtime/base/arena.h"
#include "runtime/rules/program.h"

// As `Unit Price` and `unit_price` do.
bool pv_header_matches(const char *header, const char *other, pv_arena *arena);
// Whether it is `v3` or `v_3`, for the vector `v`.
bool pv_header_is_item_of(const char *header, const pv_input *vector, pv_arena *arena);

#endif
