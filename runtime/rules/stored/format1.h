// Rules as release 0.1.0 stored them.
#ifndef PV_RULES_STORED_FORMAT1_H
#define PV_RULES_STORED_FORMAT1_H

#include "runtime/rules/program.h"

// The sources that stand before a shared object's program.
pv_status pv_format1_read_sources(pv_cursor *in, pv_sources *sources, pv_error *err);
// A table's cell as a list of plain items. Only brackets, and quotation marks inside them, come
// off.
pv_text pv_format1_unwrap_list(pv_text cell, pv_buffer *out);
// For an input, the label, or a column that a model reads.
void pv_format1_migrate_input(pv_input *input);

// A model and a pickle held only sources, so these give a program that is not yet lowered.
pv_status pv_format1_read_model_rules(pv_cursor *in, pv_program **out, pv_error *err);
bool pv_format1_is_pickled(pv_text bytes);
pv_status pv_format1_read_pickled(pv_text bytes, pv_program **out, pv_error *err);

#endif
