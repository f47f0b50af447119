// A bottom-k sketch of rows, and the test for overlap with it.
#include "runtime/learn/model/sketch.h"

#include <math.h>
#include <string.h>

#include "runtime/base/order.h"

static const uint64_t USES = 3; // the mask, and the most that it counts

// The first item whose hash is not below this one.
static size_t place_of(const pv_sketch *sketch, uint64_t hash) {
    uint64_t least = hash & ~USES;
    // Once the sketch is full, nearly every hash is past its end.
    if (sketch->count && sketch->items[sketch->count - 1] < least) return sketch->count;
    return pv_lower_bound(&least, sketch->items, sketch->count, sizeof least, pv_compare_u64);
}

static void add_uses(pv_sketch *sketch, uint64_t hash, uint64_t uses) {
    size_t at = place_of(sketch, hash);
    if (at == PV_SKETCH_SIZE) return;
    uint64_t *item = &sketch->items[at];
    if (at < sketch->count && (*item | USES) == (hash | USES)) {
        uses += *item & USES;
    } else {
        sketch->count += sketch->count < PV_SKETCH_SIZE;
        memmove(item + 1, item, (sketch->count - 1 - at) * sizeof *item);
    }
    *item = (hash & ~USES) | (uses < USES ? uses : USES);
}

void pv_sketch_add(pv_sketch *sketch, uint64_t hash) {
    sketch->rows++;
    add_uses(sketch, hash, 1);
}

void pv_sketch_merge(pv_sketch *total, const pv_sketch *part) {
    total->rows += part->rows;
    for (size_t i = 0; i < part->count; i++) add_uses(total, part->items[i], part->items[i] & USES);
}

bool pv_sketch_saw_once(const pv_sketch *sketch, uint64_t hash) {
    size_t at = place_of(sketch, hash);
    return at < sketch->count && sketch->items[at] == ((hash & ~USES) | 1);
}

static double count_seen(const pv_sketch *sketch, uint64_t uses) {
    double count = 0;
    for (size_t i = 0; i < sketch->count; i++) count += (sketch->items[i] & USES) == uses;
    return count;
}

static double most_seen_twice(const pv_sketch *sketch) {
    double twice = count_seen(sketch, 2);
    return 1.1 * twice + 3 * sqrt(twice) + 3;
}

// Rows that training saw often repeat in any data, so only those that it saw once are evidence. By
// Good and Turing, a fresh row is one of those with probability 2 N2 / n, where N2 of the n rows'
// hashes were seen twice.
bool pv_sketch_overlaps(const pv_sketch *sketch, uint64_t hits, uint64_t count) {
    double ratio = (double)count / fmax((double)sketch->rows, 1);
    double by_chance = 2 * ratio * most_seen_twice(sketch);
    return (double)hits > by_chance + 4 * sqrt(by_chance * (1 + ratio)) + 2;
}

// Likewise each of the first n rows is new with probability at least N1 / n. Past them that falls
// by at most 2 N2 / n^2 a row.
double pv_sketch_least_distinct(const pv_sketch *sketch, uint64_t count) {
    if (!sketch->count) return 0;
    double n = (double)sketch->rows, once = count_seen(sketch, 1);
    double kept =
        sketch->count < PV_SKETCH_SIZE ? 1 : (double)sketch->items[sketch->count - 1] * 0x1p-64;
    double fresh = fmin(1, fmax(0, once - 3 * sqrt(once)) / kept / n);
    double slope = 2 * most_seen_twice(sketch) / kept / (n * n);
    double past = fmin(fmax(0, (double)count - n), fresh / slope);
    double least = fresh * fmin((double)count, n) + past * (fresh - slope * past / 2);
    return 0.9 * least - 4 * sqrt(least);
}

void pv_sketch_write(const pv_sketch *sketch, pv_buffer *out) {
    pv_buffer_u64(out, sketch->rows);
    pv_buffer_u64(out, sketch->count);
    pv_buffer_add(out, sketch->items, sketch->count * sizeof *sketch->items);
}

void pv_sketch_read(pv_cursor *cursor, pv_sketch *out) {
    out->rows = pv_cursor_u64(cursor);
    size_t count = pv_cursor_count(cursor, sizeof *out->items);
    cursor->failed |= count > PV_SKETCH_SIZE;
    out->count = cursor->failed ? 0 : count;
    for (size_t i = 0; i < out->count; i++) out->items[i] = pv_cursor_u64(cursor);
}
