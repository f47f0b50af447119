// Words for why a part has no obeying labelling. Each call appends to the buffer.
#ifndef PV_BATCH_SOLVERS_CLUES_H
#define PV_BATCH_SOLVERS_CLUES_H

#include "runtime/batch/model/part.h"

// "row 7", or "rows 3, 7 and 9", cut short when there are many.
void pv_clue_rows(const pv_part *part, const pv_unit *unit, pv_buffer *why);
// "`a`", or "`a`, `b` or `c`", likewise.
void pv_clue_labels(const pv_part *part, const uint32_t *mask, pv_buffer *why);
// For a unit whose mask is empty.
void pv_clue_empty_unit(const pv_part *part, const pv_unit *unit, pv_buffer *why);
// For any part: a cap that no labelling meets even alone, or else all the limits.
void pv_clue_caps(const pv_part *part, pv_arena *arena, pv_buffer *why);

#endif
