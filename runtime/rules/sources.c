#include "runtime/rules/sources.h"

#include <sha2.h>

#include "runtime/base/text.h"

bool pv_sources_add_file(pv_sources *sources, pv_source_kind kind, const char *name,
                         pv_text content) {
    pv_source_file copy = {kind, pv_arena_string(&sources->arena, name),
                           pv_arena_text(&sources->arena, content)};
    if (sources->arena.failed) return false;
    pv_source_file *file = PV_PUSH(&sources->arena, sources->files, sources->file_count);
    if (file) *file = copy;
    return file != NULL;
}

bool pv_sources_add_setting(pv_sources *sources, const char *setting) {
    const char *copy = pv_arena_string(&sources->arena, setting);
    if (!copy || !PV_PUSH(&sources->arena, sources->settings, sources->setting_count)) return false;
    // Kept sorted, so that their order cannot reach the fingerprint.
    size_t at = sources->setting_count - 1;
    for (; at && strcmp(sources->settings[at - 1], copy) > 0; at--)
        sources->settings[at] = sources->settings[at - 1];
    sources->settings[at] = copy;
    return true;
}

static void digest_piece(SHA2_CTX *digest, uint64_t kind, pv_text text) {
    uint64_t head[] = {kind, text.size};
    SHA256Update(digest, (const uint8_t *)head, sizeof head);
    SHA256Update(digest, (const uint8_t *)text.data, text.size);
}

pv_fingerprint pv_sources_fingerprint(const pv_sources *sources) {
    enum { NAME = 100, SETTING = 101 };
    SHA2_CTX digest;
    SHA256Init(&digest);
    for (size_t i = 0; i < sources->file_count; i++) {
        if (i) digest_piece(&digest, NAME, pv_text_of(sources->files[i].name));
        digest_piece(&digest, sources->files[i].kind, sources->files[i].content);
    }
    for (size_t i = 0; i < sources->setting_count; i++)
        digest_piece(&digest, SETTING, pv_text_of(sources->settings[i]));
    pv_fingerprint fingerprint;
    SHA256End(&digest, fingerprint.text);
    return fingerprint;
}

const char *pv_sources_path(const pv_sources *sources, const char *name, pv_arena *arena) {
    const char *first = sources->file_count ? sources->files[0].name : "";
    const char *slash = name[0] == '/' ? NULL : strrchr(first, '/');
    return pv_arena_printf(arena, "%.*s%s", slash ? (int)(slash - first) + 1 : 0, first, name);
}

void pv_sources_encode(const pv_sources *sources, pv_buffer *out) {
    pv_buffer_u64(out, sources->file_count);
    for (size_t i = 0; i < sources->file_count; i++) {
        pv_buffer_u32(out, sources->files[i].kind);
        pv_buffer_text(out, pv_text_of(sources->files[i].name));
        pv_buffer_text(out, sources->files[i].content);
    }
    pv_buffer_u64(out, sources->setting_count);
    for (size_t i = 0; i < sources->setting_count; i++)
        pv_buffer_text(out, pv_text_of(sources->settings[i]));
}

void pv_sources_decode(pv_cursor *cursor, pv_sources *sources) {
    pv_arena *arena = &sources->arena;
    for (size_t left = pv_cursor_count(cursor, 20); left && !cursor->failed; left--) {
        pv_source_file *file = PV_PUSH(arena, sources->files, sources->file_count);
        if (!file) return;
        uint32_t kind = pv_cursor_u32(cursor);
        if (kind > PV_SOURCE_TABLE) cursor->failed = true;
        file->kind = (pv_source_kind)kind;
        file->name = pv_cursor_text(cursor, arena).data;
        file->content = pv_cursor_text(cursor, arena);
    }
    for (size_t left = pv_cursor_count(cursor, 8); left && !cursor->failed; left--) {
        const char **setting = PV_PUSH(arena, sources->settings, sources->setting_count);
        if (!setting) return;
        *setting = pv_cursor_text(cursor, arena).data;
    }
}

void pv_sources_free(pv_sources *sources) {
    pv_arena_free(&sources->arena);
    *sources = (pv_sources){0};
}
