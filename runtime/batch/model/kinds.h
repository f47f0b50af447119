// Sorts rows, or pairs of rows, into kinds that some nodes cannot tell apart under any label. What
// those nodes give for every label is then worked out once for each kind, not once for each row.
#ifndef PV_BATCH_MODEL_KINDS_H
#define PV_BATCH_MODEL_KINDS_H

#include "runtime/base/names.h"
#include "runtime/batch/layout.h"

// Starts as {0}.
typedef struct pv_kinds {
    pv_node_id *probes; // the largest parts of the nodes that read a row and no label
    size_t probe_count, probe_capacity;
    pv_names visited, seen;
    pv_buffer signature;
} pv_kinds;

// Makes the kinds tell apart all that this node does. Accepts PV_NONE. False when memory runs out.
bool pv_kinds_watch(pv_kinds *kinds, const pv_program *program, pv_node_id node);
// The kind of the point's rows, numbered from 0 in the order first seen; -1 when memory runs out.
int32_t pv_kinds_find(pv_kinds *kinds, const pv_layout *layout, const pv_point *at);
void pv_kinds_free(pv_kinds *kinds);

#endif
