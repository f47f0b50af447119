// Copies into the exported C the helpers that it calls, and no others. The rules' arithmetic is the
// very text that the engines run.
//
// A helper is a paragraph of one of these files. It defines the names that appear in it first.
#include "compiler/export/exporter.h"
#include "runtime/base/embed.h"

PV_EMBED(pv_export_calendar, "runtime/base/calendar.h");
PV_EMBED(pv_export_arithmetic, "runtime/rules/machine/arithmetic.h");
PV_EMBED(pv_export_helpers, "compiler/export/embedded/helpers.h");

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

typedef struct paragraph {
    const char *text;
    size_t first_name, end_name; // among those defined
    bool needed;
} paragraph;

// Adds each name that starts as ours do, outside comments. False when memory runs out.
static bool add_names(const char *text, pv_names *names) {
    while (*text) {
        size_t size = strncmp(text, "//", 2) == 0 ? strcspn(text, "\n") : strspn(text, NAME_BYTES);
        bool ours = strncmp(text, "pv_", 3) == 0 || strncmp(text, "PV_", 3) == 0;
        if (ours && pv_names_add(names, text, size) < 0) return false;
        text += size ? size : 1;
    }
    return true;
}

void pv_export_use(pv_exporter *self, const char *text) {
    self->arena.failed |= !add_names(text, &self->helpers);
}

void pv_export_support(pv_exporter *self, pv_buffer *out) {
    const char *const files[] = {pv_export_calendar, pv_export_arithmetic, pv_export_helpers};
    pv_arena *arena = &self->arena;
    pv_names defined = {0};
    paragraph *all = NULL;
    size_t count = 0;
    for (size_t i = 0; i < PV_COUNT(files); i++) {
        for (const char *at = files[i], *end; *at && PV_PUSH(arena, all, count);
             at = end + strspn(end, "\n")) {
            if (!(end = strstr(at, "\n\n"))) end = strchr(at, '\0') - 1;
            paragraph *own = &all[count - 1];
            *own = (paragraph){pv_export_text(self, "%.*s", (int)(end - at), at), defined.count, 0,
                               false};
            arena->failed |= !add_names(own->text, &defined);
            own->end_name = defined.count;
        }
    }
    for (size_t i = count; i-- && !arena->failed;) {
        for (size_t name = all[i].first_name; name < all[i].end_name; name++)
            all[i].needed |= pv_names_find(&self->helpers, defined.items[name].data,
                                           defined.items[name].size) >= 0;
        if (all[i].needed) pv_export_use(self, all[i].text);
    }
    for (size_t i = 0; i < count && !arena->failed; i++)
        if (all[i].needed) pv_buffer_printf(out, "%s\n\n", all[i].text);
    pv_names_free(&defined);
}
