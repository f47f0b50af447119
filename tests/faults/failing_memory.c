// Linked into a copy of the command to fail its Nth allocation, for N in PROVISO_FAIL_AT, and to
// report at exit any block that it or Jansson took and did not free. With PROVISO_FAIL_ARENAS set,
// each piece taken from an arena counts as an allocation too. Run it with one thread.
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/base/arena.h"

void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void *__real_reallocarray(void *block, size_t count, size_t size);
void __real_free(void *block);
void *__real_pv_arena_alloc(pv_arena *arena, size_t count, size_t size);

static long countdown;
static bool fail_arenas;
static void *live[1 << 16];
static size_t live_count;

static void *remember(void *block) {
    if (live_count == PV_COUNT(live)) abort();
    if (block) live[live_count++] = block;
    return block;
}

static void forget(const void *block) {
    for (size_t i = live_count; block && i--;) {
        if (live[i] != block) continue;
        live[i] = live[--live_count];
        return;
    }
}

static void *moved(const void *from, void *to) {
    if (to) forget(from);
    return remember(to);
}

static bool fails(void) {
    if (--countdown != 0) return false;
    fputs("[an allocation failed]\n", stderr);
    return true;
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : remember(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size) {
    return fails() ? NULL : moved(block, __real_realloc(block, size));
}

void *__wrap_reallocarray(void *block, size_t count, size_t size) {
    return fails() ? NULL : moved(block, __real_reallocarray(block, count, size));
}

void __wrap_free(void *block) {
    forget(block);
    __real_free(block);
}

void *__wrap_pv_arena_alloc(pv_arena *arena, size_t count, size_t size) {
    if (!fail_arenas || !fails()) return __real_pv_arena_alloc(arena, count, size);
    arena->failed = true;
    return NULL;
}

static void *allocate_for_jansson(size_t size) {
    return remember(malloc(size));
}

__attribute__((constructor)) static void read_settings(void) {
    const char *at = getenv("PROVISO_FAIL_AT");
    countdown = at ? strtol(at, NULL, 10) : 0;
    fail_arenas = getenv("PROVISO_FAIL_ARENAS");
    json_set_alloc_funcs(allocate_for_jansson, __wrap_free);
}

__attribute__((destructor)) static void report_leaks(void) {
    if (live_count) fprintf(stderr, "[%zu blocks leaked]\n", live_count);
}
