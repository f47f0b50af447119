// Keeps an open document compiled, and turns places into the protocol's positions and back.
#include "compiler/editor/document.h"

#include <ctype.h>

#include "runtime/base/json.h"
#include "runtime/base/memory.h"

static const char scheme[] = "file://";

bool pv_document_name(pv_document *document, const char *uri) {
    pv_buffer_puts(&document->uri, uri);
    const char *at =
        strncmp(uri, scheme, strlen(scheme)) == 0 ? strchr(uri + strlen(scheme), '/') : NULL;
    if (!at) at = "untitled.req";
    for (; *at; at++) {
        char byte = *at;
        if (byte == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            byte = (char)strtol((char[]){at[1], at[2], 0}, NULL, 16);
            at += 2;
        }
        pv_buffer_add(&document->path, &byte, 1);
    }
    return !document->uri.failed && !document->path.failed;
}

bool pv_document_compile(pv_document *document) {
    if (document->compiled) return true;
    pv_compiler *c = &document->compiler;
    document->compiled = true;
    bool started = pv_compiler_start(c, document->path.data, pv_buffer_view(&document->text),
                                     &document->diagnostics);
    c->keeps_mentions = true;
    if (started) pv_compiler_run(c);
    if (!started || pv_out_of_memory(c)) pv_document_forget(document);
    return document->compiled;
}

void pv_document_forget(pv_document *document) {
    if (document->compiled) pv_compiler_free(&document->compiler);
    pv_diagnostics_free(&document->diagnostics);
    document->compiled = false;
    document->unpublished = true;
}

void pv_document_free(pv_document *document) {
    pv_document_forget(document);
    pv_buffer_free(&document->uri);
    pv_buffer_free(&document->path);
    pv_buffer_free(&document->text);
}

static bool is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

static bool starts_next_line(pv_text text, size_t at) {
    bool pair = text.data[at] == '\r' && at + 1 < text.size && text.data[at + 1] == '\n';
    return is_line_end(text.data[at]) && !pair;
}

// How many UTF-16 units the character that starts with this byte takes.
static json_int_t units_of(char byte) {
    return (byte & 0xC0) == 0x80 ? 0 : (byte & 0xF8) == 0xF0 ? 2 : 1;
}

size_t pv_offset_of(pv_text text, const json_t *position) {
    json_int_t lines = json_integer_value(json_object_get(position, "line"));
    json_int_t units = json_integer_value(json_object_get(position, "character"));
    size_t at = 0;
    for (; lines > 0 && at < text.size; at++) lines -= starts_next_line(text, at);
    for (; at < text.size && !is_line_end(text.data[at]) && (units > 0 || !units_of(text.data[at]));
         at++)
        units -= units_of(text.data[at]);
    return at;
}

// Counts on from `from`, which is the start of line `line`.
static json_t *position_after(pv_text text, size_t from, json_int_t line, size_t offset) {
    json_int_t units = 0;
    for (size_t at = from; at < offset && at < text.size; at++) {
        line += starts_next_line(text, at);
        units = is_line_end(text.data[at]) ? 0 : units + units_of(text.data[at]);
    }
    return json_pack("{s:I, s:I}", "line", line, "character", units);
}

json_t *pv_position_json(pv_text text, size_t offset) {
    return position_after(text, 0, 0, offset);
}

json_t *pv_range_json(const pv_document *document, pv_place place) {
    pv_text text = document->compiler.program->sources.files[place.file].content;
    size_t from = place.offset < text.size ? place.offset : text.size;
    while (from && !is_line_end(text.data[from - 1])) from--;
    json_int_t line = place.line ? place.line - 1 : 0;
    return json_pack("{s:o, s:o}", "start", position_after(text, from, line, place.offset), "end",
                     position_after(text, from, line, (size_t)place.offset + place.size));
}

json_t *pv_uri_json(pv_document *document, uint32_t file) {
    pv_compiler *c = &document->compiler;
    if (file == 0) return pv_json_string(document->uri.data);
    const char *path =
        pv_sources_path(&c->program->sources, c->program->sources.files[file].name, &c->arena);
    if (!path) return NULL;
    char *real = realpath(path, NULL);
    pv_buffer uri = {0};
    pv_buffer_puts(&uri, scheme);
    for (const char *at = real ? real : path; *at; at++) {
        bool plain = (*at & 0x80) == 0 && (isalnum(*at) || strchr("/-._~", *at));
        pv_buffer_printf(&uri, plain ? "%c" : "%%%02X", (unsigned char)*at);
    }
    json_t *result = uri.failed ? NULL : pv_json_string(uri.data);
    pv_buffer_free(&uri);
    free(real);
    return result;
}

json_t *pv_location_json(pv_document *document, pv_place place) {
    if (pv_in_library(&document->compiler, place)) return json_null();
    return json_pack("{s:o, s:o}", "uri", pv_uri_json(document, place.file), "range",
                     pv_range_json(document, place));
}

// A mistake in another file is shown at the `use` or `decide` that names it, or else at the first.
static pv_place place_of_use(pv_document *document, uint32_t file) {
    pv_compiler *c = &document->compiler;
    const pv_syntax *syntax = &c->units[0].syntax;
    pv_place place = {0};
    for (size_t i = 0; i < syntax->declaration_count; i++) {
        const pv_declaration *use = &syntax->declarations[i];
        if ((use->kind != PV_DECLARE_USE && use->kind != PV_DECLARE_DECIDE) || use->broken ||
            use->value->kind != PV_EXPR_TEXT)
            continue;
        const char *name = pv_path_of(c, use->value, &c->arena);
        if (!place.line || (name && strcmp(name, c->program->sources.files[file].name) == 0))
            place = use->value->place;
    }
    return place;
}

// The prover sees the source without its comments, so of its offsets only line and column hold.
static pv_place place_by_column(pv_text text, const size_t *line_starts, size_t lines,
                                pv_place place) {
    if (!place.line || place.line > lines) return place;
    pv_text rest = {text.data + line_starts[place.line - 1],
                    text.size - line_starts[place.line - 1]};
    for (uint32_t column = 1; column < place.column && rest.size; column++)
        pv_text_next_point(&rest);
    place.offset = (uint32_t)(rest.data - text.data);
    return place;
}

static json_t *diagnostic_json(pv_document *document, const pv_diagnostic *entry, pv_place place) {
    pv_buffer message = {0};
    if (entry->place.file) pv_buffer_printf(&message, "%s:%u: ", entry->file, entry->line);
    pv_buffer_puts(&message, entry->message);
    if (entry->hint) pv_buffer_printf(&message, "; %s", entry->hint);
    char *example = entry->example ? json_dumps(entry->example, 0) : NULL;
    if (example) pv_buffer_printf(&message, "; for example %s", example);
    json_t *result = json_pack("{s:o, s:i, s:s, s:o}", "range", pv_range_json(document, place),
                               "severity", (int)entry->level + 1, "source", "proviso", "message",
                               message.failed ? NULL : pv_json_string(message.data));
    pv_buffer_free(&message);
    free(example);
    return result;
}

json_t *pv_document_diagnostics(pv_document *document, const pv_diagnostics *diagnostics) {
    pv_text text = pv_buffer_view(&document->text);
    size_t *line_starts = NULL, lines = 0, capacity = 0;
    bool sound = true;
    for (size_t at = 0; sound && diagnostics->count && at <= text.size; at++) {
        if (at && !starts_next_line(text, at - 1)) continue;
        sound = PV_RESERVE(line_starts, capacity, lines + 1);
        if (sound) line_starts[lines++] = at;
    }
    json_t *list = sound ? json_array() : NULL;
    for (size_t i = 0; list && i < diagnostics->count; i++) {
        const pv_diagnostic *entry = &diagnostics->items[i];
        pv_place place = entry->place.file
                             ? place_of_use(document, entry->place.file)
                             : place_by_column(text, line_starts, lines, entry->place);
        list = pv_json_append(list, diagnostic_json(document, entry, place));
    }
    free(line_starts);
    return json_pack("{s:o, s:o}", "uri", pv_json_string(document->uri.data), "diagnostics", list);
}
