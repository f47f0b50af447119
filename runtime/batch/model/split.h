// Divides a part into pieces that no link or cap joins, and finds those that a labelling breaks.
#ifndef PV_BATCH_MODEL_SPLIT_H
#define PV_BATCH_MODEL_SPLIT_H

#include "runtime/batch/model/part.h"

// Only the broken pieces are numbered. One more bucket of caps holds those that no unit can move,
// if they are broken.
typedef struct pv_split {
    const pv_part *whole;
    size_t count;
    pv_buckets units, links, caps;
    uint32_t *place;    // by unit: its number within its piece
    uint32_t *new_type; // by type: scratch, all 0 between uses
} pv_split;

// Both return false when memory runs out.
bool pv_split_broken(const pv_part *whole, const int32_t *labels, pv_arena *arena, pv_split *split);
// The piece as a part of its own, whose units are those of its bucket, in order.
bool pv_split_piece(const pv_split *split, size_t piece, pv_arena *arena, pv_part *part);

#endif
