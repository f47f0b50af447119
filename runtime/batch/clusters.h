// Clusters: the sets of rows that overlapping groups join. No batch rule reaches from one to
// another, so each is labelled, or found to have no labelling, by itself.
#ifndef PV_BATCH_CLUSTERS_H
#define PV_BATCH_CLUSTERS_H

#include "runtime/batch/layout.h"

// Rows with negative labels are in none. False when memory runs out.
bool pv_clusters_find(const pv_layout *layout, const int32_t *labels, pv_arena *arena,
                      pv_grouping *clusters);

#endif
