// Hover, go to definition, and the outline of a document.
#include "compiler/editor/document.h"

#include "grammar/parser.h"
#include "runtime/base/json.h"
#include "runtime/base/unicode.h"

enum { MOST_QUOTED_BYTES = 1200 };

static const pv_syntax *syntax_of(const pv_compiler *c, uint32_t file) {
    size_t unit = 0;
    while (c->units[unit].file != file) unit++;
    return &c->units[unit].syntax;
}

static bool starts_line(const pv_compiler *c, pv_place place) {
    const char *text = c->program->sources.files[place.file].content.data;
    size_t at = place.offset;
    while (at && (text[at - 1] == ' ' || text[at - 1] == '\t')) at--;
    return at == 0 || text[at - 1] == '\n' || text[at - 1] == '\r';
}

// The comments just above a declaration, and the one that ends its first line.
static void add_comments(const pv_compiler *c, pv_place place, pv_buffer *out) {
    const pv_syntax *syntax = syntax_of(c, place.file);
    const pv_place *comments = syntax->comments;
    size_t end = 0;
    while (end < syntax->comment_count && comments[end].line < place.line) end++;
    size_t first = end;
    while (first && comments[first - 1].line + (end - first) + 1 == place.line &&
           starts_line(c, comments[first - 1]))
        first--;
    end += end < syntax->comment_count && comments[end].line == place.line;
    for (size_t i = first; i < end; i++) {
        pv_text comment = pv_place_text(c->program, comments[i]);
        comment = pv_unicode_trim((pv_text){comment.data + 1, comment.size - 1});
        pv_buffer_printf(out, "\n%.*s", (int)comment.size, comment.data);
    }
}

static void add_declaration(const pv_compiler *c, pv_place place, pv_buffer *out) {
    pv_text text = pv_place_text(c->program, place);
    size_t size = text.size < MOST_QUOTED_BYTES ? text.size : MOST_QUOTED_BYTES;
    while (size < text.size && (text.data[size] & 0xC0) == 0x80) size--;
    pv_buffer_printf(out, "```req\n%.*s%s\n```\n", (int)size, text.data,
                     size < text.size ? " ..." : "");
    add_comments(c, place, out);
}

static void add_fields(const pv_declared_table *table, pv_buffer *out) {
    pv_buffer_printf(out, "\n\n%s; columns:", pv_show_counted(table->rows, "row").text);
    for (size_t i = 0; i < table->field_count; i++)
        pv_buffer_printf(out, "%s `%s`", i ? "," : "", pv_show_text(table->fields[i].key).text);
}

static void describe(pv_document *document, const pv_token *token, pv_buffer *out) {
    pv_compiler *c = &document->compiler;
    pv_meaning meaning = pv_meaning_of(document, token);
    pv_shown word = pv_show_text(token->text);
    if (meaning.symbol) {
        add_declaration(c, meaning.symbol->declaration->place, out);
        if (meaning.symbol->table) add_fields(meaning.symbol->table, out);
    } else if (meaning.builtin) {
        pv_buffer_printf(out, "```req\n%s\n```\n\n%s", meaning.builtin->usage,
                         meaning.builtin->meaning);
    } else if (meaning.attribute) {
        pv_value cell = {.kind = meaning.attribute->kind, .domain = meaning.attribute->domain};
        pv_buffer_printf(out, "`%s` is a column of `%s`. Each cell is %s.", word.text,
                         pv_show_text(pv_text_of(meaning.table->name)).text,
                         cell.kind == PV_KIND_CONDITION ? "true or false" : pv_kind_name(c, cell));
    } else if (meaning.domain) {
        pv_buffer_printf(out, "`%s` is %s %d of %zu of `%s`.", word.text,
                         meaning.domain == c->labels ? "label" : "value", meaning.position + 1,
                         meaning.domain->count,
                         pv_show_text(pv_text_of(meaning.domain->name)).text);
    } else if (meaning.binder) {
        pv_buffer_printf(out, "`%s` is introduced on line %u.", word.text,
                         meaning.binder->place.line);
    } else if ((token->kind == PV_TOKEN_LABEL || token->kind == PV_TOKEN_LABELS) &&
               c->program->label_place.line) {
        add_declaration(c, c->program->label_place, out);
        if (c->labels->table) add_fields(c->labels->table, out);
    } else if (token->kind == PV_TOKEN_TRUTH && c->program->truth_place.line) {
        add_declaration(c, c->program->truth_place, out);
    }
}

json_t *pv_document_hover(pv_document *document, size_t offset) {
    const pv_token *before, *token = pv_token_at(document, offset, &before);
    pv_buffer text = {0};
    if (token) describe(document, token, &text);
    json_t *hover = text.failed ? NULL : json_null();
    if (text.size && !text.failed)
        hover =
            json_pack("{s:{s:s, s:o}, s:o}", "contents", "kind", "markdown", "value",
                      pv_json_string(text.data), "range", pv_range_json(document, token->place));
    pv_buffer_free(&text);
    return hover;
}

static json_t *locate_file(pv_document *document, const pv_token *path) {
    pv_compiler *c = &document->compiler;
    const char *name =
        pv_path_of(c, &(pv_expr){.place = path->place, .text = path->text}, &c->arena);
    for (uint32_t file = 1; name && file < c->program->sources.file_count; file++) {
        if (strcmp(c->program->sources.files[file].name, name) == 0)
            return pv_location_json(document, (pv_place){.file = file});
    }
    return json_null();
}

static pv_place place_of_table(const pv_compiler *c, const pv_declared_table *table) {
    for (size_t i = 0; i < c->own.count; i++) {
        if (c->own.items[i].table == table) return c->own.items[i].declaration->name->place;
    }
    return table == c->labels->table ? c->program->label_place : c->program->truth_place;
}

json_t *pv_document_definition(pv_document *document, size_t offset) {
    const pv_compiler *c = &document->compiler;
    const pv_token *before, *token = pv_token_at(document, offset, &before);
    if (!token) return json_null();
    if (token->kind == PV_TOKEN_TEXT && before &&
        (before->kind == PV_TOKEN_USE || before->kind == PV_TOKEN_FROM))
        return locate_file(document, token);
    pv_meaning meaning = pv_meaning_of(document, token);
    pv_place place = {0};
    if (meaning.symbol)
        place = meaning.symbol->declaration->name->place;
    else if (meaning.binder)
        place = meaning.binder->place;
    else if (meaning.domain)
        place = meaning.domain->places[meaning.position];
    else if (meaning.attribute)
        place = place_of_table(c, meaning.table);
    else if (token->kind == PV_TOKEN_LABEL || token->kind == PV_TOKEN_LABELS)
        place = c->program->label_place;
    else if (token->kind == PV_TOKEN_TRUTH)
        place = c->program->truth_place.line ? c->program->truth_place : c->program->label_place;
    return place.line ? pv_location_json(document, place) : json_null();
}

json_t *pv_document_outline(pv_document *document, size_t offset) {
    (void)offset;
    // The protocol's numbers for kinds of symbol.
    static const int kinds[] = {
        [PV_DECLARE_LABELS] = 10,   [PV_DECLARE_INPUT] = 8,  [PV_DECLARE_LET] = 13,
        [PV_DECLARE_FUNCTION] = 12, [PV_DECLARE_PARAM] = 14, [PV_DECLARE_TABLE] = 23,
        [PV_DECLARE_RULE] = 6,      [PV_DECLARE_TEST] = 24,  [PV_DECLARE_TRUTH] = 10,
        [PV_DECLARE_ALIAS] = 22,    [PV_DECLARE_ABOUT] = 7,  [PV_DECLARE_DECIDE] = 23,
    };
    const pv_compiler *c = &document->compiler;
    json_t *list = json_array();
    for (size_t i = 0; c->unit_count && i < c->units[0].syntax.declaration_count; i++) {
        const pv_declaration *declaration = &c->units[0].syntax.declarations[i];
        if (!declaration->name || !declaration->name->text.size) continue;
        list = pv_json_append(
            list, json_pack("{s:o, s:i, s:o}", "name", pv_json_text(declaration->name->text),
                            "kind", kinds[declaration->kind] ? kinds[declaration->kind] : 2,
                            "location", pv_location_json(document, declaration->place)));
    }
    return list;
}
