// Linked into a copy of the command to fail its Nth allocation, for N in PROVISO_FAIL_AT. With
// PROVISO_FAIL_ARENAS set, each piece taken from an arena counts as an allocation too.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/base/arena.h"

void *__real_calloc(size_t count, size_t size);
void *__real_reallocarray(void *block, size_t count, size_t size);
void *__real_pv_arena_alloc(pv_arena *arena, size_t count, size_t size);

static atomic_long countdown;
static bool fail_arenas;

__attribute__((constructor)) static void read_settings(void) {
    const char *at = getenv("PROVISO_FAIL_AT");
    countdown = at ? strtol(at, NULL, 10) : 0;
    fail_arenas = getenv("PROVISO_FAIL_ARENAS");
}

static bool fails(void) {
    if (--countdown != 0) return false;
    fputs("[an allocation failed]\n", stderr);
    return true;
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_reallocarray(void *block, size_t count, size_t size) {
    return fails() ? NULL : __real_reallocarray(block, count, size);
}

void *__wrap_pv_arena_alloc(pv_arena *arena, size_t count, size_t size) {
    if (!fail_arenas || !fails()) return __real_pv_arena_alloc(arena, count, size);
    arena->failed = true;
    return NULL;
}
