// Bytes that grow, and a cursor that reads them back. Numbers are little-endian. Failures stick,
// so a run of writes or reads needs one check at its end.
#ifndef PV_BASE_BUFFER_H
#define PV_BASE_BUFFER_H

#include <proviso/column.h>
#include <stdarg.h>
#include <stdbool.h>

#include "runtime/base/arena.h"

// Starts as {0}. Once anything is written, a NUL follows the `size` bytes.
typedef struct pv_buffer {
    char *data;
    size_t size, capacity;
    bool failed;
} pv_buffer;

// Room for `size` more bytes and a NUL, or NULL. The caller writes there and adds to `size`.
char *pv_buffer_room(pv_buffer *buffer, size_t size);
void pv_buffer_add(pv_buffer *buffer, const void *bytes, size_t size);
void pv_buffer_puts(pv_buffer *buffer, const char *string);
void pv_buffer_printf(pv_buffer *buffer, const char *format, ...) PV_PRINTF(2, 3);
void pv_buffer_vprintf(pv_buffer *buffer, const char *format, va_list arguments) PV_PRINTF(2, 0);
void pv_buffer_u32(pv_buffer *buffer, uint32_t value);
void pv_buffer_u64(pv_buffer *buffer, uint64_t value);
void pv_buffer_f64(pv_buffer *buffer, double value);
// A length, then the bytes.
void pv_buffer_text(pv_buffer *buffer, pv_text text);
// The bytes as a C string: "" when there are none.
const char *pv_buffer_string(const pv_buffer *buffer);
// The same as text, until the next write.
pv_text pv_buffer_view(const pv_buffer *buffer);
void pv_buffer_clear(pv_buffer *buffer);
void pv_buffer_free(pv_buffer *buffer);

// Reading past the end sets `failed` and gives zeros.
typedef struct pv_cursor {
    const char *at;
    size_t left;
    bool failed;
} pv_cursor;

// The next count * size bytes in place, unaligned, or NULL.
const void *pv_cursor_take(pv_cursor *cursor, size_t count, size_t size);
uint32_t pv_cursor_u32(pv_cursor *cursor);
uint64_t pv_cursor_u64(pv_cursor *cursor);
double pv_cursor_f64(pv_cursor *cursor);
// A u64 count of items of at least `item_size` bytes each. It fails if so many cannot follow, so
// a damaged count never drives an allocation.
size_t pv_cursor_count(pv_cursor *cursor, size_t item_size);
// Copies into the arena. On failure of either, the text is empty and the array NULL.
pv_text pv_cursor_text(pv_cursor *cursor, pv_arena *arena);
void *pv_cursor_array(pv_cursor *cursor, pv_arena *arena, size_t count, size_t size);

#endif
