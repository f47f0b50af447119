// Matches names to columns, whatever their case and however their words are joined.
#include "runtime/data/header.h"

#include <stdio.h>

#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "runtime/data/limits.h"

enum { LONGEST_STEM = 480 };

static bool is_unnamed(pv_text name) {
    static const char level[] = "__index_level_";
    return !name.size || pv_text_is(name, "Unnamed: 0") ||
           (name.size > strlen(level) && !memcmp(name.data, level, strlen(level)));
}

pv_status pv_header_add(pv_header *header, pv_text name, size_t position, size_t width,
                        pv_error *err) {
    name = pv_unicode_trim(name);
    if (is_unnamed(name)) return PV_OK;
    if (header->count == PV_MOST_COLUMNS)
        return pv_fail(err, PV_ERROR_LIMIT, "there are more columns than the limit of %s",
                       pv_show_count(PV_MOST_COLUMNS).text);
    if (memchr(name.data, 0, name.size))
        return pv_fail(err, PV_ERROR_DATA, "the name of column %zu holds a NUL byte", position + 1);
    pv_text key = pv_text_header_key(name, &header->scratch);
    int32_t number = pv_names_add(&header->keys, key.data, key.size);
    size_t column = header->count;
    pv_heading heading = {
        pv_arena_text(&header->arena, name).data, position, width, {0}, -1, column, 0};
    bool fresh = (size_t)number == header->key_count;
    size_t *first =
        fresh ? PV_PUSH(&header->arena, header->first_with_key, header->key_count) : NULL;
    pv_heading *added = PV_PUSH(&header->arena, header->columns, header->count);
    if (header->scratch.failed || number < 0 || header->arena.failed) return pv_fail_memory(err);
    *added = heading;
    if (first) {
        *first = column;
        return PV_OK;
    }
    pv_heading *eldest = &header->columns[header->first_with_key[number]];
    header->columns[eldest->last_twin].twin = (ptrdiff_t)column;
    eldest->last_twin = column;
    return PV_OK;
}

ptrdiff_t pv_header_find(const pv_header *header, pv_text name, pv_buffer *scratch) {
    pv_text key = pv_text_header_key(name, scratch);
    int32_t number = scratch->failed ? -1 : pv_names_find(&header->keys, key.data, key.size);
    return number < 0 ? -1 : (ptrdiff_t)header->first_with_key[number];
}

bool pv_header_count_once(const pv_header *header, pv_text name, size_t round, pv_buffer *scratch) {
    ptrdiff_t column = pv_header_find(header, name, scratch);
    if (column < 0 || header->columns[column].counted_in == round) return false;
    header->columns[column].counted_in = round;
    return true;
}

ptrdiff_t pv_header_find_exactly(const pv_header *header, ptrdiff_t first, const char *name) {
    pv_text wanted = pv_unicode_trim(pv_text_of(name));
    ptrdiff_t found = -1;
    for (ptrdiff_t column = first; column >= 0; column = header->columns[column].twin) {
        if (!pv_text_equal(pv_text_of(header->columns[column].name), wanted)) continue;
        if (found >= 0) return -1;
        found = column;
    }
    return found;
}

ptrdiff_t pv_header_find_element(const pv_header *header, pv_numbering numbering, size_t index,
                                 pv_buffer *scratch) {
    char name[LONGEST_STEM + 32];
    if (strlen(numbering.stem) > LONGEST_STEM) return -1;
    snprintf(name, sizeof name, "%s%s%zu", numbering.stem, numbering.joint,
             numbering.first + index);
    return pv_header_find(header, pv_text_of(name), scratch);
}

size_t pv_header_find_numbering(const pv_header *header, const char *stem, pv_numbering *out,
                                pv_buffer *scratch) {
    size_t count = 0, size = strlen(stem);
    bool joined = size && strchr(" -._", stem[size - 1]);
    for (int joint = 0; joint < (joined ? 1 : 2); joint++) {
        pv_numbering numbering = {stem, joint ? "_" : "", 0};
        if (pv_header_find_element(header, numbering, 0, scratch) < 0) numbering.first = 1;
        if (pv_header_find_element(header, numbering, 0, scratch) < 0) continue;
        if (!count++) *out = numbering;
    }
    return count;
}

void pv_header_clear(pv_header *header) {
    pv_names_free(&header->keys);
    *header = (pv_header){.arena = header->arena, .scratch = header->scratch};
}

void pv_header_free(pv_header *header) {
    pv_names_free(&header->keys);
    pv_buffer_free(&header->scratch);
    pv_arena_free(&header->arena);
}
