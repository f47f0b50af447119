// Writes values as C constants.
#include <math.h>
#include <stdio.h>

#include "compiler/backend/emitter.h"
#include "runtime/base/text.h"

// Past these sizes the C compiler would spend its time parsing data.
enum { LINE_BYTES = 88, MOST_INLINE_BYTES = 1 << 16, MOST_LISTED_TEXTS = 1000 };

// Writes at most four bytes. `?` could start a trigraph.
static size_t escape(unsigned char byte, char *out) {
    if (byte >= ' ' && byte <= '~' && !strchr("\"\\?", byte)) {
        *out = (char)byte;
        return 1;
    }
    out[0] = '\\';
    if (byte == '\n' || byte == '"' || byte == '\\' || byte == '?') {
        out[1] = (char)(byte == '\n' ? 'n' : byte);
        return 2;
    }
    for (size_t i = 0; i < 3; i++) out[3 - i] = (char)('0' + (byte >> 3 * i & 7));
    return 4;
}

static void add_lines(pv_buffer *out, pv_text text, const char *line_end) {
    size_t at = 0;
    do {
        char line[LINE_BYTES + 8];
        size_t size = 0;
        if (at) pv_buffer_puts(out, line_end);
        line[size++] = '"';
        while (at < text.size && size < LINE_BYTES) {
            size += escape((unsigned char)text.data[at], line + size);
            if (text.data[at++] == '\n') break;
        }
        line[size++] = '"';
        pv_buffer_add(out, line, size);
    } while (at < text.size);
}

static const char *quote(pv_arena *arena, pv_text text, const char *line_end) {
    pv_buffer lines = {0};
    add_lines(&lines, text, line_end);
    const char *quoted = pv_arena_string(arena, pv_buffer_string(&lines));
    arena->failed |= lines.failed;
    pv_buffer_free(&lines);
    return quoted ? quoted : "";
}

const char *pv_c_string(pv_arena *arena, pv_text text) {
    return text.data ? quote(arena, text, "\n    ") : "NULL";
}

const char *pv_c_string_in_macro(pv_arena *arena, pv_text text) {
    return quote(arena, text, " \\\n         ");
}

pv_shown pv_c_number(double number) {
    if (isnan(number)) return (pv_shown){"(double)NAN"};
    if (isinf(number)) return number < 0 ? (pv_shown){"-INFINITY"} : (pv_shown){"INFINITY"};
    pv_shown shown = pv_show_number(number);
    if (!strpbrk(shown.text, ".e")) memcpy(strchr(shown.text, '\0'), ".0", sizeof ".0");
    return shown;
}

static void emit_included(pv_emitter *self, const char *name, const char *section, pv_text bytes) {
    const char *path = pv_arena_printf(&self->arena, "%s/%zu.data", self->folder, self->files++);
    if (!path || self->status != PV_OK) return;
    self->status = pv_write_work_file(path, bytes, self->err);
    pv_emitf(self, "__asm__(\".pushsection %s, \\\"a\\\"\\n.balign 64\\n%s:\\n.incbin \\\"",
             section ? section : ".rodata", name);
    for (const char *at = path; *at; at++) pv_emitf(self, "\\\\%03o", (unsigned char)*at);
    pv_emitf(self, "\\\"\\n.byte 0\\n.popsection\");\n");
    pv_emitf(self, "extern const char %s[] __attribute__((visibility(\"hidden\")));\n", name);
}

void pv_emit_bytes(pv_emitter *self, const char *name, const char *section, pv_text bytes) {
    if (self->folder && bytes.size > MOST_INLINE_BYTES) {
        emit_included(self, name, section, bytes);
        return;
    }
    pv_emitf(self, "static const _Alignas(16) char %s[]", name);
    if (section) pv_emitf(self, " __attribute__((section(\"%s\")))", section);
    pv_emitf(self, " =\n    ");
    add_lines(self->out, bytes, "\n    ");
    pv_emitf(self, ";\n");
}

bool pv_emit_texts(pv_emitter *self, const char *name, const pv_text *texts, size_t count) {
    if (count <= MOST_LISTED_TEXTS) {
        pv_emitf(self, "static const pv_text %s[] = {\n", name);
        for (size_t i = 0; i < count; i++)
            pv_emitf(self, "    {%s, %zu},\n", quote(&self->arena, texts[i], "\n    "),
                     texts[i].size);
        pv_emitf(self, "};\n");
        return false;
    }
    pv_buffer packed = {0};
    for (size_t i = 0; i < count; i++) {
        pv_buffer_u32(&packed, (uint32_t)texts[i].size);
        pv_buffer_add(&packed, texts[i].data, texts[i].size);
        pv_buffer_add(&packed, "", 1);
    }
    char packed_name[64];
    snprintf(packed_name, sizeof packed_name, "%s_packed", name);
    pv_emit_bytes(self, packed_name, NULL, (pv_text){packed.data, packed.size});
    pv_emitf(self, "static pv_text %s[%zu];\n", name, count);
    self->out->failed |= packed.failed;
    pv_buffer_free(&packed);
    return true;
}
