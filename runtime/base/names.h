// Numbers distinct byte strings from 0, in the order first seen. Starts as {0}.
#ifndef PV_BASE_NAMES_H
#define PV_BASE_NAMES_H

#include "runtime/base/arena.h"

typedef struct pv_names {
    pv_text *items; // copies, each with a NUL after it, that never move
    size_t count, capacity;
    uint64_t *slots;
    size_t slot_count;
    pv_arena arena;
} pv_names;

// The key's number, new or old; -1 when memory runs out.
int32_t pv_names_add(pv_names *names, const void *key, size_t size);
// The key's number, or -1. Safe from many threads while none adds.
int32_t pv_names_find(const pv_names *names, const void *key, size_t size);
void pv_names_free(pv_names *names);

// Stored models hash their tokens with this, so its values must never change.
uint64_t pv_hash(const void *bytes, size_t size);

#endif
