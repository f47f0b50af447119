#include "runtime/base/buffer.h"

#include <stdio.h>
#include <string.h>

#include "runtime/base/memory.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored numbers are copied as they are");

char *pv_buffer_room(pv_buffer *buffer, size_t size) {
    if (size > PTRDIFF_MAX / 2) buffer->failed = true;
    if (!buffer->failed && !PV_RESERVE(buffer->data, buffer->capacity, buffer->size + size + 1))
        buffer->failed = true;
    return buffer->failed ? NULL : buffer->data + buffer->size;
}

void pv_buffer_add(pv_buffer *buffer, const void *bytes, size_t size) {
    char *room = pv_buffer_room(buffer, size);
    if (!room) return;
    if (size) memcpy(room, bytes, size);
    room[size] = '\0';
    buffer->size += size;
}

void pv_buffer_puts(pv_buffer *buffer, const char *string) {
    pv_buffer_add(buffer, string, strlen(string));
}

void pv_buffer_vprintf(pv_buffer *buffer, const char *format, va_list arguments) {
    enum { USUAL = 128 };
    char *room = pv_buffer_room(buffer, USUAL);
    if (!room) return;
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(room, USUAL + 1, format, again);
    va_end(again);
    if (size > USUAL) {
        *room = '\0';
        room = pv_buffer_room(buffer, (size_t)size);
        if (!room) return;
        vsnprintf(room, (size_t)size + 1, format, arguments);
    }
    if (size < 0) buffer->failed = true;
    if (size > 0) buffer->size += (size_t)size;
}

void pv_buffer_printf(pv_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    pv_buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void pv_buffer_u32(pv_buffer *buffer, uint32_t value) {
    pv_buffer_add(buffer, &value, sizeof value);
}

void pv_buffer_u64(pv_buffer *buffer, uint64_t value) {
    pv_buffer_add(buffer, &value, sizeof value);
}

void pv_buffer_f64(pv_buffer *buffer, double value) {
    pv_buffer_add(buffer, &value, sizeof value);
}

void pv_buffer_text(pv_buffer *buffer, pv_text text) {
    pv_buffer_u64(buffer, text.size);
    pv_buffer_add(buffer, text.data, text.size);
}

const char *pv_buffer_string(const pv_buffer *buffer) {
    if (!buffer->data) return "";
    buffer->data[buffer->size] = '\0'; // A caller of pv_buffer_room may not have written it.
    return buffer->data;
}

pv_text pv_buffer_view(const pv_buffer *buffer) {
    return (pv_text){pv_buffer_string(buffer), buffer->size};
}

void pv_buffer_clear(pv_buffer *buffer) {
    buffer->size = 0;
    if (buffer->data) buffer->data[0] = '\0';
}

void pv_buffer_free(pv_buffer *buffer) {
    free(buffer->data);
    *buffer = (pv_buffer){0};
}

const void *pv_cursor_take(pv_cursor *cursor, size_t count, size_t size) {
    if (size && count > cursor->left / size) cursor->failed = true;
    if (cursor->failed) return NULL;
    const char *start = cursor->at;
    if (!start) return "";
    cursor->at += count * size;
    cursor->left -= count * size;
    return start;
}

static void read_into(pv_cursor *cursor, void *value, size_t size) {
    const void *bytes = pv_cursor_take(cursor, 1, size);
    if (bytes) memcpy(value, bytes, size);
}

uint32_t pv_cursor_u32(pv_cursor *cursor) {
    uint32_t value = 0;
    read_into(cursor, &value, sizeof value);
    return value;
}

uint64_t pv_cursor_u64(pv_cursor *cursor) {
    uint64_t value = 0;
    read_into(cursor, &value, sizeof value);
    return value;
}

double pv_cursor_f64(pv_cursor *cursor) {
    double value = 0;
    read_into(cursor, &value, sizeof value);
    return value;
}

size_t pv_cursor_count(pv_cursor *cursor, size_t item_size) {
    uint64_t count = pv_cursor_u64(cursor);
    if (count > cursor->left / (item_size ? item_size : 1)) cursor->failed = true;
    return cursor->failed ? 0 : count;
}

pv_text pv_cursor_text(pv_cursor *cursor, pv_arena *arena) {
    size_t size = pv_cursor_count(cursor, 1);
    const char *bytes = pv_cursor_take(cursor, size, 1);
    return bytes ? pv_arena_text(arena, (pv_text){bytes, size}) : (pv_text){"", 0};
}

void *pv_cursor_array(pv_cursor *cursor, pv_arena *arena, size_t count, size_t size) {
    const void *bytes = pv_cursor_take(cursor, count, size);
    void *array = bytes ? pv_arena_alloc(arena, count, size) : NULL;
    return array ? memcpy(array, bytes, count * size) : NULL;
}
