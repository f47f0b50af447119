// Keeps what there is to say about a rule file, and shows it on a terminal or as JSON.
#include "compiler/diagnostics.h"

#include <utf8proc.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/data/area.h"

// A generated file may be one long line. Only this much is kept on either side of the place.
enum { CONTEXT_BYTES = 120 };

static bool ends_line(char byte) {
    return byte == '\n' || byte == '\r';
}

static bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

// Appends the text as it can safely be shown, and returns the terminal columns that it takes.
static uint32_t add_visible(pv_buffer *out, const char *at, const char *end) {
    uint32_t width = 0;
    for (pv_text rest = {at, (size_t)(end - at)}; rest.size; at = rest.data) {
        int32_t point = pv_text_next_point(&rest);
        bool visible = point >= ' ' && (point < 0x7F || point >= 0xA0);
        if (visible)
            pv_buffer_add(out, at, (size_t)(rest.data - at));
        else
            pv_buffer_puts(out, point == '\t' ? " " : "?");
        width += visible ? (uint32_t)utf8proc_charwidth(point) : 1;
    }
    return width;
}

static void quote_line(pv_diagnostic *entry, pv_text content, pv_place place, pv_arena *arena) {
    const char *top = content.data, *bottom = top + content.size;
    const char *start = top + (place.offset < content.size ? place.offset : content.size);
    const char *left = start, *right = start;
    while (left > top && !ends_line(left[-1]) &&
           (start - left < CONTEXT_BYTES || continues_character(*left)))
        left--;
    while (right < bottom && !ends_line(*right) &&
           (right - start < CONTEXT_BYTES || continues_character(*right)))
        right++;
    const char *end = (size_t)(right - start) < place.size ? right : start + place.size;

    pv_buffer line = {0};
    entry->indent = left > top && !ends_line(left[-1]) ? 3 : 0;
    if (entry->indent) pv_buffer_puts(&line, "...");
    entry->indent += add_visible(&line, left, start);
    entry->width = add_visible(&line, start, end);
    add_visible(&line, end, right);
    if (right < bottom && !ends_line(*right)) pv_buffer_puts(&line, "...");
    entry->source_line = pv_arena_string(arena, pv_buffer_string(&line));
    arena->failed |= line.failed;
    pv_buffer_free(&line);
}

static const char *file_name(const pv_sources *sources, uint32_t file, pv_arena *arena) {
    if (file >= sources->file_count) return "";
    const pv_source_file *source = &sources->files[file];
    if (file == 0 || source->kind == PV_SOURCE_MODULE) return pv_arena_string(arena, source->name);
    return pv_sources_path(sources, source->name, arena);
}

// A decision table's authors know it by its sheet and its cells.
static const char *name_cell(const pv_source_file *file, pv_place place, const char *message,
                             pv_arena *arena) {
    if (!message || file->kind != PV_SOURCE_DECISIONS) return message;
    message = pv_arena_printf(arena, "%s %s: %s", place.column ? "cell" : "row",
                              pv_show_cell(place.line, place.column).text, message);
    if (!message || !file->sheet) return message;
    return pv_arena_printf(arena, "sheet `%s`, %s", pv_show_text(pv_text_of(file->sheet)).text,
                           message);
}

pv_diagnostic *pv_diagnostics_add(pv_diagnostics *diagnostics, pv_level level,
                                  const pv_sources *sources, pv_place place, const char *format,
                                  ...) {
    pv_arena *arena = &diagnostics->arena;
    pv_diagnostic entry = {.level = level, .line = place.line, .column = place.column};
    entry.place = place;
    diagnostics->error_count += level == PV_LEVEL_ERROR;
    va_list arguments;
    va_start(arguments, format);
    entry.message = pv_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    entry.file = file_name(sources, place.file, arena);
    if (place.line && place.file < sources->file_count) {
        entry.message = name_cell(&sources->files[place.file], place, entry.message, arena);
        entry.column += !entry.column;
        quote_line(&entry, sources->files[place.file].content, place, arena);
    }
    if (arena->failed) return NULL;
    pv_diagnostic *added = PV_PUSH(arena, diagnostics->items, diagnostics->count);
    if (added) *added = entry;
    return added;
}

void pv_diagnostics_render_example(json_t *example, pv_buffer *out) {
    const char *name, *separator = "";
    json_t *value;
    pv_buffer_puts(out, "      = for example: ");
    if (json_object_size(example) == 0) pv_buffer_puts(out, "any row");
    json_object_foreach (example, name, value) {
        pv_buffer_printf(out, "%s%s", separator, pv_show_text(pv_text_of(name)).text);
        separator = ", ";
        if (json_is_null(value)) {
            pv_buffer_puts(out, " is missing");
        } else if (json_is_number(value)) {
            pv_buffer_printf(out, " = %s", pv_show_number(json_number_value(value)).text);
        } else {
            char *text = json_dumps(value, JSON_ENCODE_ANY);
            out->failed |= !text;
            if (text) pv_buffer_printf(out, " = %s", pv_show_text(pv_text_of(text)).text);
            free(text);
        }
    }
    pv_buffer_puts(out, "\n");
}

static void render(const pv_diagnostic *entry, bool colour, pv_buffer *out) {
    static const char *const tints[] = {"\033[1;31m", "\033[1;33m", "\033[1;36m"};
    const char *tint = colour ? tints[entry->level] : "", *plain = colour ? "\033[0m" : "";
    pv_buffer_printf(out, "%s%s", colour ? "\033[1m" : "", entry->file);
    if (entry->line) pv_buffer_printf(out, ":%u:%u", entry->line, entry->column);
    pv_buffer_printf(out, ": %s%s:%s %s\n", tint, pv_level_name(entry->level), plain,
                     entry->message);
    if (entry->source_line) {
        int margin = entry->line > 99999 ? 9 : 5;
        pv_buffer_printf(out, "%*u | %s\n", margin, entry->line, entry->source_line);
        pv_buffer_printf(out, "%*s | %*s%s^", margin, "", (int)entry->indent, "", tint);
        for (uint32_t column = 1; column < entry->width; column++) pv_buffer_puts(out, "^");
        pv_buffer_printf(out, "%s%s%s\n", plain, entry->hint ? " " : "",
                         entry->hint ? entry->hint : "");
    } else if (entry->hint) {
        pv_buffer_printf(out, "      = %s\n", entry->hint);
    }
    if (entry->example) pv_diagnostics_render_example(entry->example, out);
}

void pv_diagnostics_render(const pv_diagnostics *diagnostics, bool colour, pv_buffer *out) {
    for (size_t i = 0; i < diagnostics->count; i++) render(&diagnostics->items[i], colour, out);
}

static json_t *entry_json(const pv_diagnostic *entry) {
    // A script that reads only `message` should still get the advice.
    pv_buffer message = {0};
    pv_buffer_puts(&message, entry->message);
    if (entry->hint) pv_buffer_printf(&message, "; %s", entry->hint);
    json_t *object = json_pack("{s:s, s:o, s:o, s:I, s:I}", "level", pv_level_name(entry->level),
                               "message", message.failed ? NULL : pv_json_string(message.data),
                               "file", pv_json_string(entry->file), "line", (json_int_t)entry->line,
                               "column", (json_int_t)entry->column);
    pv_buffer_free(&message);
    if (entry->hint) object = pv_json_set(object, "hint", pv_json_string(entry->hint));
    if (entry->example) object = pv_json_set(object, "example", json_incref(entry->example));
    return object;
}

json_t *pv_diagnostics_json(const pv_diagnostics *diagnostics) {
    json_t *array = json_array();
    for (size_t i = 0; i < diagnostics->count; i++)
        array = pv_json_append(array, entry_json(&diagnostics->items[i]));
    return array;
}

void pv_diagnostics_free(pv_diagnostics *diagnostics) {
    for (size_t i = 0; i < diagnostics->count; i++) json_decref(diagnostics->items[i].example);
    pv_arena_free(&diagnostics->arena);
    *diagnostics = (pv_diagnostics){0};
}
