// A sample of the training rows' hashes, by which data that overlaps them is known. The sample is
// the least hashes, so it does not depend on the rows' order, and those of several shards merge.
#ifndef PV_LEARN_MODEL_SKETCH_H
#define PV_LEARN_MODEL_SKETCH_H

#include "runtime/base/buffer.h"

enum { PV_SKETCH_SIZE = 4096 };

// Starts as {0}. It is of the features alone, so it tells no row's label.
typedef struct pv_sketch {
    uint64_t rows;
    size_t count;
    uint64_t items[PV_SKETCH_SIZE]; // rising; the last two bits count a hash's rows, up to 3
} pv_sketch;

void pv_sketch_add(pv_sketch *sketch, uint64_t hash);
void pv_sketch_merge(pv_sketch *total, const pv_sketch *part);
// Whether it holds the hash, of just one row.
bool pv_sketch_saw_once(const pv_sketch *sketch, uint64_t hash);
// Whether so many such `hits` in `count` rows are far more than fresh rows would give by chance.
bool pv_sketch_overlaps(const pv_sketch *sketch, uint64_t hits, uint64_t count);
// Far fewer different hashes than this do not come of `count` fresh rows.
double pv_sketch_least_distinct(const pv_sketch *sketch, uint64_t count);

void pv_sketch_write(const pv_sketch *sketch, pv_buffer *out);
// Damage shows in the cursor.
void pv_sketch_read(pv_cursor *cursor, pv_sketch *out);

#endif
