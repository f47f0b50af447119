// Many allocations, one free. Starts as `pv_arena arena = {0}`. Not for two threads at once.
#ifndef PV_BASE_ARENA_H
#define PV_BASE_ARENA_H

#include <proviso/column.h>
#include <stdarg.h>
#include <stdbool.h>

#include "runtime/base/error.h"

typedef struct pv_arena {
    struct pv_arena_block *blocks;
    char *next;
    size_t room;
    bool failed; // Stays set, so a run of allocations needs one check at its end.
} pv_arena;

// Zeroed. Aligned to 64 bytes if it is at least 256 long, else to 16. NULL on failure.
void *pv_arena_alloc(pv_arena *arena, size_t count, size_t size);
#define PV_NEW(arena, type, count) ((type *)pv_arena_alloc(arena, count, sizeof(type)))

// Copies, each with a NUL after it. On failure pointers are NULL and text is empty.
void *pv_arena_copy(pv_arena *arena, const void *bytes, size_t size);
char *pv_arena_string(pv_arena *arena, const char *string);
pv_text pv_arena_text(pv_arena *arena, pv_text text);
char *pv_arena_printf(pv_arena *arena, const char *format, ...) PV_PRINTF(2, 3);
char *pv_arena_vprintf(pv_arena *arena, const char *format, va_list arguments) PV_PRINTF(2, 0);

// Appends a zeroed item to an array that lives in the arena, and returns it, or NULL on failure.
// The array may move. Its capacity follows from its count, so it must grow only through here.
void *pv_arena_push(pv_arena *arena, void *items_at, size_t *count, size_t size);
#define PV_PUSH(arena, items, count)                                                               \
    ((__typeof__(items))pv_arena_push(arena, &(items), &(count), sizeof(__typeof__(*(items)))))

// Leaves the arena empty and usable.
void pv_arena_free(pv_arena *arena);

#endif
