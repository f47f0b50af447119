#include "runtime/base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "runtime/base/memory.h"

struct pv_arena_block {
    struct pv_arena_block *older;
    size_t size;
};

enum { FIRST_BLOCK = 2048, LARGEST_BLOCK = 65536 };

// Under AddressSanitizer each allocation gets a block of its own, so that overruns are seen.
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define LARGEST_SHARED 0
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) && !defined(LARGEST_SHARED)
#define LARGEST_SHARED 0
#endif
#ifndef LARGEST_SHARED
#define LARGEST_SHARED 1024
#endif

static size_t padding(const char *at, size_t alignment) {
    return -(uintptr_t)at & (alignment - 1);
}

static char *add_block(pv_arena *arena, size_t size) {
    struct pv_arena_block *block = pv_alloc(1, sizeof *block + size);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    *block = (struct pv_arena_block){arena->blocks, size};
    arena->blocks = block;
    return (char *)(block + 1);
}

static void *take(pv_arena *arena, size_t size, size_t alignment) {
    if (size >= LARGEST_SHARED + 1 || LARGEST_SHARED == 0) {
        char *start = add_block(arena, size + (alignment > 16 ? alignment - 16 : 0));
        return start ? start + padding(start, alignment) : NULL;
    }
    if (!arena->next || padding(arena->next, alignment) + size > arena->room) {
        size_t room = arena->blocks ? 2 * arena->blocks->size : FIRST_BLOCK;
        if (room > LARGEST_BLOCK) room = LARGEST_BLOCK;
        char *start = add_block(arena, room);
        if (!start) return NULL;
        arena->next = start;
        arena->room = room;
    }
    size_t skipped = padding(arena->next, alignment);
    char *start = arena->next + skipped;
    arena->next = start + size;
    arena->room -= skipped + size;
    return start;
}

void *pv_arena_alloc(pv_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2) {
        arena->failed = true;
        return NULL;
    }
    return take(arena, bytes, bytes >= 256 ? 64 : 16);
}

void *pv_arena_copy(pv_arena *arena, const void *bytes, size_t size) {
    void *copy = take(arena, size + 1, 8);
    if (copy && size) memcpy(copy, bytes, size);
    return copy;
}

char *pv_arena_string(pv_arena *arena, const char *string) {
    return pv_arena_copy(arena, string, strlen(string));
}

pv_text pv_arena_text(pv_arena *arena, pv_text text) {
    const char *copy = pv_arena_copy(arena, text.data, text.size);
    return copy ? (pv_text){copy, text.size} : (pv_text){"", 0};
}

char *pv_arena_vprintf(pv_arena *arena, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(NULL, 0, format, again);
    va_end(again);
    char *string = take(arena, size < 0 ? 1 : (size_t)size + 1, 1);
    if (string && size > 0) vsnprintf(string, (size_t)size + 1, format, arguments);
    return string;
}

char *pv_arena_printf(pv_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *string = pv_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return string;
}

void *pv_arena_push(pv_arena *arena, void *items_at, size_t *count, size_t size) {
    char *items;
    memcpy(&items, items_at, sizeof items);
    bool full = (*count & (*count - 1)) == 0; // The capacity is the next power of two.
    if (full) {
        char *grown = pv_arena_alloc(arena, *count ? 2 * *count : 1, size);
        if (!grown) return NULL;
        if (*count) memcpy(grown, items, *count * size);
        items = grown;
        memcpy(items_at, &items, sizeof items);
    }
    return memset(items + (*count)++ * size, 0, size);
}

void pv_arena_free(pv_arena *arena) {
    struct pv_arena_block *block = arena->blocks;
    *arena = (pv_arena){0}; // First, since an arena may live in one of its own blocks.
    while (block) {
        struct pv_arena_block *older = block->older;
        free(block);
        block = older;
    }
}
