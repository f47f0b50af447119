#include "runtime/rules/sources.h"

#include <unistd.h>

#include "runtime/base/text.h"

bool pv_sources_add_file(pv_sources *sources, pv_source_kind kind, const char *name,
                         pv_text content) {
    pv_source_file copy = {.kind = kind,
                           .name = pv_arena_string(&sources->arena, name),
                           .content = pv_arena_text(&sources->arena, content)};
    if (sources->arena.failed) return false;
    copy.stored_name = pv_path_to_store(copy.name);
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

static const char *beside(const char *file, const char *name, pv_arena *arena) {
    const char *slash = name[0] == '/' ? NULL : strrchr(file, '/');
    return pv_arena_printf(arena, "%.*s%s", slash ? (int)(slash - file) + 1 : 0, file, name);
}

// Stored rules may have lost their folder, so what they name can also lie beside their new home.
const char *pv_sources_path(const pv_sources *sources, const char *name, pv_arena *arena) {
    const char *path = beside(sources->file_count ? sources->files[0].name : "", name, arena);
    if (!path || !sources->home || access(path, F_OK) == 0) return path;
    const char *moved = beside(sources->home, name, arena);
    return !moved || access(moved, F_OK) == 0 ? moved : path;
}

const char *pv_path_to_store(const char *path) {
    return path[0] == '/' ? strrchr(path, '/') + 1 : path;
}

void pv_sources_free(pv_sources *sources) {
    pv_arena_free(&sources->arena);
    *sources = (pv_sources){0};
}
