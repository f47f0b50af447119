// Learns an encoding from the training data.
#ifndef PV_LEARN_ENCODING_INFER_H
#define PV_LEARN_ENCODING_INFER_H

#include "runtime/learn/encoding/encoding.h"

// An undeclared column with more values than this is text.
enum { PV_MOST_CATEGORY_VALUES = 1000 };

// Settles the type of a PV_FIELD_INFER column that holds text. If it is a category, `input` and
// `cells` are rewritten as if it had been declared so. False when memory runs out.
bool pv_infer_category(pv_input *input, pv_column *cells, const uint8_t *bad, pv_arena *arena);

// Takes an encoding with its label count and each column's `input` and `declared`, and fills in
// the rest from the table's rows that are not bad.
pv_status pv_encoding_measure(pv_encoding *encoding, const pv_binding *binding,
                              const pv_table *table, bool scale, pv_arena *arena, pv_error *err);

#endif
